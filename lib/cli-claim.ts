/** `acuvo --claim`: works through the board, one whole run for each task, until none is open. */
import { openWorkspace } from './agent-setup.ts';
import { type Batch, runBatch, TaskRunner } from './cli-batch.ts';
import type { Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import type { Log, Stop } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { errorMessage, fail } from './core-result.ts';
import { type Claimed, claimTask } from './lease-board.ts';
import { outcomeOf } from './session-outcome.ts';
import { storePath } from './workspace-store.ts';

const damagedBoard = (error: unknown): Stop => ({ reason: 'damaged', detail: `.acuvo/board: ${errorMessage(error)}.` });

/** A task that never got a fair try goes back to the board with no failure counted. */
function endingOf(batch: Batch, outcome: Outcome): 'done' | 'returned' | 'failed' {
  if (outcome.ok) return 'done';
  const hadNoTry = outcome.verdict === null || (batch.halts(outcome) && outcome.rounds === 0);
  return hadNoTry ? 'returned' : 'failed';
}

/** `trouble` is a stop for the whole batch that has to do with the board. */
async function workOn(cli: Cli, batch: Batch, claimed: Claimed): Promise<{ outcome: Outcome; trouble?: Stop }> {
  const runner = new TaskRunner(cli, { number: claimed.id, task: claimed.task });
  const claimLost: Stop = {
    reason: 'collision',
    detail: `This worker no longer has the claim on task ${claimed.id}, so it is not marked done.`,
  };
  let trouble: Stop | undefined;
  let isSettled = false;

  function onBoard(action: () => void): void {
    try {
      action();
    } catch (error) {
      trouble = damagedBoard(error);
    }
  }
  function renew(): void {
    if (!claimed.held.beat()) runner.abort(claimLost);
  }
  function settle(outcome: Outcome): void {
    if (isSettled) return;
    isSettled = true;
    const wasOurs = claimed.end(endingOf(batch, outcome));
    if (!wasOurs && outcome.ok) trouble = claimLost;
  }
  function onRun(log: Log): void {
    log.record(({ type }) => {
      if (type === 'reply') onBoard(renew);
      // Settled before any other record says that the run ended well, so a kill in between cannot repeat finished work.
      if (type === 'end') onBoard(() => settle(outcomeOf(log.events)));
    });
  }

  const outcome = await batch.run(runner, { onRun });
  // A run that could not begin has no log.
  onBoard(() => settle(outcome));
  return { outcome, trouble };
}

async function workThrough(cli: Cli, batch: Batch, board: string): Promise<Stop | undefined> {
  // A task that failed here is left to another worker, or to a later command.
  const tried = new Set<number>();
  while (!cli.signal.aborted) {
    let claimed: Claimed | undefined;
    try {
      claimed = claimTask(board, cli.flags.holder ?? '', tried);
    } catch (error) {
      return damagedBoard(error);
    }
    if (!claimed) break;
    tried.add(claimed.id);
    const { outcome, trouble } = await workOn(cli, batch, claimed);
    if (trouble || batch.halts(outcome)) return trouble;
  }
  if (tried.size === 0) cli.screen.line('The board has no open task.');
  return undefined;
}

export async function claimCommand(cli: Cli): Promise<number> {
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const board = storePath(paths.value, 'board');
  if (!board.ok) return failEarly(cli, fail('damaged', board.message));
  return runBatch(cli, (batch) => workThrough(cli, batch, board.value));
}
