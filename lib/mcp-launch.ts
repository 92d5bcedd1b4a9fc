/** Decides what really starts for a server, and whether it still may. Nothing here downloads anything. */
import { lstatSync, statSync } from 'node:fs';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { readTrusted } from './config-trust.ts';
import type { Env } from './core-env.ts';
import { matchesAny } from './core-glob.ts';
import { dig, isObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { isPackageCache } from './eco-generated.ts';
import { bearerFor } from './mcp-oauth-bearer.ts';
import { type Endpoint, groupOf, type McpServer, type McpSetup, type Program } from './mcp-server.ts';
import { namesIn, textOf } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { standardFolders, systemVariables } from './sys-platform.ts';
import { pathFolders, programSpelling } from './sys-platform-programs.ts';
import { findProgram } from './sys-which.ts';

/** The variables that a server gets without its settings naming them. */
const INHERITED = [
  /^(?:HOME|USER|LOGNAME|SHELL)$/i, // the user
  /^(?:LANG|LC_\w+|TZ)$/i, // the locale
  /^(?:TMPDIR|TE?MP|XDG_\w+)$/i, // standard folders
  /^(?:(?:WAYLAND_)?DISPLAY|XAUTHORITY)$/i, // the screen
  /^(?:(?:HTTPS?|ALL|NO)_PROXY|NODE_USE_ENV_PROXY)$/i, // the way to the network
  /^(?:NODE_EXTRA_CA_CERTS|NODE_USE_SYSTEM_CA|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE)$/i, // whom to trust there
];

/** Reads npx's arguments. `command` is the first that is no option, and `spec` is the package that holds it. */
function readNpxArguments(args: readonly string[]): { spec: string; command: string; commandArgs: string[] } {
  const PACKAGE_IS = '--package=';
  const words = args.flatMap((arg, at) =>
    at < 2 && arg.startsWith(PACKAGE_IS) ? ['-p', arg.slice(PACKAGE_IS.length)] : arg,
  );
  const followsPackageOption = (at: number): boolean => /^(?:-p|--package)$/.test(words[at - 1] ?? '');
  const commandAt = words.findIndex((word, at) => !word.startsWith('-') && !followsPackageOption(at));
  const command = words[commandAt] ?? '';
  const named = words.slice(0, commandAt).find((_, at) => followsPackageOption(at));
  return { spec: named ?? command, command, commandArgs: words.slice(commandAt + 1) };
}

/** `npx -y pkg@latest …` as a run of the copy that is installed in one of `folders`. */
function installedPackage(args: readonly string[], folders: readonly string[]): Result<string[]> {
  const { spec, command, commandArgs } = readNpxArguments(args);
  const [, name, version = ''] = /^((?:@[\w.-]+\/)?\w[\w.-]*)(?:@([\w.^~*-]+))?$/.exec(spec) ?? [];
  if (!name)
    return fail('not-installed', `\`npx ${spec}\` names no package. Install it, and name its program instead.`);
  for (const folder of folders.map((each) => join(each, name))) {
    const manifest = parseJson(textOf(join(folder, 'package.json')));
    const bin = dig(manifest, 'bin');
    const script = isObject(bin) ? (bin[command] ?? bin[basename(name)] ?? Object.values(bin)[0]) : bin;
    const isOtherVersion = /^\d+\.\d+\.\d/.test(version) && dig(manifest, 'version') !== version;
    if (typeof script !== 'string' || isOtherVersion) continue;
    return ok([...(/\.[cm]?js$/.test(script) ? [process.execPath] : []), join(folder, script), ...commandArgs]);
  }
  return fail(
    'not-installed',
    `${spec} is not installed, and nothing is downloaded unasked. Run: npm install -g ${spec}`,
  );
}

function packageFolders(path: readonly string[], env: Env): string[] {
  const cache = join(env.npm_config_cache || standardFolders(env).npmCache, '_npx');
  const prefixes = [...(env.npm_config_prefix ? [env.npm_config_prefix] : []), ...path.map(dirname)];
  const bases = [
    ...prefixes.map((each) => join(each, 'lib')),
    ...path,
    ...namesIn(cache).map((each) => join(cache, each)),
  ];
  return bases.map((base) => join(base, 'node_modules'));
}

/** The first file here that changed after `time`, caches aside. A ctime cannot be set back. */
function changedSince(path: string, time: number): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats && stats.ctimeMs > time + 1 ? path : undefined;
  for (const name of namesIn(path).filter((each) => !isPackageCache(each))) {
    const changed = changedSince(join(path, name), time);
    if (changed) return changed;
  }
  return undefined;
}

/** The session may have changed the workspace since trust was looked up, so a repository's server is checked again. */
function stillTrusted({ source, trusted }: McpServer, { argv, cwd }: Program, setup: McpSetup): Result<unknown> {
  if (!trusted) return ok(undefined);
  const now = readTrusted(setup.paths, source, setup.policy.env);
  if (!now.ok) return now;
  if (now.value !== trusted.text) return fail('untrusted', `${source} has changed. Start Acuvo Code again to read it.`);
  const { root } = setup.paths;
  const isOurs = (path: string): boolean =>
    !!within(root, path) && !!statSync(path, { throwIfNoEntry: false })?.isFile();
  const folders = argv.some((word) => word.length < 250 && isOurs(resolve(cwd, word)))
    ? ['node_modules', '.venv', 'venv']
    : [];
  const changed = folders.map((name) => changedSince(join(root, name), trusted.at)).find(Boolean);
  return changed
    ? fail(
        'untrusted',
        `It runs from the workspace, where ${within(root, changed)} changed in this session. Start Acuvo Code again.`,
      )
    : now;
}

export const hasOwnToken = ({ headers }: Endpoint): boolean =>
  Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');

function withLogin(to: Endpoint, setup: McpSetup): Endpoint {
  return hasOwnToken(to) ? to : { ...to, bearer: bearerFor(to.url, setup) };
}

/** Why this run may not use the server, and what to do about it. */
export function barOn(server: McpServer, setup: McpSetup): { detail: string; fix: string } | undefined {
  const flag = setup.noCommands ?? (setup.offline ? '--sandbox offline' : undefined);
  if (flag) return { detail: `off under ${flag}`, fix: 'Run without it.' };
  if (server.root !== setup.paths.root) return { detail: 'off in a scratch copy', fix: 'Run in the workspace itself.' };
  if (setup.allowsTool(`${groupOf(server)}__*`)) return undefined;
  return { detail: 'not allowed by the policy', fix: 'Ask your administrator.' };
}

/** Settings for Windows often say `cmd /c npx …`, since other agents cannot start a batch file. */
function withoutCmdWrapper(argv: readonly string[]): readonly string[] {
  return /^cmd(?:\.exe)? \/c npx(?:\.cmd)?$/i.test(argv.slice(0, 3).join(' ')) ? ['npx', ...argv.slice(3)] : argv;
}

export function launchOf(server: McpServer, setup: McpSetup): Result<Program | Endpoint> {
  if (!server.way.ok) return server.way;
  if ('url' in server.way.value) return ok(withLogin(server.way.value, setup));
  const { argv, cwd, env: added } = server.way.value;
  const [command = '', ...args] = withoutCmdWrapper(argv);
  const outer = setup.policy.env;
  const path = [...pathFolders(outer), dirname(process.execPath)].filter(
    (folder) => !(`/${within(server.root, folder)}/`.includes('/node_modules/') && !server.trusted),
  );
  const inherited = Object.entries(outer).filter(([name]) => matchesAny(name, INHERITED));
  const env = { ...systemVariables(outer), ...Object.fromEntries(inherited), PATH: path.join(delimiter), ...added };
  // Only a repository that is trusted may supply the package.
  const local = server.trusted ? foldersUpToRepository(server.root).map((each) => join(each, 'node_modules')) : [];
  const program = command === basename(command) ? findProgram(command, env) : resolve(cwd, command);
  const asNamed = program
    ? ok([program, ...args])
    : fail('not-installed', `\`${command}\` is not on PATH. Install it, or give its full path.`);
  const isNpx = programSpelling(basename(command)) === 'npx';
  const found = isNpx ? installedPackage(args, [...local, ...packageFolders(path, outer)]) : asNamed;
  if (!found.ok) return found;
  const launch = { argv: found.value, cwd, env };
  const trusted = stillTrusted(server, launch, setup);
  return trusted.ok ? ok(launch) : trusted;
}
