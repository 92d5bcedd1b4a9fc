/** What may be run in this workspace. Decided once, at the start, so that nothing the model writes can widen it. */

import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { SandboxSetting } from './config-flags.ts';
import { readJsonFile } from './config-json.ts';
import { type Env, isOn, splitList } from './core-env.ts';
import type { Log } from './core-event.ts';
import { isObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { nearest } from './core-text.ts';
import { namesIn } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import type { Scope } from './sys-scope.ts';
import type { Paths } from './workspace-path.ts';

export interface CommandPolicy {
  paths: Paths;
  /** Holds what commands leave for later ones. Copies of a policy share it. */
  scope: Scope;
  /** The real environment, without anything from the repository's env files. */
  env: Env;
  shell: boolean;
  presets: readonly string[];
  /** The programs that ACUVO_ALLOW_COMMANDS admits. */
  allowed: readonly string[];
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

export type Launch = { argv: readonly string[]; cwd: string; env: Env };

export interface Sandbox {
  setting: SandboxSetting;
  /** The program that confines commands, or why there is none. This and `mode` try it out, once. */
  program(): Promise<Result<string>>;
  mode(): Promise<'off' | 'on' | 'offline'>;
  /** Fails when the sandbox is required and does not work. */
  check(): Promise<Result<undefined, 'setup'>>;
  /** Gives it the run's log, for its notice and to learn which manifests the run changes. */
  follow(log: Log): void;
  /** Whether the sandbox is known to be on, and the scripts of this root-relative package.json are the project's own. */
  trusts(manifest: string, root: string): boolean;
  confine(launch: Launch, policy: CommandPolicy, writable: readonly string[]): Promise<Result<Launch, 'setup'>>;
}

interface Preset {
  /** A file name that turns the preset on. */
  marker: RegExp;
  /** The first is the one that the preset cannot do without. */
  programs: readonly string[];
}

export const PRESETS: Readonly<Record<string, Preset>> = {
  python: {
    marker: /^(?:pyproject\.toml|setup\.cfg|requirements.*\.txt|Pipfile|(?:pytest|tox)\.ini|.+\.py)$/,
    programs: ['python3', 'pytest', 'mypy', 'ruff', 'black', 'flake8', 'isort', 'pylint', 'pyright', 'coverage'],
  },
  go: { marker: /^go\.(?:mod|work)$/, programs: ['go', 'gofmt', 'golangci-lint', 'staticcheck'] },
  rust: { marker: /^Cargo\.toml$/, programs: ['cargo', 'rustc', 'rustfmt'] },
  ruby: {
    marker: /^(?:Gemfile|Rakefile|\.rspec|.+\.gemspec)$/,
    programs: ['ruby', 'bundle', 'rake', 'rspec', 'rubocop', 'rails'],
  },
  make: { marker: /^(?:GNUm|[Mm])akefile$/, programs: ['make'] },
  'node-bin': { marker: /^(?:package\.json|node_modules)$/, programs: [] },
  pnpm: { marker: /^pnpm-(?:lock|workspace)\.yaml$/, programs: ['pnpm'] },
  yarn: { marker: /^(?:yarn\.lock|\.yarnrc\.yml)$/, programs: ['yarn'] },
  bun: { marker: /^(?:bun\.lockb?|bunfig\.toml)$/, programs: ['bun', 'bunx'] },
  maven: { marker: /^pom\.xml$/, programs: ['mvn', './mvnw'] },
  gradle: { marker: /^(?:build|settings)\.gradle(?:\.kts)?$/, programs: ['gradle', './gradlew'] },
};

export const BASE_PROGRAMS: readonly string[] = ['node', 'npm', 'npx', 'tsc'];
export const COMMANDS_FILE = '.acuvo/commands.json';

const LAUNCHER =
  /^(?:(?:r?ba|da|a|z|m?k|t?c|fi|ya)?sh|nu|pwsh|powershell|cmd|busybox|env|xargs|parallel|sudo|doas|su|nohup|nice|setsid|stdbuf|time|timeout|watch|chroot|eval|exec|command|source)(?:\.exe|[-\d.]*)$/i;

/** A shell, or a program whose job is to start another. Admitting one would admit everything. */
export function isLauncher(program: string): boolean {
  return LAUNCHER.test(basename(program));
}

function detectPresets(folders: readonly string[]): string[] {
  const [own = [], ...above] = folders.map(namesIn);
  // A stray script marks only its own folder; a manifest or a lock file marks the packages below it too.
  const names = [...own, ...above.flat().filter((name) => !name.endsWith('.py'))];
  return Object.keys(PRESETS).filter((preset) => names.some((name) => PRESETS[preset]?.marker.test(name)));
}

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
  const known = Object.keys(PRESETS);
  const unknown = presets.find((name) => !known.includes(name));
  if (unknown === undefined) return ok(known.filter((name) => presets.includes(name)));
  const meant = known.find((name) => PRESETS[name]?.programs.includes(unknown)) ?? nearest(unknown, known);
  return bad(`has the unknown preset "${unknown}" under "presets". Did you mean "${meant}"?`);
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
  const allowed = splitList(env.ACUVO_ALLOW_COMMANDS).filter((program) => !isLauncher(program));
  return ok({ paths, scope, env, shell, presets: chosen.value ?? detectPresets(folders), allowed, folders });
}

/** For the system prompt. */
export function describePolicy(policy: CommandPolicy): string {
  if (policy.shell)
    return 'Commands run in a real shell, with no stdin. Run checks bare: a pipe hides their exit code.';
  const fromPresets = policy.presets.flatMap((preset) => PRESETS[preset]?.programs.slice(0, 2) ?? []);
  const programs = new Set([...BASE_PROGRAMS, ...fromPresets.filter((name) => name[0] !== '.'), ...policy.allowed]);
  return (
    `You may run ${[...programs].join(', ')}; no ${isOn(policy.env.ACUVO_ALLOW_INSTALL) ? 'installs but npm install, and no' : 'installs or'} inline code (-e, -c). ` +
    'There is no shell: quotes, globs, VAR=x, && and `cd dir &&` work; pipes, redirects, ; and $ do not.'
  );
}
