// Providers export text without its quotation marks. Read by RFC 1035 it falls into words, which
// mail servers join with nothing between them, and all from its first ";" is a comment.
import { RecordType } from '../../model/zone.ts';
import type { Token } from './tokens.ts';

const { CAA, SPF, TXT } = RecordType;
/** How SPF, DMARC, DKIM, MTA-STS, TLS reporting and BIMI begin. Each is read as one text. */
const POLICY = /^(v=(spf|dmarc|dkim|sts|tlsrpt|bimi)|spf2\.0\/|k=(rsa|ed25519))/i;
/** Their tags are short, which tells them from a provider's notes. */
const POLICY_TAGS = /^([ \t]*;[ \t]*[a-z]{1,5}[ \t]*=[^;"]*)+(;(?=[ \t]*$))?/i;
/** In other text, a comment that touches the word before it and reads as `tag=value` is no comment. */
const TOUCHING_TAGS = /^(;[ \t]*[\w-]+=[^;"]*)+(;(?=[ \t]*$))?/;

export interface Unquoted {
  /** The record's data, as it should be read. */
  tokens: Token[];
  at: Token;
  warning: string;
}

function quoted(text: string): string {
  return `"${text.slice(0, 2000).replace(/\p{C}/gu, '?')}${text.length > 2000 ? '...' : ''}"`;
}

/** Undefined where the data means the same to everyone. */
export function readUnquoted(type: number, data: Token[]): Unquoted | undefined {
  const words = data.slice(type === CAA ? 2 : 0);
  const at = words[0];
  if (!at || at.text === '\\#' || data[0]!.text === '\\#') return undefined;
  if (words.some((word) => word.quoted || /^[“”„]/.test(word.text))) return undefined;

  const isPolicy = POLICY.test(at.text);
  const tags = isPolicy && !/^(v=)?spf/i.test(at.text) ? POLICY_TAGS : TOUCHING_TAGS;
  const rests = words.map(({ comment = '' }, index) => {
    // Within parentheses a line may end at the ";" between two tags.
    const parts = isPolicy && index < words.length - 1 && comment.trimEnd() === ';';
    return parts ? ';' : (tags.exec(comment)?.[0].trimEnd() ?? '');
  });
  const text = words.map((word, index) => word.text + rests[index]).join(' ');
  if (rests.some(Boolean) || (isPolicy && words.length > 1)) {
    return {
      tokens: [...data.slice(0, -words.length), { ...at, text, quoted: true }],
      at,
      warning: `this text has no quotation marks, and is served whole; write ${quoted(text)}`,
    };
  }
  // DNS-SD keeps each key=value in a string of its own.
  if (type === CAA || words.length === 1 || words.every((word) => word.text.includes('='))) {
    return undefined;
  }
  const warning = `these words are served as ${words.length} strings; for one, write ${quoted(text)}`;
  return { tokens: data, at, warning };
}

export const holdsText = (type: number): boolean => type === TXT || type === SPF || type === CAA;
