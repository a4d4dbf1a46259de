// As much of the BPF instruction set (RFC 9669) as the filter uses, so that no compiler is needed.

interface Instruction {
  code: number;
  to?: number;
  from?: number;
  /** A jump names its label. */
  offset?: number | string;
  value?: number;
}

/** A string is a label. */
export type Line = Instruction | string;

/** By what the filter keeps in them. A call takes `FIRST` to `THIRD`, and spoils them. */
export const Register = {
  RESULT: 0,
  FIRST: 1,
  SECOND: 2,
  THIRD: 3,
  CONTEXT: 6,
  FRAME: 7,
  END: 8,
  TAG: 9,
  STACK: 10,
};

const SIZES = { 1: 0x10, 2: 0x08, 4: 0x00 };
const TESTS = { '==': 0x15, '!=': 0x55, '&': 0x45 };
const MAP_DESCRIPTOR = 1;
const INSTRUCTION_BYTES = 8;

type Size = keyof typeof SIZES;

export const set = (to: number, value: number): Line => ({ code: 0xb7, to, value });
export const copy = (to: number, from: number): Line => ({ code: 0xbf, to, from });
export const add = (to: number, value: number): Line => ({ code: 0x07, to, value });
export const addRegister = (to: number, from: number): Line => ({ code: 0x0f, to, from });
// These two work in 32 bits.
export const multiply = (to: number, value: number): Line => ({ code: 0x24, to, value });
export const shiftRight = (to: number, value: number): Line => ({ code: 0x74, to, value });
export const call = (helper: number): Line => ({ code: 0x85, value: helper });
export const jump = (label: string): Line => ({ code: 0x05, offset: label });
export const exit: Line = { code: 0x95 };

export function load(size: Size, to: number, from: number, offset: number): Line {
  return { code: 0x61 | SIZES[size], to, from, offset };
}

export function store(size: Size, to: number, offset: number, from: number): Line {
  return { code: 0x63 | SIZES[size], to, from, offset };
}

export function setMap(to: number, descriptor: number): Line[] {
  return [{ code: 0x18, to, from: MAP_DESCRIPTOR, value: descriptor }, { code: 0 }];
}

export function jumpIf(to: number, test: keyof typeof TESTS, value: number, label: string): Line {
  return { code: TESTS[test], to, value, offset: label };
}

export function jumpIfAbove(to: number, from: number, label: string): Line {
  return { code: 0x2d, to, from, offset: label };
}

export function jumpIfDifferent(to: number, from: number, label: string): Line {
  return { code: 0x5d, to, from, offset: label };
}

/** For a little-endian machine. */
export function assemble(lines: Line[]): Buffer {
  const labels = new Map<string, number>();
  const instructions: Instruction[] = [];
  for (const line of lines) {
    if (typeof line === 'string') labels.set(line, instructions.length);
    else instructions.push(line);
  }
  const bytes = Buffer.alloc(instructions.length * INSTRUCTION_BYTES);
  instructions.forEach(({ code, to = 0, from = 0, offset = 0, value = 0 }, index) => {
    const at = index * INSTRUCTION_BYTES;
    bytes[at] = code;
    bytes[at + 1] = (from << 4) | to;
    bytes.writeInt16LE(
      typeof offset === 'string' ? labels.get(offset)! - index - 1 : offset,
      at + 2,
    );
    bytes.writeInt32LE(value, at + 4);
  });
  return bytes;
}
