import type { Page } from '@playwright/test';

/** Those of the extension's targets on the page that are under 24 by 24 px. */
export const smallTargets = (page: Page) =>
  page
    .locator('[class*="jp-CellMeter"] :is(a, button, input, summary):visible')
    .evaluateAll(targets =>
      targets.flatMap(target => {
        const { width, height } = target.getBoundingClientRect();
        return Math.min(width, height) < 24
          ? `${target.className} "${target.textContent}": ${width} by ${height}`
          : [];
      })
    );
