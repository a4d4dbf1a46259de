import { canonicalAddress, parseAddress } from '../../model/address.ts';
import { shortDigest } from '../../model/digest.ts';
import { parseName } from '../../model/name.ts';
import { POOL_ANNOTATION, WEIGHT_ANNOTATION, type Entrance, type Readiness } from './objects.ts';

const DEFAULT_WEIGHT = 100;
const MAX_WEIGHT = 1_000_000;
const MAX_VALUES = 100;
const POOL_NAME = /^[a-z\d][\w.-]{0,62}$/;

export interface Complaint {
  reason: string;
  message: string;
}

/** What is missing stays as it is registered; a member that is not yet registered waits for it. */
export interface WishedMember {
  /** The end of its id. */
  name: string;
  pool: string;
  value: string;
  weight?: number;
  healthy?: number;
}

export interface Wish {
  members: WishedMember[];
  complaint?: Complaint;
}

/** For each pool, the namespaces that may join it besides the one of its own name. */
export type Allowed = ReadonlyMap<string, readonly string[]>;

const refuse = (reason: string, message: string): Wish => ({
  members: [],
  complaint: { reason, message },
});

const quote = (text: string): string => JSON.stringify(text.slice(0, 80));

const canonical = (value: string): string => canonicalAddress(value) ?? parseName(value) ?? value;

function readWeight(text = String(DEFAULT_WEIGHT)): number | undefined {
  return /^\d+(\.\d+)?$/.test(text) && Number(text) <= MAX_WEIGHT ? Number(text) : undefined;
}

/** `readiness` is undefined while a Service's endpoints are unknown. */
export function wishOf(
  entrance: Entrance,
  readiness: Omit<Readiness, 'service'> | undefined,
  allowed: Allowed,
): Wish {
  const { pool, serviceType } = entrance;
  const { kind, namespace, name } = entrance.object;
  if (!POOL_NAME.test(pool)) {
    return refuse('InvalidAnnotation', `${POOL_ANNOTATION} is ${quote(pool)}: name one pool.`);
  }
  if (pool !== namespace && !allowed.get(pool)?.includes(namespace)) {
    return refuse(
      'PoolNotAllowed',
      `The namespace ${namespace} may not join the pool ${pool}: the agent needs --allow ${pool}=${namespace}.`,
    );
  }
  if (kind === 'Service' && serviceType !== 'LoadBalancer') {
    return refuse('NotLoadBalancer', `The Service's type is ${serviceType}, not LoadBalancer.`);
  }
  const values = [...new Set(entrance.values.map(canonical))];
  if (values.length === 0) return refuse('NoAddress', 'Its status has no address or host name.');
  if (values.length > MAX_VALUES) {
    return refuse('TooManyAddresses', `Its status has more than ${MAX_VALUES} addresses.`);
  }

  const weight = readWeight(entrance.weight);
  // Whole percents, so that one pod of thousands is no change. With none ready it stays a member,
  // and is down: were it removed, a bad rollout to every cluster would leave the name no answer.
  const healthy = readiness && Math.ceil((100 * readiness.ready) / (readiness.total || 1)) / 100;
  // A and AAAA are answered apart, so each family shares out the whole weight.
  const families = values.map((value) => parseAddress(value)?.length);
  const members = values.map((value, index) => ({
    name: `${kind.toLowerCase()}:${namespace}:${name.slice(0, 63)}:${shortDigest(`${name} ${value}`)}`,
    pool,
    value,
    weight: weight && weight / families.filter((family) => family === families[index]).length,
    healthy,
  }));
  const unready = { reason: 'NoReadyEndpoints', message: 'It has no ready endpoints.' };
  if (weight !== undefined) return { members, complaint: healthy === 0 ? unready : undefined };
  const message = `${WEIGHT_ANNOTATION} is ${quote(entrance.weight!)}: give a number from 0 to ${MAX_WEIGHT}.`;
  return { members, complaint: { reason: 'InvalidAnnotation', message } };
}
