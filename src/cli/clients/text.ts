import { alignColumns, plain } from '../../model/text.ts';
import { formatDuration } from '../../model/time.ts';

export function table(header: string[], rows: string[][]): string[] {
  return alignColumns(
    header.map(plain),
    rows.map((row) => row.map(plain)),
  );
}

/** Puts a blank line between the blocks that are not empty. */
export function paragraphs(...blocks: string[][]): string[] {
  return blocks.flatMap((block) => (block.length > 0 ? ['', ...block] : [])).slice(1);
}

export const ratio = (value: number | null | undefined): string => value?.toFixed(2) ?? '-';

export const weights = (region: { effective_weight: number; weight: number }): string =>
  `${Number(region.effective_weight.toFixed(1))}/${region.weight}`;

export const seconds = (count: number): string =>
  count < 1 ? `${Number(count.toFixed(1))}s` : formatDuration(Math.round(count) * 1000);

export const time = (iso: string): string => iso.replace(/\.\d+Z$/, 'Z');

export const byWhom = (action: { by: string; forced: boolean; reason: string | null }): string =>
  `by ${action.by}${action.forced ? ' (forced)' : ''}${action.reason ? `: ${action.reason}` : ''}`;

/** A word as it must be typed into a shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

export const localWarning = (action: string): string =>
  `The ${action} is local to this node so far, because Redis has not taken it. ` +
  'It spreads when Redis is back; if it cannot wait, send it to each other node with --url.';
