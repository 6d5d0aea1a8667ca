// What the details say about Dask's workers.
import type { TranslationBundle } from '@jupyterlab/translation';

import { megabytes } from '../../core/format';
import type { IWorker, IWorkers } from '../../core/record';
import { reasonText } from '../../core/sentences/reasons';
import { type Fact, workersMethod } from '../wording';

export function workersFacts(
  workers: IWorkers,
  trans: TranslationBundle
): Fact[] {
  const { counts, listed } = workers;
  if (!counts) {
    return [];
  }
  const unlisted = counts.present + counts.left + counts.died - listed.length;
  const changes = [
    trans.__('%1 at the end', counts.present),
    counts.joined && trans.__('%1 joined', counts.joined),
    counts.left && trans.__('%1 left', counts.left),
    counts.died && trans.__('%1 died', counts.died),
    counts.unknown && trans.__('%1 not read', counts.unknown)
  ];
  return [
    [trans.__('Workers'), changes.filter(Boolean).join(', ')],
    [
      trans.__('Spilled'),
      trans.__(
        '%1 MB during the cell; %2 MB on disk at the end',
        megabytes(workers.spilled),
        megabytes(workers.on_disk)
      )
    ],
    ...listed.map((worker): Fact => [
      worker.name === null
        ? trans.__('Worker')
        : trans.__('Worker %1', worker.name),
      workerText(worker, trans)
    ]),
    [
      trans.__('Not listed'),
      unlisted > 0
        ? trans._n('%1 more worker', '%1 more workers', unlisted)
        : null
    ],
    [trans.__('Method'), workersMethod(trans)]
  ];
}

function workerText(worker: IWorker, trans: TranslationBundle): string {
  const peak = megabytes(worker.peak, { bound: !worker.exact });
  const states = new Map([
    ['joined', trans.__('joined')],
    ['left', trans.__('left')],
    ['died', trans.__('died')]
  ]);
  const text = [
    states.get(worker.state),
    worker.limit === null
      ? trans.__('peak %1 MB', peak)
      : trans.__('peak %1 of %2 MB', peak, megabytes(worker.limit)),
    worker.spilled && trans.__('spilled %1 MB', megabytes(worker.spilled))
  ]
    .filter(Boolean)
    .join(', ');
  return worker.reason ? `${text}. ${reasonText(worker.reason, trans)}` : text;
}
