import type { TargetedSubmitEvent, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RecordsView, ExplanationView } from '../../api/index.ts';
import { useLive } from '../data/live.ts';
import { usePoll } from '../data/poll.ts';
import { withQuery } from '../data/request.ts';
import { formatNumber, NO_VALUE, percent, readable } from '../format.ts';
import { Facts, Heading, Meter, Panel, Pending } from '../parts/common.tsx';
import { RegionLink } from '../parts/region.tsx';
import { Notice } from '../parts/status.tsx';
import { explainLink } from '../route.ts';
import { LongTable } from '../parts/long-table.tsx';

const PARAMETERS = ['name', 'type', 'client', 'resolver'];
const ANSWERS_SHOWN = 12;

const DECIDED_BY: Record<ExplanationView['decided_by'], string> = {
  rule: 'A rule',
  latency: 'Measured latency',
  distance: 'Distance',
  policy: 'The routing policy',
  unlocated: 'No known location',
  resolver: "Its resolver's address",
  unknown: 'Unknown',
};

const REGIONS_SHOWN = 8;

function placeOf({ location }: ExplanationView): string {
  const parts = [location?.city, location?.country, location?.asn && `AS${location.asn}`];
  return parts.filter(Boolean).join(', ') || 'Unknown';
}

function Answers({ answers, shares, affinity }: ExplanationView): VNode {
  const isLong = answers.length > Math.max(ANSWERS_SHOWN, shares.length);
  let note = answers.length > 1 && 'Each query gets one of these replies.';
  if (affinity) note = 'This name has affinity: every query from this network gets this reply.';
  if (isLong)
    note = `Each query gets some of one region's records, in one of ${answers.length} replies.`;
  if (answers.length === 0) note = 'No records.';
  return (
    <>
      <ul class="shares">
        {(isLong ? shares : answers).map(({ region, share, values }) => (
          <li key={`${region} ${values.join()}`}>
            <span>
              <RegionLink name={region} />
              <code class="muted"> {values.join(', ')}</code>
            </span>
            <Meter value={share} />
            <strong>{percent(share)}</strong>
          </li>
        ))}
      </ul>
      {note && <p class="muted">{note}</p>}
    </>
  );
}

function Explanation({ data }: { data: ExplanationView }): VNode {
  const { client, display_name, aliases, type, home_region, order, regions, rule } = data;
  if (data.needs_resolver) return <Notice tone="warn">{data.reasons.join(' ')}</Notice>;
  const measure = (region: string, field: 'distance_km' | 'rtt_ms', unit: string): string => {
    const value = regions.find((candidate) => candidate.name === region)?.[field];
    return typeof value === 'number' ? `${formatNumber(value)} ${unit}` : NO_VALUE;
  };
  return (
    <>
      <div class="panel">
        <Facts
          facts={{
            [data.resolver ? "Resolver's location" : 'Location']: placeOf(data),
            'Home region': home_region ? <RegionLink name={home_region} /> : 'Split by weight',
            'Decided by': DECIDED_BY[data.decided_by],
            'Answer scope': `/${data.scope}`,
          }}
        />
      </div>
      <div class="halves">
        <Panel
          title="The answer"
          aside={<span class="muted">{`${display_name} ${type}, ${client}`}</span>}
        >
          <Answers {...data} />
        </Panel>
        <Panel title="Why">
          {aliases.length > 0 && (
            <p>
              {readable(aliases[0]!)} is an alias of {display_name}.
            </p>
          )}
          {data.reasons.map((reason) => (
            <p key={reason}>{reason}</p>
          ))}
          {rule && (
            <p class="muted">
              The rule for {rule.match} is at <code>{[rule.file, rule.line].join(':')}</code>.
            </p>
          )}
        </Panel>
      </div>
      <Panel title="Regions that may serve it, in order">
        <LongTable
          first={REGIONS_SHOWN}
          rows={order}
          keyOf={(region) => region}
          columns={{
            Region: (region) => <RegionLink name={region} />,
            Distance: (region) => measure(region, 'distance_km', 'km'),
            'Round trip': (region) => measure(region, 'rtt_ms', 'ms'),
          }}
        />
      </Panel>
    </>
  );
}

interface QuestionProps {
  query: URLSearchParams;
  needsResolver: boolean;
  onAsk: () => void;
}

function Question({ query, needsResolver, onAsk }: QuestionProps): VNode {
  const { request } = useLive();
  const [typed, setTyped] = useState({
    name: query.get('name'),
    type: query.get('type')?.toUpperCase(),
    client: query.get('client') ?? '',
    resolver: query.get('resolver') ?? '',
  });
  const path = withQuery('v1/records', { search: typed.name?.trim() ?? '', limit: '8' });
  const matches = usePoll(path, () => request<RecordsView>('GET', path)).data?.records ?? [];
  const name = typed.name ?? readable(matches[0]?.name ?? '');
  const type =
    typed.type ?? matches.find((match) => readable(match.name) === readable(name))?.type ?? 'A';
  const field = (key: keyof typeof typed, value: string): object => ({
    value,
    required: true,
    autocapitalize: 'off',
    spellcheck: false,
    onInput: ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
      setTyped({ ...typed, [key]: currentTarget.value }),
  });

  function submit(event: TargetedSubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const resolver = typed.resolver.trim();
    const client = typed.client.trim();
    location.hash = explainLink({ name: name.trim(), type, client, ...(resolver && { resolver }) });
    // The same question changes no link, and the name may exist by now.
    onAsk();
  }

  return (
    <form class="panel fields" onSubmit={submit}>
      <label>
        Client address or subnet
        <input {...field('client', typed.client)} placeholder="133.11.0.0/24" />
      </label>
      {(needsResolver || query.has('resolver')) && (
        <label>
          Resolver's address
          <input {...field('resolver', typed.resolver)} required={false} />
        </label>
      )}
      <label>
        Name
        <input {...field('name', name)} list="names" />
      </label>
      <datalist id="names">
        {[...new Set(matches.map((match) => match.name))].map((match) => (
          <option key={match} value={readable(match)} />
        ))}
      </datalist>
      <label class="short">
        Type
        <select {...field('type', type)}>
          <option>A</option>
          <option>AAAA</option>
          <option>CNAME</option>
        </select>
      </label>
      <button class="primary">Explain</button>
    </form>
  );
}

function Asked({ query, path }: { query: URLSearchParams; path: string }): VNode {
  const { request } = useLive();
  const isWhole = query.has('client') && query.has('name');
  const { data, error, refresh } = usePoll(path, async () =>
    isWhole ? request<ExplanationView>('GET', path) : undefined,
  );
  return (
    <>
      <Question query={query} needsResolver={!!data?.needs_resolver} onAsk={refresh} />
      {!isWhole && (
        <p class="empty">Give a client's address to see where it is sent right now, and why.</p>
      )}
      {isWhole && (data && !error ? <Explanation data={data} /> : <Pending error={error} />)}
    </>
  );
}

export function Explain({ query }: { query: URLSearchParams }): VNode {
  const given = PARAMETERS.map((key) => [key, query.get(key) ?? ''] as const);
  const path = withQuery('v1/explain', Object.fromEntries(given));
  return (
    <>
      <Heading title="Explain this client" />
      <Asked key={path} query={query} path={path} />
    </>
  );
}
