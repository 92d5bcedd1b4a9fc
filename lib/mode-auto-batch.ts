/** Tests each batch of edits under `--auto`, and keeps it or rewinds it. A batch is what one turn changed. */
import type { Agent } from './agent.ts';
import { isByproduct } from './check-history.ts';
import { wordResult } from './check-run.ts';
import { asFile } from './checkpoint-state.ts';
import type { RunEvent } from './core-event.ts';
import { batchSince, rewindBatch } from './mode-auto-rewind.ts';
import { isRed, trouble, type Weight, weighBatch } from './mode-auto-weigh.ts';
import type { Batch } from './session-auto.ts';
import type { Hook } from './turn-loop.ts';
import { type Entry, openSettler } from './verdict-settle.ts';

export interface Batches {
  /** The checks as they stood before any edit. */
  start: readonly Entry[];
  /** What fails among `entries`, with its output, for the model. */
  output(entries: readonly Entry[]): string;
  /** For one turn: hands a failing batch back before it may end. */
  hook(): Hook;
  /** Ends the batch and begins the next. Nothing, if no file was changed. */
  settle(): Promise<Batch | undefined>;
}

const MAX_HANDBACKS = 2;
const UNTESTED: Weight = { faults: [], fixed: [], broke: [], failing: [] };

/** What a test run leaves behind is no edit. */
const isEdit = (events: readonly RunEvent[], at: number): boolean =>
  events[at]?.type === 'change' && !isByproduct(events, at);

export async function openBatches({ job, equipment }: Agent, checks: readonly string[]): Promise<Batches> {
  const { log, signal, setup } = job;
  const settler = openSettler(equipment.commands, setup.rules.knownFailures);
  const recorder = await equipment.recorder();

  async function measure(): Promise<Entry[]> {
    const entries: Entry[] = [];
    const lastEdit = log.events.findLastIndex((_, at) => isEdit(log.events, at));
    // The verdict lets a pass outlive a new file or a change to prose, but a runner may well pick those up.
    const isOld = ({ check }: Entry): boolean => check !== undefined && log.events.lastIndexOf(check.latest) < lastEdit;
    for (const command of checks)
      for (const entry of signal.aborted ? [] : await settler.require(command, 'suite'))
        entries.push(isOld(entry) && !signal.aborted ? await settler.again(entry) : entry);
    return entries;
  }

  let kept = await measure();
  let mark = { step: recorder.steps.length, event: log.events.length };
  const items = () => batchSince(setup.paths.root, recorder, mark.step);

  function edited(): string[] {
    const worked = new Set(
      log.events.map(
        (event, at) => at >= mark.event && event.type === 'change' && isEdit(log.events, at) && event.path,
      ),
    );
    return items().flatMap(({ path, now, target }) =>
      worked.has(path) && asFile(now) !== asFile(target) ? [path] : [],
    );
  }

  /** A test that newly fails gets one more try, so that a flaky one does not cost the batch. */
  async function weigh(): Promise<Weight & { now: Entry[] }> {
    let now = await measure();
    if (weighBatch(kept, now, setup.rules).broke.length > 0) {
      for (const entry of now)
        if (isRed(entry) && !entry.check?.previous && !signal.aborted) await settler.again(entry);
      now = await measure();
    }
    return { ...weighBatch(kept, now, setup.rules), now };
  }

  const output = (entries: readonly Entry[]): string =>
    entries
      .filter(isRed)
      .map((entry) => `${trouble(entry)}\n${entry.now ? wordResult(entry.now, equipment.commands) : ''}\n\n`)
      .join('');

  function hook(): Hook {
    let handbacks = 0;
    return {
      async beforeFinish() {
        if (handbacks >= MAX_HANDBACKS || edited().length === 0) return undefined;
        const { faults, now } = await weigh();
        if (faults.length === 0 || signal.aborted) return undefined;
        handbacks++;
        return `This batch of edits fails. ${faults.join(' ')}\n${output(now)}Fix the cause, or the batch will be rewound.`;
      },
    };
  }

  async function settle(): Promise<Batch | undefined> {
    const paths = edited();
    if (paths.length === 0) return undefined;
    const weighed = signal.aborted ? undefined : await weigh();
    const { faults, ...tests } = weighed && !signal.aborted ? weighed : UNTESTED;
    const outcome = signal.aborted ? 'untested' : faults.length > 0 ? 'rewound' : 'kept';
    const skipped = outcome === 'rewound' ? await rewindBatch(equipment.context, recorder, items()) : [];
    const { broke, failing } = tests;
    const fixed = outcome === 'kept' ? tests.fixed : [];
    const batch: Batch = { outcome, paths, why: faults.join(' ') || null, fixed, broke, failing, skipped };
    log.add({ type: 'batch', ...batch });
    // What could not be restored is part of the state that the next batch is set beside.
    if (outcome === 'kept' || skipped.length > 0) kept = await measure();
    mark = { step: recorder.steps.length, event: log.events.length };
    return batch;
  }

  return { start: kept, output, hook, settle };
}
