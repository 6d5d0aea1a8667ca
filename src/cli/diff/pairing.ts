// Which cell of one version of a notebook is which of another.
import { sourceHash } from '../../core/hash';
import { isSerial } from '../../core/ownership';

interface ICell {
  id: string | null;
  source: string;
  record?: { cell_id: string | null } | null;
}

export interface IPairing<T> {
  pairs: [before: T, after: T][];
  added: T[];
  removed: T[];
}

/** By id, then by source, then by serial number. Cells with the same source pair up in their order. */
export function pairCells<T extends ICell>(
  before: T[],
  after: T[]
): IPairing<T> {
  const partners = new Map<T, T>();
  const unpaired = new Set(before);
  const pairBy = (keyOf: (cell: T) => string | null) => {
    const waiting = new Map<string | null, T[]>();
    for (const cell of [...unpaired].reverse()) {
      const key = keyOf(cell);
      const alike = waiting.get(key) ?? [];
      alike.push(cell);
      waiting.set(key, alike);
    }
    waiting.delete(null);
    for (const cell of after.filter(cell => !partners.has(cell))) {
      const partner = waiting.get(keyOf(cell))?.pop();
      if (partner) {
        partners.set(cell, partner);
        unpaired.delete(partner);
      }
    }
  };
  // A record keeps the id that its cell had before the file was stripped.
  const idOf = (cell: T) =>
    [cell.id, cell.record?.cell_id].find(id => id && !isSerial(id)) ?? null;
  pairBy(idOf);
  pairBy(cell => sourceHash(cell.source));
  pairBy(cell => cell.id);

  const pairing: IPairing<T> = { pairs: [], added: [], removed: [...unpaired] };
  for (const cell of after) {
    const partner = partners.get(cell);
    if (partner) {
      pairing.pairs.push([partner, cell]);
    } else {
      pairing.added.push(cell);
    }
  }
  return pairing;
}
