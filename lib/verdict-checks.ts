/** Folds the commands of a run into its checks. Each distinct command's latest result counts. */
import type { EventOf, RunEvent } from './core-event.ts';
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
