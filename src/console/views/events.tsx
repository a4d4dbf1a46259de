import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Event } from '../../model/event.ts';
import { useLive } from '../data/live.ts';
import { folded } from '../format.ts';
import { Heading } from '../parts/common.tsx';
import { ChoiceField, choicesOf, SearchField } from '../parts/filter.tsx';
import { Timeline } from '../parts/timeline.tsx';

const PAGE = 100;
const TYPES: Event['type'][] = ['alert', 'health', 'weight', 'drain', 'drill', 'config', 'node'];

const texts = new WeakMap<Event, string>();

/** Kept, since thousands of events are searched at every key. */
function textOf(event: Event): string {
  const { message, reason, by, node, type, region, pool, pools, address, names } = event;
  const all = [message, reason, by, node, type, region, pool, pools, address, names];
  return texts.get(event) ?? texts.set(event, folded(all.join(' '))).get(event)!;
}

export function Events({ query }: { query: URLSearchParams }): VNode {
  const [shown, setShown] = useState(PAGE);
  const type = query.get('type')?.toLowerCase();
  const sought = folded(query.get('search') ?? '');
  const matches = useLive().events.filter(
    (event) => (!type || event.type === type) && (!sought || textOf(event).includes(sought)),
  );
  return (
    <>
      <Heading
        title="Events"
        aside={
          <>
            <ChoiceField
              query={query}
              name="type"
              label="Type"
              any="All types"
              choices={choicesOf(TYPES)}
            />
            <SearchField query={query} name="search" label="Search events" />
          </>
        }
      >
        <span class="muted">Times in {Intl.DateTimeFormat().resolvedOptions().timeZone}</span>
      </Heading>
      <div class="panel">
        <Timeline events={matches.slice(0, shown)} />
      </div>
      {matches.length > shown && (
        <div class="pager">
          <button onClick={() => setShown(shown + PAGE)}>Show older events</button>
        </div>
      )}
    </>
  );
}
