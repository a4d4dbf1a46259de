import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfiguration } from '../../../src/catalog/sources/load.ts';
import { readNameServers, readNewZone } from '../../../src/cli/doctor/starter.ts';
import { makeFolder } from '../../support/folder.ts';
import { runProgram, spillway } from '../../support/program.ts';

test.each([
  ['Example.COM.', 'example.com'],
  ['bücher.example', 'xn--bcher-kva.example'],
  ['null', 'null'],
])('%s gets files that load cleanly, here and in BIND', async (typed, zone) => {
  const cwd = makeFolder();
  const { code, stdout } = await spillway(['init', typed], { cwd });
  expect(code).toBe(0);
  expect(stdout).toContain(`${zone}. IN NS ns2.${zone}.\n  ns1.${zone}. IN A 192.0.2.53\n`);
  expect(stdout).toContain('placeholders');
  expect(loadConfiguration(join(cwd, 'spillway.yaml'))).toMatchObject({
    config: { names: [{ name: `www.${zone}` }], checks: [], capacity: { enabled: true } },
    warnings: [],
  });
  const words = ['-i', 'none', '-o', '-', zone, `${zone}.zone`];
  expect((await runProgram('named-compilezone', words, { cwd })).code).toBe(0);
});

test('the health checks in the comments load when they are turned on', async () => {
  const folder = makeFolder();
  const file = join(folder, 'spillway.yaml');
  await spillway(['init', 'example.com', '--dir', folder]);
  writeFileSync(file, readFileSync(file, 'utf8').replaceAll('# health_check', 'health_check'));
  expect(loadConfiguration(file).config.checks).toHaveLength(2);
});

test('takes a folder and name servers, and gives glue only for those inside the zone', async () => {
  const folder = join(makeFolder(), "new/it's here");
  const servers = ['--ns', 'a=10.0.0.1,FD00:0::1', '--ns', 'NS.example.net.'];
  const { stdout } = await spillway(['init', 'example.com', '--dir', folder, ...servers]);
  expect(stdout).toContain(`
  example.com. IN NS a.example.com.
  example.com. IN NS ns.example.net.
  a.example.com. IN A 10.0.0.1
  a.example.com. IN AAAA fd00::1

`);
  expect(stdout).toContain(`new/it'\\''s here/spillway.yaml'`);
  expect(stdout).not.toContain('placeholders');
  expect(loadConfiguration(join(folder, 'spillway.yaml')).warnings).toEqual([]);
});

test.each(['spillway.yaml', 'example.com.zone'])('writes nothing where %s exists', async (name) => {
  const cwd = makeFolder({ [name]: 'mine' });
  const { code, stderr } = await spillway(['init', 'example.com'], { cwd });
  expect([code, stderr]).toEqual([1, expect.stringContaining(`${name} already exists`)]);
  expect(readdirSync(cwd)).toEqual([name]);
  expect(readFileSync(join(cwd, name), 'utf8')).toBe('mine');
});

test.each([
  ...['', '.', '../up', 'a/b.example', '*.example.com', 'a..example', 'a b.example', '-a.example'],
  ...['https://example.com', '10.0.0.1', 'a\n$INCLUDE x', `${'a'.repeat(64)}.example`],
  Array(4).fill('a'.repeat(62)).join('.'),
])('refuses the zone %j', (text) => {
  expect(() => readNewZone(text)).toThrow(/is not a domain name|is too long/);
});

test.each([
  ['ns1', 'needs its address'],
  ['ns1=10.0.0.256', 'is not an IP address'],
  ['ns.example.net=10.0.0.1', 'is outside example.com'],
  ['www=10.0.0.1', 'is the steered name'],
  ['10.0.0.1', 'is not a domain name'],
])('refuses the name server %s', (text, message) => {
  expect(() => readNameServers('example.com', [text])).toThrow(message);
});
