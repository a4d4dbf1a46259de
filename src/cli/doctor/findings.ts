import { formatEndpoint } from '../../model/address.ts';
import { isWithin } from '../../model/name.ts';
import { keyTag } from '../../dns/dnssec/index.ts';
import { groupBy } from '../../model/lists.ts';
import { faultOf, LINK_FAULTS, type Signing } from './chain.ts';
import { delegationRecords, sortedSet, type NameServers, type ZoneView } from './name-servers.ts';
import { FEATURES, type Examination, type Feature } from './server.ts';
import type { Survey } from './survey.ts';

export interface Finding {
  /** A problem fails the check; a warning does not. */
  severity: 'problem' | 'warning';
  /** Stable, for scripts. */
  code: string;
  message: string;
  fix: string;
}

const FIX_OF_FEATURE: Record<Feature, string> = {
  udp: 'Let UDP through to this address and port, in both directions.',
  tcp: 'Let TCP through to this address and port: resolvers need it for truncated replies.',
  edns: 'Find the firewall or forwarder in front of this server that drops or strips EDNS.',
  ecs: "Serve this address with Spillway, and let the client subnet option through to it. Without it, clients are steered by their resolver's address.",
};

function problem(code: string, message: string, fix: string): Finding {
  return { severity: 'problem', code, message, fix };
}

function warning(code: string, message: string, fix: string): Finding {
  return { severity: 'warning', code, message, fix };
}

export function labelOf({ name, server }: Examination): string {
  return `${name} (${formatEndpoint(server)})`;
}

export function judge(survey: Survey): Finding[] {
  const { configured, examinations } = survey;
  const ours = configured ?? examinations.find(({ view }) => view)?.view;
  return [
    ...judgeParent(survey, ours),
    ...judgeReach(survey),
    ...examinations.flatMap(judgeServer),
    ...judgeAgreement(survey),
    ...judgeChain(survey),
  ];
}

function* judgeParent(survey: Survey, ours: ZoneView | undefined): Generator<Finding> {
  const { zone, delegation } = survey;
  if (!delegation) {
    yield problem(
      'parent_unreachable',
      `The parent zone could not be asked: ${survey.parentFailure}.`,
      'Name a server of the parent zone with --parent, or a resolver that works with --resolver.',
    );
    return;
  }
  if (delegation.nameServers.size === 0) {
    const records = ours && delegationRecords(zone, ours.nameServers);
    yield problem(
      'not_delegated',
      `The parent does not delegate ${zone}.`,
      records
        ? ['Add these records at the parent, or through the registrar:', ...records].join('\n')
        : 'Add NS and glue records at the parent. With --config, this prints them.',
    );
    return;
  }
  if (delegation.hidden) {
    yield warning(
      'delegation_hidden',
      `${formatEndpoint(delegation.server)} serves ${zone} itself, so it does not show the parent's records.`,
      'With --parent, name a server that has only the parent zone.',
    );
  }
  if (delegation.nameServers.size === 1) {
    yield warning(
      'one_name_server',
      'The parent lists one name server.',
      'Add a second, elsewhere.',
    );
  }
  if (ours) yield* compareNames(delegation.nameServers, ours.nameServers, zone);
  yield* compareGlue(delegation.nameServers, ours?.nameServers, zone);
}

function* compareNames(parent: NameServers, ours: NameServers, zone: string): Generator<Finding> {
  for (const name of ours.keys()) {
    if (parent.has(name)) continue;
    const records = delegationRecords(zone, new Map([[name, ours.get(name)!]]));
    yield problem(
      'ns_missing_at_parent',
      `The zone lists ${name} as a name server, and the parent does not.`,
      ['Remove it from the zone file, or add at the parent:', ...records].join('\n'),
    );
  }
  for (const name of parent.keys()) {
    if (ours.has(name)) continue;
    yield problem(
      'ns_missing_in_zone',
      `The parent lists ${name} as a name server, and the zone does not.`,
      'Remove it at the parent, or add its NS record to the zone file.',
    );
  }
}

function* compareGlue(
  parent: NameServers,
  ours: NameServers | undefined,
  zone: string,
): Generator<Finding> {
  for (const [name, glue] of parent) {
    if (!isWithin(name, zone)) continue;
    const addresses = ours?.get(name);
    const wanted = addresses?.join(', ');
    if (glue.length === 0) {
      yield problem(
        'glue_missing',
        `${name} is inside the zone, and the parent has no glue for it.`,
        `Add glue for ${name} at the parent${wanted ? `: ${wanted}` : ''}.`,
      );
    } else if (addresses && glue.join(', ') !== wanted) {
      yield problem(
        'glue_differs',
        `The parent's glue for ${name} is ${glue.join(', ')}, and the zone has ${wanted || 'no address'}.`,
        'Correct the glue at the parent or the address records in the zone file, so that they match.',
      );
    }
  }
}

function* judgeReach({ unresolved, examinations }: Survey): Generator<Finding> {
  for (const name of unresolved) {
    yield problem(
      'no_address',
      `No address was found for the name server ${name}.`,
      'Give it an A or AAAA record. An alias does not do.',
    );
  }
  if (examinations.length > 0 && examinations.every(({ skipped }) => skipped === 'no IPv6 here')) {
    yield problem(
      'nothing_checked',
      'No name server could be asked from this machine.',
      'Give the name servers IPv4 addresses too: many resolvers have no IPv6.',
    );
  }
}

function judgeServer(examination: Examination): Finding[] {
  const { skipped, failures, viewFailure } = examination;
  const label = labelOf(examination);
  if (skipped === 'documentation address') {
    const message = `${label} has a documentation address, which was not asked.`;
    return [problem('placeholder_address', message, "Replace it with the server's real address.")];
  }
  if (skipped) {
    const message = `${label} was not checked: this machine has no IPv6 route to it.`;
    return [warning('not_checked', message, 'Run this again on a machine with IPv6.')];
  }
  const unserved = failures.udp && failures.tcp ? failures.udp : viewFailure;
  if (unserved) {
    return [
      problem(
        'not_serving',
        `${label} does not answer for the zone: ${unserved}.`,
        'Start Spillway there with this zone and a --dns that covers the address, and let UDP and TCP through.',
      ),
    ];
  }
  // ECS cannot work where EDNS does not.
  return FEATURES.filter((each) => failures[each] && !(each === 'ecs' && failures.edns)).map(
    (each) =>
      problem(
        each,
        `${label} fails ${each.toUpperCase()}: ${failures[each]}.`,
        FIX_OF_FEATURE[each],
      ),
  );
}

function* judgeAgreement({ zone, configured, examinations }: Survey): Generator<Finding> {
  type View = ZoneView & { signing?: Signing };
  const views: [string, View][] = configured ? [['the zone file', configured]] : [];
  for (const each of examinations) if (each.view) views.push([labelOf(each), each.view]);
  const disagreement = (describe: (view: View) => string | undefined): string | undefined => {
    const values = sortedSet(views.flatMap(([, view]) => describe(view) ?? []));
    const holders = (value: string): string[] =>
      views.filter(([, view]) => describe(view) === value).map(([label]) => label);
    if (values.length < 2) return undefined;
    return values.map((value) => `${value} at ${holders(value).join(', ')}`).join('; ');
  };
  const fix = 'Put the same zone file on every name server, and reload each one.';
  const serials = disagreement(({ serial }) => serial?.toString());
  if (serials) yield problem('serial_differs', `The serials differ: ${serials}.`, fix);
  const keys = disagreement(
    ({ signing }) => signing && `[${signing.keys.map(keyTag).sort().join(', ')}]`,
  );
  const keysFix =
    'Put the same key files on every node, reload each one, and compare their clocks.';
  if (keys) yield problem('keys_differ', `The DNSSEC keys differ: ${keys}.`, keysFix);
  const records = disagreement(({ nameServers }) => {
    const entries = [...nameServers].map(([name, addresses]) =>
      [name, ...(isWithin(name, zone) ? addresses : [])].join(' '),
    );
    return `[${entries.join(', ')}]`;
  });
  if (records) yield problem('ns_differs', `The name server records differ: ${records}.`, fix);
}

function* judgeChain({ zone, delegation, examinations }: Survey): Generator<Finding> {
  if (!delegation) return;
  const parent = delegation.ds.map(({ data }) => data);
  const now = Date.now() / 1000;
  const faults = groupBy(
    examinations,
    ({ view }) => view && faultOf(zone, parent, view.signing, now),
  );
  for (const [code, servers] of faults) {
    if (!code) continue;
    const { broken, message, fix } = LINK_FAULTS[code];
    const sentence = `${message}, on ${servers.map(labelOf).join(', ')}.`;
    yield broken
      ? problem(code, `${sentence} Validating resolvers reject it.`, fix)
      : warning(code, sentence, fix);
  }
}
