/** Where each system keeps programs, and how it names them. Nothing here looks at the disk itself. */
import { posix, win32 } from 'node:path';
import type { Env } from './core-env.ts';
import { SH, variable } from './sys-platform.ts';

/** The endings of the files that Windows can start. */
const STARTABLE = ['.com', '.exe', '.bat', '.cmd'];
/** From the folder of `git.exe` to that of the shells, in the layouts of Git for Windows and MinGit. */
const SHELLS_FROM_GIT = ['../bin', '../../bin', '../usr/bin'];
/** A `bash` here starts WSL, and a `python` opens the Microsoft Store unless one was installed from there. */
const STAND_IN = /\\(?:System32|WindowsApps)\\[^\\]+$/i;

const BROWSER_COMMANDS = ['google-chrome', 'google-chrome-stable', 'chromium', 'chromium-browser', 'microsoft-edge'];
const LINUX_BROWSERS = ['/opt/google/chrome/chrome', '/opt/microsoft/msedge/msedge'];
const MAC_BROWSERS = [
  '/Google Chrome.app/Contents/MacOS/Google Chrome',
  '/Chromium.app/Contents/MacOS/Chromium',
  '/Microsoft Edge.app/Contents/MacOS/Microsoft Edge',
];
const WINDOWS_BROWSERS = [
  '\\Google\\Chrome\\Application\\chrome.exe',
  '\\Chromium\\Application\\chrome.exe',
  '\\Microsoft\\Edge\\Application\\msedge.exe',
];

/** One of Windows' own. */
export function systemProgram(name: string, env: Env): string {
  return win32.join(variable(env, 'SystemRoot', 'win32') || 'C:\\Windows', 'System32', name);
}

/** The files that could start for this path. Beside `npm.cmd` lies a shell script named `npm`, which Windows cannot start. */
export function startableFiles(path: string, env: Env, platform: string = process.platform): string[] {
  if (platform !== 'win32' || STARTABLE.includes(win32.extname(path).toLowerCase())) return [path];
  const listed = variable(env, 'PATHEXT', platform)?.toLowerCase().split(';') ?? [];
  const endings = listed.filter((ending) => STARTABLE.includes(ending));
  return (endings.length > 0 ? endings : STARTABLE).map((ending) => path + ending);
}

/** Relative entries are passed over: they would let the workspace supply a program under a trusted name. */
export function pathFolders(env: Env, platform: string = process.platform): string[] {
  const path = variable(env, 'PATH', platform) ?? '';
  if (platform !== 'win32') return path.split(':').filter(posix.isAbsolute);
  return path.replaceAll('"', '').split(';').filter(win32.isAbsolute);
}

export function programCandidates(name: string, env: Env, platform: string = process.platform): string[] {
  const { join } = platform === 'win32' ? win32 : posix;
  return pathFolders(env, platform).flatMap((folder) => startableFiles(join(folder, name), env, platform));
}

/** The spelling by which a program is judged: on Windows `Tools\Node.EXE` is `Tools/node`. */
export function programSpelling(typed: string, platform: string = process.platform): string {
  if (platform !== 'win32') return typed;
  const plainName = (name: string): string => name.toLowerCase().replace(/(?<=.)\.(?:com|exe|bat|cmd)$/, '');
  return typed.replaceAll('\\', '/').replace(/[^/]*$/, plainName);
}

export interface ProgramNames {
  /** The program that is started where there is none of the usual name. */
  fallback?: string;
  /** Its names on Windows, in order of preference. */
  windowsNames?: readonly string[];
}

/** The file for a program that goes by several names. `find` looks one up on PATH. */
export function preferredProgram(
  name: string,
  { fallback, windowsNames }: ProgramNames,
  find: (name: string) => string | undefined,
  platform: string = process.platform,
): string | undefined {
  if (platform !== 'win32' || !windowsNames) return find(name) ?? (fallback && find(fallback));
  const found = windowsNames.flatMap((each) => find(each) ?? []);
  return found.find((path) => !STAND_IN.test(path)) ?? found[0];
}

export function systemShell(env: Env, platform: string = process.platform): string {
  return platform === 'win32' ? systemProgram('cmd.exe', env) : SH;
}

/** On Windows, `undefined` unless Git for Windows or the like has brought one. Elsewhere `sh` stands in for `bash`. */
export function posixShell(
  name: 'sh' | 'bash',
  env: Env,
  isProgram: (path: string) => boolean,
  platform: string = process.platform,
): string | undefined {
  if (platform !== 'win32') return (name === 'bash' && programCandidates(name, env, platform).find(isProgram)) || SH;
  const gits = programCandidates('git.exe', env, platform).filter(isProgram);
  // Git's own `bin` comes first, since the shells there put the Unix utilities on PATH.
  const withGit = SHELLS_FROM_GIT.flatMap((folder) => gits.map((git) => win32.join(git, '..', folder, `${name}.exe`)));
  const onPath = programCandidates(`${name}.exe`, env, platform).filter((path) => !STAND_IN.test(path));
  return [...withGit, ...onPath].find(isProgram);
}

function inEachFolder(programs: string[], folders: (string | undefined)[]): string[] {
  return programs.flatMap((program) => folders.filter(Boolean).map((folder) => folder + program));
}

/** Names to look up on PATH, and absolute paths, in order of preference. */
export function browserCandidates(env: Env, platform: string = process.platform): string[] {
  if (env.ACUVO_BROWSER) return [env.ACUVO_BROWSER];
  if (platform === 'win32') {
    const folders = ['ProgramFiles', 'ProgramFiles(x86)', 'LOCALAPPDATA'].map((name) => variable(env, name, platform));
    return inEachFolder(WINDOWS_BROWSERS, folders);
  }
  if (platform !== 'darwin') return [...BROWSER_COMMANDS, ...LINUX_BROWSERS];
  const folders = ['/Applications', env.HOME && `${env.HOME}/Applications`];
  return [...inEachFolder(MAC_BROWSERS, folders), ...BROWSER_COMMANDS];
}

/** Opens an address in the user's default browser. Empty where there is no screen. */
export function openCommand(address: string, env: Env, platform: string = process.platform): string[] {
  if (platform === 'darwin') return ['open', address];
  if (platform === 'win32') return [systemProgram('rundll32.exe', env), 'url.dll,FileProtocolHandler', address];
  return env.DISPLAY || env.WAYLAND_DISPLAY ? ['xdg-open', address] : [];
}
