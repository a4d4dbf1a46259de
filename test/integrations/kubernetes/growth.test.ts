import { expect, test } from 'vitest';
import { resize, type Size } from '../../../src/integrations/kubernetes/growth.ts';

test.each([
  ['grows', '2/2 2/10 6/10 10/10 3/10', '2/2 2/2 6/6 10/10 3/10'],
  ['loses pods as it grows', '4/4 4/10 1/10', '4/4 4/4 1/4'],
  ['shrinks', '10/10 2/2 1/2', '10/10 2/2 1/2'],
  ['is first seen with pods unready', '0/0 1/4', '0/0 1/4'],
  ['has pods that never start', '2/2 2/9 2/9 2/9 2/9 2/9 2/9', '2/2 2/2 2/2 2/2 2/2 2/2 2/9'],
])('a Service that %s', (_, byMinute, counted) => {
  let size: Size | undefined;
  const sizes = byMinute.split(' ').map((seen, minute) => {
    const [ready, total] = seen.split('/').map(Number) as [number, number];
    size = resize(size, { ready, total }, minute * 60_000);
    return `${size.ready}/${size.total}`;
  });
  expect(sizes.join(' ')).toBe(counted);
});
