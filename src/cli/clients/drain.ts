import type { DrainResult, DrainsView, DrainView, RegionView } from '../../api/index.ts';
import { regionPath } from '../../client/index.ts';
import { describeTarget, sameTarget, type DrainTarget } from '../../model/drain.ts';
import { percent } from '../../model/text.ts';
import { EXIT, Failure, type CommandResult } from './exit.ts';
import { catchInterruption, follow } from './follow.ts';
import { withReason, type Session } from './session.ts';
import { byWhom, localWarning, paragraphs, ratio, seconds, time } from './text.ts';
import { predictionTable, someOf } from './what-if.ts';
import { printError } from '../print.ts';

export interface TargetOptions {
  pool?: string;
  address?: string;
  reason?: string;
}

export interface DrainOptions extends TargetOptions {
  over?: number;
  force?: boolean;
  wait: boolean;
  retryFor: number;
}

type Ramp = Pick<RegionView, 'drain'> & Partial<Pick<RegionView, 'load'>>;

function chooseTarget(region: string | undefined, { pool, address }: TargetOptions): DrainTarget {
  // An empty shell variable must not widen a drain to every pool.
  if (pool === '') throw new Failure("Give --pool a pool's name.");
  if (region && address === undefined) return { region, pool };
  if (address && region === undefined && pool === undefined) return { address };
  throw new Failure('Give a region, with --pool for one pool in it, or else --address alone.');
}

function targetOf({ region, pool, address }: DrainResult | DrainView): DrainTarget {
  return address ? { address } : { region: region!, pool: pool ?? undefined };
}

function pathOf({ region, pool, address }: DrainTarget): string {
  if (address !== undefined) return `/v1/addresses/${encodeURIComponent(address)}/drain`;
  return `${regionPath(region, pool)}/drain`;
}

function wordsOf({ region, pool, address }: DrainTarget): string[] {
  return address === undefined
    ? [region, ...(pool ? ['--pool', pool] : [])]
    : ['--address', address];
}

function resultOf(result: DrainResult, action: string, lines: string[]): CommandResult {
  return result.shared
    ? { document: { ...result, warning: undefined }, lines, exitCode: EXIT.done }
    : { document: result, lines, warning: localWarning(action), exitCode: EXIT.local };
}

export function readDrains(session: Session): Promise<DrainsView> {
  // During an upgrade, the node may be of a version without this route.
  return session.read<DrainsView>('/v1/drains').catch((error: Failure) => {
    if (error.exitCode !== EXIT.mistake) throw error;
    return { drains: [] };
  });
}

async function readRamp(session: Session, target: DrainTarget): Promise<Ramp> {
  if (target.region !== undefined && target.pool === undefined) {
    return session.read<RegionView>(regionPath(target.region));
  }
  const { drains } = await readDrains(session);
  return { drain: drains.find((drain) => sameTarget(targetOf(drain), target)) ?? null };
}

export async function drain(
  session: Session,
  region: string | undefined,
  options: DrainOptions,
): Promise<CommandResult> {
  const { over, reason, force, wait, retryFor } = options;
  const path = pathOf(chooseTarget(region, options));
  const interruption = catchInterruption();
  let result = await session.change<DrainResult>({
    path,
    body: { over: over === undefined ? undefined : over / 1000, reason, force },
  });
  const { prediction } = result;
  const target = targetOf(result);
  const subject = describeTarget(target);
  const undo = session.commandLine('undrain', ...wordsOf(target));

  if (wait && result.drain && result.drain.progress < 1) {
    if (!result.shared) printError([localWarning('drain')]);
    const last = await follow<Ramp>({
      first: result,
      poll: () => readRamp(session, target),
      describe: ({ drain, load }) =>
        drain && drain.progress < 1
          ? {
              fraction: drain.progress,
              text: `draining ${subject}${load ? `, load ${ratio(load.ratio)}` : ''}`,
            }
          : undefined,
      goesOn: `The drain goes on. To stop it: ${undo}`,
      retryForMs: retryFor,
      interruption,
    });
    result = { ...result, drain: last.drain, shared: last.drain?.shared ?? result.shared };
  }

  if (!result.drain) {
    const lines = [`The drain of ${subject} was lifted before it finished.`];
    return { document: result, lines, exitCode: EXIT.unfinished };
  }
  const { progress, over_seconds } = result.drain;
  const state =
    progress < 1 ? `Draining ${subject} over ${seconds(over_seconds)}` : `Drained ${subject}`;
  const staying = prediction?.stranded.length
    ? [`Clients of ${someOf(prediction.stranded)} that have nowhere else to go stay there.`]
    : [];
  return resultOf(
    result,
    'drain',
    paragraphs(prediction ? predictionTable(prediction) : [], [
      ...staying,
      `${state}. To bring it back: ${undo}`,
    ]),
  );
}

export async function undrain(
  session: Session,
  region: string | undefined,
  options: TargetOptions,
): Promise<CommandResult> {
  const result = await session.change<DrainResult>({
    method: 'DELETE',
    path: withReason(pathOf(chooseTarget(region, options)), options.reason),
  });
  const subject = describeTarget(targetOf(result));
  const others = (result.held_by ?? []).map((drain) => describeTarget(targetOf(drain)));
  const line = others.length
    ? `${subject} is still out, by the drain of ${others.join(' and ')}.`
    : `${subject} is not drained now.`;
  return resultOf(result, 'undrain', [line]);
}

/** For `status`, which tells of the drains of regions and pools with each region. */
export function drainNotes(drains: DrainView[]): string[] {
  return drains
    .filter(({ region, matches }) => !region || !matches)
    .map((drain) => {
      const state = drain.progress < 1 ? `Drain at ${percent(drain.progress)},` : 'Drain';
      const subject = describeTarget(targetOf(drain));
      return `${subject}: ${state} started ${time(drain.started_at)} ${byWhom(drain)}`;
    });
}

export function drainTrouble(drains: DrainView[]): string[] {
  return drains.flatMap((drain) => {
    const subject = `The drain of ${describeTarget(targetOf(drain))}`;
    const heirs = [...new Set(drain.renamed_to.map(({ region }) => region))].join(' and ');
    const addresses = [...new Set(drain.renamed_to.flatMap(({ addresses }) => addresses))];
    if (heirs) return `${subject} keeps ${someOf(addresses)} drained, now in ${heirs}.`;
    return drain.matches ? [] : `${subject} matches nothing. It applies again if that returns.`;
  });
}
