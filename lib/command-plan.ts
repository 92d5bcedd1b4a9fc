/** Turns the text of a command into steps, validated or for a shell, and starts nothing. */

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseCommands, type SimpleCommand, textRefusal, type Word } from './command-parse.ts';
import { type CommandSite, expandWords, placeOf, realPath } from './command-paths.ts';
import { pipelineStep } from './command-plan-readers.ts';
import { discardsOutput, hiddenInHistory, shellStep, withoutOuterShell } from './command-plan-shell.ts';
import {
  admitsReaders,
  type CommandPolicy,
  canSeal,
  describePolicy,
  describeValidator,
  type Grant,
} from './command-policy.ts';
import { validatorAt, variableRefusal } from './command-program.ts';
import { judgeWithScripts } from './command-script.ts';
import { type CommandStep, finishStep } from './command-step.ts';
import { COMMAND_SUPPORTS, exactProgram, firstAnswer } from './command-table.ts';
import { isOn } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, oneLine, quote } from './core-text.ts';
import { LOOK } from './eco-purposes.ts';
import { unlessRefused } from './eco-refusals.ts';
import type { Installer, Purpose, Refusable } from './eco-types-commands.ts';
import { leadsToFolder } from './sys-link.ts';
import { withPathsAsMeant } from './sys-platform-arguments.ts';

export interface CommandPlan {
  text: string;
  steps: CommandStep[];
}

type Planned<Value> = Result<Value, 'refused'>;

const JOINTS: Readonly<Record<string, string>> = {
  '|': 'pipes need a shell. Run the first command alone: long output is trimmed for you, and the rest is kept',
  '||': '`||` needs a shell. Run the first command alone: its exit code is reported',
  ';': '`;` and line breaks need a shell. Join commands with &&, or run them one at a time',
  '&': '`&` needs a shell, and nothing outlives its command. Have one script start the program, use it and stop it',
};

function syntaxRefusal(command: SimpleCommand, last: boolean, takesPipes: boolean): string | undefined {
  const { joint, words, assignments } = command;
  const redirects = command.redirects.filter((each) => !(takesPipes && discardsOutput(each)));
  if (command.opens + command.closes > 0) return 'parentheses need a shell. Leave them out';
  const joints = ['', '&&', ...(last ? [';'] : []), ...(takesPipes ? ['|'] : [])];
  if (!joints.includes(joint)) return JOINTS[joint];
  if (redirects.length > 0)
    return `redirection (\`${redirects[0]?.operator}\`) needs a shell. Output comes back to you; use write_file for a file, and pass input as a file's name`;
  const dynamic = [...words, ...assignments.map(({ value }) => value)].find((word) => word.dynamic);
  if (dynamic)
    return `\`${oneLine(dynamic.text, 60)}\` needs a shell to expand it. Write the value out, or put it in single quotes`;
  return words.length === 0 ? 'it names no program. Put VAR=value in front of the command that needs it' : undefined;
}

/** `./x` and `x` are one file to an interpreter or a test runner. To go, and to a project's own program, they differ. */
function plainPaths(program: string, args: readonly string[], purpose: Purpose, site: CommandSite): string[] {
  if (exactProgram(program)?.keepsDotSlash) return [...args];
  return args.map((arg, at) => {
    const plain = /^\.\/+([^-./].*)$/s.exec(arg)?.[1];
    const isValue = /^-(?!-test$)/.test(args[at - 1] ?? '');
    const ours = purpose.kind === 'script' ? resolve(site.cwd, arg) === purpose.file : !isValue;
    return plain && ours && existsSync(resolve(site.cwd, arg)) ? plain : arg;
  });
}

interface Install {
  shown: string[];
  argv: string[];
  installer: Installer;
}

/** `undefined` for a command that is not an install, or where the user has not allowed installs. */
function planInstall(command: SimpleCommand, site: CommandSite): Refusable<Install> | undefined {
  if (!isOn(site.policy.env.ACUVO_ALLOW_INSTALL)) return undefined;
  const words = command.words.map((word) => word.text);
  const installer = COMMAND_SUPPORTS.find((support) => support.installer?.handles(words))?.installer;
  if (!installer) return undefined;
  if (command.assignments.length > 0) return fail('refused', 'a variable could redirect an install. Leave it out');
  const planned = installer.plan(words);
  if (!planned.ok) return planned;
  return unlessRefused(installer.projectRefusal(validatorAt(site)), { ...planned.value, installer });
}

/** Its wildcards and escapes stay as they are, and whatever else a shell would read is quoted. */
function spell({ text, glob }: Word): string {
  if (glob === undefined) return quote(text);
  return glob.replace(/\\.|[^\w*?[\]{},!^./:=@%+-]/gs, (piece) => (piece.length > 1 ? piece : quote(piece)));
}

function validatedStep(command: SimpleCommand, site: CommandSite): Planned<CommandStep> {
  const env = Object.fromEntries(command.assignments.map(({ name, value }) => [name, value.text]));
  const refusal = command.assignments.map(({ name, value }) => variableRefusal(name, value.text, site)).find(Boolean);
  if (refusal) return fail('refused', refusal);
  const install = planInstall(command, site);
  if (install && !install.ok) return install;
  if (install) {
    const { shown, argv, installer } = install.value;
    return ok({ ...finishStep(shown.map(quote).join(' '), argv, LOOK, site), installer });
  }

  const argv = expandWords(command.words, site.cwd);
  const judged = argv.ok ? judgeWithScripts(argv.value, site) : argv;
  if (!judged.ok) return judged;
  const { shown, start, purpose, scripts } = judged.value;
  const args = scripts.length > 0 ? judged.value.args : plainPaths(shown[0] ?? '', judged.value.args, purpose, site);
  const settings = Object.keys(env)
    .sort(compareText)
    .map((name) => `${name}=${quote(env[name] as string)}`);
  // A glob keeps its own spelling, so that running the text again finds the files that are there by then.
  const globbed = command.words.some((word) => word.glob);
  const words = globbed ? command.words.map(spell) : [...shown, ...args].map(quote);
  const step = finishStep([...settings, ...words].join(' '), [...start, ...args], purpose, site);
  return ok({ ...step, env: { ...env, ...judged.value.env }, ...(globbed && { globbed }) });
}

function enterFolder(command: SimpleCommand, site: CommandSite): Planned<CommandSite> {
  const [, target, extra] = command.words;
  if (!target || extra) return fail('refused', '`cd` takes one folder, as in `cd sub && npm test`');
  const folder = realPath(site, target.text);
  if (!folder.ok) return folder;
  if (leadsToFolder(folder.value)) return ok({ ...site, cwd: folder.value });
  return fail('refused', `there is no folder \`${oneLine(target.text)}\`. Every command starts in the workspace root`);
}

/** Splits the commands at each joint but a pipe. */
function pipelinesOf(commands: readonly SimpleCommand[]): SimpleCommand[][] {
  const pipelines: SimpleCommand[][] = [];
  for (const [at, command] of commands.entries()) {
    if (commands[at - 1]?.joint === '|') pipelines.at(-1)?.push(command);
    else pipelines.push([command]);
  }
  return pipelines;
}

/** With `takesReaders`, pipes and the reading utilities are admitted too. */
function planSteps(text: string, root: CommandSite, takesReaders: boolean): Planned<CommandStep[]> {
  const parsed = parseCommands(withPathsAsMeant(text));
  if (!parsed.ok) return fail('refused', parsed.message);
  const syntax = parsed.value
    .map((command, at, all) => syntaxRefusal(command, at === all.length - 1, takesReaders))
    .find(Boolean);
  if (syntax) return fail('refused', syntax);
  const steps: CommandStep[] = [];
  let site = root;
  for (const stages of pipelinesOf(parsed.value)) {
    const command = stages[0] as SimpleCommand;
    const words = stages.length === 1 ? command.words.map((word) => word.text) : [];
    const activation = firstAnswer((support) => support.readActivation?.(words, placeOf(site)));
    if (activation && !activation.ok) return activation;
    if (activation) continue;
    if (words[0] === 'cd') {
      const entered = enterFolder(command, site);
      if (!entered.ok) return entered;
      site = entered.value;
      continue;
    }
    const validated = validatedStep(command, site);
    const isPlain = validated.ok && stages.length === 1 && command.redirects.length === 0;
    const step = takesReaders && !isPlain ? (pipelineStep(stages, site, validated) ?? validated) : validated;
    if (!step.ok) return step;
    steps.push(step.value);
  }
  if (steps.length > 0) return ok(steps);
  return fail('refused', 'it runs no program, and nothing carries over to the next command. Use `cd sub && COMMAND`');
}

function validatedPlan(line: string, site: CommandSite, takesReaders: boolean): Planned<CommandPlan> {
  const planned = planSteps(line, site, takesReaders);
  if (!planned.ok) return planned;
  const steps = planned.value;
  const inRoot = steps.slice(0, -1).every((step) => step.cwd === site.cwd);
  // Each step's text starts from the root, so the texts can be joined only until one changes folder.
  return ok({ text: inRoot ? steps.map((step) => step.text).join(' && ') : line, steps });
}

function shellPlan(line: string, site: CommandSite, access: CommandStep['access']): Planned<CommandPlan> {
  const refusal = textRefusal(line) ?? (access === 'sealed' ? hiddenInHistory(line, site) : undefined);
  if (refusal) return fail('refused', refusal);
  const step = shellStep(line, site);
  return ok({ text: step.text, steps: [access ? { ...step, access } : step] });
}

/** A person has granted this command more than it would get, so it is never evidence that the verdict could run again. */
function grantedPlan(line: string, site: CommandSite, grant: Grant): Planned<CommandPlan> {
  const plan = shellPlan(line, site, grant);
  if (!plan.ok) return plan;
  // Nobody can edit a message, so git takes each as it is.
  const env: CommandStep['env'] = grant === 'outside' ? { GIT_EDITOR: 'true' } : {};
  const steps = plan.value.steps.map(({ text, argv, cwd }) => ({
    text,
    argv,
    cwd,
    env,
    kind: 'look' as const,
    access: grant,
  }));
  return ok({ ...plan.value, steps });
}

function choosePlan(line: string, site: CommandSite): Planned<CommandPlan> {
  const { policy, sandboxed } = site;
  const isUnsealed = policy.shell || (policy.approved?.has(line) ?? false);
  const hasShell = isUnsealed || canSeal(policy, sandboxed);
  const text = hasShell ? withoutOuterShell(line) : line;
  const validated = validatedPlan(text, site, !hasShell && admitsReaders(policy));
  // Under --shell, braces and unmatched globs are the shell's to read.
  const needsShell = !validated.ok || (policy.shell && validated.value.steps.some((step) => step.globbed));
  return hasShell && needsShell ? shellPlan(text, site, isUnsealed ? undefined : 'sealed') : validated;
}

/** Use it through a `CommandGate`, which knows whether commands are `sandboxed`. */
export function planCommand(
  text: string,
  policy: CommandPolicy,
  sandboxed: boolean,
  grant?: Grant,
): Planned<CommandPlan> {
  const line = text.trim();
  if (line === '') return fail('refused', 'The command is empty. Give one to run, such as `npm test`.');
  const site = { policy, cwd: policy.paths.root, script: false, sandboxed };
  const plan = grant ? grantedPlan(line, site, grant) : choosePlan(line, site);
  if (plan.ok) return plan;
  const wasPromisedShell =
    !policy.shell && !canSeal(policy, sandboxed) && describePolicy(policy) !== describeValidator(policy);
  const correction = wasPromisedShell ? ` The sandbox does not work here. ${describeValidator(policy)}` : '';
  return fail('refused', `\`${oneLine(line, 120)}\` was not run: ${plan.message}.${correction}`);
}
