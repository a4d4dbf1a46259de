import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { loadConfiguration } from '../../src/catalog/sources/load.ts';
import { makeCertificates } from '../support/certificates.ts';
import { makeKey } from '../support/dnssec.ts';
import { writeConfig } from '../support/node.ts';
import { ROOT, spillway } from '../support/program.ts';

const PAGES = [
  'README.md',
  'CHANGELOG.md',
  'geoip/README.md',
  ...readdirSync(`${ROOT}docs`, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');

// A block for another program, or a scenario, starts with a comment that names its file.
const EXAMPLES = PAGES.flatMap((page) =>
  [...read(page).matchAll(/^```yaml\n(.*?)^```/gms)]
    .map(([, yaml], index) => ({ page, number: index + 1, yaml: yaml! }))
    .filter(({ yaml }) => !/^# (?!spillway\.yaml)\S+\.ya?ml\n/.test(yaml)),
);

test.each(EXAMPLES)('example $number of $page loads', async ({ yaml }) => {
  const secret = (seed: string) => Buffer.from(seed.padEnd(16).slice(0, 16)).toString('hex');
  const files: Record<string, string> = {};
  for (const [, name] of yaml.matchAll(/[_ ]env: (\w+)/g)) vi.stubEnv(name!, secret(name!));
  for (const [name] of yaml.matchAll(/[\w-]+\.(mmdb|csv)/g)) files[name] = '';
  for (const [, key, name] of yaml.matchAll(/(\w+)_file: ([\w./-]+)/g)) {
    files[name!] = key === 'ca' ? makeCertificates('example.com').ca : secret(name!);
  }
  const file = writeConfig(yaml, files);
  if (/^zones:/m.test(yaml)) writeFileSync(file, yaml);
  if (yaml.includes('keys: keys')) {
    mkdirSync(join(dirname(file), 'keys'));
    await makeKey(join(dirname(file), 'keys'), 'example.com', '-f', 'KSK');
  }
  expect(loadConfiguration(file).warnings).toEqual([]);
});

test.each(PAGES)('every link in %s leads somewhere', (page) => {
  const anchorsOf = (file: string) =>
    [...read(file).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title!
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('each command in the manual exists, with its flags', async () => {
  const flagsByCommand = new Map<string, string[]>();
  const COMMAND = /(?:`|^|^\$ )spillway ((?:dnssec )?[a-z][a-z-]*)\b([^`|#\n]*)/gm;
  for (const [, command, rest] of PAGES.map(read).join('').matchAll(COMMAND)) {
    const flags = rest!.match(/(?<= )--[a-z-]+/g) ?? [];
    flagsByCommand.set(command!, [...(flagsByCommand.get(command!) ?? []), ...flags]);
  }
  expect(flagsByCommand.get('drain')).toContain('--address');
  for (const [command, flags] of flagsByCommand) {
    const { stdout } = await spillway([...command.split(' '), '--help']);
    expect(stdout).toContain(`Usage: spillway ${command} `);
    for (const flag of flags) expect(stdout, command).toContain(` ${flag} `);
  }
});
