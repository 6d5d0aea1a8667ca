// What a kernel held after memory was reclaimed between two cells.
import { isObject, numberOrNull, stringOrNull } from '../core/json';
import type { IRecord } from '../core/record';

export interface IReclaim {
  kernel: string;
  /** The last run before it. */
  run: number;
  total: number | null;
  /** How full the tightest limit was. */
  share: number | null;
  /** Each card's total, by its UUID. */
  cards: Map<string, number | null>;
}

/** They are data from a kernel, so all is checked. */
export function readReclaims(list: unknown): IReclaim[] {
  return (Array.isArray(list) ? list : []).filter(isObject).map(each => ({
    kernel: stringOrNull(each.kernel) ?? '',
    run: numberOrNull(each.run) ?? 0,
    total: numberOrNull(each.total),
    share: numberOrNull(each.share),
    cards: new Map(
      Object.entries(isObject(each.cards) ? each.cards : {}).map(
        ([uuid, total]) => [uuid, numberOrNull(total)]
      )
    )
  }));
}

/** The record as if the run had ended with that reclaim. */
export function afterReclaim(record: IRecord, reclaim: IReclaim): IRecord {
  const { cpu, gpus, pressure } = record;
  return {
    ...record,
    cpu: { ...cpu, end: reclaim.total },
    gpus: gpus.map(gpu => ({
      ...gpu,
      driver: {
        ...gpu.driver,
        end: reclaim.cards.get(gpu.uuid ?? '') ?? gpu.driver.end
      }
    })),
    pressure: pressure && { ...pressure, last_share: reclaim.share ?? 0 }
  };
}
