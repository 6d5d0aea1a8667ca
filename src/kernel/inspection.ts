// The probe's answers about what holds memory. They are data from a kernel, so all is checked.
import {
  isObject,
  type JsonObject,
  numberOrNull,
  stringOrNull
} from '../core/json';
import type { IReason } from '../core/record';
import { readReason } from './messages';

export interface IHeld {
  size: number;
  isEstimate: boolean;
}

export interface IVariable extends IHeld {
  /** More than one for aliases. */
  names: string[];
  type: string;
  shape: string | null;
  device: string | null;
  /** What deleting all of its names would let go. */
  frees: number | null;
  sharedWith: string[];
  columns: IColumn[];
  /** What smaller types of all its columns would save. */
  narrowing: number;
  hasGraphs: boolean;
}

export interface IColumn {
  name: string;
  type: string;
  size: number;
  /** A smaller type that loses nothing. */
  narrower: string | null;
  saving: number;
}

export interface IAccount {
  total: number | null;
  /** They add up to the total. */
  parts: [name: string, size: number][];
}

/** Something within a part of the CPU's account. */
export interface INamed {
  part: string;
  kind: string;
  name: string | null;
  size: number | null;
  count: number;
}

export interface IHoldings {
  /** Null from an older probe. */
  cpu: IAccount | null;
  gpus: (IAccount & { index: number | null })[];
  named: INamed[];
  variables: IVariable[];
  /** How many smaller ones are left out. */
  more: number;
  /** False if there were too many to size them all. */
  isComplete: boolean;
  traceback: IHeld;
  outputs: IHeld;
}

export interface ICard {
  index: number | null;
  name: string;
  total: number | null;
  used: number | null;
  free: number | null;
  own: number | null;
  lockedBy: string | null;
  reason: IReason | null;
}

export interface ICards {
  cards: ICard[];
  /** Why some may be missing. */
  reason: IReason | null;
}

function objects(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isObject).slice(0, 128) : [];
}

function strings(value: unknown): string[] {
  return [value]
    .flat()
    .filter(item => typeof item === 'string')
    .slice(0, 128);
}

function readAccount({ parts, total }: JsonObject): IAccount {
  return {
    total: numberOrNull(total),
    parts: Object.entries(isObject(parts) ? parts : {})
      .slice(0, 128)
      .map(([name, size]) => [name, numberOrNull(size) ?? 0])
  };
}

function readHeld(value: unknown): IHeld {
  const held = isObject(value) ? value : {};
  return {
    size: numberOrNull(held.reaches) ?? numberOrNull(held.size) ?? 0,
    isEstimate: held.estimated === true
  };
}

export function readHoldings(reply: JsonObject): IHoldings {
  return {
    cpu: isObject(reply.parts) ? readAccount(reply) : null,
    gpus: objects(reply.gpus).map(gpu => ({
      ...readAccount(gpu),
      index: numberOrNull(gpu.index)
    })),
    named: objects(reply.named).map(named => ({
      part: stringOrNull(named.part) ?? '',
      kind: stringOrNull(named.kind) ?? '',
      name: stringOrNull(named.name),
      size: numberOrNull(named.size),
      count: numberOrNull(named.count) ?? 1
    })),
    variables: objects(reply.variables).map(variable => ({
      ...readHeld(variable),
      names: strings(variable.names),
      type: stringOrNull(variable.type) ?? '',
      shape: stringOrNull(variable.shape),
      device: stringOrNull(variable.device),
      frees: numberOrNull(variable.frees),
      sharedWith: strings(variable.shared_with),
      columns: objects(variable.columns).map(column => ({
        name: stringOrNull(column.name) ?? '',
        type: stringOrNull(column.type) ?? '',
        size: numberOrNull(column.size) ?? 0,
        narrower: stringOrNull(column.narrower),
        saving: numberOrNull(column.saving) ?? 0
      })),
      narrowing: numberOrNull(variable.narrowing) ?? 0,
      hasGraphs: variable.graphs === true
    })),
    more: numberOrNull(reply.more) ?? 0,
    isComplete: reply.complete !== false,
    traceback: readHeld(reply.traceback),
    outputs: readHeld(reply.outputs)
  };
}

export function readCards(reply: JsonObject): ICards {
  const cards = objects(reply.cards).map(card => ({
    index: numberOrNull(card.index),
    name: stringOrNull(card.name) ?? '',
    total: numberOrNull(card.total),
    used: numberOrNull(card.used),
    free: numberOrNull(card.free),
    own: numberOrNull(card.own),
    lockedBy: stringOrNull(card.locked_by),
    reason: readReason(card.reason)
  }));
  return { cards, reason: readReason(reply.reason) };
}
