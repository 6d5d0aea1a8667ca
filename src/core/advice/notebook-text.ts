// What the advice asks of the code cells' text. Positions count from 1.
import { Usage } from './unused';

/** A record may come from anyone's file, and its names go into code. */
export const IDENTIFIER = /^[\p{XID_Start}_]\p{XID_Continue}*$/u;

export class NotebookText {
  constructor(private _sources: string[]) {
    this.usage = new Usage(_sources);
  }

  readonly usage: Usage;

  /** Whether any cell has this name as a word. */
  names(name: string): boolean {
    if (!this._named.has(name)) {
      this._named.set(
        name,
        IDENTIFIER.test(name) && this._sources.some(matcherOf(name))
      );
    }
    return this._named.get(name)!;
  }

  deletes(position: number, name: string): boolean {
    return deletedIn(this._sources[position - 1] ?? '').includes(name);
  }

  deletesAnywhere(name: string): boolean {
    return this._sources.some(source => deletedIn(source).includes(name));
  }

  reclaims(position: number): boolean {
    return /%cellmeter\s+reclaim|\breclaim\(/.test(
      this._sources[position - 1] ?? ''
    );
  }

  /** The last cell that a later one reads by number, as in `Out[7]`. A cell inserted above would renumber it. */
  lastReadByNumber(): number {
    return Math.max(0, ...this._sources.flatMap(numberedCells));
  }

  private _named = new Map<string, boolean>();
}

function matcherOf(name: string): (source: string) => boolean {
  const word = new RegExp(
    `(?<!\\p{XID_Continue})${name}(?!\\p{XID_Continue})`,
    'u'
  );
  return source => word.test(source);
}

function numberedCells(source: string, index: number): number[] {
  return [
    ...source.matchAll(/(?<![\w.}'"])(?:_i?|(?:Out|In|_[io]h)\[)(\d+)\b/g)
  ]
    .map(([, count]) => Number(count))
    .filter(count => count <= index);
}

function deletedIn(source: string): string[] {
  return [...source.matchAll(/\bdel\b\s*(\([^)]*|[^\n;#]*)/g)].flatMap(
    ([, targets]) => targets.split(',').map(name => name.replace(/[(\s]/g, ''))
  );
}
