// What a cell's source says about the moment at which the printing of figures began.
const LOADS = /^[ \t]*%(?:re)?load_ext[ \t].*\bcellmeter\b/m;
const EXPERIMENT = /^[^#\n]*\bIPyExperiments(?:CPU|Pytorch)\(/m;

const SETTING_MAGIC =
  /^(?:%(?:(?:re)?load_ext|cellmeter|autoreload|aimport|matplotlib|config|(?:set_)?env|cd|precision|xmode|%capture|%time)|[%!]pip install)(?:\s|$)/;
const IMPORT = /^(?:from\s+[\w.]+\s+)?import\s[\w\s.,*]+$/;
const MAKES_EXPERIMENT =
  /^(?:\w+\s*=\s*)?(?:\w+\.)?IPyExperiments(?:CPU|Pytorch)\([^()]*\)$/;

export function loadsExtension(source: string): boolean {
  return LOADS.test(source);
}

/** Where the first statement that starts the printing begins, or -1. */
export function startOfPrinting(source: string): number {
  const experiment = EXPERIMENT.exec(source);
  const starts = [
    source.search(LOADS),
    experiment ? experiment.index + experiment[0].lastIndexOf(';') + 1 : -1
  ].filter(start => start >= 0);
  return starts.length ? Math.min(...starts) : -1;
}

export function onlySetsUp(source: string): boolean {
  return source
    .replace(/#.*/g, '')
    .replace(/\\\r?\n/g, ' ')
    .replace(
      /\bimport\s*\(([\w\s,]*)\)/g,
      (_, names: string) => `import ${names.replace(/\s/g, ' ')}`
    )
    .split('\n')
    .filter(line => !SETTING_MAGIC.test(line.trim()))
    .flatMap(line => line.split(';'))
    .map(statement => statement.trim())
    .every(
      statement =>
        !statement || IMPORT.test(statement) || MAKES_EXPERIMENT.test(statement)
    );
}
