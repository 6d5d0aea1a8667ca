import type { JsonObject } from '../../core/json';
import type { ProbeClient } from '../../kernel/probe-client';

const UNASKED = {
  activity: 0,
  answer: null,
  error: null,
  isWaiting: false,
  kernelId: null
};

/** A question to the probe, with its last answer, which holds only for the kernel that gave it. */
export class Inquiry<T> {
  constructor(
    private _op: string,
    private _read: (reply: JsonObject) => T,
    private _onChange: () => void
  ) {}

  stateFor(probe: ProbeClient | null): Inquiry.IState<T> {
    const state = probe && this._states.get(probe);
    const isCurrent =
      state && (state.isWaiting || state.kernelId === probe.kernelId);
    return isCurrent ? state : UNASKED;
  }

  /** It waits behind the cells that are queued. */
  async ask(probe: ProbeClient | null): Promise<void> {
    const before = this.stateFor(probe);
    if (!probe || before.isWaiting) {
      return;
    }
    this._states.set(probe, { ...before, isWaiting: true });
    this._onChange();
    let [answer, error]: [T | null, unknown] = [null, null];
    try {
      const reply = await probe.request(this._op);
      answer = reply && this._read(reply);
    } catch (thrown) {
      error = thrown;
    }
    this._states.set(probe, {
      activity: probe.activity,
      answer,
      error,
      isWaiting: false,
      kernelId: probe.kernelId
    });
    this._onChange();
  }

  private _states = new WeakMap<ProbeClient, Inquiry.IState<T>>();
}

export namespace Inquiry {
  export interface IState<T> {
    /** The probe's, when it answered. */
    activity: number;
    answer: T | null;
    error: unknown;
    isWaiting: boolean;
    /** Null until the present kernel has answered. */
    kernelId: string | null;
  }
}
