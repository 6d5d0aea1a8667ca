import { type ISignal, Signal } from '@lumino/signaling';

import type { IIdleDeath } from '../../kernel/past';
import type { SessionMeter } from './session-meter';

/** The last death of a notebook's idle kernel, until the user has dismissed it. */
export class IdleDeathNews {
  constructor(private _session: SessionMeter) {
    _session.stateChanged.connect(this._onStateChanged, this);
    _session.runChanged.connect((_, { type }) => {
      // The user has moved on, so no later page needs to say it.
      if (type === 'queued') {
        this._acknowledge();
      }
    }, this);
  }

  get changed(): ISignal<this, void> {
    return this._changed;
  }

  get current(): IIdleDeath | null {
    return this._isDismissed ? null : this._death;
  }

  dismiss(): void {
    this._isDismissed = true;
    this._acknowledge();
    this._changed.emit();
  }

  private _acknowledge(): void {
    const { meter } = this._session;
    if (this._death && meter && !this._isAcknowledged) {
      this._isAcknowledged = true;
      meter.dismissIdleDeath(this._death);
    }
  }

  private _onStateChanged(): void {
    const death = this._session.meter?.idleDeath;
    if (death && death.id !== this._death?.id) {
      this._death = death;
      this._isAcknowledged = this._isDismissed = false;
      this._changed.emit();
    }
  }

  private _changed = new Signal<this, void>(this);
  private _death: IIdleDeath | null = null;
  private _isAcknowledged = false;
  private _isDismissed = false;
}
