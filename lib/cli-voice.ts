/** `--task-audio`, which hears the task, and `--say`, which speaks the verdict. */
import { join, resolve } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { type Job, mediaContextOf } from './agent-tools.ts';
import { asksNothing, type Cli } from './cli-io.ts';
import { quote } from './command-parse.ts';
import { allOf, createLog, type EventOf, type Log, type Stop } from './core-event.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine, plural } from './core-text.ts';
import { type MediaContext, speaker } from './media-context.ts';
import { readMedia } from './media-file.ts';
import { synthesise, transcriptOf } from './media-speech.ts';
import { chooseModel } from './model-choice.ts';
import { type Outcome, outcomeOf } from './session-outcome.ts';
import { writeAtomic } from './sys-file.ts';
import { findProgram } from './sys-which.ts';
import { ask, attended } from './term-input.ts';
import { showProgress } from './ui-progress.ts';
import { storeFolder } from './workspace-store.ts';

const PLAYERS = ['afplay', 'pw-play', 'paplay', 'aplay', 'play', 'mpv'];

/** For what happens before a run's record opens, or after it has closed. */
function sideLog(cli: Cli): Log {
  const log = createLog();
  showProgress(log, cli.screen, cli.stderr);
  return log;
}

async function confirmedTask(cli: Cli, setup: Setup, file: string, log: Log): Promise<Result<string>> {
  const { flags, signal } = cli;
  if (!flags.yes && (flags.json || flags.events || !attended() || asksNothing(cli)))
    return fail(
      'usage',
      '--task-audio needs --yes with --json, --auto or --headless, or without a terminal: nobody can confirm what was heard.',
    );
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
  return ok(
    /^y(?:es)?$/i.test(reply) ? text : `${text}\n\nThat was dictated. This typed correction overrides it: ${reply}`,
  );
}

/** `spent` belongs in the run's record, whether or not the task goes ahead. */
export async function hearTask(
  cli: Cli,
  setup: Setup,
  file: string,
): Promise<{ task: Result<string>; spent: EventOf<'spend'>[] }> {
  const log = sideLog(cli);
  return { task: await confirmedTask(cli, setup, file, log), spent: allOf(log.events, 'spend') };
}

function spoken({ verdict, changes, verification: { checks, reasons } }: Outcome): string {
  const passed = checks.reduce((most, { tests }) => Math.max(most, tests?.passed ?? 0), 0);
  const why = oneLine(reasons[0]?.detail.split('\n')[0] ?? '', 200).replace(/\.?$/, '.');
  const opening = {
    verified: `Verified. ${passed > 0 ? plural(passed, 'test') : 'The checks'} passed.`,
    failed: `Failed. ${why}`,
    unproven: `Unproven. ${why}`,
    unchecked: 'Finished, but not checked.',
  }[verdict ?? 'failed'];
  return `${opening} ${changes.length > 0 ? plural(changes.length, 'file') : 'Nothing'} changed.`;
}

/** Gives the command that plays it. */
async function record(mediaContext: MediaContext, id: string, text: string): Promise<Result<string>> {
  try {
    const sound = await synthesise(mediaContext, text);
    if (!sound.ok) return sound;
    const folder = storeFolder(mediaContext.paths, 'voice');
    if (!folder.ok) return folder;
    const path = join(folder.value, `${id}.${sound.value.format}`);
    writeAtomic(path, sound.value.bytes);
    return ok(`${PLAYERS.find((name) => findProgram(name, mediaContext.env)) ?? 'aplay'} ${quote(path)}`);
  } catch (error) {
    return fail('io', errorMessage(error));
  }
}

/** Ends the run and speaks its verdict. Nothing that goes wrong with the voice changes the exit code. */
export async function endAloud(cli: Cli, job: Job, stop: Stop, end: (stop: Stop) => number): Promise<number> {
  if (job.signal.aborted) return end(stop);
  const mediaContext = mediaContextOf(job);
  const text = spoken(outcomeOf([...job.log.events, { type: 'stop', ...stop }]));
  // A voice that costs money has to be paid for before the record closes.
  const paid = speaker(mediaContext)?.kind === 'router' ? await record(mediaContext, job.id, text) : undefined;
  const code = end(stop);
  const said = paid ?? (await record({ ...mediaContext, log: sideLog(cli) }, job.id, text));
  if (said.ok) cli.screen.line(`Hear the verdict with: ${said.value}`);
  else cli.stderr.line(['yellow', `note: The verdict was not spoken. ${said.message}`]);
  return code;
}
