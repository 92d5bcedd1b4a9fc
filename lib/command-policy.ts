/** What may be run in this workspace. Decided once, at the start, so that nothing the model writes can widen it. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { markedPresets } from './command-presets.ts';
import { ALWAYS_ALLOWED, PRESETS, presetNamed } from './command-table.ts';
import type { SandboxSetting } from './config-flags.ts';
import { readJsonFile } from './config-json.ts';
import { type Env, isOn, splitList } from './core-env.ts';
import type { Log } from './core-event.ts';
import { isObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { nearest } from './core-text.ts';
import { isLauncher } from './eco-other-commands.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { SYSTEM } from './sys-platform.ts';
import { programSpelling } from './sys-platform-programs.ts';
import type { Scope } from './sys-scope.ts';
import { findProgram, findShell } from './sys-which.ts';
import type { Paths } from './workspace-path.ts';

export interface CommandPolicy {
  paths: Paths;
  /** Holds what commands leave for later ones. Copies of a policy share it. */
  scope: Scope;
  /** The real environment, without anything from the repository's env files. */
  env: Env;
  /** `--shell`: what the validator does not admit runs in bash, unsealed. */
  shell: boolean;
  /** `--no-shell`: nothing runs but what the validator admits, and it knows no pipes or reading utilities. */
  strict: boolean;
  /** Those that were on as the run began. `presetsAt` adds the later ones. */
  presets: readonly string[];
  /** The live workspace, in which a new marker turns a preset on. Absent where the user has chosen the presets. */
  markedLaterIn?: string | undefined;
  /** The programs that ACUVO_ALLOW_COMMANDS admits. */
  allowed: readonly string[];
  /** The variables that the user hands to commands, secret or not. */
  passedEnv?: readonly string[] | undefined;
  /** The workspace and its parents up to the repository root, nearest first. */
  folders: readonly string[];
  /** The commands, word for word, that the user has let run in a shell. Absent where none may be. */
  approved?: Map<string, 'once' | 'always'> | undefined;
  sandbox?: Sandbox | undefined;
  /** Aimed at a throw-away copy of the workspace. */
  scratch?: true;
  /** Under the sandbox, the workspace is read-only. */
  frozen?: true;
}

/** What a person can grant to one command: the network, or to run with no sandbox. */
export type Grant = 'network' | 'outside';

export interface Launch {
  argv: readonly string[];
  /** Absolute. */
  cwd: string;
  env: Env;
  /** Absent for the ordinary sandbox. `network` is the seal with the network, and with installed packages writable. */
  access?: 'sealed' | Grant;
  /** The root-relative file that a `script` step runs, or the test file that a `test` step runs by name. */
  entry?: string;
  /** It runs code that the model wrote, which sees no env or credential file. */
  isModelCode?: true;
  /** It changes no file. Under the sandbox it cannot. */
  readsOnly?: true;
  /** The root-relative paths that a rewind could not bring back. */
  unsaved?: readonly string[] | undefined;
  /** Under bubblewrap, it reaches no other program's port, and takes none from them. */
  ownNetwork?: true;
  /** Under macOS's seal, which has no relay, the loopback ports that it may call. */
  callablePorts?: readonly number[];
  /** It needs what was put in the seal's folder for it. */
  readsSealFolder?: true;
  /** Under bubblewrap, what it finds at each `path` is `by`. Later ones lie over earlier ones. */
  overlays?: readonly { path: string; by: string; writable?: true }[];
}

export type SandboxMode = 'off' | 'on' | 'offline';

export interface Sandbox {
  setting: SandboxSetting;
  /** The program that confines commands, or why there is none. This and `mode` try it out, once. */
  program(): Promise<Result<string>>;
  mode(): Promise<SandboxMode>;
  /** Fails when the sandbox is required and does not work. */
  check(): Promise<Result<undefined, 'setup'>>;
  /** Gives it the run's log, for its notice and to learn which manifests the run changes. */
  follow(log: Log): void;
  /** Whether the scripts in this root-relative manifest are the project's own, and not written by the run. */
  trusts(manifest: string, root: string): boolean;
  confine(launch: Launch, policy: CommandPolicy, writable: readonly string[]): Promise<Result<Launch, 'setup'>>;
}

/** As the model is told. On macOS /tmp is shared, and a name in it may be another program's. */
export const SCRATCH_FOLDER = SYSTEM.sandboxOnlyDenies ? '$TMPDIR' : '/tmp';

export const COMMANDS_FILE = '.acuvo/commands.json';

function readPresets(paths: Paths): Result<string[] | undefined, 'config'> {
  if (!existsSync(join(paths.root, COMMANDS_FILE))) return ok(undefined);
  const bad = (problem: string) => fail('config', `${COMMANDS_FILE} ${problem}`);
  const place = paths.resolve(COMMANDS_FILE, 'inside');
  if (!place.ok) return fail('config', place.message);
  const json = readJsonFile(place.value.absolute, COMMANDS_FILE);
  if (!json.ok) return json;
  const config = json.value;
  if (!isObject(config)) return bad('is not a JSON object. Write it as { "presets": ["python"] }.');
  const key = Object.keys(config).find((name) => name !== 'presets');
  if (key !== undefined)
    return bad(`has the unknown key "${key}". Its only key is "presets"; programs go in ACUVO_ALLOW_COMMANDS.`);
  const { presets } = config;
  if (presets === undefined) return ok(undefined);
  if (!Array.isArray(presets) || presets.some((name) => typeof name !== 'string'))
    return bad('needs a list of names under "presets", such as ["python"].');
  const known = PRESETS.map(({ name }) => name);
  const unknown = presets.find((name) => !known.includes(name));
  if (unknown === undefined) return ok(known.filter((name) => presets.includes(name)));
  const meant = PRESETS.find(({ programs }) => programs.includes(unknown))?.name ?? nearest(unknown, known);
  const advice = meant ? `Did you mean "${meant}"?` : `The presets are ${known.join(', ')}.`;
  return bad(`has the unknown preset "${unknown}" under "presets". ${advice}`);
}

/** `settings` is the folder whose `.acuvo/` counts, when that is not the workspace's own. */
export function loadCommandPolicy(
  paths: Paths,
  env: Env,
  shell: boolean,
  scope: Scope,
  settings = paths,
): Result<CommandPolicy, 'config'> {
  const chosen = readPresets(settings);
  if (!chosen.ok) return chosen;
  const folders = foldersUpToRepository(paths.root);
  const allowed = splitList(env.ACUVO_ALLOW_COMMANDS)
    .map((program) => programSpelling(program))
    .filter((program) => !isLauncher(program));
  const presets = chosen.value ?? markedPresets(folders, [paths.root]).map(({ name }) => name);
  const markedLaterIn = chosen.value ? undefined : paths.root;
  return ok({ paths, scope, env, shell, strict: true, presets, markedLaterIn, allowed, folders });
}

export const canSeal = (policy: CommandPolicy, sandboxed: boolean): boolean => sandboxed && !policy.strict;

/** Where nothing is sealed, pipes and the reading utilities still need a POSIX shell. */
export const admitsReaders = (policy: CommandPolicy): boolean =>
  !policy.strict && findShell('bash', policy.env) !== undefined;

/** For the system prompt, which does not wait for the sandbox to be tried. If that fails, the first refusal says so. */
export function describePolicy(policy: CommandPolicy): string {
  if (policy.shell) return `Commands run in ${findShell('bash', policy.env) ? 'bash' : 'cmd.exe'}, with no stdin.`;
  const isInstalled = SYSTEM.sandbox === 'seatbelt' || findProgram('bwrap', policy.env) !== undefined;
  const expectsSandbox = (policy.sandbox?.setting ?? 'off') !== 'off' && isInstalled;
  if (!canSeal(policy, expectsSandbox)) return describeValidator(policy);
  const installs = isOn(policy.env.ACUVO_ALLOW_INSTALL) ? 'no installs but npm install' : 'no installs';
  return `Commands run in bash: no network, ${installs}, scratch files in ${SCRATCH_FOLDER}. .git is read-only, so commit with git_commit, and use \`on\` in place of git stash.`;
}

/** What may be run where nothing is sealed. */
export function describeValidator(policy: CommandPolicy): string {
  const fromPresets = policy.presets.flatMap((preset) => presetNamed(preset)?.programs.slice(0, 2) ?? []);
  const always = ALWAYS_ALLOWED.map(({ name }) => name);
  const notAllowed = isOn(policy.env.ACUVO_ALLOW_INSTALL) ? 'installs but npm install, and no' : 'installs or';
  const programs = new Set([...always, ...fromPresets.filter((name) => name[0] !== '.'), ...policy.allowed]);
  const hasReaders = admitsReaders(policy);
  const readers = hasReaders ? ', and ls, cat, grep, git log and the like' : '';
  const syntax = !hasReaders
    ? 'quotes, globs, VAR=x, && and `cd dir &&` work; pipes, redirects, ; and $ do not'
    : 'quotes, globs, pipes, VAR=x, && and `cd dir &&` work; redirects, ; and $ do not';
  return `You may run ${[...programs].join(', ')}${readers}; no ${notAllowed} inline code (-e, -c). There is no shell: ${syntax}.`;
}
