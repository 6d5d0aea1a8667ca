// Turns IPython's own syntax into Python that names the same things, so that it can be parsed.

/** Stand-ins, called with the words of a shell command and of a magic. */
export const SHELL = '__cellmeter_shell__';
export const MAGIC = '__cellmeter_magic__';

const WORD = /[\p{ID_Start}_]\p{ID_Continue}*/gu;

/** Cell magics whose body is the notebook's own Python. */
const PYTHON_CELL = /^\s*%%(?:time|timeit|capture|prun|memit)\b(.*)/;
const TIMED_LINE = /^([ \t]*(?:[\w, ]+=[ \t]*)?)%time[ \t]+(?![-%!])/gm;
const ESCAPED_LINE =
  /^([ \t]*(?:[\p{ID_Continue}, ]+=[ \t]*)?)(%(?=\w)|!(?!=))((?:.*\\\n)*.*)/gmu;
const HELP_LINE = /^([ \t]*)(\?+[^\s'"#]+|[^\s'"#]+\?)[ \t]*$/gm;
/** IPython runs these without their `%` too. */
const AUTOMAGIC = /^\s*(?=(?:who|whos|who_ls|run|rerun|store)(?:\s*$| +[-\w]))/;

/** Magics that list the namespace. */
const LISTING =
  /^(?:who|whos|who_ls|psearch|reset_selective|debug|cellmeter\s+variables)\b/;
/** Magics that run, in the namespace, code that is not in the cell. */
const RUNNING =
  /^(?:rerun|macro|edit|store\s+-r|run\b.*(?:\s-[a-z]*i|\.ipy|[${]))/;

/** Python compares identifiers in this normal form. */
export function normalName(name: string): string {
  return name.normalize('NFKC');
}

export function wordsOf(text: string): string[] {
  return normalName(text).match(WORD) ?? [];
}

export function withAutomagic(source: string): string {
  return source.trim().includes('\n') ? source : source.replace(AUTOMAGIC, '%');
}

/** Null for a cell whose body is not known to be Python. */
export function asPython(source: string): string | null {
  const body = source.replace(PYTHON_CELL, (_, line: string) =>
    standIn(MAGIC, line)
  );
  if (/^\s*%%/.test(body)) {
    return null;
  }
  return forLezer(body)
    .replace(TIMED_LINE, '$1')
    .replace(HELP_LINE, (_, indent: string, text: string) =>
      text.includes('*') ? `${indent}dir()` : indent + standIn(SHELL, text)
    )
    .replace(
      ESCAPED_LINE,
      (_, start: string, escape: string, text: string) =>
        start + standIn(escape === '!' ? SHELL : MAGIC, text)
    );
}

/** Whether text that is not parsed may reach variables without naming them. */
export function mayLookUp(text: string): boolean {
  return (
    /(?<![.\w])(?:(?:globals|eval|exec|get_ipython)\(|(?:locals|vars|dir)\(\s*\))|user_ns|(?:import|from)\s+__main__/.test(
      text
    ) ||
    [...text.matchAll(/^[ \t]*%(\w.*)/gm)].some(
      ([, line]) => LISTING.test(line) || RUNNING.test(line)
    )
  );
}

/** Lezer's grammar lacks `255.`, a bare `yield`, and `with a as (b, c)`. */
function forLezer(code: string): string {
  return code
    .replace(/(?<![\w.])\d+\.(?![\w.])/g, '$&0')
    .replace(/\byield(?=[ \t]*(?:#|$))/gm, 'yield 0')
    .replace(/^([ \t]*with\b.*?) as (?=[([]|\w+[.[])/gm, '$1, ');
}

function standIn(name: string, text: string): string {
  const words = `${name}(" ${wordsOf(text).join(' ')} ")`;
  if (mayLookUp(text) || (name === MAGIC && RUNNING.test(text))) {
    return `${words}, exec()`;
  }
  return name === MAGIC && LISTING.test(text) ? `${words}, dir()` : words;
}
