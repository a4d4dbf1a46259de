import type { ExplanationView } from '../../api/index.ts';
import { percent } from '../../model/text.ts';
import { EXIT, Failure, type CommandResult } from './exit.ts';
import type { Session } from './session.ts';
import { paragraphs, table } from './text.ts';

export interface ExplainOptions {
  client?: string;
  resolver?: string;
  type: string;
}

function placeOf({ location }: ExplanationView): string {
  const { city, subdivisions = [], country, continent, asn } = location ?? {};
  const parts = [city, ...subdivisions, country ?? continent, asn && `AS${asn}`];
  return parts.filter(Boolean).join(', ') || 'unknown';
}

function regionRows({ order, regions, shares, answers = [] }: ExplanationView): string[][] {
  return order.map((name) => {
    const { distance_km = null, rtt_ms = null } = regions.find((it) => it.name === name) ?? {};
    const given = shares.find(({ region }) => region === name);
    const replies = answers.filter(({ region }) => region === name);
    return [
      name,
      given ? percent(given.share) : '-',
      distance_km === null ? '-' : `${distance_km} km`,
      rtt_ms === null ? '-' : `${Math.round(rtt_ms)} ms`,
      replies.length > 1 ? `one of the ${replies.length} below` : (given?.values.join(' ') ?? ''),
    ];
  });
}

/** Where a region has several addresses, its share says little of each. */
function addressTable({ addresses = [], shares }: ExplanationView): string[] {
  if (addresses.length <= shares.length) return [];
  const rows = addresses.map(({ value, region, share }) => [value, region, percent(share)]);
  return table(['ADDRESS', 'REGION', 'SHARE'], rows);
}

/** Where a reply does not hold all of its region's records. */
function replyTable({ answers = [], shares }: ExplanationView): string[] {
  if (answers.length <= shares.length) return [];
  const rows = answers.map(({ region, share, values }) => [
    region,
    percent(share),
    values.join(' '),
  ]);
  return table(['REGION', 'REPLIES', 'HOLD'], rows);
}

function heading(found: ExplanationView): string[] {
  const { name, display_name = name, aliases = [], type, client, resolver } = found;
  return [
    `${display_name === name ? name : `${display_name} (${name})`} ${type} for ${client}`,
    ...aliases.map((alias) => `Alias     ${alias}`),
    ...(resolver ? [`Resolver  ${resolver}`] : []),
  ];
}

export async function explain(
  session: Session,
  name: string,
  argument: string | undefined,
  options: ExplainOptions,
): Promise<CommandResult> {
  if ((argument === undefined) === (options.client === undefined)) {
    throw new Failure('Give one client address or subnet, after the name or with --client.');
  }
  const query = new URLSearchParams({
    name,
    type: options.type,
    client: argument ?? options.client!,
    ...(options.resolver && { resolver: options.resolver }),
  });
  const found = await session.read<ExplanationView>(`/v1/explain?${query.toString()}`);
  if (found.needs_resolver) {
    const words = ['explain', name, found.client, '--type', options.type, '--resolver', 'ADDRESS'];
    const lines = paragraphs(heading(found), [
      ...found.reasons,
      `  ${session.commandLine(...words)}`,
    ]);
    return { document: found, lines, exitCode: EXIT.done };
  }
  return {
    document: found,
    lines: paragraphs(
      [
        ...heading(found),
        `Location  ${placeOf(found)}`,
        `Policy    ${found.routing_policy}${found.affinity ? ', with subnet affinity' : ''}`,
        `Home      ${found.home_region ?? 'none: clients are split by weight'}`,
        `Scope     /${found.scope}`,
      ],
      table(['REGION', 'SHARE', 'DISTANCE', 'LATENCY', 'ANSWER'], regionRows(found)),
      replyTable(found),
      addressTable(found),
      found.reasons,
    ),
    exitCode: EXIT.done,
  };
}
