import type { IRecord } from '../../../src/core/record';
import formats from '../../fixtures/formats.json';

export { formats };

/** A valid record, with some fields replaced. */
export function record(fields: Partial<IRecord> = {}): IRecord {
  return {
    ...structuredClone(formats.records[0].record),
    ...fields
  } as IRecord;
}
