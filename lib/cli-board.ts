/** `acuvo board` and `acuvo leases`: what the terminals in this folder have to do, and what they hold. */

import { openWorkspace } from './agent-setup.ts';
import type { BoardAnswer, LeaseList } from './cli-answers.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { compareText, oneLine, plural } from './core-text.ts';
import { addTask, listTasks, markDone } from './lease-board.ts';
import { leasesIn } from './lease-paths.ts';
import { readTask } from './term-input.ts';
import { storeFolder, storePath } from './workspace-store.ts';

const USAGE =
  'Use acuvo board, acuvo board add "task" or acuvo board done ID. Put quotes round a task that starts with "board".';
const MAX_TASK_CHARS = 1_000_000;

/** Answers with what `use` gives for the folder `.acuvo/NAME`. `open` is `storePath`, or `storeFolder` to make it too. */
function withStore(
  cli: Cli,
  name: string,
  open: typeof storePath,
  use: (folder: string) => Result<BoardAnswer | LeaseList>,
): number {
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const folder = open(paths.value, name);
  if (!folder.ok) return failEarly(cli, fail('damaged', folder.message));
  try {
    const used = use(folder.value);
    return used.ok ? answer(cli, 0, used.value) : failEarly(cli, used);
  } catch (error) {
    return failEarly(cli, fail('damaged', `.acuvo/${name}: ${errorMessage(error)}.`));
  }
}

function list({ screen }: Cli, board: string): Result<BoardAnswer> {
  const tasks = listTasks(board);
  for (const { id, state, task, holder, failures } of tasks) {
    const notes = [holder && oneLine(holder, 80), failures > 0 && plural(failures, 'failure')].filter(Boolean);
    const remarks = notes.map((note) => `  · ${note}`).join('');
    screen.line(`${String(id).padStart(4)}  ${state.padEnd(8)} ${oneLine(task)}`, ['dim', remarks]);
  }
  if (tasks.length === 0) screen.line('The board is empty. Add to it with: acuvo board add "task"');
  return ok({ tasks });
}

export async function boardCommand(cli: Cli, [verb, ...rest]: string[]): Promise<number> {
  const text = rest.join(' ').trim();
  if (verb === undefined) return withStore(cli, 'board', storePath, (board) => list(cli, board));
  if (cli.flags['dry-run']) return failEarly(cli, fail('usage', '--dry-run cannot be used to change the board.'));
  if (verb === 'done' && /^#?\d+$/.test(text)) {
    const id = Number(text.replace('#', ''));
    return withStore(cli, 'board', storePath, (board) => {
      if (!markDone(board, id, cli.flags.holder)) return fail('none', `There is no task ${id} here. See acuvo board.`);
      cli.screen.line(`Task ${id} is done.`);
      return ok({ id });
    });
  }
  if (verb !== 'add' || !text) return failEarly(cli, fail('usage', USAGE));
  const given = text === '-' ? await readTask(cli.signal) : ok(text);
  if (!given.ok) return failEarly(cli, given);
  const task = given.value.trim();
  if (!task || task.length > MAX_TASK_CHARS)
    return failEarly(cli, fail('usage', 'A task on the board has from one to a million characters.'));
  return withStore(cli, 'board', storeFolder, (board) => {
    const id = addTask(board, task);
    cli.screen.line(`Added task ${id}.`);
    return ok({ id, task });
  });
}

const LAPSE_NOTES = { held: '', dead: '  free: its process has ended', silent: '  free: it has gone silent' };

export function leasesCommand(cli: Cli): number {
  return withStore(cli, 'leases', storePath, (store) => {
    const leases = leasesIn(store)
      .map(({ path, holder, run, since, heartbeat, state }) => ({
        path: String(path || '.'),
        holder,
        run,
        since,
        heartbeat,
        state,
      }))
      .sort((a, b) => compareText(a.path, b.path));
    for (const { path, holder, since, state } of leases)
      cli.screen.line(`${oneLine(path, 200)}  ${oneLine(holder, 80)}`, [
        'dim',
        `  since ${since.slice(11, 19)} UTC${LAPSE_NOTES[state]}`,
      ]);
    if (leases.length === 0) cli.screen.line('No path is leased.');
    return ok({ leases });
  });
}
