import type { IGpu, IMemory, IRecord } from './record';

/**
 * The probe's record of a run, with what the watcher saw of it from outside.
 * An exact peak stays, and a sampled one becomes the greater of the two.
 */
export function withWatched(record: IRecord, watched: IRecord): IRecord {
  const { child_killed, guard } = watched;
  const pressure =
    pressureShare(watched) > pressureShare(record)
      ? watched.pressure
      : record.pressure;
  return {
    ...record,
    // The watcher took new workers for ordinary children, and they have their own row.
    cpu: record.workers?.new_children
      ? record.cpu
      : withCurve(withPeak(record.cpu, watched.cpu), watched.cpu.curve),
    gpus: record.gpus.map(gpu => withCard(gpu, watched.gpus)),
    ...(guard && { guard }),
    ...(child_killed && { child_killed }),
    ...(pressure && {
      pressure: { ...pressure, last_share: record.pressure?.last_share }
    })
  };
}

/** From 0 to 1: how full the tightest limit was, at its fullest or at the last reading. */
export function pressureShare(
  { pressure }: IRecord,
  when: 'fullest' | 'last' = 'fullest'
): number {
  const fullest = pressure ? pressure.used / pressure.limit : 0;
  return when === 'last' ? (pressure?.last_share ?? fullest) : fullest;
}

function withCard(gpu: IGpu, watched: IGpu[]): IGpu {
  const same = watched.find(({ uuid }) => uuid !== null && uuid === gpu.uuid);
  return same?.driver.scope === gpu.driver.scope
    ? withCurve(
        { ...gpu, driver: withPeak(gpu.driver, same.driver) },
        same.curve
      )
    : gpu;
}

function withPeak<T extends IMemory>(memory: T, watched: IMemory): T {
  return memory.exact || memory.peak === null
    ? memory
    : { ...memory, peak: Math.max(memory.peak, watched.peak ?? 0) };
}

function withCurve<T>(value: T, curve: IGpu['curve']): T {
  return curve ? { ...value, curve } : value;
}
