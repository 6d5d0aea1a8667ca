import type { TranslationBundle } from '@jupyterlab/translation';
import { h, type VirtualElement } from '@lumino/virtualdom';

import { type IRow, rowsOf, stoppingUlimit } from '../../core/figures';
import { duration, MB, megabytes } from '../../core/format';
import { splitOf } from '../../core/gpu-split';
import { reasonText } from '../../core/sentences/reasons';
import type {
  ICpu,
  IGpu,
  IHoldings,
  IMemory,
  IRecord
} from '../../core/record';
import type { StripContent } from './content';
import { countText, sizeText } from '../amounts';
import { lateText, unreturnedText } from './leftovers';
import { renderLineTable } from './lines';
import type { IStripActions } from './notices';
import { seedText, startTime } from './tags';
import {
  type Fact,
  labelText,
  pressureHint,
  statusText,
  wholeCardMark
} from '../wording';
import { workersFacts } from './workers';

/** Every reading of a run, and how it was taken. */
export function renderDetails(
  content: Extract<StripContent, { state: 'done' }>,
  actions: IStripActions,
  trans: TranslationBundle
): VirtualElement {
  const { lines, record, runs, watcherReason } = content;
  const [cpuRow, ...otherRows] = rowsOf(record);
  const { workers } = record;
  return h.div(
    { className: 'jp-CellMeterDetails' },
    lines.length
      ? titled(trans.__('Lines'), renderLineTable(content, actions, trans))
      : null,
    record.holdings ? renderGrown(record.holdings, trans) : null,
    section(trans.__('Run'), [
      ...runFacts(record, trans),
      [trans.__('Watcher'), watcherReason && reasonText(watcherReason, trans)]
    ]),
    section('CPU', cpuFacts(record, cpuRow, trans)),
    otherRows.map(row =>
      row.gpu
        ? section(row.label, gpuFacts(row.gpu, row, trans))
        : workers
          ? section('Dask', [
              [trans.__('Memory'), readings(workers, trans)],
              needed(row, trans),
              ...workersFacts(workers, trans),
              note(workers, trans)
            ])
          : null
    ),
    runs.length > 1
      ? section(
          trans.__('Runs'),
          runs.map(run => pastRunFact(run.record, trans)).reverse()
        )
      : null
  );
}

/** The variables that the run made or grew, by how much. */
function renderGrown(
  { variables }: IHoldings,
  trans: TranslationBundle
): VirtualElement | null {
  const facts = variables
    .flatMap(({ grew, ...rest }) => (grew ? { grew, ...rest } : []))
    .sort((one, other) => other.grew - one.grew)
    .map(({ device, grew, name, size, type }): Fact => {
      const amount =
        size - grew < MB
          ? trans.__('%1 MB, new', megabytes(size))
          : trans.__(
              '%1 MB, of which %2 new',
              megabytes(size),
              megabytes(grew)
            );
      const kind = device === 'cpu' ? type : `${type}, ${device}`;
      return [name, `${amount} (${kind})`];
    });
  return facts.length ? section(trans.__('Made'), facts) : null;
}

function pastRunFact(record: IRecord, trans: TranslationBundle): Fact {
  const sizes = rowsOf(record).map(
    row =>
      trans.__(
        '%1 needed %2 MB',
        labelText(row.label, trans),
        megabytes(row.needed, { bound: !row.exact })
      ) + wholeCardMark(row.scope === 'card', trans)
  );
  return [
    countText(record),
    [
      duration(record.seconds),
      ...sizes,
      statusText(record, trans),
      startTime(record)
    ]
      .filter(Boolean)
      .join(', ')
  ];
}

function section(title: string, facts: Fact[]): VirtualElement {
  return titled(
    title,
    h.dl(
      facts.flatMap(([term, text]) => (text ? [h.dt(term), h.dd(text)] : []))
    )
  );
}

function titled(title: string, body: VirtualElement): VirtualElement {
  return h.div(
    { className: 'jp-CellMeterDetails-section' },
    h.div({ className: 'jp-CellMeterDetails-title' }, title),
    body
  );
}

function runFacts(record: IRecord, trans: TranslationBundle): Fact[] {
  const { cpu_seconds: cpuSeconds, seconds } = record;
  const cpuTime =
    cpuSeconds === null
      ? null
      : // Below this, the kernel's other threads outweigh the cell.
        seconds < 0.01
        ? trans.__('%1 s', cpuSeconds.toFixed(3))
        : trans.__(
            '%1 s, %2 cores on average',
            cpuSeconds.toFixed(3),
            (cpuSeconds / seconds).toFixed(1)
          );
  const isGpuUnused =
    !record.gpus.length &&
    record.notes.every(({ code }) => code.startsWith('guard-'));
  return [
    [trans.__('Started'), startTime(record)],
    [trans.__('Time'), duration(seconds)],
    [trans.__('CPU time'), cpuTime],
    [trans.__('Ended by'), record.error],
    [trans.__('Seed'), record.seed === null ? null : seedText(record, trans)],
    ['GPU', isGpuUnused ? trans.__('None in use by this kernel.') : null],
    ...record.notes.map((note): Fact => [
      trans.__('Note'),
      reasonText(note, trans)
    ])
  ];
}

function readings(memory: IMemory, trans: TranslationBundle): string {
  return trans.__(
    'start %1, end %2, peak %3 MB',
    megabytes(memory.start),
    megabytes(memory.end),
    megabytes(memory.peak, { bound: !memory.exact })
  );
}

function needed(row: IRow, trans: TranslationBundle): Fact {
  const size = megabytes(row.needed, { bound: !row.exact });
  return [trans.__('Needed'), trans.__('%1 MB, at the cell’s worst', size)];
}

function note(memory: IMemory | null, trans: TranslationBundle): Fact {
  return [
    trans.__('Note'),
    memory?.reason ? reasonText(memory.reason, trans) : null
  ];
}

function cpuFacts(
  record: IRecord,
  row: IRow,
  trans: TranslationBundle
): Fact[] {
  const { cpu } = record;
  const metrics = new Map([
    ['rss', trans.__('The kernel’s resident memory.')],
    [
      'footprint',
      trans.__('The kernel’s memory footprint, as in Activity Monitor.')
    ],
    ['working-set', trans.__('The kernel’s working set.')]
  ]);
  const peak = cpu.exact
    ? trans.__(
        'The peak is exact, from the operating system’s high-water mark.'
      )
    : trans.__('The peak is sampled, so a short spike can be missed.');
  const children = cpu.children
    ? trans.__('Child processes count, and pages that they share count once.')
    : '';
  return [
    [trans.__('Memory'), readings(cpu, trans)],
    ...splitFacts(cpu, trans),
    needed(row, trans),
    [trans.__('Limit'), limitText(cpu, trans)],
    [trans.__('In use'), pressureHint(record, trans)],
    [
      trans.__('Method'),
      cpu.peak === null
        ? null
        : [metrics.get(cpu.metric) ?? cpu.metric, children, peak]
            .filter(Boolean)
            .join(' ')
    ],
    note(cpu, trans)
  ];
}

/** What the readings are made of. */
function splitFacts(
  { children, end, late, mapped, unmapped_peak: unmapped, unreturned }: ICpu,
  trans: TranslationBundle
): Fact[] {
  const own =
    children && end !== null && children.used !== null
      ? end - children.used
      : null;
  return [
    [trans.__('Kernel'), own === null ? null : sizeText(own, trans)],
    [
      trans.__('Children'),
      children
        ? trans._n(
            '%2 MB at the end; %1 process was seen',
            '%2 MB at the end; %1 processes were seen at once',
            children.count,
            megabytes(children.used)
          )
        : null
    ],
    [
      trans.__('Mapped files'),
      typeof mapped === 'number'
        ? trans.__(
            '%1 MB of the end reading. The system can take these back.',
            megabytes(mapped)
          )
        : null
    ],
    [
      trans.__('Without them'),
      typeof unmapped === 'number'
        ? trans.__('peak %1 MB', megabytes(unmapped, { bound: true }))
        : null
    ],
    [
      trans.__('Not returned'),
      unreturned ? unreturnedText(unreturned, trans) : null
    ],
    [trans.__('Returned late'), late ? lateText(late, trans) : null]
  ];
}

function limitText(cpu: ICpu, trans: TranslationBundle): string {
  if (cpu.limit === null) {
    return trans.__('The operating system reports none.');
  }
  const size = megabytes(cpu.limit);
  switch (cpu.limit_source) {
    case 'cgroup':
      return trans.__('%1 MB, set by the container or job (cgroup)', size);
    case 'hub':
      return trans.__('%1 MB, set by JupyterHub (MEM_LIMIT)', size);
    case 'ulimit-v':
    case 'ulimit-d':
      return trans.__(
        '%1 MB that each process may reserve (%2)',
        size,
        stoppingUlimit({ cpu })
      );
    case 'machine':
      return trans.__('%1 MB, the machine’s memory', size);
    default:
      return trans.__('%1 MB', size);
  }
}

function gpuFacts(gpu: IGpu, row: IRow, trans: TranslationBundle): Fact[] {
  const { allocator, driver } = gpu;
  const size = (bytes: number | null | undefined) =>
    typeof bytes === 'number' ? sizeText(bytes, trans) : null;
  const split = splitOf(gpu);
  const driverTerm = {
    process: trans.__('This kernel'),
    reserved: trans.__('Held, at least'),
    card: trans.__('Whole card')
  }[driver.scope];
  return [
    [trans.__('Card'), [gpu.name, gpu.uuid].filter(Boolean).join(', ')],
    [trans.__('Tensors'), allocator && readings(allocator, trans)],
    [trans.__('Cache'), size(split?.cache)],
    [trans.__('Context and other libraries'), otherText(gpu, trans)],
    [driverTerm, readings(driver, trans)],
    needed(row, trans),
    [trans.__('All processes'), size(gpu.card_used)],
    [trans.__('Capacity'), size(gpu.capacity)],
    [
      trans.__('Utilisation'),
      gpu.utilization === null
        ? trans.__('The driver gives none for this device.')
        : `${gpu.utilization}%`
    ],
    [trans.__('Method'), gpuMethod(gpu, trans)],
    note(allocator, trans),
    note(driver, trans)
  ];
}

function otherText(gpu: IGpu, trans: TranslationBundle): string | null {
  const split = splitOf(gpu);
  if (!split || split.other === null) {
    return split && trans.__('The driver does not tell.');
  }
  const { other, otherConsumed, otherNeeded } = split;
  if (otherConsumed === null || otherNeeded === null) {
    return sizeText(other, trans);
  }
  const start = other - otherConsumed;
  const peak = start + otherNeeded;
  return readings(
    { start, end: other, peak, exact: false, reason: null },
    trans
  );
}

function gpuMethod(
  { allocator, driver }: IGpu,
  trans: TranslationBundle
): string {
  if (!allocator) {
    return trans.__(
      'All figures are the driver’s. The peak is sampled, so a short spike can be missed.'
    );
  }
  return [
    trans.__(
      'Consumed and Peaked are from the allocator of %1.',
      allocator.framework
    ),
    allocator.exact
      ? trans.__('Its counters prove the peak.')
      : trans.__('Its counters do not prove the peak, so that is sampled.'),
    driver.scope === 'reserved'
      ? trans.__('Used Total is what it holds, without the context.')
      : trans.__('Used Total is the driver’s, with context and cache.')
  ].join(' ');
}
