/** Controllers that are made of several others. */
import { sameItems } from '../../src/model/lists.ts';
import type { Controller, View } from './controller.ts';
import { diceOf } from './random.ts';

type Create = (view: View) => Controller;

const MISSED_REPORTS = 0.15;
const QUERY_SKEW = 0.5;

/** Combines the parts' answers, and gives the same array until one of them changes. */
function whenChanged(combine: (parts: Float64Array[]) => Float64Array) {
  let last: { parts: Float64Array[]; shares: Float64Array } | undefined;
  return (parts: Float64Array[]): Float64Array => {
    if (!last || !sameItems(last.parts, parts)) last = { parts, shares: combine(parts) };
    return last.shares;
  };
}

/** One controller for each pool, which sees only that pool's names and reports. */
export function forEachPool(create: Create): Create {
  return (view) => {
    const poolOf = (name: number): number => view.names[name].pool ?? 0;
    const pools = [...new Set(view.names.map((_, name) => poolOf(name)))].map((pool) => {
      const names = [...view.names.keys()].filter((name) => poolOf(name) === pool);
      const classes = view.classes
        .filter(({ name }) => poolOf(name) === pool)
        .map((each) => ({ ...each, name: names.indexOf(each.name) }));
      return {
        pool,
        controller: create({ ...view, classes, names: names.map((name) => view.names[name]) }),
      };
    });
    const join = whenChanged((parts) =>
      parts.reduce((all, part) => all.map((share, at) => share + part[at])),
    );
    return {
      step: (seen) =>
        join(
          pools.map(({ pool, controller }) =>
            controller.step({
              ...seen,
              reports: seen.reports.filter((report) => (report.pool ?? 0) === pool),
              queries: () =>
                seen.queries().filter((_, at) => poolOf(view.classes[at].name) === pool),
            }),
          ),
        ),
      whatIf: pools[0].controller.whatIf,
    };
  };
}

/** Three nodes that share nothing: each counts its own queries, and misses some of the reports. */
export function onThreeNodes(create: Create): Create {
  return (view) => {
    const { roll, logNormal } = diceOf(view.size);
    const nodes = [0, 1, 2].map(() => ({
      controller: create(view),
      skews: view.classes.map(() => logNormal(QUERY_SKEW)),
    }));
    const average = whenChanged(([one, two, three]) =>
      one.map((share, at) => (share + two[at] + three[at]) / 3),
    );
    return {
      step: (seen) =>
        average(
          nodes.map(({ controller, skews }) =>
            controller.step({
              ...seen,
              reports: seen.reports.filter(() => roll() >= MISSED_REPORTS),
              queries: () => seen.queries().map((rate, at) => (rate * skews[at]) / 3),
            }),
          ),
        ),
      whatIf: nodes[0].controller.whatIf,
    };
  };
}
