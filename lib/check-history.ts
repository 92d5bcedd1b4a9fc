/** Folds the commands of a run into its checks. Each distinct command's latest result counts. */
import { allOf, type EventOf, type Log, lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import { formatSeconds } from './core-text.ts';
import { isCode, isDocumentation, isManifest, isProse } from './eco-files.ts';

export interface Check {
  latest: EventOf<'command'>;
  /** The attempt before, if nothing changed between the two. */
  previous: EventOf<'command'> | undefined;
  attempts: number;
  /** Something that could alter its result has changed since it last ran. */
  stale: boolean;
}

/** What may be logged among the changes that a command made. */
const BETWEEN_CHANGES: readonly RunEvent['type'][] = ['notice', 'checkpoint', 'conflict'];

export const isGreen = ({ ended, exitCode, tests }: Omit<EventOf<'command'>, 'type'>): boolean =>
  ended === 'exited' && exitCode === 0 && !tests?.failed;

/** What a test or build leaves behind, such as a lock file or a report, is no new work to check. */
export function isByproduct(events: readonly RunEvent[], at: number): boolean {
  const change = events[at];
  if (change?.type !== 'change' || change.source !== 'command' || isCode(change.path)) return false;
  let next = at;
  while (events[next] && events[next]?.type !== 'command' && events[next]?.type !== 'hook') next++;
  const cause = events[next];
  return cause?.type === 'command' && cause.kind !== 'script' && cause.kind !== 'look';
}

function outdates({ path, kind, source }: EventOf<'change'>, { latest }: Check): boolean {
  if (!isGreen(latest)) return true;
  if (latest.kind !== 'script') return !isDocumentation(path);
  // A script that passed never loaded a file made afterwards, and is not undone by another script's output.
  return isCode(path)
    ? kind !== 'created'
    : source === 'tool' && !isProse(path) && !(kind === 'created' && (isManifest(path) || path.startsWith('.')));
}

/** Whether code that the tools had written changed while the command at `at` ran, so that its pass may be of the old code. */
function workChangedDuring(events: readonly RunEvent[], at: number): boolean {
  const during: string[] = [];
  for (let index = at - 1; index >= 0; index--) {
    const event = events[index] as RunEvent;
    if (event.type === 'change' && event.source === 'command') during.push(event.path);
    else if (!BETWEEN_CHANGES.includes(event.type)) break;
  }
  const wasWritten = (path: string): boolean =>
    events.slice(0, at).some((event) => event.type === 'change' && event.source === 'tool' && event.path === path);
  return during.some((path) => isCode(path) && wasWritten(path));
}

/** Every distinct command, in the order in which they last ran, those that only look included. */
export function commandsOf(events: readonly RunEvent[]): Check[] {
  const checks = new Map<string, Check>();
  const present = new Set<string>();
  for (const [at, event] of events.entries()) {
    for (const check of event.type === 'carried' ? event.checks : []) {
      checks.set(check.command, {
        latest: { ...check, type: 'command' },
        previous: undefined,
        attempts: 0,
        stale: true,
      });
    }
    if (event.type === 'change' && !isByproduct(events, at)) {
      // A file's second change is an edit, although its net change is still a creation.
      const change =
        present.has(event.path) && event.kind === 'created' ? { ...event, kind: 'modified' as const } : event;
      for (const [command, check] of checks) {
        // A scratch script that has since been deleted was only a look around.
        if (event.kind === 'reverted' && present.has(event.path) && check.latest.entry === event.path)
          checks.delete(command);
        else check.stale ||= outdates(change, check);
      }
      if (event.kind === 'created') present.add(event.path);
    }
    if (event.type === 'outside' && !event.paths.every(isDocumentation))
      for (const check of checks.values()) check.stale = true;
    // Only a command that is not yet a check can be excused: a failure cannot be expected after the fact.
    if (event.type !== 'command' || (event.expectFailure && !checks.has(event.command)) || event.ended === 'aborted')
      continue;
    const earlier = checks.get(event.command);
    checks.delete(event.command);
    checks.set(event.command, {
      latest: event,
      previous: earlier?.stale ? undefined : earlier?.latest,
      attempts: (earlier?.attempts ?? 0) + 1,
      stale: event.by === 'model' && event.kind === 'test' && isGreen(event) && workChangedDuring(events, at),
    });
  }
  return [...checks.values()];
}

export function checksOf(events: readonly RunEvent[]): Check[] {
  return commandsOf(events).filter(({ latest }) => latest.kind !== 'look');
}

/** A run that did not end well leaves its work unproved, so a resumed run must still answer for it. */
export function carryOver(log: Log): void {
  const last = splitRuns(log.past).at(-1) ?? [];
  const id = lastOf(last, 'run')?.id;
  const earlier = lastOf(last, 'carried');
  // A run that only answered a question has settled nothing that was carried into it.
  const settled = lastOf(last, 'end')?.exitCode === 0 && (!earlier || lastOf(last, 'findings'));
  if (id === undefined || settled) return;
  const paths = new Set([...(earlier?.paths ?? []), ...netChanges(last).map(({ path }) => path)]);
  const checks = checksOf(last).filter(({ stale, latest }) => !isGreen(latest) || (stale && latest.kind !== 'script'));
  log.add({
    type: 'carried',
    runs: [...(earlier?.runs ?? []), id],
    paths: [...paths],
    checks: checks.map(({ latest }) => latest),
  });
}

/** What the model was shown of each check that is failing. */
export function failingOutputs(events: readonly RunEvent[]): string[] {
  return checksOf(events).flatMap(({ latest }) => {
    const after = isGreen(latest) || !events.includes(latest) ? [] : events.slice(events.indexOf(latest));
    return allOf(after, latest.by === 'model' ? 'tool-result' : 'user')[0]?.text ?? [];
  });
}

/** How a step went, in a few words. */
export function stepSummary({
  ended,
  exitCode,
  tests,
  durationMs,
}: Pick<EventOf<'command'>, 'ended' | 'exitCode' | 'tests' | 'durationMs'>): string {
  const counts = tests && `${tests.passed} passed${tests.failed > 0 ? `, ${tests.failed} failed` : ''}`;
  return [ended === 'exited' ? `exit ${exitCode}` : ended, counts, formatSeconds(durationMs)]
    .filter(Boolean)
    .join(' · ');
}
