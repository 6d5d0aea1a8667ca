import { sourceHash } from '../../core/hash';
import type { IPlace, IRecord, IStart } from '../../core/record';

export interface ICodeCell {
  id: string;
  source: string;
  executionCount: number | null;
}

/**
 * Finds the cell of a run whose id is of no use: notebooks before nbformat 4.5
 * get new ids on each load, and some clients send none.
 */
export class SourceIndex {
  constructor(cells: Iterable<ICodeCell>) {
    for (const cell of cells) {
      const hash = sourceHash(cell.source);
      const alike = this._byHash.get(hash) ?? [];
      alike.push(cell);
      this._byHash.set(hash, alike);
    }
  }

  /**
   * By execution count and source. A run that is known to be of this notebook
   * may not have had its count saved, and also matches the one cell with its source.
   */
  find(
    run: IStart | IRecord | IPlace,
    isOfThisNotebook: boolean
  ): string | undefined {
    const alike = this._byHash.get(run.source_hash) ?? [];
    const count = 'execution_count' in run ? run.execution_count : null;
    const counted = alike.find(
      cell => count !== null && cell.executionCount === count
    );
    const only = isOfThisNotebook && alike.length === 1 ? alike[0] : undefined;
    return (counted ?? only)?.id;
  }

  private _byHash = new Map<string, ICodeCell[]>();
}
