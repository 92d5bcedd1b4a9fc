/** Reads a task list, and which slice of it is this machine's. */
import type { Env } from './core-env.ts';
import { parseJson } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, oneLine } from './core-text.ts';
import { readText } from './sys-file.ts';

const MAX_TASKS = 9999;
/** A comment or heading, a ticked box, or a rule. `#12 is still open` is a task. */
const NO_TASK = /^(?:#+(?:\s|$)|[-*+]\s+\[[xX]\]|[-*_=]+$)/;
const MARKER = /^(?:[-*+•]|\d+[.)])\s+(?:\[ \](?:\s+|$))?/;

function tasksIn(text: string): unknown[] {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  return lines.map((line) => (NO_TASK.test(line) ? '' : line.replace(MARKER, ''))).filter(Boolean);
}

export function readTasks(file: string): Result<string[], 'usage'> {
  const bad = (problem: string) => fail('usage', `--tasks ${file} ${problem}.`);
  const text = readText(file);
  if (!text.ok) return bad(text.message);
  if (/[\0\ufffd]/.test(text.value)) return bad('is not UTF-8 text. Save it as UTF-8');
  const json = parseJson(plainJson(text.value));
  const tasks = typeof json === 'object' || /\.json$/i.test(file) ? json : tasksIn(text.value);
  if (!Array.isArray(tasks) || !tasks.every((task) => typeof task === 'string' && task.trim()))
    return bad('must be a JSON list of strings, none of them empty, or a text file with one task on each line');
  if (tasks.length === 0) return bad('holds no task');
  if (tasks.length > MAX_TASKS) return bad(`holds over ${formatCount(MAX_TASKS)} tasks. Split it`);
  return ok(tasks.map((task: string) => task.trim()));
}

/** `index` counts from 1, and Kubernetes' variable from 0. */
export function readShard(typed: string, env: Env): Result<{ index: number; count: number }, 'usage'> {
  const [, given, of] = /^\s*(?:(\d+)\s*\/\s*)?([1-9]\d{0,5})\s*$/.exec(typed) ?? [];
  const count = Number(of);
  const variable = env.JOB_COMPLETION_INDEX?.trim() ?? '';
  const fromVariable = /^\d+$/.test(variable) ? Number(variable) + 1 : 0;
  const index = given ? Number(given) : fromVariable;
  if (index >= 1 && index <= count) return ok({ index, count });
  const problem =
    of && !given
      ? `--shard ${count} takes its index from JOB_COMPLETION_INDEX, which must be from 0 to ${count - 1} and is "${oneLine(variable, 20)}". Or give both, as in --shard 1/${count}.`
      : `--shard must be I/N with I from 1 to N, not "${oneLine(typed, 40)}". In a Kubernetes Indexed Job, give N alone.`;
  return fail('usage', problem);
}
