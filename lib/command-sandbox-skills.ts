/** The user's own skills bring scripts, and lie in folders that the sandbox hides. This finds what to show of them. */
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { ownSkillFolders } from './config-agents.ts';
import type { Env } from './core-env.ts';
import { isCredentialFile } from './eco-credentials.ts';
import { isBulky } from './eco-generated.ts';
import { entriesOf } from './sys-file.ts';

export interface OwnSkills {
  /** Real paths. */
  folders: string[];
  /** The files in them that stay hidden. */
  credentials: string[];
}

export function ownSkills(env: Env): OwnSkills {
  const tops = ownSkillFolders(env).filter((folder) => existsSync(folder));
  const folders = new Set(tops.map((folder) => realpathSync.native(folder)));
  const credentials: string[] = [];

  /** A link among the skills leads to another. One inside a skill is its author's, and shows nothing more. */
  function look(folder: string, insideSkill: boolean): void {
    const entries = entriesOf(folder);
    const isSkill = insideSkill || entries.some(({ name }) => /^skill\.md$/i.test(name));
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (entry.isFile() && isCredentialFile(path.slice(1))) credentials.push(path);
      if (entry.name === '.git') credentials.push(path);
      else if (entry.isDirectory() && !isBulky(entry.name)) look(path, isSkill);
      if (entry.isSymbolicLink() && !isSkill && holdsSkill(path)) folders.add(realpathSync.native(path));
    }
  }

  // The loop also visits what is added during it.
  for (const folder of folders) look(folder, false);
  return { folders: [...folders], credentials };
}

/** Whether it is a skill's folder, or a group of them. */
function holdsSkill(folder: string): boolean {
  const names = ['', ...entriesOf(folder).map(({ name }) => name)];
  return names.some((name) => existsSync(join(folder, name, 'SKILL.md')));
}
