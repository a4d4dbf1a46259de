import { clamp } from '../../model/numbers.ts';

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export type Box = Point & Size;

export const LABEL_HEIGHT = 20;
const CHARACTER_WIDTH = 6.7;
const MAX_ZOOM = 5;
const SPREAD_ROUNDS = 30;
const LEADER_LENGTHS = [4, 24];
/** A bow this high at least, so that an arc between neighbours clears their markers. */
const MIN_BOW = 34;

const distance = (from: Point, to: Point): number => Math.hypot(to.x - from.x, to.y - from.y);

export const labelWidth = (text: string): number => text.length * CHARACTER_WIDTH + 12;

/** The part of the world to show: all of it, unless the regions lie close together. */
export function frame(points: Point[], world: Size): Box {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const span = (values: number[]): number => Math.max(...values) - Math.min(...values);
  const room = Math.min(world.width / span(xs), world.height / span(ys)) / 2;
  if (points.length < 2 || room < 1.5) return { x: 0, y: 0, ...world };
  const zoom = Math.min(room, MAX_ZOOM);
  const [width, height] = [world.width / zoom, world.height / zoom];
  return {
    x: clamp(Math.min(...xs) + (span(xs) - width) / 2, 0, world.width - width),
    y: clamp(Math.min(...ys) + (span(ys) - height) / 2, 0, world.height - height),
    width,
    height,
  };
}

/** Pushes points apart until they are about `gap` from each other, as two in one city need. */
export function spread(points: Point[], gap: number, { width, height }: Size): Point[] {
  const moved = points.map((point) => ({ ...point }));
  for (let round = 0; round < SPREAD_ROUNDS; round++) {
    for (const [index, point] of moved.entries()) {
      for (const other of moved.slice(index + 1)) {
        const apart = distance(point, other);
        if (apart >= gap) continue;
        // Points in the very same place part in a direction that is arbitrary, but steady.
        const heading = apart > 0 ? Math.atan2(other.y - point.y, other.x - point.x) : index;
        const push = (gap - apart) / 2;
        point.x -= push * Math.cos(heading);
        point.y -= push * Math.sin(heading);
        other.x += push * Math.cos(heading);
        other.y += push * Math.sin(heading);
      }
      point.x = clamp(point.x, gap / 2, width - gap / 2);
      point.y = clamp(point.y, gap / 2, height - gap / 2);
    }
  }
  return moved;
}

export function boxAround({ x, y }: Point, width: number, height: number): Box {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

/** Where a label could go around a marker, best first. */
export function boxesBeside({ x, y }: Point, radius: number, text: string): Box[] {
  const width = labelWidth(text);
  // prettier-ignore
  const sides = [[0, 1], [0, -1], [1, 0], [-1, 0], [0.8, 1], [-0.8, 1], [0.8, -1], [-0.8, -1]] as const;
  return LEADER_LENGTHS.flatMap((leader) => {
    const [across, down] = [radius + leader + width / 2, radius + leader + LABEL_HEIGHT / 2];
    return sides.map(([right, below]) =>
      boxAround({ x: x + right * across, y: y + below * down }, width, LABEL_HEIGHT),
    );
  });
}

export function nearestIn(box: Box, { x, y }: Point): Point {
  return { x: clamp(x, box.x + 4, box.x + box.width - 4), y: clamp(y, box.y, box.y + box.height) };
}

export function isInside(box: Box, { width, height }: Size): boolean {
  return box.x >= 0 && box.y >= 0 && box.x + box.width <= width && box.y + box.height <= height;
}

/** Adds to `taken` the first choice that is on the map and covers nothing, if there is one. */
export function claim(choices: Box[], taken: Box[], map: Size): Box | undefined {
  const overlap = (one: Box, other: Box): boolean =>
    one.x < other.x + other.width &&
    other.x < one.x + one.width &&
    one.y < other.y + other.height &&
    other.y < one.y + one.height;
  const box = choices.find((one) => isInside(one, map) && !taken.some((it) => overlap(one, it)));
  if (box) taken.push(box);
  return box;
}

export interface Arc {
  path: string;
  /** Where the arrowhead goes, with its heading in degrees. */
  tip: Point & { angle: number };
  /** Points along it for a label, best first. */
  stops: Point[];
}

/**
 * A bow that stops `clearance` short of its target. It goes the short way round the world, so one
 * that crosses the Pacific has two pieces: one leaves the map, and one enters at the other edge.
 */
export function arcsBetween(from: Point, to: Point, worldWidth: number, clearance: number): Arc[] {
  const turn = Math.round((from.x - to.x) / worldWidth) * worldWidth;
  return [...new Set([0, turn])].map((shift) => {
    const start = { x: from.x - shift, y: from.y };
    const end = { x: to.x + turn - shift, y: to.y };
    // Both directions bow upwards, by different amounts so that they stay apart.
    const bow = Math.max(0.22, MIN_BOW / distance(start, end)) * (end.x > start.x ? 1 : -1.6);
    const control = {
      x: (start.x + end.x) / 2 + (end.y - start.y) * bow,
      y: Math.max(0, (start.y + end.y) / 2 - (end.x - start.x) * bow),
    };
    const heading = Math.atan2(end.y - control.y, end.x - control.x);
    const tip = {
      x: end.x - clearance * Math.cos(heading),
      y: end.y - clearance * Math.sin(heading),
    };
    const along = (part: number, axis: 'x' | 'y'): number =>
      (1 - part) ** 2 * start[axis] + 2 * part * (1 - part) * control[axis] + part ** 2 * tip[axis];
    return {
      path: `M${start.x} ${start.y}Q${control.x} ${control.y} ${tip.x} ${tip.y}`,
      tip: { ...tip, angle: (heading * 180) / Math.PI },
      stops: [0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8].map((part) => ({
        x: along(part, 'x'),
        y: along(part, 'y'),
      })),
    };
  });
}
