// What a kernel and its probe publish. It is data, so all of it is checked.
import type { KernelMessage } from '@jupyterlab/services';

import {
  isObject,
  type JsonObject,
  numberOrNull,
  stringOrNull
} from '../core/json';
import { type IMeterOptions, pickOptions } from '../core/options';
import {
  type IReason,
  type IRecord,
  isRecord,
  isStart,
  type IStart
} from '../core/record';
import { type IReclaim, readReclaims } from './reclaims';

export const COMM_ID = 'cellmeter';

export interface IRunMessage {
  /** The id of the cell's `execute_request`. */
  request: string | null;
  /** The notebook that ran the cell, or null for a client that draws no strips. */
  notebook: string | null;
  /** The id under which a client announced it, if the server ran the cell. */
  announcement?: string;
}

export interface IStartMessage extends IRunMessage {
  type: 'start';
  start: IStart;
}

export interface IRecordMessage extends IRunMessage {
  type: 'record';
  record: IRecord;
  /** Whether a client has cleared this run's strip. */
  dismissed: boolean;
}

export interface IOptionsMessage {
  type: 'options';
  options: Partial<IMeterOptions>;
}

export interface IReclaimedMessage {
  type: 'reclaimed';
  /** The last run that had begun. An older probe does not say. */
  run: number | null;
  /** All that the probe keeps, or none if this one was within a run. */
  reclaims: IReclaim[];
}

export type ProbeMessage =
  IStartMessage | IRecordMessage | IOptionsMessage | IReclaimedMessage;

/** JupyterLab checks a message's header, and lets null through for its other parts. */
export function partOf(
  message: KernelMessage.IMessage,
  name: 'content' | 'metadata' | 'parent_header'
): JsonObject {
  const part: unknown = message[name];
  return isObject(part) ? part : {};
}

export function readReason(value: unknown): IReason | null {
  return isObject(value) && typeof value.code === 'string'
    ? { code: value.code, detail: stringOrNull(value.detail) ?? '' }
    : null;
}

/** Null for whatever this version does not understand. */
export function readMessage(data: unknown): ProbeMessage | null {
  if (!isObject(data)) {
    return null;
  }
  const run = {
    request: stringOrNull(data.request),
    notebook: stringOrNull(data.notebook),
    ...(typeof data.announcement === 'string' && {
      announcement: data.announcement
    })
  };
  if (data.type === 'start' && isStart(data.start)) {
    return { type: 'start', ...run, start: onlyStart(data.start) };
  }
  if (data.type === 'record' && isRecord(data.record)) {
    const dismissed = data.dismissed === true;
    return { type: 'record', ...run, record: data.record, dismissed };
  }
  if (data.type === 'options') {
    return { type: 'options', options: pickOptions(data.options) };
  }
  return data.type === 'reclaimed'
    ? {
        type: 'reclaimed',
        run: numberOrNull(data.run),
        reclaims: readReclaims(data.reclaims)
      }
    : null;
}

/** A start becomes a record if its end is never read, and other fields were not checked. */
function onlyStart(start: IStart): IStart {
  const { kernel, run, cell_id, source_hash, started } = start;
  const { seed, seed_mode, printed, cpu, gpus } = start;
  const identity = { kernel, run, cell_id, source_hash, started };
  return { ...identity, seed, seed_mode, printed, cpu, gpus };
}

export function readHistory(runs: unknown): IRecordMessage[] {
  return (Array.isArray(runs) ? runs : [])
    .map(readMessage)
    .filter(message => message?.type === 'record');
}
