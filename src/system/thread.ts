import { parentPort, Worker, workerData } from 'node:worker_threads';
import { ProblemsError, type Problem } from '../model/problem.ts';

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

export async function threadJob<Input, Result>(
  job: (input: Input) => Result | Promise<Result>,
): Promise<void> {
  try {
    parentPort?.postMessage({ result: await job(workerData as Input) });
  } catch (error) {
    if (!(error instanceof ProblemsError)) throw error;
    parentPort?.postMessage({ problems: error.problems });
  }
}
