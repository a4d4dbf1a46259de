import type { VNode } from 'preact';
import type { RegionView } from '../../api/index.ts';
import { gravestFirst, gravity, STATUS } from '../concerns.ts';
import { LiveContext, narrowed, useLive } from '../data/live.ts';
import { mayChange } from '../data/permissions.ts';
import { count, listed } from '../format.ts';
import { Panel, Table } from '../parts/common.tsx';
import { ChoiceField, choicesOf } from '../parts/filter.tsx';
import { PoolLink } from '../parts/places.tsx';
import { DrainButtons, Failures, RegionLink, RehearseButtons, Votes } from '../parts/region.tsx';
import { Status } from '../parts/status.tsx';
import { Flows } from '../parts/traffic.tsx';
import { PoolTable, rankPools } from './pools.tsx';

const POOLS_SHOWN = 6;

export function PoolStates({ pools = [] }: RegionView): VNode {
  const states = Object.entries(STATUS)
    .map(([status, shown]) => ({
      ...shown,
      status,
      names: pools.filter((pool) => pool.status === status).map(({ name }) => name),
    }))
    .filter(({ names }) => names.length > 0)
    .sort(gravestFirst);
  return (
    <span class="inline-list">
      {states.map(({ status, tone, label, names }) => (
        <Status
          key={status}
          tone={tone}
        >{`${label}: ${status === 'active' ? count(names.length, 'pool') : listed(names)}`}</Status>
      ))}
    </span>
  );
}

/** Where pools are declared, a region has no load or weight of its own: each pool in it has. */
function SharedRegions(): VNode {
  const { regions, token } = useLive();
  const trouble = ({ pools = [] }: RegionView): number =>
    Math.max(0, ...pools.map(({ status }) => gravity(STATUS[status].tone)));
  return (
    <Panel
      title="Regions"
      aside={
        <div class="actions">
          <RehearseButtons regions={[]} />
        </div>
      }
    >
      <Table
        rows={regions.toSorted((first, second) => trouble(second) - trouble(first))}
        keyOf={({ name }) => name}
        columns={{
          Region: ({ name }) => <RegionLink name={name} />,
          Pools: (region) => <PoolStates {...region} />,
          Votes: (region) => (
            <>
              <Votes {...region} />
              <Failures {...region} />
            </>
          ),
          ...(mayChange(token) && {
            'Every pool': ({ name }: RegionView) => (
              <div class="actions">
                <DrainButtons name={name} />
              </div>
            ),
          }),
        }}
      />
    </Panel>
  );
}

/** The map is of one pool: by default the one that most needs attention. */
export function Estate({ query }: { query: URLSearchParams }): VNode {
  const live = useLive();
  const ranked = rankPools(live.pools);
  const chosen = query.get('pool')?.toLowerCase();
  const { pool } = ranked.find((each) => each.pool.name === chosen) ?? ranked[0]!;
  const choices = choicesOf(live.pools.map(({ name }) => name));
  return (
    <>
      <div class="heading">
        <h2>
          Pool <PoolLink name={pool.name} />
        </h2>
        <span class="muted">{listed(pool.names)}</span>
        <div class="actions">
          <ChoiceField
            query={query}
            name="pool"
            label="Pool on the map"
            any="Most in need of attention"
            choices={choices}
          />
        </div>
      </div>
      <LiveContext.Provider value={narrowed(live, pool)}>
        <Flows />
      </LiveContext.Provider>
      <Panel title="Pools">
        <PoolTable rows={ranked} first={POOLS_SHOWN} />
      </Panel>
      <SharedRegions />
    </>
  );
}
