import { expect, it } from 'vitest';
import { NOT_PROBED } from '../../../src/signals/health/ballots.ts';
import { config, member, results } from '../../fleet/live-member.ts';
import { eventually } from '../../support/wait.ts';
import { movableClock } from '../../support/clock.ts';

it('counts our own first round at once, and is not cut off when it has no fleet', async () => {
  const node = await member(undefined, 'one');
  node.votes.cast(config, results('down'));
  const health = node.votes.count(config);
  expect(health).toMatchObject({ down: new Set(['a']), cutOff: false });
  node.tick();
  expect(node.votes.count(config)).toBe(health);
});

it('never counts the votes of a dead peer, or of its run before a restart', async () => {
  const peer = await member('dead', 'peer');
  peer.votes.cast(config, results('down'));
  await eventually(() => peer.store.status().redis === 'connected');
  await peer.stop();

  const clock = movableClock();
  const node = await member('dead', 'node', { clock });
  const votes = () => node.votes.count(config).verdicts.get('a')!.votes;
  await eventually(() =>
    expect(votes()).toEqual([{ vantage: 'peer', state: 'down', counted: false }]),
  );
  clock.advance(6000);
  expect(node.votes.count(config).cutOff).toBe(true);

  const again = await member('dead', 'peer', { directory: peer.store.directory });
  await eventually(() => votes().length === 0 && !node.votes.count(config).cutOff);
  again.votes.cast(config, results('down'));
  await eventually(() => node.votes.count(config).down.has('a'));
});

it('raises no alarm over a check that is only coming or going, while no peer can vote', async () => {
  const peer = await member('restart', 'peer');
  peer.votes.cast(config, results('up'));
  await eventually(() => peer.store.status().redis === 'connected');
  await peer.stop();
  const node = await member('restart', 'node');
  await eventually(() => node.votes.count(config).unknown.has('a'));
  expect(node.votes.count(config).unwatched).toEqual(new Set());
  node.votes.cast(config, new Map([['a', NOT_PROBED]]));
  expect(node.votes.count(config).unwatched).toEqual(new Set());
  node.votes.cast(config, new Map([['a', { state: 'unknown', detail: 'no descriptor' }]]));
  expect(node.votes.count(config).unwatched).toEqual(new Set(['a']));
});
