/** How each platform starts and ends programs. The platform and the disk are arguments, so any machine can test all. */
import { posix, win32 } from 'node:path';
import type { Env } from './core-env.ts';

export interface Invocation {
  /** The program, and then its arguments. */
  argv: readonly string[];
  /** On Windows, the arguments are already quoted for the program that reads them. */
  verbatim?: boolean | undefined;
}

export interface Disk {
  isProgram(path: string): boolean;
  /** Empty for a file that cannot be read. */
  textOf(path: string): string;
}

/** The endings of the files that Windows can start. */
const STARTABLE = ['.com', '.exe', '.bat', '.cmd'];
/** The line with which a shim made by npm, Yarn or Corepack hands its arguments to a script. */
const SHIM_CALL = /(?:"%_prog%"|\bnode) +"%(?:dp0%|~dp0)\\([^"%]+)" +%\*/;
/** A shim sets a variable other than the three of npm's plain shim, as pnpm's do, or names another interpreter than Node. */
const SHIM_SETS_MORE = /\bSET +"?(?!dp0=|PATHEXT=|_prog=(?:%dp0%\\)?node(?:\.exe)?")\w+=/i;

/** Windows ignores the case of a name, and spells PATH as `Path`; a copy of the environment does not ignore it. */
export function variable(env: Env, name: string, platform: string): string | undefined {
  if (platform !== 'win32') return env[name];
  return env[name] ?? Object.entries(env).find(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}

function systemProgram(name: string, env: Env): string {
  return win32.join(variable(env, 'SystemRoot', 'win32') || 'C:\\Windows', 'System32', name);
}

/** Beside `npm.cmd` lies a shell script named `npm`, which Windows cannot start. */
function withExtensions(path: string, env: Env): string[] {
  if (STARTABLE.includes(win32.extname(path).toLowerCase())) return [path];
  const listed = variable(env, 'PATHEXT', 'win32')?.toLowerCase().split(';') ?? [];
  const endings = listed.filter((ending) => STARTABLE.includes(ending));
  return (endings.length > 0 ? endings : STARTABLE).map((ending) => path + ending);
}

/** Relative PATH entries are passed over: they would let the workspace supply a program under a trusted name. */
export function programCandidates(name: string, env: Env, platform: string): string[] {
  const { delimiter, isAbsolute, join } = platform === 'win32' ? win32 : posix;
  const folders = (variable(env, 'PATH', platform) ?? '').split(delimiter);
  if (platform !== 'win32') return folders.filter(isAbsolute).map((folder) => join(folder, name));
  const unquoted = folders.map((folder) => folder.replaceAll('"', ''));
  return unquoted.filter(isAbsolute).flatMap((folder) => withExtensions(join(folder, name), env));
}

/**
 * cmd.exe reads the word twice, since a batch file passes it on. Doubled quotes keep it inside quotes both times. No
 * escape exists for `%` there, so each is followed by an expansion to nothing, which keeps it from opening a name.
 */
function batchWord(word: string): string {
  if (/^[\w./:@+-]+$/.test(word)) return word;
  const escaped = word
    .replace(/(\\+)(?="|$)/g, '$1$1')
    .replaceAll('"', '""')
    .replaceAll('%', '%%cd:~,%');
  return `"${escaped}"`;
}

function throughCmd(line: string, env: Env): Invocation {
  return { argv: [systemProgram('cmd.exe', env), '/d', '/e:on', '/v:off', '/s', '/c', `"${line}"`], verbatim: true };
}

/** What to spawn for a command. Throws, as `spawn` does, for one that cannot start. */
export function invocationOf(given: Invocation & { cwd: string; env: Env }, platform: string, disk: Disk): Invocation {
  const { argv, verbatim, cwd, env } = given;
  if (platform !== 'win32' || verbatim) return { argv, verbatim };
  const [name = '', ...args] = argv;
  // Left to itself, Windows would look for a bare name in the workspace first.
  const files = /[\\/]/.test(name)
    ? withExtensions(win32.resolve(cwd, name), env)
    : programCandidates(name, env, platform);
  const file = files.find(disk.isProgram);
  if (!file) throw Object.assign(new Error(`${name} was not found`), { code: 'ENOENT' });
  if (!/\.(?:cmd|bat)$/i.test(file)) return { argv: [file, ...args] };
  const shim = disk.textOf(file);
  // A shim that only hands over to Node is bypassed, which keeps cmd.exe away from the arguments.
  const script = SHIM_SETS_MORE.test(shim) ? undefined : SHIM_CALL.exec(shim)?.[1];
  if (script) return { argv: [process.execPath, win32.join(file, '..', script), ...args] };
  if (args.some((arg) => /[\r\n]/.test(arg)))
    throw new Error(`${win32.basename(file)} is a batch file, which cannot be given an argument with a line break`);
  return throughCmd([file, ...args].map(batchWord).join(' '), env);
}

/** The person's own shell, given a line as they typed it. On Windows a SHELL such as `/bin/bash` names no file. */
export function ownShell(line: string, env: Env, platform: string): Invocation {
  if (platform !== 'win32') return { argv: [env.SHELL || 'sh', '-c', line] };
  return env.SHELL && /^[a-z]:[\\/]/i.test(env.SHELL) ? { argv: [env.SHELL, '-c', line] } : throughCmd(line, env);
}

/** Package scripts are validated as `sh` text, so cmd.exe may not run them. Git for Windows brings an `sh`. */
export function scriptShell(env: Env, platform: string, isProgram: Disk['isProgram']): string {
  if (platform !== 'win32') return '/bin/sh';
  const besideGit = programCandidates('git.exe', env, platform).map((git) => win32.join(git, '../../bin/sh.exe'));
  return [...programCandidates('sh.exe', env, platform), ...besideGit].find(isProgram) ?? '/bin/sh';
}

/**
 * How to end a tree: the ids to signal (a group's as its negative), or a command.
 * Windows has no groups and no polite
 * signal, finds descendants only through a living parent, and soon gives an ended process's id to another.
 */
export function treeEnding(
  { pid, strays, exited, env }: { pid: number; strays: Iterable<number>; exited?: boolean; env: Env },
  platform: string,
): { ids: number[]; command?: [string, ...string[]] } {
  if (platform !== 'win32') return { ids: [-pid, ...strays] };
  if (exited) return { ids: [] };
  return { ids: [], command: [systemProgram('taskkill.exe', env), '/pid', `${pid}`, '/t', '/f'] };
}
