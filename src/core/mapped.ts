// Mapped files count as the kernel's memory, though the system can take them back.
import { MB } from './format';
import type { ICpu } from './record';

/** More than the libraries of PyTorch, which are mapped files too. */
const LARGE = 384 * MB;

export function isLargePart(mapped: number, whole: number | null): boolean {
  return whole !== null && mapped >= LARGE && mapped >= whole / 4;
}

/** A lower bound on the peak without them. */
export function unmappedPeak(cpu: ICpu): number | null {
  const { peak, mapped, unmapped_peak: unmapped } = cpu;
  return unmapped ?? (peak === null ? null : Math.max(peak - (mapped ?? 0), 0));
}

/** How much of the peak they were, if that is a large part of it. */
export function largelyMapped(cpu: ICpu): number | null {
  const mapped = (cpu.peak ?? 0) - (unmappedPeak(cpu) ?? 0);
  return isLargePart(mapped, cpu.peak) ? mapped : null;
}
