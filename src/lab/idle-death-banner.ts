import type { NotebookPanel } from '@jupyterlab/notebook';
import type { TranslationBundle } from '@jupyterlab/translation';
import { Widget } from '@lumino/widgets';

import { megabytes } from '../core/format';
import type { IIdleDeath } from '../kernel/past';
import type { NotebookMeter } from './model/notebook-meter';

/** Says above a view of the notebook that its kernel died while no cell was running. */
export function showIdleDeaths(
  panel: NotebookPanel,
  { idleDeath, options }: NotebookMeter,
  trans: TranslationBundle
): void {
  let banner: Banner | null = null;
  const update = () => {
    const death = options.current.enabled ? idleDeath.current : null;
    if (death === (banner?.death ?? null)) {
      return;
    }
    banner?.dispose();
    banner =
      death &&
      new Banner(death, trans, () => {
        idleDeath.dismiss();
        panel.activate();
      });
    if (banner) {
      panel.contentHeader.addWidget(banner);
    }
  };
  // A panel that is disposed drops the connections that it receives.
  idleDeath.changed.connect(update, panel);
  options.changed.connect(update, panel);
  update();
}

class Banner extends Widget {
  constructor(
    readonly death: IIdleDeath,
    trans: TranslationBundle,
    onDismiss: () => void
  ) {
    super();
    const body = this.node.appendChild(document.createElement('div'));
    body.className = 'jp-CellMeterBanner';
    const text = body.appendChild(document.createElement('span'));
    text.setAttribute('role', 'alert');
    text.textContent = idleDeathText(this.death, trans);
    const button = body.appendChild(document.createElement('button'));
    button.className = 'jp-CellMeterButton';
    button.textContent = trans.__('Dismiss');
    button.onclick = onDismiss;
    // The header gives each widget its least height, which depends on how the text wraps.
    this._observer = new ResizeObserver(() => {
      this.node.style.minHeight = `${body.offsetHeight}px`;
      this.parent?.fit();
    });
    this._observer.observe(body);
  }

  dispose(): void {
    this._observer.disconnect();
    super.dispose();
  }

  private _observer: ResizeObserver;
}

function idleDeathText(death: IIdleDeath, trans: TranslationBundle): string {
  const { busy, isOutOfMemory, size } = death;
  return [
    causeText(death, trans),
    size === null
      ? trans.__('Its variables are gone.')
      : trans.__(
          'It held %1 MB after its last cell, and its variables are gone.',
          megabytes(size)
        ),
    isOutOfMemory &&
      busy?.size &&
      trans.__(
        '%1 was running a cell at the time, and held %2 MB.',
        busy.notebook,
        megabytes(busy.size)
      )
  ]
    .filter(Boolean)
    .join(' ');
}

function causeText(
  { at, exitCode, isOutOfMemory, signal }: IIdleDeath,
  trans: TranslationBundle
): string {
  // With its date, since the banner may wait for days.
  const when = new Date(at * 1000).toLocaleString(undefined, {
    dateStyle: 'medium',
    timeStyle: 'short'
  });
  if (isOutOfMemory) {
    return trans.__(
      'On %1, memory ran out and the system killed this kernel while it was idle.',
      when
    );
  }
  if (signal) {
    return trans.__(
      'On %1, the kernel was ended by %2 while it was idle.',
      when,
      signal
    );
  }
  return exitCode === null
    ? trans.__(
        'On %1, the kernel ended while it was idle, for a cause that is not known.',
        when
      )
    : trans.__(
        'On %1, the kernel exited with code %2 while it was idle.',
        when,
        exitCode
      );
}
