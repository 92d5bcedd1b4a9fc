/** Finds what is private in a project, ignored or not: its env and credential files, and the records of other runs. */
import { join } from 'node:path';
import { mayHoldSecrets } from './eco-credentials.ts';
import { isToolFolder } from './eco-generated.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import type { Scope } from './sys-scope.ts';
import { type Branch, type Listing, MAX_ENTRIES, readBranch, startBranch } from './workspace-walk.ts';

/** Paths are absolute. */
export interface Survey {
  /** The folders that hold files with secrets. */
  credentialFolders: Set<string>;
  /** The folders that hold an `.acuvo`. */
  storeFolders: Set<string>;
  /** The name of every folder and file, up to its first dot. */
  names: Set<string>;
}

/** An ignored folder may hold a data set, so these are read last, level by level, and only so far. */
const MAX_IGNORED_ENTRIES = 30_000;

function listingOf(top: string, branch: Branch): Listing | undefined {
  try {
    return readBranch(top, branch);
  } catch {
    // What we cannot list, a command cannot find either.
    return undefined;
  }
}

function stemOf(name: string): string {
  const dot = name.indexOf('.');
  return dot < 0 ? name : name.slice(0, dot);
}

/** Gives the ignored folders that it passed over. */
function surveyBranches(survey: Survey, top: string, queue: Branch[], maxEntries: number): Branch[] {
  const passedOver: Branch[] = [];
  let entryCount = 0;
  for (const branch of queue) {
    if (entryCount > maxEntries) break;
    const listing = listingOf(top, branch);
    if (!listing) continue;
    const { prefix } = branch;
    const files = listing.files.concat(listing.links);
    for (const entry of listing.ignored) {
      const inside = `${prefix}${entry.name}/`;
      if (!entry.isDirectory()) files.push(entry.name);
      else if (!isToolFolder(entry.name))
        passedOver.push({ prefix: inside, rulePrefix: inside, ignores: undefined, reached: 'found' });
    }
    if (files.some((name) => mayHoldSecrets(prefix + name))) survey.credentialFolders.add(join(top, prefix));
    if (listing.hasStore) survey.storeFolders.add(join(top, prefix));
    survey.names.add(prefix.split('/').at(-2) ?? '');
    for (const name of files) survey.names.add(stemOf(name));
    for (const next of listing.branches) queue.push(next);
    entryCount += 1 + files.length;
  }
  return passedOver;
}

const noSurveys = (): Map<string, Survey> => new Map();

/** Covers the whole repository, since a package's commands can read their neighbours' files. */
export function surveyProject(root: string, scope: Scope): Survey {
  const folders = foldersUpToRepository(root);
  const survey: Survey = {
    credentialFolders: new Set(folders),
    storeFolders: new Set(),
    names: new Set(root.split(/[\\/]/)),
  };
  // The workspace has a walk of its own, as the repository may ignore it.
  for (const top of new Set([root, folders.at(-1) ?? root])) {
    const ignored = surveyBranches(survey, top, [startBranch(top)], MAX_ENTRIES);
    surveyBranches(survey, top, ignored, MAX_IGNORED_ENTRIES);
  }
  scope.once(noSurveys).set(root, survey);
  return survey;
}

export function latestSurvey(root: string, scope: Scope): Survey {
  return scope.once(noSurveys).get(root) ?? surveyProject(root, scope);
}
