// Whether two runs had the same conditions.
import { megabytes } from '../../core/format';
import type { IMachine } from '../notebook/run-info';

/** From this load on, other programs had enough of the CPUs to slow a run. */
const LOADED = 0.5;
/** Machines of one kind report slightly different amounts. */
const MEMORY_TOLERANCE = 0.05;

type Trait = [name: string, text: string | null];

function traitsOf(machine: IMachine): Trait[] {
  const { cpu, cores, memory, gpus, os, container } = machine;
  const drivers = new Set(gpus.flatMap(gpu => gpu.driver ?? []));
  return [
    ['CPU', cpu],
    ['cores', cores === null ? null : String(cores)],
    ['memory', memory === null ? null : `${megabytes(memory)} MB`],
    [
      'GPUs',
      gpus
        .map(gpu => gpu.name ?? 'unnamed')
        .sort()
        .join(' + ') || 'none'
    ],
    ['GPU driver', [...drivers].sort().join(' + ') || null],
    ['system', os],
    ['container', container === null ? null : container ? 'yes' : 'no']
  ];
}

/** The traits that are known of both, and differ. */
export function machineDifferences(
  one: IMachine,
  other: IMachine
): [name: string, one: string, other: string][] {
  const others = traitsOf(other);
  const ratio = (one.memory ?? 0) / (other.memory ?? 0);
  const isSameMemory = Math.abs(ratio - 1) <= MEMORY_TOLERANCE;
  return traitsOf(one).flatMap(([name, text], at) => {
    const otherText = others[at][1];
    const isSame = text === otherText || (name === 'memory' && isSameMemory);
    return text === null || otherText === null || isSame
      ? []
      : [[name, text, otherText]];
  });
}

export function wasLoaded({ load }: IMachine): boolean {
  return load !== null && load >= LOADED;
}

/** Whether less memory was free before the run than it went on to use. */
export function wasShort(machine: IMachine, peak: number | null): boolean {
  return (peak ?? 0) > (machine.memory_available ?? Infinity);
}
