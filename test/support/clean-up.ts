const steps: (() => unknown)[] = [];

/** Runs after the last test of the file. A benchmark calls `cleanUp` itself. */
export function onCleanUp(step: () => unknown) {
  steps.push(step);
}

export async function cleanUp() {
  for (const step of steps.splice(0).reverse()) await step();
}
