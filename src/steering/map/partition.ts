/**
 * A value for every address of one family, as prefixes in address order. They leave no gap, so
 * their lengths alone say where each starts, and IPv6 needs no 128-bit arithmetic.
 */
export interface Partition {
  lengths: Uint8Array;
  values: Uint32Array;
}

/** IPv4, then IPv6. */
export type ByFamily<Value> = [Value, Value];

export function byFamily<Value>(make: (family: 0 | 1) => Value): ByFamily<Value> {
  return [make(0), make(1)];
}

export function uniformPartition(value: number): Partition {
  return { lengths: Uint8Array.of(0), values: Uint32Array.of(value) };
}

/** How many IPv4 /24s have each value. Most of IPv6 is empty, so its extent says nothing. */
export function countNetworks(
  [{ lengths, values }]: ByFamily<Partition>,
  count: number,
): Float64Array {
  const sizes = new Float64Array(count);
  const networks = Float64Array.from({ length: 33 }, (_, length) => 2 ** (24 - length));
  for (let at = 0; at < lengths.length; at++) sizes[values[at]!]! += networks[lengths[at]!]!;
  return sizes.map(Math.round);
}

/** Takes prefixes in address order. */
export class PartitionWriter {
  count = 0;
  private lengths: Uint8Array;
  private values: Uint32Array;

  /** Room that is never written costs no memory, so a generous guess is cheap. */
  constructor(expected: number) {
    this.lengths = new Uint8Array(expected + 1);
    this.values = new Uint32Array(expected + 1);
  }

  add(length: number, value: number): void {
    if (this.count === this.lengths.length) this.grow();
    this.lengths[this.count] = length;
    this.values[this.count++] = value;
  }

  /** Call after both halves of a prefix, with the count from before them. Equal halves join. */
  join(start: number): void {
    if (this.count !== start + 2 || this.values[start] !== this.values[start + 1]) return;
    this.lengths[start]!--;
    this.count--;
  }

  finish(): Partition {
    const { lengths, values, count } = this;
    return { lengths: lengths.subarray(0, count), values: values.subarray(0, count) };
  }

  private grow(): void {
    const { lengths, values, count } = this;
    this.lengths = new Uint8Array(count * 2);
    this.values = new Uint32Array(count * 2);
    this.lengths.set(lengths);
    this.values.set(values);
  }
}

/** Combines two partitions into the widest prefixes that have one combined value. */
export function overlay(
  one: Partition,
  other: Partition,
  combine: (one: number, other: number) => number,
): Partition {
  const writer = new PartitionWriter(one.lengths.length + other.lengths.length);
  let oneAt = 0;
  let otherAt = 0;
  /** By length: the writer's count from before a first half that waits for its second, or -1. */
  const waiting = new Int32Array(129).fill(-1);

  /** Takes all of `one` inside a prefix where `other` has one value. This is nearly all the work. */
  function sweep(outer: number, otherValue: number): void {
    for (let at = oneAt; ;) {
      let length = one.lengths[at]!;
      let start = writer.count;
      writer.add(length, combine(one.values[at++]!, otherValue));
      for (; length > outer && waiting[length]! >= 0; waiting[length--] = -1)
        writer.join((start = waiting[length]!));
      if (length === outer) return void (oneAt = at);
      waiting[length] = start;
    }
  }

  (function descend(length: number): void {
    const oneLength = one.lengths[oneAt]!;
    const otherLength = other.lengths[otherAt]!;
    if (oneLength > length && otherLength <= length) sweep(length, other.values[otherAt]!);
    else if (otherLength <= length) {
      writer.add(length, combine(one.values[oneAt]!, other.values[otherAt]!));
    } else {
      const start = writer.count;
      descend(length + 1);
      descend(length + 1);
      writer.join(start);
    }
    if (oneLength === length) oneAt++;
    if (otherLength === length) otherAt++;
  })(0);
  return writer.finish();
}

/** Gives each value's label, in the widest prefixes. It runs over millions, once for each table. */
export function relabel(partition: Partition, labels: Uint16Array): Partition {
  const lengths = new Uint8Array(partition.lengths.length);
  const values = new Uint32Array(lengths.length);
  /** By length: 1 while a first half waits for its second. */
  const waiting = new Uint8Array(129);
  let last = -1;
  for (let at = 0; at < lengths.length; at++) {
    let length = partition.lengths[at]!;
    const label = labels[partition.values[at]!]!;
    lengths[++last] = length;
    values[last] = label;
    for (; waiting[length] === 1; waiting[length--] = 0) {
      if (lengths[last] === length && lengths[last - 1] === length && values[last - 1] === label) {
        lengths[--last] = length - 1;
      }
    }
    waiting[length] = 1;
  }
  return { lengths: lengths.subarray(0, last + 1), values: values.subarray(0, last + 1) };
}

/** Prefixes sorted by address and then by length. They may nest and repeat. */
export interface SortedPrefixes {
  count: number;
  lengthOf(index: number): number;
  bitOf(index: number, position: number): number;
  /** `outer` is the value of the next wider prefix, or 0 if there is none. */
  valueOf(index: number, outer: number): number;
}

export function partitionOf(prefixes: SortedPrefixes): Partition {
  const writer = new PartitionWriter(prefixes.count * 4);
  (function descend(length: number, from: number, to: number, value: number): void {
    while (from < to && prefixes.lengthOf(from) === length) value = prefixes.valueOf(from++, value);
    if (from === to) return writer.add(length, value);
    let middle = from;
    while (middle < to && prefixes.bitOf(middle, length) === 0) middle++;
    descend(length + 1, from, middle, value);
    descend(length + 1, middle, to, value);
  })(0, 0, prefixes.count, 0);
  return writer.finish();
}

/** Moves `address` from the start of a prefix to the start of the next. */
export function stepOver(address: Uint8Array, length: number): void {
  let carry = 0x80 >> ((length - 1) & 7);
  for (let at = (length - 1) >> 3; at >= 0 && carry > 0; at--) {
    carry += address[at]!;
    address[at] = carry;
    carry >>= 8;
  }
}
