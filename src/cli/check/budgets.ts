// Budgets as people write them into a cell's `cellmeter` metadata.
import { isObject } from '../../core/json';
import { isFromNewerVersion, METADATA_KEY } from '../../core/stored';
import { parseDuration, parseSize } from '../units';

/** Bytes and seconds. */
export interface IBudgets {
  maxPeak?: number;
  maxGpuPeak?: number;
  maxWorkersPeak?: number;
  maxTime?: number;
}

const SIZE = { parse: parseSize, kind: 'a size such as "2GB"' };
const TIME = { parse: parseDuration, kind: 'a time such as "90s"' };
const BUDGETS = {
  maxPeak: SIZE,
  maxGpuPeak: SIZE,
  maxWorkersPeak: SIZE,
  maxTime: TIME
};
const OTHER_FIELDS = ['version', 'record'];

const BUDGET_NAMES = Object.keys(BUDGETS) as (keyof IBudgets)[];

export class BudgetError extends Error {}

const quoted = (value: unknown) =>
  typeof value === 'object' && value !== null
    ? 'a list or an object'
    : JSON.stringify(value).slice(0, 60);

/** Throws for a field that it does not know, since a misspelt budget would always pass. */
export function storedBudgets(stored: unknown): IBudgets {
  if (stored === undefined || isFromNewerVersion(stored)) {
    return {};
  }
  if (!isObject(stored)) {
    throw new BudgetError(
      `Its "${METADATA_KEY}" metadata must be an object, such as {"maxPeak": "2GB"}.`
    );
  }
  const budgets: IBudgets = {};
  for (const [field, value] of Object.entries(stored)) {
    const name = BUDGET_NAMES.find(known => known === field);
    if (name) {
      const isText = typeof value === 'string' || typeof value === 'number';
      budgets[name] = isText ? BUDGETS[name].parse(String(value)) : undefined;
      if (budgets[name] === undefined) {
        throw new BudgetError(
          `${name} must be ${BUDGETS[name].kind}, not ${quoted(value)}.`
        );
      }
    } else if (!OTHER_FIELDS.includes(field)) {
      throw new BudgetError(
        `${quoted(field)} is not a budget. Its "${METADATA_KEY}" metadata takes ${BUDGET_NAMES.join(', ')}.`
      );
    }
  }
  return budgets;
}

/** The name of a budget that stands in `metadata` where none is read. */
export function misplacedBudget(metadata: unknown): string | undefined {
  return BUDGET_NAMES.find(name => isObject(metadata) && name in metadata);
}
