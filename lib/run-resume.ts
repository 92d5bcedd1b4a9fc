/** Finds the stored session that `--continue` or `--resume` names, and what a resumed `--auto` run keeps. */
import type { Setup } from './agent-setup.ts';
import { FLAGS, type Flags } from './config-flags.ts';
import { isResuming } from './config-usage.ts';
import { allOf, type Change, lastOf, type RunEvent } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import type { ToolCall } from './core-model.ts';
import { fail, ok, type Result } from './core-result.ts';
import { unfinishedAuto } from './session-auto.ts';
import type { Paths } from './workspace-path.ts';

export interface EarlierRuns {
  /** Absent when nothing is resumed. */
  id: string | undefined;
  /** Without the runs that were undone. */
  events: RunEvent[];
  /** The session's last line is damaged, and was left out. */
  torn: boolean;
}

/** Where a task was left when its run was cut short. */
export interface Resumption {
  /** Absent if no session was kept. The task is then given again. */
  earlier?: EarlierRuns | undefined;
  /** What is left to do of the session's last reply. See `Turn`. */
  pendingCalls?: readonly ToolCall[] | undefined;
  /** The edits so far, in a copy that has no checkpoint of them. */
  edits?: { originals: FileVersions; changes: readonly Change[] } | undefined;
}

export async function earlierRuns(options: Flags, paths: Paths): Promise<Result<EarlierRuns>> {
  if (!isResuming(options)) return ok({ id: undefined, events: [], torn: false });
  const { findSession, isRunning } = await import('./session-read.ts');
  const found = findSession(paths, options.resume);
  if (!found.ok) return found;
  const { id, events, activeEvents, torn } = found.value;
  if (isRunning(events))
    return fail('setup', `Session ${id} is still running. Wait for it, or steer it through .acuvo/steer.txt.`);
  return ok({ id, events: activeEvents, torn });
}

interface RunSettings {
  options: Flags;
  setup: Setup;
}

/** The injection guard scans only what is new, so going on after its stop takes the user's word. */
const metInjection = (run: readonly RunEvent[]): boolean => allOf(run, 'injection').some(({ strong }) => strong);

/** Whether these options, with no task, go on with an `--auto` run. */
export async function resumesAuto(options: Flags, paths: Paths): Promise<boolean> {
  const earlier = await earlierRuns(options, paths);
  const run = earlier.ok ? unfinishedAuto(earlier.value.events) : undefined;
  return run !== undefined && !metInjection(run);
}

/** An `--auto` run that did not pass goes on under `--auto`, with the checks that it was given. */
export function resumedSettings({ options, setup }: RunSettings, earlier: EarlierRuns): Result<RunSettings, 'usage'> {
  const run = unfinishedAuto(earlier.events);
  if (!run) return ok({ options, setup });
  const excluded = FLAGS.auto.excludes.find((name) => name in options);
  if (excluded)
    return fail(
      'usage',
      `Session ${earlier.id} goes on under --auto, which cannot be used with --${excluded}. To work on it yourself, run acuvo and then /resume.`,
    );
  if (metInjection(run) && !options.auto)
    return fail(
      'usage',
      `Session ${earlier.id} stopped at text that tries to instruct the model. Review it with acuvo --replay ${earlier.id}, and add --auto to go on unattended.`,
    );
  const suite = options.suite ?? lastOf(run, 'auto')?.suite;
  const { check, criteria } = setup.rules;
  const earlierCriteria = allOf(run, 'criteria').flatMap(({ by, commands }) => (by === 'flag' ? commands : []));
  const flag = [...new Set([...earlierCriteria, ...criteria.flag])];
  const rules = { ...setup.rules, check: suite ?? check, criteria: { ...criteria, flag } };
  return ok({ options: { ...options, auto: true, ...(suite && { suite }) }, setup: { ...setup, rules } });
}
