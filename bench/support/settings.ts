// What the benchmarks of large estates write their configurations with.
import { times } from './estate.ts';

export const yamlOf = (settings: object): string =>
  Object.entries(settings)
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}\n`)
    .join('');

/** Regions from `r0` on, all round the world, and steered by load. */
export function worldOf(regions: number, random: () => number) {
  return {
    slow_start: 0,
    capacity_aware_reweight: { enabled: true },
    regions: Object.fromEntries(
      times(regions, (at) => [
        `r${at}`,
        { latitude: random() * 100 - 40, longitude: (((at * 360) / regions + 5) % 360) - 180 },
      ]),
    ),
  };
}
