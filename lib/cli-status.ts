/** `acuvo status`: how the tasks of every list in this folder stand, and what to do next. */
import { openWorkspace } from './agent-setup.ts';
import { liveRuns } from './audit-read.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { formatUsd } from './core-money.ts';
import { errorMessage, fail } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { type ListedTask, type ListStatus, readStatus, type TaskStatus } from './list-status.ts';
import { terminalSize } from './term-output.ts';
import { fit } from './term-width.ts';
import { proofOf, statusRows } from './ui-status.ts';
import { verdictAsText } from './ui-summary.ts';
import type { Paths } from './workspace-path.ts';

const NO_TASKS = 'No list has been run here. Start one with: acuvo --tasks FILE --branch';

function asJson({ title }: ListStatus, status: TaskStatus): ListedTask {
  const { result, ...facts } = status;
  return { list: title, ...facts, verdict: result?.verdict ?? null, proof: proofOf(status) };
}

function showOne(cli: Cli, lists: readonly ListStatus[], number: number): number {
  const { screen } = cli;
  const list = lists.find(({ tasks }) => tasks.some((task) => task.number === number));
  const task = list?.tasks.find((each) => each.number === number);
  if (!list || !task) return failEarly(cli, fail('none', `There is no task ${number} here. See acuvo status.`));
  screen.line(['bold', `Task ${number} of ${oneLine(list.title)}`], ` · ${task.state} · ${formatUsd(task.costUsd)}`);
  screen.line(task.task);
  if (task.result) screen.line(verdictAsText(task.result));
  const facts = { Base: task.base, Branch: task.branch, Session: task.session, Next: task.next };
  for (const [name, value] of Object.entries(facts)) if (value) screen.line(['dim', name.padEnd(9)], value);
  return answer(cli, 0, { tasks: [{ ...asJson(list, task), result: task.result }] });
}

function showAll(cli: Cli, lists: readonly ListStatus[], paths: Paths): number {
  const { screen, flags } = cli;
  const listed = new Set(lists.flatMap(({ tasks }) => tasks.flatMap(({ runs }) => runs)));
  const otherRuns = liveRuns(paths).filter(({ id }) => !listed.has(id));
  const { columns, rows } = terminalSize();
  // One row is the shell's next prompt.
  const room = flags.all || !screen.isTerminal() ? Number.POSITIVE_INFINITY : rows - 1 - otherRuns.length;
  if (!flags.json && !flags.events) {
    for (const { id, task } of otherRuns) screen.line(['cyan', 'running'], fit(` ${id} ${oneLine(task)}`, columns - 7));
    for (const row of statusRows(lists, { columns, rows: room })) screen.line(...row);
    if (lists.length === 0) screen.line(NO_TASKS);
  }
  return answer(cli, 0, {
    lists: lists.map(({ tasks, ...list }) => ({ ...list, taskCount: tasks.length })),
    tasks: lists.flatMap((list) => list.tasks.map((task) => asJson(list, task))),
    otherRuns: otherRuns.map(({ id, task, costUsd }) => ({ id, task, costUsd })),
  });
}

export async function statusCommand(cli: Cli, [word]: string[]): Promise<number> {
  if (word !== undefined && !/^#?\d+$/.test(word))
    return failEarly(
      cli,
      fail('usage', 'status takes the number of a task. Put quotes round a task that starts with "status".'),
    );
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  try {
    const lists = await readStatus(paths.value, cli.env);
    return word ? showOne(cli, lists, Number(word.replace('#', ''))) : showAll(cli, lists, paths.value);
  } catch (error) {
    return failEarly(cli, fail('damaged', `${errorMessage(error)}.`));
  }
}
