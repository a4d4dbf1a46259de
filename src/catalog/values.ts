import { z } from 'zod';
import {
  canonicalAddress,
  formatNetwork,
  maskAddress,
  parseNetwork,
  unmapAddress,
} from '../model/address.ts';
import { parseName } from '../model/name.ts';
import { formatDuration, parseDuration } from '../model/time.ts';

/** A value for a message: short, and with nothing that a terminal would act on. */
export const quote = (text: string): string => `"${text.slice(0, 255).replace(/\p{C}/gu, '?')}"`;

/** Text that `parse` turns into a value. It calls `refuse` with the cause if it cannot. */
export function parsed<Value>(
  parse: (text: string, refuse: (message: string) => never) => Value,
): z.ZodType<Value> {
  return z.string().transform((text, context) =>
    parse(text.trim(), (message) => {
      context.issues.push({ code: 'custom', message, input: text });
      return z.NEVER;
    }),
  );
}

/** Milliseconds. A bare number is seconds. */
export function duration(minMs: number, maxMs: number): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'number' ? String(value) : value),
    parsed((text, refuse) => {
      const durationMs = parseDuration(text);
      if (durationMs === undefined) return refuse('must be a duration such as 500ms, 10s or 5m');
      if (durationMs >= minMs && durationMs <= maxMs) return Math.round(durationMs);
      return refuse(`must be from ${formatDuration(minMs)} to ${formatDuration(maxMs)}`);
    }),
  );
}

export const domainName = parsed((text, refuse) => {
  const name = parseName(text);
  if (name === undefined) return refuse(`${quote(text)} is not a domain name`);
  return name.includes('*', 1) ? refuse('"*" can only be the first label of a name') : name;
});

export const hostName = domainName.refine(
  (name) => !name.startsWith('*'),
  'must not be a wildcard',
);

/** An address in canonical text, or a whole host name. A mistyped address is neither. */
export function readValue(text: string): string | undefined {
  const address = canonicalAddress(text.trim());
  if (address) return address;
  const name = parseName(text);
  return name && /^([\w-]+\.)+[a-z][\w-]+$/.test(name) ? name : undefined;
}

/** These go into URLs, metric labels and proxies' configuration as they are. */
const SAFE_NAME = /^[a-z\d][\w.-]{0,62}$/i;
const SAFE_NAME_RULE =
  'up to 63 letters, digits, "-", "_" and ".", starting with a letter or digit';

export const label = parsed((text, refuse) =>
  SAFE_NAME.test(text) ? text : refuse(`must be ${SAFE_NAME_RULE}`),
);

const caselessName = (kind: string): z.ZodType<string> =>
  parsed((text, refuse) =>
    SAFE_NAME.test(text)
      ? text.toLowerCase()
      : refuse(`${quote(text)} is not a ${kind} name: use ${SAFE_NAME_RULE}`),
  );

export const regionName = caselessName('region');
export const poolName = caselessName('pool');
export const manifestId = caselessName('manifest');

export const network = parsed((text, refuse) => {
  const value = parseNetwork(text);
  if (!value) return refuse(`${quote(text)} is not a network such as 10.1.0.0/16 or 2001:db8::/32`);
  if (unmapAddress(value.address) !== value.address) {
    return refuse(`${quote(text)} is an IPv4-mapped network: write it as IPv4`);
  }
  if (Buffer.compare(maskAddress(value.address, value.prefixLength), value.address) === 0)
    return value;
  return refuse(
    `${quote(text)} has bits set past its prefix; did you mean "${formatNetwork(value)}"?`,
  );
});

/** Never shown in a message: a URL may hold a secret. */
export const webUrl = parsed((text, refuse) =>
  /^https?:\/\//i.test(text) && URL.canParse(text)
    ? text
    : refuse('must be an http:// or https:// URL'),
);

export const filePath = z.string().min(1);
