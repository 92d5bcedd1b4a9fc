/** Evaluates JavaScript in the workspace: once in a fresh process, or in one that lasts. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Background, type Child, patience, recorded, startChild } from './command-background-child.ts';
import { asScript, DRIVER } from './command-repl-driver.ts';
import { allOf } from './core-event.ts';
import { dig, parseJson } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, formatCount, formatSeconds, listed, oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';

type Output = Promise<Result<ToolOutput>>;
type Reply = { failed: boolean; names: string };

const MAX_CODE_CHARS = 4000;
const MAX_REPLY_CHARS = 1_000_000;
/** How long a snippet's timers and callbacks get after its last expression. */
const LINGER_MS = 2000;

/** `seen` is how much of the log had been written at its last reply. */
const repls = new WeakMap<Background, { child: Child; seen: number }>();

function tooLong(code: string): Result<never> | undefined {
  const message = `The code was not run: it has ${formatCount(code.length)} characters, and the limit is ${formatCount(MAX_CODE_CHARS)}. Write it to a file and run that.`;
  return code.length > MAX_CODE_CHARS ? fail('refused', message) : undefined;
}

function startNode(run: Background): Promise<Result<Child>> {
  return startChild(run, { argv: ['node', '-e', DRIVER], cwd: run.commands.policy.paths.root, env: {} }, true);
}

/** With no reply, the process has ended or has been ended. */
async function ask(run: Background, child: Child, code: string): Promise<Reply | undefined> {
  const { channel } = child.process;
  let line = '';
  const hear = (text: string): void => {
    line = (line + text).slice(-MAX_REPLY_CHARS);
  };
  channel
    ?.setEncoding('utf8')
    .on('data', hear)
    .write(`${JSON.stringify(asScript(code))}\n`);
  const answered = await child.until(patience(run), () => line.endsWith('\n'));
  channel?.off('data', hear);
  // The output travels in another pipe, and may be a turn of the event loop behind.
  await (answered ? sleep(1) : child.process.stop());
  if (!answered) return undefined;
  const reply = parseJson(line);
  const names = redact([dig(reply, 'names')].flat().join(', '), run.commands.secrets);
  return { failed: dig(reply, 'failed') === true, names: oneLine(names, 1000) };
}

function ending(run: Background, { exit }: Child): string {
  if (run.commands.signal.aborted) return 'interrupted; it may have run in part';
  if (exit?.ended !== 'aborted') return `the process ended with exit ${exit?.exitCode}`;
  return `no result within ${formatSeconds(patience(run))}, so the process was ended`;
}

function worded(parts: readonly (string | false)[], output: string, failed: boolean): Result<ToolOutput> {
  const summary = oneLine(output.split('\n').at(-1) ?? '', 60);
  return ok({ text: parts.filter(Boolean).join('\n'), summary: failed ? 'failed' : summary, failed });
}

export async function evaluate(run: Background, source: string): Output {
  const work = async (): Output => {
    const started = await startNode(run);
    if (!started.ok) return started;
    const child = started.value;
    const reply = await ask(run, child, source);
    child.process.channel?.end();
    const finished = await child.until(LINGER_MS, () => child.exit !== undefined);
    const { exitCode } = await child.process.stop();
    const failed = reply?.failed || (finished && exitCode !== 0);
    const note = !finished
      ? '[what it left running was stopped]'
      : (!reply || exitCode !== 0) && `[${ending(run, child)}]`;
    const output = child.read() || '(no output, and no value)';
    const echo = clip(redact(source, run.commands.secrets).replace(/^/gm, '> '), 2 * MAX_CODE_CHARS);
    return worded([echo, output, note], output, failed);
  };
  return tooLong(source) ?? recorded(run, 'evaluate', work);
}

export async function replEvaluate(run: Background, code: string): Output {
  const { events } = run.commands.log;
  const work = async (): Output => {
    const old = repls.get(run);
    const kept = old?.child.exit ? undefined : old;
    const started = kept ? ok(kept.child) : await startNode(run);
    if (!started.ok) return started;
    const child = started.value;
    const changes = allOf(events.slice(kept?.seen ?? events.length), 'change').map(({ path }) => path);
    const edited = [...new Set(changes)].filter((path) => /\.(?:[cm]?[jt]sx?|json)$/.test(path));
    const reply = await ask(run, child, code);
    if (reply) repls.set(run, { child, seen: events.length });
    else repls.delete(run);
    const output = child.read() || '(no value)';
    const parts = [
      old !== kept && '[the earlier REPL had ended, so this is a new one]',
      output,
      edited.length > 0 &&
        `[${listed(edited)} changed. A file that is already loaded stays cached: call repl_reset to load it afresh]`,
      reply
        ? `[in scope: ${reply.names || 'nothing'}]`
        : `[${ending(run, child)}. Its names are gone; the next call starts a new one]`,
    ];
    return worded(parts, output, reply?.failed ?? true);
  };
  return tooLong(code) ?? recorded(run, 'repl', work);
}

export async function replReset(run: Background): Output {
  const child = repls.get(run)?.child;
  repls.delete(run);
  await child?.process.stop();
  if (child) await run.commands.around(async () => {});
  return ok({ text: 'The next repl call starts afresh, with nothing in scope.', summary: '' });
}
