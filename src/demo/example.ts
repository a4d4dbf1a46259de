import { join } from 'node:path';
import { parseDocument } from 'yaml';
import type { Strategy } from '../model/config.ts';
import { readText, replaceFile } from '../system/files.ts';
import { packagePath } from '../system/package.ts';
import { startStandIn } from './stand-in.ts';
import type { Site } from './traffic.ts';

/** In the order of the example's records. The subnets are those of a university in each place. */
const CLIENTS = [
  { city: 'Tokyo', subnet: '133.11.0.0/24', demandRatio: 0.42 },
  { city: 'Frankfurt', subnet: '141.2.0.0/24', demandRatio: 0.36 },
  { city: 'Oregon', subnet: '128.223.0.0/24', demandRatio: 0.33 },
];
const CAPACITY_PER_WEIGHT = 10;

export interface Example {
  file: string;
  name: string;
  ttlMs: number;
  sites: Site[];
}

interface ExampleName {
  name: string;
  ttl: number;
  records: { value: string; region: string; weight: number }[];
}

/** Starts a stand-in for each region, and writes a copy of the shipped example that checks them. */
export async function prepareExample(directory: string, strategy: Strategy): Promise<Example> {
  const document = parseDocument(readText(packagePath('zones/spillway.yaml')));
  const { name, ttl, records } = (document.toJS() as { dns_records: [ExampleName] }).dns_records[0];
  const sites: Site[] = [];
  for (const [index, { city, subnet, demandRatio }] of CLIENTS.entries()) {
    const { value, region, weight } = records[index]!;
    const standIn = await startStandIn(region, demandRatio);
    document.setIn(
      ['dns_records', 0, 'records', index, 'health_check', 'endpoint'],
      `${standIn.url}/healthz`,
    );
    sites.push({ city, subnet, address: value, capacity: weight * CAPACITY_PER_WEIGHT, standIn });
  }
  document.setIn(['zones', 0, 'file'], packagePath('zones/example.com.zone'));
  document.setIn(['capacity_aware_reweight', 'strategy'], strategy);
  const file = join(directory, 'spillway.yaml');
  await replaceFile(file, document.toString());
  return { file, name, ttlMs: ttl * 1000, sites };
}
