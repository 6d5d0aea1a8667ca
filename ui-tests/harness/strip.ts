import { expect, type Locator } from '@playwright/test';

export type Column = 'consumed' | 'peaked' | 'total';

const TOLERANCE_MB = 3;

/** The strip of one cell, whether or not it has one. */
export class Strip {
  readonly node: Locator;
  readonly line: Locator;
  readonly time: Locator;
  readonly tags: Locator;
  readonly notices: Locator;
  readonly leadingLine: Locator;
  readonly presentLine: Locator;
  readonly lastLine: Locator;
  readonly change: Locator;
  readonly detailsButton: Locator;
  readonly details: Locator;

  constructor(cell: Locator) {
    this.node = cell.locator('.jp-CellMeterStrip');
    this.line = this.node.locator('.jp-CellMeterStrip-line');
    this.time = this.node.locator('.jp-CellMeterStrip-time');
    this.tags = this.node.locator('.jp-CellMeterStrip-tag');
    this.notices = this.node.locator('.jp-CellMeterStrip-notice');
    this.leadingLine = this.node.locator('.jp-CellMeterStrip-leadingLine');
    this.presentLine = this.node.locator('.jp-CellMeterStrip-presentLine');
    this.lastLine = this.node.locator('.jp-CellMeterStrip-lastLine');
    this.change = this.node.locator('.jp-CellMeterStrip-change');
    this.detailsButton = this.node.getByRole('button', { name: 'Details' });
    this.details = cell.locator('.jp-CellMeterDetails');
  }

  figure(column: Column | 'peak', row = 'CPU'): Locator {
    return this.node.locator(
      `tr[data-row="${row}"] .jp-CellMeterStrip-${column}`
    );
  }

  async expectState(state: 'queued' | 'running' | 'done'): Promise<void> {
    await expect(this.node).toHaveAttribute('data-state', state);
  }

  async expectLayout(layout: 'full' | 'compact'): Promise<void> {
    await expect(this.node).toHaveAttribute('data-layout', layout);
  }

  /** A finished run, in the full layout, with a CPU figure close to this. */
  async expectFigure(column: Column, megabytes: number): Promise<void> {
    await this.expectState('done');
    await expect(async () => {
      const text = await this.figure(column).innerText();
      const shown = parseInt(text.replace(/[≥,]/g, ''), 10);
      expect(
        Math.abs(shown - megabytes),
        `${column} is "${text}" and should be near ${megabytes}`
      ).toBeLessThanOrEqual(TOLERANCE_MB);
    }).toPass();
  }

  expectConsumed(megabytes: number): Promise<void> {
    return this.expectFigure('consumed', megabytes);
  }

  async expectAbsent(): Promise<void> {
    await expect(this.node).toHaveCount(0);
  }
}
