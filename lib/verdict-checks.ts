/** Folds the commands of a run into its checks. Each distinct command's latest result counts. */
import { allOf, type EventOf, type Log, lastOf, netChanges, type RunEvent, splitRuns } from './core-event.ts';
import { isProse } from './core-file-kind.ts';

export interface Check {
  latest: EventOf<'command'>;
  attempts: number;
  passed: boolean;
  /** Something other than prose has changed since it last ran. */
  stale: boolean;
}

/** In the order in which they last ran. */
export function checksOf(events: readonly RunEvent[]): Check[] {
  const checks = new Map<string, Check>();
  for (const event of events) {
    for (const check of event.type === 'carried' ? event.checks : []) {
      checks.set(check.command, {
        latest: { type: 'command', ...check },
        attempts: 0,
        passed: check.exitCode === 0,
        stale: true,
      });
    }
    if (event.type === 'change') {
      for (const [command, check] of checks) {
        // A scratch script that has since been deleted was only a look around.
        const gone = event.kind === 'reverted' && check.latest.kind === 'script' && check.latest.entry === event.path;
        if (gone) checks.delete(command);
        else check.stale ||= !isProse(event.path) || !check.passed;
      }
    }
    if (event.type !== 'command' || event.kind === 'look' || event.expectFailure || event.ended === 'aborted') continue;
    const attempts = (checks.get(event.command)?.attempts ?? 0) + 1;
    checks.delete(event.command);
    checks.set(event.command, {
      latest: event,
      attempts,
      passed: event.ended === 'exited' && event.exitCode === 0,
      stale: false,
    });
  }
  return [...checks.values()];
}

/** A run that did not end well leaves its work unproved, and resuming must not wipe that slate. */
export function carryOver(log: Log): void {
  const last = splitRuns(log.past).at(-1) ?? [];
  const id = lastOf(last, 'run')?.id;
  if (id === undefined || lastOf(last, 'end')?.exitCode === 0) return;
  const earlier = lastOf(last, 'carried');
  const paths = new Set([...(earlier?.paths ?? []), ...netChanges(last).map(({ path }) => path)]);
  // Any other script may have side effects, and resuming runs nothing again.
  const checks = checksOf(last).filter(({ passed, stale, latest }) => (stale || !passed) && latest.kind !== 'script');
  log.add({
    type: 'carried',
    runs: [...(earlier?.runs ?? []), id],
    paths: [...paths],
    checks: checks.map(({ latest }) => latest),
  });
}

/** What the model was shown of each check that is failing. */
export function failingOutputs(events: readonly RunEvent[]): string[] {
  return checksOf(events).flatMap(({ latest, passed }) => {
    const after = passed || !events.includes(latest) ? [] : events.slice(events.indexOf(latest));
    return allOf(after, latest.by === 'model' ? 'tool-result' : 'user')[0]?.text ?? [];
  });
}
