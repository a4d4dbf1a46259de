import { nameToWire, type Name } from '../../model/name.ts';
import { RecordType } from '../../model/zone.ts';
import type { Steps } from '../../model/steps.ts';
import { answerKey, isSteered, listNodes, NodeRole, numberOf, readSet } from '../tables/index.ts';
import { readSteeredRecord, roleOf, setsOf, setTtl, setType, slotOf } from '../tables/index.ts';
import { steeredWord, type RecordTables, type SignatureTable } from '../tables/index.ts';
import type { RecordSet } from './canonical.ts';
import { Sheet, type Pen, type SignedPart } from './sheet.ts';

/** What is signed of one steered set: each of its records alone, and these answers. */
export interface SteeredAnswers {
  records: number;
  larger: number[][];
}

function* signSteered(sheet: Sheet, set: RecordSet, larger: number[][]): Steps<number> {
  const runs: number[] = [];
  for (const data of set.data) {
    runs.push(sheet.addRun({ ...set, data: [data] }));
    yield;
  }
  const entries: number[][] = [];
  for (const answer of larger) {
    const keyOf = (which: number): number =>
      answerKey(Int32Array.from(answer), 0, answer.length, which);
    const run = sheet.addRun({ ...set, data: answer.map((record) => set.data[record]!) });
    entries.push([keyOf(0), keyOf(1), run]);
    yield;
  }
  entries.sort((one, other) => one[0]! - other[0]!);
  return sheet.addWords([runs.length, entries.length, ...runs, ...entries.flat()]);
}

/** Signs what the zone is the authority for. `answersOf` takes a steered set's number. */
export function* signTable(
  pen: Pen,
  apex: Name,
  records: RecordTables,
  answersOf?: (number: number) => SteeredAnswers,
): Steps<SignedPart<SignatureTable>> {
  const sheet = new Sheet(pen);
  const starts = new Int32Array(slotOf(records.words.length) + 1);
  for (const { node, name, occluded } of listNodes(records, apex)) {
    // A wildcard's records answer for other names, even where it is a delegation itself.
    const delegated = roleOf(records, node) & NodeRole.DELEGATION && !name.startsWith('*.');
    const owner = nameToWire(name);
    for (const set of occluded ? [] : setsOf(records, node)) {
      const head = { owner, type: setType(records, set), ttl: setTtl(records, set) };
      if (isSteered(records, set)) {
        const { records: length, larger } = answersOf!(numberOf(steeredWord(records, set)));
        const data = Array.from({ length }, (_, record) => readSteeredRecord(records, set, record));
        starts[slotOf(set)] = yield* signSteered(sheet, { ...head, data }, larger);
      } else if (!delegated || head.type === RecordType.DS) {
        starts[slotOf(set)] = sheet.addRun({ ...head, data: readSet(records, set) });
      }
    }
    yield;
  }
  return sheet.finish({ starts });
}
