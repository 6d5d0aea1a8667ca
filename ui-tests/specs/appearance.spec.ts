import type { Locator } from '@playwright/test';
import { expect, test } from '../harness';
import { gpu, writtenCell } from '../harness/records';

const THEMES = '@jupyterlab/apputils-extension:themes';

const { line, saved } = writtenCell(`a = 1\n${'long_name = '.repeat(9)}2`, 1);

const crowdedCell = () =>
  saved({
    lines: [
      line(2, 256, { gpu_needed: 2 ** 30, gpu_consumed: 0 }),
      line(1, 20)
    ],
    gpus: [gpu(), gpu({ index: 1, uuid: 'GPU-1' })],
    seed: 4294967295,
    seed_mode: 'same',
    status: 'error',
    error: 'OutOfMemoryError'
  });

/** The pieces of text that reach beyond the cell, or beyond the window. */
const overflowing = (strip: Locator) =>
  strip.evaluate(strip => {
    const cell = strip.closest('.jp-Cell')!.getBoundingClientRect();
    const right = Math.min(cell.right, window.innerWidth);
    const texts = document.createTreeWalker(strip, NodeFilter.SHOW_TEXT);
    const range = document.createRange();
    const found = [];
    while (texts.nextNode()) {
      range.selectNode(texts.currentNode);
      const box = range.getBoundingClientRect();
      if (box.width > 0 && (box.right > right + 1 || box.left < cell.left)) {
        found.push(texts.currentNode.textContent);
      }
    }
    return found;
  });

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

test('a narrow window cuts nothing off, in either layout', async ({ lab }) => {
  const notebook = await lab.open([crowdedCell()]);
  const strip = notebook.strip(0);
  await lab.page.setViewportSize({ width: 400, height: 900 });
  await strip.detailsButton.click();
  await expect(strip.details).toBeVisible();
  await strip.expectLayout('full');
  await expect.poll(() => overflowing(strip.node)).toEqual([]);

  await notebook.command('cellmeter:toggle-layout');
  await strip.expectLayout('compact');
  await expect.poll(() => overflowing(strip.node)).toEqual([]);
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
