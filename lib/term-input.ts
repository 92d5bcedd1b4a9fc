/** Reads from standard input: a piped task, or the answer to a question. */
import { createInterface } from 'node:readline/promises';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, LineBuffer } from './core-text.ts';
import { decodeUtf8 } from './sys-file.ts';
import { holder, printable } from './term-output.ts';

const MAX_TASK_BYTES = 2_000_000;

function endInputOnAbort(signal: AbortSignal): void {
  signal.addEventListener('abort', () => process.stdin.push(null));
}

export async function readTask(signal: AbortSignal): Promise<Result<string, 'usage'>> {
  const bytes = await readInput(signal, MAX_TASK_BYTES);
  if (!bytes)
    return fail(
      'usage',
      `The task on stdin is over ${formatBytes(MAX_TASK_BYTES)}. Put the bulk in a file and name it in the task.`,
    );
  const task = decodeUtf8(bytes);
  if (!task.ok) return fail('usage', `The task on stdin ${task.message}.`);
  return ok(task.value.replaceAll('\r\n', '\n'));
}

/** All of the input. Gives nothing if there is more than `limit` bytes of it. */
export async function readInput(signal: AbortSignal, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  endInputOnAbort(signal);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** Hands over each line until the input ends. Only a line feed ends one, since JSON may hold other separators. */
export async function inputLines(signal: AbortSignal, take: (line: string) => void): Promise<void> {
  const lines = new LineBuffer();
  endInputOnAbort(signal);
  for await (const text of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    for (const line of lines.push(text)) take(line);
  }
  take(lines.unfinished);
}

export const isInputTerminal = (): boolean => Boolean(process.stdin.isTTY);

/** Whether someone is at a terminal to see a question and answer it. */
export function attended(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

async function readAnswer(question: string, signal: AbortSignal): Promise<string> {
  const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => reader.once('close', () => resolve('')));
  const answered = reader.question(`${printable(question)} `, { signal }).catch(() => '');
  const answer = await Promise.race([answered, ended]);
  reader.close();
  return answer;
}

function askThroughHolder(question: string, signal: AbortSignal): Promise<string | undefined> {
  const current = holder();
  if (current?.ask) return current.ask(question, signal);
  if (current?.lend) return current.lend(() => readAnswer(question, signal));
  return readAnswer(question, signal);
}

/** With nobody at a terminal, the answer is empty. */
export async function ask(question: string, signal: AbortSignal): Promise<string> {
  if (!attended()) return '';
  const answer = await askThroughHolder(question, signal);
  return answer?.trim() ?? '';
}

export function isYes(answer: string): boolean {
  return /^y(?:es)?$/i.test(answer);
}

export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  const answer = await ask(`${question} [y/N]`, signal);
  return isYes(answer);
}
