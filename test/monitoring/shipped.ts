import { join } from 'node:path';
import { parse } from 'yaml';
import { readText } from '../../src/system/files.ts';
import { ROOT } from '../support/program.ts';

export const PROMETHEUS_FOLDER = join(ROOT, 'deploy/prometheus');

export const readShipped = (path: string) => readText(join(ROOT, path));

export const RULES: { alert?: string; expr: string }[] = parse(
  readShipped('deploy/prometheus/rules.yml'),
).groups.flatMap((group: any) => group.rules);
