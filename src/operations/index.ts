/**
 * What operators do and hear of: drains, drills and manifests, the checks that make them safe, events and
 * webhooks.
 */
export { createActions, type Actions } from './actions.ts';
export { checkChallenge, presentChallenge, removeChallenge } from './challenges.ts';
export { FAILING_OPEN, namesFailingOpen } from './changes.ts';
export { predictDrain } from './drain-safety.ts';
export { drainsHolding, findTarget, type DrainOutcome } from './drains.ts';
export { DEGRADED_MODES, namesDegraded, type DegradedMode } from './degraded-names.ts';
export { DRILL_PROGRESS } from './drills/progress.ts';
export { DRILL_WITNESSES } from './drills/witnesses.ts';
export type { Ask } from './drills/queries.ts';
export { createDrillRunner, type DrillRunner } from './drills/runner.ts';
export { whyNotDrill } from './drills/start.ts';
export { EVENT_PAGES } from './event-pages.ts';
export { createEvents, type Events } from './events.ts';
export { findingOfLoss, isLossSurvivable, surveyLosses } from './survey.ts';
export { keepHistory, type HistorySample } from './history.ts';
export { startReporting } from './reporting.ts';
export { isSurvivable, predictLoss, underLimit } from './safety.ts';
export type { Webhooks } from './webhooks.ts';
export {
  createManifests,
  type ManifestOutcome,
  type ManifestRequest,
  type Manifests,
} from './manifests/manifests.ts';
export { ManifestRefusal, MAX_MANIFEST_BYTES, owns as ownsManifest } from './manifests/rules.ts';
export { keepLeases, type LeaseKeeper } from './lapses.ts';
export { watchForOrphans } from './retired-members.ts';
export { createMemberDesk, type MemberDesk } from './members.ts';
