import fs from 'node:fs';
import { inRoot } from '../../scripts/lib/paths.mjs';
import { expect, keep, type Notebook, test } from '../harness';
import type { Lab } from '../harness/lab';
import { cpu, memory, savedCell } from '../harness/records';

/** Opens the real settings editor from the toolbar's menu, and returns cellmeter's form. */
async function openEditor(lab: Lab, notebook: Notebook) {
  // Tidying then takes back what the test enters.
  await lab.setSettings({});
  await (await notebook.openMenu()).getByText('Settings for All').click();
  await lab.page.locator('.jp-PluginList [data-id="cellmeter:plugin"]').click();
  return lab.page.locator('.jp-SettingsForm');
}

test('the editor shows every option with its description', async ({ lab }) => {
  const schema = fs.readFileSync(inRoot('schema/plugin.json'), 'utf8');
  const options = Object.values<{ title: string; description: string }>(
    JSON.parse(schema).properties
  );
  const form = await openEditor(lab, await lab.open(['pass']));
  for (const { title, description } of options) {
    await expect(form).toContainText(title);
    await expect(form).toContainText(description);
  }
});

test('the editor takes good numbers, and answers bad ones with a sentence', async ({
  lab
}) => {
  const notebook = await lab.open(['pass']);
  const form = await openEditor(lab, notebook);
  const field = (name: string) => form.locator(`input[id$="_${name}"]`);
  const problems = form.locator('.validationErrors', { hasText: /./ });
  await field('seed').fill('0');
  await expect(notebook.seedBadge).toHaveText('seed 0');

  for (const [name, advice, values] of [
    [
      'seed',
      /^Enter a whole number from 0 to 4294967295, /,
      ['1.5', '4294967296', 'x']
    ],
    ['guardPercent', 'Enter a number from 0 to 100.', ['101', '']],
    [
      'hideBelowMegabytes',
      'Enter a number that is 0 or more.',
      ['-1', '1e999', '8 GB']
    ]
  ] as const) {
    for (const value of values) {
      await field(name).fill(value);
      await expect(problems).toHaveText([advice]);
      await field(name).fill('0');
      await expect(problems).toHaveCount(0);
    }
  }
  await field('seed').fill('4294967295');
  await expect(notebook.seedBadge).toHaveText('seed 4294967295');
  await field('seed').fill('');
  await expect(notebook.seedBadge).toHaveCount(0);

  await lab.setSettings({ seed: 5 });
  await expect(field('seed')).toHaveValue('5');

  // What was good on the way to a bad number does not stay in force.
  await field('guardPercent').focus();
  await field('seed').selectText();
  await field('seed').pressSequentially('1');
  await expect(notebook.seedBadge).toHaveText('seed 1');
  await field('seed').pressSequentially('.5');
  await expect(notebook.seedBadge).toHaveText('seed 5');
  await expect(field('seed')).toHaveValue('1.5');
  await expect(problems).toHaveCount(1);
});

test('settings apply at once, unless the notebook has chosen', async ({
  lab
}) => {
  const notebook = await lab.open([savedCell()]);
  const strip = notebook.strip(0);
  await strip.expectLayout('full');
  await lab.setSettings({ layout: 'compact' });
  await strip.expectLayout('compact');
  await lab.setSettings({ enabled: false });
  await strip.expectAbsent();

  await notebook.toggle.click();
  await strip.expectLayout('full');
  await lab.setSettings({ enabled: false, layout: 'compact' });
  await strip.expectLayout('compact');
});

test('the options for measuring reach the kernel', async ({ lab }) => {
  // Only the collector frees this cycle, and its own schedule is off meanwhile.
  const garbage = `import gc; gc.disable()
${keep(16)}
cycle = [workload.kept.pop()]; cycle.append(cycle); del cycle`;
  const notebook = await lab.open([
    garbage,
    'gc.enable(); gc.collect()',
    '%cellmeter status'
  ]);
  await notebook.run(0, 1);
  await notebook.strip(0).expectConsumed(16);

  await lab.setSettings({
    collectGarbage: true,
    exactGpuPeaks: true,
    resetHighWaterMark: false
  });
  await notebook.runAll();
  await notebook.strip(0).expectConsumed(0);
  await expect(notebook.output(2)).toContainText(/exactGpuPeaks +on/);
  await expect(notebook.output(2)).toContainText(/resetHighWaterMark +off/);
});

test('strips under the chosen time and memory hide, with a seed too', async ({
  lab
}) => {
  const small = cpu(memory(100, 101, 101));
  const notebook = await lab.open([
    savedCell({ seconds: 0.1, cpu: small, seed: 1 }),
    savedCell({ seconds: 5, cpu: small }),
    savedCell({ seconds: 0.1, cpu: cpu(memory(100, 100, 400)) })
  ]);
  const expectShown = async (settings: object, shown: boolean[]) => {
    await lab.setSettings(settings);
    for (const [index, visible] of shown.entries()) {
      await expect(notebook.strip(index).node).toBeVisible({ visible });
    }
  };
  const both = { hideBelowSeconds: 1, hideBelowMegabytes: 10 };
  await expectShown({}, [true, true, true]);
  await expectShown({ hideBelowSeconds: 1 }, [false, true, false]);
  await expectShown({ hideBelowMegabytes: 10 }, [false, false, true]);
  await expectShown(both, [false, true, true]);
  await expectShown({ ...both, seed: 1 }, [false, true, true]);
});
