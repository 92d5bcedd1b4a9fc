/** `acuvo --sessions` and `acuvo --replay`: they read stored sessions, run nothing and need no key. */
import { openWorkspace } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { loadEnv } from './config-env.ts';
import { lastOf, splitRuns } from './core-event.ts';
import { ok, type Result } from './core-result.ts';
import { clip, plural } from './core-text.ts';
import { findSession, listSessions, summaryLine } from './session-read.ts';
import { FILTERS, partingOf, type ReplayStep, stepsOf } from './session-replay.ts';
import type { Screen } from './term-output.ts';
import type { Paths } from './workspace-path.ts';

interface Replay {
  id: string;
  steps: ReplayStep[];
}

const SHOWN_LINES = 12;

export function sessionsCommand(cli: Cli): number {
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const { secrets } = loadEnv(paths.value.root, cli.env);
  const read = listSessions(paths.value, secrets);
  if (!read.ok) return failEarly(cli, read);
  const sessions = read.value;
  for (const session of sessions) cli.screen.line(summaryLine(session));
  cli.screen.line([
    'dim',
    sessions.length > 0 ? 'Go on with: acuvo --resume ID ["instruction"]' : 'There is no saved session in this folder.',
  ]);
  return answer(cli, 0, { sessions });
}

/** A session's own id stands for all its runs; a later run's id for that run alone. */
function loadReplay(paths: Paths, typed: string): Result<Replay> {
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

function showStep(screen: Screen, { kind, text, call }: ReplayStep): void {
  screen.line(
    [call && call.status !== 'ok' ? 'yellow' : 'cyan', `  ${(call?.status ?? kind).padEnd(10)} `],
    text.replaceAll('\n', '\n      '),
  );
  if (call) showBlock(screen, `${call.tool} ${JSON.stringify(call.arguments)}\n${call.result ?? ''}`);
}

function showSide(screen: Screen, runId: string, step: ReplayStep | null | undefined): void {
  screen.line(['bold', step ? `${runId}, round ${step.round}` : `${runId} had ended`]);
  if (step) showStep(screen, step);
}

function showDiff(cli: Cli, a: Replay, b: Replay): number {
  const { screen } = cli;
  const parting = partingOf(a.steps, b.steps);
  if (parting) {
    screen.line(`The runs part at step ${parting.step}, in its ${parting.differs}.`);
    showSide(screen, a.id, parting.a);
    showSide(screen, b.id, parting.b);
  } else {
    screen.line('The two runs took the same steps, with the same results.');
  }
  return answer(cli, 0, { id: a.id, against: b.id, executed: false, same: parting === null, parting });
}

export function replayCommand(cli: Cli): number {
  const { replay: typed = '', only, diff } = cli.flags;
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const replay = loadReplay(paths.value, typed);
  if (!replay.ok) return failEarly(cli, replay);
  if (diff !== undefined) {
    const other = loadReplay(paths.value, diff);
    return other.ok ? showDiff(cli, replay.value, other.value) : failEarly(cli, other);
  }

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
