import type { VNode } from 'preact';
import type { DrainView, RegionView } from '../../api/index.ts';
import { formatDuration } from '../../model/time.ts';
import { regionConcerns } from '../concerns.ts';
import { useLive } from '../data/live.ts';
import { moment, percent } from '../format.ts';
import { Facts, Heading, Meter, Panel } from '../parts/common.tsx';
import { Drains } from '../parts/drains.tsx';
import { ChoiceField, choicesOf } from '../parts/filter.tsx';
import { PoolHistory, RegionCharts } from '../parts/history.tsx';
import { Places, placesIn, PoolLink, troubledPlacesFirst, type Place } from '../parts/places.tsx';
import {
  AfterLoss,
  DrainButtons,
  Failures,
  loadText,
  MeanNote,
  RegionLink,
  RehearseButtons,
  Shares,
  Survivable,
  Votes,
  weightText,
} from '../parts/region.tsx';
import { ConcernNotices, Notice, RegionStatus } from '../parts/status.tsx';
import { Timeline } from '../parts/timeline.tsx';
import { drillLink, namesLink } from '../route.ts';
import { PoolStates } from './estate.tsx';

const EVENTS_SHOWN = 10;

function Drain({ progress, started_at, over_seconds, forced, reason, by }: DrainView): VNode {
  return (
    <Panel title="Drain" aside={<strong>{percent(progress)} done</strong>}>
      <Meter value={progress} />
      <Facts
        facts={{
          Started: moment(started_at),
          Pace: over_seconds > 0 ? `Over ${formatDuration(over_seconds * 1000)}` : 'At once',
          By: forced ? `${by}, by force` : by,
          Reason: reason ?? 'None given',
        }}
      />
    </Panel>
  );
}

function Arrivals({ name }: RegionView): VNode {
  const arrivals = useLive().regions.flatMap((sender) =>
    sender.spill
      .filter(({ region }) => region === name)
      .map(({ share }) => (
        <li key={sender.name}>
          It also takes {percent(share)} of the clients of <RegionLink name={sender.name} />.
        </li>
      )),
  );
  return <ul>{arrivals}</ul>;
}

function RegionEvents({ name }: { name: string }): VNode {
  const events = useLive().events.filter((event) => event.region === name);
  return (
    <Panel title="Its events">
      <Timeline events={events.slice(0, EVENTS_SHOWN)} />
    </Panel>
  );
}

/** The charts are of one pool: by default the first in the table. */
function PlaceCharts({ places, query }: { places: Place[]; query: URLSearchParams }): VNode {
  const chosen = query.get('pool')?.toLowerCase();
  const { pool, region } = places.find((place) => place.pool.name === chosen) ?? places[0]!;
  return (
    <>
      <div class="heading">
        <h2>
          Pool <PoolLink name={pool.name} /> here
        </h2>
        <div class="actions">
          <ChoiceField
            query={query}
            name="pool"
            label="Pool in the charts"
            any="Most in need of attention"
            choices={choicesOf(places.map((place) => place.pool.name).sort())}
          />
        </div>
      </div>
      <PoolHistory key={pool.name} pool={pool}>
        <RegionCharts {...region} />
      </PoolHistory>
    </>
  );
}

/** Where pools are declared. */
function SharedRegion({ region, query }: { region: RegionView; query: URLSearchParams }): VNode {
  const { pools, drains } = useLive();
  const { name } = region;
  const places = troubledPlacesFirst(placesIn(pools, name));
  return (
    <>
      <Heading
        title={name}
        aside={
          <>
            <RehearseButtons regions={[name]} />
            <DrainButtons name={name} />
          </>
        }
      >
        <PoolStates {...region} />
        <a href={namesLink({ region: name })}>Its names</a>
      </Heading>
      <Panel title="Votes by vantage">
        <Votes {...region} />
        <Failures {...region} />
      </Panel>
      <Drains drains={drains.filter((drain) => drain.region === name)} />
      <Panel title="Its pools">
        <Places by="Pool" places={places} />
      </Panel>
      {places.length > 0 && <PlaceCharts places={places} query={query} />}
      <RegionEvents name={name} />
    </>
  );
}

export function Region({ name, query }: { name: string; query: URLSearchParams }): VNode {
  const { regions, capacity, pools } = useLive();
  const region = regions.find((candidate) => candidate.name === name);
  if (!region) return <Notice tone="bad">There is no region named {name}.</Notice>;
  if (pools.length > 0) return <SharedRegion region={region} query={query} />;
  const { status, load, checks, drain, drill_id, reasons } = region;
  return (
    <>
      <Heading
        title={name}
        aside={
          <>
            {drill_id && <a href={drillLink(drill_id)}>Open its drill</a>}
            <RehearseButtons regions={[name]} />
            <DrainButtons {...region} />
          </>
        }
      >
        <RegionStatus status={status} />
        <a href={namesLink({ region: name })}>Its names</a>
      </Heading>
      <ConcernNotices concerns={regionConcerns(region, capacity)} />
      <div class="panel">
        <Facts
          facts={{
            Load: loadText(region),
            'Effective weight': weightText(region),
            'Its loss': <Survivable {...region} />,
            'Load after it': <AfterLoss {...region} />,
            Errors: percent(load?.error_ratio),
            'Circuit breaker': region.breaker,
          }}
        />
      </div>
      {drain && <Drain {...drain} />}
      <div class="split">
        <RegionCharts {...region} />
        <div class="stack">
          <Panel title="Where its clients go">
            <Shares {...region} />
            {region.spill.length > 0 && <MeanNote {...region} />}
            <Arrivals {...region} />
            <p class="muted">{reasons.join(' ') || 'Nothing holds it back.'}</p>
          </Panel>
          <Panel
            title="Votes by vantage"
            aside={checks.total > 0 && `${checks.total - checks.down} of ${checks.total} checks up`}
          >
            <Votes {...region} />
            <Failures {...region} />
          </Panel>
        </div>
      </div>
      <RegionEvents name={name} />
    </>
  );
}
