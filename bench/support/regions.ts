export const REGIONS = [
  { name: 'tokyo', country: 'JP', latitude: 35.68, longitude: 139.69, client: '133.11.0.0/24' },
  { name: 'frankfurt', country: 'DE', latitude: 50.11, longitude: 8.68, client: '141.2.0.0/24' },
  { name: 'oregon', country: 'US', latitude: 45.84, longitude: -119.7, client: '128.223.0.0/24' },
].map((region, index) => ({
  ...region,
  A: `192.0.2.${index + 1}`,
  AAAA: `2001:db8::${index + 1}`,
}));

/** The position in `REGIONS` of the nearest one, by the haversine formula. */
export function nearestRegion(latitude: number, longitude: number): number {
  const radians = Math.PI / 180;
  const distances = REGIONS.map(
    (region) =>
      Math.sin(((latitude - region.latitude) * radians) / 2) ** 2 +
      Math.cos(latitude * radians) *
        Math.cos(region.latitude * radians) *
        Math.sin(((longitude - region.longitude) * radians) / 2) ** 2,
  );
  return distances.indexOf(Math.min(...distances));
}
