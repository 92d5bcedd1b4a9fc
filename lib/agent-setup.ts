/** Combines flags, the environment and both config files into the settings of a run. */

import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { passedVariables } from './agent-passed-env.ts';
import { guardedPaths } from './agent-paths.ts';
import { readAllSettings, type Settings } from './agent-settings.ts';
import { type CommandPolicy, loadCommandPolicy } from './command-policy.ts';
import { createSandbox } from './command-sandbox.ts';
import { type AutoLimits, autoLimits } from './config-auto.ts';
import { readConsent } from './config-consent.ts';
import { type ProjectConfig, readAcceptance, type UserConfig } from './config-file.ts';
import { FLAGS, type Flags, SANDBOXES, type SandboxSetting } from './config-flags.ts';
import type { UserHook } from './config-hooks.ts';
import { LOCAL_PROVIDER } from './config-providers.ts';
import type { OutputSchema } from './config-schema.ts';
import type { Env } from './core-env.ts';
import { wildcard } from './core-glob.ts';
import type { Effort } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Secret } from './core-secret.ts';
import { oneLine, plural } from './core-text.ts';
import { couldMatch } from './core-tool.ts';
import type { Fleet } from './hook-fleet.ts';
import { findHooks } from './hook-user.ts';
import { findServers, type McpServer } from './mcp-server.ts';
import { chooseModel, headersOrigin, type ModelSettings } from './model-choice.ts';
import type { Scope } from './sys-scope.ts';
import type { Rules } from './verdict-criteria.ts';
import { createPaths, type Paths } from './workspace-path.ts';

export interface Limits {
  maxRounds: number;
  maxTokens: number;
  effort: Effort | undefined;
  silenceMs: number;
  commandTimeoutMs: number;
  /** The user's own ceiling; without one, the default is scaled to the model. */
  budgetUsd: number | undefined;
  /** The project's or the administrator's ceiling, which holds whatever the default would be. */
  budgetCapUsd: number;
  /** The administrator's limit, past which a person cannot go on. */
  roundsCap: number;
  auto: AutoLimits;
}

export interface Setup {
  /** Holds what lasts until the engine closes. */
  scope: Scope;
  /** Where the run works. */
  paths: Paths;
  /** The user's own workspace, which holds `.acuvo/`, even when `paths` is a scratch copy of it. */
  live: Paths;
  policy: CommandPolicy;
  model: ModelSettings;
  limits: Limits;
  rules: Rules;
  fleet: Fleet;
  /** What the final answer has to fit. */
  outputSchema?: OutputSchema | undefined;
  /** Grows as the project's files are read: see `findSecrets`. */
  secrets: Secret[];
  dryRun: boolean;
  /** Which records the run leaves. */
  keeps: { session: boolean; audit: boolean; checkpoint: boolean };
  /** Why no command may start, or `undefined` when commands may. */
  noCommands: string | undefined;
  /** Whether the project's tests may be run for the verdict. */
  runsChecks: boolean;
  offline: boolean;
  /** By the administrator's policy, which no person's answer can lift. */
  requiresSandbox: boolean;
  /** Whether each edit is shown and asked about first. A person may turn that off. */
  approvals: { edits: boolean };
  advisers: Pick<UserConfig, 'architect' | 'council'>;
  /** By the administrator's policy. */
  allowsTool(name: string): boolean;
  /** Copies of a setup share these, and so their connections, until `closeMcp`. */
  mcpServers: McpServer[];
  hooks: UserHook[];
  notices: string[];
  /** `paths` is a copy of the user's folder, and the work will not be applied there. */
  inCopy?: true;
}

export function openWorkspace(flags: Flags): Result<Paths, 'usage'> {
  const folder = resolve(flags.dir ?? '.');
  try {
    if (statSync(folder).isDirectory()) return ok(createPaths(folder));
  } catch {
    // Reported below, like a path that is not a folder.
  }
  return fail('usage', `--dir ${flags.dir} is not a folder that can be opened.`);
}

type LimitFlag = 'max-rounds' | 'max-tokens' | 'timeout' | 'command-timeout';
type LimitKey = 'maxRounds' | 'maxTokens' | 'timeout' | 'commandTimeout';

function limitsOf(flags: Flags, { user, project, admin, notices }: Settings): Limits {
  const limit = (flag: LimitFlag, key: LimitKey): number => {
    const own = user[key] ?? FLAGS[flag].default;
    const asked = project[key] ?? own;
    if (asked > own && flags[flag] === undefined) {
      notices.push(`Ignored ${key} in .acuvo/config.json: a project can only lower a limit. Use --${flag} ${asked}.`);
    }
    return flags[flag] ?? Math.min(own, asked);
  };
  const { maxRounds = Number.POSITIVE_INFINITY, maxCostUsd = Number.POSITIVE_INFINITY } = admin;
  const budgetUsd = flags.budget ?? user.budget;
  // The flag lifts the project's ceiling, and never the administrator's.
  const projectCapUsd = flags.budget === undefined ? project.budget : undefined;
  if ((flags['max-rounds'] ?? 0) > maxRounds)
    notices.push(`${admin.path} allows at most ${plural(maxRounds, 'round')}.`);
  if ((budgetUsd ?? 0) > maxCostUsd) notices.push(`${admin.path} allows at most ${formatUsd(maxCostUsd)} a run.`);
  return {
    maxRounds: Math.min(limit('max-rounds', 'maxRounds'), maxRounds),
    maxTokens: limit('max-tokens', 'maxTokens'),
    effort: flags.effort ?? user.effort,
    silenceMs: limit('timeout', 'timeout') * 1000,
    commandTimeoutMs: limit('command-timeout', 'commandTimeout') * 1000,
    roundsCap: maxRounds,
    budgetUsd,
    auto: autoLimits(user.auto, project.auto),
    budgetCapUsd: Math.min(projectCapUsd ?? maxCostUsd, maxCostUsd),
  };
}

function tighter(a: SandboxSetting, b: SandboxSetting = 'off'): SandboxSetting {
  return SANDBOXES.indexOf(a) > SANDBOXES.indexOf(b) ? a : b;
}

function commandPolicyOf(
  flags: Flags,
  paths: Paths,
  { commandEnv, user, project, above, admin, notices }: Settings,
  scope: Scope,
  from: Paths | undefined,
): Result<CommandPolicy, 'config'> {
  const own = tighter(user.sandbox ?? FLAGS.sandbox.default, project.sandbox);
  const chosen = flags.sandbox ?? above.reduce((setting, { config }) => tighter(setting, config.sandbox), own);
  const sandbox = tighter(chosen, admin.sandbox);
  if (flags.sandbox && sandbox !== chosen) notices.push(`${admin.path} requires the sandbox to be "${sandbox}".`);
  const shell = flags['no-shell'] ? false : (flags.shell ?? user.shell);
  if (shell && admin.allowShell === false) notices.push(`${admin.path} does not allow a shell.`);
  const policy = loadCommandPolicy(paths, commandEnv, shell === true && admin.allowShell !== false, scope, from);
  if (!policy.ok) return policy;
  const stored = readConsent('approvals.json', paths.root, commandEnv);
  if (!stored.ok) notices.push(stored.message);
  const entries = (stored.ok ? stored.value : []).map((command) => [command, 'always'] as const);
  const approved = admin.allowShell === false ? undefined : new Map(entries);
  const strict = shell === false || admin.allowShell === false;
  return ok({ ...policy.value, strict, approved, sandbox: createSandbox(sandbox, policy.value) });
}

/** `--html` needs mutants to tell which lines are pinned, and gives them less time than `--mutate` does. */
const REPORT_MUTATE_SECONDS = 60;

function rulesOf(flags: Flags, project: ProjectConfig, settings: Paths): Result<Rules, 'config'> {
  const shown = '.acuvo/acceptance.json';
  const place = settings.resolve(shown, 'inside');
  const file = place.ok ? readAcceptance(place.value.absolute, shown) : ok([]);
  if (!file.ok) return file;
  const { check = [], finalChecks = [], finalCheckRetries = 2, knownFailures = [], pages = [] } = project;
  const mutates = flags.mutate || flags.require === 'mutants';
  const mutateSeconds = mutates ? FLAGS['mutate-timeout'].default : REPORT_MUTATE_SECONDS;
  return ok({
    check: flags.suite ?? check,
    finalChecks,
    finalCheckRetries,
    knownFailures,
    pages,
    criteria: { flag: flags.check ?? [], file: file.value },
    allowTestChanges: flags['allow-test-changes'] ?? false,
    allowOldFailures: flags['allow-old-failures'] ?? false,
    waived: flags.waive ?? [],
    strict: flags.strict ?? false,
    require: flags.require,
    mutateMs: mutates || flags.html ? 1000 * (flags['mutate-timeout'] ?? mutateSeconds) : 0,
  });
}

/** `*` in an entry stands for any text. With no list, everything is allowed. */
function allowedBy(list: readonly string[] | undefined): (name: string) => boolean {
  const patterns = list?.map((entry) => wildcard(entry));
  return (name) => patterns?.some((pattern) => pattern.test(name) || couldMatch(list ?? [], name)) ?? true;
}

function modelSettingsOf(flags: Flags, cwd: string, settings: Settings, silenceMs: number): ModelSettings {
  const { env, user, own, admin } = settings;
  const allowed = allowedBy(admin.allowedModels);
  const model: ModelSettings = {
    env,
    cwd,
    silenceMs,
    flags: {
      baseUrl: flags['base-url'],
      provider: flags.local ? LOCAL_PROVIDER.name : flags.provider,
      model: flags.model,
    },
    config: { baseUrl: user.baseUrl, provider: user.provider, model: user.model, prices: user.prices },
    setsMaxTokens: (flags['max-tokens'] ?? user.maxTokens) !== undefined,
    refusal: (id) =>
      allowed(id)
        ? undefined
        : `${admin.path} does not allow the model ${id}. It allows: ${admin.allowedModels?.join(', ') || 'none'}.`,
  };
  const values = own.config.headers ?? {};
  if (Object.keys(values).length === 0) return model;
  return { ...model, headers: { values, origin: headersOrigin({ ...model, ...own }) } };
}

/** The flag under which no command may start, if there is one. */
function flagAgainstCommands(flags: Flags, { maxRounds }: Limits): string | undefined {
  if (flags['dry-run']) return '--dry-run';
  if (flags['no-run']) return '--no-run';
  return maxRounds === 1 ? '--max-rounds 1' : undefined;
}

async function outputSchemaOf({ 'output-schema': file }: Flags): Promise<Result<OutputSchema | undefined, 'usage'>> {
  if (file === undefined) return ok(undefined);
  const { readOutputSchema } = await import('./config-schema.ts');
  return readOutputSchema(file);
}

/** `from` is the folder whose `.acuvo/` counts, when that is not the workspace's own. */
export async function loadSetup(
  flags: Flags,
  outer: Env,
  scope: Scope,
  from?: Paths,
): Promise<Result<Setup, 'usage' | 'config'>> {
  const opened = openWorkspace(flags);
  if (!opened.ok) return opened;
  const { root } = opened.value;
  const read = await readAllSettings(root, from ?? opened.value, outer);
  if (!read.ok) return read;
  const settings = read.value;
  const { user, project, admin, secrets, notices } = settings;
  const paths = guardedPaths(root, settings);
  const policy = commandPolicyOf(flags, paths, settings, scope, from);
  if (!policy.ok) return policy;
  const passedEnv = passedVariables(flags['pass-env'] ?? [], settings);
  if (!passedEnv.ok) return passedEnv;
  const rules = rulesOf(flags, project, from ?? paths);
  if (!rules.ok) return rules;
  const outputSchema = await outputSchemaOf(flags);
  if (!outputSchema.ok) return outputSchema;

  const approve = settings.commandEnv.ACUVO_APPROVE?.trim().toLowerCase() || 'never';
  if (approve !== 'always' && approve !== 'never')
    return fail('config', `ACUVO_APPROVE must be always or never, not "${oneLine(approve, 60)}".`);

  const limits = limitsOf(flags, settings);
  const dryRun = flags['dry-run'] ?? false;
  const noCommands = flagAgainstCommands(flags, limits);
  const keep = (flag: 'no-session' | 'no-audit' | 'no-checkpoint'): boolean => !dryRun && !flags[flag];
  const hooks = from ? ok([]) : await findHooks(paths, settings, noCommands);
  if (!hooks.ok) return hooks;
  const allowsTool = allowedBy(admin.allowedTools);
  return ok({
    paths,
    live: paths,
    scope,
    limits,
    secrets,
    dryRun,
    noCommands,
    notices,
    allowsTool,
    mcpServers: from ? [] : await findServers({ paths, env: settings.commandEnv, secrets, notices }),
    policy: { ...policy.value, passedEnv: passedEnv.value },
    rules: rules.value,
    outputSchema: outputSchema.value,
    hooks: hooks.value,
    approvals: { edits: approve === 'always' && !dryRun && !flags.yes },
    advisers: { architect: user.architect, council: user.council },
    fleet: {
      paths,
      holder: flags.holder,
      leases: flags.lease ?? [],
      autoLease: !flags['no-auto-lease'],
      budgetUsd: flags['fleet-budget'],
      window: flags['budget-window'],
      unattended: flags.unattended ?? false,
    },
    model: modelSettingsOf(flags, root, settings, limits.silenceMs),
    keeps: {
      session: keep('no-session'),
      audit: keep('no-audit') || flags['fleet-budget'] !== undefined,
      checkpoint: keep('no-checkpoint'),
    },
    offline: policy.value.sandbox?.setting === 'offline',
    requiresSandbox: (admin.sandbox ?? 'off') !== 'off',
    runsChecks: !noCommands && allowsTool('run_command'),
  });
}

/** For a command that is about to run workspace code: a sandbox that is required has to work. */
export async function loadRunnableSetup(flags: Flags, outer: Env, scope: Scope, from?: Paths): Promise<Result<Setup>> {
  const setup = await loadSetup(flags, outer, scope, from);
  const checked = setup.ok && !setup.value.noCommands ? await setup.value.policy.sandbox?.check() : undefined;
  return checked?.ok === false ? checked : setup;
}

export function hasNoModel({ model }: Setup): boolean {
  const chosen = chooseModel(model);
  return !chosen.ok && chosen.kind === 'none';
}
