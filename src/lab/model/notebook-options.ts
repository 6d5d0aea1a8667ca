import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { INotebookModel } from '@jupyterlab/notebook';
import type { IDisposable } from '@lumino/disposable';
import { type ISignal, Signal } from '@lumino/signaling';

import { isObject } from '../../core/json';
import { type IMeterOptions, pickOptions } from '../../core/options';
import {
  isFromNewerVersion,
  METADATA_KEY,
  type SeedOptions,
  storedSeedOptions,
  withFields
} from '../../core/stored';
import type { Choices, ChoiceStore } from './choice-store';
import type { Preferences } from './preferences';

export type Level = 'settings' | 'notebook' | 'code';

/** The options of one notebook: code's, over its own, over the settings. */
export class NotebookOptions implements IDisposable {
  constructor(options: NotebookOptions.IOptions) {
    this._context = options.context;
    this._store = options.choices;
    this._preferences = options.preferences;
    this._store.follow(this._context);
    this._preferences.changed.connect(this._refresh, this);
    this._context.model.metadataChanged.connect((_, { key }) => {
      if (key === METADATA_KEY) {
        this._refresh();
      }
    }, this);
    this._context.pathChanged.connect(
      (_, path) => this._store.update(path, this._state),
      this
    );
    this._refresh();
    this.ready = this._restore();
  }

  /** Resolves once the notebook's own choices have been read. */
  readonly ready: Promise<void>;

  get changed(): ISignal<this, void> {
    return this._changed;
  }

  /** The settings and the notebook's choices, which is what a client sends. */
  get ofClient(): IMeterOptions {
    return { ...this._preferences.options, ...this._own };
  }

  get current(): IMeterOptions {
    return this._current;
  }

  /** The `cellmeter` value in the file's metadata, unchecked. */
  get stored(): unknown {
    return this._context.model.getMetadata(METADATA_KEY) as unknown;
  }

  get isDisposed(): boolean {
    return this._isDisposed;
  }

  dispose(): void {
    this._isDisposed = true;
    Signal.clearData(this);
  }

  levelOf(name: keyof IMeterOptions): Level {
    if (name in this._code) {
      return 'code';
    }
    return name in this._own ? 'notebook' : 'settings';
  }

  hasChoicesAt(level: 'notebook' | 'code'): boolean {
    return Object.keys(level === 'code' ? this._code : this._own).length > 0;
  }

  setFromCode(options: Partial<IMeterOptions>): void {
    this._code = options;
    this._refresh();
  }

  /** Choose for this notebook, outside its file. Undefined inherits. */
  choose(choices: Choices): void {
    this._state = { ...this._state, ...choices };
    this._store.update(this._context.path, choices);
    this._refresh();
  }

  /**
   * Choose in the notebook's file. Undefined inherits. Returns false, and
   * changes nothing, if a later release wrote what is there.
   */
  chooseSeed(choices: SeedOptions): boolean {
    if (isFromNewerVersion(this.stored)) {
      return false;
    }
    const stored = withFields(this.stored, choices);
    if (stored) {
      this._context.model.setMetadata(METADATA_KEY, stored);
    } else {
      this._context.model.deleteMetadata(METADATA_KEY);
    }
    this.takeUnannouncedSeed();
    return true;
  }

  /** The file's seed, valid or not, if the user does not know of it yet. */
  takeUnannouncedSeed(): unknown {
    const seed = isObject(this.stored) ? this.stored.seed : undefined;
    const knownSeed = JSON.stringify(seed)?.slice(0, 40);
    if (knownSeed === this._state.knownSeed) {
      return null;
    }
    this.choose({ knownSeed });
    return seed ?? null;
  }

  private async _restore(): Promise<void> {
    await this._store.ready;
    if (!this._isDisposed) {
      this._state = { ...this._store.get(this._context.path), ...this._state };
      this._refresh();
    }
  }

  private _refresh(): void {
    this._own = {
      ...pickOptions(this._state, ['enabled', 'layout']),
      ...storedSeedOptions(this.stored)
    };
    this._current = { ...this.ofClient, ...this._code };
    this._changed.emit();
  }

  private _changed = new Signal<this, void>(this);
  private _code: Partial<IMeterOptions> = {};
  private _context: DocumentRegistry.IContext<INotebookModel>;
  private _current!: IMeterOptions;
  private _isDisposed = false;
  private _own: Partial<IMeterOptions> = {};
  private _preferences: Preferences;
  private _state: Choices = {};
  private _store: ChoiceStore;
}

export namespace NotebookOptions {
  export interface IOptions {
    choices: ChoiceStore;
    context: DocumentRegistry.IContext<INotebookModel>;
    preferences: Preferences;
  }
}
