/** Where other coding agents keep their user's own set-up. */
import { join } from 'node:path';
import type { Env } from './core-env.ts';
import { acuvoHome, userHome } from './sys-folders.ts';
import { SYSTEM } from './sys-platform.ts';

/** What an administrator has set for every user of Claude Code. */
export const CLAUDE_MANAGED_FOLDER = SYSTEM.claudeManagedFolder;

/** `path` is written from the home folder, as in `.claude/skills`. A variable may have moved its first folder. */
export function atHome(env: Env, path: string): string {
  const [first = '', ...rest] = path.split('/');
  const moved: Record<string, string | undefined> = {
    '.acuvo': acuvoHome(env),
    '.claude': env.CLAUDE_CONFIG_DIR,
    '.codex': env.CODEX_HOME,
    '.config': env.XDG_CONFIG_HOME,
  };
  return join(moved[first] || join(userHome(env), first), ...rest);
}

const OWN_SKILL_HOMES = ['.acuvo', '.agents', '.claude', '.codex', '.cursor', '.gemini', '.copilot'];

export function ownSkillFolders(env: Env): string[] {
  return OWN_SKILL_HOMES.map((home) => atHome(env, `${home}/skills`));
}
