import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { schedule } from '../../../scripts/lib/schedule.mjs';

it('fills each free place with the first step that waits for no other', async () => {
  const steps = [
    { name: 'build' },
    { name: 'use', after: ['build'] },
    { name: 'long', after: ['a step of another suite'] },
    { name: 'short' }
  ];
  const running = new Map<string, (result: string) => void>();
  const results = schedule(
    steps,
    2,
    ({ name }) => new Promise(resolve => running.set(name, resolve))
  );
  const end = async (name: string) => {
    running.get(name)!(`${name} ended`);
    running.delete(name);
    await nextTurn();
    return [...running.keys()];
  };

  expect([...running.keys()]).toEqual(['build', 'long']);
  expect(await end('long')).toEqual(['build', 'short']);
  expect(await end('short')).toEqual(['build']);
  expect(await end('build')).toEqual(['use']);
  await end('use');
  expect(await results).toEqual(steps.map(({ name }) => `${name} ended`));
});
