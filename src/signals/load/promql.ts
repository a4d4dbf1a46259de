import { z } from 'zod';
import type { PrometheusSource } from '../../model/config.ts';
import { groupBy } from '../../model/lists.ts';
import { firstInput, isPlainMetric, MAX_INPUT_AGE_SECONDS } from './inputs.ts';

const MAX_QUERY_MS = 10_000;
/** Room for 6,000 series, as 200 pools over 30 regions give, with every label of a Kubernetes pod. */
const MAX_REPLY_MEBIBYTES = 16;
const MAX_QUOTED = 300;

const replySchema = z.union([
  z.object({ status: z.literal('error'), error: z.string() }),
  z.object({
    status: z.literal('success'),
    warnings: z.array(z.string()).nullish(),
    isPartial: z.boolean().optional(),
    data: z.object({
      resultType: z.literal('vector'),
      result: z.array(
        z.object({
          metric: z.object({
            region: z.string().toLowerCase().optional(),
            pool: z.string().toLowerCase().optional(),
          }),
          value: z.tuple([z.number(), z.string()]),
        }),
      ),
    }),
  }),
]);

export interface Series {
  region?: string;
  pool?: string;
  value: number;
  /** In seconds, by the server's clock. */
  measuredAt: number;
  /** Of a computed result: the time of its input's last sample, or that it has no recent one. */
  scrapedAt?: number;
  isStale?: boolean;
}

async function readBounded(response: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MAX_REPLY_MEBIBYTES << 20) {
      throw new Error(`the reply is over ${MAX_REPLY_MEBIBYTES} MiB: aggregate by (pool, region)`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

function post(
  source: PrometheusSource,
  body: URLSearchParams,
  stop: AbortSignal,
): Promise<Response> {
  const url = new URL(source.url);
  const basic = Buffer.from(decodeURIComponent(`${url.username}:${url.password}`));
  const headers = new Headers();
  if (url.username) headers.set('authorization', `Basic ${basic.toString('base64')}`);
  if (source.bearerToken) headers.set('authorization', `Bearer ${source.bearerToken}`);
  for (const [name, value] of source.headers ?? []) headers.set(name, value);
  url.username = url.password = '';
  url.pathname = `${url.pathname.replace(/(\/api\/v1\/query)?\/*$/, '')}/api/v1/query`;
  return fetch(url, { method: 'POST', headers, body, signal: stop, redirect: 'manual' });
}

/** Throws unless the result is whole: part of a sum looks like a fall in load. */
export async function evaluate(
  source: PrometheusSource,
  parameters: { query: string; time?: string },
  stop: AbortSignal,
): Promise<Series[]> {
  const late = new AbortController();
  const deadline = setTimeout(() => late.abort(new Error('no reply in time')), MAX_QUERY_MS);
  try {
    const signal = AbortSignal.any([stop, late.signal]);
    const response = await post(source, new URLSearchParams(parameters), signal);
    const text = await readBounded(response);
    if (!response.headers.get('content-type')?.includes('json')) {
      throw new Error(`HTTP ${response.status}, without a query result`);
    }
    return readSeries(text);
  } finally {
    clearTimeout(deadline);
  }
}

function readSeries(text: string): Series[] {
  const reply = replySchema.safeParse(JSON.parse(text)).data;
  if (!reply) throw new Error('the result is not an instant vector');
  if (reply.status === 'error') throw new Error(reply.error.slice(0, MAX_QUOTED));
  // Some versions of Prometheus put advice on style among the warnings.
  const warning = reply.warnings?.find((each) => !each.startsWith('PromQL info:'));
  if (warning !== undefined || reply.isPartial) {
    const cause = warning?.slice(0, MAX_QUOTED) ?? 'a storage node did not answer';
    throw new Error(`the result may be partial: ${cause}`);
  }
  return reply.data.result.map(({ metric, value }) => ({
    ...metric,
    value: Number.parseFloat(value[1]),
    measuredAt: value[0],
  }));
}

const keyOf = ({ pool, region }: Series): string => `${pool}/${region}`;

/** A label that either side lacks was aggregated away, or comes from another metric. */
function withInputs(series: Series[], stamps: Series[]): Series[] {
  const byRegion = groupBy(stamps, ({ region }) => region);
  return series.map((each) => {
    const { pool, region } = each;
    const times = [...(byRegion.get(region) ?? []), ...(byRegion.get(undefined) ?? [])]
      .filter((stamp) => (stamp.pool ?? pool) === (pool ?? stamp.pool))
      .map(({ value }) => value);
    return times.length > 0
      ? { ...each, scrapedAt: Math.max(...times) }
      : { ...each, isStale: true };
  });
}

/**
 * A result bears the time of the query. For a plain metric this gives the scrape's instead. Only a
 * selector is ever asked for its timestamp(): VictoriaMetrics would round any other to five minutes.
 */
export async function evaluateDated(
  source: PrometheusSource,
  { text: query, owner }: { text: string; owner?: string },
  stop: AbortSignal,
): Promise<Series[]> {
  const series = await evaluate(source, { query }, stop);
  if (!series[0]) return series;
  const { measuredAt } = series[0];
  const ask = (text: string): Promise<Series[]> =>
    evaluate(source, { query: text, time: String(measuredAt) }, stop);
  if (isPlainMetric(query)) {
    const stamps = await ask(`timestamp(${query}\n)`);
    const scrapes = new Map(stamps.map((stamp) => [keyOf(stamp), stamp.value]));
    return series.map((each) => ({
      ...each,
      measuredAt: scrapes.get(keyOf(each)) ?? each.measuredAt,
    }));
  }
  const input = firstInput(query);
  if (!input) return series;
  const oldest = measuredAt - MAX_INPUT_AGE_SECONDS;
  const stamps = await ask(`max by (pool, region) (timestamp(${input})) > ${oldest}`);
  // In a pool's own query, any `pool` label is the exporter's.
  return withInputs(series, owner ? stamps.map((it) => ({ ...it, pool: undefined })) : stamps);
}
