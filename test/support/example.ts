import { queryDns } from '../../src/dns/client/query.ts';
import { parseNetwork } from '../../src/model/address.ts';

export const TOKYO = 'ap-northeast-1';
export const FRANKFURT = 'eu-central-1';
export const OREGON = 'us-west-2';
export const ADDRESS = { tokyo: '203.0.113.10', frankfurt: '198.51.100.10', oregon: '192.0.2.10' };

/** `dns_records` with www over three regions, checked at the given URLs. More of its keys may follow. */
export function threeRegions(urls: string[] = []) {
  const check = (index: number) =>
    urls[index]
      ? `, health_check: { type: http, endpoint: '${urls[index]}', interval: 200ms, failure_threshold: 2 }`
      : '';
  return `slow_start: 0s
dns_records:
  - name: www.example.com
    type: A
    records:
      - { value: ${ADDRESS.tokyo}, region: ${TOKYO}, weight: 40${check(0)} }
      - { value: ${ADDRESS.frankfurt}, region: ${FRANKFURT}, weight: 35${check(1)} }
      - { value: ${ADDRESS.oregon}, region: ${OREGON}, weight: 25${check(2)} }
    failover_order:
      ${TOKYO}: [${OREGON}, ${FRANKFURT}]
      ${FRANKFURT}: [${OREGON}, ${TOKYO}]
      ${OREGON}: [${FRANKFURT}, ${TOKYO}]
`;
}

/** What a node answers for www on behalf of a subnet: addresses, or what went wrong instead. */
export function answerFor({ dnsPort }: { dnsPort: number }, subnet: string) {
  const server = { host: '127.0.0.1', port: dnsPort };
  const question = { name: 'www.example.com', type: 'A', subnet: parseNetwork(subnet) };
  return queryDns({ ...question, server, timeoutMs: 10_000 }).then(
    ({ rcode, answers }) => answers.map(({ value }) => value).join(' ') || `${rcode}, empty`,
    String,
  );
}
