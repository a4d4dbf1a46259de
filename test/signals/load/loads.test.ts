import { expect, it } from 'vitest';
import { POOL_LOADS } from '../../../src/signals/load/reports.ts';
import type { SavedState } from '../../../src/steering/plan/saved.ts';
import { member } from '../../fleet/live-member.ts';
import type { TestMember } from '../../fleet/member.ts';
import { eventually } from '../../support/wait.ts';
import { movableClock } from '../../support/clock.ts';

const NEW_REGION = { admit: 1, lumps: 0, shedCalls: 0, breaker: 'closed', ejections: 0 } as const;

it('takes the last load report from any node, dead or alive, and keeps it over a restart', async () => {
  const [one, two] = [await member('load', 'one'), await member('load', 'two')];
  const ratio = (node: typeof one) => node.loads.latest().get('tokyo')?.ratio;
  for (const [writer, reader, value] of [
    [one, two, 0.9],
    [two, one, 0.5],
    [one, two, 0.9],
  ] as const) {
    writer.loads.report('tokyo', { ratio: value });
    await eventually(() => ratio(reader) === value && ratio(writer) === value);
  }
  expect(two.loads.latest()).toBe(two.loads.latest());
  await Promise.all([one.stop(), two.stop()]);

  const newcomer = await member('load', 'three');
  await eventually(() => ratio(newcomer) === 0.9);
  const clock = movableClock(600_000);
  const alone = await member(undefined, 'two', { directory: two.store.directory, clock });
  expect(ratio(alone)).toBe(0.9);
  expect(clock.monotonicMs() - alone.loads.latest().get('tokyo')!.arrivedMs).toBeGreaterThanOrEqual(
    599_000,
  );
});

it('offers a live peer’s capacity state, or else our own from before the restart', async () => {
  const state = (keep: number): SavedState => ({
    version: 1,
    regions: [['tokyo', { ...NEW_REGION, keep, halvedMs: 0 }]],
  });
  const offered = (node: TestMember) => node.loads.fleetCapacity()?.regions[0]![1];
  const [peer, node] = [await member('capacity', 'peer'), await member('capacity', 'node')];
  expect(node.loads.fleetCapacity()).toBeUndefined();
  peer.loads.shareCapacity(state(0.25));
  await eventually(() => expect(offered(node)?.keep).toBe(0.25));

  // Once a node plans for itself, it spends no more traffic on the others' states.
  node.loads.shareCapacity(state(0.5));
  peer.loads.shareCapacity(state(0.75));
  peer.loads.report('tokyo', { ratio: 1 });
  await eventually(() => node.loads.latest().has('tokyo'));
  expect(offered(node)?.keep).toBe(0.25);
  await Promise.all([peer.stop(), node.stop()]);
  const later = await member(undefined, 'node', {
    directory: node.store.directory,
    clock: movableClock(60_000),
  });
  expect(offered(later)?.keep).toBe(0.5);
  expect(offered(later)?.halvedMs).toBeGreaterThan(59_000);
});

it('takes a region’s state from a report only if it missed earlier ones', async () => {
  const regions = (keep: number): SavedState['regions'] => [['tokyo', { ...NEW_REGION, keep }]];
  async function report(from: TestMember, ratio: number, to: TestMember[]) {
    from.loads.report('tokyo', { ratio });
    for (const node of [from, ...to])
      await eventually(() => node.loads.latest().get('tokyo')?.ratio === ratio);
  }
  const [peer, present] = [await member('missed', 'peer'), await member('missed', 'present')];
  peer.loads.shareCapacity({ version: 1, regions: regions(0.5) });
  for (const ratio of [0.75, 0.65]) await report(peer, ratio, [present]);
  const late = await member('missed', 'late');
  late.loads.shareCapacity({ version: 1, regions: regions(1) });
  await eventually(() => late.loads.latest().has('tokyo'));
  expect(late.loads.missedCapacity()).toEqual(regions(0.5));

  await report(late, 0.66, [peer, present]);
  for (const node of [peer, present, late]) expect(node.loads.missedCapacity()).toEqual([]);
});

it('misses nothing by reading several reporters’ reports together', async () => {
  const [peer, slow] = [await member('batch', 'peer'), await member('batch', 'slow')];
  for (const ratio of [0.25, 0.5]) {
    for (const reporter of ['one', 'two', 'three']) {
      peer.loads.shareCapacity({ version: 1, regions: [['tokyo', { ...NEW_REGION, keep: 0.5 }]] });
      peer.loads.report('tokyo', { ratio }, { reporter });
      peer.loads.latest();
    }
    const arrived = () => slow.store.observations(POOL_LOADS).map(({ value }) => value.ratio);
    await eventually(() => expect(arrived()).toEqual([ratio, ratio, ratio]));
    expect(slow.loads.latest().get('tokyo')).toMatchObject({ ratio, reporters: 3 });
    expect(slow.loads.missedCapacity()).toEqual([]);
  }
});
