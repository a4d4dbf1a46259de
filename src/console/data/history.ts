import type { HistoryView } from '../../api/index.ts';
import type { Request } from './request.ts';

const KEPT_SECONDS = 30 * 60;
const LONGEST_STEP_SECONDS = 15;

export const NO_HISTORY: HistoryView = { times: [], regions: [] };

/** Appends newer samples. A silence, as across a restart, becomes a gap in each line. */
export function extendHistory(known: HistoryView, fresh: HistoryView): HistoryView {
  const last = known.times.at(-1) ?? Infinity;
  const gap = (fresh.times[0] ?? 0) - last > LONGEST_STEP_SECONDS ? [last + 1] : [];
  const times = [...known.times, ...gap, ...fresh.times];
  const start = times.findIndex((time) => time >= times.at(-1)! - KEPT_SECONDS);
  return {
    times: times.slice(start),
    regions: fresh.regions.map((region) => {
      const before = known.regions.find(({ name }) => name === region.name);
      const join = (field: 'load' | 'effective_weight'): (number | null)[] =>
        [
          ...(before?.[field] ?? known.times.map(() => null)),
          ...gap.map(() => null),
          ...region[field],
        ].slice(start);
      return { name: region.name, load: join('load'), effective_weight: join('effective_weight') };
    }),
  };
}

/** Asks only for what is newer than `known`. */
export async function readHistory(
  request: Request,
  path: string,
  known = NO_HISTORY,
): Promise<HistoryView> {
  const fresh = await request<HistoryView>('GET', `${path}?after=${known.times.at(-1) ?? 0}`);
  return extendHistory(known, fresh);
}
