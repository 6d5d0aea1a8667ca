// What a kernel's memory on a card is made of. `probe/record/split.py` is its twin.
import { MB } from './format';
import type { IGpu } from './record';

/** Less than this comes and goes as CUDA loads code and a framework rounds up its blocks. */
export const REMARKABLE = 64 * MB;
const LARGEST_CONTEXT = 1024 * MB;

/** In bytes. Null is unknown. "Other" is the context, other libraries and child processes. */
export interface IGpuSplit {
  tensors: number | null;
  tensorsPeak: number | null;
  cache: number | null;
  /** What the framework held at its peak, beyond the tensors' peak. */
  cacheAtPeak: number | null;
  other: number | null;
  otherConsumed: number | null;
  /** A lower bound. */
  otherNeeded: number | null;
  /** The run brought the kernel onto the card, so it made the context. */
  isFirstUse: boolean;
}

/** Null for a row without an allocator, or one that was read back from printed text. */
export function splitOf({ allocator, driver }: IGpu): IGpuSplit | null {
  if (!allocator?.framework) {
    return null;
  }
  const outside = (held: number | null, reserved?: number | null) =>
    driver.scope === 'process' ? beyond(held, reserved) : null;
  const before = outside(driver.start, allocator.reserved_start);
  const other = outside(driver.end, allocator.reserved);
  const reservedPeak =
    allocator.reserved === null
      ? null
      : Math.max(allocator.reserved_peak ?? 0, allocator.reserved);
  // A peak of the framework's that was missed would pass for another library's.
  const highest = allocator.exact
    ? outside(driver.peak, Math.max(reservedPeak ?? 0, allocator.peak ?? 0))
    : null;
  const isKnown = before !== null && other !== null;
  return {
    tensors: allocator.end,
    tensorsPeak: allocator.peak,
    cache: beyond(allocator.reserved, allocator.end),
    cacheAtPeak: beyond(reservedPeak, allocator.peak),
    other,
    otherConsumed: isKnown ? other - before : null,
    otherNeeded: isKnown ? beyond(Math.max(other, highest ?? 0), before) : null,
    isFirstUse: driver.start === 0
  };
}

function beyond(whole: number | null, part?: number | null): number | null {
  return whole === null || typeof part !== 'number'
    ? null
    : Math.max(whole - part, 0);
}

/** What a run took or freed outside the framework, if that is more than CUDA's own doing. */
export function outsideOf(
  gpu: IGpu | null
): { consumed: number; needed: number; isFirstUse: boolean } | null {
  const split = gpu && splitOf(gpu);
  if (!split || split.otherConsumed === null || split.otherNeeded === null) {
    return null;
  }
  const { otherConsumed: consumed, otherNeeded: needed, isFirstUse } = split;
  const least = isFirstUse ? LARGEST_CONTEXT : REMARKABLE;
  return Math.max(needed, -consumed) >= least
    ? { consumed, needed, isFirstUse }
    : null;
}

/** The most that the kernel is known to have held at one moment, without the framework's cache. */
export function leastRoom(gpu: IGpu): number | null {
  const { allocator, driver } = gpu;
  if (!allocator) {
    return driver.scope === 'process' ? driver.peak : null;
  }
  if (allocator.peak === null) {
    return null;
  }
  const split = splitOf(gpu);
  const other = split?.other ?? 0;
  const consumed = split?.otherConsumed ?? null;
  const before = other - (consumed ?? 0);
  // The peaks of the tensors and of the rest need not coincide. A context precedes both.
  const throughout =
    consumed !== null && !split?.isFirstUse
      ? Math.min(before, other)
      : other < LARGEST_CONTEXT
        ? other
        : 0;
  const [start, end] = [allocator.start ?? 0, allocator.end ?? 0];
  return Math.max(
    allocator.peak + throughout,
    end + other,
    Math.min(start, end) + before + (split?.otherNeeded ?? 0)
  );
}

/** Whether `leastRoom` counts another library's memory, whose cache cannot be told from its arrays. */
export function mayHideCache(gpu: IGpu): boolean {
  const split = splitOf(gpu);
  return (
    !gpu.allocator || !!outsideOf(gpu) || (split?.other ?? 0) >= LARGEST_CONTEXT
  );
}
