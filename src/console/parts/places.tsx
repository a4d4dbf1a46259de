import type { VNode } from 'preact';
import type { PoolView, RegionView } from '../../api/index.ts';
import { gravestFirst, toneOf } from '../concerns.ts';
import { LiveContext, narrowed, useLive } from '../data/live.ts';
import { isOperator } from '../data/permissions.ts';
import { listed, percent } from '../format.ts';
import { drillLink, poolLink } from '../route.ts';
import { Meter } from './common.tsx';
import { LongTable } from './long-table.tsx';
import {
  AfterLoss,
  DrainButtons,
  loadText,
  RegionLink,
  Survivable,
  weightText,
} from './region.tsx';
import { RegionStatus } from './status.tsx';

const POOLS_SHOWN = 10;

/** One pool in one region. */
export interface Place {
  pool: PoolView;
  region: RegionView;
}

export const placesIn = (pools: PoolView[], name: string): Place[] =>
  pools.flatMap((pool) =>
    pool.regions.filter((region) => region.name === name).map((region) => ({ pool, region })),
  );

export const troubledPlacesFirst = (places: Place[]): Place[] =>
  places
    .map((place) => ({ place, tone: toneOf(place.region, place.pool.capacity) }))
    .sort(gravestFirst)
    .map(({ place }) => place);

export function PoolLink({ name }: { name: string }): VNode {
  return <a href={poolLink(name)}>{name}</a>;
}

export function Load({ pool, region }: Place): VNode {
  return (
    <div class="gauge warn">
      {loadText(region)}
      {region.load && <Meter value={region.load.ratio} limit={pool.capacity.high_watermark} />}
    </div>
  );
}

function Status({ region: { status, drill_id } }: Place): VNode {
  const shown = <RegionStatus status={status} />;
  return drill_id ? <a href={drillLink(drill_id)}>{shown}</a> : shown;
}

/** The regions of one pool, or the pools of one region. */
export function Places({ places, by }: { places: Place[]; by: 'Pool' | 'Region' }): VNode {
  const live = useLive();
  const buttons = ({ pool, region }: Place): VNode => (
    <LiveContext.Provider value={narrowed(live, pool)}>
      <div class="actions">
        <DrainButtons name={region.name} />
      </div>
    </LiveContext.Provider>
  );
  return (
    <LongTable
      rows={troubledPlacesFirst(places)}
      first={by === 'Pool' ? POOLS_SHOWN : undefined}
      keyOf={({ pool, region }) => `${pool.name} ${region.name}`}
      columns={{
        [by]: ({ pool, region }: Place) =>
          by === 'Pool' ? <PoolLink name={pool.name} /> : <RegionLink name={region.name} />,
        Status: (place) => <Status {...place} />,
        Load: (place) => <Load {...place} />,
        'Effective weight': ({ region }) => weightText(region),
        'Its loss': ({ region }) => <Survivable {...region} />,
        'Load after it': ({ region }) => <AfterLoss {...region} />,
        'Its clients, on average': ({ region: { spill } }) =>
          listed(spill.map(({ region, share }) => `${percent(share)} to ${region}`)) || 'Stay',
        ...(isOperator(live.token) && { Action: buttons }),
      }}
    />
  );
}
