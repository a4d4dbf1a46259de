import { z } from 'zod';
import { canonicalAddress, parseServer } from '../model/address.ts';
import type { Name } from '../model/name.ts';
import { didYouMean } from '../model/nearest.ts';
import { TSIG_ALGORITHMS } from '../model/transfer.ts';
import type { Peers, TransferSettings, TsigKey } from '../model/transfer.ts';
import type { Path } from './part.ts';
import type { PartReader } from './reader.ts';
import { readSecret } from './resources.ts';
import { filePath, hostName, parsed, quote } from './values.ts';

const MAX_SERVERS = 64;
const SECRET = {
  pattern: /^(?=[^=]{22})(?:[a-z\d+/]{4})*(?:[a-z\d+/]{2}(?:==)?|[a-z\d+/]{3}=?)?$/i,
  cause: 'at least 16 bytes in base64, as `openssl rand -base64 32` prints',
  required: true,
};

const server = parsed((text, refuse) => {
  const endpoint = parseServer(text);
  if (endpoint) return { host: canonicalAddress(endpoint.host)!, port: endpoint.port };
  return refuse(`${quote(text)} is not an address such as 192.0.2.53 or [2001:db8::53]:53`);
});
const servers = z.array(server).max(MAX_SERVERS);

const keySchema = z.strictObject({
  name: hostName,
  algorithm: z.enum(TSIG_ALGORITHMS).default('hmac-sha256'),
  secret: z.string().optional(),
  secret_file: filePath.optional(),
  secret_env: z.string().min(1).optional(),
});

/** The keys of a zone's block that are about transfers. */
export const transferShape = {
  primary: z.strictObject({ servers: servers.min(1), key: hostName }).optional(),
  secondaries: z.strictObject({ key: hostName, notify: servers.default([]) }).optional(),
};

/** By name. A key whose secret cannot be read has no value. */
export type TsigKeys = Map<Name, TsigKey | undefined>;

/** A probe is `keyless`: it transfers nothing, so it needs no secret. */
export function readTsigKeys(reader: PartReader, items: unknown[], keyless = false): TsigKeys {
  const keys: TsigKeys = new Map();
  items.forEach((item, index) => {
    const path = ['tsig_keys', index];
    const block = reader.read(keySchema, path, item);
    if (!block) return;
    const { name, algorithm } = block;
    if (keys.has(name)) reader.report([...path, 'name'], `the key ${name} is listed twice`);
    const secret = keyless ? '' : readSecret(reader, path, block, 'secret', SECRET);
    keys.set(name, secret === undefined ? undefined : { name, algorithm, secret });
  });
  return keys;
}

/** Gives nothing for a zone that is transferred neither in nor out. */
export function readTransfer(
  reader: PartReader,
  path: Path,
  block: z.infer<z.ZodObject<typeof transferShape>> & { name: Name; dnssec?: unknown },
  keys: TsigKeys,
): TransferSettings[] {
  function readPeers(side: string, name: Name, listed: Peers['servers']): Peers | undefined {
    if (!keys.has(name) && reader.isSound(['tsig_keys'])) {
      // The name is not repeated, since a secret is easily put here in its place.
      const message = `key must be the name of one of tsig_keys${didYouMean(name, keys.keys())}`;
      reader.report([...path, side, 'key'], message);
    }
    const key = keys.get(name);
    return key && { key, servers: listed };
  }
  const { primary, secondaries } = block;
  if (!primary && !secondaries) return [];
  return [
    {
      zone: block.name,
      primary: primary && readPeers('primary', primary.key, primary.servers),
      secondaries: secondaries && readPeers('secondaries', secondaries.key, secondaries.notify),
      signed: block.dnssec !== undefined,
    },
  ];
}
