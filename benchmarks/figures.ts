import type { Page } from '@playwright/test';

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
}

export const rounded = (value: number, digits = 2) =>
  Number(value.toFixed(digits));

const METRICS = {
  all: 'TaskDuration',
  script: 'ScriptDuration',
  style: 'RecalcStyleDuration',
  layout: 'LayoutDuration'
};
export type CpuPart = keyof typeof METRICS;
export const CPU_PARTS = Object.keys(METRICS) as CpuPart[];

/** Reads the milliseconds of CPU that the page's main thread has taken, in all or for one part. */
export async function cpuClockOf(
  page: Page
): Promise<(part?: CpuPart) => Promise<number>> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  return async (part = 'all') => {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return metrics.find(({ name }) => name === METRICS[part])!.value * 1000;
  };
}
