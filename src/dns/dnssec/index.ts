/**
 * DNSSEC: a zone's keys and what each does when, and the signing of tables ahead of any query.
 */
export { ALGORITHMS } from './algorithms.ts';
export { readKey, readKeys, TIMING_FIELDS } from './key-files.ts';
export { dsData, dsRecord, keyTag } from './key-records.ts';
export { isDsOf, signaturesOver, type Signature } from './verify.ts';
export { activation, endOf, rolesAt, steadySpan, validityAt } from './timing.ts';
export {
  holdsAt,
  periodAt,
  signNames,
  type Period,
  type SignedNames,
  type SignedSources,
  type SigningHelp,
} from './sign-names.ts';
export { entryKeys, MARGIN_SECONDS, settledAt, stageOf, type Stage } from './stage.ts';
export { hashedOwner } from './chain.ts';
export { signSet } from './sheet.ts';
export type { SignedZone } from './sign-zone.ts';
