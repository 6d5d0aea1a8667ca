import { machineDifferences, wasLoaded, wasShort } from './machines';
import { peaksOf } from '../notebook/peaks';
import type { IMeasuredFile } from '../notebook/measured-file';
import { counted, sizeText } from '../output/wording';
import { hasLaggingWorkers, lacksWorkers } from './workers';

/** Reasons, other than their code, for two runs to differ. */
export function conditionWarnings(
  before: IMeasuredFile,
  after: IMeasuredFile
): string[] {
  const [old, now] = [before, after].map(side => side.notebook.run?.machine);
  const differences = old && now ? machineDifferences(old, now) : [];
  const list = differences.map(([name, a, b]) => `${name} ${a} → ${b}`);
  return [
    ...(list.length ? [`The machines differ: ${list.join('; ')}.`] : []),
    ...freeingWarnings(before, after),
    ...[before, after].flatMap(machineWarnings),
    ...workersWarnings(before, after)
  ];
}

function freeingWarnings(...sides: IMeasuredFile[]): string[] {
  const freed = sides.filter(side => side.notebook.run?.free_unused);
  return freed.length === 1
    ? [
        `Only ${freed[0].path} ran with --free-unused, which lowers its totals and peaks.`
      ]
    : [];
}

function workersWarnings(...sides: IMeasuredFile[]): string[] {
  const withWorkers = sides.filter(({ notebook }) =>
    notebook.measured.some(({ record }) => record.workers)
  );
  if (withWorkers.length === 1) {
    return [
      `Only ${withWorkers[0].path} has figures of Dask's workers, so they are not judged.`
    ];
  }
  return withWorkers.flatMap(({ path, notebook }) => {
    const records = notebook.measured.map(cell => cell.record);
    const unread = records.filter(lacksWorkers).length;
    const warnings = [];
    if (unread) {
      warnings.push(
        `${path}: Dask's workers are left out for ${counted(unread, 'cell')}, in which some died or were not read.`
      );
    }
    if (records.some(hasLaggingWorkers)) {
      warnings.push(
        `${path}: figures of Dask's workers that come from heartbeats are shown, but not judged.`
      );
    }
    return warnings;
  });
}

function machineWarnings({ path, notebook }: IMeasuredFile): string[] {
  const machine = notebook.run?.machine;
  if (!machine) {
    return [`${path} does not say on which machine it ran.`];
  }
  const warnings = [];
  if (wasLoaded(machine)) {
    const percent = Math.round((machine.load ?? 0) * 100);
    warnings.push(
      `${path} ran on a loaded machine (CPUs ${percent}% busy), so its times may be too long.`
    );
  }
  if (wasShort(machine, peaksOf(notebook.measured).cpu.bytes)) {
    warnings.push(
      `${path} ran on a machine with only ${sizeText(machine.memory_available)} available, and may have swapped.`
    );
  }
  return warnings;
}
