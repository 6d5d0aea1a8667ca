import type { ISessionContext } from '@jupyterlab/apputils';
import type { Kernel } from '@jupyterlab/services';
import type { IDisposable } from '@lumino/disposable';
import { type ISignal, Signal } from '@lumino/signaling';

import { type IProbeSources, isPython } from '../../kernel/delivery';
import { KernelMeter } from '../../kernel/kernel-meter';
import type { ProbeClient } from '../../kernel/probe-client';
import type { RunChange } from '../../kernel/run-log';
import type { NotebookOptions } from './notebook-options';

/** Keeps a meter on whichever kernel a notebook has. */
export class SessionMeter implements IDisposable {
  constructor(options: SessionMeter.IOptions) {
    this._options = options.options;
    this._session = options.session;
    this._sources = options.sources;
    this._session.kernelChanged.connect(this._onKernelChanged, this);
    this._options.changed.connect(
      () => this._meter?.setOptions(this._options.ofClient),
      this
    );
    window.addEventListener('pagehide', this);
    this._onKernelChanged();
  }

  get runChanged(): ISignal<this, RunChange> {
    return this._runChanged;
  }

  /** Emitted when the kernel, or what is known of its probe, has changed. */
  get stateChanged(): ISignal<this, void> {
    return this._stateChanged;
  }

  /** Null without a kernel. */
  get meter(): KernelMeter | null {
    return this._meter;
  }

  /** Null too for a kernel that does not run Python. */
  get probe(): ProbeClient | null {
    return this._meter?.probe ?? null;
  }

  get isDisposed(): boolean {
    return this._isDisposed;
  }

  dispose(): void {
    this._isDisposed = true;
    window.removeEventListener('pagehide', this);
    this._meter?.dispose();
    this._meter = null;
    Signal.clearData(this);
  }

  handleEvent(): void {
    this.probe?.leave();
  }

  private _onKernelChanged(): void {
    const kernel = this._session.session?.kernel ?? null;
    if (kernel === this._kernel) {
      return; // a restart emits this signal too
    }
    this._kernel = kernel;
    this._meter?.dispose();
    this._meter = null;
    this._onStateChanged();
    if (!kernel) {
      return;
    }
    // Waiting for the kernel to name its language would miss the first cell.
    const spec = this._session.specsManager.specs?.kernelspecs[kernel.name];
    if (spec?.language) {
      this._attach(kernel, spec.language);
    } else {
      void kernel.info.then(info =>
        this._attach(kernel, info.language_info.name)
      );
    }
  }

  private _attach(kernel: Kernel.IKernelConnection, language: string): void {
    const notebook = this._session.session?.id;
    if (this._isDisposed || kernel !== this._kernel || !notebook) {
      return;
    }
    this._meter = new KernelMeter({
      kernel,
      notebook,
      options: this._options.ofClient,
      sources: isPython(language) ? this._sources : null
    });
    this._meter.runChanged.connect((_, run) => this._runChanged.emit(run));
    this._meter.stateChanged.connect(this._onStateChanged, this);
    this._onStateChanged();
  }

  private _onStateChanged(): void {
    this._options.setFromCode(this.probe?.codeOptions ?? {});
    this._stateChanged.emit();
  }

  private _isDisposed = false;
  private _kernel: Kernel.IKernelConnection | null = null;
  private _meter: KernelMeter | null = null;
  private _options: NotebookOptions;
  private _runChanged = new Signal<this, RunChange>(this);
  private _session: ISessionContext;
  private _sources: IProbeSources;
  private _stateChanged = new Signal<this, void>(this);
}

export namespace SessionMeter {
  export interface IOptions {
    options: NotebookOptions;
    session: ISessionContext;
    sources: IProbeSources;
  }
}
