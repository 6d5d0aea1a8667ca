// What a kernel can measure, found by starting it and measuring one trivial cell.
import { megabytes } from '../../core/format';
import { reasonText } from '../../core/sentences/reasons';
import type { IReason, IRecord } from '../../core/record';
import { type ICard, readCards } from '../../kernel/inspection';
import { messageOf } from '../errors';
import { MeteredKernel } from '../jupyter/metered-kernel';
import type { IKernelspec } from '../jupyter/kernelspecs';
import type { IServer } from '../jupyter/server';
import { unlessAborted } from '../waiting';
import type { IFinding } from './findings';

const ANSWER_TIMEOUT_MS = 30_000;
const LIMIT_SOURCES: Record<string, string | undefined> = {
  cgroup: 'set by the container or job (cgroup)',
  hub: 'set by JupyterHub (MEM_LIMIT)',
  machine: 'the machine’s memory'
};
/** The other reasons tell how a system is, which nobody can change. */
const FIXABLE = [
  'no-nvml',
  'driver-mismatch',
  'card-lost',
  'foreign-pids',
  'unmatched-card'
];

export async function kernelFindings(
  server: IServer,
  spec: IKernelspec,
  stop: AbortSignal
): Promise<IFinding[]> {
  let kernel: MeteredKernel | undefined;
  try {
    kernel = await MeteredKernel.start({
      server,
      spec,
      cwd: '',
      meterOptions: {}
    });
    await kernel.ready(stop);
    const record = await measureOneCell(kernel, stop);
    const cards = await listCards(kernel, stop);
    stop.throwIfAborted();
    return [
      meterFinding(kernel, record),
      ...(record ? recordFindings(record, cards) : [])
    ];
  } catch (error) {
    stop.throwIfAborted();
    const fix = `Install the kernel again, or run \`jupyter kernelspec remove ${spec.name}\`.`;
    return [{ label: 'Start', text: messageOf(error), fix }];
  } finally {
    await kernel?.close(stop);
  }
}

function measureOneCell(
  { connection, meter, gone }: MeteredKernel,
  stop: AbortSignal
): Promise<IRecord | undefined> {
  const recorded = new Promise<IRecord>(resolve =>
    meter.runChanged.connect((_, change) => {
      if (change.type === 'recorded') {
        resolve(change.runs[0].record);
      }
    })
  );
  // Harmless in any language, and even a syntax error is measured.
  connection.requestExecute({ code: '0', store_history: false }, true, {
    cellId: 'doctor'
  });
  return unlessAborted(
    recorded,
    stop,
    gone,
    AbortSignal.timeout(ANSWER_TIMEOUT_MS)
  );
}

/** A record has only the cards in use. Null if there is no probe that can list them. */
async function listCards(
  { meter, gone }: MeteredKernel,
  stop: AbortSignal
): Promise<ICard[] | null> {
  const asked = meter.probe?.call({ op: 'cards' });
  const late = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
  const reply = asked && (await unlessAborted(asked, stop, gone, late));
  return reply && Array.isArray(reply.cards) ? readCards(reply).cards : null;
}

function meterFinding(
  { meter }: MeteredKernel,
  record: IRecord | undefined
): IFinding {
  const label = 'Measures';
  if (meter.probe?.failure) {
    const text = `only from outside: ${meter.probe.failure}`;
    return {
      label,
      text,
      fix: 'Use ipykernel 6 or newer, on Python 3.9 or newer.'
    };
  }
  if (!record) {
    const fix =
      'Check that it runs a cell in JupyterLab, and that no startup file turns cellmeter off.';
    return { label, text: 'nothing', fix };
  }
  if (meter.hasProbe) {
    return { label, text: 'memory and time, from inside, and can set a seed' };
  }
  return meter.watcherReason?.code === 'no-watcher'
    ? {
        label,
        text: 'only time',
        fix: 'Install cellmeter’s wheel or clone with pip, where the server is.'
      }
    : {
        label,
        text: `${meter.watcherReason ? 'only time' : 'memory and time'}, from outside`
      };
}

function recordFindings(record: IRecord, cards: ICard[] | null): IFinding[] {
  const { cpu, notes } = record;
  const peaks = cpu.exact ? 'exact peaks' : 'sampled peaks';
  const limit = [
    `${megabytes(cpu.limit)} MB`,
    LIMIT_SOURCES[cpu.limit_source ?? '']
  ];
  const reasons = [
    cpu.reason,
    ...notes,
    ...(cards ?? []).map(card => card.reason)
  ]
    .filter(reason => reason !== null)
    .filter(({ code }) => code !== 'no-watcher');
  return [
    { label: 'CPU', text: cpu.end === null ? 'cannot be read' : peaks },
    { label: 'Limit', text: limit.filter(Boolean).join(', ') },
    ...cardFindings(cards),
    ...new Map(
      reasons.map(reason => [reason.code, reasonFinding(reason)])
    ).values()
  ];
}

function cardFindings(cards: ICard[] | null): IFinding[] {
  if (!cards?.length) {
    const text = cards
      ? 'no NVIDIA card is visible'
      : 'not known until a cell uses one';
    return [{ label: 'GPU', text }];
  }
  return cards.map(({ index, name, total, free }) => ({
    label: `GPU${index ?? '?'}`,
    text: `${name}, ${megabytes(total)} MB, ${megabytes(free)} MB free`
  }));
}

function reasonFinding(reason: IReason): IFinding {
  return FIXABLE.includes(reason.code)
    ? {
        label: 'Note',
        text: 'Some GPU figures are missing.',
        fix: reasonText(reason)
      }
    : { label: 'Note', text: reasonText(reason) };
}
