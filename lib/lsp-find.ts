/** Which language servers this project can have. It looks at a few files and starts nothing. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CommandPolicy } from './command-policy.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { ServedLanguage, ServerProgram } from './eco-types-server.ts';
import { pathFolders } from './sys-platform-programs.ts';
import { programAt } from './sys-which.ts';

export const SERVED_LANGUAGES: readonly ServedLanguage[] = ECOSYSTEMS.flatMap(
  ({ project }) => project.languageServer ?? [],
);

export function languagesOf({ presets, paths }: CommandPolicy): ServedLanguage[] {
  const hasMarker = ({ marker }: ServedLanguage): boolean => !!marker && existsSync(join(paths.root, marker));
  return SERVED_LANGUAGES.filter((language) => presets.includes(language.preset) || hasMarker(language));
}

/** In order of preference. */
export function programsFor(language: ServedLanguage, { env, folders }: CommandPolicy): Iterable<ServerProgram> {
  function* locate(name: string, local: readonly string[] = []): Iterable<string> {
    const inProject = folders.flatMap((folder) => local.map((bin) => join(folder, bin)));
    for (const folder of new Set([...inProject, ...pathFolders(env)])) {
      const program = programAt(join(folder, name), env);
      if (program) yield program;
    }
  }
  return language.programs({ env, folders, locate });
}

export function firstProgram(language: ServedLanguage, policy: CommandPolicy): ServerProgram | undefined {
  const [first] = programsFor(language, policy);
  return first;
}
