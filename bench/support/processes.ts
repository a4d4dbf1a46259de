import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { childrenOf } from '../../test/support/processes.ts';

const TICKS_PER_SECOND = Number(execFileSync('getconf', ['CLK_TCK']));

const familyOf = (pid: number): number[] => [pid, ...childrenOf(pid).flatMap(familyOf)];

function sumOver(pid: number, file: string, read: (text: string) => number): number {
  return familyOf(pid).reduce(
    (sum, member) => sum + read(readFileSync(`/proc/${member}/${file}`, 'utf8')),
    0,
  );
}

/** User and system time of a process, its threads and its children. */
export function cpuSeconds(pid: number): number {
  return sumOver(pid, 'stat', (text) => {
    const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
    return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
  });
}

/** Resident memory, summed. Pages that the processes share, such as Node itself, count in each. */
export function residentMegabytes(pid: number): number {
  return sumOver(pid, 'status', (text) => (Number(/VmRSS:\s+(\d+)/.exec(text)![1]) * 1024) / 1e6);
}

export function pinToCore(pid: number, core: string): void {
  for (const member of familyOf(pid)) execFileSync('taskset', ['-apc', core, String(member)]);
}
