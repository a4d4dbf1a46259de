import type { VNode } from 'preact';
import type { PoolView } from '../../api/index.ts';
import { inUse } from '../../model/pools.ts';
import { poolConcerns } from '../concerns.ts';
import { LiveContext, narrowed, useLive } from '../data/live.ts';
import { usePoll } from '../data/poll.ts';
import { count, formatLoad, formatRate, listed } from '../format.ts';
import { Heading, Panel, Pending } from '../parts/common.tsx';
import { Drains } from '../parts/drains.tsx';
import { LoadChart, PoolHistory } from '../parts/history.tsx';
import { Places } from '../parts/places.tsx';
import { RehearseButtons } from '../parts/region.tsx';
import { ConcernNotices } from '../parts/status.tsx';
import { Timeline } from '../parts/timeline.tsx';
import { Flows } from '../parts/traffic.tsx';
import { namesLink } from '../route.ts';
import { Values } from './members.tsx';

const EVENTS_SHOWN = 10;

export function Pool({ name }: { name: string }): VNode {
  const live = useLive();
  // A new drain or drill is shown at once.
  const { data, error } = usePoll(String(live.events[0]?.id), () =>
    live.request<PoolView>('GET', `v1/pools/${encodeURIComponent(name)}`),
  );
  if (!data || error?.status === 404) return <Pending error={error} />;
  const pool = inUse(data, live);
  const { regions, capacity } = pool;
  const drains = live.drains.filter(
    (drain) =>
      drain.address_pools?.includes(pool.name) ??
      ((drain.pool ?? pool.name) === pool.name &&
        regions.some((region) => region.name === drain.region)),
  );
  const events = live.events.filter(
    (event) => (event.pool ?? (event.region && 'default')) === pool.name,
  );
  return (
    <LiveContext.Provider value={narrowed(live, pool)}>
      <Heading title={`Pool ${pool.name}`} aside={<RehearseButtons regions={[]} />}>
        <a href={namesLink({ pool: pool.name })}>{listed(pool.names) || 'No records yet'}</a>
        <span class="muted">{formatRate(pool.queries_per_second)}</span>
      </Heading>
      <ConcernNotices concerns={poolConcerns(pool)} />
      <Flows />
      <Panel
        title={count(regions.length, 'region')}
        aside={
          <span class="muted">
            {capacity.enabled
              ? `Watermarks of ${formatLoad(capacity.low_watermark)} and ${formatLoad(capacity.high_watermark)}`
              : 'Capacity steering is off'}
          </span>
        }
      >
        <Places by="Region" places={regions.map((region) => ({ pool, region }))} />
      </Panel>
      <Drains drains={drains} />
      <PoolHistory pool={pool}>
        <LoadChart />
      </PoolHistory>
      <Values />
      <Panel title="Its events">
        <Timeline events={events.slice(0, EVENTS_SHOWN)} />
      </Panel>
    </LiveContext.Provider>
  );
}
