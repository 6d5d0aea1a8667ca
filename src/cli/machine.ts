// This machine, with nothing that names it or its user.
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

import { nvidiaDevices } from 'systeminformation/common/nvidia';
import { cpu } from 'systeminformation/cpu';
import { currentLoad } from 'systeminformation/cpu-current-load';
import { gpu } from 'systeminformation/gpu';
import { mem } from 'systeminformation/mem';
import { osInfo } from 'systeminformation/os-info';

import { MB } from '../core/format';
import { numberOrNull } from '../core/json';
import type { IMachine, IMachineGpu } from './notebook/run-info';
import { unlessAborted } from './waiting';

/** Within 200 ms, systeminformation repeats its last answer. */
const LOAD_WINDOW_MS = 210;
/** A broken driver can make its tools hang. */
const PATIENCE_MS = 15_000;

/** From 0 to 1. Start nothing until it resolves, or that is counted too. */
export async function measureLoad(): Promise<number | null> {
  await orNull(currentLoad());
  await sleep(LOAD_WINDOW_MS);
  const percent = numberOrNull((await orNull(currentLoad()))?.currentLoad);
  return percent === null ? null : Math.min(Math.round(percent) / 100, 1);
}

/** Never rejects: what cannot be read is null. */
export async function describeMachine(load: number | null): Promise<IMachine> {
  const [memory, processor, system, gpus] = await Promise.all([
    orNull(mem()),
    orNull(cpu()),
    orNull(osInfo()),
    orNull(listGpus())
  ]);
  return {
    cpu: words(processor?.manufacturer, processor?.brand),
    cores: processor?.cores || null,
    memory: memory?.total || null,
    gpus: gpus ?? [],
    os: words(system?.distro, system?.release, system?.arch),
    container: isContainer(),
    load,
    memory_available: numberOrNull(memory?.available)
  };
}

async function listGpus(): Promise<IMachineGpu[]> {
  const bytes = (size: unknown) => (numberOrNull(size) ?? 0) * MB || null;
  // `gpu` goes by lspci, which containers lack, or which shows them the host's other cards.
  const nvidia = await nvidiaDevices();
  if (nvidia.length) {
    return nvidia.map(card => ({
      name: words(card?.name),
      memory: bytes(card?.memoryTotal),
      driver: words(card?.driverVersion)
    }));
  }
  return (await gpu())
    .filter(card => canCompute(`${card.vendor} ${card.name ?? card.model}`))
    .map(card => ({
      name: words(card.name ?? card.model),
      memory: bytes(card.memoryTotal ?? card.vram),
      driver: words(card.driverVersion)
    }));
}

/** Leaves out virtual screens and a server's management chip, of which ATI made two. */
function canCompute(card: string): boolean {
  return (
    /\b(?:NVIDIA|AMD|Advanced Micro|Apple)\b/i.test(card) &&
    !/ES1000|\bRage\b/.test(card)
  );
}

/** systeminformation knows only Docker's mark. */
function isContainer(): boolean {
  const marks = [
    '/.dockerenv',
    '/run/.containerenv',
    '/.singularity.d',
    '/run/systemd/container'
  ];
  if (marks.some(existsSync) || process.env.KUBERNETES_SERVICE_HOST) {
    return true;
  }
  try {
    const groups = readFileSync('/proc/1/cgroup', 'utf8');
    return /docker|kubepods|containerd|libpod|lxc/.test(groups);
  } catch {
    return false;
  }
}

function words(...parts: (string | null | undefined)[]): string | null {
  return (
    parts
      .map(part => part?.trim())
      .filter(part => part && part !== 'unknown')
      .join(' ') || null
  );
}

async function orNull<T>(reading: Promise<T>): Promise<T | null> {
  const settled = reading.catch(() => null);
  const late = AbortSignal.timeout(PATIENCE_MS);
  return (await unlessAborted(settled, late)) ?? null;
}
