/** Turns the text of a command into validated steps, and starts nothing. */

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { MAX_COMMAND_CHARS, parseCommands, type SimpleCommand, type Word } from './command-parse.ts';
import { type CommandSite, expandWords, isFolder, placeOf, realPath } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { validatorAt, variableRefusal } from './command-program.ts';
import { purposeOf } from './command-purpose.ts';
import { judgeCommand } from './command-script.ts';
import { COMMAND_SUPPORTS, exactProgram, firstAnswer } from './command-table.ts';
import type { CommandKind } from './core-check.ts';
import { isOn } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, oneLine, quote } from './core-text.ts';
import { combinePurposes, LOOK } from './eco-purposes.ts';
import { unlessRefused } from './eco-refusals.ts';
import type { Installer, Purpose, Refusable } from './eco-types-commands.ts';
import { within } from './sys-path.ts';
import { findProgram } from './sys-which.ts';

export interface CommandStep {
  /** A spelling that plans to this same step, and that trivially different spellings share. */
  text: string;
  argv: string[];
  /** Absolute. */
  cwd: string;
  env: Record<string, string>;
  kind: CommandKind;
  /** The root-relative file that a `script` step runs, or the test file that a `test` step runs by name. */
  entry?: string;
  /** It has globs, which an earlier step may give more to match. */
  globbed?: true;
  /** Present when it fetches packages. */
  installer?: Installer;
}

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
/** Shell words that change the shell itself, or that only make sense with the words around them. */
const SHELL_WORDS = new Set([
  ...['', 'cd', 'pushd', 'popd', 'export', 'unset', 'set', 'shopt', 'source', '.', 'alias', 'umask', 'ulimit', 'trap'],
  ...['eval', 'exec', 'exit', 'declare', 'read', 'nvm', 'conda'],
  ...['if', 'for', 'while', 'until', 'case', '!', '{', '[['],
]);

function syntaxRefusal(command: SimpleCommand, last: boolean): string | undefined {
  const { joint, redirects, words, assignments } = command;
  if (command.opens + command.closes > 0) return 'parentheses need a shell. Leave them out';
  if (joint !== '' && joint !== '&&' && !(last && joint === ';')) return JOINTS[joint];
  if (redirects.length > 0)
    return `redirection (\`${redirects[0]?.operator}\`) needs a shell. Output comes back to you; use write_file for a file, and pass input as a file's name`;
  const dynamic = [...words, ...assignments.map(({ value }) => value)].find((word) => word.dynamic);
  if (dynamic)
    return `\`${oneLine(dynamic.text, 60)}\` needs a shell to expand it. Write the value out, or put it in single quotes`;
  return words.length === 0 ? 'it names no program. Put VAR=value in front of the command that needs it' : undefined;
}

/** An interpreter may complete the path that it is given, as with an extension. */
function fileThatRuns(named: string): string {
  const candidates = [named, ...COMMAND_SUPPORTS.flatMap((support) => support.entryFiles?.(named) ?? [])];
  return candidates.find((path) => existsSync(path) && !isFolder(path)) ?? named;
}

function finishStep(line: string, argv: string[], purpose: Purpose, site: CommandSite): CommandStep {
  const { root } = site.policy.paths;
  const folder = within(root, site.cwd);
  const text = folder ? `cd ${quote(folder.replace(/^-/, './-'))} && ${line}` : line;
  const file = purpose.file && fileThatRuns(resolve(site.cwd, purpose.file));
  const entry = file && within(root, file);
  return { text, argv, cwd: site.cwd, env: {}, kind: purpose.kind, ...(entry ? { entry } : {}) };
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
  const judged = argv.ok ? judgeCommand(argv.value, site) : argv;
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
  return ok(globbed ? { ...step, env, globbed } : { ...step, env });
}

/** What the exit code of this shell text speaks for. After a pipe or `||` it is no longer the check's own. */
function shellPurpose(text: string): Purpose {
  const parsed = parseCommands(text);
  if (!parsed.ok || parsed.value.at(-1)?.joint === '&') return LOOK;
  const commands = parsed.value;
  const earlier = commands.slice(0, -1);
  const lastList = commands.slice(earlier.findLastIndex(({ joint }) => joint === ';' || joint === '&') + 1);
  if (lastList.some(({ joint }) => joint === '||') || earlier.some(({ closes }) => closes > 0)) return LOOK;
  const deciding = lastList.filter(({ joint, words }) => joint !== '|' && words[0]?.text !== '!');
  const purpose = combinePurposes(deciding.map(({ words }) => purposeOf(words.map((word) => word.text))));
  // The file is named from a folder that only the shell knows.
  return commands.some(({ words }) => words[0]?.text === 'cd') ? { kind: purpose.kind } : purpose;
}

function shellStep(text: string, site: CommandSite): CommandStep {
  const shell = findProgram('bash', site.policy.env) ?? '/bin/sh';
  return finishStep(text, [shell, '-c', text], shellPurpose(text), site);
}

function enterFolder(command: SimpleCommand, site: CommandSite): Planned<CommandSite> {
  const [, target, extra] = command.words;
  if (!target || extra) return fail('refused', '`cd` takes one folder, as in `cd sub && npm test`');
  const folder = realPath(site, target.text);
  if (!folder.ok) return folder;
  if (isFolder(folder.value)) return ok({ ...site, cwd: folder.value });
  return fail('refused', `there is no folder \`${oneLine(target.text)}\`. Every command starts in the workspace root`);
}

function planSteps(text: string, root: CommandSite): Planned<CommandStep[]> {
  const parsed = parseCommands(text);
  if (!parsed.ok) return fail('refused', parsed.message);
  const syntax = parsed.value.map((command, at, all) => syntaxRefusal(command, at === all.length - 1)).find(Boolean);
  if (syntax) return fail('refused', syntax);
  const { shell } = root.policy;
  const steps: CommandStep[] = [];
  let site = root;
  for (const command of parsed.value) {
    const words = command.words.map((word) => word.text);
    const activation = firstAnswer((support) => support.readActivation?.(words, placeOf(site)));
    if (activation && !activation.ok) return activation;
    if (activation) continue;
    if (words[0] === 'cd') {
      const entered = enterFolder(command, site);
      if (!entered.ok) return entered;
      site = entered.value;
      continue;
    }
    const step = validatedStep(command, site);
    if (!step.ok && (!shell || SHELL_WORDS.has(words[0] ?? ''))) return step;
    // Braces and unmatched globs are the shell's to read, when there is one.
    steps.push(step.ok && !(shell && step.value.globbed) ? step.value : shellStep(command.source, site));
  }
  if (steps.length > 0) return ok(steps);
  return fail('refused', 'it runs no program, and nothing carries over to the next command. Use `cd sub && COMMAND`');
}

/** Use it through a `CommandGate`, which knows whether commands are `sandboxed`. */
export function planCommand(text: string, policy: CommandPolicy, sandboxed: boolean): Result<CommandPlan, 'refused'> {
  const line = text.trim();
  if (line === '') return fail('refused', 'The command is empty. Give one to run, such as `npm test`.');
  const site = { policy, cwd: policy.paths.root, script: false, sandboxed };
  const planned = planSteps(line, site);
  if (!planned.ok && !policy.shell && policy.approved?.has(line))
    return planCommand(line, { ...policy, shell: true }, sandboxed);
  if (!planned.ok && !(policy.shell && line.length <= MAX_COMMAND_CHARS && !line.includes('\0')))
    return fail('refused', `\`${oneLine(line, 120)}\` was not run: ${planned.message}.`);
  const steps = planned.ok ? planned.value : [shellStep(line, site)];
  const inRoot = steps.slice(0, -1).every((step) => step.cwd === site.cwd);
  // Each step's text starts from the root, so the texts can be joined only until one changes folder.
  return ok({ text: inRoot ? steps.map((step) => step.text).join(' && ') : line, steps });
}
