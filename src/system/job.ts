import type { ChildProcess, Serializable } from 'node:child_process';
import { constants, setPriority } from 'node:os';
import { messageOf, ProblemsError, type Problem } from '../model/problem.ts';
import { endWithParent } from './addon.ts';
import { createBreather } from './breathe.ts';
import { createInbox, pack, type Chunk } from './chunked-transfer.ts';
import { launch } from './launch.ts';

export interface Job {
  /** A module that calls `serveJob`, by its path under src/ with no extension. */
  module: string;
  /** Completes "The process that …", for when it dies. */
  purpose: string;
  /** Nobody waits for it, so it leaves the cores to queries and probes. */
  isBackground?: true;
}

/** A job keeps most of what it makes, and a young generation that starts small copies that many times. */
const JOB_FLAGS = ['--min-semi-space-size=16'];

type JobEnding<Result> = { result: Result } | { problems: Problem[] } | { failure: Error };
type JobOrder = { piece: Serializable } | { input: Serializable };
type JobMessage = { chunk: Chunk } | { skeleton: Uint8Array };

function lowerPriority(pid: number): void {
  try {
    setPriority(pid, constants.priority.PRIORITY_BELOW_NORMAL);
  } catch {
    // It is lower already, or a sandbox forbids it. The job runs all the same.
  }
}

async function handOver(child: ChildProcess, orders: JobOrder[]): Promise<void> {
  const breathe = createBreather();
  for (const order of orders) {
    // A failed send means that the process is ending, and `exit` says why.
    if (await new Promise((sent) => child.send(order, sent))) return;
    await breathe();
  }
}

/**
 * Runs a job in a process of its own, so the event loop stays free. A thread would leave tens of
 * megabytes behind in the allocator, and take the node with it if memory ran out. What would take
 * too long to serialize at once goes as `pieces`, with other work in between.
 */
export function runJob<Result>(
  { module, purpose, isBackground }: Job,
  input: Serializable,
  pieces: Serializable[] = [],
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const child = launch({ program: module, nodeFlags: JOB_FLAGS });
    if (isBackground && child.pid) lowerPriority(child.pid);
    const inbox = createInbox();
    child.on('message', (message: JobMessage) => {
      if ('chunk' in message) return inbox.add(message.chunk);
      child.kill();
      const ending = inbox.unpack(message.skeleton) as JobEnding<Result>;
      if ('result' in ending) resolve(ending.result);
      else reject('problems' in ending ? new ProblemsError(ending.problems) : ending.failure);
    });
    child.on('error', reject);
    child.once('exit', (code, signal) => {
      reject(new Error(`The process that ${purpose} ended with ${signal ?? `code ${code}`}`));
    });
    handOver(child, [...pieces.map((piece) => ({ piece })), { input }]).catch(reject);
  });
}

function send(message: JobMessage): Promise<unknown> {
  return new Promise((sent) => process.send!(message, undefined, {}, sent));
}

function receive(): Promise<[input: unknown, pieces: unknown[]]> {
  const pieces: unknown[] = [];
  return new Promise((resolve) => {
    process.on('message', (order: JobOrder) => {
      if ('input' in order) resolve([order.input, pieces]);
      else pieces.push(order.piece);
    });
  });
}

function endingOf(error: unknown): JobEnding<never> {
  if (error instanceof ProblemsError) return { problems: error.problems };
  return { failure: error instanceof Error ? error : new Error(messageOf(error)) };
}

/** The body of a job's module. What `work` gives or throws goes to the caller of `runJob`. */
export async function serveJob<Input, Result>(
  work: (input: Input, pieces: unknown[]) => Result | Promise<Result>,
): Promise<void> {
  // Its listener also keeps this process alive until its reply has been read.
  endWithParent();
  const ending = await receive()
    .then(([input, pieces]) => work(input as Input, pieces))
    .then((result) => ({ result }), endingOf);
  const { skeleton, chunks } = pack(ending);
  for (const chunk of chunks) await send({ chunk });
  await send({ skeleton });
}
