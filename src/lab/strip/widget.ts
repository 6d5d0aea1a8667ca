import type { TranslationBundle } from '@jupyterlab/translation';
import { VirtualDOM } from '@lumino/virtualdom';
import { Widget } from '@lumino/widgets';

import type { StripContent } from './content';
import type { IStripActions } from './notices';
import { renderStrip } from './view';

/** The figures under one cell. It keeps nothing but whether its details are open. */
export class CellMeterStrip extends Widget {
  constructor(options: CellMeterStrip.IOptions) {
    super();
    this._actions = options.actions;
    this._content = options.content;
    this._trans = options.trans;
    this.addClass('jp-CellMeterStrip');
    this.node.setAttribute('role', 'group');
    this.node.setAttribute('aria-label', this._trans.__('Cost of this cell'));
    this.onUpdateRequest();
  }

  set content(content: StripContent) {
    const before: Record<string, unknown> = this._content;
    if (Object.entries(content).some(([key, value]) => before[key] !== value)) {
      this._content = content;
      this.update();
    }
  }

  get hasDetails(): boolean {
    return this._content.state === 'done';
  }

  toggleDetails(): void {
    this._isOpen = this.hasDetails && !this._isOpen;
    this.update();
  }

  protected onUpdateRequest(): void {
    this.node.dataset.layout = this._content.layout;
    this.node.dataset.state = this._content.state;
    this.toggleClass(
      'jp-mod-warning',
      this._content.state !== 'queued' && this._content.isNearLimit
    );
    const view = renderStrip(this._content, {
      actions: this._actions,
      trans: this._trans,
      isOpen: this._isOpen,
      onToggle: () => this.toggleDetails()
    });
    VirtualDOM.render(view, this.node);
  }

  private _actions: IStripActions;
  private _content: StripContent;
  private _isOpen = false;
  private _trans: TranslationBundle;
}

export namespace CellMeterStrip {
  export interface IOptions {
    actions: IStripActions;
    content: StripContent;
    trans: TranslationBundle;
  }
}
