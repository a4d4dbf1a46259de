import type { Logger } from 'pino';
import { dropSteeredHints } from '../../catalog/index.ts';
import { followPrimaries } from '../../catalog/sources/index.ts';
import type { ZoneTable } from '../../dns/tables/index.ts';
import type { Fleet } from '../../fleet/index.ts';
import type { Endpoint } from '../../model/address.ts';
import type { Config } from '../../model/config.ts';
import type { EventSink } from '../../model/event.ts';
import type { Name } from '../../model/name.ts';
import { sameItems } from '../../model/lists.ts';
import type { Store } from '../../model/store.ts';
import type { Clock } from '../../model/time.ts';
import type { CopyStatus, OfferStatus, PeerNews, TransferTable } from '../../model/transfer.ts';
import type { DeclaredRecord } from '../../model/zone.ts';
import { placeholdersOf, type Periods, type Planned } from './contents.ts';
import { createNotifier } from './notifier.ts';
import { createOffers, type Offer } from './offers.ts';
import { createSerials } from './serials.ts';

const REFUSAL_LOG_MS = 60_000;

/** The loop's dealings with primaries and secondaries. Only `prepare` ever waits. */
export interface Transfers {
  /** Reads the copies that a configuration needs, and gives its zones with those in place. */
  prepare(config: Config, zones: ZoneTable[], served: ZoneTable[]): Promise<ZoneTable[]>;
  /** Starts the refreshes that are due, and gives `zones` again unless a copy has changed. */
  withCopies(config: Config, zones: ZoneTable[]): ZoneTable[];
  offer(planned: Planned, declared: DeclaredRecord[], periods: Periods): Offer;
  /** Adds what the last offer did, if it was of these zones, so that signing need not undo it. */
  asOffered(zones: ZoneTable[], declared: DeclaredRecord[]): DeclaredRecord[];
  /** Notifies secondaries of the last offer, once `served` says that workers answer from it. */
  announce(tables: TransferTable[], served: Promise<void>): void;
  hear(news: PeerNews[]): void;
  status(): { copies: CopyStatus[]; offers: OfferStatus[] };
  stop(): void;
}

function followedBy({ transfers = [] }: Config): Set<Name> {
  return new Set(transfers.flatMap(({ zone, primary }) => (primary ? zone : [])));
}

/** The catalog saw none of a copy's records, so it could not drop their steered hints. */
function hintsOfCopies({ config, zones }: Planned): DeclaredRecord[] {
  const followed = followedBy(config);
  if (followed.size === 0) return [];
  const hinted = zones.map((table) => ({
    name: table.name,
    table: followed.has(table.name) ? table : { ...table, hinted: [] },
  }));
  return dropSteeredHints(hinted, { names: config.names, records: [] });
}

export function createTransfers(parts: {
  directory: string;
  listeners: Endpoint[];
  store: Store;
  fleet: Fleet;
  events: EventSink;
  clock: Clock;
  log: Logger;
  isListening(): boolean;
  onWorkLeft(): void;
}): Transfers {
  const { store, fleet, events, clock, log } = parts;
  const primaries = followPrimaries(parts);
  const offerOf = createOffers(createSerials(store, fleet, clock), () => parts.onWorkLeft());
  const notifier = createNotifier(parts.listeners, clock, events);
  const counts = new Map<string, number>();
  let config: Config | undefined;
  let standing: { zones: ZoneTable[]; records: DeclaredRecord[] } | undefined;
  let added: DeclaredRecord[] = [];
  let serials = new Map<Name, number>();
  let refusalLoggedMs = -Infinity;
  let announced = false;
  let stopped = false;

  function withCopies(wanted: Config, zones: ZoneTable[]): ZoneTable[] {
    const followed = followedBy(wanted);
    if (followed.size === 0 || stopped) return zones;
    primaries.tick();
    const now = zones.map((it) => (followed.has(it.name) ? primaries.tableOf(it.name) : it));
    return sameItems(now, zones) ? zones : now;
  }

  return {
    withCopies,
    async prepare(next, zones, served) {
      await primaries.prepare(next.transfers ?? [], served);
      const now = withCopies(next, zones);
      return sameItems(now, served) ? served : now;
    },

    offer(planned, declared, periods) {
      const { zones } = planned;
      if (planned.config !== config) {
        [config, standing] = [planned.config, undefined];
        primaries.keepOnly(followedBy(config));
      }
      if (standing?.zones !== zones) {
        standing = { zones, records: [...hintsOfCopies(planned), ...placeholdersOf(planned)] };
      }
      const all = standing.records.length > 0 ? [...declared, ...standing.records] : declared;
      const offer = offerOf(planned, all, periods);
      serials = offer.serials;
      added = offer.records.slice(declared.length);
      return offer;
    },

    asOffered: (zones, declared) =>
      zones === standing?.zones ? [...declared, ...added] : declared,

    announce(tables, served) {
      if (tables.length === 0 && !announced) return;
      announced = tables.length > 0;
      const offered = serials;
      const tell = (): void => notifier.announce(stopped ? [] : tables, offered);
      // The loop reports a failure to install.
      if (parts.isListening()) served.then(tell, () => {});
    },

    hear(news) {
      for (const { zone, outcome, count, source } of news) {
        counts.set(`${zone} ${outcome}`, (counts.get(`${zone} ${outcome}`) ?? 0) + count);
        if (outcome === 'notified') primaries.refreshSoon(zone);
        else if (outcome === 'sent')
          log.info({ zone, secondary: source }, 'Transferring a zone out');
        else if (clock.monotonicMs() - refusalLoggedMs >= REFUSAL_LOG_MS) {
          refusalLoggedMs = clock.monotonicMs();
          log.warn({ zone, source }, "Refused a transfer or NOTIFY that lacked the zone's key");
        }
      }
      primaries.tick();
    },

    status: () => ({
      copies: primaries.statuses(),
      offers: (config?.transfers ?? [])
        .filter(({ secondaries }) => secondaries)
        .map(({ zone }) => ({
          zone,
          serial: serials.get(zone),
          unnotified: notifier.unnotified(zone),
          transfers: counts.get(`${zone} sent`) ?? 0,
          refusals: counts.get(`${zone} refused`) ?? 0,
        })),
    }),

    stop() {
      stopped = true;
      primaries.keepOnly(new Set());
      notifier.announce([], serials);
    },
  };
}
