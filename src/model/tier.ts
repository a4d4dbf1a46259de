import type { Endpoint } from './address.ts';

/** How a region's own proxies are set up. */
export interface TierSettings {
  /** Where other regions' proxies send the traffic that they forward here. */
  forwardAddress?: Endpoint;
}
