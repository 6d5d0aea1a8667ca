// Save As closes a notebook and opens the copy, which Notebook 7 does in another tab. The
// figures may not go into the file, so they wait for the copy in the browser's storage.
import { sourceHash } from '../../core/hash';
import { isObject } from '../../core/json';
import { isRecord } from '../../core/record';
import { forStoring } from '../../core/stored';
import type { ChoiceStore } from './choice-store';
import type { NotebookMeter } from './notebook-meter';

const KEY = 'cellmeter-saved-as';

/** Takes the runs of the notebook that this one is a copy of, and leaves its own to its copies. */
export function followSaveAs(
  meter: NotebookMeter,
  { savedAs }: ChoiceStore
): void {
  savedAs.connect((_, { original, path }) => {
    if (original === meter.context) {
      attempt(() => leaveRuns(meter, path));
    }
  }, meter);
  void meter.context.ready.then(() => attempt(() => takeRuns(meter)));
}

/** By position, since before nbformat 4.5 the copy has other ids. */
function leaveRuns(meter: NotebookMeter, path: string): void {
  const records = [...meter.cells.byId.keys()].map(id => {
    const last = meter.runs.last(id);
    return last && forStoring(last.record);
  });
  const cells = fingerprint(meter);
  localStorage.setItem(KEY, JSON.stringify({ path, cells, records }));
}

function takeRuns(meter: NotebookMeter): void {
  const left: unknown = JSON.parse(localStorage.getItem(KEY) ?? 'null');
  if (!isObject(left) || left.path !== meter.context.path || meter.isDisposed) {
    return;
  }
  localStorage.removeItem(KEY);
  if (left.cells === fingerprint(meter) && Array.isArray(left.records)) {
    for (const [at, id] of [...meter.cells.byId.keys()].entries()) {
      const record: unknown = left.records[at];
      if (isRecord(record)) {
        meter.history.add(id, record);
        meter.runs.restore(id, record);
      }
    }
  }
}

function fingerprint({ cells }: NotebookMeter): string {
  const parts = [...cells.byId.values()].map(cell => [
    cell.executionCount,
    cell.sharedModel.getSource()
  ]);
  return sourceHash(JSON.stringify(parts));
}

/** Storage throws where it is full, or the browser forbids it. */
function attempt(action: () => void): void {
  try {
    action();
  } catch (error) {
    console.warn('cellmeter cannot pass figures on to a copy.', error);
  }
}
