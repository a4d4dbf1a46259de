import { MEMBERS } from '../../src/fleet/members.ts';
import { joinFleet, type FleetOptions } from '../../src/fleet/membership.ts';
import { trackVotes, VOTES } from '../../src/signals/health/votes.ts';
import { LOAD_TOPICS, trackLoads } from '../../src/signals/load/loads.ts';

export const MEMBER_TOPICS = [MEMBERS, VOTES, ...LOAD_TOPICS];

/** A server that is its own vantage. */
export const serverNamed = (nodeId: string) =>
  ({ nodeId, vantage: nodeId, version: '1', role: 'server' }) as const;

export type TestMember = ReturnType<typeof joinWithSignals>;

/** A member that votes and takes load reports, with no prober, planner or timer. */
export function joinWithSignals(options: FleetOptions) {
  const fleet = joinFleet(options);
  const votes = trackVotes({ ...options, fleet });
  const loads = trackLoads({ ...options, fleet });
  const tick = () => {
    fleet.tick();
    votes.renew();
  };
  return { ...fleet, votes, loads, tick };
}
