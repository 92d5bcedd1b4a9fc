/** Adds to a command what makes its test runner name every test, without changing which tests run. */
import { basename, join } from 'node:path';
import { claimWorkFolder } from './check-work-folder.ts';
import { foldersAbove, pathsMatching } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { presetsAt } from './command-presets.ts';
import type { CommandStep } from './command-step.ts';
import { patternsFor, SCRIPT_FILES } from './eco-patterns.ts';
import type { CheckCommand, Runner } from './eco-types-runner.ts';
import { within } from './sys-path.ts';
import { programSpelling } from './sys-platform-programs.ts';

export interface Prepared {
  /** The step to run. */
  step: CommandStep;
  check: CheckCommand;
  /** The name of a runner that is certain to report, and only once, or empty. */
  expectedRunner: string;
}

const LAUNCHERS = [/\w+=\S* /, ...patternsFor('launcher')].map(({ source }) => source).join('|');
const PROGRAM = new RegExp(`^(?:${LAUNCHERS})*(\\w+)(?:\\.m?js)?(?: |$)`);

export function prepare(
  step: CommandStep,
  policy: CommandPolicy,
  reportFolder: string,
  runners: readonly Runner[],
): Prepared {
  const { root } = policy.paths;
  const folders = foldersAbove({ policy, cwd: step.cwd });
  const inWorkspace = folders.filter((folder) => within(root, folder) !== undefined);
  const words = [programSpelling(basename(step.argv[0] ?? '')), ...step.argv.slice(1)].join(' ');
  const script = SCRIPT_FILES.map((scripts) => scripts.lookThrough?.(words, inWorkspace)).find(Boolean);
  const direct = script?.direct ?? words;
  const runsTests = step.kind === 'test' && !/ --(?:help|version)/.test(direct);
  const check: CheckCommand = {
    argv: step.argv,
    kind: step.kind,
    cwd: step.cwd,
    root,
    folders,
    reportFolder,
    env: { ...policy.env, ...step.env },
    presets: presetsAt({ policy, cwd: step.cwd }),
    direct,
    program: runsTests ? (PROGRAM.exec(direct)?.[1] ?? '') : '',
    fullText: [words, ...(script?.bodies ?? [])].join('\n'),
    glob: pathsMatching,
  };

  const once = runners.map((runner) => runner.runOnce?.(check)).find(Boolean);
  const argv = [...(once?.argv ?? step.argv)];
  const env = { ...step.env, ...once?.env };
  let expectedRunner = '';
  for (const runner of runners) {
    const additions = runner.prepare?.(check);
    Object.assign(env, additions?.env);
    if (additions?.workFolder && !policy.frozen) claimWorkFolder(join(step.cwd, additions.workFolder), policy.scope);
    if (!additions?.args) continue;
    expectedRunner = runner.name;
    const separator = (script?.separator ?? []).filter((word) => !argv.includes(word));
    if (additions.args.length > 0) argv.push(...separator, ...additions.args);
  }
  return { step: { ...step, argv, env }, check, expectedRunner };
}
