import type { RegionIndex } from './config.ts';
import type { Coordinates } from './place.ts';

/** Clients that one routing treats alike, whatever health and load do. */
export interface ClientGroup {
  /** The only regions that may serve these clients. Unless `spread`, the first is their home. */
  order: RegionIndex[];
  /** The clients have no single home, and are split by weight. */
  spread: boolean;
  /** A rule set `order`, so not even a proxy may send these clients elsewhere. */
  fenced: boolean;
  /** Roughly how many networks the group holds: a hint at its part of the demand. At least 1. */
  size: number;
  /** The middle of those networks, where they are located. */
  centre?: Coordinates;
}

/** The groups of each routing, by its position in `Config.routings`. */
export type Groups = ClientGroup[][];
