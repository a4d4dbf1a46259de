import type { VNode } from 'preact';
import type { PoolView, RegionView } from '../../api/index.ts';
import { sum } from '../../model/numbers.ts';
import { gravestFirst, gravity, regionConcerns, type Concern, type Tone } from '../concerns.ts';
import { useLive } from '../data/live.ts';
import { folded, formatRate, listed, loadRange, NO_VALUE } from '../format.ts';
import { Heading } from '../parts/common.tsx';
import { SearchField } from '../parts/filter.tsx';
import { LongTable } from '../parts/long-table.tsx';
import { Load, PoolLink } from '../parts/places.tsx';
import { hasFreshLoad } from '../parts/region.tsx';
import { Status } from '../parts/status.tsx';

interface RankedPool {
  pool: PoolView;
  tone: Tone;
  title: string;
}

const highest = (
  regions: RegionView[],
  by: (region: RegionView) => number,
): RegionView | undefined => regions.toSorted((first, second) => by(second) - by(first))[0];

/** No number of lesser concerns outweighs a graver one. */
const weightOf = (concerns: Concern[]): number =>
  sum(concerns.map(({ tone }) => 1000 ** gravity(tone)));

/**
 * By all of each one's concerns, so that a pool with trouble of its own stands out from the hundreds
 * that share a lost region. Then come those that could not lose a region.
 */
export function rankPools(pools: PoolView[]): RankedPool[] {
  return pools
    .map((pool) => {
      const concerns = pool.regions.flatMap((region) => regionConcerns(region, pool.capacity));
      const { tone = 'good', title = 'Active' } = concerns.sort(gravestFirst)[0] ?? {};
      const more = concerns.length > 1 ? `, and ${concerns.length - 1} more` : '';
      const exposed = pool.regions.some(({ survivable }) => survivable === false);
      return { pool, tone, title: title + more, weight: weightOf(concerns) + Number(exposed) };
    })
    .sort((first, second) => second.weight - first.weight);
}

function HighestLoad({ pool }: RankedPool): VNode {
  const region = highest(pool.regions.filter(hasFreshLoad), ({ load }) => load!.ratio);
  return region ? <Load pool={pool} region={region} /> : <span class="muted">No reports</span>;
}

function WorstLoss({ pool: { regions } }: RankedPool): VNode {
  const fatal = regions.filter(({ survivable }) => survivable === false);
  const worst = highest(
    fatal.length > 0 ? fatal : regions,
    (it) => it.after_loss?.predicted_high ?? 0,
  );
  const after = worst?.after_loss;
  if (!after && fatal.length === 0) {
    const isPending = regions.some(({ survivable }) => survivable === null);
    return <span class="muted">{isPending ? 'Being worked out' : NO_VALUE}</span>;
  }
  const range = after ? loadRange(after.predicted_low, after.predicted_high) : 'No region left';
  return (
    <>
      {fatal.length > 0 ? <Status tone="warn">{range}</Status> : range}{' '}
      <span class="muted whole">without {worst!.name}</span>
    </>
  );
}

export function PoolTable({ rows, first }: { rows: RankedPool[]; first?: number }): VNode {
  return (
    <LongTable
      rows={rows}
      first={first}
      keyOf={({ pool }) => pool.name}
      columns={{
        Pool: ({ pool }) => <PoolLink name={pool.name} />,
        State: ({ tone, title }) => <Status tone={tone}>{title}</Status>,
        'Highest load': (row) => <HighestLoad {...row} />,
        'After its worst loss': (row) => <WorstLoss {...row} />,
        Traffic: ({ pool }) => <span class="whole">{formatRate(pool.queries_per_second)}</span>,
        Names: ({ pool: { names } }) => listed(names.slice(0, 1), names.length),
      }}
    />
  );
}

export function Pools({ query }: { query: URLSearchParams }): VNode {
  const wanted = folded(query.get('search') ?? '');
  const rows = rankPools(
    useLive().pools.filter(({ name, names }) => folded([name, names].join(' ')).includes(wanted)),
  );
  return (
    <>
      <Heading
        title="Pools"
        aside={<SearchField query={query} name="search" label="Pool or name" />}
      />
      <div class="panel">
        <PoolTable rows={rows} />
        {rows.length === 0 && <p class="empty">No pool matches.</p>}
      </div>
    </>
  );
}
