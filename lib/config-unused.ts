/** Names the files of other agents that are here and have no effect, so that nobody counts on them. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { atHome } from './config-agents.ts';
import type { Env } from './core-env.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { pathFrom } from './sys-path.ts';

/** Each with what takes its place. */
const IN_PROJECT: Record<string, string[]> = {
  denyPaths: ['.cursorignore', '.geminiignore', '.aiexclude', '.aiderignore', '.claudeignore', '.clineignore'],
  'AGENTS.md': [
    ...['.windsurfrules', '.windsurf/rules', '.clinerules', '.roo/rules', '.kiro/steering'],
    ...['.junie/guidelines.md', '.continue/rules', '.claude/output-styles'],
  ],
  '.acuvo/hooks.json': ['.cursor/hooks.json', '.github/hooks', '.codex/hooks.json', '.kiro/hooks'],
  '.acuvo/mcp.json': ['.cursor/mcp.json', '.vscode/mcp.json'],
  '.acuvo/config.json': ['.codex/config.toml', '.codex/rules', '.gemini/settings.json', '.cursor/cli.json'],
  '.acuvo/agents/': ['.codex/agents', '.github/chatmodes'],
};
const AT_HOME: Record<string, string[]> = {
  '.acuvo/hooks.json': ['.cursor/hooks.json', '.codex/hooks.json'],
  '.acuvo/agents/': ['.codex/agents'],
};
/** Nearly every user of these agents has one, so only the doctor names them. */
const OWN_SETTINGS = [
  ...['.claude.json', '.claude/.claude.json', '.codex/config.toml', '.cursor/mcp.json', '.gemini/settings.json'],
  '.copilot/mcp-config.json',
];

/** The files in the home folder where other agents keep MCP servers and settings. */
export function unusedOwnSettings(env: Env): string[] {
  return OWN_SETTINGS.map((name) => atHome(env, name)).filter(existsSync);
}

export function unusedSetup(root: string, env: Env): string[] {
  const folders = foldersUpToRepository(root);
  const parts = Object.entries(IN_PROJECT).flatMap(([instead, names]) => {
    const shared = folders.flatMap((folder) => names.map((name) => join(folder, name))).filter(existsSync);
    const own = (AT_HOME[instead] ?? []).map((name) => atHome(env, name)).filter(existsSync);
    const shown = [...shared.map((path) => pathFrom(root, path)), ...own.filter((path) => !shared.includes(path))];
    return shown.length > 0 ? [`${shown.join(', ')} (use ${instead})`] : [];
  });
  return parts.length > 0 ? [`Not used: ${parts.join('; ')}.`] : [];
}
