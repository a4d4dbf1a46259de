import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeFolder } from './folder.ts';
import { freePort } from './ports.ts';
import { runProgram } from './program.ts';
import { startUnbound } from './unbound.ts';

/** Runs dnssec-keygen, and gives the path of the key's files less their endings. */
export async function makeKey(folder: string, zone: string, ...words: string[]) {
  const algorithm = words.includes('-a') ? [] : ['-a', 'ECDSAP256SHA256'];
  const made = await runProgram('dnssec-keygen', [
    '-q',
    '-K',
    folder,
    ...algorithm,
    ...words,
    zone,
  ]);
  if (made.code !== 0) throw new Error(made.stderr);
  return join(folder, made.stdout.trim());
}

/** The key-signing keys in a folder. */
function anchorsIn(folder: string) {
  return readdirSync(folder)
    .filter((file) => file.endsWith('.key'))
    .flatMap((file) => {
      const found = /^(\S+) .*DNSKEY 257 3 (\d+) (.*)/m.exec(
        readFileSync(join(folder, file), 'utf8'),
      );
      return found
        ? [{ zone: found[1], algorithm: found[2], key: found[3].replaceAll(' ', '') }]
        : [];
    });
}

/** Asks delv, which trusts only the keys in `folder`, and gives all that it prints. */
export const delv = (port: number, folder: string, zone: string, ...words: string[]) =>
  delvFrom([], folder, zone, '@127.0.0.1', '-p', String(port), ...words);

/** `runner` goes before the command, to run it in another namespace. */
export async function delvFrom(runner: string[], folder: string, zone: string, ...words: string[]) {
  const keys = anchorsIn(folder).map(
    (it) => `${it.zone} static-key 257 3 ${it.algorithm} "${it.key}";`,
  );
  const file = join(makeFolder({ anchors: `trust-anchors { ${keys.join(' ')} };` }), 'anchors');
  const [command, ...rest] = [...runner, 'delv', '-a', file, `+root=${zone}`, ...words];
  const { stdout, stderr } = await runProgram(command, rest);
  return stdout + stderr;
}

/** A validating Unbound that can reach only our `port`, and caches for under a second. Gives its own port. */
export async function startValidator(port: number, folder: string, zones: string[]) {
  const own = await freePort();
  const anchors = anchorsIn(folder).map(
    ({ zone, algorithm, key }) => `  trust-anchor: "${zone} DNSKEY 257 3 ${algorithm} ${key}"\n`,
  );
  const stubs = ['.', ...zones].map(
    (zone) => `stub-zone:\n  name: "${zone}"\n  stub-addr: 127.0.0.1@${port}\n`,
  );
  const settings = `
  outgoing-interface: 127.0.0.1
  verbosity: 1
  val-log-level: 2
  ede: yes
  cache-max-ttl: 0
  module-config: "subnetcache validator iterator"
  send-client-subnet: 127.0.0.0/8
  use-caps-for-id: yes
${anchors.join('')}${stubs.join('')}`;
  await startUnbound(`127.0.0.1@${own}`, settings);
  return own;
}
