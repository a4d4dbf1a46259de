import { performance } from 'node:perf_hooks';
import { answer, createResponder, foreseeClients, readPoolAnswers } from '../answer/index.ts';
import type { Batch } from '../answer/index.ts';
import type { Tables } from '../tables/index.ts';
import { mayBeFromPeer, PeerDesk } from './peers.ts';
import { isListed, readProxyHeader } from './proxy-protocol.ts';
import { describeQuery, type Findings } from './query-log.ts';
import { emptyCounts, type Report } from './report.ts';
import { DATAGRAM_BYTES } from './udp-sizes.ts';

/** What a worker's transports share: the way from a query's bytes to `answer`. */
export class Dispatcher {
  readonly responder = createResponder(Math.floor(Math.random() * 2 ** 31));
  readonly counts = emptyCounts();
  readonly peers = new PeerDesk();
  tables: Tables;
  private findings: Findings = { queries: [] };
  private readonly maxLoggedQueries: number;

  constructor(tables: Tables, maxLoggedQueries: number) {
    this.tables = tables;
    this.maxLoggedQueries = maxLoggedQueries;
  }

  swap(next: Tables): void {
    this.tables = next;
  }

  /** Reads the clocks once for all the queries that arrived together. */
  beginTurn(tcp: boolean, pathBytes = DATAGRAM_BYTES): void {
    this.responder.pathBytes = pathBytes;
    this.responder.tcp = tcp;
    this.responder.monotonicMs = performance.now();
    this.responder.wallSeconds = Math.floor(Date.now() / 1000);
  }

  foresee(batch: Batch, count: number): void {
    try {
      foreseeClients(this.tables, this.responder, batch, count);
    } catch (error) {
      this.fail(error, new Uint8Array());
    }
  }

  answerDatagram(
    query: Uint8Array,
    start: number,
    length: number,
    reply: Uint8Array,
    replyStart: number,
  ): number {
    if (length > DATAGRAM_BYTES) {
      this.counts.oversizedDatagrams++;
      return 0;
    }
    const proxies = this.tables.settings.proxyProtocolSources;
    const proxied = proxies.length > 0 && isListed(proxies, this.responder);
    const header = proxied ? readProxyHeader(query, start, length, this.responder) : 0;
    if (header < 0) {
      this.counts.proxyErrors++;
      return 0;
    }
    return this.answerMessage(query, start + header, length - header, reply, replyStart);
  }

  answerMessage(
    query: Uint8Array,
    start: number,
    length: number,
    reply: Uint8Array,
    replyStart: number,
  ): number {
    const { tables, responder } = this;
    try {
      let replyLength = answer(tables, responder, query, start, length, reply, replyStart);
      if (tables.transfers && replyLength > 0 && mayBeFromPeer(responder, query, start)) {
        const [request, room] = [query.subarray(start, start + length), reply.subarray(replyStart)];
        replyLength = this.peers.answer(tables, responder, request, room, replyLength);
      }
      const sample = tables.settings.queryLogSample;
      if (sample > 0 && replyLength > 0 && Math.random() < sample) {
        this.keepForLog(reply.subarray(replyStart, replyStart + replyLength));
      }
      return replyLength;
    } catch (error) {
      this.fail(error, query.subarray(start, start + length));
      return 0;
    }
  }

  /** The parent collects these once a second, which bounds both the log's rate and our memory. */
  takeFindings(): Findings {
    const { findings } = this;
    this.findings = { queries: [] };
    const peers = this.peers.takeNews();
    return peers.length > 0 ? { ...findings, peers } : findings;
  }

  report(tcpConnections: number): Report {
    const { counters, traffic } = this.responder;
    return { counters, poolAnswers: readPoolAnswers(traffic), counts: this.counts, tcpConnections };
  }

  /** A fault of ours costs the query that met it, and never the worker. */
  private fail(error: unknown, query: Uint8Array): void {
    this.counts.answerErrors++;
    this.findings.failure ??= { error: error as Error, query: Buffer.from(query).toString('hex') };
  }

  private keepForLog(reply: Uint8Array): void {
    const { queries } = this.findings;
    if (queries.length >= this.maxLoggedQueries) this.counts.queryLogSkipped++;
    else queries.push(describeQuery(this.responder, reply));
  }
}
