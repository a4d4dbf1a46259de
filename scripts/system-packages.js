import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const FOLDERS = [...process.env.PATH.split(delimiter), '/usr/sbin', '/sbin'];

const isInstalled = (program) => FOLDERS.some((folder) => existsSync(join(folder, program)));

/** Takes Debian package names by program. Installs the missing ones, or names them and exits. */
export function installPrograms(packagesByProgram) {
  const missing = Object.keys(packagesByProgram).filter((program) => !isInstalled(program));
  if (missing.length === 0) return;
  const packages = [...new Set(missing.flatMap((program) => packagesByProgram[program]))];
  if (!isInstalled('apt-get')) {
    console.error(`Install these first: ${missing.join(', ')} (in Debian: ${packages.join(' ')}).`);
    process.exit(1);
  }
  const asRoot = (...words) => {
    const [command, ...rest] = process.getuid() === 0 ? words : ['sudo', ...words];
    execFileSync(command, rest, { stdio: 'inherit' });
  };
  // Debian starts a server as it installs it. The tests start their own, on loopback, so a
  // policy file holds the system's back until they are disabled.
  const policy = '/usr/sbin/policy-rc.d';
  const script = `
    if [ ! -e ${policy} ]; then
      trap 'rm -f ${policy}' EXIT
      printf '#!/bin/sh\\nexit 101\\n' > ${policy} && chmod +x ${policy}
    fi
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@"
    if [ -d /run/systemd/system ]; then
      dpkg-query --listfiles "$@" | sed -n 's|.*/systemd/system/\\([^@/]*\\.service\\)$|\\1|p' |
        xargs --no-run-if-empty systemctl disable
    fi`;
  asRoot('sh', '-ec', script, 'sh', ...packages);
}
