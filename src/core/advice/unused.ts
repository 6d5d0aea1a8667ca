// From which cell on a notebook's text no longer needs a name. In doubt, it does.
// Whether the value is plain data, and so safe to delete, is the kernel's to say.
import { type Doubt, type ICellFacts, OUTPUTS, readCell } from './unused-cell';
import { normalName } from './unused-magics';

export type { Doubt };

export interface IDoubt {
  doubt: Doubt;
  /** The cell that gives rise to it. */
  cell: number;
}

/** The name is unused once `lastCell` has run, which is -1 if no cell needs it. */
export type Need = { lastCell: number } | IDoubt;

/** The page asks again after each run and edit, when few cells have changed. */
let lastRead = new Map<string, ICellFacts>();

function readCells(sources: readonly string[]): ICellFacts[] {
  const facts = sources.map(source => lastRead.get(source) ?? readCell(source));
  lastRead = new Map(sources.map((source, at) => [source, facts[at]]));
  return facts;
}

/** Cells are given by their index in `sources`: the code cells, in the order in which they run. */
export class Usage {
  constructor(sources: readonly string[]) {
    readCells(sources).forEach((facts, cell) => {
      this._names.push(facts.names);
      facts.names.forEach(name => this._lastCells.set(name, cell));
      for (const [name, doubt] of facts.doubts) {
        if (!this._doubts.has(name)) {
          this._doubts.set(name, { doubt, cell });
        }
      }
      facts.prefixes.forEach(prefix => this._prefixes.push([prefix, cell]));
      if (facts.takesAddress) {
        this._doubtOfAll ??= { doubt: 'address', cell };
      }
      if (facts.lookup === 'ever') {
        this._doubtOfAll ??= { doubt: 'lookup', cell };
      } else if (facts.lookup) {
        this._lastLookup = cell;
      }
    });
  }

  /** The names that this cell is the last to have. Not all are variables. */
  namesLastIn(cell: number): string[] {
    const names = [...(this._names[cell] ?? [])];
    return names.filter(
      name => name !== OUTPUTS && this._lastCells.get(name) === cell
    );
  }

  of(name: string): Need {
    return (
      this._doubtOf(name) ?? {
        lastCell: Math.max(this._lastCellOf(name), this._lastLookup)
      }
    );
  }

  isUnusedAfter(name: string, cell: number): boolean {
    const need = this.of(name);
    return 'lastCell' in need && need.lastCell <= cell;
  }

  outputsUnusedAfter(cell: number): boolean {
    return this.isUnusedAfter(OUTPUTS, cell);
  }

  /** Why a name is kept although no later cell has it. Null if one has, or if it is unused. */
  doubtAfter(name: string, cell: number): IDoubt | null {
    if (this._lastCellOf(name) > cell || this.isUnusedAfter(name, cell)) {
      return null;
    }
    return this._doubtOf(name) ?? { doubt: 'lookup', cell: this._lastLookup };
  }

  private _lastCellOf(name: string): number {
    return this._lastCells.get(normalName(name)) ?? -1;
  }

  private _doubtOf(name: string): IDoubt | null {
    const computed = this._prefixes.find(([start]) => name.startsWith(start));
    return (
      this._doubts.get(normalName(name)) ??
      (computed ? { doubt: 'string', cell: computed[1] } : this._doubtOfAll)
    );
  }

  private _doubts = new Map<string, IDoubt>();
  private _lastCells = new Map<string, number>();
  private _doubtOfAll: IDoubt | null = null;
  private _lastLookup = -1;
  private _names: Set<string>[] = [];
  private _prefixes: [start: string, cell: number][] = [];
}

/** A clause to follow "kept, because". `cell` is as the reader knows it, such as "cell 8". */
export function doubtText(doubt: Doubt, cell: string): string {
  return {
    function: `a function, class or generator in ${cell} refers to it`,
    string: `a string in ${cell} names it, as a query would`,
    magic: `a magic in ${cell} names it`,
    unreadable: `${cell} names it and could not be read as Python`,
    address: `${cell} takes an address or a weak reference, which may be to it`,
    lookup: `${cell} can reach variables without naming them`
  }[doubt];
}
