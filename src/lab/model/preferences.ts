import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import { type ISignal, Signal } from '@lumino/signaling';

import {
  DEFAULT_OPTIONS,
  DEFAULT_THRESHOLDS,
  type IThresholds,
  type IMeterOptions,
  pickOptions
} from '../../core/options';

/** The settings editor's level of the options. */
export class Preferences {
  /** Without settings, the defaults apply. */
  constructor(settings: ISettingRegistry.ISettings | null) {
    this._settings = settings;
    this._read();
    settings?.changed.connect(() => {
      this._read();
      this._changed.emit();
    });
  }

  get changed(): ISignal<this, void> {
    return this._changed;
  }

  get options(): IMeterOptions {
    return this._options;
  }

  get thresholds(): IThresholds {
    return this._thresholds;
  }

  /** Change one of the user's settings. Rejects if they cannot be saved. */
  async set(name: keyof IMeterOptions, value: boolean | number): Promise<void> {
    if (!this._settings) {
      throw new Error('The settings could not be loaded.');
    }
    await this._settings.set(name, value);
  }

  private _read(): void {
    const values = this._settings?.composite ?? {};
    this._options = { ...DEFAULT_OPTIONS, ...pickOptions(values) };
    this._thresholds = {
      ...DEFAULT_THRESHOLDS,
      ...pickOptions(values, Object.keys(DEFAULT_THRESHOLDS))
    };
  }

  private _changed = new Signal<this, void>(this);
  private _options!: IMeterOptions;
  private _settings: ISettingRegistry.ISettings | null;
  private _thresholds!: IThresholds;
}
