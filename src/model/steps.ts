/** Long work that can pause wherever it yields, so that a caller may let other work run there. */
export type Steps<Result> = Generator<undefined, Result, undefined>;

export function withoutPause<Result>(steps: Steps<Result>): Result {
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
