/** list_sessions: what earlier runs in this folder were asked, and how they ended. */

import { ok } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { plural } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';
import { PLAN_GROUP } from './tool-plan.ts';
import type { Paths } from './workspace-path.ts';

export function sessionsTool(paths: Paths, currentRun: string, secrets: readonly Secret[]): Tool {
  return defineTool({
    name: 'list_sessions',
    group: PLAN_GROUP,
    description: 'List earlier sessions in this project: task, outcome and files changed.',
    effect: 'read',
    forHelpers: false,
    fields: {},
    title: () => 'list sessions',
    async run() {
      const { readSessions, summarise, summaryLine } = await import('./session-read.ts');
      const read = readSessions(paths);
      if (!read.ok) return read;
      const earlier = read.value.filter((session) => !session.runs.includes(currentRun));
      const sessions = earlier.map((session) => summarise(session, secrets));
      const lines = sessions.map((session) => [summaryLine(session), ...session.files.slice(0, 5)].join('  '));
      return ok({
        text: lines.join('\n') || 'There are no earlier sessions.',
        summary: plural(lines.length, 'session'),
      });
    },
  });
}
