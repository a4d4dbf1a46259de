// A reverse proxy on this machine connects from loopback too, and may add nothing to a request. Linux
// can say whose connection it is.
import { readFileSync } from 'node:fs';
import { readdir, readFile, readlink } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { coalesce, createQueue } from '../model/queue.ts';
import { createBreather } from '../system/breathe.ts';

const PROXY_PROGRAM =
  /^(nginx|openresty|haproxy|envoy|caddy|traefik|apache2|httpd|lighttpd|varnishd|cache-main|squid|stunnel4?|socat|docker-proxy|cloudflared|ngrok|systemd-socket-)$/;
/** For a node that is not shown other users' processes, as under the shipped systemd unit. */
const PROXY_USER =
  /^(?:www-data|nginx|haproxy|envoy|caddy|traefik|apache|http|stunnel4?):[^:]*:(\d+)/gm;

interface Proxy {
  pid: string;
  parent: string;
  user: string;
}

const read = (file: string): Promise<string> => readFile(file, 'latin1').catch(() => '');

/** Through the thread pool, each of these would wait for several turns of a busy event loop. */
function programOf(pid: string): string {
  try {
    return readFileSync(`/proc/${pid}/comm`, 'latin1').trim();
  } catch {
    return '';
  }
}

async function findProxies(pids: string[]): Promise<Proxy[]> {
  const found: Proxy[] = [];
  const breathe = createBreather();
  for (const pid of pids) {
    await breathe();
    if (!PROXY_PROGRAM.test(programOf(pid))) continue;
    const status = await read(`/proc/${pid}/status`);
    const [, parent = '', user = ''] = /^PPid:\s+(\d+).*^Uid:\s+\d+\s+(\d+)/ms.exec(status) ?? [];
    found.push({ pid, parent, user });
  }
  // A master, which is often root's, leaves the connections to its workers.
  return found.filter(
    ({ pid, user }) => !found.some((it) => it.parent === pid && it.user !== user),
  );
}

/** The other end of a connection from this machine. */
async function findPeer({
  remotePort,
  localPort,
}: Socket): Promise<{ user: string; inode: string }[]> {
  const portOf = (address = ''): number => parseInt(address.split(':')[1]!, 16);
  const tables = await Promise.all(['/proc/net/tcp', '/proc/net/tcp6'].map(read));
  return tables
    .flatMap((table) => table.split('\n').map((line) => line.trim().split(/\s+/)))
    .filter(([, from, to]) => portOf(from) === remotePort && portOf(to) === localPort)
    .map((fields) => ({ user: fields[7]!, inode: fields[9]! }));
}

/** Where its descriptors are hidden from us, it may hold any socket of its user. */
async function mayHold({ pid }: Proxy, inode: string): Promise<boolean> {
  const folder = `/proc/${pid}/fd`;
  let isHidden = false;
  function note({ code }: NodeJS.ErrnoException): never[] {
    isHidden ||= code === 'EACCES';
    return [];
  }
  const names = await readdir(folder).catch(note);
  const links = await Promise.all(names.map((name) => readlink(`${folder}/${name}`).catch(note)));
  // Those of a process that has ended are hidden too, and it has no command line.
  return isHidden
    ? (await read(`/proc/${pid}/cmdline`)) !== ''
    : links.includes(`socket:[${inode}]`);
}

/** It reads the name of every process, so connections that wait together share one look. */
const lookForProxies = coalesce(createQueue(), async () => {
  const pids = (await readdir('/proc').catch((): string[] => [])).filter(Number);
  const proxies = await findProxies(pids);
  const accounts = pids.includes('1') ? '' : await read('/etc/passwd');
  return { proxies, proxyUsers: Array.from(accounts.matchAll(PROXY_USER), ([, user]) => user) };
});

async function lookUp(socket: Socket): Promise<boolean> {
  const { proxies, proxyUsers } = await lookForProxies();
  if (proxies.length + proxyUsers.length === 0) return false;
  for (const { user, inode } of await findPeer(socket)) {
    if (proxyUsers.includes(user)) return true;
    for (const proxy of proxies)
      if (proxy.user === user && (await mayHold(proxy, inode))) return true;
  }
  return false;
}

const known = new WeakMap<Socket, Promise<boolean>>();

/** It is worked out once for each connection, and is false where the system does not tell. */
export function isHeldByProxy(socket: Socket): Promise<boolean> {
  if (!known.has(socket)) known.set(socket, lookUp(socket));
  return known.get(socket)!;
}
