/** Goes through a text of any size line by line, in flat memory, and bounds the time a regex may take over it. */
import { readSync } from 'node:fs';
import { type Context, createContext, runInContext } from 'node:vm';
import { errorCode, fail, ok, type Result } from './core-result.ts';
import { isNotebookName, shownCells } from './edit-notebook-view.ts';
import { encodingOf, isBinary } from './edit-text.ts';
import { readBytes, withFile } from './sys-file.ts';

export const BLOCK_BYTES = 256 * 1024;
/** A line longer than a block comes in pieces that share this many characters, so a match across a cut is seen. */
const OVERLAP = 4096;
const REGEX_MILLISECONDS = 1000;
const MAX_NOTEBOOK_BYTES = 200_000_000;

/** The next block of bytes from a position, and the size of the whole. */
export type Source = (position: number) => Result<{ bytes: Buffer; size: number }>;

export interface Block {
  /** Without line ends. */
  lines: string[];
  /** The number of `lines[0]`. It repeats the last number of the block before when a long line carries on. */
  first: number;
  /** Of the whole source, in bytes. */
  size: number;
}

/** Holds no descriptor between reads, so a reader may stop or wait at any point. */
export function diskSource(absolute: string): Source {
  return (position) =>
    withFile(absolute, (fd, size) => {
      const bytes = Buffer.allocUnsafe(Math.max(0, Math.min(BLOCK_BYTES, size - position)));
      return ok({ bytes: bytes.subarray(0, readSync(fd, bytes, 0, bytes.length, position)), size });
    });
}

export function bytesSource(bytes: Buffer): Source {
  return (position) => ok({ bytes: bytes.subarray(position, position + BLOCK_BYTES), size: bytes.length });
}

/** The cells of the file, if it is a notebook that can be read as one. */
export function cellsSource(absolute: string): Source | undefined {
  const bytes = isNotebookName(absolute) ? readBytes(absolute, MAX_NOTEBOOK_BYTES) : undefined;
  const cells = bytes?.ok ? shownCells(bytes.value) : undefined;
  return cells && bytesSource(cells);
}

/** The file as the model sees it. */
export function fileSource(absolute: string): Source {
  return cellsSource(absolute) ?? diskSource(absolute);
}

/** A failure is the last item, and its message continues a sentence that starts with the file's name. */
export function* blocksOf(source: Source): Generator<Result<Block>> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let rest = '';
  for (let position = 0, first = 1, more = true; more; ) {
    const read = source(position);
    if (!read.ok) return yield read;
    const { bytes, size } = read.value;
    if (!decoder && isBinary(bytes)) return yield fail('binary', 'is a binary file, not text');
    decoder ??= new TextDecoder(encodingOf(bytes));
    position += bytes.length;
    more = bytes.length > 0 && position < size;
    const text = rest + decoder.decode(bytes, { stream: more });
    const lines = text.split(text.includes('\r') ? /\r?\n/ : '\n');
    rest = lines.pop() as string;
    const whole = lines.length;
    if (more ? rest.length > BLOCK_BYTES : rest !== '') {
      lines.push(rest);
      rest = rest.slice(-OVERLAP);
    }
    yield ok({ lines, first, size });
    first += whole;
  }
}

let context: Context | undefined;

/** False when `work` was stopped after a second. A vm timeout is the only thing that can interrupt a regex. */
export function finishesInTime(work: () => void): boolean {
  context ??= createContext();
  context.work = work;
  try {
    runInContext('work()', context, { timeout: REGEX_MILLISECONDS });
    return true;
  } catch (error) {
    if (errorCode(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return false;
    throw error;
  } finally {
    context.work = undefined;
  }
}

/** Unless `ignoreCase` says, case matters only when the pattern has a capital. `undefined` when it is not a valid regex. */
export function smartRegExp(pattern: string, ignoreCase?: boolean): RegExp | undefined {
  const withoutEscapes = pattern.replace(/\\[pP]\{[^}]*\}|\\./g, '');
  const anyCase = pattern.startsWith('(?i)') || (ignoreCase ?? !hasCapital(withoutEscapes));
  // A leading `.*` selects the same lines, at a cost that grows with the square of their length.
  const source = pattern.replace(/^(?:\(\?i\))?(?:\.\*(?![?*+{]))?/, '');
  const unicode = /\\[pPu]\{/.test(source);
  try {
    return new RegExp(source, `s${anyCase ? 'i' : ''}${unicode ? 'u' : ''}`);
  } catch {
    return undefined;
  }
}

export function hasCapital(text: string): boolean {
  return text !== text.toLowerCase();
}

/** About `width` characters of a line around `index`. A copy, since a slice would keep its whole block in memory. */
export function excerpt(line: string, index: number, width: number): string {
  const start = Math.max(0, Math.min(index - Math.floor(width / 3), line.length - width));
  const part = Buffer.from(line.slice(start, start + width)).toString();
  return `${start > 0 ? '…' : ''}${part}${start + width < line.length ? '…' : ''}`;
}
