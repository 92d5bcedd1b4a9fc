/** `--task-audio`, which hears the task, and `--say`, which speaks the verdict. */
import { join, resolve } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { type Job, mediaContextOf } from './agent-tools.ts';
import type { Screens } from './cli-host.ts';
import { asksNothing, type Cli } from './cli-io.ts';
import { allOf, createLog, type Log, type Stop } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine, plural, quote } from './core-text.ts';
import { type MediaContext, speaker } from './media-context.ts';
import { readMedia } from './media-file.ts';
import { synthesise, transcriptOf } from './media-speech.ts';
import { chooseModel } from './model-choice.ts';
import type { TaskRequest } from './run-task.ts';
import { outcomeIfStopped } from './session-outcome.ts';
import { writeAtomic } from './sys-file.ts';
import { findProgram } from './sys-which.ts';
import { ask, attended } from './term-input.ts';
import { showProgress } from './ui-progress.ts';
import { storeFolder } from './workspace-store.ts';

/** Nothing that goes wrong with the voice changes the exit code. */
export interface VerdictSpeech {
  /** Call before the run's record closes, so that a voice that costs money is paid for in it. */
  prepare(job: Job, stop: Stop): Promise<void>;
  /** Call after the summary: says how to play the verdict. */
  deliver(): Promise<void>;
}

const PLAYERS = ['afplay', 'pw-play', 'paplay', 'aplay', 'play', 'mpv'];
const NOBODY_TO_CONFIRM =
  '--task-audio needs --yes with --json, --auto or --headless, or without a terminal: nobody can confirm what was heard.';

/** For what happens before a run's record opens, or after it has closed. */
function unrecordedLog({ screen, stderr }: Screens): Log {
  const log = createLog();
  showProgress(log, screen, stderr);
  return log;
}

async function confirmedTask(cli: Cli, setup: Setup, file: string, log: Log): Promise<Result<string>> {
  const { flags, signal } = cli;
  const canAsk = !flags.json && !flags.events && attended() && !asksNothing(cli);
  if (!flags.yes && !canAsk) return fail('usage', NOBODY_TO_CONFIRM);
  const sound = readMedia('audio', resolve(file), file);
  if (!sound.ok) return fail('usage', `--task-audio: ${sound.message}`);
  const model = chooseModel(setup.model);
  if (!model.ok) return fail(model.kind === 'usage' ? 'usage' : 'setup', model.message);
  const heard = await transcriptOf(mediaContextOf({ setup, log, signal }), sound.value);
  if (!heard.ok) return heard;
  const { text } = heard.value;
  if (!text) return fail('none', `No speech was heard in ${file}, so nothing was run.`);
  cli.stderr.line(['bold', 'Heard: '], text);
  const reply = flags.yes ? 'y' : await ask('Enter cancels, y runs it, anything else is a correction:', signal);
  if (/^(?:no?)?$/i.test(reply)) return fail('none', 'Cancelled, and nothing was run.');
  if (/^y(?:es)?$/i.test(reply)) return ok(text);
  return ok(`${text}\n\nThat was dictated. This typed correction overrides it: ${reply}`);
}

/** Nothing without `--task-audio`. */
export function dictation(cli: Cli): TaskRequest['dictate'] {
  const file = cli.flags['task-audio'];
  if (!file) return undefined;
  return async (setup) => {
    const log = unrecordedLog(cli);
    const task = await confirmedTask(cli, setup, file, log);
    return { task, spent: allOf(log.events, 'spend') };
  };
}

function spokenVerdict({ verdict, changes, verification: { checks, reasons } }: Outcome): string {
  const passed = Math.max(0, ...checks.map(({ tests }) => tests?.passed ?? 0));
  const why = oneLine(reasons[0]?.detail.split('\n')[0] ?? '', 200).replace(/\.?$/, '.');
  const openings = {
    verified: `Verified. ${passed > 0 ? plural(passed, 'test') : 'The checks'} passed.`,
    failed: `Failed. ${why}`,
    unproven: `Unproven. ${why}`,
    unchecked: 'Finished, but not checked.',
  };
  return `${openings[verdict ?? 'failed']} ${changes.length > 0 ? plural(changes.length, 'file') : 'Nothing'} changed.`;
}

/** Gives the command that plays it. */
async function saveSpeech(context: MediaContext, runId: string, text: string): Promise<Result<string>> {
  try {
    const sound = await synthesise(context, text);
    if (!sound.ok) return sound;
    const folder = storeFolder(context.paths, 'voice');
    if (!folder.ok) return folder;
    const path = join(folder.value, `${runId}.${sound.value.format}`);
    writeAtomic(path, sound.value.bytes);
    const player = PLAYERS.find((name) => findProgram(name, context.env)) ?? 'aplay';
    return ok(`${player} ${quote(path)}`);
  } catch (error) {
    return fail('io', errorMessage(error));
  }
}

export function verdictSpeech(screens: Screens): VerdictSpeech {
  let save: (() => Promise<Result<string>>) | undefined;
  return {
    async prepare(job, stop) {
      if (job.signal.aborted) return;
      const context = mediaContextOf(job);
      const text = spokenVerdict(outcomeIfStopped(job.log, stop));
      const paidFor = speaker(context)?.kind === 'router' ? await saveSpeech(context, job.id, text) : undefined;
      save = async () => paidFor ?? saveSpeech({ ...context, log: unrecordedLog(screens) }, job.id, text);
    },
    async deliver() {
      const saved = await save?.();
      if (saved?.ok) screens.screen.line(`Hear the verdict with: ${saved.value}`);
      else if (saved) screens.stderr.line(['yellow', `note: The verdict was not spoken. ${saved.message}`]);
    },
  };
}
