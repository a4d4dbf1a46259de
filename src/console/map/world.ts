import { geoPath, geoProjection } from 'd3-geo';
import { feature } from 'topojson-client';
import atlas from 'world-atlas/land-110m.json';
import type { Point } from './layout.ts';

export const WORLD = { width: 1000, height: 440 };

/** Miller's projection, cut at the Bering Strait and without the poles. It wraps round sideways. */
const projection = geoProjection((longitude, latitude) => [
  longitude,
  1.25 * Math.log(Math.tan(Math.PI / 4 + 0.4 * latitude)),
])
  .rotate([-11, 0])
  .scale(WORLD.width / (2 * Math.PI))
  .translate([WORLD.width / 2, 262]);

const topology = atlas as unknown as Parameters<typeof feature>[0];

export const LAND = geoPath(projection).digits(1)(feature(topology, topology.objects.land!))!;

export function project(latitude: number, longitude: number): Point {
  const [x, y] = projection([longitude, latitude])!;
  return { x, y };
}
