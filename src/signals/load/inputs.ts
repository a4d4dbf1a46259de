// A computed result bears the time of the query, however old its inputs are. A rate even goes on,
// falling, for a whole window after its exporter has died. So its first metric is asked for apart.

/** Two scrapes at Prometheus's default interval. */
export const MAX_INPUT_AGE_SECONDS = 120;

const TEXT = /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`|#.*/g;
const NOT_A_METRIC =
  /\b(by|without|on|ignoring)\s*\([^)]*\)|\b\w+(?=\s*(\(|(by|without)\s*\())|(?<![\w:.])(bool|inf|nan)(?![\w:.])|(?<![\w:.])[\d.][\w.]*/gi;
const SELECTOR = /[a-z_:][\w:.]*(\s*\{[^{}]*\})?|\{[^{}]*\}/i;
/** With these, a result need not follow the latest samples of the first metric in its region. */
const INDIRECT =
  /\b(or|default|with|union|alias|offset|scalar|last_over_time|absent\w*|label_\w+|group_left|group_right|__name__)\b/i;

const blank = (found: string): string => ' '.repeat(found.length);

export function isPlainMetric(query: string): boolean {
  return /^[\s(]*[\w:.]*\s*(\{[^{}]*\})?[\s)]*$/.test(query.replace(TEXT, ''));
}

/** The selector of the first metric that a query reads, where every result depends on it. */
export function firstInput(query: string): string | undefined {
  const bare = query.replace(TEXT, blank);
  if (INDIRECT.test(bare)) return undefined;
  const found = SELECTOR.exec(bare.replace(NOT_A_METRIC, blank));
  return found ? query.slice(found.index, found.index + found[0].length) : undefined;
}
