/** Turns the text of a command into validated steps, and starts nothing. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { activeVirtualenv } from './command-env.ts';
import { planInstall } from './command-install.ts';
import { combine, type Purpose, purposeOf } from './command-kind.ts';
import { MAX_COMMAND_CHARS, parseCommands, quote, type SimpleCommand } from './command-parse.ts';
import { type CommandSite, expandWords, isFolder, resolveFrom } from './command-paths.ts';
import type { CommandPolicy } from './command-policy.ts';
import { variableRefusal } from './command-rules.ts';
import { judgeCommand } from './command-script.ts';
import type { CommandKind } from './core-check.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, oneLine } from './core-text.ts';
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
  /** It fetches packages. */
  install?: true;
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
const SHELL_STATE =
  /^(?:|cd|pushd|popd|export|unset|set|shopt|source|\.|alias|umask|ulimit|trap|eval|exec|exit|declare|read|nvm|conda|if|for|while|until|case|!|\{|\[\[)$/;

function syntaxRefusal(command: SimpleCommand, last: boolean): string | undefined {
  const { joint, redirects, words, assignments } = command;
  if (command.opens + command.closes > 0) return 'parentheses need a shell. Leave them out';
  if (joint !== '' && joint !== '&&' && !(last && joint === ';')) return JOINTS[joint];
  if (redirects.length > 0)
    return `redirection (\`${redirects[0]?.operator}\`) needs a shell. Output comes back to you; use write_file for a file, and pass input as a file's name`;
  const dynamic = [...words, ...assignments.map(([, value]) => value)].find((word) => word.dynamic);
  if (dynamic)
    return `\`${oneLine(dynamic.text, 60)}\` needs a shell to expand it. Write the value out, or put it in single quotes`;
  return words.length === 0 ? 'it names no program. Put VAR=value in front of the command that needs it' : undefined;
}

function finishStep(line: string, argv: string[], purpose: Purpose, site: CommandSite): CommandStep {
  const { root } = site.policy.paths;
  const folder = within(root, site.cwd);
  const text = folder ? `cd ${quote(folder.replace(/^-/, './-'))} && ${line}` : line;
  const named = purpose.file && resolve(site.cwd, purpose.file);
  const guesses = named ? [named, `${named}.js`, `${named}/index.js`, named.replace(/\.py$/, '/__main__.py')] : [];
  const file = guesses.find((guess) => existsSync(guess) && !isFolder(guess)) ?? named;
  const entry = file && within(root, file);
  return { text, argv, cwd: site.cwd, env: {}, kind: purpose.kind, ...(entry ? { entry } : {}) };
}

/** `./x` and `x` are one file to an interpreter or a test runner. To go, and to a project's own program, they differ. */
function plainPaths(program: string, args: readonly string[], purpose: Purpose, site: CommandSite): string[] {
  if (/^(?:go|bun|golangci-lint|staticcheck)$/.test(program)) return [...args];
  return args.map((arg, at) => {
    const plain = /^\.\/+([^-./].*)$/s.exec(arg)?.[1];
    const isValue = /^-(?!-test$)/.test(args[at - 1] ?? '');
    const ours = purpose.kind === 'script' ? resolve(site.cwd, arg) === purpose.file : !isValue;
    return plain && ours && existsSync(resolve(site.cwd, arg)) ? plain : arg;
  });
}

function validatedStep(command: SimpleCommand, site: CommandSite): Planned<CommandStep> {
  const refusal = command.assignments.map(([name, value]) => variableRefusal(name, value.text, site)).find(Boolean);
  if (refusal) return fail('refused', refusal);
  const install = planInstall(command, site);
  if (install?.ok) install.value.text = finishStep(install.value.text, [], install.value, site).text;
  if (install) return install;
  const argv = expandWords(command.words, site.cwd);
  const judged = argv.ok ? judgeCommand(argv.value, site) : argv;
  if (!judged.ok) return judged;
  const { shown, start, purpose, scripts } = judged.value;
  const args =
    scripts.length > 0 ? judged.value.args : plainPaths(shown[0] as string, judged.value.args, purpose, site);
  const env = Object.fromEntries(command.assignments.map(([name, value]) => [name, value.text]));
  const settings = Object.keys(env)
    .sort(compareText)
    .map((name) => `${name}=${quote(env[name] as string)}`);
  // A glob keeps its own spelling, so that running the text again finds the files that are there by then.
  const globbed = command.words.some((word) => word.glob);
  const spelled = command.words.map(
    ({ text, glob }) =>
      glob?.replace(/\\.|[^\w*?[\]{},!^./:=@%+-]/gs, (c) => (c.length > 1 ? c : quote(c))) ?? quote(text),
  );
  const line = [...settings, ...(globbed ? spelled : [...shown, ...args].map(quote))].join(' ');
  return ok({ ...finishStep(line, [...start, ...args], purpose, site), env, ...(globbed ? { globbed } : {}) });
}

/** What the exit code of this shell text speaks for. After a pipe or `||` it is no longer the check's own. */
function shellPurpose(text: string): Purpose {
  const parsed = parseCommands(text);
  if (!parsed.ok || parsed.value.at(-1)?.joint === '&') return { kind: 'look' };
  const commands = parsed.value;
  const lastList = commands.slice(
    commands.slice(0, -1).findLastIndex(({ joint }) => /[;&]/.test(joint) && joint !== '&&') + 1,
  );
  if (lastList.some(({ joint }) => joint === '||') || commands.slice(0, -1).some(({ closes }) => closes > 0))
    return { kind: 'look' };
  const deciding = lastList.filter(({ joint, words }) => joint !== '|' && words[0]?.text !== '!');
  const purpose = combine(deciding.map(({ words }) => purposeOf(words.map((word) => word.text))));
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
  const place = resolveFrom(site, target.text, 'read');
  if (!place.ok) return fail('refused', place.message.replace(/\.$/, ''));
  if (isFolder(place.value.absolute)) return ok({ ...site, cwd: place.value.absolute });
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
    // The virtualenv is active in every command already.
    const activated = /^(?:source|\.) (.+)\/bin\/activate$/.exec(words.join(' '))?.[1];
    if (activated && resolve(site.cwd, activated) === activeVirtualenv(site.policy, site.cwd)) continue;
    if (activated) return fail('refused', `that virtualenv is not the active one. Run \`${activated}/bin/python\``);
    if (words[0] === 'cd') {
      const entered = enterFolder(command, site);
      if (!entered.ok) return entered;
      site = entered.value;
      continue;
    }
    const step = validatedStep(command, site);
    if (!step.ok && (!shell || SHELL_STATE.test(words[0] ?? ''))) return step;
    // Braces and unmatched globs are the shell's to read, when there is one.
    steps.push(step.ok && !(shell && step.value.globbed) ? step.value : shellStep(command.source, site));
  }
  if (steps.length > 0) return ok(steps);
  return fail('refused', 'it runs no program, and nothing carries over to the next command. Use `cd sub && COMMAND`');
}

export function planCommand(text: string, policy: CommandPolicy): Result<CommandPlan, 'refused'> {
  const line = text.trim();
  if (line === '') return fail('refused', 'The command is empty. Give one to run, such as `npm test`.');
  const site = { policy, cwd: policy.paths.root, script: false };
  const planned = planSteps(line, site);
  if (!planned.ok && !policy.shell && policy.approved?.has(line)) return planCommand(line, { ...policy, shell: true });
  if (!planned.ok && !(policy.shell && line.length <= MAX_COMMAND_CHARS && !line.includes('\0')))
    return fail('refused', `\`${oneLine(line, 120)}\` was not run: ${planned.message}.`);
  const steps = planned.ok ? planned.value : [shellStep(line, site)];
  const inRoot = steps.slice(0, -1).every((step) => step.cwd === site.cwd);
  // Each step's text starts from the root, so the texts can be joined only until one changes folder.
  return ok({ text: inRoot ? steps.map((step) => step.text).join(' && ') : line, steps });
}
