import type { Locator } from '@playwright/test';
import { expect, test } from '../harness';
import { Overview } from '../harness/overview';
import { cpu, gpu, memory, savedCell, writtenCell } from '../harness/records';
import { smallTargets } from './support/targets';

const THEMES = '@jupyterlab/apputils-extension:themes';

const { line, saved } = writtenCell(`a = 1\n${'long_name = '.repeat(9)}2`, 1);

const crowdedCell = () =>
  saved({
    lines: [
      line(2, 256, { gpu_needed: 2 ** 30, gpu_consumed: 0 }),
      line(1, 20)
    ],
    cpu: cpu({ ...memory(100_000, 210_000, 480_000), limit: 2 ** 40 }),
    gpus: [
      gpu({
        allocator: { ...gpu().allocator, exact: false, resettable: true }
      }),
      gpu({
        index: 1,
        uuid: 'GPU-1',
        driver: { ...memory(795, 7307, 8007), scope: 'card' }
      })
    ],
    seed: 4294967295,
    seed_mode: 'same',
    status: 'error',
    error: 'OutOfMemoryError'
  });

const deadCell = () => {
  const { line, saved } = writtenCell('a = 1\nb = load_everything(a)', 2);
  const death = { signal: 'SIGKILL', exit_code: null, out_of_memory: true };
  return saved({ status: 'died', death, place: line(2, 0) });
};

/** The pieces of text that reach beyond their strip, or touch another. */
const misplaced = (strips: Locator) =>
  strips.evaluateAll(strips =>
    strips.flatMap(strip => {
      const { left, right } = strip.getBoundingClientRect();
      const texts = document.createTreeWalker(strip, NodeFilter.SHOW_TEXT);
      const range = document.createRange();
      const pieces: { text: string; box: DOMRect; cell: Element | null }[] = [];
      while (texts.nextNode()) {
        const { parentElement, textContent } = texts.currentNode;
        range.selectNode(texts.currentNode);
        // Code is cut short on purpose.
        if (textContent!.trim() && !parentElement!.closest('code')) {
          for (const box of range.getClientRects()) {
            const cell = parentElement!.closest('th, td, dt, dd, div');
            pieces.push({ text: textContent!, box, cell });
          }
        }
      }
      const touch = (a: DOMRect, b: DOMRect) =>
        Math.min(a.right, b.right) - Math.max(a.left, b.left) > -2 &&
        Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
      return pieces
        .filter(
          ({ box, cell }) =>
            box.right > right + 1 ||
            box.left < left ||
            pieces.some(other => other.cell !== cell && touch(box, other.box))
        )
        .map(({ text }) => `${text} at ${Math.round(right - left)} px`);
    })
  );

/** The lowest WCAG contrast of any text in the strip with what is behind it. */
const lowestContrast = (strip: Locator) =>
  strip.evaluate(strip => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d')!;
    const luminance = (layers: string[]) => {
      for (const colour of layers) {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
      }
      const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
        .map(value => value / 255)
        .map(c => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const texts = document.createTreeWalker(strip, NodeFilter.SHOW_TEXT);
    const contrasts = [];
    while (texts.nextNode()) {
      const element = texts.currentNode.parentElement!;
      const behind = [];
      for (let at: Element | null = element; at; at = at.parentElement) {
        behind.unshift(getComputedStyle(at).backgroundColor);
      }
      const back = luminance(['white', ...behind]);
      const front = luminance([getComputedStyle(element).color]);
      contrasts.push(Math.max(back / front, front / back));
    }
    return Math.min(...contrasts);
  });

test('a strip fits any width, in either layout', async ({ lab }) => {
  const notebook = await lab.open([crowdedCell(), deadCell()]);
  await notebook.strip(0).detailsButton.click();
  await expect(notebook.strip(0).details).toBeVisible();
  await Overview.open(lab);
  await lab.command('application:toggle-left-area');
  await lab.page.setViewportSize({ width: 800, height: 4000 });
  await expect(notebook.strips).toHaveCount(2);
  const setWidth = (width: string) =>
    notebook.strips.evaluateAll(
      (strips, width) => strips.forEach(({ style }) => (style.width = width)),
      width
    );
  for (const layout of ['full', 'compact'] as const) {
    await notebook.strip(0).expectLayout(layout);
    // As the side bars leave it, and on both sides of each change of form.
    for (const width of [0, 120, 349, 350, 539, 540, 699, 700, 819, 820]) {
      await setWidth(width ? `${width}px` : '');
      expect(await misplaced(notebook.strips), layout).toEqual([]);
    }
    await notebook.command('cellmeter:toggle-layout');
  }
  await lab.command('application:toggle-left-area');
});

test('every target is at least 24 by 24 px', async ({ lab }) => {
  const notebook = await lab.open([crowdedCell(), deadCell()]);
  await notebook.strip(0).detailsButton.click();
  await expect(notebook.strip(0).details).toBeVisible();
  const overview = await Overview.open(lab);
  await expect(overview.rows).toHaveCount(2);
  await expect(notebook.node.locator('.jp-CellMeterStrip-mark')).toBeVisible();
  expect(await smallTargets(lab.page)).toEqual([]);
});

test('an unremarkable cell has its figures and nothing else', async ({
  lab
}) => {
  const { line, saved } = writtenCell('a = 1\nb = a.copy()', 2);
  const standing = {
    kernel: 'with-polars',
    notes: [{ code: 'guard-polars', detail: '' }]
  };
  const curve = [1500, 1520].map(size => size * 2 ** 20);
  const notebook = await lab.open([
    savedCell(standing),
    saved({
      ...standing,
      cpu: cpu({ ...memory(1500, 1520, 1520), curve }),
      lines: [line(2, 20)]
    })
  ]);
  await expect(notebook.strip(0).tags).toHaveText([
    'allocations not guarded',
    'earlier run'
  ]);
  const strip = notebook.strip(1);
  await expect(strip.tags).toHaveText(['earlier run']);
  await expect(strip.leadingLine).toHaveCount(0);
  await expect(strip.node.locator('.jp-mod-drawn')).toHaveCount(0);
  expect(await notebook.marks(1)).toEqual([]);
  await strip.detailsButton.click();
  await expect(strip.details).toContainText('once Polars is imported');
  await expect(strip.details).toContainText('b = a.copy()');
});

test('the strip is legible in the light and the dark theme', async ({
  lab
}) => {
  const notebook = await lab.open([crowdedCell()]);
  const strip = notebook.strip(0);
  await strip.detailsButton.click();
  await expect(strip.details).toBeVisible();
  for (const theme of ['JupyterLab Dark', 'JupyterLab Light']) {
    await lab.setSettings({ theme }, THEMES);
    await expect(lab.page.locator('body')).toHaveAttribute(
      'data-jp-theme-name',
      theme
    );
    await expect
      .poll(() => lowestContrast(strip.node), { message: theme })
      .toBeGreaterThanOrEqual(4.5);
  }
  await expect(lab.page.locator('#jupyterlab-splash')).toHaveCount(0);
});
