// schema/plugin.json is the source of the options' names, types, ranges and defaults.
import { DEFAULT_SETTINGS, type ISettings } from '../generated/settings';
import { validateSettings } from '../generated/validators';
import { isObject } from './json';

export const MAX_SEED = 2 ** 32 - 1;

const { hideBelowSeconds, hideBelowMegabytes, warnPercent, ...shared } =
  DEFAULT_SETTINGS;

/** The settings that stay in the page. A threshold of 0 is not applied. */
export const DEFAULT_THRESHOLDS = {
  hideBelowSeconds,
  hideBelowMegabytes,
  warnPercent
};
export type IThresholds = typeof DEFAULT_THRESHOLDS;

const TEXT_CHOICES = ['on', 'off', 'auto'] as const;

/** The options that a client and the probe share. */
export interface IMeterOptions extends Omit<ISettings, keyof IThresholds> {
  /** Only code sets this one. */
  text: (typeof TEXT_CHOICES)[number];
}

export const DEFAULT_OPTIONS: Readonly<IMeterOptions> = {
  ...shared,
  text: 'auto'
};

export function isSeed(value: unknown): value is number {
  return value !== null && isValid('seed', value);
}

/** A seed as someone typed it, or undefined if it is none. */
export function parseSeed(text: string): number | undefined {
  const seed = /^\d+$/.test(text.trim()) ? Number(text) : undefined;
  return isSeed(seed) ? seed : undefined;
}

/** A setting's number as someone typed it, or undefined if it cannot take that. No text is null. */
export function parseNumber(
  name: string,
  text: string
): number | null | undefined {
  const value = text.trim() ? Number(text) : null;
  return isValid(name, value) ? value : undefined;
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
  return name === 'text'
    ? TEXT_CHOICES.some(choice => choice === value)
    : value !== undefined && validateSettings({ [name]: value });
}
