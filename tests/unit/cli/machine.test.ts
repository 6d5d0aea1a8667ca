import { expect, it, vi } from 'vitest';

import { describeMachine } from '../../../src/cli/machine';

vi.mock('systeminformation/common/nvidia', () => ({
  nvidiaDevices: async () => []
}));
vi.mock('systeminformation/gpu', () => ({
  gpu: async () => [
    { vendor: 'Microsoft Corporation', model: 'Hyper-V virtual VGA' },
    { vendor: 'ASPEED Technology, Inc.', model: 'ASPEED Graphics Family' },
    { vendor: 'Advanced Micro Devices, Inc. [AMD/ATI]', model: 'ES1000' },
    { vendor: 'Advanced Micro Devices, Inc. [AMD/ATI]', model: ' Navi 31 ' }
  ]
}));

it('lists no mere display adapter, and trims names', async () => {
  const { gpus } = await describeMachine(null);
  expect(gpus.map(gpu => gpu.name)).toEqual(['Navi 31']);
});
