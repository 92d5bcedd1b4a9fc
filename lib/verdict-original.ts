/** Runs one of the model's commands in a copy of the tree as it was before the run. Its result is shown, and is no evidence. */
import { type CommandReport, type CommandRequest, runCommand } from './check-run.ts';
import { sandboxOf } from './command-launch.ts';
import type { CommandSettings } from './command-settings.ts';
import { createLog } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { fail, ok, type Result } from './core-result.ts';
import { changedPaths } from './verdict-changes.ts';
import { sortChanges } from './verdict-sort.ts';
import { inScratch, overridesFor } from './verdict-trial.ts';

const WITH_TESTS = 'That was a copy of the original code, with your tests.';
const WITHOUT_TESTS = 'That was a copy of the original tree. To have your new tests in it, use on: "original_code".';

/** The originals of all but the tests and their set-up. */
async function originalCode(root: string, originals: FileVersions): Promise<FileVersions> {
  const changed = changedPaths(root, originals);
  const sorted = await sortChanges(root, changed, '');
  return overridesFor({ code: 'base', tests: 'new', setup: 'new', changed, sorted });
}

/** With `keepsTests`, the copy has the run's new tests over the original code. */
export async function runOnOriginal(
  text: string,
  request: CommandRequest,
  settings: CommandSettings,
  originals: FileVersions,
  keepsTests: boolean,
): Promise<Result<CommandReport>> {
  const liveRoot = settings.policy.paths.root;
  const overrides = keepsTests ? await originalCode(liveRoot, originals) : originals;
  const ran = await inScratch(
    settings,
    overrides,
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
      const note = [keepsTests ? WITH_TESTS : WITHOUT_TESTS, ...doubts].join(' ');
      const shown = `${report.value.text.replaceAll(root, liveRoot)}\n[${note}]`;
      return ok({ ...report.value, text: shown });
    },
  );
  return ran.ok ? ran.value : ran;
}
