import fs from 'node:fs';
import { inRoot } from '../../scripts/lib/paths.mjs';
import { expect, test } from '../harness';
import { writeNotebook } from '../harness/files';

test('the tour runs clean, and every cell of it gets a strip', async ({
  lab
}) => {
  const tour = fs.readFileSync(inRoot('examples/tour.ipynb'), 'utf8');
  const notebook = await lab.openFile(writeNotebook(JSON.parse(tour)), null);
  await notebook.runAll();

  const { cells } = await notebook.save();
  const code = [...cells.entries()].filter(
    ([, cell]) => cell.cell_type === 'code' && String(cell.source) !== ''
  );
  expect(code.length).toBeGreaterThan(0);
  for (const [index, cell] of code) {
    expect(cell.execution_count).not.toBeNull();
    expect(cell.outputs).not.toContainEqual(
      expect.objectContaining({ output_type: 'error' })
    );
    expect(cell.outputs).not.toContainEqual(
      expect.objectContaining({ name: 'stderr' })
    );
    await notebook.scrollTo(index);
    await notebook.strip(index).expectState('done');
  }

  const lines = cells.findIndex(({ id }) => id === 'lines');
  await notebook.scrollTo(lines);
  await expect(notebook.strip(lines).leadingLine).toHaveText(
    /^line 2: .?14\d MB/
  );
});
