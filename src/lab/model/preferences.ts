import type { ISettingRegistry, Settings } from '@jupyterlab/settingregistry';
import { JSONExt, type ReadonlyPartialJSONObject } from '@lumino/coreutils';
import { type ISignal, Signal } from '@lumino/signaling';

import {
  DEFAULT_OPTIONS,
  DEFAULT_THRESHOLDS,
  type IThresholds,
  type IMeterOptions,
  pickOptions
} from '../../core/options';

/** The settings editor's level of the options, which is the same in all of a browser's tabs. */
export class Preferences {
  /** Without settings, the defaults apply. */
  constructor(settings: ISettingRegistry.ISettings | null, baseUrl: string) {
    this._settings = settings;
    this._take(settings?.composite ?? {});
    if (settings) {
      this._shareWithTabs(settings, baseUrl);
    }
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

  /** Jupyter reads the settings once for each page, and Notebook 7 edits them in another. */
  private _shareWithTabs(
    settings: ISettingRegistry.ISettings,
    baseUrl: string
  ): void {
    const tabs = new BroadcastChannel(`${settings.id}@${baseUrl}`);
    let reloads = 0;
    const takeOwn = () => {
      if (!reloads && !JSONExt.deepEqual(settings.composite, this._values)) {
        this._take(settings.composite);
        tabs.postMessage(settings.composite);
      }
    };
    settings.changed.connect(takeOwn);
    tabs.onmessage = async ({
      data
    }: MessageEvent<ReadonlyPartialJSONObject>) => {
      // The next run must not wait for the server.
      this._take(data);
      reloads++;
      try {
        // Otherwise this page's next change would save the old values again.
        await (settings as Settings).registry.reload(settings.id);
      } catch (error) {
        console.warn('cellmeter cannot read its settings again.', error);
        return;
      } finally {
        reloads--;
      }
      takeOwn();
    };
  }

  private _take(values: ReadonlyPartialJSONObject): void {
    this._values = values;
    this._options = { ...DEFAULT_OPTIONS, ...pickOptions(values) };
    this._thresholds = {
      ...DEFAULT_THRESHOLDS,
      ...pickOptions(values, Object.keys(DEFAULT_THRESHOLDS))
    };
    this._changed.emit();
  }

  private _changed = new Signal<this, void>(this);
  private _options!: IMeterOptions;
  private _settings: ISettingRegistry.ISettings | null;
  private _thresholds!: IThresholds;
  private _values!: ReadonlyPartialJSONObject;
}
