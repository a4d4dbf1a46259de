// Ten seconds at twice what one worker can take, and then how soon latency is normal again.
import { setTimeout as pause } from 'node:timers/promises';
import { dig } from '../test/support/dig.ts';
import { loadGeoData } from './support/geo-data.ts';
import { runLoad, SERVER_CORE, writeQueries } from './support/load.ts';
import { pinToCore } from './support/processes.ts';
import { median, printTable, runBenchmark, whole } from './support/report.ts';
import { startBackends, startSpillway, TRANSPORTS, writeWorkload } from './support/spillway.ts';
import { oneName } from './support/workloads.ts';

const FLOOD_SECONDS = 10;
const SLICE_MS = 100;

await runBenchmark(async () => {
  const workload = oneName(loadGeoData());
  const config = writeWorkload(workload, await startBackends());
  const file = writeQueries(workload.queries);
  const rows = [];
  for (const transport of TRANSPORTS) {
    const node = await startSpillway(config, transport);
    const port = node.dnsPort;
    pinToCore(node.child.pid!, SERVER_CORE);
    await runLoad(port, file, { seconds: 1 });
    const capacity = (await runLoad(port, file, { seconds: 2 })).received / 2;

    // One run of the generator does all three, so that nothing drains between them.
    const calm = { seconds: 3, rate: capacity / 4 };
    const flood = { seconds: FLOOD_SECONDS, rate: capacity * 2 };
    const [{ slices }, tcp] = await Promise.all([
      runLoad(port, file, calm, flood, calm),
      pause((calm.seconds + FLOOD_SECONDS / 2) * 1000).then(() =>
        dig(port, '+tcp', 'www.example.com'),
      ),
    ]);
    const [before, during, after] = [calm, flood, calm].map(({ seconds }) =>
      slices.splice(0, (seconds * 1000) / SLICE_MS),
    );
    const normalUs = median(before.map(({ meanUs }) => meanUs));
    const isNormal = ({ sent, received, meanUs }: (typeof slices)[number]): boolean =>
      received === sent && meanUs <= 2 * normalUs;
    const recovered = after.findIndex(isNormal);
    const perSecond = (key: 'sent' | 'received'): string =>
      whole(during.reduce((sum, slice) => sum + slice[key], 0) / FLOOD_SECONDS);
    rows.push({
      Transport: transport,
      'Capacity (/s)': whole(capacity),
      'Offered (/s)': perSecond('sent'),
      'Answered (/s)': perSecond('received'),
      'Latency before, during, after (µs)': [before, during, after]
        .map((phase) => whole(median(phase.map(({ meanUs }) => meanUs))))
        .join(' / '),
      'TCP query during (ms)': /Query time: (\d+)/.exec(tcp.text)?.[1] ?? 'no reply',
      'Normal again after (ms)': recovered < 0 ? 'not in 3 s' : recovered * SLICE_MS,
    });
    await node.stop();
  }
  printTable('Overload', rows);
});
