import type { IBudgetFinding } from './findings';
import { WORKERS } from '../../core/figures';
import { duration, MB } from '../../core/format';
import type { IPeak } from '../notebook/peaks';
import { PRINTED_GPU_NOTE } from '../notebook/printed';
import { reasonText } from '../../core/sentences/reasons';
import { cellList, counted, sizeText } from '../output/wording';

export function findingText(finding: IBudgetFinding): string {
  const { position, name, peak } = finding;
  const device = peak?.label ?? (name === 'maxWorkersPeak' ? WORKERS : 'GPU');
  const subject =
    position === null
      ? name === 'maxTime'
        ? 'Total time'
        : `${device} peak`
      : `Cell ${position}, ${name === 'maxTime' ? 'time' : `${device} peak`}`;
  return `${subject}: ${verdict(finding)}`;
}

function verdict(finding: IBudgetFinding): string {
  const { position, name, outcome, value, peak, crossedIn } = finding;
  const text = name === 'maxTime' ? duration : budgetSize;
  const budget = `the budget of ${text(finding.budget)}`;
  if (outcome === 'no-record') {
    return `no record to hold against ${budget}.`;
  }
  if (outcome === 'unused') {
    return `no GPU was used, which is within ${budget}.`;
  }
  if (outcome === 'no-gpu') {
    return `no GPU was seen, so ${budget} tests nothing.`;
  }
  if (outcome === 'no-workers') {
    return `no Dask client was seen, so ${budget} tests nothing.`;
  }
  if (outcome === 'unknown' && peak) {
    return `unknown in ${cellList(peak.unknown)}, so ${budget} cannot be checked.${whyUnknown(peak)}`;
  }
  const figure = peak
    ? sizeText(value, peak.isBound) +
      (position === null ? ` in cell ${peak.position}` : '') +
      (peak.isWholeCard ? ' (the whole card, with other programs)' : '')
    : duration(value ?? 0);
  if (outcome === 'over') {
    const cause =
      crossedIn === null || crossedIn === peak?.position
        ? ''
        : ` Memory went over it in cell ${crossedIn}.`;
    return `${figure} is ${text((value ?? 0) - finding.budget)} over ${budget}.${cause}${peak ? cacheText(peak) : ''}`;
  }
  const caveat = peak?.isBound
    ? ' It is a lower bound, and may have missed a short spike.'
    : '';
  return `${figure} is within ${budget}.${caveat}`;
}

function cacheText({ bytes, cache, room }: IPeak): string {
  // Not every framework tells the size of its cache.
  if (!room || (cache ?? (bytes ?? 0) - room.bytes) < MB) {
    return '';
  }
  const share = cache ? ` Of that peak, ${sizeText(cache)} was cache.` : '';
  const rest = room.mayHideCache
    ? "Without the framework's cache, it took"
    : 'Without cache, it needs at least';
  return `${share} ${rest} ${sizeText(room.bytes)}.`;
}

/** A unit that was left out, or an excess that rounds to nothing, must not read "0 MB". */
function budgetSize(bytes: number): string {
  return bytes < MB ? counted(bytes, 'byte') : sizeText(bytes);
}

function whyUnknown({ unknown }: IPeak): string {
  const reason = unknown.find(cell => cell.reason)?.reason;
  if (!reason) {
    return '';
  }
  return ` ${reason.code === PRINTED_GPU_NOTE ? reason.detail : reasonText(reason)}`;
}
