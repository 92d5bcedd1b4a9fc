/** Evaluates JavaScript in the workspace: once in a fresh process, or in one that lasts. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Background, type Child, recorded, startChild, until, waitLimitMs } from './command-background-child.ts';
import type { Launch } from './command-policy.ts';
import { asScript, DRIVER } from './command-repl-driver.ts';
import { allOf } from './core-event.ts';
import { dig, parseJson } from './core-json.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, formatSeconds, listed, oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';

type Output = Promise<Result<ToolOutput>>;
type Reply = { failed: boolean; names: string };

const MAX_CODE_CHARS = 4000;
const MAX_REPLY_CHARS = 1_000_000;
/** How long a snippet's timers and callbacks get after its last expression. */
const LINGER_MS = 2000;

/** Hands `work` the process that was kept, or a new one. */
function inNode(run: Background, name: string, code: string, work: (child: Child) => Output, kept?: Child): Output {
  const size = `${formatCount(code.length)} characters, and the limit is ${formatCount(MAX_CODE_CHARS)}`;
  const step: Launch = {
    argv: ['node', '-e', DRIVER],
    cwd: run.commands.policy.paths.root,
    env: {},
    isModelCode: true,
  };
  return recorded(run, name, async () => {
    if (code.length > MAX_CODE_CHARS) return fail('refused', `The code has ${size}. Write it to a file and run that.`);
    const started = kept ? ok(kept) : await startChild(run, step, { channel: true });
    return started.ok ? work(started.value) : started;
  });
}

/** With no reply, the process has ended or has been ended. */
async function ask(run: Background, child: Child, code: string): Promise<Reply | undefined> {
  let line = '';
  const onData = (text: string): void => {
    line = (line + text).slice(-MAX_REPLY_CHARS);
  };
  child.channel?.setEncoding('utf8').on('data', onData);
  child.channel?.write(`${JSON.stringify(asScript(code))}\n`);
  const answered = await until(child, waitLimitMs(run), () => line.endsWith('\n'));
  child.channel?.off('data', onData);
  // The output travels in another pipe, and may be a turn of the event loop behind.
  await (answered ? sleep(1) : child.stop());
  if (!answered) return undefined;
  const reply = parseJson(line);
  const names = redact([dig(reply, 'names')].flat().join(', '), run.commands.secrets);
  return { failed: dig(reply, 'failed') === true, names: oneLine(names, 1000) };
}

function ending(run: Background, { exit }: Child): string {
  if (run.commands.signal.aborted) return 'interrupted; it may have run in part';
  if (exit?.ended !== 'aborted') return `the process ended with exit ${exit?.exitCode}`;
  return `no result within ${formatSeconds(waitLimitMs(run))}, so the process was ended`;
}

function worded(parts: readonly (string | false)[], output: string, failed: boolean): Result<ToolOutput> {
  const summary = oneLine(output.split('\n').at(-1) ?? '', 60);
  return ok({ text: parts.filter(Boolean).join('\n'), summary: failed ? 'failed' : summary, failed });
}

export function evaluate(run: Background, source: string): Output {
  return inNode(run, 'evaluate', source, async (child) => {
    const reply = await ask(run, child, source);
    child.channel?.end();
    const finished = await until(child, LINGER_MS, () => child.exit !== undefined);
    const { exitCode } = await child.stop();
    const broke = finished && (!reply || exitCode !== 0);
    const note = finished ? broke && `[${ending(run, child)}]` : '[what it left running was stopped]';
    const output = child.read() || '(no output, and no value)';
    return worded([source.replace(/^/gm, '> '), output, note], output, reply?.failed || broke);
  });
}

export function replEvaluate(run: Background, code: string): Output {
  const { events } = run.commands.log;
  const old = run.repl;
  const kept = old?.child.exit ? undefined : old;
  const work = async (child: Child): Output => {
    const changed = new Set(allOf(events.slice(kept?.eventsSeen ?? events.length), 'change').map(({ path }) => path));
    const edited = listed([...changed].filter((path) => /\.(?:[cm]?[jt]sx?|json)$/.test(path)));
    const cached = edited && `[${edited} changed. What is already loaded stays cached until you call repl_reset]`;
    const reply = await ask(run, child, code);
    run.repl = reply && { child, eventsSeen: events.length };
    const output = child.read() || '(no value)';
    const renewed = old !== kept && '[the earlier REPL had ended, so this is a new one]';
    const state = reply ? `in scope: ${reply.names || 'nothing'}` : `${ending(run, child)}. Its names are gone`;
    return worded([renewed, output, cached, `[${state}]`], output, reply?.failed ?? true);
  };
  return inNode(run, 'repl', code, work, kept?.child);
}

export async function replReset(run: Background): Output {
  const child = run.repl?.child;
  run.repl = undefined;
  await child?.stop();
  if (child) await run.commands.around(async () => {});
  return ok({ text: 'The next repl call starts afresh, with nothing in scope.', summary: '' });
}
