/** Reads a task list, and which slice of it is this machine's. */
import { readTaskList } from './config-task-list.ts';
import type { Env } from './core-env.ts';
import { parseJson } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, oneLine, plural } from './core-text.ts';
import { readUtf8 } from './sys-file.ts';

const MAX_TASKS = 9999;

function tasksIn(file: string, text: string, notice: (text: string) => void): string[] {
  const { tasks, prose } = readTaskList(text, /\.(?:md|markdown)$/i.test(file));
  if (prose.length > 0) {
    const which = `${plural(prose.length, 'line')} of other text, from line ${prose[0]} on`;
    notice(`Only the list items in ${file} are tasks. Passed over: ${which}.`);
  }
  return tasks;
}

export function readTasks(file: string, notice: (text: string) => void = () => {}): Result<string[], 'usage'> {
  const bad = (problem: string) => fail('usage', `--tasks ${file} ${problem}.`);
  const text = readUtf8(file);
  if (!text.ok) return bad(text.message);
  const json = parseJson(plainJson(text.value));
  const tasks = typeof json === 'object' || /\.json$/i.test(file) ? json : tasksIn(file, text.value, notice);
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
