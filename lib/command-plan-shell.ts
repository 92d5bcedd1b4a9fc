/** Plans a command that the validator does not admit as one step of bash, and says what its exit code speaks for. */
import { basename, resolve } from 'node:path';
import { parseCommands, type SimpleCommand } from './command-parse.ts';
import { type CommandSite, realPath } from './command-paths.ts';
import { purposeOf } from './command-purpose.ts';
import { type CommandStep, finishStep } from './command-step.ts';
import { programFor } from './command-table.ts';
import { ok, type Result } from './core-result.ts';
import { isCode } from './eco-files.ts';
import { isLauncher } from './eco-other-commands.ts';
import { GIT_WRITERS, readingOf } from './eco-other-readers.ts';
import { combinePurposes, isNamedAsCheck, LOOK, purposeOfFile, UTILITY } from './eco-purposes.ts';
import type { Purpose } from './eco-types-commands.ts';
import { leadsToFolder } from './sys-link.ts';
import { within } from './sys-path.ts';
import { cmdAsSh } from './sys-platform-cmd.ts';
import { shellCommand } from './sys-platform-start.ts';
import { findShell } from './sys-which.ts';

/** They start the program that is named after their own arguments. */
const WRAPPERS = ['timeout', 'env'];
const FILE_IN_COMMIT = /\bgit (?:--no-pager )?(?:show|cat-file) [^|;&\n]*?:([\w./@+-]+)/g;
const MAX_PROGRAMS_HANDED_BACK = 200;

const wordsOf = ({ words }: SimpleCommand): string[] => words.map((word) => word.text);

/** The text's commands, as the shell that will run it reads them. */
export function parseForShell(text: string, { policy }: CommandSite): Result<SimpleCommand[], 'syntax'> {
  const asSh = findShell('bash', policy.env) ? ok(text) : cmdAsSh(text);
  return asSh.ok ? parseCommands(asSh.value) : asSh;
}

/** Inline code, an unknown program, and code or output outside the workspace make a probe, whose failure says nothing. */
function purposeInShell(words: readonly string[], site: CommandSite): Purpose {
  const isOutside = (path: string): boolean => within(site.policy.paths.root, resolve(site.cwd, path)) === undefined;
  if (words.slice(1).some((word) => isCode(word) && isOutside(word))) return LOOK;
  const purpose = purposeOf(words);
  const writesOutside = words.some((word, index) => words[index - 1] === '-o' && isOutside(word));
  if (purpose.kind === 'build' && writesOutside) return LOOK;
  const isProbe = purpose.file === undefined ? purpose.kind === 'script' : isOutside(purpose.file);
  return isProbe ? LOOK : purpose;
}

/** What the exit code of these commands speaks for. After a pipe or `||` it is no longer the check's own. */
function purposeOfList(commands: readonly SimpleCommand[], site: CommandSite): Purpose {
  if (commands.at(-1)?.joint === '&') return LOOK;
  const earlier = commands.slice(0, -1);
  const lastList = commands.slice(earlier.findLastIndex(({ joint }) => joint === ';' || joint === '&') + 1);
  if (lastList.some(({ joint }) => joint === '||') || earlier.some(({ closes }) => closes > 0)) return LOOK;
  const deciding = lastList.filter(({ joint, words }) => joint !== '|' && words[0]?.text !== '!');
  const purpose = combinePurposes(deciding.map((command) => purposeInShell(wordsOf(command), site)));
  if (!commands.some(({ words }) => words[0]?.text === 'cd')) return purpose;
  // The file is named from a folder that only the shell knows.
  return purpose.kind === 'script' ? LOOK : { kind: purpose.kind };
}

export const discardsOutput = ({ operator, target }: SimpleCommand['redirects'][number]): boolean =>
  /^[12]?>$/.test(operator) && target.text === '/dev/null';

/** Whether these commands, as bash would run them, can change no file. */
export function onlyRead(commands: readonly SimpleCommand[]): boolean {
  return commands.every((command) => {
    const words = wordsOf(command);
    const isReader = words[0] === 'cd' || typeof readingOf(words) === 'object';
    const isPlain = command.assignments.length === 0 && !command.words.some((word) => word.dynamic);
    return isReader && isPlain && command.redirects.every(discardsOutput);
  });
}

/** Whether the text has a git command that could not work with `.git` read-only. */
export function writesToGit(text: string): boolean {
  const parsed = parseCommands(text);
  return (
    parsed.ok &&
    parsed.value.map(wordsOf).some(([program, verb = '']) => program === 'git' && GIT_WRITERS.includes(verb))
  );
}

/** Whether this is one program with its arguments, whose status is the shell's. */
function isSingleProgram([command, another]: readonly SimpleCommand[]): boolean {
  if (!command || another || command.redirects.length > 0 || command.joint === '&' || command.opens > 0) return false;
  const [program = '', first] = wordsOf(command);
  // With an option, a wrapper cannot be taken off, and so is the program.
  return !['time', ...WRAPPERS].includes(program) || (first?.startsWith('-') ?? true);
}

/** Whether the text runs something in the background. A check may then need that job, which only this shell can reach. */
export function startsJob(text: string): boolean {
  const parsed = parseCommands(text.replaceAll('&>', '>'));
  if (parsed.ok) return parsed.value.some(({ joint }) => joint === '&');
  return /(?<![&>|<])&[ \t]*(?:$|sleep )|\$!/m.test(text);
}

/** The words of this text that could start a check. Only bash knows which of them stand where a program does. */
function programsIn(text: string): string[] {
  const words = [...new Set(text.match(/(?<![\w./+@-])[\w./][\w./+-]*/g))];
  const programs = words.filter((word) => {
    const row = programFor(basename(word));
    if (row) return row.purpose !== UTILITY.purpose && word !== 'time';
    return word.includes('/') && (isNamedAsCheck(word) || purposeOfFile(word).kind === 'test');
  });
  return programs.length > 0 ? [...new Set([...WRAPPERS, ...programs])].slice(0, MAX_PROGRAMS_HANDED_BACK) : [];
}

/** The text inside `bash -c "…"`, which needs no second shell. */
export function withoutOuterShell(text: string): string {
  const parsed = parseCommands(text);
  const command = parsed.ok && isSingleProgram(parsed.value) ? parsed.value[0] : undefined;
  if (!command || command.assignments.length > 0 || command.words.some((word) => word.dynamic)) return text;
  const [shell = '', option = '', inner, extra] = wordsOf(command);
  const isShell = /^(?:ba)?sh$/.test(basename(shell)) && isLauncher(shell);
  return isShell && /^-l?c$/.test(option) && inner?.trim() && extra === undefined ? inner.trim() : text;
}

/** Covering a file does not hide the copies that git has of it, so asking for one by name is refused. */
export function hiddenInHistory(text: string, { policy }: CommandSite): string | undefined {
  const named = Array.from(text.matchAll(FILE_IN_COMMIT), ([, path = '']) => path.replace(/^\.\//, ''));
  const hidden = named.find((path) => policy.paths.hidden(path));
  return hidden && `\`${hidden}\` is hidden from commands, and so are its earlier versions`;
}

/** The site after a leading `cd FOLDER &&`, with the commands that follow it. */
function afterLeadingCd(
  commands: SimpleCommand[],
  site: CommandSite,
): { commands: SimpleCommand[]; site: CommandSite } {
  const [first, ...rest] = commands;
  const [program, target, extra] = first?.words ?? [];
  const isPlainCd = program?.text === 'cd' && target && !target.dynamic && !extra && first?.joint === '&&';
  const folder = isPlainCd && isSingleProgram([first]) ? realPath(site, target.text) : undefined;
  if (!folder?.ok || !leadsToFolder(folder.value)) return { commands, site };
  return { commands: rest, site: { ...site, cwd: folder.value } };
}

export function shellStep(text: string, root: CommandSite): CommandStep {
  const { env } = root.policy;
  const shell = findShell('bash', env);
  const parsed = parseForShell(text, root);
  const all = parsed.ok ? parsed.value : [];
  const readsOnly = parsed.ok && onlyRead(all) && root.sandboxed ? { readsOnly: true as const } : {};
  const { commands, site } = afterLeadingCd(all, root);
  const [only] = commands;
  if (shell && only && isSingleProgram(commands)) {
    const purpose = purposeInShell(wordsOf(only), site);
    return { ...finishStep(only.source, [shell, '-c', only.source], purpose, site), ...readsOnly };
  }
  const purpose = parsed.ok ? purposeOfList(commands, site) : LOOK;
  const file = purpose.file && resolve(site.cwd, purpose.file);
  const step = finishStep(text, shellCommand(text, shell, env), file ? { ...purpose, file } : purpose, root);
  if (readsOnly.readsOnly) return { ...step, ...readsOnly };
  return { ...step, handsBack: { programs: startsJob(text) ? [] : programsIn(text), which: 'checks' } };
}
