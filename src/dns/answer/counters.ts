import { sum } from '../../model/numbers.ts';
import { RecordType } from '../../model/zone.ts';
import { ResponseCode } from '../wire/index.ts';

/** Any other type counts as `other`, so that a query cannot make a new label. */
const COUNTED_TYPES = [
  'A',
  'NS',
  'CNAME',
  'SOA',
  'PTR',
  'MX',
  'TXT',
  'AAAA',
  'SRV',
  'DS',
  'DNSKEY',
  'SVCB',
  'HTTPS',
  'IXFR',
  'AXFR',
  'ANY',
  'CAA',
] as const;

/** Types from here on share the last slot. */
export const OTHER_TYPE = 258;

/** Positions in the array. The last two are where a run starts, by number. */
export const Counter = {
  UDP: 0,
  TCP: 1,
  SUBNET: 2,
  TRUNCATED: 3,
  RATE_LIMITED: 4,
  DROPPED: 5,
  CODES: 8,
  TYPES: 32,
} as const;

export interface AnswerCounts {
  /** Every message received, the dropped ones too. */
  transports: { udp: number; tcp: number };
  responseCodes: Record<string, number>;
  types: Record<string, number>;
  /** Queries with a client subnet. */
  ecs: number;
  /** Replies with TC set, the rate-limited ones too. */
  truncated: number;
  rateLimited: number;
  /** Messages that got no reply. */
  dropped: number;
}

/** Arrays from several workers can be added slot by slot. */
export function createCounters(): Float64Array {
  return new Float64Array(Counter.TYPES + OTHER_TYPE + 1);
}

export function readCounters(counters: Float64Array): AnswerCounts {
  const named = (first: number, numbers: [string, number][]): Record<string, number> =>
    Object.fromEntries(numbers.map(([name, number]) => [name, counters[first + number]!]));
  const types = named(
    Counter.TYPES,
    COUNTED_TYPES.map((name) => [name, RecordType[name]]),
  );
  const other = sum(counters.subarray(Counter.TYPES)) - sum(Object.values(types));
  return {
    transports: { udp: counters[Counter.UDP]!, tcp: counters[Counter.TCP]! },
    responseCodes: named(Counter.CODES, Object.entries(ResponseCode)),
    types: { ...types, other },
    ecs: counters[Counter.SUBNET]!,
    truncated: counters[Counter.TRUNCATED]!,
    rateLimited: counters[Counter.RATE_LIMITED]!,
    dropped: counters[Counter.DROPPED]!,
  };
}
