/**
 * How the systems differ. Only the `sys-platform*` files ask which one this is; the others ask what it can do. The
 * platform is an argument throughout, so any machine can test all.
 */
import { homedir } from 'node:os';
import { posix, win32 } from 'node:path';
import type { Env } from './core-env.ts';

export interface System {
  name: string;
  /** The program that can confine commands. */
  sandbox: 'bubblewrap' | 'seatbelt' | undefined;
  /** Its sandbox can only allow and deny, always with EPERM. A command gets no mounts, /tmp or network of its own. */
  sandboxOnlyDenies: boolean;
  /** The folders of the home folder in which toolchains lie among private data, each with the toolchains' names. */
  toolchainsAtHome: ReadonlyMap<string, readonly string[]>;
  /** `/proc` describes processes and their sockets. */
  hasProc: boolean;
  /** It has signals and process groups. */
  hasSignals: boolean;
  /** A script starts by its `#!` line. */
  runsShebangs: boolean;
  /** Programs talk through sockets that are files, whose paths have to be short. */
  hasSocketFiles: boolean;
  /** `say` is its speech program. */
  hasSay: boolean;
  /** The shell that programs start when they are not told which. */
  shell: 'sh' | 'cmd';
  /** What git means by the `native` line end. */
  lineEnd: 'lf' | 'crlf';
  /** The folder of a virtualenv's programs, and a glob for that of its packages. */
  virtualenv: { programs: string; packages: string };
  /** Where an administrator sets up Claude Code for every user. */
  claudeManagedFolder: string;
}

/** Always there, except on Windows. */
export const SH = '/bin/sh';

const UNIX: Omit<System, 'name'> = {
  sandbox: undefined,
  sandboxOnlyDenies: false,
  toolchainsAtHome: new Map(),
  hasProc: false,
  hasSignals: true,
  runsShebangs: true,
  hasSocketFiles: true,
  hasSay: false,
  shell: 'sh',
  lineEnd: 'lf',
  virtualenv: { programs: 'bin', packages: 'lib/python3*/*-packages' },
  claudeManagedFolder: '/etc/claude-code',
};

const SYSTEMS: Readonly<Record<string, System>> = {
  linux: { ...UNIX, name: 'Linux', sandbox: 'bubblewrap', hasProc: true },
  darwin: {
    ...UNIX,
    name: 'macOS',
    sandbox: 'seatbelt',
    sandboxOnlyDenies: true,
    toolchainsAtHome: new Map([
      ['Library', ['Developer', 'Fonts', 'Java', 'Python', 'pnpm']],
      ['Library/Application Support', ['fnm', 'uv']],
    ]),
    hasSay: true,
    claudeManagedFolder: '/Library/Application Support/ClaudeCode',
  },
  win32: {
    name: 'Windows',
    sandbox: undefined,
    sandboxOnlyDenies: false,
    toolchainsAtHome: new Map(),
    hasProc: false,
    hasSignals: false,
    runsShebangs: false,
    hasSocketFiles: false,
    hasSay: false,
    shell: 'cmd',
    lineEnd: 'crlf',
    virtualenv: { programs: 'Scripts', packages: 'Lib/site-packages' },
    claudeManagedFolder: 'C:\\Program Files\\ClaudeCode',
  },
};

export const systemOf = (platform: string): System => SYSTEMS[platform] ?? { ...UNIX, name: platform };

export const SYSTEM = systemOf(process.platform);

/** The variables that are read by an upper-case name, and that Windows or its users may spell otherwise. */
const UPPER_CASE_VARIABLE =
  /^(?:PATH|PATHEXT|HOME|USERPROFILE|EDITOR|VISUAL|CI|VIRTUAL_ENV|(?:ACUVO_|NODE_|GIT_|PYTHON)\w+|\w+_API_KEY)$/i;

/** Without these, many Windows programs cannot start, or find their settings or the network. */
const WINDOWS_MACHINE_VARIABLES = [
  /^(?:SystemRoot|SystemDrive|windir|ComSpec|PATHEXT|OS|PROCESSOR_ARCHITECTURE|TE?MP)$/i, // the system
  /^(?:ProgramData|(?:Common)?Program(?:Files(?:\(x86\))?|W6432))$/i, // installed programs
];
const WINDOWS_USER_VARIABLE = /^(?:USERNAME|USERPROFILE|HOMEDRIVE|HOMEPATH|(?:LOCAL)?APPDATA)$/i;

/** Windows ignores the case of a name; a copy of the environment does not. */
export function variable(env: Env, name: string, platform: string = process.platform): string | undefined {
  if (platform !== 'win32') return env[name];
  return env[name] ?? Object.entries(env).find(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}

/** The one spelling of all the names that mean the same variable. */
export function variableName(name: string, platform: string = process.platform): string {
  return platform === 'win32' ? name.toUpperCase() : name;
}

/** The environment as the rest of the product reads it: with `PATH`, where Windows has `Path`. */
export function withUsualNames(env: Env, platform: string = process.platform): Env {
  if (platform !== 'win32') return env;
  const usualName = (name: string): string => (UPPER_CASE_VARIABLE.test(name) ? name.toUpperCase() : name);
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [usualName(name), value]));
}

/** Of several spellings of one name, the last counts. Node would take the first in the alphabet. */
export function withOneSpelling(env: Env, platform: string = process.platform): Env {
  if (platform !== 'win32') return env;
  const byName = new Map(Object.entries(env).map((entry) => [entry[0].toUpperCase(), entry]));
  return Object.fromEntries(byName.values());
}

function variablesMatching(env: Env, patterns: readonly RegExp[]): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => patterns.some((pattern) => pattern.test(name))));
}

/** What a program needs even when it is given next to no variables. */
export function systemVariables(env: Env, platform: string = process.platform): Env {
  return platform === 'win32' ? variablesMatching(env, [...WINDOWS_MACHINE_VARIABLES, WINDOWS_USER_VARIABLE]) : {};
}

/** As `systemVariables`, without those that lead to the user's own settings. */
export function machineVariables(env: Env, platform: string = process.platform): Env {
  return platform === 'win32' ? variablesMatching(env, WINDOWS_MACHINE_VARIABLES) : {};
}

/** What makes commands behave here as they do on the other systems. */
export function commandVariables(platform: string = process.platform): Env {
  if (platform !== 'win32') return {};
  return {
    // cmd.exe would look for `node` in the workspace before it looks on PATH.
    NoDefaultCurrentDirectoryInExePath: '1',
    // Outside Windows Terminal, test runners print other marks for a pass and a failure.
    WT_SESSION: 'acuvo',
    // Python would write to a pipe in the local code page.
    PYTHONIOENCODING: 'utf-8',
  };
}

/** On Windows only some shells set HOME, and the user's settings must not move with the shell. */
export function homeFolder(env: Env, platform: string = process.platform): string {
  return (platform === 'win32' ? env.USERPROFILE : env.HOME) || homedir();
}

export interface StandardFolders {
  /** Where programs keep the user's settings and caches, unless an `XDG_` variable moves them. */
  config: string;
  cache: string;
  /** The same for programs that on macOS heed no `XDG_` variable, such as Go and Deno. */
  nativeCache: string;
  /** The cache of the program of this name. */
  cacheOf(program: string): string;
  npmCache: string;
}

export function standardFolders(env: Env, platform: string = process.platform): StandardFolders {
  const home = homeFolder(env, platform);
  if (platform === 'win32') {
    const cache = variable(env, 'LOCALAPPDATA', platform) || win32.join(home, 'AppData/Local');
    return {
      config: variable(env, 'APPDATA', platform) || win32.join(home, 'AppData/Roaming'),
      cache,
      nativeCache: cache,
      cacheOf: (program) => win32.join(cache, program, 'Cache'),
      npmCache: win32.join(cache, 'npm-cache'),
    };
  }
  const isMac = platform === 'darwin';
  const usualCache = posix.join(home, isMac ? 'Library/Caches' : '.cache');
  const cache = env.XDG_CACHE_HOME || usualCache;
  return {
    config: env.XDG_CONFIG_HOME || posix.join(home, isMac ? 'Library/Application Support' : '.config'),
    cache,
    nativeCache: isMac ? usualCache : cache,
    cacheOf: (program) => posix.join(cache, program),
    npmCache: posix.join(home, '.npm'),
  };
}

/** As Python's `os.path.normcase`. */
export function normalCase(path: string, platform: string = process.platform): string {
  return platform === 'win32' ? path.toLowerCase() : path;
}
