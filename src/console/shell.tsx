import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { formatDuration } from '../model/time.ts';
import { allConcerns } from './attention.ts';
import { useEvents } from './data/events.ts';
import { LiveContext, takeSnapshot, type Snapshot, type Task } from './data/live.ts';
import { isOperator } from './data/permissions.ts';
import { usePoll } from './data/poll.ts';
import type { Session } from './data/session.ts';
import { moment } from './format.ts';
import { Brand, Pending } from './parts/common.tsx';
import { Icon, Status } from './parts/status.tsx';
import { useRoute, type Route } from './route.ts';
import { DrillReport } from './views/drill-report.tsx';
import { Drills } from './views/drills.tsx';
import { Events } from './views/events.tsx';
import { Explain } from './views/explain.tsx';
import { Manifests } from './views/manifests.tsx';
import { Names } from './views/names.tsx';
import { Nodes } from './views/nodes.tsx';
import { Overview } from './views/overview.tsx';
import { Pool } from './views/pool.tsx';
import { Pools } from './views/pools.tsx';
import { Region } from './views/region.tsx';
import { TaskDialog } from './views/task-dialog.tsx';
import { hasZoneState, Zones } from './views/zones.tsx';

const STALE_MS = 8000;

const TABS = Object.entries({
  '': 'Overview',
  pools: 'Pools',
  names: 'Names',
  explain: 'Explain',
  drills: 'Drills',
  manifests: 'Manifests',
  zones: 'Zones',
  nodes: 'Nodes',
  events: 'Events',
});

/** A view of what the estate does not use has no tab. */
function isUsed(view: string, data?: Snapshot): boolean {
  if (view === 'pools' || view === 'manifests') return !!data?.[view].length;
  return view !== 'zones' || (!!data && hasZoneState(data.fleet));
}

function View({ view, item, query }: Route): VNode {
  if (view === 'regions' && item) return <Region key={item} name={item} query={query} />;
  if (view === 'pools') return item ? <Pool key={item} name={item} /> : <Pools query={query} />;
  if (view === 'names') return <Names query={query} />;
  if (view === 'manifests') return <Manifests />;
  if (view === 'zones') return <Zones />;
  if (view === 'explain') return <Explain query={query} />;
  if (view === 'drills') return item ? <DrillReport key={item} id={item} /> : <Drills />;
  if (view === 'nodes') return <Nodes />;
  if (view === 'events') return <Events query={query} />;
  return <Overview query={query} />;
}

/** Counts by itself, so that a node that hangs is noticed as soon as one that refuses. */
function useOverdue(takenMs: number | undefined): boolean {
  const [overdue, setOverdue] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setOverdue(takenMs), STALE_MS);
    return () => clearTimeout(timer);
  }, [takenMs]);
  return takenMs !== undefined && (overdue === takenMs || Date.now() - takenMs > STALE_MS);
}

function StaleBanner({ takenMs, cause }: { takenMs: number; cause: string }): VNode {
  const [nowMs, setNowMs] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNowMs(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <div class="stale-banner">
      <Icon tone="warn" />
      <span role="alert">
        <strong>This data is stale.</strong> {cause} What you see is from {moment(takenMs)}.
      </span>
      <span class="age">{formatDuration(Math.ceil((nowMs - takenMs) / 1000) * 1000)} old</span>
    </div>
  );
}

interface ShellProps {
  session: Session;
  logOut: (problem?: string) => void;
}

export function Shell({ session, logOut }: ShellProps): VNode {
  const { secret, request } = session;
  const route = useRoute();
  const { data, error, refresh } = usePoll<Snapshot>('', (last) => takeSnapshot(request, last));
  const events = useEvents(secret);
  const [task, open] = useState<Task>();
  const main = useRef<HTMLElement>(null);
  const stale = useOverdue(data?.takenMs) || error !== undefined;
  const concerns = useMemo(() => (data ? allConcerns(data) : []), [data]);
  const summary = stale ? 'Stale data' : concerns[0]?.title;
  const { token } = data ?? session;
  const operator = isOperator(token);
  const place = `${route.view}/${route.item}`;
  const lastPlace = useRef(place);
  const tab = route.view === 'regions' ? '' : route.view;

  useEffect(() => {
    if (error?.status === 401) logOut('The token no longer works.');
  }, [error]);
  useEffect(() => {
    document.title = summary && !document.hidden ? `Spillway: ${summary}` : 'Spillway';
    return () => void (document.title = 'Spillway');
  }, [summary, document.hidden]);
  // A dialog belongs to the view that opened it, and to the role that could.
  useLayoutEffect(() => open(undefined), [place, route.query.toString(), operator]);
  // As after a real page load, the keyboard goes on from the top of the new view.
  useEffect(() => {
    if (lastPlace.current === place) return;
    lastPlace.current = place;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [place]);

  return (
    <>
      <button class="skip" onClick={() => main.current?.focus()}>
        Skip to content
      </button>
      <header class="top">
        <Brand />
        <nav aria-label="Views">
          {TABS.filter(([view]) => isUsed(view, data)).map(([view, label]) => (
            <a key={view} href={`#/${view}`} aria-current={view === tab ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <div class="account">
          {data && <Status tone={stale ? 'warn' : 'good'}>{stale ? 'Stale' : 'Live'}</Status>}
          <span class="muted who">{operator ? token.name : `${token.name} (read only)`}</span>
          <button onClick={() => logOut()}>Log out</button>
        </div>
      </header>
      {data && stale && (
        <StaleBanner takenMs={data.takenMs} cause={error?.message ?? 'No update has arrived.'} />
      )}
      <main ref={main} tabIndex={-1} class={stale ? 'stale' : undefined}>
        {data ? (
          <LiveContext.Provider
            value={{ ...data, events, concerns, stale, request, refresh, open }}
          >
            <View {...route} />
            {task && <TaskDialog task={task} onClose={() => open(undefined)} />}
          </LiveContext.Provider>
        ) : (
          <Pending error={error} />
        )}
      </main>
      <footer>
        {data && <span>As seen by node {data.fleet.nodes.find(({ self }) => self)?.id}</span>}
        <a href="https://db-ip.com" rel="noreferrer" target="_blank">
          IP Geolocation by DB-IP
        </a>
        <span>Map from Natural Earth</span>
        <a href="licenses.txt">Licences</a>
      </footer>
    </>
  );
}
