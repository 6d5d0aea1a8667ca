import { megabytes, UNKNOWN } from '../../core/format';
import type { IMachine } from '../notebook/run-info';
import type { IFinding } from './findings';

export function machineFindings(machine: IMachine): IFinding[] {
  const { cpu, cores, load, memory, memory_available, os, container, gpus } =
    machine;
  const busy = load === null ? UNKNOWN : Math.round(load * 100);
  const cards = gpus.map(
    gpu =>
      `${gpu.name ?? UNKNOWN}, ${megabytes(gpu.memory)} MB, driver ${gpu.driver ?? UNKNOWN}`
  );
  return [
    {
      label: 'CPU',
      text: `${cpu ?? UNKNOWN}, ${cores ?? UNKNOWN} cores, ${busy}% busy`
    },
    {
      label: 'Memory',
      text: `${megabytes(memory)} MB, ${megabytes(memory_available)} MB available`
    },
    ...(cards.length ? cards : ['none found']).map(text => ({
      label: 'GPU',
      text
    })),
    {
      label: 'System',
      text: `${os ?? UNKNOWN}${container ? ', in a container' : ''}`
    }
  ];
}
