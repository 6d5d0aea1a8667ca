import { MB } from '../../../src/core/format';
import type { ILine, IRecord } from '../../../src/core/record';
import formats from '../../fixtures/formats.json';

export { formats };

/** A valid record, with some fields replaced. */
export function record(fields: Partial<IRecord> = {}): IRecord {
  return {
    ...structuredClone(formats.records[0].record),
    ...fields
  } as IRecord;
}

/** An entry of `lines`, by default in another cell. `cpu` and `gpu` are what it needed, in MB. */
export function line({
  cpu = 0,
  gpu,
  ...fields
}: Partial<ILine> & { cpu?: number; gpu?: number }): ILine {
  const onGpu = gpu === undefined ? null : gpu * MB;
  return {
    first: 1,
    last: fields.first ?? 1,
    cell_id: 'other',
    source_hash: '00000000',
    execution_count: null,
    needed: cpu * MB,
    consumed: 0,
    gpu_needed: onGpu,
    gpu_consumed: onGpu,
    seconds: 0,
    exact: true,
    ...fields
  };
}
