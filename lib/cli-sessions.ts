/** `acuvo --sessions` and `acuvo --replay`: they read stored sessions, run nothing and need no key. */
import { openWorkspace } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-record.ts';
import { loadEnv } from './config-env.ts';
import { lastOf, splitRuns } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { clip, plural } from './core-text.ts';
import { findSession, readSessions, summarise, summaryLine } from './session-read.ts';
import { FILTERS, partingOf, type Step, stepsOf } from './session-replay.ts';
import type { Screen } from './term-output.ts';
import type { Paths } from './workspace-path.ts';

const SHOWN_LINES = 12;

export function sessionsCommand(cli: Cli): number {
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const { secrets } = loadEnv(paths.value.root, cli.env);
  const read = readSessions(paths.value);
  if (!read.ok) return failEarly(cli, read);
  const sessions = read.value.map((session) => summarise(session, secrets));
  for (const session of sessions) cli.screen.line(summaryLine(session));
  cli.screen.line([
    'dim',
    sessions.length > 0 ? 'Go on with: acuvo --resume ID ["instruction"]' : 'There is no saved session in this folder.',
  ]);
  return answer(cli, 0, { sessions });
}

/** A session's own id stands for all its runs; a later run's id for that run alone. */
function load(paths: Paths, typed: string): Result<{ id: string; steps: Step[] }> {
  const found = findSession(paths, typed);
  if (!found.ok) return found;
  const { id, run, events } = found.value;
  const own = run === id ? events : splitRuns(events).find((each) => lastOf(each, 'run')?.id === run);
  return ok({ id: run, steps: stepsOf(own ?? []) });
}

function showBlock(screen: Screen, text: string): void {
  const lines = text.trimEnd().split('\n');
  for (const line of lines.slice(0, SHOWN_LINES)) screen.line(['dim', `      ${clip(line, 200)}`]);
  if (lines.length > SHOWN_LINES)
    screen.line(['dim', `      … ${plural(lines.length - SHOWN_LINES, 'more line')}; --json has them all`]);
}

function showStep(screen: Screen, { kind, text, call }: Step): void {
  screen.line(
    [call && call.status !== 'ok' ? 'yellow' : 'cyan', `  ${(call?.status ?? kind).padEnd(10)} `],
    text.replaceAll('\n', '\n      '),
  );
  if (call) showBlock(screen, `${call.tool} ${JSON.stringify(call.arguments)}\n${call.result ?? ''}`);
}

function showDiff(cli: Cli, a: { id: string; steps: Step[] }, b: { id: string; steps: Step[] }): number {
  const parting = partingOf(a.steps, b.steps);
  cli.screen.line(
    parting
      ? `The runs part at step ${parting.step}, in its ${parting.differs}.`
      : 'The two runs took the same steps, with the same results.',
  );
  for (const [id, step] of parting
    ? ([
        [a.id, parting.a],
        [b.id, parting.b],
      ] as const)
    : []) {
    cli.screen.line(['bold', step ? `${id}, round ${step.round}` : `${id} had ended`]);
    if (step) showStep(cli.screen, step);
  }
  return answer(cli, 0, { id: a.id, against: b.id, executed: false, same: parting === null, parting });
}

export function replayCommand(cli: Cli, typed: string): number {
  const { only, diff } = cli.flags;
  const paths = openWorkspace(cli.flags);
  const replay = paths.ok ? load(paths.value, typed) : paths;
  const other = paths.ok && diff !== undefined ? load(paths.value, diff) : undefined;
  if (!replay.ok) return failEarly(cli, replay);
  if (other) return other.ok ? showDiff(cli, replay.value, other.value) : failEarly(cli, other);

  const steps = only ? replay.value.steps.filter(FILTERS[only]) : replay.value.steps;
  for (const [at, step] of steps.entries()) {
    const before = steps[at - 1];
    if (step.run !== before?.run) cli.screen.line(['bold', `Run ${step.run}`]);
    if (step.round > 0 && (step.round !== before?.round || step.run !== before.run))
      cli.screen.line(['bold', `Round ${step.round}`]);
    showStep(cli.screen, step);
  }
  cli.screen.line(['dim', `${plural(steps.length, 'step')} replayed. Nothing was run.`]);
  return answer(cli, 0, { id: replay.value.id, executed: false, only: only ?? null, steps });
}
