import type { VNode } from 'preact';
import type { DrainView } from '../../api/index.ts';
import { drainSubject } from '../concerns.ts';
import { useLive } from '../data/live.ts';
import { isOperator, mayChange } from '../data/permissions.ts';
import { moment, NO_VALUE, percent } from '../format.ts';
import { Panel } from './common.tsx';
import { LongTable } from './long-table.tsx';

function widthOf({ address, pool, matches }: DrainView): string {
  if (!matches) return 'No longer configured';
  return address ? 'One address' : pool ? 'One pool' : 'Every pool';
}

function UndrainButton(drain: DrainView): VNode | null {
  const { open, token } = useLive();
  const { region, pool, address, address_pools = [pool] } = drain;
  if (!address_pools.every((each) => mayChange(token, each))) return null;
  const target = {
    regions: region ? [region] : [],
    pool: pool ?? undefined,
    address: address ?? undefined,
  };
  return (
    <button
      aria-label={`Lift the drain of ${drainSubject(drain)}`}
      onClick={() => open({ kind: 'undrain', ...target })}
    >
      Undrain…
    </button>
  );
}

export function Drains({ drains }: { drains: DrainView[] }): VNode | null {
  const { token } = useLive();
  if (drains.length === 0) return null;
  return (
    <Panel title="Drains">
      <LongTable
        rows={drains}
        keyOf={drainSubject}
        columns={{
          Of: drainSubject,
          Covers: widthOf,
          Done: ({ progress }) => percent(progress),
          Started: ({ started_at }) => moment(started_at),
          By: ({ by, forced }) => (forced ? `${by}, by force` : by),
          Reason: ({ reason }) => reason ?? NO_VALUE,
          ...(isOperator(token) && {
            Action: (drain: DrainView) => (
              <div class="actions">
                <UndrainButton {...drain} />
              </div>
            ),
          }),
        }}
      />
    </Panel>
  );
}
