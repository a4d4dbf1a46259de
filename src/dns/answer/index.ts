/**
 * The query path: the bytes of a query in, the bytes of a reply out. It reads only compiled tables,
 * allocates nothing and never waits.
 */
export { answer } from './answer.ts';
export { Counter, createCounters, readCounters, type AnswerCounts } from './counters.ts';
export { createResponder, type Responder } from './responder.ts';
export {
  addPoolAnswer,
  readPoolAnswers,
  takeSample,
  type PoolAnswers,
  type TrafficSample,
} from './traffic.ts';
export { traceAnswer, type SteeredTrace } from './trace.ts';
export { foreseeClients, type Batch } from './foresee.ts';
