/** `acuvo --claim`: works through the board, one whole run for each task, until none is open. */
import { openWorkspace } from './agent-setup.ts';
import { type Batch, runBatch } from './cli-batch.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-record.ts';
import type { Stop } from './core-event.ts';
import { errorMessage, fail } from './core-result.ts';
import { type Claimed, claimTask } from './lease-board.ts';
import { outcomeOf } from './session-outcome.ts';
import { storePath } from './workspace-store.ts';

const broken = (error: unknown): Stop => ({ reason: 'damaged', detail: `.acuvo/board: ${errorMessage(error)}.` });

async function work({ run, halts }: Batch, { id, task, held, end }: Claimed): Promise<Stop | 'halt' | undefined> {
  const lost: Stop = {
    reason: 'collision',
    detail: `This worker no longer has the claim on task ${id}, so it is not marked done.`,
  };
  let trouble: Stop | undefined;
  const result = await run({
    number: id,
    task,
    watch: (log, abort) =>
      log.record((event) => {
        try {
          if (event.type === 'reply' && !held.beat()) abort(lost);
          if (event.type !== 'end') return;
          // Settled before any other record says that the run ended well, so a kill in between cannot repeat finished work.
          const outcome = outcomeOf(log.events);
          const blameless = outcome.verdict === null || (halts(outcome) && outcome.rounds === 0);
          if (!end(outcome.ok ? 'done' : blameless ? 'returned' : 'failed') && outcome.ok) trouble = lost;
        } catch (error) {
          trouble = broken(error);
        }
      }),
  });
  return trouble ?? (halts(result) ? 'halt' : undefined);
}

export async function claimCommand(cli: Cli): Promise<number> {
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const board = storePath(paths.value, 'board');
  if (!board.ok) return failEarly(cli, fail('damaged', board.message));
  // A task that failed here is left to another worker, or to a later command.
  const tried = new Set<number>();
  return runBatch(cli, async (batch) => {
    while (!cli.signal.aborted) {
      let claimed: Claimed | undefined;
      try {
        claimed = claimTask(board.value, cli.flags.holder ?? '', tried);
      } catch (error) {
        return broken(error);
      }
      if (!claimed) break;
      tried.add(claimed.id);
      const stop = await work(batch, claimed);
      if (stop) return stop === 'halt' ? undefined : stop;
    }
    if (tried.size === 0) cli.screen.line('The board has no open task.');
    return undefined;
  });
}
