// The way to the settings editor, and cellmeter's fields in it.
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { PageConfig, URLExt } from '@jupyterlab/coreutils';
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { IFormRendererRegistry } from '@jupyterlab/ui-components';
import { createElement, Fragment, useEffect, useRef, useState } from 'react';

import { MAX_SEED, parseNumber } from '../../core/options';

const OPEN_EDITOR = 'settingeditor:open';
const OPEN_ON_LOAD = 'cellmeter-settings';

/** How this page opens the settings, or null if the application has no editor. */
export function settingsOpener(app: JupyterFrontEnd): (() => void) | null {
  if (app.commands.hasCommand(OPEN_EDITOR)) {
    return () => void app.commands.execute(OPEN_EDITOR, { query: 'cellmeter' });
  }
  // Notebook 7 has the editor only on the page that lists the files.
  if (PageConfig.getOption('notebookPage') === 'notebooks') {
    const tree = URLExt.join(PageConfig.getBaseUrl(), 'tree');
    return () => void window.open(`${tree}?${OPEN_ON_LOAD}`);
  }
  return null;
}

/** Opens the editor in a page that `settingsOpener` asked for. */
export async function openSettingsIfAsked(app: JupyterFrontEnd): Promise<void> {
  if (new URLSearchParams(location.search).has(OPEN_ON_LOAD)) {
    await Promise.all([app.started, app.restored]);
    settingsOpener(app)?.();
  }
}

/** The editor's own fields answer a bad number with the likes of "must be integer,null". */
export function addNumberFields(
  renderers: IFormRendererRegistry,
  { id, schema }: ISettingRegistry.ISettings,
  trans: TranslationBundle
): void {
  for (const [name, setting] of Object.entries(schema.properties ?? {})) {
    if ('minimum' in setting) {
      const advice = adviceOn(name, setting.maximum, trans);
      renderers.addRenderer(`${id}.${name}`, {
        fieldRenderer: ({ formData, idSchema, onChange, schema }) =>
          createElement(NumberField, {
            advice,
            id: idSchema.$id,
            name,
            onChange,
            title: schema.title,
            value: formData as number | null | undefined
          })
      });
    }
  }
}

function adviceOn(name: string, maximum: unknown, trans: TranslationBundle) {
  if (name === 'seed') {
    return trans.__(
      'Enter a whole number from 0 to %1, or nothing for no seed.',
      MAX_SEED
    );
  }
  return maximum === undefined
    ? trans.__('Enter a number that is 0 or more.')
    : trans.__('Enter a number from 0 to %1.', maximum);
}

interface INumberFieldProps {
  advice: string;
  id: string;
  name: string;
  onChange: (value: number | null) => void;
  title?: string;
  value?: number | null;
}

/** Keeps bad text to itself, so the form never has an error to word. */
function NumberField(props: INumberFieldProps) {
  const { advice, id, name, onChange, title, value = null } = props;
  const [text, setText] = useState(String(value ?? ''));
  // On the way to "8 GB" the field says 8, which must not stay in force.
  const beforeTyping = useRef(value);
  const meaningOf = (typed: string) => {
    const parsed = parseNumber(name, typed);
    return parsed === undefined ? beforeTyping.current : parsed;
  };
  useEffect(() => {
    setText(typed =>
      meaningOf(typed) === value ? typed : String(value ?? '')
    );
  }, [name, value]);
  const isBad = parseNumber(name, text) === undefined;
  return createElement(
    Fragment,
    null,
    createElement(
      'label',
      {
        className: 'jp-FormGroup-fieldLabel jp-CellMeterField-label',
        htmlFor: id
      },
      title
    ),
    createElement('input', {
      'aria-invalid': isBad,
      id,
      inputMode: 'decimal',
      size: 12,
      value: text,
      onFocus: () => (beforeTyping.current = value),
      onChange: ({ target }) => {
        setText(target.value);
        onChange(meaningOf(target.value));
      }
    }),
    createElement(
      'div',
      { className: 'validationErrors', role: 'alert' },
      isBad && advice
    )
  );
}
