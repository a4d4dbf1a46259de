import type { VNode } from 'preact';
import { useLive } from '../data/live.ts';

const SECONDS = 300;
const SIZE = 100;

/** The last five minutes of a region's load, over the band between the watermarks. */
export function Sparkline({ region }: { region: string }): VNode {
  const { history, capacity } = useLive();
  const end = history.times.at(-1) ?? 0;
  const first = history.times.findIndex((time) => time >= end - SECONDS);
  const times = history.times.slice(first);
  const loads = history.regions.find(({ name }) => name === region)?.load.slice(first) ?? [];
  const top = Math.max(1, ...loads.map((load) => load ?? 0));
  const x = (index: number): number => SIZE * (1 - (end - times[index]!) / (end - times[0]! || 1));
  const y = (load: number): number => SIZE * (1 - load / top);
  const steps = loads.map((load, index) => {
    const move = typeof loads[index - 1] === 'number' ? 'L' : 'M';
    return load === null ? '' : `${move}${x(index).toFixed(1)} ${y(load).toFixed(1)}`;
  });
  const high = y(capacity.high_watermark);
  return (
    <svg
      class="sparkline"
      viewBox={`0 0 ${SIZE} ${SIZE}`}
      preserveAspectRatio="none"
      aria-hidden="true"
    >
      <rect y={high} width={SIZE} height={y(capacity.low_watermark) - high} />
      <path class="level" d={`M0 ${high}H${SIZE}M0 ${SIZE}H${SIZE}`} />
      <path class="load" d={steps.join('')} />
    </svg>
  );
}
