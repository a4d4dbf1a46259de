import { execFileSync } from 'node:child_process';
import { CACHE } from './node.ts';
import { ROOT, SPILLWAY } from './program.ts';

/** Compiles the bundled database once, or the first few test files would all do it at the same time. */
export default function warmCache() {
  const words = ['check', '--config', `${ROOT}zones/spillway.yaml`, '--cache-dir', CACHE];
  execFileSync(process.execPath, [SPILLWAY, ...words]);
}
