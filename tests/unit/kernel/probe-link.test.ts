import type { Kernel } from '@jupyterlab/services';
import { Signal } from '@lumino/signaling';
import { expect, it } from 'vitest';

import { ProbeClient } from '../../../src/kernel/probe-client';
import { RunLog } from '../../../src/kernel/run-log';

const fromProbe = (reply: object) => ({
  data: { 'application/vnd.cellmeter+json': reply }
});
const GREETING = fromProbe({
  kernel: 'first',
  code_options: { seed: 7 },
  traceback_run: 3
});
// An interrupt comes inside the bootstrap's `answer`, or just outside it.
const INTERRUPTS = [
  fromProbe({ error: 'KeyboardInterrupt: ' }),
  { ename: 'KeyboardInterrupt', evalue: '' }
];

const settle = () => new Promise(resolve => setTimeout(resolve, 0));

/** A client that has been greeted, whose kernel then gives these results in turn. */
async function greeted(...results: object[]) {
  const left = [GREETING, ...results];
  const kernel = {
    connectionStatusChanged: new Signal({}),
    statusChanged: new Signal({}),
    iopubMessage: new Signal({}),
    requestExecute: () => ({
      done: Promise.resolve(),
      set onReply(hear: (reply: object) => void) {
        hear({ content: { user_expressions: { cellmeter: left.shift() } } });
      }
    })
  } as unknown as Kernel.IKernelConnection;
  const client = new ProbeClient({
    kernel,
    sources: { bootstrap: '', bundle: '' },
    log: new RunLog('notebook'),
    notebook: 'notebook',
    options: {}
  });
  await settle();
  const state = () => [
    client.kernelId,
    client.codeOptions,
    client.tracebackRun
  ];
  return { client, left, state };
}

const UNCHANGED = ['first', { seed: 7 }, 3];

it.each(INTERRUPTS)(
  'lets an interrupt stop Reclaim, and no more',
  async hit => {
    const { client, state } = await greeted(hit);
    await expect(client.request('reclaim')).rejects.toThrow(
      'KeyboardInterrupt'
    );
    expect(state()).toEqual(UNCHANGED);
  }
);

it.each(INTERRUPTS)('sends interrupted options again', async hit => {
  const { client, left, state } = await greeted(hit, GREETING);
  await client.catchUp();
  expect([left, client.failure, state()]).toEqual([[], null, UNCHANGED]);
});

it('gives up on options that never get through, and keeps what it knew', async () => {
  const { client, state } = await greeted(...INTERRUPTS, ...INTERRUPTS);
  await client.catchUp();
  expect(client.failure).toBe('KeyboardInterrupt: ');
  expect(state()).toEqual(UNCHANGED);
});

it('takes a reply that names another probe at its word', async () => {
  const { client } = await greeted(fromProbe({ kernel: 'second' }));
  await client.request('variables');
  expect(client.kernelId).toBe('second');
});
