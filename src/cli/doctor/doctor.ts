// `cellmeter doctor`
import { messageOf } from '../errors';
import { exitSoon, silenceKernelClient } from '../jupyter/client-noise';
import { listKernelspecs } from '../jupyter/kernelspecs';
import { startPrivateServer } from '../jupyter/private-server';
import type { IServer } from '../jupyter/server';
import { describeMachine, measureLoad } from '../machine';
import { catchStopSignals } from '../signals';
import { writeResult } from '../output/messages';
import { counted } from '../output/wording';
import { type IFinding, sectionText } from './findings';
import {
  installationFindings,
  noJupyterFinding
} from './installation-findings';
import { kernelFindings } from './kernel-findings';
import { machineFindings } from './machine-findings';

type Show = (title: string, findings: IFinding[]) => void;

export async function doctor(): Promise<void> {
  silenceKernelClient();
  let problems = 0;
  const show: Show = (title, findings) => {
    problems += findings.filter(({ fix }) => fix).length;
    writeResult(sectionText(title, findings));
  };

  show('Machine', machineFindings(await describeMachine(await measureLoad())));
  const { stop } = catchStopSignals();
  const installation = await installationFindings(stop);
  show('Jupyter', installation ?? [noJupyterFinding()]);
  if (installation) {
    await showKernels(show, stop);
  }
  const count = problems ? counted(problems, 'problem') : 'No problems';
  writeResult(`${count} found.\n`);
  process.exitCode = problems ? 1 : 0;
}

async function showKernels(show: Show, stop: AbortSignal): Promise<void> {
  let server: IServer | undefined;
  try {
    server = await startPrivateServer(process.cwd(), stop);
    const specs = await listKernelspecs(server);
    if (!specs.length) {
      show('Kernels', [
        {
          label: 'Installed',
          text: 'none',
          fix: 'Run `pip install ipykernel`.'
        }
      ]);
    }
    for (const spec of specs) {
      show(`Kernel ${spec.name}`, await kernelFindings(server, spec, stop));
    }
  } catch (error) {
    stop.throwIfAborted();
    const fix = 'Run `pip install --upgrade jupyter-server`.';
    show('Kernels', [{ label: 'Server', text: messageOf(error), fix }]);
  } finally {
    await server?.close();
    exitSoon();
  }
}
