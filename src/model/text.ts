/** What could move the cursor, start a line or reorder one. */
const UNSAFE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Spells those characters as JSON would, for a terminal or a log. */
export function plain(line: string): string {
  return line.replace(UNSAFE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** The lines of a table whose cells are set flush left, two spaces apart. */
export function alignColumns(header: string[], rows: string[][]): string[] {
  const widths = header.map((title, column) =>
    rows.reduce((widest, row) => Math.max(widest, row[column]!.length), title.length),
  );
  return [header, ...rows].map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]!))
      .join('  ')
      .trimEnd(),
  );
}

export function listFirst(count: number, names: string[]): string {
  const more = names.length - count;
  return names.slice(0, count).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export const percent = (fraction: number): string =>
  fraction > 0 && fraction < 0.001 ? 'under 0.1%' : `${Number((fraction * 100).toFixed(1))}%`;
