import { isObject } from './json';

export const MAX_SEED = 2 ** 32 - 1;

/** The options that a client and the probe share. */
export interface IMeterOptions {
  enabled: boolean;
  layout: 'full' | 'compact';
  seed: number | null;
  seedMode: 'same' | 'perCell';
  deterministic: boolean;
  collectGarbage: boolean;
  exactGpuPeaks: boolean;
  synchronizeGpu: boolean;
  resetHighWaterMark: boolean;
  daskWorkers: boolean;
  saveToNotebook: boolean;
  guardPercent: number;
  guardMegabytes: number;
  /** Only code sets this one. */
  text: 'on' | 'off' | 'auto';
}

export const DEFAULT_OPTIONS: Readonly<IMeterOptions> = {
  enabled: true,
  layout: 'full',
  seed: null,
  seedMode: 'same',
  deterministic: false,
  collectGarbage: false,
  exactGpuPeaks: false,
  synchronizeGpu: false,
  resetHighWaterMark: true,
  daskWorkers: true,
  saveToNotebook: false,
  guardPercent: 0,
  guardMegabytes: 0,
  text: 'auto'
};

const CHOICES: Record<string, unknown[] | undefined> = {
  layout: ['full', 'compact'],
  seedMode: ['same', 'perCell'],
  text: ['on', 'off', 'auto']
};

export function isSeed(value: unknown): value is number {
  return (
    Number.isInteger(value) && Number(value) >= 0 && Number(value) <= MAX_SEED
  );
}

/** A seed as someone typed it, or undefined if it is none. */
export function parseSeed(text: string): number | undefined {
  const seed = /^\d+$/.test(text.trim()) ? Number(text) : undefined;
  return isSeed(seed) ? seed : undefined;
}

/** Those of the named options that `value` holds with a valid value. */
export function pickOptions(
  value: unknown,
  names = Object.keys(DEFAULT_OPTIONS)
): Partial<IMeterOptions> {
  if (!isObject(value)) {
    return {};
  }
  const valid = names.filter(name => isValid(name, value[name]));
  return Object.fromEntries(valid.map(name => [name, value[name]]));
}

function isValid(name: string, value: unknown): boolean {
  if (name === 'seed') {
    return value === null || isSeed(value);
  }
  if (name.startsWith('guard')) {
    return typeof value === 'number' && value >= 0;
  }
  return CHOICES[name]?.includes(value) ?? typeof value === 'boolean';
}
