import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import type { IRow } from '../../core/figures';
import { MB, megabytes } from '../../core/format';

/** A change of less than this has no shape worth drawing. */
const LEAST_RANGE = 32 * MB;

/** A row's Used Total over its run. The place is kept even without a curve. */
export function renderCurve(
  { curve, needed, peak, total }: IRow,
  trans: TranslationBundle
): VirtualElement {
  const className = 'jp-CellMeterStrip-curve';
  const points = curve.filter(size => size !== null);
  if (points.length < 2) {
    return h.span({ className });
  }
  // The watcher's last sample came before the run's last moments.
  const isPeakMissing = peak !== null && peak > Math.max(...points);
  points.push(
    ...(isPeakMissing ? [peak] : []),
    ...(total === null ? [] : [total])
  );
  const [low, high] = [Math.min(...points), Math.max(...points)];
  if (Math.max(high - low, needed ?? 0) < LEAST_RANGE) {
    return h.span({ className });
  }
  const range = Math.max(high - low, LEAST_RANGE);
  const corners = points.map((size, at) => {
    const x = (at / (points.length - 1)) * 100;
    const y = 88 - ((size - low) / range) * 88;
    return `${x.toFixed(1)}% ${y.toFixed(1)}%`;
  });
  const label = trans.__(
    'Memory during the run: between %1 and %2 MB',
    megabytes(low),
    megabytes(high)
  );
  return h.span({
    className: `${className} jp-mod-drawn`,
    role: 'img',
    title: label,
    'aria-label': label,
    style: { clipPath: `polygon(0 100%, ${corners.join(', ')}, 100% 100%)` }
  });
}
