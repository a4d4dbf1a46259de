// Runs the static checks side by side, and with --tests the tests beside them. Any failure fails the run.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants, setPriority } from 'node:os';

const CHECKS = ['prettier --check .', 'tsc --noEmit', 'tsc -p src/console', 'depcruise src'];
// The linter and the import rules need TypeScript 6 as a library, and it has a slower tsc of its own.
const PATHS = { tsc: 'node_modules/typescript-native/bin/tsc' };
// A check makes much short-lived garbage, and spends about a sixth less with more room for it.
const CHECK_FLAGS = ['--min-semi-space-size=128', '--max-semi-space-size=128'];

function start(command, stdio, flags = []) {
  const [program, ...words] = command.split(' ');
  const path = PATHS[program] ?? `node_modules/.bin/${program}`;
  return spawn(process.execPath, [...flags, path, ...words], { stdio });
}

/** Prints a check's output in one piece, so that several do not mix. */
async function check(command) {
  const child = start(command, ['ignore', 'pipe', 'pipe'], CHECK_FLAGS);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => (output += text));
  }
  const [code] = await once(child, 'close');
  console.log(`${code === 0 ? 'Passed' : 'FAILED'}: ${command}\n${output}`.trimEnd());
  return { command, code };
}

async function test(command) {
  const [code] = await once(start(command, 'inherit'), 'close');
  return { command, code };
}

const tests = process.argv.includes('--tests') ? [test('vitest run')] : [];
// The longest check would be left running alone at the end.
const linting = check('eslint .');
// The other checks inherit this, and so run while the tests wait for their servers.
if (tests.length > 0) setPriority(constants.priority.PRIORITY_LOW);

const results = await Promise.all([linting, ...CHECKS.map(check), ...tests]);
for (const { command } of results.filter(({ code }) => code !== 0)) {
  console.error(`Failed: ${command}`);
  process.exitCode = 1;
}
