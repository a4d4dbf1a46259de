// Why a name's regions and records are given or passed over. Nothing here is about another name.
import type { Snapshot } from '../../control/index.ts';
import type { SteeredTrace } from '../../dns/answer/index.ts';
import { DEFAULT_POOL } from '../../model/config.ts';
import type { ClientGroup } from '../../model/group.ts';
import { groupBy } from '../../model/lists.ts';
import { recordsByRegion } from '../../model/steered.ts';
import { listFirst } from '../../model/text.ts';
import { FAILING_OPEN } from '../../operations/index.ts';
import { overruledIn } from '../../steering/plan/index.ts';
import { describeRecord, regionReasons } from '../views/records.ts';

const VALUES_SHOWN = 3;
const WITHDRAWN =
  'Some clients have no region left for AAAA, so it is NODATA for all, and they use the A.';

function recordReasons(snapshot: Snapshot, index: number, own: number[]): string[] {
  const { records } = snapshot.config.names[index]!;
  const alike = groupBy(own, (at) => describeRecord(snapshot, index, at, own));
  alike.delete('');
  return Array.from(alike, ([reason, positions]) => {
    const values = positions.map((at) => records[at]!.value);
    return `${listFirst(VALUES_SHOWN, values)}: ${reason}`;
  });
}

export function nameReasons(
  snapshot: Snapshot,
  { name: index, choice }: SteeredTrace,
  { order, spread }: ClientGroup,
): string[] {
  const { config, plan, pools } = snapshot;
  const { records, maxAnswers, pool = DEFAULT_POOL } = config.names[index]!;
  const { serving } = plan.steering.names[index]!;
  const byRegion = recordsByRegion(records);
  const drawn = choice?.draws.map(({ region }) => region) ?? [];
  const planned = pools.get(pool)!;
  const { names, regions } = planned.positions;
  const failingOpen =
    choice && overruledIn(planned, names.indexOf(index), regions.indexOf(choice.region));
  const isStandby = (region: number): boolean =>
    byRegion.get(region)!.every((at) => records[at]!.weight === 0);
  // Regions past the last one used had no say, unless their loss is why that one is used.
  const isAll = spread || !choice || failingOpen || drawn.some(isStandby);
  const involved = isAll ? order : order.slice(0, order.indexOf(drawn.at(-1)!) + 1);

  const reasons = involved.flatMap((region) => {
    const own = byRegion.get(region)!;
    const given = choice?.draws.find((draw) => draw.region === region);
    const count = own.filter((at) => serving[at]).length;
    const isGiven = given && (!choice!.fixed || choice!.region === region);
    return [
      ...recordReasons(snapshot, index, own),
      ...regionReasons(snapshot, index, own),
      ...(isGiven && maxAnswers !== undefined && count > maxAnswers
        ? [`max_answers holds each reply to ${maxAnswers} of its ${count} records.`]
        : []),
    ].map((reason) => `${config.regions[region]!.name}: ${reason}`);
  });
  if (!choice) reasons.push(WITHDRAWN);
  if (failingOpen) reasons.push(`This client has no region left: ${FAILING_OPEN[failingOpen]}.`);
  return reasons;
}
