/** `acuvo rewind`: lists the checkpoints, or returns the workspace to before one of them. */
import { join } from 'node:path';
import { openWorkspace } from './agent-setup.ts';
import { carryOut, type Item, netSteps, openBlobs, planRewind, SKIPS } from './checkpoint-rewind.ts';
import { isLive, settleAll } from './checkpoint-settle.ts';
import { ABSENT, isFolder } from './checkpoint-state.ts';
import { Checkpoint, checkpointIds, type Journal, prune, readJournal } from './checkpoint-store.ts';
import { answer, type Cli } from './cli-io.ts';
import { stopOf } from './core-event.ts';
import { attempt, errorMessage } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';
import { newRunId, pickId } from './session-id.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/** `error` is shown to people, and the whole of it is the `--json` object. */
type Ending = { exitCode: number; error?: string; [field: string]: unknown };

function list({ screen }: Cli, store: string): Ending {
  const checkpoints = checkpointIds(store)
    .reverse()
    .map((id) => {
      const read = readJournal(join(store, id));
      if (!read.ok) return { id, at: null, task: null, files: 0, error: read.message };
      const files = [...netSteps([read.value]).values()].filter(({ first, last }) =>
        [first, last].some((state) => state !== ABSENT && !isFolder(state)),
      );
      return { id, at: read.value.at, task: read.value.task, files: files.length, error: null };
    });
  for (const { id, task, files, error } of checkpoints)
    screen.line(
      ['cyan', id],
      `  ${plural(files, 'file').padStart(9)}  `,
      error ? ['red', error] : oneLine(task ?? '', 70),
    );
  const any = checkpoints.length > 0;
  screen.line(any ? 'Return to before one of them with: acuvo rewind ID' : 'There are no checkpoints here.');
  return { exitCode: any ? 0 : 3, checkpoints };
}

function report(
  { screen, flags }: Cli,
  id: string,
  journals: readonly Journal[],
  plan: readonly Item[],
  undo: string | null,
): Ending {
  const actions = journals.flatMap(({ changes }) => changes);
  const inferred = new Set(actions.flatMap(({ inferred, steps }) => (inferred ? steps.map(([path]) => path) : [])));
  const dryRun = flags['dry-run'] ?? false;
  const shown = ({ path, now, target }: Item) => (isFolder(target === ABSENT ? now : target) ? `${path}/` : path);
  const restored = plan
    .filter(({ skip, error }) => !skip && !error)
    .map((item) => ({
      path: shown(item),
      action: item.target === ABSENT ? 'deleted' : 'restored',
      forced: item.forced,
      duringCommand: inferred.has(item.path),
    }));
  const skipped = plan.flatMap((item) => {
    const reason = item.skip ? SKIPS[item.skip] : item.error;
    return reason ? [{ path: shown(item), kind: item.skip ?? 'io', reason }] : [];
  });
  for (const { path, action, forced, duringCommand } of restored) {
    const verb = dryRun ? `would ${action.slice(0, -1)}` : action;
    screen.line(
      ['green', `  ${verb.padEnd(8)} `],
      path,
      ['red', forced ? '  FORCED' : ''],
      ['dim', duringCommand ? '  (changed while a command ran)' : ''],
    );
  }
  for (const { path, reason } of skipped) screen.line(['yellow', '  skipped  '], `${path}: ${reason}`);
  const counts = `${plural(restored.length, 'path')}${skipped.length > 0 ? `, ${skipped.length} skipped` : ''}`;
  if (plan.length === 0) screen.line(`Nothing to do: every file is as it was before ${id}.`);
  else if (restored.length === 0) screen.line('Nothing could be restored.');
  else if (dryRun) screen.line(`Dry run: would rewind ${counts}. Nothing was changed.`);
  else screen.line(`Rewound to before ${id}: ${counts}. Undo this with: acuvo rewind ${undo}`);
  const faulty = skipped.some(({ kind }) => kind === 'io' || (kind === 'damaged' && restored.length > 0));
  return { exitCode: faulty ? 1 : restored.length > 0 ? 0 : 3, id, dryRun, restored, skipped, undo };
}

function rewind(cli: Cli, paths: Paths, store: string, word: string): Ending {
  const ids = checkpointIds(store);
  const picked = pickId(word === 'last' ? (ids.at(-1) ?? word) : word, ids, 'checkpoint', 'acuvo rewind');
  if (!picked.ok) return { exitCode: picked.kind === 'none' ? 3 : 64, error: picked.message };
  const id = picked.value;
  const journals: Journal[] = [];
  for (const each of ids.slice(ids.indexOf(id))) {
    const read = readJournal(join(store, each));
    // Passing over a later run is safe: what it changed is then taken for the user's work.
    if (!read.ok && (each === id || read.kind === 'newer')) return { exitCode: 1, error: read.message };
    if (isLive(join(store, each)))
      return { exitCode: 1, error: `Run ${each} is still at work. Let it end, or stop it.` };
    if (read.ok) journals.push(read.value);
    const damaged = read.ok
      ? read.value.damaged.map((line) => `Line ${line} of ${each}'s journal is damaged.`)
      : [read.message];
    for (const text of damaged) cli.screen.line(['yellow', `${text} What it recorded is not undone.`]);
  }
  const blobs = openBlobs(store, journals);
  const plan = planRewind(paths.root, journals, blobs, cli.flags.force ?? false);
  if (cli.flags['dry-run'] || plan.every(({ skip }) => skip)) return report(cli, id, journals, plan, null);
  const undo = newRunId(new Date());
  const checkpoint = new Checkpoint(join(store, undo), `rewind ${id}`);
  try {
    carryOut(paths, plan, blobs, checkpoint);
  } finally {
    attempt(() => checkpoint.close());
  }
  attempt(() => prune(store));
  return report(cli, id, journals, plan, plan.some(({ skip, error }) => !skip && !error) ? undo : null);
}

async function decide(cli: Cli, [word, ...extra]: string[]): Promise<Ending> {
  if (word === '' || extra.length > 0) return { exitCode: 64, error: 'rewind takes one checkpoint id, or `last`.' };
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return { exitCode: 64, error: paths.message };
  const store = storePath(paths.value, 'checkpoints');
  if (!store.ok) return { exitCode: 1, error: store.message };
  try {
    await settleAll(paths.value, cli.env, store.value);
    if (cli.signal.aborted) {
      const { reason, detail } = stopOf(cli.signal);
      return { exitCode: reason === 'interrupted' ? 130 : 143, error: detail };
    }
    return word === undefined ? list(cli, store.value) : rewind(cli, paths.value, store.value, word);
  } catch (error) {
    return { exitCode: 1, error: `Nothing was rewound, because no record could be kept: ${errorMessage(error)}.` };
  }
}

export async function rewindCommand(cli: Cli, words: string[]): Promise<number> {
  const ending = await decide(cli, words);
  if (ending.error) cli.stderr.line(['red', 'acuvo: '], ending.error);
  return answer(cli, ending.exitCode, { error: null, ...ending });
}
