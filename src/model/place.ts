export interface Coordinates {
  latitude: number;
  longitude: number;
}

const EARTH_RADIUS_KM = 6371;
const RADIANS = Math.PI / 180;

/** Great-circle distance. */
export function distanceKm(from: Coordinates, to: Coordinates): number {
  const haversine =
    Math.sin(((to.latitude - from.latitude) * RADIANS) / 2) ** 2 +
    Math.cos(from.latitude * RADIANS) *
      Math.cos(to.latitude * RADIANS) *
      Math.sin(((to.longitude - from.longitude) * RADIANS) / 2) ** 2;
  return 2 * EARTH_RADIUS_KM * Math.asin(Math.min(1, Math.sqrt(haversine)));
}

/** From the middle of the earth. A sum of such vectors points at the centre of their places. */
export type Vector = [x: number, y: number, z: number];

export function unitVector({ latitude, longitude }: Coordinates): Vector {
  const [north, east] = [latitude * RADIANS, longitude * RADIANS];
  return [Math.cos(north) * Math.cos(east), Math.cos(north) * Math.sin(east), Math.sin(north)];
}

export function addVector(total: Vector, vector: Vector, weight: number): void {
  total[0] += weight * vector[0];
  total[1] += weight * vector[1];
  total[2] += weight * vector[2];
}

/** The place that a vector points at. The sum of no places has none. */
export function centreOf([x, y, z]: Vector): Coordinates | undefined {
  if (x === 0 && y === 0 && z === 0) return undefined;
  return {
    latitude: Math.atan2(z, Math.hypot(x, y)) / RADIANS,
    longitude: Math.atan2(y, x) / RADIANS,
  };
}
