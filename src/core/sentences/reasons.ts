// The sentence for each reason's code, for the page and for the command.
import type { IReason } from '../record';

/** As much of JupyterLab's translation bundle as the sentences need. */
export interface ITranslate {
  __(text: string, ...values: unknown[]): string;
}

export const ENGLISH: ITranslate = {
  __: (text, ...values) =>
    text.replace(/%(\d)/g, (_, place) => String(values[Number(place) - 1]))
};

/** Why a figure is missing, with its fix. */
export function reasonText(reason: IReason, trans = ENGLISH): string {
  const known = sentences(trans);
  const text = Object.hasOwn(known, reason.code)
    ? known[reason.code]
    : reason.code;
  return reason.detail ? `${text} (${reason.detail})` : text;
}

function sentences(trans: ITranslate): Record<string, string> {
  return {
    'cpu-unreadable': trans.__('The kernel’s memory cannot be read.'),
    'no-nvml': trans.__(
      'Run “%1” in a cell to get the driver’s figures.',
      '%pip install nvidia-ml-py'
    ),
    'no-driver': trans.__(
      'No NVIDIA driver was found, so there are no driver figures.'
    ),
    'driver-mismatch': trans.__(
      'The NVIDIA driver does not match its library. A reboot usually mends that.'
    ),
    'driver-failed': trans.__('The NVIDIA driver did not answer.'),
    'card-lost': trans.__(
      'The driver has lost this card. It needs a reset or a reboot.'
    ),
    'no-permission': trans.__(
      'The driver does not let this user read the card or its MIG instance.'
    ),
    'unified-memory': trans.__(
      'This GPU shares the machine’s memory, and the driver has no figure for it.'
    ),
    'no-process-figures': trans.__(
      'The driver has no figures for single processes, as on WSL and Windows.'
    ),
    'foreign-pids': trans.__(
      'The driver lists other process ids than the kernel’s, as in a container.'
    ),
    'unmatched-card': trans.__(
      'It is not certain which card this is. Set CUDA_DEVICE_ORDER=PCI_BUS_ID before CUDA starts.'
    ),
    'amd-gpu': trans.__(
      'AMD’s driver is not read, so the figures are the framework’s own.'
    ),
    'apple-gpu': trans.__(
      'Apple’s GPU shares the machine’s memory. The figures are the framework’s own.'
    ),
    'gpu-work-failed': trans.__(
      'Work that was queued on the GPU failed after the cell’s code had ended.'
    ),
    'determinism-failed': trans.__(
      'One of PyTorch’s deterministic modes could not be switched.'
    ),
    'allocator-failed': trans.__(
      'The framework’s memory counters cannot be read.'
    ),
    'peak-unshared': trans.__(
      'The peak is a lower bound, because this PyTorch’s peak counter cannot be shared.'
    ),
    'no-watcher': trans.__(
      'The server does not run cellmeter’s watcher, which gives live figures, the guard, the cause of a death, and memory for other languages. Run “%1” there, and restart it.',
      'jupyter server extension enable cellmeter'
    ),
    'remote-kernel': trans.__(
      'The kernel runs where the server cannot see it, so there are no live figures and no guard.'
    ),
    'watched-late': trans.__(
      'The cell had begun before the first reading. Run it again.'
    ),
    'watcher-refused': trans.__(
      'The server does not let this user read the kernel’s live figures.'
    ),
    'record-delayed': trans.__(
      'The server dropped these figures with the cell’s flood of output. They come once the kernel is free.'
    ),
    'end-unread': trans.__(
      'Nothing read the kernel’s memory when this run ended.'
    ),
    'start-unheard': trans.__(
      'The kernel ended before it had sent a first reading.'
    ),
    'children-unread': trans.__(
      'Child processes that could not be listed or read are not counted.'
    ),
    'shared-pages-twice': trans.__(
      'This system does not tell which pages the kernel and its children share, so those may count twice.'
    ),
    'seed-failed': trans.__('A random generator could not be reseeded.'),
    'guard-polars': trans.__(
      'Allocations are not guarded once Polars is imported, since a refusal would end the kernel.'
    ),
    'guard-failed': trans.__('Allocations could not be guarded.'),
    'worker-silent': trans.__(
      'A Dask worker did not answer in time. It is busy, dead or unreachable.'
    ),
    'scheduler-silent': trans.__(
      'Dask’s scheduler did not answer in time. It is busy, dead or unreachable.'
    ),
    'workers-late': trans.__(
      'The Dask workers were not read when the cell began. Run it again.'
    ),
    'workers-lagging': trans.__(
      'Some Dask workers’ figures come from heartbeats, which lag by seconds. They can miss a spike, or include an earlier cell’s work.'
    ),
    // Only in older records.
    'too-many-workers': trans.__(
      'A Dask cluster of over 100 workers is not read, to spare its scheduler.'
    ),
    'workers-in-kernel': trans.__(
      'Dask workers that are threads of the kernel count in the CPU row.'
    ),
    'workers-unreadable': trans.__('The Dask workers’ memory cannot be read.'),
    'client-closed': trans.__('The Dask client was closed during the cell.'),
    'client-asynchronous': trans.__(
      'An asynchronous local cluster cannot be asked. Use a blocking client.'
    )
  };
}
