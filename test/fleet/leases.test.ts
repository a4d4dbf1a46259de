import { it } from 'vitest';
import { simulateLeases } from './lease-simulation.ts';
import { playSeeds } from './seeds.ts';

const SEEDS = Number(process.env.SPILLWAY_TEST_SEEDS ?? 40);

it(`loses no member and brings none back, over ${SEEDS} seeds`, { timeout: SEEDS * 1500 }, () =>
  playSeeds(SEEDS, simulateLeases),
);
