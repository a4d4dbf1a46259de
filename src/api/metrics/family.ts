import { setImmediate as nextTurn } from 'node:timers/promises';
import { Registry } from 'prom-client';
import { coalesce, createQueue } from '../../model/queue.ts';
import { createBreather } from '../../system/breathe.ts';

type Labels = Record<string, string>;
/** Labels that many families share are given once written, by `labelText`. */
export type Sample = [labels: Labels | string, value: number | boolean | undefined];

/** One metric, read at scrape time. A name that ends in `_total` is a counter. */
export interface Family<Source> {
  name: string;
  help: string;
  /** In the order in which they are written. */
  labels?: string[];
  /** Samples without a value are left out: a missing figure is not zero. */
  read(source: Source): number | boolean | Sample[] | { written: Buffer[] };
}

export function byLabel(label: string, values: Record<string, number>): [Labels, number][] {
  return Object.entries(values).map(([key, value]) => [{ [label]: key }, value]);
}

const ESCAPED = /["\\\n]/g;
const escape = (character: string): string => (character === '\n' ? '\\n' : `\\${character}`);

export function labelText(labels: Labels, order: string[] = []): string {
  const pairs = order
    .filter((label) => label in labels)
    .map((label) => `${label}="${labels[label]!.replace(ESCAPED, escape)}"`);
  return pairs.length > 0 ? `{${pairs.join()}} ` : ' ';
}

function valueText(value: number | boolean): string {
  if (typeof value === 'boolean') return value ? '1\n' : '0\n';
  return Number.isFinite(value) ? `${value}\n` : `${value}\n`.replace('Infinity', 'Inf');
}

/** As bytes, so that the collector need not copy megabytes of text while the rest is written. */
export function writeSamples(name: string, samples: Sample[], order?: string[]): Buffer {
  const start = `spillway_${name}`;
  let text = '';
  for (let at = 0; at < samples.length; at++) {
    const { 0: labels, 1: value } = samples[at]!;
    if (value === undefined) continue;
    text += start + (typeof labels === 'string' ? labels : labelText(labels, order));
    text += valueText(value);
  }
  return Buffer.from(text);
}

function write<Source>(family: Family<Source>, source: Source | undefined): Buffer[] {
  const { name, help, labels } = family;
  const type = name.endsWith('_total') ? 'counter' : 'gauge';
  const head = Buffer.from(`# HELP spillway_${name} ${help}\n# TYPE spillway_${name} ${type}\n`);
  const read = source === undefined ? [] : family.read(source);
  if (typeof read !== 'object') return [head, writeSamples(name, [[{}, read]])];
  return Array.isArray(read) ? [head, writeSamples(name, read, labels)] : [head, ...read.written];
}

/**
 * Families are written here, a few at a time. An estate has 100,000 series, over which the
 * library's own gauges would hold up the loop for more than a second.
 */
export class Metrics extends Registry {
  readonly #writers: (() => Promise<Buffer[]>)[] = [];
  readonly #sending = createQueue();
  readonly #write = coalesce(createQueue(), async () => {
    const parts = await Promise.all(this.#writers.map((writer) => writer()));
    return Buffer.concat([...parts.flat(), Buffer.from(await super.metrics())]);
  });

  /** `getSource` runs once a scrape for all the families, and gives nothing while the node starts. */
  add<Source>(
    getSource: () => Source | undefined | Promise<Source | undefined>,
    families: Family<Source>[],
  ): void {
    this.#writers.push(async () => {
      const source = await getSource();
      const breathe = createBreather();
      const parts: Buffer[] = [];
      for (const family of families) {
        parts.push(...write(family, source));
        await breathe();
      }
      return parts;
    });
  }

  /** Scrapes that wait together share one reading, and take turns to send it. */
  async scrape(): Promise<Buffer> {
    const bytes = await this.#write();
    await this.#sending(() => nextTurn());
    return bytes;
  }

  override async metrics(): Promise<string> {
    return String(await this.scrape());
  }
}
