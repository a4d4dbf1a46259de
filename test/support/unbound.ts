import { join } from 'node:path';
import { makeFolder } from './folder.ts';
import { startProgram, untilReady } from './program.ts';

/**
 * A real Unbound in the foreground. `more` goes on from its `server` section, and must keep it from
 * the root servers. `runner` goes before the command, to run it in another namespace.
 */
export async function startUnbound(address: string, more: string, runner: string[] = []) {
  const settings = `server:
  interface: ${address}
  do-ip6: no
  do-not-query-localhost: no
  chroot: ""
  username: ""
  pidfile: ""
  directory: ""
  use-syslog: no
${more}`;
  const [command, ...words] = [...runner, 'unbound', '-d'];
  const unbound = startProgram(command, [
    ...words,
    '-c',
    join(makeFolder({ settings }), 'settings'),
  ]);
  await untilReady(unbound, () => unbound.output().includes('start of service'));
  return unbound;
}
