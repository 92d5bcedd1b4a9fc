/** Lists the env and credential files that the survey of a project found. */
import { join } from 'node:path';
import { isCredentialFile } from './eco-credentials.ts';
import { entriesOf } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { within } from './sys-path.ts';
import type { Scope } from './sys-scope.ts';
import type { Paths } from './workspace-path.ts';
import { latestSurvey } from './workspace-survey.ts';

/** Absolute paths, from the whole repository. */
export function credentialFiles({ root }: Paths, scope: Scope): string[] {
  const top = foldersUpToRepository(root).at(-1) ?? root;
  const folders = latestSurvey(root, scope).credentialFolders;
  return [...folders].flatMap((folder) =>
    entriesOf(folder)
      .filter((entry) => !entry.isDirectory())
      .map(({ name }) => join(folder, name))
      .filter((path) => isCredentialFile(within(top, path) ?? path)),
  );
}
