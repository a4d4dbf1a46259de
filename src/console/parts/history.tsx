// Charts of the last half hour.
import type { ComponentChildren, VNode } from 'preact';
import type { HistoryView, PoolView, RegionView } from '../../api/index.ts';
import { readHistory } from '../data/history.ts';
import { LiveContext, narrowed, useLive } from '../data/live.ts';
import { usePoll } from '../data/poll.ts';
import { formatLoad, formatNumber, moment } from '../format.ts';
import { Chart, MAX_LINES } from './chart.tsx';
import { Panel, Pending } from './common.tsx';

const formatTime = (seconds: number): string => moment(seconds * 1000);

interface PoolHistoryProps {
  pool: PoolView;
  children: ComponentChildren;
}

/** Gives the charts inside it one pool's history. Its key must change with the pool. */
export function PoolHistory({ pool, children }: PoolHistoryProps): VNode {
  const live = useLive();
  const path = `v1/pools/${encodeURIComponent(pool.name)}/history`;
  const { data, error } = usePoll<HistoryView>(path, (last) =>
    readHistory(live.request, path, last),
  );
  if (!data) return <Pending error={error} />;
  return (
    <LiveContext.Provider value={{ ...narrowed(live, pool), history: data }}>
      {children}
    </LiveContext.Provider>
  );
}

/** Of one region, or else of those whose load has been highest. */
export function LoadChart({ region }: { region?: string }): VNode {
  const { history, capacity, pool } = useLive();
  const peakOf = ({ load }: HistoryView['regions'][number]): number =>
    Math.max(...load.map((ratio) => ratio ?? -1));
  const reporting = history.regions.filter(
    (past) => past.name === (region ?? past.name) && peakOf(past) >= 0,
  );
  const highest = reporting
    .toSorted((first, second) => peakOf(second) - peakOf(first))
    .slice(0, MAX_LINES);
  const lines = reporting
    .filter((past) => highest.includes(past))
    .map(({ name, load }) => ({ label: region ? 'Load' : name, values: load }));
  return (
    <Panel
      title="Load"
      aside={
        lines.length < reporting.length && (
          <span class="muted">The {MAX_LINES} regions with the highest peaks</span>
        )
      }
    >
      {lines.length > 0 ? (
        <Chart
          label={`Load of ${region ?? pool} over time, against the watermarks`}
          times={history.times}
          lines={lines}
          levels={[
            { label: 'Ceiling', value: capacity.ceiling },
            { label: 'High', value: capacity.high_watermark },
            { label: 'Low', value: capacity.low_watermark },
          ]}
          top={Math.max(1, capacity.ceiling)}
          height={230}
          formatTime={formatTime}
          formatValue={formatLoad}
        />
      ) : (
        <p class="empty">No load report has come in the last half hour.</p>
      )}
    </Panel>
  );
}

export function RegionCharts({ name, weight }: RegionView): VNode {
  const { history } = useLive();
  const past = history.regions.find((region) => region.name === name);
  return (
    <div class="stack">
      <LoadChart region={name} />
      <Panel title="Effective weight">
        {past && (
          <Chart
            label={`Effective weight of ${name} over time`}
            times={history.times}
            lines={[{ label: 'Effective weight', values: past.effective_weight }]}
            levels={[{ label: 'Full', value: weight }]}
            top={weight || 1}
            height={140}
            formatTime={formatTime}
            formatValue={formatNumber}
          />
        )}
      </Panel>
    </div>
  );
}
