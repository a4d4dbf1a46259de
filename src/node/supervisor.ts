import { execFile } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { createSockets, startCrew, type CrewCalls } from '../dns/serve/index.ts';
import { messageOf, OperatorError } from '../model/problem.ts';
import { coalesce, createQueue } from '../model/queue.ts';
import type { Supervision } from '../model/supervision.ts';
import { plain } from '../model/text.ts';
import type { Handle } from '../system/calls.ts';
import { createLog } from '../system/log.ts';
import { createTidier } from '../system/memory.ts';
import { packagePath, versionOf, type Release } from '../system/package.ts';
import { closeRelease, copyRelease } from '../system/release.ts';
import { createRestartWaits } from '../system/watched.ts';
import {
  errorLineOf,
  launchControl,
  type ControlProcess,
  type Generation,
} from './control-process.ts';
import type { ServeOptions } from './options.ts';
import { handleSignals } from './signals.ts';

/** Nothing is planned while it lasts, so the wait is short after a process that did come up. */
const WAIT_CAP_AFTER_START_MS = 500;
const CALLS_PER_TIDY = 200;
const COMMAND_LIMIT_MS = 30_000;
const REHEARSAL_LIMIT_MS = 300_000;
const TAKEOVER_LIMIT_MS = 120_000;

/** The release that the command we were started by leads to now, if a restart could run it. */
async function installedRelease(spareFolder: string): Promise<Release> {
  const command = realpathSync(process.argv[1]!);
  await promisify(execFile)(process.execPath, [command, '--version'], {
    timeout: COMMAND_LIMIT_MS,
    killSignal: 'SIGKILL',
  }).catch(({ stderr = '', code }: { stderr?: string; code?: unknown }) => {
    throw new OperatorError(`${command} fails (${errorLineOf(stderr) ?? `code ${String(code)}`})`);
  });
  return copyRelease(resolve(command, '../../..'), spareFolder);
}

/**
 * Runs a name server: holds its sockets, and keeps a control process and the workers running. It
 * reads none of the operator's files and no table, so that nothing they hold can bring it down.
 * Resolves once DNS is answered.
 */
export async function supervise(options: ServeOptions): Promise<void> {
  const log = createLog(options.logLevel);
  const firstRelease = await copyRelease(packagePath('.'), options.stateDir);
  const sockets = createSockets(options, log, firstRelease);
  const settings = { options, transport: sockets.name };
  const supervision: Supervision = { controlRestarts: 0, upgrades: 0 };
  const tidy = createTidier();
  const nextWait = createRestartWaits();
  /** Starts and upgrades take turns. */
  const queue = createQueue();
  const launched = new Set<ControlProcess>();
  let serving = generationOf(firstRelease);
  /** The one that has come up, and is to be replaced if it ends. */
  let control: ControlProcess | undefined;
  /** Kept open through an upgrade, so that requests wait for the next control process. */
  let apiSocket: Handle | undefined;
  let reloadWanted = false;
  let relayed = 0;
  let stopping = false;

  function tellAll(): void {
    for (const one of launched) one.tell();
  }

  function generationOf(release: Release): Generation {
    const crew = startCrew({ sockets, release, log, onChange: tellAll });
    const relay: CrewCalls['relay'] = (call) => {
      if (call.name === 'addChunk' || ++relayed % CALLS_PER_TIDY === 0) tidy();
      return crew.calls.relay(call);
    };
    return { release, crew: { ...crew, calls: { ...crew.calls, relay } } };
  }

  function launch(generation: Generation): ControlProcess {
    if (stopping) throw new OperatorError('The node is stopping');
    const next = launchControl(generation, settings, supervision);
    launched.add(next);
    tidy();
    void next.ended.then(() => launched.delete(next));
    return next;
  }

  function closeApiSocket(): void {
    apiSocket?.close();
    apiSocket = undefined;
  }

  function putInCharge(next: ControlProcess): void {
    control = next;
    closeApiSocket();
    tidy();
    serving.crew.standIn(false);
    if (reloadWanted) next.reload();
    reloadWanted = false;
    void next.ended.then((cause) => {
      if (control !== next) return;
      control = undefined;
      supervision.watchedUntil = next.heardAt();
      replaceLater(cause, next, WAIT_CAP_AFTER_START_MS);
    });
  }

  function replaceLater(cause: string, ended?: ControlProcess, capMs?: number): void {
    if (stopping) return;
    const waitMs = nextWait(capMs);
    supervision.controlRestarts++;
    supervision.replacedFor = cause;
    log.error(
      { control_pid: ended?.pid, cause, wait_ms: waitMs, output: ended?.output() || undefined },
      'The control process ended and will be replaced; the workers keep their last answers',
    );
    setTimeout(() => void queue(replace), waitMs);
  }

  async function replace(): Promise<void> {
    if (control) return;
    let next: ControlProcess | undefined;
    try {
      next = launch(serving);
      await next.start(apiSocket);
      putInCharge(next);
    } catch (error) {
      closeApiSocket();
      serving.crew.standIn(true);
      replaceLater((await next?.ended) ?? messageOf(error), next);
    }
  }

  async function dismiss({ release, crew }: Generation): Promise<void> {
    await crew.retire(serving.crew);
    closeRelease(release);
  }

  /** The old workers answer throughout. The old control process runs until the new one has rehearsed. */
  async function takeOver(generation: Generation): Promise<void> {
    const mapped = await control?.mapped();
    const next = launch(generation);
    await next.rehearse(REHEARSAL_LIMIT_MS, mapped);
    const old = control;
    control = supervision.replacedFor = undefined;
    apiSocket = await old?.stop();
    if (old) supervision.watchedUntil = old.heardAt();
    next.tell();
    await next.start(apiSocket, TAKEOVER_LIMIT_MS);
    serving = generation;
    putInCharge(next);
  }

  async function upgrade(): Promise<void> {
    const old = serving;
    const from = versionOf(old.release);
    let next: Generation | undefined;
    log.info({ from }, 'Upgrading');
    try {
      next = generationOf(await installedRelease(options.stateDir));
      await takeOver(next);
    } catch (error) {
      await Promise.all([next && dismiss(next), replace()]);
      const reason = (supervision.upgradeFailure = messageOf(error));
      tellAll();
      return log.error({ version: from, reason }, 'The upgrade failed; the old version carries on');
    }
    supervision.upgrades++;
    supervision.upgradeFailure = undefined;
    tellAll();
    await dismiss(old);
    log.info({ from, to: versionOf(next.release) }, 'Upgraded');
  }

  const service = {
    reload() {
      if (control) control.reload();
      // One that is starting may have read the files already.
      else reloadWanted = true;
      return Promise.resolve();
    },
    async stop() {
      stopping = true;
      await Promise.all(Array.from(launched, (one) => one.stop()));
      await serving.crew.stop();
    },
  };
  const starting = queue(async () => {
    const first = launch(serving);
    try {
      await first.start();
    } catch (error) {
      // A worker that has only half of its program would print a syntax error once we are gone.
      await serving.crew.stop();
      throw error;
    } finally {
      process.stderr.write(first.output().split('\n').map(plain).join('\n'));
    }
    putInCharge(first);
    return service;
  });
  const askForUpgrade = coalesce(queue, upgrade);
  process.on('SIGUSR2', () => void starting.then(askForUpgrade, () => {}));
  handleSignals(starting, log);
  await starting;
}
