import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Contents } from '@jupyterlab/services';
import type { IStateDB } from '@jupyterlab/statedb';
import { type ISignal, Signal } from '@lumino/signaling';

import { isObject, type JsonObject } from '../../core/json';
import { type IMeterOptions, pickOptions } from '../../core/options';

const NAMESPACE = 'cellmeter';
const PREFIX = `${NAMESPACE}:`;

/** What is kept for a notebook, outside its file. */
export type Choices = Partial<Pick<IMeterOptions, 'enabled' | 'layout'>> & {
  /** The file's seed that the user has been told of, or chose, as JSON. */
  knownSeed?: string;
};

const NONE: Choices = {
  enabled: undefined,
  knownSeed: undefined,
  layout: undefined
};

interface ICopy {
  original: DocumentRegistry.Context;
  path: string;
}

/**
 * Every notebook's choices, by path, which follow what Jupyter does to the files.
 *
 * The browser's storage decides, because it is written at once and all tabs
 * share it. JupyterLab's workspace has a copy for other browsers.
 */
export class ChoiceStore {
  constructor({ contents, workspace }: ChoiceStore.IOptions) {
    this._suffix = `@${contents.serverSettings.baseUrl}`;
    this._workspace = workspace;
    this.ready = this._readWorkspace().catch(warn);
    contents.fileChanged.connect(this._onFileChanged, this);
  }

  /** The workspace is read only after all plugins have started. */
  readonly ready: Promise<void>;

  /** Emitted when Save As has written a copy, before that is opened. */
  get savedAs(): ISignal<this, ICopy> {
    return this._savedAs;
  }

  get(path: string): Choices {
    const copy = this._copies.get(path);
    const kept = { ...(isObject(copy) && copy), ...this._inBrowser(path) };
    const { knownSeed } = kept;
    return {
      ...pickOptions(kept, ['enabled', 'layout']),
      ...(typeof knownSeed === 'string' && { knownSeed })
    };
  }

  /** Undefined forgets a choice. Those that are not named stay, as another tab may have made them. */
  update(path: string, changes: Choices): void {
    const before = this.get(path);
    const choices = { ...before, ...changes };
    if (isEmpty(choices) && isEmpty(before)) {
      return;
    }
    const id = PREFIX + path;
    this._copies.set(path, choices);
    const saving = isEmpty(choices)
      ? this._workspace?.remove(id)
      : this._workspace?.save(id, choices);
    saving?.catch(warn);
    // A forgotten choice stays as null, to overrule the copies in other workspaces.
    const text = JSON.stringify(
      { v: { ...this._inBrowser(path), ...changes } },
      (_, value: unknown) => value ?? null
    );
    try {
      // If the storage is full, the old entry must not overrule the new choice.
      localStorage.removeItem(id + this._suffix);
      localStorage.setItem(id + this._suffix, text);
    } catch (error) {
      warn(error);
    }
  }

  /** Gives an open notebook's choices to the copies that Save As makes of it. */
  follow(context: DocumentRegistry.Context): void {
    this._isSaving.set(context, false);
    context.saveState.connect((_, state) => {
      // A cancelled save never ends, so the one that began last must come last.
      if (this._isSaving.delete(context)) {
        this._isSaving.set(context, state === 'started');
      }
    });
    context.disposed.connect(() => this._isSaving.delete(context));
  }

  private _onFileChanged(
    _: unknown,
    { type, oldValue, newValue }: Contents.IChangedArgs
  ): void {
    const from = oldValue?.path;
    const to = newValue?.path;
    if (type === 'save') {
      if (to && newValue?.type === 'notebook') {
        this._onSaved(to);
      }
      return;
    }
    const moved = from ? this._under(from) : [];
    // A file that had the new name may have gone without Jupyter's knowing.
    for (const [path] of [...moved, ...(to ? this._under(to) : [])]) {
      this.update(path, NONE);
    }
    if (from && to) {
      for (const [path, choices] of moved) {
        this.update(to + path.slice(from.length), choices);
      }
    }
  }

  /** Save As has no signal: it is a notebook's save that writes a file which is not open. */
  private _onSaved(path: string): void {
    const open = [...this._isSaving.keys()].reverse();
    const original = open.find(context => this._isSaving.get(context));
    if (original && !open.some(context => context.path === path)) {
      this.update(path, { ...NONE, ...this.get(original.path) });
      this._savedAs.emit({ original, path });
    }
  }

  /** The choices of a file, or of all files in a folder. */
  private _under(root: string): [path: string, choices: Choices][] {
    return [...new Set([...this._pathsInBrowser(), ...this._copies.keys()])]
      .filter(path => `${path}/`.startsWith(`${root}/`))
      .map(path => [path, this.get(path)]);
  }

  private async _readWorkspace(): Promise<void> {
    const listed = await this._workspace?.list(NAMESPACE);
    listed?.ids.forEach((id, index) =>
      this._copies.set(id.slice(PREFIX.length), listed.values[index])
    );
  }

  // Storage throws where the browser forbids it.
  private _inBrowser(path: string): JsonObject {
    try {
      const text = localStorage.getItem(PREFIX + path + this._suffix);
      const { v } = JSON.parse(text ?? '{}') as { v?: unknown };
      return isObject(v) ? v : {};
    } catch {
      return {};
    }
  }

  private _pathsInBrowser(): string[] {
    try {
      return Object.keys(localStorage)
        .filter(key => key.startsWith(PREFIX) && key.endsWith(this._suffix))
        .map(key => key.slice(PREFIX.length, -this._suffix.length));
    } catch {
      return [];
    }
  }

  private _copies = new Map<string, unknown>();
  private _isSaving = new Map<DocumentRegistry.Context, boolean>();
  private _savedAs = new Signal<this, ICopy>(this);
  private _suffix: string;
  private _workspace: IStateDB | null;
}

export namespace ChoiceStore {
  export interface IOptions {
    contents: Contents.IManager;
    /** Null in Notebook 7, which has no workspaces. */
    workspace: IStateDB | null;
  }
}

function isEmpty(choices: Choices): boolean {
  return Object.values(choices).every(value => value === undefined);
}

function warn(error: unknown): void {
  console.warn("cellmeter cannot keep a notebook's choices.", error);
}
