import { cpus, release } from 'node:os';
import { cleanUp } from '../../test/support/clean-up.ts';

export const whole = (value: number): string => Math.round(value).toLocaleString('en-US');
export const percent = (fraction: number): string => `${(fraction * 100).toFixed(2)}%`;
export const median = (values: number[]): number =>
  values.toSorted((a, b) => a - b)[values.length >> 1];

/** Prints a Markdown table, whose columns are the keys of the rows. */
export function printTable(title: string, rows: Record<string, string | number>[]): void {
  const columns = Object.keys(rows[0]);
  const lines = [columns, columns.map(() => '---'), ...rows.map(Object.values)];
  console.log(`\n### ${title}\n\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}

/** Names the machine, runs the benchmark, and ends whatever it started. */
export async function runBenchmark(benchmark: () => Promise<void>): Promise<void> {
  const cores = cpus();
  console.log(`${cores.length} x ${cores[0].model}, Linux ${release()}, Node ${process.version}`);
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => cleanUp().finally(() => process.exit(1)));
  }
  await benchmark().finally(cleanUp);
}
