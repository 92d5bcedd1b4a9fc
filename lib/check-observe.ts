/** Runs one step and learns what it shows: its tests' results, its warnings, and the code that it reached. */
import { hidingOf, withNamesHidden } from './check-hide.ts';
import { type Probe, probeReach, type Trace } from './check-reach.ts';
import { type Reading, readResults, withoutNoise } from './check-read.ts';
import { type CapturedOutput, OutputCapture } from './command-output.ts';
import { type OutputStream, type RunOptions, runStep, type StepResult, withGlobsExpanded } from './command-run.ts';
import type { CommandStep } from './command-step.ts';
import { loadLanguages, loadRunners } from './eco-patterns.ts';
import type { Runner } from './eco-types-runner.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';

export interface Observation extends Reading {
  step: CommandStep;
  result: StepResult;
  trace: Trace | undefined;
}

export interface ObserveOptions extends RunOptions {
  /** The root-relative paths that the run has changed. Only their lines are watched. */
  changed?: readonly string[] | undefined;
  /** Leaves out the trace, and its cost. */
  unwatched?: boolean | undefined;
}

const BATCH_CHARS = 32_000;

/** Noise would crowd out the failures, so it goes before the output is cut. It spans lines, hence the batches. */
function captureWithoutNoise(
  { maxChars, spillFile }: RunOptions,
  runners: readonly Runner[],
): { add(text: string): void; finish(): CapturedOutput } {
  const capture = new OutputCapture(maxChars, spillFile);
  let batch = '';
  const release = (length: number): void => {
    capture.add(withoutNoise(batch.slice(0, length), runners));
    batch = batch.slice(length);
  };
  return {
    add(text) {
      batch += text;
      if (batch.length > BATCH_CHARS) release(batch.lastIndexOf('\n') + 1 || batch.length);
    },
    finish() {
      release(batch.length);
      return capture.finish();
    },
  };
}

/** Hands the output on as it would be had nobody watched. That takes whole lines, so an unfinished one waits. */
function withoutAddedOutput(
  added: Probe['addedOutput'],
  onText: (text: string) => void,
): { add(text: string): void; end(): void } {
  let held = '';
  const release = (length: number): void => {
    const text = added.reduce((rest, { from, to }) => rest.replace(from, to), held.slice(0, length));
    held = held.slice(length);
    if (text) onText(text);
  };
  return {
    add(text) {
      held += text;
      release(added.length > 0 && held.length < BATCH_CHARS ? held.lastIndexOf('\n') + 1 : held.length);
    },
    end: () => release(held.length),
  };
}

/** `folder` is empty and private. */
async function observeCheck(step: CommandStep, options: ObserveOptions, folder: string): Promise<Observation> {
  const { policy } = options;
  const runners = await loadRunners();
  // Left to `runStep`, this would drop what the runners add.
  const expanded = await withGlobsExpanded(step, policy);
  const reader = readResults(expanded.ok ? expanded.value : step, policy, folder, runners);
  const probe = options.unwatched
    ? undefined
    : probeReach(step, policy, folder, await loadLanguages(), options.changed);
  const output = captureWithoutNoise(options, runners);
  const plainOutput = (stream: OutputStream): ReturnType<typeof withoutAddedOutput> => {
    const { late } = hidingOf(options.secrets);
    const show = (text: string): void => {
      output.add(text);
      if (text) options.onOutput?.(text, stream);
    };
    const { add, end } = withoutAddedOutput(probe?.addedOutput ?? [], (text) => {
      reader.feed(text);
      show(late(text, false));
    });
    return {
      add,
      end() {
        end();
        show(late('', true));
      },
    };
  };
  const plain = { stdout: plainOutput('stdout'), stderr: plainOutput('stderr') };
  const onOutput = (text: string, stream: OutputStream): void => plain[stream].add(text);
  const own = { env: probe?.env, writable: [folder], spillFile: () => undefined, onOutput };
  const raw = await runStep(reader.step, { ...options, ...own, secrets: hidingOf(options.secrets).early });
  plain.stdout.end();
  plain.stderr.end();

  const reading = reader.finish(raw.exitCode);
  let { report } = reading;
  for (const { correct } of runners) if (correct) report = correct(report, reader.check);
  report = withNamesHidden(report, options.secrets);
  // npm's banner is not the program's own output.
  const printed = raw.head.replace(/^> .*/gm, '').trim() !== '';
  const result = raw.ended === 'not-started' ? raw : { ...raw, ...output.finish() };
  return { ...reading, report, step, result, trace: probe?.finish({ printed }) };
}

export async function observe(step: CommandStep, options: ObserveOptions): Promise<Observation> {
  if (step.kind === 'look') {
    const result = await runStep(step, options);
    return { step, result, report: null, warnings: 0, obstacle: null, trace: undefined };
  }
  const folder = makeTemp('run');
  try {
    return await observeCheck(step, options, folder);
  } finally {
    removeTemp(folder);
  }
}
