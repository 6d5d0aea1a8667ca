export const STYLE = `
:root {
  color-scheme: light dark;
  --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4; --panel: #f4f6f8;
  --total: #1976d2; --peak: #a8cbee; --bad: #c62828; --doubt: #8a5d00; --tint: #e2eefa;
}
@media (prefers-color-scheme: dark) {
  :root {
    --paper: #14171a; --ink: #e6e9ec; --faint: #9aa4ae; --rule: #30363d; --panel: #1d2227;
    --total: #4a9fe8; --peak: #2a5174; --bad: #ff8a80; --doubt: #e3b341; --tint: #1d3145;
  }
}
body {
  max-width: 68rem; margin: 0 auto; padding: 2rem 1.25rem;
  background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; font-variant-numeric: tabular-nums;
  overflow-wrap: anywhere;
}
h1 { margin: 0 0 0.25rem; font-size: 1.5rem; }
h2 { margin: 1.75rem 0 0.5rem; font-size: 1.05rem; }
p { margin: 0; }
header p, figcaption, .axis, .legend { color: var(--faint); }
figure { margin: 0 0 0.75rem; }
figcaption, .axis { display: flex; justify-content: space-between; gap: 1rem; }
figcaption, .axis, .legend { font-size: 0.85rem; }
.axis:has(.tick) { gap: 0; }
.tick { flex: 1; text-align: center; white-space: nowrap; }
svg { display: block; width: 100%; height: 10rem; border-bottom: 1px solid var(--faint); }
path.total { fill: var(--total); }
path.peak { fill: var(--peak); }
path.limit, path.restart, path.death {
  stroke: var(--faint); stroke-dasharray: 4 3; vector-effect: non-scaling-stroke;
}
path.death { stroke: var(--bad); stroke-dasharray: none; stroke-width: 2; }
rect { fill: var(--ink); opacity: 0; }
rect:hover { opacity: 0.15; }
.key { margin-right: 1rem; }
.key::before { display: inline-block; width: 0.7em; height: 0.7em; margin-right: 0.35em; content: ''; }
.key.total::before { background: var(--total); }
.key.peak::before { background: var(--peak); }
.key.restart::before { width: 0; border-left: 2px dotted var(--faint); }
.key.death::before { width: 0; border-left: 2px solid var(--bad); }
.scroll { overflow-x: auto; margin-bottom: 0.5rem; }
table { width: 100%; border-collapse: collapse; font-size: 0.9rem; }
th, td { padding: 0.3rem 0.6rem; border-bottom: 1px solid var(--rule); text-align: left; white-space: nowrap; }
th { color: var(--faint); font-weight: 600; white-space: normal; overflow-wrap: normal; vertical-align: bottom; }
.number { text-align: right; }
td.code {
  overflow: hidden; width: 100%; min-width: 11rem; max-width: 0; text-overflow: ellipsis;
  font: 0.85rem ui-monospace, monospace;
  background: linear-gradient(var(--total) 0 0) left bottom / var(--share) 3px no-repeat;
}
.red { color: var(--bad); }
.yellow, .notes { color: var(--doubt); }
.notes { margin: 1rem 0 0; padding-left: 1.2rem; }
.conclusion {
  margin-top: 1.5rem; padding: 0.75rem 1rem; border-left: 3px solid var(--total);
  background: var(--panel); font-weight: 600;
}
.advice { margin-bottom: 0.75rem; }
.advice ul { margin: 0.4rem 0; padding-left: 1.2rem; }
.advice code { padding: 0.1em 0.3em; border-radius: 4px; background: var(--panel); font: 0.85rem ui-monospace, monospace; }
a { color: inherit; text-decoration-color: var(--faint); }
td a:not(:hover) { text-decoration: none; }
section { margin-top: 1.1rem; scroll-margin: 1rem; }
section header { display: flex; flex-wrap: wrap; gap: 0 1.25rem; margin-bottom: 0.25rem; font-size: 0.85rem; color: var(--faint); }
h3 { margin: 0; font-size: inherit; }
h3, section header b:not([class]) { color: var(--ink); }
.source { padding: 0.4rem 0; border-radius: 4px; background: var(--panel); counter-reset: line; }
.source > div { display: grid; grid-template-columns: 3.25rem minmax(0, 1fr) min(20rem, 34%); scroll-margin: 30vh; }
.source > div::before { padding-right: 0.9rem; color: var(--faint); text-align: right; counter-increment: line; content: counter(line); }
.source > div::before, .source code { font: 0.85rem/1.35rem ui-monospace, monospace; }
.source code { padding-right: 0.75rem; white-space: pre-wrap; tab-size: 4; }
.marked { background: var(--tint); print-color-adjust: exact; }
.marked:target { outline: 1px solid var(--total); }
.marked aside { padding: 0 0.6rem; border-left: 3px solid var(--total); font-size: 0.85rem; line-height: 1.35rem; user-select: none; }
.marked.last { border-bottom: 2px solid var(--panel); }
.marked small { display: inline-block; color: var(--faint); font-size: inherit; }
`;
