/** Before a run may finish, runs again each check that a later edit made stale, and hands a failure back. */
import type { Log } from './core-event.ts';
import type { RunCommand } from './tool-command.ts';
import type { Hook } from './turn-loop.ts';
import { checksOf } from './verdict-checks.ts';

const MAX_HANDBACKS = 3;

export function verifyHook(log: Log, runCommand: RunCommand, signal: AbortSignal): Hook {
  let handbacks = 0;
  return {
    async beforeFinish() {
      const failures: string[] = [];
      for (const { latest, stale } of checksOf(log.events)) {
        if (!stale || signal.aborted) continue;
        const report = await runCommand(latest.command, { by: 'acuvo' });
        if (!report.ok) failures.push(report.message);
        else if (!report.value.passed)
          failures.push(
            `\`${latest.command}\` was run again after your last change, and it fails:\n${report.value.text}`,
          );
      }
      if (failures.length === 0 || ++handbacks > MAX_HANDBACKS) return undefined;
      return `${failures.join('\n\n')}\n\nFix the cause, or call report_blocked.`;
    },
  };
}
