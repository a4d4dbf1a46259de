import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { eventually } from '../support/wait.ts';
import { movableClock } from '../support/clock.ts';
import { config, member, results } from './live-member.ts';

it('lists the nodes, and flags where they differ from us', async () => {
  const [one, two] = [await member('list', 'one'), await member('list', 'two', { version: '2' })];
  one.describe({ configDigest: 'c1', geoDigest: 'g1', keysDigest: 'k1' });
  two.describe({ configDigest: 'c2', geoDigest: 'g1', keysDigest: 'k2' });
  await eventually(() =>
    expect(one.nodes()).toMatchObject([
      { id: 'one', self: true, ageMs: 0, disagreements: [] },
      {
        id: 'two',
        vantage: 'two',
        role: 'server',
        live: true,
        configDigest: 'c2',
        disagreements: ['version', 'config', 'keys'],
      },
    ]),
  );
});

async function expectNamesakes(nodes: Awaited<ReturnType<typeof member>>[]) {
  for (const node of nodes) node.votes.cast(config, results('down'));
  for (const node of nodes) {
    await eventually(() => {
      const votes = node.votes
        .count(config)
        .verdicts.get('a')!
        .votes.filter(({ counted }) => counted);
      expect(votes.map(({ vantage }) => vantage)).toEqual(['x', 'y']);
      expect(node.nodes().find(({ self }) => self)!.disagreements).toEqual(['node-id']);
      expect(node.logged()).toContain('has the same id');
    });
  }
}

it('works with two nodes of the same id, and flags them', async () => {
  await expectNamesakes([
    await member('same', 'host', { vantage: 'x' }),
    await member('same', 'host', { vantage: 'y' }),
  ]);
});

it('does so too when one runs on a clone of the other’s disk', async () => {
  // It takes ten seconds to tell a twin from late messages, so this node's clock runs fast.
  const clock = movableClock();
  const first = await member('clone', 'host', { vantage: 'x', clock });
  const { directory } = first.store;
  // Taking the lock away puts two nodes at one path with one identity, as on cloned machines.
  for (const name of readdirSync(directory))
    if (name.startsWith('lock')) rmSync(join(directory, name));
  const second = await member('clone', 'host', { vantage: 'y', directory });
  await eventually(() => (clock.advance(500), first.nodes().length > 1));
  await expectNamesakes([first, second]);
});
