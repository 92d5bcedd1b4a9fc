/** Where there is no sandbox: admits the utilities that only read, alone or joined by pipes. */
import { basename } from 'node:path';
import type { SimpleCommand } from './command-parse.ts';
import { argumentsRefusal, type CommandSite, expandWords } from './command-paths.ts';
import { discardsOutput } from './command-plan-shell.ts';
import { type CommandStep, finishStep } from './command-step.ts';
import { fail, ok, type Result } from './core-result.ts';
import { quote } from './core-text.ts';
import { type Reading, readingOf } from './eco-other-readers.ts';
import { LOOK } from './eco-purposes.ts';
import { findShell } from './sys-which.ts';
import { credentialFiles } from './workspace-credentials.ts';
import { deniedByRules } from './workspace-listed.ts';

type Planned<Value> = Result<Value, 'refused'>;

const USE_TOOLS = 'Use search_text, git_diff or git_log';

/** The reader's command, kept out of the files that the model may not see. */
function withoutHiddenFiles({ argv, searches, exclude }: Reading, { policy }: CommandSite): Planned<string[]> {
  if (!searches) return ok(argv);
  const { denyPaths = [], deniedAbove = [] } = policy.paths.settings;
  if (denyPaths.length + deniedAbove.length > 0 || deniedByRules(policy.paths).length > 0)
    return fail('refused', `\`${argv[0]}\` could show what denyPaths hides. ${USE_TOOLS}`);
  if (!exclude) return ok(argv);
  const names = new Set(credentialFiles(policy.paths, policy.scope).map((path) => basename(path)));
  const privateFolders =
    argv[0] === 'rg' ? ['.git', '.acuvo'].map(exclude) : ['--exclude-dir=.git', '--exclude-dir=.acuvo'];
  // The last of these options wins, so ours come after the model's.
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  return ok([...argv.slice(0, end), ...[...names].map(exclude), ...privateFolders, ...argv.slice(end)]);
}

/** The text of one reading command, with nothing left for a shell to expand. `undefined` for any other program. */
function readerText(command: SimpleCommand, site: CommandSite): Planned<string> | undefined {
  const words = expandWords(command.words, site.cwd);
  if (!words.ok) return words;
  const reading = readingOf(words.value);
  if (reading === undefined) return undefined;
  if (typeof reading === 'string') return fail('refused', reading);
  if (command.assignments.length > 0)
    return fail('refused', `a variable could change what \`${words.value[0]}\` does. Leave it out`);
  const refusal = argumentsRefusal(site, reading.paths);
  if (refusal) return fail('refused', refusal);
  const argv = withoutHiddenFiles(reading, site);
  return argv.ok ? ok(argv.value.map(quote).join(' ')) : argv;
}

function redirectsText({ redirects, merges }: SimpleCommand): string {
  const discards = redirects.filter(discardsOutput).map(({ operator }) => ` ${operator}/dev/null`);
  return discards.join('') + (merges ? ' 2>&1' : '');
}

/**
 * The first of the `stages` may be any program that the validator admits, as `first` says, and the shell hands it back. `undefined` for
 * a single program that is no reader.
 */
export function pipelineStep(
  stages: readonly SimpleCommand[],
  site: CommandSite,
  first: Planned<CommandStep>,
): Planned<CommandStep> | undefined {
  const texts: string[] = [];
  const programs: string[] = [];
  const shell = findShell('bash', site.policy.env) ?? 'sh';
  for (const [at, stage] of stages.entries()) {
    const text = readerText(stage, site);
    if (text && !text.ok) return text;
    if (text) {
      texts.push(text.value + redirectsText(stage));
      continue;
    }
    if (stages.length === 1 && stage.redirects.length === 0) return undefined;
    const words = stage.words.map((word) => word.text);
    const program = words[0] ?? '';
    if (at > 0)
      return fail('refused', `with no sandbox, only a reading utility may follow a pipe, and \`${program}\` is none`);
    if (!first.ok) return first;
    const argv = expandWords(stage.words, site.cwd);
    if (!argv.ok) return argv;
    // Only bash can hand a program back, and on Windows, where it is `bash.exe`, it inherits no channel for that.
    if (basename(shell) !== 'bash' || !/^[\w./][\w./+-]*$/.test(program))
      return fail('refused', 'this program cannot be piped here. Run the first command alone');
    const variables = stage.assignments.map(({ name, value }) => `${name}=${quote(value.text)}`);
    texts.push([...variables, ...argv.value.map(quote)].join(' ') + redirectsText(stage));
    programs.push(program);
  }
  const line = stages.map(({ source }) => source).join(' | ');
  const step = finishStep(line, [shell, '-c', texts.join(' | ')], LOOK, site);
  const env = { GIT_OPTIONAL_LOCKS: '0' };
  const globbed = stages.some(({ words }) => words.some((word) => word.glob)) ? { globbed: true as const } : {};
  if (programs.length === 0) return ok({ ...step, ...globbed, env, readsOnly: true });
  return ok({ ...step, env, handsBack: { programs, which: 'all' } });
}
