/** `acuvo rewind`: lists the checkpoints, or returns the workspace to before one of them. */
import { join } from 'node:path';
import { openWorkspace } from './agent-setup.ts';
import { netSteps } from './checkpoint-net.ts';
import { settleAll } from './checkpoint-settle.ts';
import { ABSENT, isFolder } from './checkpoint-state.ts';
import { checkpointIds, readJournal } from './checkpoint-store.ts';
import { lastToRewind, lastToRewindInPart, type Rewound, rewindCheckpoints } from './checkpoint-undo.ts';
import type { RewindAnswer } from './cli-answers.ts';
import { answer, type Cli, showError } from './cli-io.ts';
import { AS_A_TASK } from './cli-mistyped.ts';
import { stopOf } from './core-event.ts';
import { exitCodeOfStop } from './core-exit.ts';
import { errorMessage, ok, type Result } from './core-result.ts';
import { pickId } from './core-run-id.ts';
import { oneLine, plural } from './core-text.ts';
import { showRewound } from './ui-rewound.ts';
import type { Paths } from './workspace-path.ts';
import { storePath } from './workspace-store.ts';

/** `error` is shown to people, and the whole of it is the `--json` object. */
type Ending = RewindAnswer & { exitCode: number };

const USAGE = 'Give a checkpoint id or `last`, and then any paths, as in: acuvo rewind last src/a.js.';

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

function report({ screen, flags }: Cli, id: string, rewound: Rewound, extent: string): Ending {
  const { plan, undo = null } = rewound;
  const dryRun = flags['dry-run'] ?? false;
  const { restored, skipped } = showRewound(screen, rewound, dryRun);
  const counts = `${plural(restored.length, 'path')}${skipped.length > 0 ? `, ${skipped.length} skipped` : ''}`;
  if (plan.length === 0) screen.line(`Nothing to do: ${extent} is as it was before ${id}.`);
  else if (restored.length === 0) screen.line('Nothing could be restored.');
  else if (dryRun) screen.line(`Dry run: would rewind ${counts}. Nothing was changed.`);
  else screen.line(`Rewound to before ${id}: ${counts}. Undo this with: acuvo rewind ${undo}`);
  const faulty = skipped.some(({ kind }) => kind === 'io' || (kind === 'damaged' && restored.length > 0));
  const plainExitCode = restored.length > 0 ? 0 : 3;
  return { exitCode: faulty ? 1 : plainExitCode, id, dryRun, restored, skipped, undo };
}

/** As paths from the workspace's root. A link stands for itself. */
function chosenPaths(paths: Paths, typed: readonly string[]): Result<string[]> {
  const chosen: string[] = [];
  for (const each of typed) {
    const place = paths.resolve(each, 'inside', { keepLink: true });
    if (!place.ok) return place;
    chosen.push(place.value.path === '.' ? '' : place.value.path);
  }
  return ok(chosen);
}

async function rewind(cli: Cli, paths: Paths, store: string, word: string, typedPaths: string[]): Promise<Ending> {
  const chosen = chosenPaths(paths, typedPaths);
  if (!chosen.ok) return { exitCode: 64, error: chosen.message };
  const only = typedPaths.length > 0 ? chosen.value : undefined;
  const ids = checkpointIds(store);
  const findLast = only ? lastToRewindInPart : lastToRewind;
  const picked = pickId(word === 'last' ? (findLast(store, ids) ?? word) : word, ids, 'checkpoint', 'acuvo rewind');
  if (!picked.ok) {
    if (picked.kind !== 'none') return { exitCode: 64, error: picked.message };
    return { exitCode: 3, error: word === 'last' ? picked.message : `${picked.message} ${USAGE} ${AS_A_TASK}` };
  }
  const how = { force: cli.flags.force, dryRun: cli.flags['dry-run'], only };
  const rewound = await rewindCheckpoints(paths, cli.env, ids.slice(ids.indexOf(picked.value)), how);
  if (rewound.ok) return report(cli, picked.value, rewound.value, only ? 'what you named' : 'every file');
  if (rewound.kind === 'none') return { exitCode: 3, error: `${rewound.message} ${AS_A_TASK}` };
  return { exitCode: 1, error: rewound.message };
}

async function decide(cli: Cli, words: string[]): Promise<Ending> {
  const [word, ...typedPaths] = words;
  if (words.includes('')) return { exitCode: 64, error: USAGE };
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return { exitCode: 64, error: paths.message };
  const store = storePath(paths.value, 'checkpoints');
  if (!store.ok) return { exitCode: 1, error: store.message };
  try {
    await settleAll(paths.value, cli.env, store.value);
    if (cli.signal.aborted) {
      const stop = stopOf(cli.signal);
      return { exitCode: exitCodeOfStop(stop), error: stop.detail };
    }
    return word === undefined ? list(cli, store.value) : rewind(cli, paths.value, store.value, word, typedPaths);
  } catch (error) {
    return { exitCode: 1, error: `Nothing was rewound, because no record could be kept: ${errorMessage(error)}.` };
  }
}

export async function rewindCommand(cli: Cli, words: string[]): Promise<number> {
  const ending = await decide(cli, words);
  if (ending.error) showError(cli.stderr, ending.error);
  return answer(cli, ending.exitCode, { error: null, ...ending });
}
