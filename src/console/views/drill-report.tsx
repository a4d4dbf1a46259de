import type { VNode } from 'preact';
import type { DrillView } from '../../api/index.ts';
import type { DrillReport as Report } from '../../model/drill.ts';
import { placeName } from '../../model/pools.ts';
import { formatDuration } from '../../model/time.ts';
import { LOCAL_SO_FAR } from '../concerns.ts';
import { useAction } from '../data/action.ts';
import { useLive } from '../data/live.ts';
import { mayChange } from '../data/permissions.ts';
import { usePoll } from '../data/poll.ts';
import { formatLoad, listed, moment, NO_VALUE } from '../format.ts';
import { Chart, MAX_LINES } from '../parts/chart.tsx';
import { Facts, Heading, Meter, Panel, Pending } from '../parts/common.tsx';
import { LongTable } from '../parts/long-table.tsx';
import { RegionLink } from '../parts/region.tsx';
import { Notice, Status } from '../parts/status.tsx';
import { Verdict } from '../parts/verdict.tsx';
import { explainLink } from '../route.ts';

const ROWS_SHOWN = 8;

const elapsed = (ms: number | null | undefined): string =>
  typeof ms === 'number' ? formatDuration(ms) : NO_VALUE;

function measured(report: Report | null, time: 'answers_moved_ms' | 'load_moved_ms'): string {
  return report?.unknown?.includes(time) ? 'Unknown' : elapsed(report?.[time]);
}

/** The drilled regions, and then those whose load rose most, or was expected to. */
function mostMovedFirst({ regions }: DrillView, { peaks }: Report): Report['peaks'] {
  const rise = ({ region, before, predicted, actual }: Report['peaks'][number]): number =>
    regions.includes(region)
      ? Number.MAX_VALUE
      : Math.max(actual ?? 0, predicted ?? 0) - (before ?? 0);
  return peaks.toSorted((first, second) => rise(second) - rise(first));
}

function Loads({ drill, report }: { drill: DrillView; report: Report }): VNode {
  const { peaks, samples } = report;
  const ofPools = useLive().pools.length > 1 && drill.pool === undefined;
  const reporting = mostMovedFirst(drill, report).filter(
    ({ before, actual }) => (before ?? actual) !== null,
  );
  const mostMoved = reporting.slice(0, MAX_LINES);
  const lines = peaks.flatMap((peak, index) =>
    mostMoved.includes(peak)
      ? [{ label: peak.region, values: samples.map(({ loads }) => loads[index] ?? null) }]
      : [],
  );
  const notes = [
    reporting.length > MAX_LINES && `The ${MAX_LINES} regions that moved most`,
    ofPools && 'The fullest pool in each region',
  ];
  return (
    <Panel title="Load during the drill" aside={notes.filter(Boolean).join('. ')}>
      {lines.length > 0 && samples.some(({ loads }) => loads.some((load) => load !== null)) ? (
        <Chart
          label="Each region's load during the drill"
          times={samples.map(({ elapsed_ms }) => elapsed_ms / 1000)}
          lines={lines}
          spanSeconds={(report.timeline.at(-1)?.elapsed_ms ?? 0) / 1000}
          levels={drill.own_ceilings ? [] : [{ label: 'Limit', value: drill.load_limit }]}
          top={Math.max(1, drill.load_limit)}
          height={240}
          formatTime={(seconds) => (seconds === 0 ? '0s' : formatDuration(seconds * 1000))}
          formatValue={formatLoad}
        />
      ) : (
        <p class="empty">No load was reported.</p>
      )}
    </Panel>
  );
}

function Evidence({ drill, report }: { drill: DrillView; report: Report }): VNode {
  return (
    <>
      <Loads drill={drill} report={report} />
      <div class="halves">
        <Panel title="Predicted and actual load">
          <LongTable
            rows={mostMovedFirst(drill, report)}
            first={ROWS_SHOWN}
            keyOf={({ region }) => region}
            columns={{
              Region: ({ region }) => <RegionLink name={region} />,
              Before: ({ before }) => formatLoad(before),
              Predicted: ({ predicted }) => formatLoad(predicted),
              Peak: ({ actual }) => (
                <span class="gauge">
                  {formatLoad(actual)}{' '}
                  <Meter
                    value={actual ?? 0}
                    limit={drill.own_ceilings ? undefined : drill.load_limit}
                  />
                </span>
              ),
            }}
          />
        </Panel>
        <Panel title="Timeline">
          <ol class="timeline brief">
            {report.timeline.map(({ elapsed_ms, message }, index) => (
              <li key={index}>
                <time>+{elapsed(elapsed_ms)}</time>
                <div>{message}</div>
              </li>
            ))}
          </ol>
        </Panel>
      </div>
      {report.answers.length > 0 && (
        <Panel title="Real queries">
          <LongTable
            first={ROWS_SHOWN}
            rows={report.answers.toSorted((first, second) => +first.moved - +second.moved)}
            keyOf={({ name, type, client }) => `${name} ${type} ${client}`}
            columns={{
              Name: ({ name, type }) => `${name} ${type}`,
              Client: ({ name, type, client }) => (
                <a href={explainLink({ name, type, client })}>{client}</a>
              ),
              'Sent to': ({ regions }) => regions.join(', '),
              Result: ({ moved }) => (
                <Status tone={moved ? 'good' : 'bad'}>{moved ? 'Moved' : 'Did not move'}</Status>
              ),
            }}
          />
        </Panel>
      )}
    </>
  );
}

export function DrillReport({ id }: { id: string }): VNode {
  const { request, token } = useLive();
  const path = `v1/drills/${encodeURIComponent(id)}`;
  const { data: drill, error, refresh } = usePoll(path, () => request<DrillView>('GET', path));
  const { busy, problem, run } = useAction();
  if (!drill) return <Pending error={error} />;
  const { report, remaining_seconds, duration_seconds } = drill;
  const running = drill.status === 'running';
  const abort = (): void => run(() => request('DELETE', path).then(refresh));
  return (
    <>
      <Heading
        title={`Drill without ${placeName(drill.pool, listed(drill.regions))}`}
        aside={
          running &&
          mayChange(token, drill.pool) && (
            <button class="danger" disabled={busy} onClick={abort}>
              Abort the drill
            </button>
          )
        }
      >
        <Verdict {...drill} />
      </Heading>
      {(problem ?? error) && <Notice tone="bad">{problem ?? error?.message}</Notice>}
      {!drill.shared && (
        <Notice tone="warn">
          <strong>This is local so far.</strong> {LOCAL_SO_FAR}
        </Notice>
      )}
      <div class="panel">
        {running && (
          <p class="gauge">
            {formatDuration(Math.ceil(remaining_seconds) * 1000)} left
            <Meter value={1 - remaining_seconds / duration_seconds} />
          </p>
        )}
        <Facts
          facts={{
            Started: moment(drill.started_at),
            'Planned for': formatDuration(duration_seconds * 1000),
            ...(drill.status === 'aborted' && {
              'Stopped after': elapsed(report?.timeline.at(-1)?.elapsed_ms),
            }),
            'Load limit': drill.own_ceilings ? "Each pool's ceiling" : formatLoad(drill.load_limit),
            'Answers moved in': measured(report, 'answers_moved_ms'),
            '90% of load moved in': measured(report, 'load_moved_ms'),
            By: drill.forced ? `${drill.by}, by force` : drill.by,
          }}
        />
        {drill.reason && <p class="muted">Reason: {drill.reason}</p>}
      </div>
      {report && report.findings.length > 0 && (
        <Panel title="Findings">
          <ul class="findings">
            {report.findings.map((finding) => (
              <li key={finding}>{finding}</li>
            ))}
          </ul>
        </Panel>
      )}
      {report ? (
        <Evidence drill={drill} report={report} />
      ) : (
        <p class="empty">The report has not reached this node.</p>
      )}
    </>
  );
}
