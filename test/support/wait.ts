import { setTimeout as pause } from 'node:timers/promises';

/** Retries until `attempt` neither throws nor returns false, and gives its result. */
export async function eventually<Result>(
  attempt: () => Result | Promise<Result>,
  timeoutMs = 30_000,
): Promise<Result> {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      const result = await attempt();
      if (result === false) throw new Error(`Never became true: ${attempt}`);
      return result;
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await pause(25);
  }
}
