import { Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import { MB, megabytes } from '../../core/format';
import { isObject, numberOrNull, stringOrNull } from '../../core/json';
import { MissingFeature, type ProbeClient } from '../../kernel/probe-client';
import type { NotebookMeter } from '../model/notebook-meter';

const DOUBLE_CLICK_MS = 500;
const QUIET_MS = 400;
const TOAST = { autoClose: 8000 };

const underWay = new WeakMap<ProbeClient, Promise<void>>();

/** Have the kernel reclaim memory, and tell the user what each step gave back. */
export async function reclaim(
  meter: NotebookMeter,
  trans: TranslationBundle
): Promise<void> {
  const { probe } = meter.session;
  if (!probe) {
    return;
  }
  if (!underWay.has(probe)) {
    const isBusy = meter.context.sessionContext.kernelDisplayStatus === 'busy';
    const done = reclaimAndTell(probe, isBusy, trans);
    underWay.set(probe, done);
    // The kernel may be through before the second click of a double one.
    setTimeout(
      () => void done.finally(() => underWay.delete(probe)),
      DOUBLE_CLICK_MS
    );
  }
  await underWay.get(probe);
}

async function reclaimAndTell(
  probe: ProbeClient,
  isBusy: boolean,
  trans: TranslationBundle
): Promise<void> {
  // JupyterLab loses a change to a toast that it has not drawn yet. So the
  // outcome is a toast of its own, and this one also closes by itself.
  let waiting = '';
  const timer = setTimeout(() => {
    waiting = Notification.info(
      isBusy
        ? trans.__('Memory will be reclaimed after the cells that are running.')
        : trans.__('Reclaiming memory…'),
      TOAST
    );
  }, QUIET_MS);
  try {
    const reply = await probe.request('reclaim');
    if (reply) {
      Notification.success(summary(reply.steps, trans), TOAST);
    }
  } catch (error) {
    Notification.error(requestProblem(error, trans), TOAST);
  } finally {
    clearTimeout(timer);
    if (waiting) {
      Notification.dismiss(waiting);
    }
  }
}

/** Why the probe did not do what the user asked. */
export function requestProblem(
  error: unknown,
  trans: TranslationBundle
): string {
  if (!(error instanceof MissingFeature)) {
    return `cellmeter: ${(error as Error).message}`;
  }
  return error.wasDelivered
    ? trans.__(
        'An older cellmeter is running in this kernel. Restart the kernel.'
      )
    : trans.__(
        'Upgrade cellmeter in the kernel’s environment, and restart the kernel.'
      );
}

/** Notifications are cut at 140 characters, so steps that gave nothing are left out. */
function summary(steps: unknown, trans: TranslationBundle): string {
  const names = new Map([
    ['traceback', trans.__('traceback')],
    ['outputs', trans.__('Out cache')],
    ['garbage', trans.__('garbage')],
    ['gpu-cache', trans.__('caches')],
    ['free-pages', trans.__('free pages')]
  ]);
  const given = (device: string) => {
    const parts = (Array.isArray(steps) ? steps : [])
      .filter(isObject)
      .map(step => ({
        name: stringOrNull(step.step) ?? '',
        size: numberOrNull(step[device]) ?? 0
      }))
      .filter(({ size }) => size >= MB / 2);
    return {
      total: parts.reduce((sum, { size }) => sum + size, 0),
      list: parts
        .map(
          ({ name, size }) => `${names.get(name) ?? name} ${megabytes(size)}`
        )
        .join(', ')
    };
  };
  const [cpu, gpu] = [given('cpu'), given('gpu')];
  const sentences = [
    cpu.total &&
      trans.__('Reclaimed %1 MB: %2.', megabytes(cpu.total), cpu.list),
    gpu.total &&
      trans.__(
        'Reclaimed %1 MB on the GPU: %2.',
        megabytes(gpu.total),
        gpu.list
      )
  ];
  return (
    sentences.filter(Boolean).join(' ') ||
    trans.__('Nothing to reclaim. What the kernel holds is in use.')
  );
}
