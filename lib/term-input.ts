/** Reads from standard input: a piped task, or the answer to a question. */
import { createInterface } from 'node:readline/promises';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { holder, printable } from './term-output.ts';

const MAX_TASK_BYTES = 2_000_000;

export async function readTask(signal: AbortSignal): Promise<Result<string, 'usage'>> {
  const chunks: Buffer[] = [];
  let size = 0;
  signal.addEventListener('abort', () => process.stdin.push(null));
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_TASK_BYTES)
      return fail(
        'usage',
        `The task on stdin is over ${formatBytes(MAX_TASK_BYTES)}. Put the bulk in a file and name it in the task.`,
      );
    chunks.push(chunk);
  }
  const task = new TextDecoder().decode(Buffer.concat(chunks));
  return task.includes('\0')
    ? fail('usage', 'The task on stdin is not UTF-8 text.')
    : ok(task.replaceAll('\r\n', '\n'));
}

/** Hands over each line until the input ends. Only a line feed ends one, since JSON may hold other separators. */
export async function inputLines(signal: AbortSignal, take: (line: string) => void): Promise<void> {
  let rest = '';
  signal.addEventListener('abort', () => process.stdin.push(null));
  for await (const text of process.stdin.setEncoding('utf8') as AsyncIterable<string>) {
    const [first, ...others] = text.split('\n');
    const lines = [rest + first, ...others];
    rest = lines.pop() as string;
    for (const line of lines) take(line);
  }
  take(rest);
}

export const attended = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

async function readAnswer(question: string, signal: AbortSignal): Promise<string> {
  const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const ended = new Promise<string>((resolve) => reader.once('close', () => resolve('')));
  const answer = await Promise.race([reader.question(`${printable(question)} `, { signal }).catch(() => ''), ended]);
  reader.close();
  return answer;
}

/** With nobody at a terminal, the answer is empty. */
export async function ask(question: string, signal: AbortSignal): Promise<string> {
  if (!attended()) return '';
  const read = (): Promise<string> => readAnswer(question, signal);
  const answer = await (holder()?.ask?.(question, signal) ?? holder()?.lend?.(read) ?? read());
  return answer?.trim() ?? '';
}

export async function confirm(question: string, signal: AbortSignal): Promise<boolean> {
  return /^y(?:es)?$/i.test(await ask(`${question} [y/N]`, signal));
}
