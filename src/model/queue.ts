export type Queue = <Result>(job: () => Promise<Result>) => Promise<Result>;

/** Runs jobs one after another. */
export function createQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (job) => {
    const result = last.then(job);
    last = result.catch(() => undefined);
    return result;
  };
}

/** Callers that arrive before the job has begun share one run of it, so a burst costs two at most. */
export function coalesce<Result>(queue: Queue, job: () => Promise<Result>): () => Promise<Result> {
  let waiting: Promise<Result> | undefined;
  return () =>
    (waiting ??= queue(() => {
      waiting = undefined;
      return job();
    }));
}
