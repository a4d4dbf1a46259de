import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { join } from 'node:path';
import { makeFolder } from './folder.ts';

/** A new authority, and a server certificate that it signed for these names or addresses. */
export function makeCertificates(...names: string[]) {
  const folder = makeFolder();
  const [caFile, caKeyFile, certFile, keyFile] = ['ca.pem', 'ca.key', 'cert.pem', 'cert.key'].map(
    (name) => join(folder, name),
  ) as [string, string, string, string];
  const issue = (...words: string[]) =>
    execFileSync(
      'openssl',
      [
        ...'req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' '),
        ...words,
      ],
      { stdio: 'pipe' },
    );
  const alternatives = names.map((name) => `${isIP(name) ? 'IP' : 'DNS'}:${name}`);
  issue('-subj', '/CN=Test authority', '-keyout', caKeyFile, '-out', caFile);
  issue(
    ...['-subj', '/CN=Test server', '-keyout', keyFile, '-out', certFile],
    ...['-CA', caFile, '-CAkey', caKeyFile, '-addext', 'basicConstraints=CA:FALSE'],
    ...['-addext', `subjectAltName=${alternatives.join(',')}`],
  );
  const read = (file: string) => readFileSync(file, 'utf8');
  return { caFile, certFile, keyFile, ca: read(caFile), cert: read(certFile), key: read(keyFile) };
}
