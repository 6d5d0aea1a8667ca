import type { INotebookContent } from '@jupyterlab/nbformat';

import {
  BudgetError,
  type IBudgets,
  misplacedBudget,
  storedBudgets
} from './budgets';
import { isObject } from '../../core/json';
import { METADATA_KEY } from '../../core/stored';
import { CliError } from '../errors';

const WHERE = `A budget goes into the "${METADATA_KEY}" metadata of a code cell.`;

/** By position among the code cells. A budget that would go unread is an error. */
export function cellBudgetsOf(
  notebook: INotebookContent
): Map<number, IBudgets> {
  const stored = notebook.metadata[METADATA_KEY];
  if (stored !== undefined && !isObject(stored)) {
    throw new CliError(
      `The notebook's "${METADATA_KEY}" metadata must be an object. ${WHERE}`
    );
  }
  const ofNotebook = misplacedBudget(stored);
  if (ofNotebook) {
    throw new CliError(`The notebook's metadata has ${ofNotebook}. ${WHERE}`);
  }
  const found = new Map<number, IBudgets>();
  let position = 0;
  for (const { cell_type: type, metadata } of notebook.cells) {
    const isCode = type === 'code';
    const name = isCode ? `Cell ${++position}` : `A ${type} cell`;
    const stray =
      misplacedBudget(metadata) ??
      Object.entries(metadata)
        .filter(([key]) => key !== METADATA_KEY || !isCode)
        .map(([, value]) => misplacedBudget(value))
        .find(Boolean);
    if (stray) {
      throw new CliError(`${name} has ${stray} in the wrong place. ${WHERE}`);
    }
    try {
      const budgets = isCode ? storedBudgets(metadata[METADATA_KEY]) : {};
      if (Object.keys(budgets).length) {
        found.set(position, budgets);
      }
    } catch (error) {
      throw error instanceof BudgetError
        ? new CliError(`${name}: ${error.message}`)
        : error;
    }
  }
  return found;
}
