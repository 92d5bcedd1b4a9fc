/** list_sessions: what earlier runs in this folder were asked, and how they ended. */

import { ok } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { plural } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';
import { PLAN_GROUP } from './tool-plan.ts';
import type { Paths } from './workspace-path.ts';

const MAX_LISTED = 20;

export function sessionsTool(paths: Paths, currentRun: string, secrets: readonly Secret[]): Tool {
  return defineTool({
    name: 'list_sessions',
    group: PLAN_GROUP,
    description: 'List the latest sessions in this project: task, outcome and files changed.',
    effect: 'read',
    forHelpers: false,
    fields: {},
    title: () => 'list sessions',
    async run() {
      const { listSessions, summaryLine } = await import('./session-read.ts');
      const read = listSessions(paths, secrets);
      if (!read.ok) return read;
      const earlier = read.value.filter((session) => !session.runs.includes(currentRun));
      const sessions = earlier.slice(0, MAX_LISTED);
      const lines = sessions.map((session) => [summaryLine(session), ...session.files.slice(0, 5)].join('  '));
      return ok({
        text: lines.join('\n') || 'There are no earlier sessions.',
        summary: plural(lines.length, 'session'),
      });
    },
  });
}
