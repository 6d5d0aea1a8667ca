import { expect, it } from 'vitest';

import { readNotebookToRewrite } from '../../../../src/cli/notebook/notebook-file';
import { writeNotebook } from '../../../../src/cli/run/output-file';
import { OutputRecorder } from '../../../../src/cli/run/outputs';
import { notebook, plainCell } from '../../support/notebooks';
import { scratchFolder } from '../../support/scratch';

const { write } = scratchFolder();

it.each([
  [994, 'application/json'],
  [995, 'text/plain'],
  [100_000, 'text/plain']
])('saves an output nested %i deep as %s, to be run again', (depth, type) => {
  const recorder = new OutputRecorder();
  const outputs = recorder.beginCell();
  const nested: unknown = JSON.parse('['.repeat(depth) + ']'.repeat(depth));
  recorder.add('display_data', { data: { 'application/json': nested } });
  const file = write(notebook([plainCell('x')]));
  const { exact } = readNotebookToRewrite(file);
  Object.assign(exact.cells[0], { outputs });

  expect(writeNotebook(file, exact)).toBeNull();
  expect(readNotebookToRewrite(file).plain.cells[0]).toHaveProperty([
    'outputs',
    0,
    'data',
    type
  ]);
});
