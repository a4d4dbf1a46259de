import { expect, test } from 'vitest';
import { ADDRESS } from '../support/example.ts';
import { startDemo } from '../support/demo.ts';
import { runProgram } from '../support/program.ts';
import { eventually } from '../support/wait.ts';

test('every line that the demo prints works when pasted', async () => {
  const demo = await startDemo();
  const lines = [...demo.output().matchAll(/^ {2}((?:dig|curl|for) .*)$/gm)].map(
    ([, line]) => line!,
  );
  const paste = async () => {
    const { code, stdout, stderr } = await runProgram('sh', ['-c', lines.shift()!]);
    expect([code, stderr]).toEqual([0, '']);
    return stdout.trim();
  };
  expect([await paste(), await paste(), await paste()]).toEqual([
    ADDRESS.tokyo,
    ADDRESS.frankfurt,
    ADDRESS.oregon,
  ]);

  expect(await paste()).toMatch(/^203\.0\.113\.20\nA 13 3 5 .* example\.com\. /);
  const guide = demo.output().slice(demo.output().indexOf('Spillway is serving'));
  expect(guide.trim().split('\n').length).toBeLessThanOrEqual(20);

  await paste();
  const spill = await paste();
  expect(spill).toContain(ADDRESS.tokyo);
  expect(spill).toContain(ADDRESS.oregon);
  await paste();

  const { id, status } = JSON.parse(await paste());
  expect(status).toBe('running');
  expect([ADDRESS.oregon, ADDRESS.frankfurt]).toContain(await paste());
  expect(await paste()).toContain(id);
  await demo.api('DELETE', `/v1/drills/${id}`);

  const tokyoStatus = async () => (await demo.api('GET', '/v1/regions')).body.regions[0].status;
  await paste();
  await eventually(async () => (await tokyoStatus()) === 'down');
  await paste();
  await eventually(async () => (await tokyoStatus()) === 'warming');
  expect(lines).toEqual([]);
  expect(await demo.stop('SIGINT')).toMatchObject({ code: 0, stderr: '' });
});
