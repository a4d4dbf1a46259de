import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordsView, RecordView } from '../../api/index.ts';
import { DEFAULT_POOL } from '../../model/config.ts';
import { FAILING_OPEN } from '../concerns.ts';
import { useLive } from '../data/live.ts';
import { mayChange } from '../data/permissions.ts';
import { usePoll } from '../data/poll.ts';
import { withQuery } from '../data/request.ts';
import { count, formatNumber, formatRate, NO_VALUE, readable } from '../format.ts';
import { Heading, Pending } from '../parts/common.tsx';
import { ChoiceField, choicesOf, SearchField } from '../parts/filter.tsx';
import { LongTable } from '../parts/long-table.tsx';
import { DrainButtons, RegionLink, weightText } from '../parts/region.tsx';
import { PoolLink } from '../parts/places.tsx';
import { Status } from '../parts/status.tsx';
import { changeQuery, explainLink } from '../route.ts';
import { Values } from './members.tsx';

const PAGE = 25;
const FILTERS = ['search', 'state', 'region', 'pool', 'address', 'manifest', 'order'];
const STATES = {
  failing: 'Failing',
  giving_way: 'No region left',
  unknown: 'Unknown',
  held: 'Held back',
  up: 'Up',
};

type Listed = RecordsView['records'][number];

const isHeld = (record: RecordView['records'][number]): boolean =>
  record.effective_weight < record.weight;

function Health({ giving_way, withdrawn, records }: RecordView): VNode {
  const down = records.filter(({ healthy }) => !healthy).length;
  const unknown = records.filter(({ health }) => health === 'unknown').length;
  const held = records.filter(isHeld).length;
  if (giving_way) return <Status tone="bad">{FAILING_OPEN[giving_way]}</Status>;
  if (withdrawn) return <Status tone="warn">Withdrawn: clients use the A</Status>;
  if (down > 0) return <Status tone="warn">{`${down} of ${records.length} down`}</Status>;
  if (unknown > 0) return <Status tone="warn">{`${unknown} of ${records.length} unknown`}</Status>;
  if (held > 0) return <Status tone="planned">{`${held} of ${records.length} held back`}</Status>;
  return <Status tone="good">{count(records.length, 'record')} up</Status>;
}

function Records({ records, pool = DEFAULT_POOL }: Listed): VNode {
  const { token } = useLive();
  return (
    <LongTable
      rows={records.toSorted((first, second) => +isHeld(second) - +isHeld(first))}
      keyOf={({ region, value }) => `${region} ${value}`}
      columns={{
        Value: ({ value, host, member }) => (
          <>
            <code>{value}</code>
            {host && <div class="muted">{`from ${readable(host)}`}</div>}
            {member && <div class="muted">{`member ${member}`}</div>}
          </>
        ),
        Region: ({ region }) => <RegionLink name={region} />,
        Health: ({ healthy, health }) =>
          health === 'unknown' ? (
            <Status tone="warn">{`Unknown, ${healthy ? 'served' : 'left out'}`}</Status>
          ) : (
            <Status tone={healthy ? 'good' : 'bad'}>{healthy ? 'Up' : 'Down'}</Status>
          ),
        'Effective weight': weightText,
        Votes: ({ votes }) =>
          votes.length === 0
            ? NO_VALUE
            : votes.map(({ vantage, state, counted, detail }) => (
                <div key={vantage}>
                  {vantage}: {counted ? state : 'abstains'}
                  {detail && <span class="muted"> ({detail})</span>}
                </div>
              )),
        Why: ({ reasons }) => reasons.join(' ') || NO_VALUE,
        ...(mayChange(token, pool) && {
          Action: ({ value }: RecordView['records'][number]) => (
            <div class="actions">
              <DrainButtons address={value} />
            </div>
          ),
        }),
      }}
    />
  );
}

function Name({ record, alone }: { record: Listed; alone: boolean }): VNode {
  const { name, type, routing_policy, ttl } = record;
  const [chosen, setChosen] = useState<boolean>();
  const open = chosen ?? alone;
  // Two scripts can look alike, so the name that DNS carries is shown too.
  const ascii = readable(name) !== name && name;
  const about = [
    ascii,
    type,
    `TTL ${ttl} s`,
    routing_policy,
    record.manifest && `from ${record.manifest}`,
  ];
  return (
    <details
      class="name"
      open={open}
      onToggle={({ currentTarget }) => currentTarget.open !== open && setChosen(!open)}
    >
      <summary>
        <strong>{readable(name)}</strong>
        <span class="muted">{about.filter(Boolean).join(' · ')}</span>
        <span class="rate">{formatRate(record.queries_per_second)}</span>
        <Health {...record} />
      </summary>
      {open && record.pool && (
        <p>
          In the pool <PoolLink name={record.pool} />.
        </p>
      )}
      {open && <Records {...record} />}
      {open && <a href={explainLink({ name, type })}>Explain a client of this name</a>}
    </details>
  );
}

function Filters({ query }: { query: URLSearchParams }): VNode {
  const { regions, pools, manifests } = useLive();
  const choice = (name: string, label: string, values: string[]): VNode | false =>
    (values.length > 0 || query.has(name)) && (
      <ChoiceField
        query={query}
        name={name}
        label={label}
        any={`Any ${name}`}
        choices={choicesOf(values)}
      />
    );
  return (
    <div class="filters" role="search">
      <SearchField query={query} name="search" label="Search names" />
      <SearchField query={query} name="address" label="Address" />
      <ChoiceField
        query={query}
        name="state"
        label="State"
        any="Any state"
        choices={Object.entries(STATES)}
      />
      {choice(
        'region',
        'Region',
        regions.map(({ name }) => name),
      )}
      {choice(
        'pool',
        'Pool',
        pools.map(({ name }) => name),
      )}
      {choice(
        'manifest',
        'Manifest',
        manifests.map(({ id }) => id),
      )}
      <ChoiceField
        query={query}
        name="order"
        label="Order"
        any="As configured"
        choices={[['traffic', 'Busiest first']]}
      />
    </div>
  );
}

export function Names({ query }: { query: URLSearchParams }): VNode {
  const { request } = useLive();
  const offset = Math.max(0, parseInt(query.get('offset') ?? '') || 0);
  const turnTo = (start: number): void => changeQuery({ offset: start > 0 ? String(start) : '' });
  const path = withQuery('v1/records', {
    ...Object.fromEntries(FILTERS.map((key) => [key, query.get(key)?.trim() ?? ''])),
    offset: String(offset),
    limit: String(PAGE),
  });
  const { data, error } = usePoll(path, async () => ({
    ...(await request<RecordsView>('GET', path)),
    start: offset,
  }));
  return (
    <>
      <Heading title="Names">
        {data && <span class="muted">{count(data.total, 'result')}</span>}
      </Heading>
      <Filters query={query} />
      {(!data || error) && <Pending error={error} />}
      {data && (
        <div class="panel rows">
          {data.total === 0 && <p class="empty">No steered name matches.</p>}
          {data.records.map((record) => (
            <Name key={`${record.name} ${record.type}`} record={record} alone={data.total === 1} />
          ))}
        </div>
      )}
      {data && (data.total > PAGE || offset > 0) && (
        <nav class="pager" aria-label="Pages">
          <button disabled={offset === 0} onClick={() => turnTo(offset - PAGE)}>
            Previous
          </button>
          <span role="status">
            {formatNumber(data.start + 1)}–{formatNumber(data.start + data.records.length)} of{' '}
            {formatNumber(data.total)}
          </span>
          <button disabled={offset + PAGE >= data.total} onClick={() => turnTo(offset + PAGE)}>
            Next
          </button>
        </nav>
      )}
      <Values />
    </>
  );
}
