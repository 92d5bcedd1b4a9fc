/** Which language servers this project can have. It looks at a few files and starts nothing. */
import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { CommandPolicy } from './command-policy.ts';
import { ECOSYSTEMS } from './eco-table.ts';
import type { ServedLanguage, ServerProgram } from './eco-types-server.ts';
import { isExecutable } from './sys-which.ts';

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
    const onPath = (env.PATH ?? '').split(delimiter).filter(isAbsolute);
    for (const folder of new Set([...inProject, ...onPath])) {
      if (isExecutable(join(folder, name))) yield join(folder, name);
    }
  }
  return language.programs({ env, folders, locate });
}

export function firstProgram(language: ServedLanguage, policy: CommandPolicy): ServerProgram | undefined {
  const [first] = programsFor(language, policy);
  return first;
}
