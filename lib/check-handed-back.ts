/** Runs a check that a shell has handed back as if it had been given bare, so that its status and its report are its own. */
import type { Observation } from './check-observe.ts';
import { withoutAdditions } from './check-read.ts';
import type { CommandGate } from './command-gate.ts';
import type { OutputStream } from './command-run.ts';
import type { Answer, HandedBack, TakeOver } from './command-shell.ts';
import type { CommandStep } from './command-step.ts';
import type { Result } from './core-result.ts';
import { commandIn, quote } from './core-text.ts';
import { loadRunners } from './eco-patterns.ts';
import { isNamedAsCheck } from './eco-purposes.ts';
import { within } from './sys-path.ts';

export interface HandedBackRun {
  signal: AbortSignal;
  timeoutMs: number;
  onOutput(text: string, stream: OutputStream): void;
}

type RunStep = (step: CommandStep, run: HandedBackRun) => Promise<Result<Observation>>;

/** The shell is given this much of a check's output, and then the same of its end. */
const MAX_PART_CHARS = 10_000_000;
/** As `timeout` reports it. */
const TIMED_OUT = 124;
const REFUSED = 126;
const UNIT_MS: Readonly<Record<string, number>> = { '': 1000, s: 1000, m: 60_000, h: 3_600_000 };
const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;

/** The program inside `timeout 60 …` and `env NAME=value …`. With any option, the wrapper stays. */
function unwrapped(program: HandedBack, limitMs = Number.POSITIVE_INFINITY): { program: HandedBack; limitMs: number } {
  const [wrapper, first = '', ...rest] = program.argv;
  const duration = wrapper === 'timeout' ? /^(\d+(?:\.\d+)?)([smh]?)$/.exec(first) : null;
  if (duration) {
    const ms = Number(duration[1]) * (UNIT_MS[duration[2] ?? ''] ?? 0);
    return unwrapped({ ...program, argv: rest }, Math.min(limitMs, ms || limitMs));
  }
  if (wrapper !== 'env' || first === '' || first.startsWith('-')) return { program, limitMs };
  const [, name, value = ''] = ASSIGNMENT.exec(first) ?? [];
  if (name === undefined) return unwrapped({ ...program, argv: [first, ...rest] }, limitMs);
  return unwrapped({ ...program, argv: [wrapper, ...rest], set: { ...program.set, [name]: value } }, limitMs);
}

/** `undefined` for a program that starts outside the workspace. */
function commandText({ argv, cwd, set, unset }: HandedBack, root: string): string | undefined {
  const folder = within(root, cwd);
  if (folder === undefined || argv.length === 0) return undefined;
  const variables = Object.entries(set).map(([name, value]) => `${name}=${quote(value)}`);
  const removals = unset.length > 0 ? ['env', ...unset.flatMap((name) => ['-u', quote(name)])] : [];
  return commandIn(folder, [...variables, ...removals, ...argv.map(quote)].join(' '));
}

/** A check, or an install that the user has allowed. Any other program may stream, or read from a pipe, so it stays. */
function isTakenOver({ kind, text, entry = '', installer }: CommandStep): boolean {
  if (kind === 'script') return isNamedAsCheck(entry);
  if (kind === 'build' || kind === 'lint') return !/ (?:--watch|-w)\b/.test(text);
  return kind === 'test' || installer !== undefined;
}

function boundedText(): { add(text: string): void; read(): string } {
  let start = '';
  let end = '';
  return {
    add(text) {
      if (start.length < MAX_PART_CHARS) start += text;
      else end += text;
      if (end.length > 2 * MAX_PART_CHARS) end = `\n[… left out …]\n${end.slice(-MAX_PART_CHARS)}`;
    },
    read: () => start + end,
  };
}

const refusal = (message: string): Answer => ({ exitCode: REFUSED, stdout: '', stderr: `${message}\n` });

/** `deadline` is when the whole command's time is up. */
export function takingOver(shell: CommandStep, gate: CommandGate, deadline: number, runStep: RunStep): TakeOver {
  const takesAll = shell.handsBack?.which === 'all';
  return async (given, signal) => {
    const { program, limitMs } = unwrapped(given);
    const plan = gate.plan(commandText(program, gate.policy.paths.root) ?? '');
    if (!plan.ok) return takesAll ? refusal(plan.message) : undefined;
    const [step] = plan.value.steps;
    if (!step || !(takesAll || isTakenOver(step))) return undefined;

    const outputs = { stdout: boundedText(), stderr: boundedText() };
    const onOutput = (text: string, stream: OutputStream): void =>
      outputs[program.isJoined ? 'stdout' : stream].add(text);
    const timeoutMs = Math.max(1, Math.min(limitMs, deadline - Date.now()));
    const ran = await runStep(step, { signal, timeoutMs, onOutput });
    if (!ran.ok) return refusal(ran.message);
    const { ended, exitCode, head } = ran.value.result;
    if (ended === 'not-started') outputs.stderr.add(`${head}\n`);
    // What we added to learn the tests' names goes, unless the command asked for the same.
    const runners = program.argv.some((arg) => /^(?:-v+|--verbose)$/.test(arg)) ? [] : await loadRunners();
    return {
      exitCode: ended === 'timeout' ? TIMED_OUT : exitCode,
      stdout: withoutAdditions(outputs.stdout.read(), runners),
      stderr: withoutAdditions(outputs.stderr.read(), runners),
    };
  };
}
