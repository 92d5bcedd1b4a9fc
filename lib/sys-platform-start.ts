/** How each system starts a program or a line of shell. On Windows, no argument may become a command on the way. */
import { win32 } from 'node:path';
import type { Env } from './core-env.ts';
import { SH, standardFolders } from './sys-platform.ts';
import { programCandidates, startableFiles, systemProgram } from './sys-platform-programs.ts';

export interface Invocation {
  /** The program, and then its arguments. */
  argv: readonly string[];
  /** On Windows, the arguments are already quoted for the program that reads them. */
  verbatim?: true;
}

export interface Disk {
  isProgram(path: string): boolean;
  /** Empty for a file that cannot be read. */
  textOf(path: string): string;
}

/** The line with which a shim made by npm, Yarn or Corepack hands its arguments to a script. */
const SHIM_CALL = /(?:"%_prog%"|\bnode) +"%(?:dp0%|~dp0)\\([^"%]+)" +%\*/;
/** A shim sets a variable other than the three of npm's plain shim, as pnpm's do, or names another interpreter than Node. */
const SHIM_SETS_MORE = /\bSET +"?(?!dp0=|PATHEXT=|_prog=(?:%dp0%\\)?node(?:\.exe)?")\w+=/i;

/** The line in `npm.cmd` and `npx.cmd` that names their script. */
const NPM_SCRIPT = /^SET "NP[MX]_CLI_JS=%~dp0\\([^"%]+)"/m;

/** The script for a batch file that only hands over to Node. Starting that keeps cmd.exe away from the arguments. */
function scriptBehind(file: string, env: Env, disk: Disk): string | undefined {
  const shim = disk.textOf(file);
  const ofNpm = NPM_SCRIPT.exec(shim)?.[1];
  const script = ofNpm ?? (SHIM_SETS_MORE.test(shim) ? undefined : SHIM_CALL.exec(shim)?.[1]);
  if (!script) return undefined;
  // Like the shim, this prefers an npm that the user has upgraded to the one that came with Node.
  const upgraded = win32.join(standardFolders(env, 'win32').config, 'npm', script);
  return ofNpm && disk.isProgram(upgraded) ? upgraded : win32.join(file, '..', script);
}

/**
 * cmd.exe reads the word twice, since a batch file passes it on. Doubled quotes keep it inside quotes both times. No
 * escape exists for `%` there, so each is followed by an expansion to nothing, which keeps it from opening a name.
 */
function batchWord(word: string): string {
  if (/^[\w./:@+-]+$/.test(word)) return word;
  const escaped = word
    .replace(/(?<!\\)(\\+)(?="|$)/g, '$1$1')
    .replaceAll('"', '""')
    .replaceAll('%', '%%cd:~,%');
  return `"${escaped}"`;
}

function throughCmd(line: string, env: Env): Invocation {
  return { argv: [systemProgram('cmd.exe', env), '/d', '/e:on', '/v:off', '/s', '/c', `"${line}"`], verbatim: true };
}

/** What to spawn for a command. Throws, as `spawn` does, for one that cannot start. */
export function invocationOf(
  { argv, cwd, env }: { argv: readonly string[]; cwd: string; env: Env },
  disk: Disk,
  platform: string = process.platform,
): Invocation {
  if (platform !== 'win32') return { argv };
  const [name = '', ...args] = argv;
  // cmd.exe would drop whatever follows a line break.
  const hasLineBreak = args.some((arg) => /[\r\n]/.test(arg));
  if (name === systemProgram('cmd.exe', env) && args.length === 2 && args[0] === '/c') {
    if (hasLineBreak) throw new Error('cmd.exe takes one line. Join the commands with &&');
    return throughCmd(args[1] as string, env);
  }
  // Left to itself, Windows would look for a bare name in the workspace first.
  const files = /[\\/]/.test(name)
    ? startableFiles(win32.resolve(cwd, name), env, platform)
    : programCandidates(name, env, platform);
  const file = files.find(disk.isProgram);
  if (!file) throw Object.assign(new Error(`${name} was not found`), { code: 'ENOENT' });
  if (!/\.(?:cmd|bat)$/i.test(file)) return { argv: [file, ...args] };
  const script = scriptBehind(file, env, disk);
  if (script) return { argv: [process.execPath, script, ...args] };
  if (hasLineBreak)
    throw new Error(`${win32.basename(file)} is a batch file, which cannot be given an argument with a line break`);
  return throughCmd([file, ...args].map(batchWord).join(' '), env);
}

/** Runs a line in `shell`, which is a POSIX shell, or with none in cmd.exe. */
export function shellCommand(line: string, shell: string | undefined, env: Env): string[] {
  return shell ? [shell, '-c', line] : [systemProgram('cmd.exe', env), '/c', line];
}

/** The person's own shell, given a line as they typed it. On Windows a SHELL such as `/bin/bash` names no file. */
export function ownShell(line: string, env: Env, platform: string = process.platform): string[] {
  if (platform !== 'win32') return shellCommand(line, env.SHELL || 'sh', env);
  return shellCommand(line, /^[a-z]:[\\/]/i.test(env.SHELL ?? '') ? env.SHELL : undefined, env);
}

/** As with git, `editor` is a line for the shell, so it may hold arguments and quotes. */
export function editorCommand(editor: string, file: string, env: Env, platform: string = process.platform): string[] {
  if (platform !== 'win32') return [SH, '-c', `${editor} "$1"`, 'sh', file];
  return shellCommand(`${editor} ${batchWord(file)}`, undefined, env);
}
