import type { TranslationBundle } from '@jupyterlab/translation';
import {
  caretDownEmptyThinIcon,
  type LabIcon
} from '@jupyterlab/ui-components';
import { type Menu, Widget } from '@lumino/widgets';

import { toggle } from './choices';
import { meterIcon } from '../icon';
import { createMenu, type IMenuLinks, kernelProblem } from './menu';
import type { NotebookMeter } from '../model/notebook-meter';

/** The notebook toolbar's toggle, the seed while one applies, and the menu. */
export class CellMeterToolbar extends Widget {
  constructor(options: CellMeterToolbar.IOptions) {
    super();
    this._options = options;
    this.addClass('jp-CellMeterToolbar');

    const { meter, trans } = options;
    this._toggle = button('toggle', meterIcon, trans.__('Measure cells'));
    this._toggle.onclick = () => toggle(meter, trans);
    this._seed.className = 'jp-CellMeterToolbar-seed';
    const menu = button(
      'menu',
      caretDownEmptyThinIcon,
      trans.__('Overview, layout, seed and settings')
    );
    menu.setAttribute('aria-haspopup', 'menu');
    menu.onclick = event => {
      // JupyterLab 4.0 would move the focus from the menu to the notebook.
      event.stopPropagation();
      this._openMenu(menu, options);
    };
    this._menuButton = menu;
    this.node.append(this._toggle, menu);

    meter.changed.connect(this.update, this);
    this.onUpdateRequest();
  }

  dispose(): void {
    this._menu?.dispose();
    // JupyterLab keeps a closed notebook's toolbar, which must not keep the meter.
    this._toggle.onclick = this._menuButton.onclick = null;
    this._options = this._menu = null;
    super.dispose();
  }

  protected onUpdateRequest(): void {
    if (!this._options) {
      return;
    }
    const { meter, trans } = this._options;
    const { enabled, seed } = meter.options.current;
    const problem = enabled ? kernelProblem(meter, trans) : null;
    this.toggleClass('jp-mod-unavailable', problem !== null);
    this._toggle.setAttribute('aria-pressed', String(enabled));
    this._toggle.title =
      problem ??
      (enabled
        ? trans.__(
            'cellmeter is on. Click to stop measuring this notebook’s cells.'
          )
        : trans.__(
            'cellmeter is off. Click to measure this notebook’s cells.'
          ));
    if (enabled && seed !== null && meter.session.meter?.hasProbe !== false) {
      this._seed.textContent = trans.__('seed %1', seed);
      this._menuButton.prepend(this._seed);
    } else {
      this._seed.remove();
    }
  }

  private _openMenu(
    anchor: HTMLElement,
    options: CellMeterToolbar.IOptions
  ): void {
    const { left, bottom } = this.node.getBoundingClientRect();
    this._menu?.dispose();
    this._menu = createMenu(options.meter, options.trans, options);
    this._menu.aboutToClose.connect(() =>
      queueMicrotask(() => {
        if (document.activeElement === document.body) {
          anchor.focus();
        }
      })
    );
    this._menu.open(left, bottom);
  }

  private _menu: Menu | null = null;
  private _menuButton: HTMLButtonElement;
  private _options: CellMeterToolbar.IOptions | null;
  private _seed = document.createElement('span');
  private _toggle: HTMLButtonElement;
}

export namespace CellMeterToolbar {
  export interface IOptions extends IMenuLinks {
    meter: NotebookMeter;
    trans: TranslationBundle;
  }
}

function button(role: string, icon: LabIcon, label: string): HTMLButtonElement {
  const node = document.createElement('button');
  node.className = `jp-CellMeterToolbar-${role}`;
  node.title = label;
  node.setAttribute('aria-label', label);
  // As with JupyterLab's own buttons, a click leaves the focus in the cell.
  node.onmousedown = event => event.preventDefault();
  node.append(icon.element({ tag: 'span' }));
  return node;
}
