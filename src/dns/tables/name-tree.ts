import { labelToText, nameToWire, parentName, type Name } from '../../model/name.ts';
import {
  copyText,
  createNameBuffer,
  readName,
  unpackText,
  wordsFor,
  type NameBuffer,
} from '../wire/index.ts';
import { combine } from './hash.ts';

/** No node, or no record set. */
export const NONE = -1;
export const ROOT_NODE = 0;

export const ROOT_HASH = 0;

/**
 * Names as a tree of labels, whose root is a zone's apex or the root of the DNS. One hash table
 * holds every node, under a hash of its labels from the root down. So trees with the same root
 * share the hashing of a query's name.
 *
 * A table of names holds as few arrays as it can: with hundreds of zones, each further array or
 * object costs a query a miss in the processor's cache.
 */
export interface NameTree {
  /** Nodes, by open addressing. At most half full, and 0 where empty. */
  slots: Int32Array;
  /** A node is known by the position of its first word. Its `PAYLOAD` is for the tree's user. */
  words: Int32Array;
  /** Each label after its length, in little-endian words, the last filled up with zeros. */
  labels: Int32Array;
}

const PARENT = 0;
const LABEL = 1;
export const PAYLOAD = 2;

// A label is given as a view and the place in it of the label's length. It is in lower case.

/** The word at `at`, without what lies past the label's `left` remaining bytes. */
function wordOfLabel(view: DataView, at: number, left: number): number {
  const word = view.getInt32(at, true);
  return left < 4 ? word & ((1 << (8 * left)) - 1) : word;
}

export function hashLabel(parentHash: number, view: DataView, at: number): number {
  let hash = parentHash;
  for (let left = view.getUint8(at) + 1; left > 0; left -= 4, at += 4) {
    hash = combine(hash, wordOfLabel(view, at, left));
  }
  return hash;
}

function isLabel(view: DataView, at: number, labels: Int32Array, from: number): boolean {
  for (let left = view.getUint8(at) + 1; left > 0; left -= 4, at += 4) {
    if (wordOfLabel(view, at, left) !== labels[from++]) return false;
  }
  return true;
}

export function findChild(
  { slots, words, labels }: NameTree,
  parent: number,
  hash: number,
  view: DataView,
  at: number,
): number {
  const mask = slots.length - 1;
  for (let slot = hash; ; slot++) {
    const node = slots[slot & mask]!;
    if (node === 0) return NONE;
    if (words[node + PARENT] === parent && isLabel(view, at, labels, words[node + LABEL]!)) {
      return node;
    }
  }
}

/**
 * Like `findChild`, with no walk from the root: the parent is given as the labels of `name` from
 * `from` up to `to`.
 */
export function findDescendant(
  { slots, words, labels }: NameTree,
  hash: number,
  view: DataView,
  at: number,
  name: NameBuffer,
  from: number,
  to: number,
): number {
  const mask = slots.length - 1;
  for (let slot = hash; ; slot++) {
    const node = slots[slot & mask]!;
    if (node === 0) return NONE;
    if (!isLabel(view, at, labels, words[node + LABEL]!)) continue;
    let ancestor = words[node + PARENT]!;
    let label = from;
    for (; label < to && ancestor !== ROOT_NODE; label++) {
      if (!isLabel(name.view, name.starts[label]!, labels, words[ancestor + LABEL]!)) break;
      ancestor = words[ancestor + PARENT]!;
    }
    if (label === to && ancestor === ROOT_NODE) return node;
  }
}

const [scratch, label] = [createNameBuffer(), createNameBuffer()];

/** The name as a query would hold it, until the next call. Undefined if it is too long. */
export function asQueryName(name: Name): NameBuffer | undefined {
  const wire = Buffer.from(nameToWire(name), 'latin1');
  return readName(scratch, wire, 0, wire.length) ? scratch : undefined;
}

/** The hash of a name other than the root, given its parent's. */
export function hashChild(parentHash: number, name: Name): number {
  return hashLabel(parentHash, firstLabel(name), 0);
}

/** Until the next call. */
function firstLabel(name: Name): DataView {
  copyText(label.bytes, 0, nameToWire(name.split('.', 1)[0]!));
  return label.view;
}

/** Nodes are numbered from the root's 0, and each comes after its parent. */
export interface TreeDraft {
  /** With no payload, so node number `n` is at `n * PAYLOAD`. */
  tree: NameTree;
  nodeCount: number;
  /** The number of each owner's node. */
  nodes: Int32Array;
}

/** Gives the tree of some names within `root` and their ancestors. */
export function draftNameTree(root: Name, owners: readonly { name: Name }[]): TreeDraft {
  const tree: NameTree = {
    slots: new Int32Array(16),
    words: new Int32Array(16),
    labels: new Int32Array(64),
  };
  let labelWords = 0;
  const hashes = [ROOT_HASH];
  // Most names are leaves, so this stays small even for a huge zone.
  const parents = new Map<Name, number>([[root, ROOT_NODE]]);

  function addParent(name: Name): number {
    let node = parents.get(name);
    if (node === undefined) parents.set(name, (node = add(name)));
    return node;
  }

  function add(name: Name): number {
    if (name === root) return ROOT_NODE;
    const parent = addParent(parentName(name));
    const view = firstLabel(name);
    const length = view.getUint8(0) + 1;
    makeRoom(tree, hashes, labelWords + wordsFor(length));
    const hash = hashLabel(hashes[parent / PAYLOAD]!, view, 0);
    const known = findChild(tree, parent, hash, view, 0);
    if (known !== NONE) return known;
    const node = hashes.length * PAYLOAD;
    tree.words[node + PARENT] = parent;
    tree.words[node + LABEL] = labelWords;
    for (let at = 0; at < length; at += 4)
      tree.labels[labelWords++] = wordOfLabel(view, at, length - at);
    hashes.push(hash);
    place(tree, node, hash);
    return node;
  }

  const nodes = new Int32Array(owners.length);
  owners.forEach(({ name }, index) => {
    nodes[index] = name === owners[index - 1]?.name ? nodes[index - 1]! : add(name) / PAYLOAD;
  });
  tree.labels = tree.labels.slice(0, labelWords);
  return { tree, nodeCount: hashes.length, nodes };
}

/** Makes room for each node's payload. `places` gives each node by its number. */
export function finishNameTree(
  { tree: draft, nodeCount }: TreeDraft,
  payloadWords: (number: number) => number,
): { tree: NameTree; places: Int32Array } {
  const places = new Int32Array(nodeCount);
  let size = 0;
  for (let number = 0; number < nodeCount; number++) {
    places[number] = size;
    size += PAYLOAD + payloadWords(number);
  }
  const words = new Int32Array(size);
  places.forEach((node, number) => {
    words[node + PARENT] = places[draft.words[number * PAYLOAD + PARENT]! / PAYLOAD]!;
    words[node + LABEL] = draft.words[number * PAYLOAD + LABEL]!;
  });
  const slots = draft.slots.map((node) => places[node / PAYLOAD]!);
  return { tree: { slots, words, labels: draft.labels }, places };
}

export function parentOf({ words }: NameTree, node: number): number {
  return words[node + PARENT]!;
}

export function labelOf({ words, labels }: NameTree, node: number): string {
  const at = words[node + LABEL]!;
  return labelToText(unpackText(labels, at, (labels[at]! & 255) + 1).slice(1));
}

function makeRoom(tree: NameTree, hashes: number[], labelWords: number): void {
  const nodeCount = hashes.length;
  if (labelWords > tree.labels.length) {
    const labels = new Int32Array(labelWords * 2);
    labels.set(tree.labels);
    tree.labels = labels;
  }
  if (nodeCount * 2 < tree.slots.length) return;
  const words = new Int32Array(tree.words.length * 2);
  words.set(tree.words);
  tree.words = words;
  tree.slots = new Int32Array(words.length);
  for (let number = 1; number < nodeCount; number++) place(tree, number * PAYLOAD, hashes[number]!);
}

function place({ slots }: NameTree, node: number, hash: number): void {
  const mask = slots.length - 1;
  let slot = hash;
  while (slots[slot & mask] !== 0) slot++;
  slots[slot & mask] = node;
}
