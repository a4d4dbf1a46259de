import {
  DNS_METRICS,
  NODE_METRICS,
  STEERING_METRICS,
  SUPERVISION_METRICS,
  VALUE_METRICS,
  valuesView,
  ZONE_METRICS,
  zoneStatus,
  type Node,
} from '../api/index.ts';
import type { Workers } from '../dns/serve/index.ts';
import type { Config } from '../model/config.ts';
import { surveyLosses } from '../operations/index.ts';
import type { Prober } from '../signals/health/index.ts';
import type { LoadPuller } from '../signals/load/index.ts';

interface Unrouted {
  workers: Workers;
  prober: Prober;
  puller: LoadPuller;
  config: () => Config;
}

/** Gives each group of metrics the parts that it reads. */
export function wireMetrics(node: Node, { workers, prober, puller, config }: Unrouted): void {
  const { metrics, controller, leaseKeeper } = node;
  metrics.add(() => ({ ...node, transport: workers.transport, prober, puller }), NODE_METRICS);
  metrics.add(async () => {
    if (!node.ready()) return undefined;
    await surveyLosses(controller);
    return controller.snapshot();
  }, STEERING_METRICS);
  metrics.add(
    () => (node.ready() ? { ...valuesView(node), ...leaseKeeper.statistics } : undefined),
    VALUE_METRICS,
  );
  metrics.add(node.supervision, SUPERVISION_METRICS);
  metrics.add(async () => ({ ...(await workers.statistics()), config: config() }), DNS_METRICS);
  metrics.add(() => zoneStatus(node), ZONE_METRICS);
}
