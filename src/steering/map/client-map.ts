/**
 * Address to client group, for every routing.
 *
 * A table starts with one entry for each value of an address's first two bytes: a target and, in
 * the low byte, a scope. A target is a label or, from `FIRST_NODE` up, the node for the next byte.
 * A node lists runs of that byte's values: each entry is a target and, in the low byte, where its
 * run starts. The first run always starts at 0, so its low byte holds the index of the last.
 */
export interface ClientMap {
  entries: Uint32Array;
  /** By routing, where its IPv4 and IPv6 tables start, or -1 if all its clients are alike. */
  tables: Int32Array;
  /** By routing, where its part of `cellLabels` starts, or -1 if its table holds its own labels. */
  cellStarts: Int32Array;
  cellLabels: Uint16Array;
  /** By routing, the group of a client that cannot be located. */
  unlocated: Uint16Array;
}

export const ROOT_ENTRIES = 1 << 16;
export const FIRST_NODE = 1 << 21;
/** The label of IPv6 space that carries the client's IPv4 address. */
export const CARRIES_IPV4 = 63;
/** Labels below `CARRIES_IPV4` are blocks that are not routed; from here up they are groups. */
export const FIRST_GROUP = 64;

/** Where the IPv4 address starts in an IPv6 address that carries one. */
export function carriedStart(address: Uint8Array, offset: number): number {
  return address[offset] === 0x20 ? 2 : 12;
}

/** Gives `label << 8 | scope`. */
export function findLabel(
  entries: Uint32Array,
  table: number,
  address: Uint8Array,
  offset: number,
): number {
  const root = entries[table + ((address[offset]! << 8) | address[offset + 1]!)]!;
  let target = root >>> 8;
  if (target < FIRST_NODE) return root | 0;
  for (let index = 2; ; index++) {
    const byte = address[offset + index]!;
    const first = table + target - FIRST_NODE;
    const last = first + (entries[first]! & 255);
    let run = first;
    // A binary search without a branch on the data, which a processor could not predict.
    for (let count = last - first + 1; count > 1;) {
      const half = count >> 1;
      run += half & ~((byte - (entries[run + half]! & 255)) >> 31);
      count -= half;
    }
    target = entries[run]! >>> 8;
    if (target < FIRST_NODE) {
      // The scope must reach the first bit that tells this byte from both neighbouring runs.
      const before = run === first ? -1 : (entries[run]! & 255) - 1;
      const after = run === last ? 256 : entries[run + 1]! & 255;
      const bits = Math.max(Math.clz32(byte ^ before), Math.clz32(byte ^ after)) - 23;
      return (target << 8) | (index * 8 + bits);
    }
  }
}

/**
 * Gives `group << 8 | scope`, or `-1 - scope` for an address that is not routed and that no rule
 * or measurement covers. It allocates nothing.
 */
export function findGroup(
  map: ClientMap,
  routing: number,
  address: Uint8Array,
  offset: number,
  addressBytes: 4 | 16,
): number {
  const table = map.tables[routing * 2 + (addressBytes >> 4)]!;
  if (table < 0) return map.unlocated[routing]! << 8;
  const found = findLabel(map.entries, table, address, offset);
  const scope = found & 255;
  const cells = map.cellStarts[routing]!;
  const label = cells < 0 ? found >> 8 : map.cellLabels[cells + (found >> 8)]!;
  if (label >= FIRST_GROUP) return ((label - FIRST_GROUP) << 8) | scope;
  if (label !== CARRIES_IPV4) return -1 - scope;
  const start = carriedStart(address, offset);
  const carried = findGroup(map, routing, address, offset + start, 4);
  // The narrower of two prefixes: that which carries, and that of the address carried.
  const inner = Math.max(scope, start * 8 + (carried < 0 ? -1 - carried : carried & 255));
  return carried < 0 ? -1 - inner : (carried & ~255) | inner;
}

/**
 * Has the processor fetch what `findGroup` will read for some addresses, each given as its first three
 * bytes and then 0 for IPv4 or 1 for IPv6. Its loops are tight, so that the misses overlap.
 * It writes over `heads`, which also keeps the compiler from dropping the reads.
 */
export function warmGroups(
  map: ClientMap,
  routing: number,
  heads: Int32Array,
  count: number,
): void {
  const { entries, tables } = map;
  if (entries.length === 0) return;
  let nodes = 0;
  for (let index = 0; index < count; index++) {
    const head = heads[index]!;
    const table = tables[routing * 2 + (head & 1)]!;
    const node = table < 0 ? -1 : (entries[table + (head >>> 16)]! >>> 8) - FIRST_NODE;
    // A branch on what was read would hold up the next read.
    heads[nodes] = table + node;
    nodes += ~node >>> 31;
  }
  // These reads cover every cache line of a node of up to 64 runs.
  for (let index = 0; index < nodes; index++) {
    const first = heads[index]!;
    const last = entries[first]! & 255;
    heads[index] =
      entries[first + (last >> 2)]! ^
      entries[first + (last >> 1)]! ^
      entries[first + last - (last >> 2)]! ^
      entries[first + last]!;
  }
}
