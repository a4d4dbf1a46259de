import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { PredictionView } from '../../api/index.ts';
import { LiveContext, narrowed, useLive } from '../data/live.ts';
import { count, formatLoad, listed } from '../format.ts';
import { Meter } from './common.tsx';
import { Notice, Status } from './status.tsx';

const REGIONS_SHOWN = 6;
const POOLS_SHOWN = 6;

type RegionOutcome = PredictionView['regions'][number];
type PoolOutcome = NonNullable<PredictionView['pools']>[number];

interface PredictionProps {
  prediction: PredictionView;
  without: string[];
  forcible: boolean;
  /** A drill's load limit, where one is given. */
  limit?: number;
}

/** What a load is judged by. */
function useBound(limit = Infinity): { name: string; value: number } {
  const { ceiling } = useLive().capacity;
  return limit < ceiling
    ? { name: 'load limit', value: limit }
    : { name: 'ceiling', value: ceiling };
}

function Change({ load, predicted_load, predicted_low, predicted_high }: RegionOutcome): VNode {
  const [low, high] = [formatLoad(predicted_low), formatLoad(predicted_high)];
  return (
    <span>
      <span class="muted">{formatLoad(load)} → </span>
      <strong>{formatLoad(predicted_load)}</strong>{' '}
      {low !== high && <span class="muted range">{`(${low} to ${high})`}</span>}
    </span>
  );
}

/** Without a figure for the lost load, or for a receiver, "nothing overloads" would be a guess. */
function unknownIn(regions: RegionOutcome[], without: string[]): string[] {
  return regions
    .filter(
      ({ name, load, predicted_load }) => (without.includes(name) ? load : predicted_load) === null,
    )
    .map(({ name }) => name);
}

function Consequence({
  prediction: { stranded, overloaded, regions },
  without,
  forcible,
  limit,
}: PredictionProps): VNode {
  const { name, value } = useBound(limit);
  const bound = `the ${name} of ${formatLoad(value)}`;
  if (stranded.length > 0) {
    return (
      <Notice tone="bad">
        <strong>Not survivable.</strong> Some clients of {listed(stranded)} would have no allowed
        region.{!forcible && ' This cannot be forced.'}
      </Notice>
    );
  }
  if (overloaded.length > 0) {
    return (
      <Notice tone="bad">
        <strong>Not survivable.</strong> {listed(overloaded)} would pass {bound}.
      </Notice>
    );
  }
  const unknown = unknownIn(regions, without);
  return unknown.length > 0 ? (
    <Notice tone="warn">
      <strong>Every client keeps a region.</strong> Load cannot be fully predicted: there is no
      figure for {listed(unknown)}.
    </Notice>
  ) : (
    <Notice tone="good">
      <strong>Survivable.</strong> No region would be pushed past {bound}.
    </Notice>
  );
}

function Outcome(props: PredictionProps): VNode {
  const { prediction, without } = props;
  const bound = useBound(props.limit);
  const { regions, overloaded } = prediction;
  const rank = ({ name, load, predicted_load }: RegionOutcome): number =>
    overloaded.includes(name) ? Number.MAX_VALUE : Math.abs((predicted_load ?? 0) - (load ?? 0));
  const mostMoved = regions
    .toSorted((first, second) => rank(second) - rank(first))
    .slice(0, Math.max(REGIONS_SHOWN, overloaded.length + without.length));
  const hidden = regions.length - mostMoved.length;
  if (regions.every(({ load }) => load === null)) return <Consequence {...props} />;
  return (
    <>
      <Consequence {...props} />
      <ul class="shares wide" aria-label="Load now and predicted">
        {regions
          .filter((region) => mostMoved.includes(region))
          .map((region) => (
            <li key={region.name}>
              <span>{region.name}</span>
              <Meter value={region.predicted_high ?? 0} limit={bound.value} />
              <Change {...region} />
            </li>
          ))}
      </ul>
      <p class="muted">
        Load now, and once caches have followed. Each bar shows the bad end of the range, and the
        tick is the {bound.name}.{hidden > 0 && ` The other ${hidden} would change less.`}
      </p>
    </>
  );
}

function fullestOf({ regions }: PoolOutcome, without: string[]): RegionOutcome | undefined {
  return regions
    .filter(({ name, predicted_high }) => predicted_high !== null && !without.includes(name))
    .sort((first, second) => second.predicted_high! - first.predicted_high!)[0];
}

/** One line with its fullest region, which opens on all of them. */
function PoolRow(props: PredictionProps & { prediction: PoolOutcome; startsOpen: boolean }): VNode {
  const { prediction, without } = props;
  const live = useLive();
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? props.startsOpen;
  const pool = live.pools.find(({ name }) => name === prediction.pool);
  const fullest = fullestOf(prediction, without);
  return (
    <details
      class="outcome"
      open={open}
      onToggle={(event) => event.currentTarget.open !== open && setChosen(!open)}
    >
      <summary>
        <strong>
          {prediction.survivable ? prediction.pool : `${prediction.pool}: not survivable`}
        </strong>
        <span class="fullest">
          {fullest ? (
            <>
              {fullest.name} <Change {...fullest} />
            </>
          ) : (
            <span class="muted">No load reported</span>
          )}
        </span>
      </summary>
      {open && (
        <div class="stack">
          <LiveContext.Provider value={pool ? narrowed(live, pool) : live}>
            <Outcome {...props} />
          </LiveContext.Provider>
        </div>
      )}
    </details>
  );
}

/** Each pool has its own loads and ceiling. Those that would not survive come first, then the fullest. */
export function Prediction(props: PredictionProps): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const { pools = [] } = props.prediction;
  if (useLive().pools.length === 0 || pools.length === 0) return <Outcome {...props} />;
  const highOf = (pool: PoolOutcome): number =>
    fullestOf(pool, props.without)?.predicted_high ?? -1;
  const worstFirst = pools
    .map((pool) => ({ pool, high: highOf(pool) }))
    .sort((a, b) => Number(a.pool.survivable) - Number(b.pool.survivable) || b.high - a.high);
  const failing = pools.filter(({ survivable }) => !survivable).length;
  const blind = pools.filter(({ regions }) => unknownIn(regions, props.without).length > 0).length;
  const shown = worstFirst.slice(0, showsAll ? undefined : POOLS_SHOWN);
  return (
    <div class="outcomes">
      {pools.length > 1 && (
        <p>
          <Status tone={failing > 0 ? 'bad' : blind > 0 ? 'warn' : 'good'}>
            {failing > 0
              ? `Not survivable for ${failing} of ${pools.length} pools`
              : blind > 0
                ? `Every client keeps a region, but load cannot be fully predicted for ${count(blind, 'pool')}`
                : `Survivable for all ${pools.length} pools`}
          </Status>
        </p>
      )}
      {shown.map(({ pool }, place) => (
        <PoolRow
          key={pool.pool}
          {...props}
          prediction={pool}
          startsOpen={place === 0 && (failing > 0 || pools.length === 1)}
        />
      ))}
      {shown.length < pools.length && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show the other {count(pools.length - shown.length, 'pool')}
        </button>
      )}
    </div>
  );
}
