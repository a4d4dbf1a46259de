import { jsonDigest } from '../model/digest.ts';
import type { Feed } from '../model/plan.ts';
import { OperatorError } from '../model/problem.ts';
import type { Tier, VersionedFeed } from '../model/tier.ts';

/** Proxies draw one of this many slots for each request, before any balancing policy applies. */
export const SLOTS = 10_000;

/** A feed in whole slots, which sum to `SLOTS`. */
export interface Slots {
  keep: number;
  forward: { region: string; address: string; slots: number }[];
  shed: number;
}

/** Hands out slots by rounding the running total, which leaves a drained region no stray slot. */
function slotDealer(): { take: (share: number) => number; rest: () => number } {
  let fraction = 0;
  let used = 0;
  return {
    take(share) {
      const before = used;
      fraction += share;
      used = Math.min(SLOTS, Math.round(fraction * SLOTS));
      return used - before;
    },
    rest: () => SLOTS - used,
  };
}

/** A share for a region that this tier has no address for is kept. */
export function toSlots({ peers }: Tier, feed: Feed): Slots {
  const { take, rest } = slotDealer();
  const shed = take(feed.shed);
  const forward = peers
    .map((peer) => ({
      ...peer,
      slots: take(feed.forward.find(({ region }) => region === peer.region)?.share ?? 0),
    }))
    .filter(({ slots }) => slots > 0);
  return { keep: rest(), forward, shed };
}

/** Rounds to whole slots first, so that a change too small for a proxy to act on is no change. */
export function publishFeed(feed: Feed): VersionedFeed {
  const { take, rest } = slotDealer();
  const shed = take(feed.shed) / SLOTS;
  const forward = feed.forward
    .map(({ region, share }) => ({ region, share: take(share) / SLOTS }))
    .filter(({ share }) => share > 0);
  const content = { keep: rest() / SLOTS, forward, shed };
  return { version: jsonDigest(content), ...content };
}

/** Spells any name in characters that no proxy gives a meaning to. Different names stay different. */
export function identifier(name: string): string {
  return name.replace(/[^a-z\d-]/gu, (letter) => `_${letter.codePointAt(0)?.toString(16)}_`);
}

/** A path on the proxy's host that can stand in its configuration as it is. */
export function plainPath(path: string): string {
  if (/^[\w./@+=-]+$/.test(path)) return path;
  throw new OperatorError(`The proxy needs a path of letters, digits and /._@+=-, not ${path}`);
}

/**
 * Which requests are health checks. The site's front page is one only when Spillway asks for it,
 * or a drained region would go on serving it.
 */
export function healthPaths(tier: Tier): { paths: string[]; probedRoot: boolean } {
  const probed = tier.probe_paths.filter((path) => path !== '/');
  return {
    paths: [...new Set([...tier.settings.health_paths, ...probed])],
    probedRoot: tier.probe_paths.includes('/'),
  };
}

export const PROBE_AGENT = 'spillway/';

/** A line of a configuration file, or a falsy value where a setting leaves it out. */
export type Line = string | false | undefined | 0;

export function indent(lines: Line[]): string[] {
  return lines.flatMap((line) => (line ? `    ${line}` : []));
}

export const NOTICE = '# Written by `spillway tier`, which overwrites any edit.';
