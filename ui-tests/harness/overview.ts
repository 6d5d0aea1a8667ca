import { expect, type Locator } from '@playwright/test';
import type { App } from './app';

/** The overview panel. */
export class Overview {
  readonly node: Locator;
  readonly rows: Locator;
  readonly advice: Locator;
  readonly steps: Locator;
  readonly variables: Locator;

  private constructor(app: App) {
    this.node = app.page.locator('.jp-CellMeterOverview');
    this.rows = this.node.locator('.jp-CellMeterRanking button');
    this.advice = this.node.locator('.jp-CellMeterAdvice');
    this.steps = this.advice.locator('li');
    this.variables = this.node.locator('.jp-CellMeterHoldings li');
  }

  static async open(app: App): Promise<Overview> {
    await app.command('cellmeter:show-overview');
    const overview = new Overview(app);
    await expect(overview.node).toBeVisible();
    return overview;
  }

  button(name: string): Locator {
    return this.node.getByRole('button', { name, exact: true });
  }

  plot(row = 'CPU'): Locator {
    return this.node.locator(`[data-row="${row}"] .jp-CellMeterChart-plot`);
  }
}
