/** Reads Claude Code's settings for the paths that they deny. They can only take rights away, so they need no trust. */

import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { atHome, CLAUDE_MANAGED_FOLDER } from './config-agents.ts';
import { readJsonFile } from './config-json.ts';
import { EVERYTHING } from './config-paths.ts';
import type { Env } from './core-env.ts';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed } from './core-text.ts';
import { isCredentialFile } from './eco-credentials.ts';
import { isBulky, isMadeByBuild } from './eco-generated.ts';
import { namesIn, textOf } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { pathFrom } from './sys-path.ts';

type PathLists = Record<'denyPaths' | 'readOnlyPaths', string[]>;

export interface ClaudeRules {
  /** The folder from which the entries start. */
  folder: string;
  /** What binds the model's tools and its own commands: every rule. */
  forModel: PathLists;
  /** What binds the project's programs too: all but what they need. */
  config: PathLists;
}

interface SettingsFile {
  path: string;
  shown: string;
  folder: string;
  /** Where a rule's `/path` starts, if that is not `folder`. */
  anchor?: string;
}

const LIST_OF_TOOL = new Map<string, keyof PathLists>([
  ['read', 'denyPaths'],
  ['edit', 'readOnlyPaths'],
  ['write', 'readOnlyPaths'],
  ['multiedit', 'readOnlyPaths'],
]);
/** The settings that change what an agent does, and that have no effect here. */
const UNUSED_KEYS = [
  ...['hooks', 'env', 'enabledPlugins', 'claudeMdExcludes', 'outputStyle', 'sandbox', 'deny'],
  ...['allow', 'ask', 'defaultMode', 'additionalDirectories'].map((key) => `permissions.${key}`),
];
const RULE = /^(\w+) *(?:\((.*)\))?$/s;
const LOCK_FILE = /[.-]lock\b/;

function settingsFiles(root: string, env: Env): SettingsFile[] {
  const dropIns = join(CLAUDE_MANAGED_FOLDER, 'managed-settings.d');
  const outer = [
    join(CLAUDE_MANAGED_FOLDER, 'managed-settings.json'),
    ...namesIn(dropIns).flatMap((name) => (name.endsWith('.json') ? [join(dropIns, name)] : [])),
    atHome(env, '.claude/settings.json'),
  ];
  const inProject = foldersUpToRepository(root).flatMap((folder) =>
    ['settings.json', 'settings.local.json'].map((name) => {
      const path = join(folder, '.claude', name);
      return { path, shown: pathFrom(root, path), folder };
    }),
  );
  return [
    ...outer.map((path) => ({ path, shown: path, folder: root, anchor: dirname(path) })),
    ...inProject.filter(({ path }) => !outer.includes(path)),
  ].filter(({ path }) => existsSync(path));
}

/** A rule's pattern as an entry of `denyPaths`. */
function entryOf(pattern: string, { anchor }: SettingsFile): string {
  if (['', '*', '**'].includes(pattern)) return EVERYTHING;
  if (pattern.startsWith('//')) return pattern.slice(1);
  if (pattern.startsWith('/')) return anchor ? anchor + pattern : `.${pattern}`;
  // In a deny rule, one folder's name matches at any depth, as a file's does.
  return pattern.replace(/^\.\//, '').replace(/^([^/~]+)\/\*\*$/, '$1');
}

/** Env files, git's folder, installed packages, lock files and build output. Tests and builds would fail without them. */
function isNeededByPrograms(entry: string): boolean {
  const names = entry.split('/').filter((name) => !/^\**$/.test(name));
  const last = names.at(-1) ?? '';
  if (last.includes('.env') && isCredentialFile(last.replace(/\*$/, '.local').replaceAll('*', ''))) return true;
  return last === '.git' || LOCK_FILE.test(last) || isBulky(last) || isMadeByBuild(last);
}

function isSet(value: unknown): boolean {
  return Object.keys(value ?? {}).length > 0;
}

function rulesIn(file: SettingsFile, settings: unknown): { rules: ClaudeRules; unused: string[] } {
  const config: PathLists = { denyPaths: [], readOnlyPaths: [] };
  const forModel: PathLists = { denyPaths: [], readOnlyPaths: [] };
  const otherRules: string[] = [];
  for (const rule of [dig(dig(settings, 'permissions'), 'deny') ?? []].flat().map(String)) {
    const [, tool = '', pattern = ''] = RULE.exec(rule.trim()) ?? [];
    const list = LIST_OF_TOOL.get(tool.toLowerCase());
    const entry = entryOf(pattern.trim(), file);
    if (!list || entry.startsWith('!')) {
      otherRules.push(rule);
      continue;
    }
    forModel[list].push(entry);
    if (!isNeededByPrograms(entry)) config[list].push(entry);
  }
  // Or the model could take a rule out, for the next run.
  const hasRules = forModel.denyPaths.length + forModel.readOnlyPaths.length > 0;
  if (hasRules && !file.anchor) forModel.readOnlyPaths.push(`./${pathFrom(file.folder, file.path)}`);
  const unused = UNUSED_KEYS.filter((key) => isSet(key.split('.').reduce((at, name) => dig(at, name), settings)));
  if (otherRules.length > 0) unused.push(`the deny rules ${listed(otherRules)}`);
  return { rules: { folder: file.folder, config, forModel }, unused };
}

/** A file with deny rules that cannot be read is an error, since going on without it would drop a guard. */
export function readClaudeRules(root: string, env: Env, notices: string[]): Result<ClaudeRules[], 'config'> {
  const found: ClaudeRules[] = [];
  for (const file of settingsFiles(root, env)) {
    const json = readJsonFile(file.path, file.shown);
    if (!json.ok && textOf(file.path).replaceAll('\0', '').includes('deny'))
      return fail('config', `${json.message} Its deny rules cannot be obeyed until that is mended.`);
    if (!json.ok) {
      notices.push(`Not used: ${json.message}`);
      continue;
    }
    const { rules, unused } = rulesIn(file, json.value);
    if (unused.length > 0) notices.push(`Not used from ${file.shown}: ${unused.join(', ')}.`);
    found.push(rules);
  }
  return ok(found);
}
