import { sum } from '../../src/model/numbers.ts';
import type { ClientClass, View } from './controller.ts';
import { luckOf, type Dice } from './random.ts';
import { STEP_S, type World } from './world.ts';

/** One cache of a big resolver, which holds one answer for all its clients. */
interface Lump {
  of: ClientClass;
  part: number;
  /** A position in the answers. */
  held: number;
  id: number;
}

function draw(shares: Float64Array, { start, order }: ClientClass, luck: number): number {
  let at = start;
  while (at < start + order.length - 1 && (luck -= shares[at]) >= 0) at++;
  return at;
}

/**
 * `follow` takes each step's answers, and `followed` is then what traffic does. Small resolvers
 * follow over one TTL, big ones in lumps, some clients far later, and connections as they end.
 */
export function createCaches({ resolvers, names, places }: World, { classes }: View, dice: Dice) {
  const base = Float64Array.from(classes.flatMap((each) => each.base));
  const sizes = Array.from({ length: 40 }, (_, rank) => (rank + 1) ** -resolvers.zipf);
  const partsAt = places.map(() =>
    sizes.slice(0, 5).flatMap((size) => {
      const shards = dice.roll() < resolvers.noEcs ? resolvers.shards : 0;
      return Array<number>(shards).fill(size / sum(sizes) / shards);
    }),
  );
  const fluidAt = partsAt.map((parts) => 1 - sum(parts));
  const lumped = new Float64Array(base.length);
  // By name, and then by step of its TTL: the lumps that ask again.
  const due = names.map(({ ttl }) => Array.from({ length: ttl / STEP_S }, (): Lump[] => []));
  for (const of of classes) {
    for (const part of partsAt[of.place]) {
      const held = draw(base, of, dice.roll());
      lumped[held] += part;
      dice.pick(due[of.name]).push({ of, part, held, id: Math.floor(dice.roll() * 2 ** 31) });
    }
  }
  const [cached, stale, resolved, connected, followed] = Array.from({ length: 5 }, () =>
    base.slice(),
  );
  const staleRate = 1 - Math.exp(-STEP_S / resolvers.staleS);
  const history: Float64Array[] = [];

  /** Connections to a dead region break, and are opened again wherever the answers point. */
  function reconnect({ start, order }: ClientClass, alive: number[]): void {
    let [broken, lacking] = [0, 0];
    order.forEach((region, rank) => {
      const surplus = connected[start + rank] - resolved[start + rank];
      if (alive[region] === 0 && surplus > 0) {
        broken += surplus;
        connected[start + rank] -= surplus;
      } else lacking += Math.max(0, -surplus);
    });
    for (let at = start; lacking > 0 && at < start + order.length; at++) {
      connected[at] += (broken * Math.max(0, resolved[at] - connected[at])) / lacking;
    }
  }

  /** By class: how many leading regions it has ever been sent to. The rest need no work. */
  const reach = new Uint8Array(classes.length);
  function extendReach(shares: Float64Array): void {
    classes.forEach(({ start, order }, each) => {
      for (let rank = reach[each]; rank < order.length; rank++)
        if (shares[start + rank] > 0) reach[each] = rank + 1;
    });
  }
  extendReach(base);

  function follow(shares: Float64Array, alive: number[]): void {
    const step = history.push(shares) - 1;
    if (shares !== history[step - 1]) extendReach(shares);
    for (const slots of due) {
      for (const lump of slots[step % slots.length]) {
        lumped[lump.held] -= lump.part;
        lump.held = draw(shares, lump.of, luckOf(lump.id, step));
        lumped[lump.held] += lump.part;
      }
    }
    const anyDead = alive.includes(0);
    const staleShare = resolvers.stale;
    for (let index = 0; index < classes.length; index++) {
      const each = classes[index];
      const { sticky, stickyS } = names[each.name];
      const ttlSteps = due[each.name].length;
      const expired = step < ttlSteps ? base : history[step - ttlSteps];
      const end = each.start + reach[index];
      for (let at = each.start; at < end; at++) {
        cached[at] += (shares[at] - expired[at]) / ttlSteps;
        stale[at] += staleRate * (shares[at] - stale[at]);
        const obedient = fluidAt[each.place] * cached[at] + lumped[at];
        resolved[at] = obedient + staleShare * (stale[at] - obedient);
        connected[at] += (STEP_S / stickyS) * (resolved[at] - connected[at]);
      }
      if (anyDead && sticky > 0) reconnect(each, alive);
      for (let at = each.start; at < end; at++)
        followed[at] = resolved[at] + sticky * (connected[at] - resolved[at]);
    }
  }
  return { follow, followed, reach };
}
