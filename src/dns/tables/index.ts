/**
 * Compiles zones, steered names and a plan's shares into the immutable tables that answers are read
 * from. A part that has not changed stays the same object, and is not sent to workers again.
 */
export { LINE } from './answer-list.ts';
export { answerListsOf, choicesKey, limitOf, ListField } from './choices.ts';
export { combine, hashBytes } from './hash.ts';
export { createPosition, findSource, locate, recordsOf, type Position } from './locate.ts';
export { NONE, ROOT_NODE } from './name-tree.ts';
export { compileNames, type CompiledNames, type NameSources } from './names.ts';
export {
  findSet,
  isSteered,
  listNodes,
  negativeTtl,
  readRecords,
  readSet,
  setsOf,
  isVacant,
  NodeRole,
  roleOf,
  setCount,
  setStart,
  setTtl,
  setType,
  steeredWord,
  writeSet,
  type RecordTables,
} from './record-sets.ts';
export { digestOfRecords } from './digest.ts';
export { reuse } from './reuse.ts';
export { hasAffinity, numberOf, readSteeredRecord, steeredData, strideOf } from './steered-sets.ts';
export {
  compilePlan,
  regionKeys,
  SetField,
  type CompiledPlan,
  type SplitTable,
} from './steering.ts';
export { TABLES_FORMAT, type AnswerSettings, type Tables } from './tables.ts';
export {
  compileZone,
  emptySoa,
  hasName,
  missingZone,
  recordsAt,
  typesAt,
  type ZoneTable,
} from './zone-table.ts';
export type { ZoneOverlays } from './overlay.ts';
export type { Owner } from './owners.ts';
export {
  AnswerField,
  answerKey,
  findAnswerRun,
  findLink,
  LINK_LABEL_BYTES,
  LINK_WORDS,
  rangeOf,
  slotOf,
  WITHOUT_AAAA,
  type ChainRange,
  type SignatureTable,
  type ZoneSignatures,
} from './signatures.ts';
export { listChain, readRun } from './signed-records.ts';
export { listZone } from './walk.ts';
