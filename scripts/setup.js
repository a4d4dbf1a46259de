// Readies a checkout for `npm start`, and with --system for `npm test`. It uses only Node itself.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { installPrograms } from './system-packages.js';

const TEST_PROGRAMS = {
  dig: 'bind9-dnsutils',
  'named-compilezone': 'bind9-utils',
  unbound: 'unbound',
  ip: 'iproute2',
  knotd: 'knot',
  named: 'bind9',
  nsd: 'nsd',
  'ldns-verify-zone': 'ldnsutils',
  'redis-server': 'redis-server',
  'redis-sentinel': 'redis-sentinel',
  haproxy: 'haproxy',
  nginx: 'nginx',
  prometheus: 'prometheus',
  promtool: 'prometheus',
  'victoria-metrics': 'victoria-metrics',
  'chromium-headless-shell': 'chromium-headless-shell',
  mmdblookup: 'mmdb-bin',
  lego: 'lego',
  pebble: 'pebble',
  openssl: 'openssl',
  curl: 'curl',
  git: 'git',
  pgrep: 'procps',
  cc: 'build-essential',
};

const installed = 'node_modules/.package-lock.json';
const isCurrent =
  existsSync(installed) && statSync(installed).mtimeMs >= statSync('package-lock.json').mtimeMs;

// The two installs run side by side. npm draws no progress, which would hide sudo's prompt.
const installing =
  !isCurrent &&
  spawn('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-progress'], {
    stdio: ['ignore', 'inherit', 'inherit'],
  });
if (process.argv.includes('--system')) installPrograms(TEST_PROGRAMS);
if (installing && (await once(installing, 'close'))[0] !== 0) process.exit(1);

execFileSync('npm', ['run', '--silent', 'build'], { stdio: 'inherit' });
