// Memory over a series of runs, as SVG paths.
import { gpuLabel, WORKERS } from '../figures';
import type { IMemory, IRecord } from '../record';

/** More runs than this share columns, each of which keeps its highest peak. */
const MAX_COLUMNS = 240;
/** A limit further above the highest peak than this would flatten the picture. */
const LIMIT_IN_SCALE = 4;
/** The paths' height. A column is 1 wide. */
const HEIGHT = 400;

interface IHasRecord {
  record: IRecord;
  /** Drawn in its place, if memory was reclaimed after it. */
  reclaimed?: IRecord;
}

export interface IPicture<Run> {
  /** `CPU`, `GPU0` and so on. */
  label: string;
  /** In bytes. Null if no run has a reading. */
  highest: number | null;
  limit: number | null;
  /** If so it has no line, which at the top would make an empty machine look full. */
  isLimitOffScale: boolean;
  /** For each column from the left, its run with the highest peak. */
  columns: { run: Run; peak: number | null }[];
  viewBox: string;
  paths: Record<'peak' | 'total' | 'limit' | 'restart' | 'death', string>;
}

interface IReading<Run> {
  run: Run;
  peak: number | null;
  total: number;
  limit: number | null;
}

/** Keeps a whole card's figures out of the picture of the kernel's own. */
const WHOLE_CARD = ' (whole card)';

/** A card goes by its UUID, or failing that its index. */
type Series = 'CPU' | typeof WORKERS | `GPU ${string}`;

interface IPictureColumn<Run> {
  readings: Map<Series, IReading<Run>>;
  /** For a series that none of its runs has. */
  blank: IReading<Run>;
  /** Each card's index. */
  cards: Map<Series, number | null>;
  isRestart: boolean;
  isDeath: boolean;
}

/** Draws a series of runs that grows at its end, going over only what has changed. */
export class Pictures<Run extends IHasRecord> {
  /** The runs from this position on have changed. Dropped runs keep their positions. */
  invalidate(from: number): void {
    this._validUntil = Math.min(this._validUntil, from);
  }

  /** The CPU's picture, then one for each card that any of the runs used, then the workers'. */
  draw(runs: readonly Run[], dropped = 0): IPicture<Run>[] {
    const columns = this._columnsOf(runs, dropped);
    const cards = new Map<Series, number | null>();
    for (const column of columns) {
      column.cards.forEach((index, key) => cards.set(key, index));
    }
    const gpus = [...cards].sort(
      ([, a], [, b]) => (a ?? Infinity) - (b ?? Infinity)
    );
    const bare = new Map(
      gpus.map(([key, index]) => [key.replace(WHOLE_CARD, ''), index])
    );
    const labelOf = (key: Series, index: number | null) => {
      // After a restart, the same number may be another card.
      const isShared =
        [...bare.values()].filter(other => other === index).length > 1;
      // The label holds no text of a record's choosing.
      const digits = /[\da-f]{8}/.exec(key)?.[0];
      const label = gpuLabel(index, bare.size);
      const mark = key.endsWith(WHOLE_CARD) ? WHOLE_CARD : '';
      return (isShared && digits ? `${label} ${digits}` : label) + mark;
    };
    const hasWorkers = columns.some(({ readings }) => readings.has(WORKERS));
    return [
      outline('CPU', 'CPU', columns),
      ...gpus.map(([key, index]) => outline(labelOf(key, index), key, columns)),
      ...(hasWorkers ? [outline(WORKERS, WORKERS, columns)] : [])
    ];
  }

  private _columnsOf(
    runs: readonly Run[],
    dropped: number
  ): IPictureColumn<Run>[] {
    let span = 1;
    while (Math.ceil((runs.length + (dropped % span)) / span) > MAX_COLUMNS) {
      span *= 2;
    }
    const end = dropped + runs.length;
    const first = Math.floor(dropped / span);
    const known = span === this._span ? this._columns : [];
    const columns: IPictureColumn<Run>[] = [];
    for (let from = first * span; from < end; from += span) {
      const isValid = from >= dropped && from + span <= this._validUntil;
      columns.push(
        (isValid ? known[from / span - this._first] : undefined) ??
          summarize(runs, Math.max(from - dropped, 0), from + span - dropped)
      );
    }
    [this._columns, this._first, this._span] = [columns, first, span];
    this._validUntil = end;
    return columns;
  }

  private _columns: IPictureColumn<Run>[] = [];
  private _first = 0;
  private _span = 1;
  private _validUntil = 0;
}

function summarize<Run extends IHasRecord>(
  runs: readonly Run[],
  from: number,
  until: number
): IPictureColumn<Run> {
  const last = Math.min(until, runs.length) - 1;
  const column: IPictureColumn<Run> = {
    readings: new Map(),
    blank: { run: runs[last], peak: null, total: 0, limit: null },
    cards: new Map(),
    isRestart: false,
    isDeath: false
  };
  const add = (at: number, key: Series, of: IMemory, limit: number | null) => {
    const reading = column.readings.get(key) ?? { ...column.blank };
    column.readings.set(key, reading);
    if ((of.peak ?? -1) > (reading.peak ?? -1)) {
      reading.run = runs[at];
      reading.peak = of.peak;
    }
    // An unknown total leaves a gap.
    reading.total = at === last ? (of.end ?? 0) : 0;
    reading.limit = limit ?? reading.limit;
  };
  for (let at = from; at <= last; at++) {
    const { cpu, gpus, workers, kernel, status } =
      runs[at].reclaimed ?? runs[at].record;
    add(at, 'CPU', cpu, cpu.limit);
    for (const { uuid, index, driver, capacity } of gpus) {
      const mark = driver.scope === 'card' ? WHOLE_CARD : '';
      const card: Series = `GPU ${uuid ?? index}${mark}`;
      column.cards.set(card, index);
      add(at, card, driver, capacity);
    }
    if (workers) {
      add(at, WORKERS, workers, workers.limit);
    }
    column.isRestart ||= at > 0 && runs[at - 1].record.kernel !== kernel;
    column.isDeath ||= status === 'died';
  }
  return column;
}

function outline<Run>(
  label: string,
  series: Series,
  columns: IPictureColumn<Run>[]
): IPicture<Run> {
  const readings = columns.map(
    column => column.readings.get(series) ?? column.blank
  );
  let highest: number | null = null;
  let limit: number | null = null;
  for (const { peak, limit: its } of readings) {
    highest = peak === null ? highest : Math.max(highest ?? 0, peak);
    limit = its ?? limit;
  }
  const isLimitOffScale =
    limit !== null && limit > (highest ?? 0) * LIMIT_IN_SCALE;
  const top = Math.max(
    (highest ?? 0) * 1.12,
    isLimitOffScale ? 0 : (limit ?? 0) * 1.04,
    1
  );
  const y = (size: number) => Math.round(HEIGHT * (1 - size / top));
  let [peak, total, restart, death] = ['', '', '', ''];
  columns.forEach(({ isRestart, isDeath }, at) => {
    peak += `V${y(readings[at].peak ?? 0)}h1`;
    total += `V${y(readings[at].total)}h1`;
    restart += isRestart ? `M${at} 0V${HEIGHT}` : '';
    death += isDeath ? `M${at + 0.5} 0V${HEIGHT}` : '';
  });
  const area = (steps: string) => `M0 ${HEIGHT}${steps}V${HEIGHT}Z`;
  return {
    label,
    highest,
    limit,
    isLimitOffScale,
    columns: readings,
    viewBox: `0 0 ${columns.length} ${HEIGHT}`,
    paths: {
      peak: area(peak),
      total: area(total),
      limit:
        limit === null || isLimitOffScale
          ? ''
          : `M0 ${y(limit)}H${columns.length}`,
      restart,
      death
    }
  };
}
