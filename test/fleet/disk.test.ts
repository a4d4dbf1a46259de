import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { shortDigest } from '../../src/model/digest.ts';
import { makeFolder } from '../support/folder.ts';
import { ROOT, startProgram } from '../support/program.ts';
import { eventually } from '../support/wait.ts';
import { movableClock } from '../support/clock.ts';
import { DRAINS, DRILLS, held, HOUR_MS, open, READINGS, readings } from './stores.ts';

/** A closed store that holds a drain and a lifted drain. */
async function used() {
  const store = await open();
  await store.decide(DRAINS, 'oslo', 'lifted');
  await store.decide(DRAINS, 'tokyo', 'standing');
  await store.decide(DRAINS, 'oslo', null);
  await store.close();
  const folder = join(store.directory, 'intents');
  return { store, folder, copies: [join(folder, 'journal'), join(folder, 'journal.copy')] };
}

const edit = (change: (text: string) => string) => (file: string) =>
  writeFileSync(file, change(readFileSync(file, 'utf8')));

const DAMAGE: Record<string, (file: string) => void> = {
  torn: edit((text) => text.slice(0, -20)),
  emptied: edit(() => ''),
  zeroed: edit((text) => '\0'.repeat(text.length)),
  altered: edit((text) => text.replace('tokyo', 'tokyu')),
  deleted: (file) => rmSync(file),
  unreadable: (file) => (rmSync(file), mkdirSync(file)),
};

describe('the journal', () => {
  it.each(Object.keys(DAMAGE).flatMap((how) => [0, 1].map((copy) => [how, copy] as const)))(
    'loses nothing when a copy is %s (copy %i), and mends it',
    async (how, copy) => {
      const { store, folder, copies } = await used();
      DAMAGE[how]!(copies[copy]!);
      const again = await store.reopen();
      expect(held(again)).toEqual({ tokyo: 'standing' });
      expect(again.status().diskErrors).toBe(1);
      expect(again.logged()).toContain('One copy of the intents is damaged');
      expect(readdirSync(folder)).toHaveLength(how === 'deleted' ? 2 : 3);

      await again.close();
      rmSync(copies[1 - copy]!);
      expect(held(await again.reopen())).toEqual({ tokyo: 'standing' });
    },
  );

  it.each(Object.keys(DAMAGE))(
    'starts, and says so loudly, when both copies are %s',
    async (how) => {
      const { store, copies } = await used();
      copies.forEach(DAMAGE[how]!);
      const again = await store.reopen();
      expect(again.logged()).toMatch(/"level":50.*a drain or drill may be lost/);
      expect(again.status().diskErrors).toBe(1);
      await again.decide(DRAINS, 'paris', 'new');
      expect(held(await again.reopen()).paris).toBe('new');
    },
  );

  it('takes the sound lines of two damaged copies', async () => {
    const { store, copies } = await used();
    DAMAGE.torn!(copies[0]!);
    DAMAGE.altered!(copies[1]!);
    expect(held(await store.reopen())).toEqual({ tokyo: 'standing' });
  });

  it('reads files that came back from a backup with CRLF and a BOM', async () => {
    const { store, copies } = await used();
    copies.forEach(edit((text) => `\ufeff${text.replaceAll('\n', '\r\n')}`));
    const again = await store.reopen();
    expect([held(again), again.status().diskErrors]).toEqual([{ tokyo: 'standing' }, 0]);
  });

  it('keeps what only another version understands through a rewrite', async () => {
    const { store, copies } = await used();
    const newer = `${shortDigest('2 from the future')} 2 from the future\n`;
    for (const file of copies) appendFileSync(file, newer);
    rmSync(copies[1]!);
    const stranger = await store.reopen({ topics: [{ ...DRAINS, schema: z.number() }] });
    expect(stranger.status().skipped).toBe(3);
    expect(stranger.logged()).toContain('newer version');
    await stranger.close();
    rmSync(copies[0]!);
    expect(readFileSync(copies[1]!, 'utf8')).toContain(newer);
    expect(held(await store.reopen())).toEqual({ tokyo: 'standing' });
  });

  it('refuses a decision, and changes nothing, while the disk fails', async () => {
    const { store: first, folder } = await used();
    const store = await first.reopen();
    renameSync(folder, `${folder}.away`);
    await expect(store.decide(DRAINS, 'tokyo', null)).rejects.toThrow('ENOENT');
    expect(held(store)).toEqual({ tokyo: 'standing' });
    expect(store.status().diskErrors).toBeGreaterThan(0);
    expect(store.logged()).toContain('Could not write to the state folder');

    mkdirSync(folder);
    await store.decide(DRAINS, 'paris', 'new');
    expect(held(await store.reopen())).toEqual({ tokyo: 'standing', paris: 'new' });
  });

  it('does not grow with history, and lets lives run on across restarts', async () => {
    const store = await open();
    const journal = join(store.directory, 'intents', 'journal');
    const lineCount = () => readFileSync(journal, 'utf8').trim().split('\n').length;
    for (let count = 0; count < 100; count++) await store.decide(DRAINS, 'tokyo', `try ${count}`);
    await eventually(() => lineCount() < 70);
    await store.decide(DRILLS, 'kept', 'a drill');
    await store.decide(DRILLS, 'removed', null);

    const nextDay = await store.reopen({ clock: movableClock(23 * HOUR_MS) });
    expect(held(nextDay, DRILLS)).toEqual({ kept: 'a drill' });
    const dayAfter = await nextDay.reopen({ clock: movableClock(25 * HOUR_MS) });
    expect([held(dayAfter), held(dayAfter, DRILLS), lineCount()]).toEqual([
      { tokyo: 'try 99' },
      {},
      2,
    ]);
  });
});

describe('checkpoints', () => {
  const files = (directory: string) =>
    readdirSync(join(directory, 'observations')).map((name) =>
      join(directory, 'observations', name),
    );

  it('write only what changed, keep its age, and go when it expires', async () => {
    const first = await open();
    for (const key of ['a', 'b']) first.observe(READINGS, key, { text: key });
    const second = await first.reopen();
    const inodes = files(first.directory).map((file) => statSync(file).ino);
    second.observe(READINGS, 'b', { text: 'changed' });

    const clock = movableClock(HOUR_MS / 2);
    const third = await second.reopen({ clock });
    expect(
      files(first.directory).filter((file, at) => statSync(file).ino !== inodes[at]),
    ).toHaveLength(1);
    expect(readings(third)).toEqual(['node a a', 'node b changed']);
    const ageMs = clock.monotonicMs() - third.observations(READINGS)[0]!.writtenMs;
    expect(ageMs / HOUR_MS).toBeCloseTo(0.5, 1);

    await third.reopen({ clock: movableClock(2 * HOUR_MS) });
    expect(files(first.directory)).toEqual([]);
  });

  it('set a damaged file aside, and leave a newer one alone', async () => {
    const store = await open();
    for (const key of ['a', 'b']) store.observe(READINGS, key, { text: key });
    await store.close();
    const [damaged, sound] = files(store.directory) as [string, string];
    DAMAGE.torn!(damaged);
    const newer = sound.replace(/1$/, '2');
    writeFileSync(newer, `${shortDigest('2 later')} 2 later\n`);
    const again = await store.reopen();
    expect(readings(again)).toHaveLength(1);
    expect(again.status()).toMatchObject({ diskErrors: 1, skipped: 1 });
    expect(files(store.directory).sort()).toEqual([`${damaged}.damaged`, sound, newer].sort());
  });
});

describe('the lock', () => {
  it('keeps a second process out of a long path, and ends with kill -9, which loses no drain', async () => {
    const directory = join(makeFolder(), 'long'.repeat(50));
    const words = ['--import', 'tsx', 'test/fleet/holder.ts', directory];
    const holder = startProgram(process.execPath, words, { cwd: ROOT });
    await eventually(() => holder.output().includes('\n20\n'));
    await expect(open({ directory })).rejects.toThrow('Another Spillway process is using');
    holder.child.kill('SIGSTOP');
    await expect(open({ directory })).rejects.toThrow('Another Spillway process is using');
    holder.child.kill('SIGCONT');

    const acknowledged = (await holder.stop('SIGKILL')).stdout.trim().split('\n');
    const drains = held(await open({ directory }));
    expect(acknowledged.filter((count) => !drains[`region ${count}`])).toEqual([]);
    expect(readdirSync(directory).filter((name) => name.startsWith('lock'))).toHaveLength(1);
  });

  it('lets in exactly one of several that start together with the same process id', async () => {
    const directory = makeFolder();
    const results = await Promise.allSettled([1, 2, 3].map(() => open({ directory })));
    expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  });

  it('names a folder that cannot be used', async () => {
    const directory = join(makeFolder({ file: '' }), 'file');
    await expect(open({ directory })).rejects.toThrow(`Cannot use the state folder ${directory}`);
  });
});

describe('decisions that come at once', () => {
  it('are stored in their order, and one that is wrong fails alone', async () => {
    const store = await open();
    const results = await Promise.allSettled([
      store.decide(DRAINS, 'oslo', 'first'),
      store.decide(DRAINS, 'paris', 7 as never),
      store.decide(DRAINS, 'tokyo', 'first'),
      store.decide(DRAINS, 'lima', 'first'),
      store.decide(DRAINS, 'oslo', null),
      store.decideAll(DRAINS, new Map([['tokyo', 'second']])),
      store.decide(DRAINS, 'tokyo', 'third'),
    ]);
    expect(results.flatMap(({ status }, at) => (status === 'rejected' ? at : []))).toEqual([1]);
    expect(held(store)).toEqual({ tokyo: 'third', lima: 'first' });
    expect(held(await store.reopen())).toEqual({ tokyo: 'third', lima: 'first' });
  });
});
