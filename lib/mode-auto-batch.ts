/** Tests each batch of edits under `--auto`, and keeps it or rewinds it. A batch is what one turn changed. */
import type { Agent } from './agent.ts';
import { isByproduct } from './check-history.ts';
import { wordResult } from './check-wording.ts';
import type { Item } from './checkpoint-rewind.ts';
import { asFile } from './checkpoint-state.ts';
import type { RunEvent } from './core-event.ts';
import { type Comparison, compareBatch, describeFailure, isFailing } from './mode-auto-compare.ts';
import { batchSince, rewindBatch } from './mode-auto-rewind.ts';
import type { Batch } from './session-auto.ts';
import type { Hook } from './turn-loop.ts';
import { type Entry, openSettler } from './verdict-settle.ts';

export interface Batches {
  /** The checks as they stood before any edit. */
  atStart: readonly Entry[];
  /** What fails among `entries`, with its output, for the model. */
  failureOutput(entries: readonly Entry[]): string;
  /** For one turn: hands a failing batch back before it may end. */
  hook(): Hook;
  /** Ends the batch and begins the next. Nothing, if no file was changed. */
  settle(): Promise<Batch | undefined>;
}

/** The checks after a batch, and how they compare with those before it. */
interface Tested extends Comparison {
  entries: Entry[];
}

const MAX_HANDBACKS = 2;

/** What a test run leaves behind is no edit. */
const isEdit = (events: readonly RunEvent[], at: number): boolean =>
  events[at]?.type === 'change' && !isByproduct(events, at);

export async function openBatches({ job, equipment }: Agent, checks: readonly string[]): Promise<Batches> {
  const { log, signal, setup } = job;
  const settler = openSettler(equipment.commands, setup.rules.knownFailures);
  const recorder = await equipment.recorder();

  /** Where each check stands now. Only those that have not run since the last edit are run. */
  async function runChecks(): Promise<Entry[]> {
    const entries: Entry[] = [];
    const lastEdit = log.events.findLastIndex((_, at) => isEdit(log.events, at));
    for (const command of checks) {
      if (signal.aborted) break;
      for (const entry of await settler.require(command, 'suite')) {
        // The verdict lets a pass outlive a new file or a change to prose, but a runner may well pick those up.
        const outdated = entry.check !== undefined && log.events.lastIndexOf(entry.check.latest) < lastEdit;
        const current = outdated && !signal.aborted ? await settler.again(entry) : entry;
        entries.push(current);
      }
    }
    return entries;
  }

  const position = (): { action: number; event: number } => ({
    action: recorder.actions.length,
    event: log.events.length,
  });
  /** The checks on the tree as the last batch left it. */
  let baseline = await runChecks();
  let batchStart = position();
  const batchItems = (): Item[] => batchSince(setup.paths.root, recorder, batchStart.action);

  /** The files that this batch has changed and not changed back. */
  function editedPaths(): string[] {
    const touched = new Set<string>();
    for (const [at, event] of log.events.entries())
      if (at >= batchStart.event && event.type === 'change' && isEdit(log.events, at)) touched.add(event.path);
    const differing = batchItems().filter(({ now, target }) => asFile(now) !== asFile(target));
    return differing.map(({ path }) => path).filter((path) => touched.has(path));
  }

  /** A test that newly fails gets one more try, so that a flaky one does not cost the batch. Nothing, if interrupted. */
  async function testBatch(): Promise<Tested | undefined> {
    let entries = await runChecks();
    if (compareBatch(baseline, entries, setup.rules).broke.length > 0) {
      for (const entry of entries)
        if (isFailing(entry) && !entry.check?.previous && !signal.aborted) await settler.again(entry);
      entries = await runChecks();
    }
    return signal.aborted ? undefined : { ...compareBatch(baseline, entries, setup.rules), entries };
  }

  function failureOutput(entries: readonly Entry[]): string {
    const sections = entries.filter(isFailing).map((entry) => {
      const output = entry.now ? wordResult(entry.now, equipment.commands) : '';
      return `${describeFailure(entry)}\n${output}\n\n`;
    });
    return sections.join('');
  }

  function hook(): Hook {
    let handbacks = 0;
    return {
      async beforeFinish() {
        if (handbacks >= MAX_HANDBACKS || editedPaths().length === 0) return undefined;
        const tested = await testBatch();
        if (!tested || tested.faults.length === 0) return undefined;
        handbacks++;
        const output = failureOutput(tested.entries);
        return `This batch of edits fails. ${tested.faults.join(' ')}\n${output}Fix the cause, or the batch will be rewound.`;
      },
    };
  }

  async function keepOrRewind(paths: string[]): Promise<Batch> {
    const tested = await testBatch();
    if (!tested) return { outcome: 'untested', paths, why: null, fixed: [], broke: [], failing: [], skipped: [] };
    const { faults, fixed, broke, failing } = tested;
    if (faults.length === 0) return { outcome: 'kept', paths, why: null, fixed, broke, failing, skipped: [] };
    const rewound = await rewindBatch(equipment.context, recorder, batchItems());
    return { outcome: 'rewound', paths, why: faults.join(' '), fixed: [], broke, failing, ...rewound };
  }

  async function settle(): Promise<Batch | undefined> {
    const paths = editedPaths();
    if (paths.length === 0) return undefined;
    const batch = await keepOrRewind(paths);
    log.add({ type: 'batch', ...batch });
    // What could not be restored is part of the state that the next batch is compared with.
    if (batch.outcome === 'kept' || batch.skipped.length > 0) baseline = await runChecks();
    batchStart = position();
    return batch;
  }

  return { atStart: baseline, failureOutput, hook, settle };
}
