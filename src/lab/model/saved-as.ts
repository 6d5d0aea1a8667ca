// Save As closes a notebook and opens the copy, which Notebook 7 does in another tab. The
// figures may not go into the file, so they wait for the copy in the browser's storage.
import type { Contents } from '@jupyterlab/services';

import { sourceHash } from '../../core/hash';
import { isObject } from '../../core/json';
import { isRecord } from '../../core/record';
import { forStoring } from '../../core/stored';
import type { NotebookMeter } from './notebook-meter';

/** Takes the runs of the notebook that this one is a copy of, and leaves its own to its copies. */
export function followSaveAs(
  meter: NotebookMeter,
  contents: Contents.IManager,
  isOpen: (path: string) => boolean
): void {
  const { context } = meter;
  const key = `cellmeter:saved-as@${contents.serverSettings.baseUrl}`;
  const onFileChanged = (_: unknown, change: Contents.IChangedArgs) => {
    const { path, type } = change.newValue ?? {};
    // An open notebook is saving itself, as in Save All.
    if (
      change.type === 'save' &&
      type === 'notebook' &&
      path &&
      !isOpen(path)
    ) {
      attempt(() => leaveRuns(meter, key, path));
    }
  };
  context.saveState.connect((_, state) => {
    if (state === 'started') {
      contents.fileChanged.connect(onFileChanged, meter);
    } else {
      contents.fileChanged.disconnect(onFileChanged, meter);
    }
  }, meter);
  void context.ready.then(() => attempt(() => takeRuns(meter, key)));
}

/** By position, since before nbformat 4.5 the copy has other ids. */
function leaveRuns(meter: NotebookMeter, key: string, path: string): void {
  const records = [...meter.cells.byId.keys()].map(id => {
    const last = meter.runs.last(id);
    return last && forStoring(last.record);
  });
  const cells = fingerprint(meter);
  localStorage.setItem(key, JSON.stringify({ path, cells, records }));
}

function takeRuns(meter: NotebookMeter, key: string): void {
  const left: unknown = JSON.parse(localStorage.getItem(key) ?? 'null');
  if (!isObject(left) || left.path !== meter.context.path || meter.isDisposed) {
    return;
  }
  localStorage.removeItem(key);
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
