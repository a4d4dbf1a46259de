import {
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  type Node,
} from 'yaml';
import { ProblemsError, type Problem } from '../model/problem.ts';

export type Path = readonly PropertyKey[];
export type Place = Omit<Problem, 'message'>;

/** YAML as plain data. Keys are in lower case, and an alias shares its anchor's value. */
export interface YamlDocument {
  data: unknown;
  /** The place of a value or its key, or of the nearest thing around it that exists. */
  locate(path: Path, part?: 'key' | 'value'): Place;
  /** A scalar as it was typed: `007`, where the data holds 7. */
  spelling(path: Path): string | undefined;
}

const MAX_VALUES = 20_000_000;
const MAX_DEPTH = 64;

export function readDocument(text: string, file: string): YamlDocument {
  const lineCounter = new LineCounter();
  const { contents, errors } = parseDocument(text, {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
    version: '1.2',
    schema: 'core',
  });
  const placeAt = (offset = 0): Place => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line: Math.max(1, line), column: Math.max(1, col) };
  };
  const problems: Problem[] = errors.map(({ pos, message }) => ({
    ...placeAt(pos[0]),
    message: message.split(': ')[0]!,
  }));
  const refuse = (node: Node, message: string): never => {
    throw new ProblemsError([...problems, { ...placeAt(node.range?.[0]), message }]);
  };
  if (problems.length > 0) throw new ProblemsError(problems);

  const anchors = new Map<string, { node: Node; value: unknown; size: number }>();
  const targets = new Map<Node, Node>();
  let values = 0;
  function convert(node: unknown, depth: number): unknown {
    if (!isNode(node)) return null;
    if (depth > MAX_DEPTH) refuse(node, `values may nest at most ${MAX_DEPTH} deep`);
    if (node.tag) refuse(node, 'tags are not read; text that starts with ! needs quotation marks');
    if (isAlias(node)) {
      const anchor =
        anchors.get(node.source) ??
        refuse(
          node,
          'this alias has no anchor before it; text that starts with * needs quotation marks',
        );
      if ((values += anchor.size) > MAX_VALUES)
        refuse(node, `aliases may expand to at most ${MAX_VALUES} values`);
      targets.set(node, anchor.node);
      return anchor.value;
    }
    const before = values++;
    let value: unknown;
    if (isScalar(node)) value = node.value;
    else if (isSeq(node)) value = node.items.map((item) => convert(item, depth + 1));
    else {
      const own = new Map<string, unknown>();
      for (const pair of node.items) {
        if (!isScalar(pair.key)) return refuse(node, 'a key must be plain text');
        const key = (pair.key.source ?? '').toLowerCase();
        if (own.has(key)) refuse(pair.key, `the key "${key}" is given twice`);
        own.set(key, convert(pair.value, depth + 1));
      }
      const merged = [own.get('<<') ?? []].flat().reverse() as object[];
      own.delete('<<');
      value = Object.fromEntries([...merged.flatMap((map) => Object.entries(map)), ...own]);
    }
    if (node.anchor) anchors.set(node.anchor, { node, value, size: values - before });
    return value;
  }
  const data = convert(contents, 0);

  function find(path: Path): { key?: Node; value?: Node } {
    let found: { key?: Node; value?: Node } = { value: contents ?? undefined };
    for (const step of path) {
      const node = found.value && (targets.get(found.value) ?? found.value);
      const pair = isMap(node)
        ? node.items.find(({ key }) => isScalar(key) && key.source?.toLowerCase() === step)
        : undefined;
      const item = isSeq(node) ? node.items[step as number] : undefined;
      if (pair) found = { key: pair.key as Node, value: pair.value as Node };
      else if (isNode(item)) found = { value: item };
      else if (isScalar(node) && step === 0) continue;
      else return { value: found.key ?? found.value };
    }
    return found;
  }
  return {
    data,
    locate(path, part = 'value') {
      const found = find(path);
      return placeAt((found[part] ?? found.value ?? found.key)?.range?.[0]);
    },
    spelling(path) {
      const { value } = find(path);
      const node = value && (targets.get(value) ?? value);
      return isScalar(node) ? node.source : undefined;
    },
  };
}
