import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ADDRESS, answerFor, FRANKFURT, threeRegions, TOKYO } from '../support/example.ts';
import { makeFolder } from '../support/folder.ts';
import { startLocalNode } from '../support/local-node.ts';
import { apiClient, CACHE, CLIENT, TOKEN, writeConfig } from '../support/node.ts';
import { freePort } from '../support/ports.ts';
import { runProgram, SPILLWAY, startProgram, untilReady } from '../support/program.ts';
import { eventually } from '../support/wait.ts';

/** Each spoils and then mends a small file system at $DISK, which only the node's namespace has. */
const FAULTS = {
  'read-only': ['mount -o remount,ro,bind "$DISK"', 'mount -o remount,rw,bind "$DISK"'],
  'without free inodes': [
    'n=0; while touch "$DISK/fill$n" 2>/dev/null; do n=$((n+1)); done',
    'rm "$DISK"/fill*',
  ],
};

it.concurrent.each(Object.entries(FAULTS))(
  'starts on a state folder that is %s, keeps its drains, and takes new ones once it is mended',
  async (_, [spoil, mend]) => {
    const config = writeConfig(threeRegions());
    const earlier = await startLocalNode(config);
    await earlier.api('POST', `/v1/regions/${TOKYO}/drain`, {});
    await earlier.stop();

    const [dnsPort, apiPort] = [await freePort(), await freePort()];
    const env = { DISK: makeFolder(), SAVED: earlier.stateDirectory };
    const script = `set -e; mount -t tmpfs -o nr_inodes=100 none "$DISK"
      cp -r "$SAVED" "$DISK/state"; ${spoil}; exec "$@"`;
    const server = startProgram(
      'unshare',
      [
        ...['--map-root-user', '--mount', 'sh', '-c', script, 'sh', process.execPath, SPILLWAY],
        ...['serve', '--config', config, '--state-dir', join(env.DISK, 'state'), '--workers', '1'],
        ...['--cache-dir', CACHE, '--dns', `127.0.0.1:${dnsPort}`, '--api', `127.0.0.1:${apiPort}`],
      ],
      { env },
    );
    const url = `http://127.0.0.1:${apiPort}`;
    const { api } = apiClient(url);
    await untilReady(server, async () => (await fetch(`${url}/readyz`)).ok);
    const drain = () => api('POST', `/v1/regions/${FRANKFURT}/drain`, {});

    expect(await answerFor({ dnsPort }, CLIENT.tokyo)).toBe(ADDRESS.oregon);
    expect((await drain()).status).toBe(507);
    expect(await answerFor({ dnsPort }, CLIENT.frankfurt)).toBe(ADDRESS.frankfurt);
    expect((await api('GET', '/v1/nodes')).body.state_writable).toBe(false);
    // Its namespace hides whose sockets other tests' proxies hold, so it may take this call for theirs.
    const metrics = await fetch(`${url}/metrics`, {
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    expect(await metrics.text()).toContain('spillway_store_writable 0');
    await eventually(() => expect(server.output()).toContain('The state folder cannot be written'));

    const inside = [
      '--target',
      `${server.child.pid}`,
      '--user',
      '--mount',
      '--preserve-credentials',
    ];
    expect(await runProgram('nsenter', [...inside, 'sh', '-c', mend!], { env })).toMatchObject({
      code: 0,
    });
    await eventually(async () => (await drain()).status === 200);
    expect(await answerFor({ dnsPort }, CLIENT.frankfurt)).toBe(ADDRESS.oregon);
    await server.stop();
  },
);
