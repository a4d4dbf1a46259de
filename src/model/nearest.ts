const LONGEST_COMPARED = 80;

/** Insertions, deletions, changes and swaps of neighbours. */
function editDistance(from: string, to: string): number {
  const rows = [Array.from({ length: to.length + 1 }, (_, column) => column)];
  for (let row = 1; row <= from.length; row++) {
    const [above, costs] = [rows[row - 1]!, [row]];
    for (let column = 1; column <= to.length; column++) {
      const swapped =
        row > 1 && from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      costs[column] = Math.min(
        above[column]! + 1,
        costs[column - 1]! + 1,
        above[column - 1]! + (from[row - 1] === to[column - 1] ? 0 : 1),
        swapped ? rows[row - 2]![column - 2]! + 1 : Infinity,
      );
    }
    rows.push(costs);
  }
  return rows.at(-1)!.at(-1)!;
}

/** The candidate that `word` most likely stands for, if any is within `maxEdits`. */
export function nearest(
  word: string,
  candidates: Iterable<string>,
  maxEdits = Infinity,
): string | undefined {
  const typed = word.slice(0, LONGEST_COMPARED);
  let best: { candidate: string; edits: number } | undefined;
  for (const candidate of candidates) {
    // `policy` for `routing_policy` is a small slip, however many letters it lacks.
    const part = typed.length > 3 && (candidate.includes(typed) || typed.startsWith(candidate));
    const edits = Math.min(editDistance(typed, candidate), part ? 2.5 : Infinity);
    if (edits <= maxEdits && (!best || edits < best.edits)) best = { candidate, edits };
  }
  return best?.candidate;
}

/** The end of a message about an unknown word, or nothing where there is no candidate. */
export function didYouMean(word: string, candidates: Iterable<string>, maxEdits?: number): string {
  const candidate = nearest(word, candidates, maxEdits);
  return candidate === undefined ? '' : `; did you mean "${candidate}"?`;
}
