import type { TargetedSubmitEvent, VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { DrillView, PredictionView } from '../../api/index.ts';
import { placeName } from '../../model/pools.ts';
import { useAction } from '../data/action.ts';
import { LiveContext, narrowed, useLive, type Task } from '../data/live.ts';
import { usePoll } from '../data/poll.ts';
import { withQuery, type Request } from '../data/request.ts';
import { listed } from '../format.ts';
import { Pending } from '../parts/common.tsx';
import { Prediction } from '../parts/prediction.tsx';
import { Notice } from '../parts/status.tsx';
import { drillLink, poolLink, regionLink } from '../route.ts';
import { RegionChoice, TaskFields } from './task-fields.tsx';

const WORDING: Record<Task['kind'], { verb: string; effect: string }> = {
  drain: { verb: 'Drain', effect: 'It stays out of answers until someone undrains it.' },
  undrain: {
    verb: 'Undrain',
    effect: 'Its clients come back over the slow start, if it is healthy.',
  },
  drill: {
    verb: 'Start the drill',
    effect:
      'Real traffic moves. The drill aborts itself if another region fails or passes the limit.',
  },
  'what-if': { verb: '', effect: 'This asks the planner, and changes nothing.' },
};

function titleOf({ kind, regions, pool, address }: Task): string {
  const of = pool ? ` of ${pool}` : '';
  if (kind === 'what-if') return `What if regions${of} were lost?`;
  if (kind === 'drill') return `Run a drill${of}`;
  return `${WORDING[kind].verb} ${address ?? placeName(pool, regions[0]!)}`;
}

function risksOf({ overloaded, stranded }: PredictionView): string {
  const risks = [
    overloaded.length > 0 && `overloading ${listed(overloaded)}`,
    stranded.length > 0 && `that some clients of ${listed(stranded)} stay`,
  ];
  return risks.filter(Boolean).join(', and ');
}

/** Gives the link to the view that shows the result. */
async function perform(
  request: Request,
  { kind, regions, pool, address }: Task,
  { reason = '', over, duration, limit }: Record<string, string>,
  force: boolean,
): Promise<string> {
  const common = { reason: reason.trim() || undefined, force };
  if (kind === 'drill') {
    const body = {
      ...common,
      regions,
      pool,
      duration,
      load_limit: limit ? Number(limit) : undefined,
    };
    return drillLink((await request<DrillView>('POST', 'v1/drills', body)).id);
  }
  const subject = address
    ? `addresses/${encodeURIComponent(address)}`
    : `${pool ? `pools/${pool}/` : ''}regions/${regions[0]}`;
  const path = `v1/${subject}/drain`;
  if (kind === 'drain') await request('POST', path, { ...common, over });
  else await request('DELETE', withQuery(path, { reason: reason.trim() }));
  if (address) return location.hash;
  return pool ? poolLink(pool) : regionLink(regions[0]!);
}

interface TaskProps {
  task: Task;
  onClose: () => void;
}

export function TaskDialog(props: TaskProps): VNode {
  const live = useLive();
  const pool = live.pools.find(({ name }) => name === props.task.pool);
  return (
    <LiveContext.Provider value={pool ? narrowed(live, pool) : live}>
      <TaskForm {...props} />
    </LiveContext.Provider>
  );
}

function TaskForm({ task, onClose }: TaskProps): VNode {
  const { kind, pool, address } = task;
  const { request } = useLive();
  const dialog = useRef<HTMLDialogElement>(null);
  const [regions, setRegions] = useState(task.regions);
  const [limit, setLimit] = useState<number>();
  const [acceptedRisk, setAcceptedRisk] = useState<string>();
  const { busy, problem, run } = useAction();
  useLayoutEffect(() => dialog.current!.showModal(), []);

  const predicts = kind !== 'undrain' && (regions.length > 0 || address !== undefined);
  const { data, current, error } = usePoll(`${regions.join()} ${limit}`, async () =>
    predicts
      ? request<PredictionView>('POST', 'v1/what-if', {
          without: regions,
          pool,
          address,
          load_limit: limit,
        })
      : undefined,
  );
  const reply = current && !error ? data : undefined;
  const objection = kind === 'drill' ? reply?.cannot_drill : undefined;
  const prediction = objection ? undefined : reply;
  // A drain by force moves the rest, and leaves the clients that have nowhere to go.
  const forcible =
    prediction?.survivable === false && (kind !== 'drill' || prediction.stranded.length === 0);
  // Consent holds only for the loss and the overload that the operator saw.
  const risk = JSON.stringify([regions, prediction?.overloaded, prediction?.stranded]);
  const force = forcible && acceptedRisk === risk;
  const allowed = kind === 'undrain' || prediction?.survivable === true || force;
  const { verb, effect } = WORDING[kind];

  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    if (kind === 'what-if') return;
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    run(async () => {
      const link = await perform(request, { ...task, regions }, fields, force);
      dialog.current?.close();
      location.hash = link;
    });
  }

  return (
    <dialog ref={dialog} onClose={onClose} aria-labelledby="task-title">
      <form class="stack" onSubmit={submit}>
        <div>
          <h2 id="task-title">{titleOf(task)}</h2>
          <p class="muted">{effect}</p>
        </div>
        {(kind === 'drill' || kind === 'what-if') && (
          <RegionChoice chosen={regions} onChange={setRegions} />
        )}
        <TaskFields task={task} onLimit={setLimit} />
        {objection && <Notice tone="bad">{objection}</Notice>}
        {predicts &&
          !objection &&
          (prediction ? (
            <Prediction
              prediction={prediction}
              without={regions}
              forcible={forcible}
              limit={limit}
            />
          ) : (
            <Pending error={error} />
          ))}
        {problem && <Notice tone="bad">{problem}</Notice>}
        <div class="actions">
          {forcible && kind !== 'what-if' && (
            <label class="check force">
              <input
                type="checkbox"
                checked={force}
                onChange={(event) =>
                  setAcceptedRisk(event.currentTarget.checked ? risk : undefined)
                }
              />
              Force it: I accept {risksOf(prediction)}.
            </label>
          )}
          <button type="button" onClick={() => dialog.current!.close()}>
            {kind === 'what-if' ? 'Close' : 'Cancel'}
          </button>
          {kind !== 'what-if' && (
            <button class={force ? 'danger' : 'primary'} disabled={!allowed || busy}>
              {force ? `${verb} by force` : verb}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
