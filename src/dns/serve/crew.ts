import type { Logger } from 'pino';
import type { Endpoint } from '../../model/address.ts';
import { messageOf } from '../../model/problem.ts';
import { createQueue, type Queue } from '../../model/queue.ts';
import type { Call, Handle } from '../../system/calls.ts';
import { INHERITED, launch } from '../../system/launch.ts';
import type { Release } from '../../system/package.ts';
import { createRestartWaits, watch, type Watched } from '../../system/watched.ts';
import type { ControlCalls, SupervisorCalls, WorkerCalls } from './messages.ts';
import type { Bound, Sockets } from './sockets.ts';

const MISSED_HEARTBEATS = 5;
/** For a client that does not read its last replies. */
const RETIRE_LIMIT_MS = 10_000;

const WORKER = {
  program: 'dns/serve/worker',
  stderr: 'inherit' as const,
  nodeFlags: [
    '--max-semi-space-size=1',
    '--v8-pool-size=1',
    '--expose-gc',
    // The query path is many small functions, and is a third quicker once V8 may inline them all.
    '--max-inlined-bytecode-size=1000',
    '--max-inlined-bytecode-size-cumulative=30000',
    '--max-inlined-bytecode-size-absolute=60000',
  ],
  // Fixed thresholds make glibc give replaced tables back to the system.
  env: { MALLOC_MMAP_THRESHOLD_: String(2 ** 17), MALLOC_TRIM_THRESHOLD_: String(2 ** 20) },
};

export interface Roster {
  /** Each worker has a number of its own, which its replacement does not take. */
  workers: number[];
  restarts: number;
}

/** What the control process asks of the workers' parent. */
export interface CrewCalls {
  relay(call: { worker: number; name: keyof ControlCalls; argument?: unknown }): Promise<unknown>;
  /** Hands the sockets to a worker that has tables. The first call binds them. */
  serve(order: { worker: number; endpoints: Endpoint[] }): Promise<void>;
  discard(order: { worker: number; cause: string }): void;
}

/** The worker processes of one release. Each is replaced when it ends or hangs. */
export interface Crew {
  calls: CrewCalls;
  roster(): Roster;
  /** While there is no control process, holds a copy of the tables for workers that are replaced. */
  standIn(wanted: boolean): void;
  adopt(slot: number, stream: Parameters<WorkerCalls['adopt']>[0], handle: Handle): Promise<void>;
  /** Ends the workers with no query lost. Their connections go to `heir`. */
  retire(heir: Crew): Promise<void>;
  stop(): Promise<void>;
}

interface Worker extends Watched<WorkerCalls> {
  slot: number;
  queue: Queue;
  /** Once it serves. */
  sockets?: Set<Bound>;
}

export function startCrew(parts: {
  sockets: Sockets;
  release?: Release;
  log: Logger;
  onChange(): void;
}): Crew {
  const { sockets, release, log } = parts;
  const workers = new Map<number, Worker>();
  const timers: NodeJS.Timeout[] = [];
  let lastNumber = 0;
  let restarts = 0;
  let stopped = false;
  let heir: Crew | undefined;
  let savedTables: Promise<unknown[] | undefined> | undefined;

  const serving = (): Worker[] => [...workers.values()].filter((worker) => worker.sockets);

  function workerOf(number: number): Worker {
    const worker = workers.get(number);
    if (!worker) throw new Error('The worker ended');
    return worker;
  }

  function handSockets(worker: Worker): Promise<void> {
    return worker.queue(async () => {
      const held = worker.sockets ?? new Set();
      for (const socket of held) {
        if (sockets.bound.has(socket)) continue;
        await worker.call('closeUdp', socket.listener);
        held.delete(socket);
      }
      for (const socket of sockets.bound) {
        if (held.has(socket)) continue;
        const { listener, handles } = socket;
        await worker.call('listen', listener, handles[worker.slot % handles.length]!);
        held.add(socket);
      }
      worker.sockets = held;
    });
  }

  function followSockets(): void {
    for (const worker of serving()) handSockets(worker).catch((e) => worker.kill(messageOf(e)));
  }

  async function restore(worker: Worker): Promise<void> {
    const pieces = await savedTables;
    if (!pieces) return;
    // Sent in one step, so that a control process that starts now cannot come in between.
    await Promise.all(pieces.map((piece) => worker.call('restore', piece)));
    await handSockets(worker);
  }

  function start(slot: number, nextWait: () => number): void {
    const number = ++lastNumber;
    const calls: SupervisorCalls = {
      passOn: (stream, handle) => heir!.adopt(slot, stream, handle).finally(() => handle.close()),
    };

    function replace(cause: string): void {
      const pid = workers.get(number)?.pid;
      workers.delete(number);
      if (stopped) return;
      const waitMs = nextWait();
      restarts++;
      log.error(
        { worker_pid: pid, cause, wait_ms: waitMs },
        'A DNS worker ended and will be replaced',
      );
      timers[slot] = setTimeout(() => {
        start(slot, nextWait);
        parts.onChange();
      }, waitMs);
      parts.onChange();
    }

    try {
      const { xdp } = sockets;
      const settings = {
        ...sockets.settings,
        xdp: xdp && { index: xdp.index, queueMap: INHERITED, slot },
      };
      const launched = launch({ ...WORKER, release, inherited: xdp?.queueMap });
      const child = watch<WorkerCalls>(launched, calls, MISSED_HEARTBEATS);
      const worker = { ...child, slot, queue: createQueue() };
      workers.set(number, worker);
      void worker.ended.then(replace);
      // A worker that fails these is ending, and its end says why.
      Promise.all([worker.call('configure', settings), restore(worker)]).catch(() => {});
    } catch (error) {
      replace(messageOf(error));
    }
  }

  async function end(prepare: (worker: Worker) => unknown): Promise<void> {
    stopped = true;
    sockets.watchers.delete(followSockets);
    for (const timer of timers) clearTimeout(timer);
    await Promise.all(
      Array.from(workers.values(), async (worker) => {
        const limit = setTimeout(() => worker.kill('stopped'), RETIRE_LIMIT_MS);
        await prepare(worker);
        worker.kill('stopped');
        await worker.ended;
        clearTimeout(limit);
      }),
    );
  }

  sockets.watchers.add(followSockets);
  for (let slot = 0; slot < sockets.settings.workerCount; slot++) start(slot, createRestartWaits());

  return {
    calls: {
      relay: async ({ worker, name, argument }) =>
        (workerOf(worker).call as Call<Record<string, (given: unknown) => unknown>>)(
          name,
          argument,
        ),
      async serve({ worker, endpoints }) {
        await sockets.open(endpoints);
        await handSockets(workerOf(worker));
      },
      discard: ({ worker, cause }) => workers.get(worker)?.kill(cause),
    },
    roster: () => ({ workers: [...workers.keys()], restarts }),
    standIn(wanted) {
      const save = async (): Promise<unknown[] | undefined> => serving()[0]?.call('save');
      savedTables = wanted ? (savedTables ?? save().catch(() => undefined)) : undefined;
    },
    async adopt(slot, stream, handle) {
      const worker = serving().find((one) => one.slot === slot) ?? serving()[0];
      await worker?.call('adopt', stream, handle);
    },
    retire(next) {
      heir = next;
      return end((worker) => worker.queue(() => worker.call('retire')).catch(() => {}));
    },
    stop: () => end(() => {}),
  };
}
