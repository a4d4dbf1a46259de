import type { VNode } from 'preact';
import type { RegionView } from '../../api/index.ts';
import { placeName } from '../../model/pools.ts';
import { probeWords } from '../concerns.ts';
import { useLive } from '../data/live.ts';
import { covers, mayChange } from '../data/permissions.ts';
import { formatLoad, formatNumber, loadRange, NO_VALUE, percent } from '../format.ts';
import { explainLink, regionLink } from '../route.ts';
import { Meter } from './common.tsx';
import { Status } from './status.tsx';

export function RegionLink({ name }: { name: string }): VNode {
  return <a href={regionLink(name)}>{name}</a>;
}

export function loadText({ load }: RegionView): string {
  if (!load) return 'No reports';
  return load.stale ? `${formatLoad(load.ratio)} (stale)` : formatLoad(load.ratio);
}

export function weightText(of: Pick<RegionView, 'weight' | 'effective_weight'>): string {
  return of.weight === 0
    ? 'Standby'
    : `${formatNumber(of.effective_weight)} of ${formatNumber(of.weight)}`;
}

export function hasFreshLoad({ load }: Pick<RegionView, 'load'>): boolean {
  return load?.stale === false;
}

export function Survivable(region: Pick<RegionView, 'survivable' | 'load'>): VNode {
  if (region.survivable === null) return <span class="muted">Being worked out</span>;
  if (!region.survivable) return <Status tone="warn">Not survivable</Status>;
  // Every client would keep a region, but nothing says whether that region could take them.
  if (!hasFreshLoad(region)) return <span class="muted">Load unknown</span>;
  return <Status tone="good">Survivable</Status>;
}

/** The range of the fullest other region's load, were this one lost. */
export function AfterLoss({ after_loss }: Pick<RegionView, 'after_loss'>): VNode {
  if (!after_loss) return <span class="muted">{NO_VALUE}</span>;
  return (
    <span>
      {loadRange(after_loss.predicted_low, after_loss.predicted_high)}{' '}
      <span class="muted whole">in {after_loss.region}</span>
    </span>
  );
}

export function Votes({ votes, checks }: Pick<RegionView, 'votes' | 'checks'>): VNode {
  if (votes.length === 0) {
    return <span class="muted">{checks.total === 0 ? 'No health checks' : 'No votes yet'}</span>;
  }
  return (
    <span class="inline-list">
      {votes.map(({ vantage, up, down }) => (
        <Status key={vantage} tone={down > 0 ? 'bad' : up > 0 ? 'good' : 'planned'}>
          {vantage}:{' '}
          {down > 0 ? (up > 0 ? `${down} of ${down + up} down` : 'down') : up ? 'up' : 'abstains'}
        </Status>
      ))}
    </span>
  );
}

export function Failures(region: Pick<RegionView, 'failures'>): VNode {
  return (
    <>
      {probeWords(region).map((words) => (
        <p key={words} class="failure">
          {words}
        </p>
      ))}
    </>
  );
}

/** Says that shares are those of no one client. */
export function MeanNote({ spill_weighed_by }: Pick<RegionView, 'spill_weighed_by'>): VNode {
  const { pools, pool } = useLive();
  const name = pools.find((each) => each.name === pool)?.names[0] ?? '';
  return (
    <p class="muted">
      Shares are a mean over a region's clients, weighed by{' '}
      {spill_weighed_by === 'traffic' ? 'their queries' : 'their number of networks'}.{' '}
      <a href={explainLink({ name })}>Explain one client</a>
    </p>
  );
}

/** Where the clients whose home this is are sent. */
export function Shares({ name, spill }: Pick<RegionView, 'name' | 'spill'>): VNode {
  const kept = 1 - spill.reduce((sum, { share }) => sum + share, 0);
  const shares = [...(kept > 0.001 ? [{ region: name, share: kept }] : []), ...spill];
  return (
    <ul class="shares">
      {shares.map(({ region, share }) => (
        <li key={region}>
          <span>
            {region === name ? 'Stay in' : '→'} <RegionLink name={region} />
          </span>
          <Meter value={share} />
          <strong>{percent(share)}</strong>
        </li>
      ))}
    </ul>
  );
}

/** For a region, or on a pool's page for that pool in it. Drains stack, so each lifts only its own. */
export function DrainButtons({ name, address }: { name?: string; address?: string }): VNode | null {
  const { token, open, drains, pool } = useLive();
  if (!address && !mayChange(token, pool)) return null;
  const drain = drains.find((each) =>
    address
      ? each.address === address
      : each.pool === (pool ?? null) &&
        [each, ...each.renamed_to].some(({ region }) => region === name),
  );
  const target = name ? { regions: [name], pool } : { regions: [], address };
  const button = (kind: 'drain' | 'undrain', label: string): VNode => (
    <button
      aria-label={`${label} ${address ?? placeName(pool, name!)}`}
      onClick={() => open({ kind, ...target })}
    >
      {label}…
    </button>
  );
  return (
    <>
      {(!drain || drain.progress < 1) && button('drain', 'Drain')}
      {drain && button('undrain', 'Undrain')}
    </>
  );
}

export function RehearseButtons({ regions }: { regions: string[] }): VNode | null {
  const { token, open, pool } = useLive();
  if (!covers(token, pool)) return null;
  return (
    <>
      <button onClick={() => open({ kind: 'what-if', regions, pool })}>What if…</button>
      {mayChange(token, pool) && (
        <button onClick={() => open({ kind: 'drill', regions, pool })}>Run a drill…</button>
      )}
    </>
  );
}
