/** Runs one of the model's commands in a copy of the tree as it was before the run. Its result is shown, and is no evidence. */
import { type CommandReport, type CommandRequest, runCommand } from './check-run.ts';
import { sandboxOf } from './command-launch.ts';
import type { CommandSettings } from './command-settings.ts';
import { createLog } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { inScratch } from './verdict-trial.ts';

export async function runOnOriginal(
  text: string,
  request: CommandRequest,
  settings: CommandSettings,
  originals: FileVersions,
): Promise<Result<CommandReport>> {
  const liveRoot = settings.policy.paths.root;
  const ran = await inScratch(
    settings,
    originals,
    async ({ policy, root, doubts, leaks }): Promise<Result<CommandReport>> => {
      const [leak] = leaks;
      if (leak && (await sandboxOf(policy)) === 'off')
        return fail(
          'leak',
          `It was not run. ${leak} With no sandbox, it could change the files that you are working on.`,
        );
      const log = createLog([...settings.log.past, ...settings.log.events]);
      const inCopy: CommandSettings = {
        ...settings,
        policy,
        log,
        canAsk: false,
        spillFile: () => undefined,
        around: async (command) => ok(await command(() => [])),
      };
      const report = await runCommand(text.replaceAll(liveRoot, root), request, inCopy);
      if (!report.ok) return { ...report, message: report.message.replaceAll(root, liveRoot) };
      const note = ['That was a copy of the original tree, and is gone.', ...doubts].join(' ');
      const shown = `${report.value.text.replaceAll(root, liveRoot)}\n[${note}]`;
      return ok({ ...report.value, text: shown, summary: `on the original · ${report.value.summary}` });
    },
  );
  return ran.ok ? ran.value : ran;
}
