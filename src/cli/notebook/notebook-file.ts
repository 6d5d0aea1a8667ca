import type { ICell, INotebookContent } from '@jupyterlab/nbformat';

import { isObject } from '../../core/json';
import { CliError } from '../errors';
import { readText } from './file-text';
import { parseExact, withoutNonFinite } from './json-numbers';
import { isNestedPast, MAX_NESTING } from './nesting';

const CELL_TYPES = ['code', 'markdown', 'raw'];
/** A later one may add types of cell. */
const LAST_KNOWN_MINOR = 5;

/**
 * The notebook as it is in the file, except that it and each cell are sure to
 * have `metadata`. Throws a `CliError` that names the cause.
 */
export function readNotebook(path: string): INotebookContent {
  return notebookOf(readText(path), path);
}

/** Values are read from `plain`. `exact` is for writing back, with its numbers as they were. */
export function readNotebookToRewrite(
  path: string
): Record<'plain' | 'exact', INotebookContent> {
  const text = readText(path);
  const plain = notebookOf(text, path);
  if (isNestedPast(MAX_NESTING, plain)) {
    const at = plain.cells.findIndex(cell =>
      isNestedPast(MAX_NESTING - 2, cell)
    );
    const where = at < 0 ? 'its metadata' : `entry ${at + 1} of its cells`;
    throw new CliError(
      `${path} could not be written back: ${where} is nested more than ${MAX_NESTING} levels deep.`
    );
  }
  return { plain, exact: withMetadata(parseExact(text) as INotebookContent) };
}

function parse(text: string, path: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // nbformat reads and writes a bare NaN or Infinity.
    const finite = withoutNonFinite(text);
    if (finite !== text) {
      return parse(finite, path);
    }
    throw new CliError(`${path} ${whyNotJson(text, String(error))}.`);
  }
}

function notebookOf(text: string, path: string): INotebookContent {
  const value = parse(text, path);
  const fault = whyNotNotebook(value);
  if (fault) {
    throw new CliError(`${path} ${fault}.`);
  }
  return withMetadata(value as INotebookContent);
}

function withMetadata(notebook: INotebookContent): INotebookContent {
  for (const holder of [notebook, ...notebook.cells]) {
    if (!isObject(holder.metadata)) {
      holder.metadata = {};
    }
  }
  return notebook;
}

function whyNotJson(text: string, error: string): string {
  const content = text.trimEnd();
  if (!content) {
    return 'is empty';
  }
  if (/^version \S+git-lfs/.test(content)) {
    return 'is a Git LFS pointer, not the notebook. Run `git lfs pull`';
  }
  if (content.slice(0, 2).includes('\0')) {
    return 'is not a notebook: it is not UTF-8 text';
  }
  const conflict = content.search(/^(?:<{7}|>{7})(?: |\r?$)/m);
  if (conflict >= 0) {
    return `has merge conflict markers, from line ${lineAt(content, conflict)}. Resolve the conflict`;
  }
  if (!content.trimStart().startsWith('{')) {
    return 'is not a notebook: it is not JSON';
  }
  const position = Number(/ at position (\d+)/.exec(error)?.[1]);
  if (error.includes('end of JSON input') || position >= content.length) {
    return 'is truncated: its JSON stops before the end';
  }
  // V8 gives either the position or the text around it.
  const where = Number.isNaN(position)
    ? `: ${error.replace(/^SyntaxError: | is not valid JSON$/g, '').replace(/\s+/g, ' ')}`
    : `, at line ${lineAt(content, position)}`;
  return `is not valid JSON${where}`;
}

function lineAt(text: string, position: number): number {
  let line = 1;
  let at = text.indexOf('\n');
  for (; at >= 0 && at < position; at = text.indexOf('\n', at + 1)) {
    line++;
  }
  return line;
}

function whyNotNotebook(value: unknown): string | null {
  if (!isObject(value) || typeof value.nbformat !== 'number') {
    return 'is JSON, but not a notebook: it has no "nbformat" number';
  }
  if (value.nbformat < 4) {
    return `is in nbformat ${value.nbformat}. Convert it with \`jupyter nbconvert --to notebook\``;
  }
  if (value.nbformat !== 4) {
    return `is in nbformat ${value.nbformat}, and cellmeter reads only 4`;
  }
  if (!Array.isArray(value.cells)) {
    return 'is not a valid notebook: it has no list of cells';
  }
  const broken = value.cells.findIndex(cell => !isCell(cell));
  if (broken >= 0) {
    return `is not a valid notebook: entry ${broken + 1} of its cells has no type or no text as its source`;
  }
  // A misspelt type would keep a code cell from running, and from every budget.
  const types = (value.cells as ICell[]).map(cell => cell.cell_type);
  const odd = types.findIndex(type => !CELL_TYPES.includes(type));
  return odd < 0 || Number(value.nbformat_minor) > LAST_KNOWN_MINOR
    ? null
    : `is not a valid notebook: entry ${odd + 1} of its cells has the type "${types[odd].slice(0, 40)}", and not code, markdown or raw`;
}

function isCell(cell: unknown): boolean {
  return (
    isObject(cell) &&
    typeof cell.cell_type === 'string' &&
    [cell.source].flat().every(line => typeof line === 'string')
  );
}
