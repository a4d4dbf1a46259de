import { join } from 'node:path';
import type { makeCertificates } from './certificates.ts';
import { makeFolder } from './folder.ts';
import { freePort } from './ports.ts';
import { runProgram, startProgram } from './program.ts';
import { eventually } from './wait.ts';

export interface RedisOptions {
  port?: number;
  folder?: string;
  password?: string;
  /** Serves only TLS. The certificate must name 127.0.0.1. */
  tls?: ReturnType<typeof makeCertificates>;
  /** Further arguments, as in `['--maxmemory', '1']`. */
  flags?: string[];
}

async function startServer(program: string, first: string[], options: RedisOptions) {
  const { tls, password } = options;
  const port = options.port ?? (await freePort());
  const folder = options.folder ?? makeFolder();
  const listening = tls
    ? [
        ...['--port', '0', '--tls-port', String(port), '--tls-auth-clients', 'no'],
        ...['--tls-cert-file', tls.certFile, '--tls-key-file', tls.keyFile],
        ...['--tls-ca-cert-file', tls.caFile, '--tls-replication', 'yes', '--tls-cluster', 'yes'],
      ]
    : ['--port', String(port)];
  const server = startProgram(program, [
    ...[...first, ...listening, '--bind', '127.0.0.1', '--dir', folder],
    ...(password ? ['--requirepass', password] : []),
    ...(options.flags ?? []),
  ]);
  /** Runs one command with redis-cli, and gives what it prints. */
  const cli = async (...words: string[]) => {
    const secure = tls ? ['--tls', '--cacert', tls.caFile] : [];
    const env = password ? { REDISCLI_AUTH: password } : {};
    const address = ['-h', '127.0.0.1', '-p', String(port)];
    return (
      await runProgram('redis-cli', [...address, ...secure, ...words], { env })
    ).stdout.trim();
  };
  await eventually(async () => (await cli('PING')) === 'PONG');
  return { ...server, port, folder, cli };
}

/** Starts a real redis-server on loopback. It saves only when told to, with SAVE. */
export async function startRedis(options: RedisOptions = {}) {
  const first = ['--save', '', '--repl-diskless-sync-delay', '0'];
  const server = await startServer('redis-server', first, options);
  const { port, folder, child } = server;
  const credentials = options.password ? `:${encodeURIComponent(options.password)}@` : '';
  return {
    ...server,
    url: `redis${options.tls ? 's' : ''}://${credentials}127.0.0.1:${port}`,
    freeze: () => child.kill('SIGSTOP'),
    thaw: () => child.kill('SIGCONT'),
    /** Starts the same server again from its last SAVE, once this one has stopped. */
    restart: () => startRedis({ ...options, port, folder }),
  };
}

export type TestRedis = Awaited<ReturnType<typeof startRedis>>;

/** A master, its replica, and a Sentinel that fails over a second after the master falls silent. */
export async function startSentinel({ password, tls }: RedisOptions = {}) {
  const flags = password ? ['--masterauth', password] : [];
  const master = await startRedis({ password, tls, flags });
  const replicaOf = ['--replicaof', '127.0.0.1', String(master.port)];
  const replica = await startRedis({ password, tls, flags: [...flags, ...replicaOf] });
  await eventually(async () => (await master.cli('INFO', 'replication')).includes('state=online'));
  const folder = makeFolder({
    'sentinel.conf': [
      `sentinel monitor main 127.0.0.1 ${master.port} 1`,
      'sentinel down-after-milliseconds main 1000',
      'sentinel failover-timeout main 3000',
      password ? `sentinel auth-pass main ${password}\n` : '',
    ].join('\n'),
  });
  const file = join(folder, 'sentinel.conf');
  const sentinel = await startServer('redis-sentinel', [file], { folder, password, tls });
  await eventually(async () =>
    /master-link-status\nok/.test(await sentinel.cli('SENTINEL', 'REPLICAS', 'main')),
  );
  const credentials = password ? `:${password}@` : '';
  const query = password ? `?sentinel_password=${password}` : '';
  const url = `redis${tls ? 's' : ''}+sentinel://${credentials}127.0.0.1:${sentinel.port}/main${query}`;
  return { master, replica, sentinel, url };
}

/** A cluster of three masters. */
export async function startCluster({ password, tls }: RedisOptions = {}) {
  const busPorts = [await freePort(), await freePort(), await freePort()].map(String);
  const members = await Promise.all(
    busPorts.map((port) =>
      startRedis({ password, tls, flags: ['--cluster-enabled', 'yes', '--cluster-port', port] }),
    ),
  );
  const firstSlots = [0, 5461, 10_922, 16_384];
  for (const [index, { cli }] of members.entries()) {
    const range = [firstSlots[index]!, firstSlots[index + 1]! - 1].map(String);
    await cli('CLUSTER', 'ADDSLOTSRANGE', ...range);
    await cli('CLUSTER', 'MEET', '127.0.0.1', String(members[0]!.port), busPorts[0]!);
  }
  for (const { cli } of members) {
    await eventually(async () => (await cli('CLUSTER', 'INFO')).includes('cluster_state:ok'));
  }
  const hosts = members.map(({ port }) => `127.0.0.1:${port}`).join(',');
  const credentials = password ? `:${password}@` : '';
  return { members, url: `redis${tls ? 's' : ''}+cluster://${credentials}${hosts}` };
}
