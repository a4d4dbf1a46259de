import { execFileSync } from 'node:child_process';
import { appendFileSync, chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { dig } from '../support/dig.ts';
import { ADDRESS, answerFor, threeRegions } from '../support/example.ts';
import { makeFolder } from '../support/folder.ts';
import { CLIENT, startNode, writeConfig } from '../support/node.ts';
import { freePort } from '../support/ports.ts';
import { childrenOf } from '../support/processes.ts';
import { spillway } from '../support/program.ts';
import { startStandIn } from '../support/stand-in.ts';
import { eventually } from '../support/wait.ts';
import { causing, install, isRunning, logged, NAME, WEIGHTED } from './support.ts';

const REPLACING = 'The control process ended';

test('a frozen control process is replaced, and a region that died meanwhile goes out', async () => {
  const standIn = await startStandIn();
  // A first probe that timed out would take the region out too soon.
  const node = await startNode(
    writeConfig(
      threeRegions([standIn.url]).replace('200ms', '2s').replace('threshold: 2', 'threshold: 1'),
    ),
  );
  process.kill(node.controlPid(), 'SIGSTOP');
  standIn.fail();
  expect(await answerFor(node, CLIENT.tokyo)).toBe(ADDRESS.tokyo);
  await eventually(async () => (await answerFor(node, CLIENT.tokyo)) === ADDRESS.oregon, 30_000);
  await eventually(() =>
    expect(logged(node, REPLACING)).toMatchObject([{ cause: 'it stopped responding', wait_ms: 0 }]),
  );

  // Nothing outlives the supervisor, not even what is frozen.
  const children = childrenOf(node.child.pid!);
  for (const pid of children) process.kill(pid, 'SIGSTOP');
  await node.stop('SIGKILL');
  await eventually(() => !children.some(isRunning));
});

test('while every control process crashes, DNS is answered, even by a new worker', async () => {
  const folder = makeFolder({
    'crash.cjs': `if (process.argv.at(-1).endsWith('control') && require('fs').existsSync(__dirname + '/on'))
      throw new Error('a bug');`,
  });
  const env = { NODE_OPTIONS: `--require ${join(folder, 'crash.cjs')}` };
  const node = await startNode(writeConfig(WEIGHTED), { env });
  writeFileSync(join(folder, 'on'), '');
  process.kill(node.controlPid(), 'SIGKILL');
  await eventually(() => logged(node, REPLACING).length >= 3);
  const [, second, third] = logged(node, REPLACING);
  expect([second.cause, third.cause]).toEqual(Array(2).fill('exit code 1: Error: a bug'));
  expect(third.wait_ms).toBeGreaterThanOrEqual(second.wait_ms);
  expect(node.output()).not.toMatch(/^[^{]/m);
  await expect(fetch(`${node.url}/readyz`)).rejects.toThrow();
  await causing(node, 'A DNS worker ended', () => process.kill(node.workerPids()[0], 'SIGKILL'));
  expect((await dig(node.dnsPort, '+time=20', NAME)).values).toEqual([ADDRESS.tokyo]);

  await causing(node, 'Answering DNS', () => rmSync(join(folder, 'on')));
  expect((await node.api('GET', '/v1/nodes')).body.replaced_for).toContain('a bug');
});

test('what a failed start printed cannot drive the terminal', async () => {
  const folder = makeFolder({
    'crash.cjs': `if (process.argv.at(-1).endsWith('control')) throw new Error('a \\u001b[2J bug');`,
  });
  const env = { NODE_OPTIONS: `--require ${join(folder, 'crash.cjs')}` };
  const [dns, api] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  const flags = ['--dns', dns, '--api', api, '--state-dir', folder, '--workers', '1'];
  const { stderr } = await spillway(['serve', '--config', writeConfig(WEIGHTED), ...flags], {
    env,
  });
  expect(stderr).toMatch(/^Error: a \\u001b\[2J bug\n +at /m);
  expect(stderr).not.toContain('\u001b');
});

test('a reload that runs out of memory fails, and the old zone serves', async () => {
  const config = writeConfig(WEIGHTED);
  // What Node reserves before it runs anything differs by hundreds of megabytes between builds.
  const bare = execFileSync(process.execPath, [
    '-p',
    'fs.readFileSync("/proc/self/status", "utf8")',
  ]);
  const limit = 1024 * Number(/VmData:\s+(\d+)/.exec(String(bare))![1]) + 400e6;
  const node = await startNode(config, { runner: ['prlimit', `--data=${limit}`] });
  const control = node.controlPid();
  const records = Array.from({ length: 1e6 }, (_, n) => `host-${n} TXT ${'x'.repeat(60)}${n}\n`);
  appendFileSync(join(dirname(config), 'example.com.zone'), records.join(''));
  expect((await node.api('POST', '/v1/reload')).status).toBeGreaterThanOrEqual(400);
  expect(await node.metric('spillway_config_reload_failed')).toBe(1);
  expect((await dig(node.dnsPort, 'ns1.example.com')).values).toEqual(['192.0.2.53']);
  expect(node.controlPid()).toBe(control);
});

test('a node starts from an install whose scripts were blocked, as a user with no name or home, under SIGHUPs', async () => {
  const { root, command } = install();
  rmSync(join(root, 'native/udp.node'));
  // Signals come from the moment that our first module has run.
  const program = join(root, 'dist/cli/program.js');
  writeFileSync(program, `process.kill(process.pid, 'SIGHUP');\n${readFileSync(program, 'utf8')}`);
  chmodSync(root, 0o555);
  const node = await startNode(writeConfig(WEIGHTED), {
    command,
    runner: ['unshare', '--map-user=54321', 'env', '-u', 'HOME', '-u', 'XDG_STATE_HOME'],
  }).finally(() => chmodSync(root, 0o755));
  expect(node.output()).toContain('with the native transport');
  expect((await dig(node.dnsPort, NAME)).values).toEqual([ADDRESS.tokyo]);
});
