import { parentPort, Worker, workerData } from 'node:worker_threads';
import { ProblemsError, type Problem } from '../model/problem.ts';

const LARGE_BYTES = 2 ** 20;

type Outcome<Result> = { result: Result } | { problems: Problem[] };

/**
 * Runs a module that calls `threadJob` on a thread of its own. The event loop stays free meanwhile,
 * and the job's working memory goes back to the system when the thread ends.
 */
export function runInThread<Result>(module: URL, input: unknown): Promise<Result> {
  return new Promise((resolve, reject) => {
    new Worker(module, { workerData: input })
      .once('message', (outcome: Outcome<Result>) =>
        'result' in outcome ? resolve(outcome.result) : reject(new ProblemsError(outcome.problems)),
      )
      .once('error', reject)
      .once('exit', (code) => reject(new Error(`A background job ended with code ${code}`)));
  });
}

/** Tables are moved to the caller, since a copy would double their memory for a moment. */
function largeBuffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) {
    return value.byteLength >= LARGE_BYTES ? [value.buffer as ArrayBuffer] : [];
  }
  const isRecord = typeof value === 'object' && value !== null && !Array.isArray(value);
  return isRecord ? Object.values(value).flatMap(largeBuffersIn) : [];
}

export async function threadJob<Input, Result>(
  job: (input: Input) => Result | Promise<Result>,
): Promise<void> {
  try {
    const result = await job(workerData as Input);
    parentPort?.postMessage({ result }, [...new Set(largeBuffersIn(result))]);
  } catch (error) {
    if (!(error instanceof ProblemsError)) throw error;
    parentPort?.postMessage({ problems: error.problems });
  }
}
