import { compareText } from './core-text.ts';
import { localesAmong } from './prompt-families.ts';
import { submodulePaths } from './sys-folders.ts';
import type { Paths } from './workspace-path.ts';
import { type Branch, readBranch, startBranch } from './workspace-walk.ts';

export interface Folder {
  branch: Branch;
  files: string[];
  folders: Folder[];
  /** Files here and below. */
  count: number;
  /** Something here or below was not listed, so `count` is a lower bound. */
  partial: boolean;
  /** The names of the folders beside it for which it stands. They are not drawn. */
  alike: string[];
  /** It stands for the other languages. */
  isLocale?: boolean;
}

const MAX_FOLDERS_LISTED = 800;
const MAX_FILES_LISTED = 8000;

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

function unlisted(branch: Branch): Folder {
  return { branch, files: [], folders: [], count: 0, partial: true, alike: [] };
}

export const nameOf = ({ branch }: Folder): string => branch.prefix.split('/').at(-2) ?? '';

/** The first of `family` stays among the folders, and stands for the others. */
export function foldIntoFirst(parent: Folder, [first, ...others]: Folder[]): void {
  if (!first) return;
  const gone = new Set(others);
  first.alike = others.map(nameOf);
  parent.folders = parent.folders.filter((folder) => !gone.has(folder));
}

/** Done before they are listed, as they would use up the listing's limits too. */
function foldLocales(paths: Paths, parent: Folder): void {
  const byName = new Map(parent.folders.map((folder) => [nameOf(folder), folder]));
  const locales = localesAmong(parent.branch.prefix, [...byName.keys()])
    .flatMap((name) => byName.get(name) ?? [])
    .filter(({ branch }) => !paths.hidden(branch.prefix));
  if (locales[0]) locales[0].isLocale = true;
  foldIntoFirst(parent, locales);
}

function list(paths: Paths, folder: Folder): void {
  const { prefix } = folder.branch;
  try {
    const listing = prefix && paths.hidden(prefix) ? undefined : readBranch(paths.root, folder.branch);
    folder.partial = false;
    if (!listing) return;
    // Asking about every file of a large tree is slow, so the rest are asked about only when their folder is drawn.
    if (listing.files.some((name) => !paths.hidden(prefix + name))) folder.files = listing.files;
    for (const name of listing.links) folder.files.push(`${name}@`);
    folder.folders = listing.branches.sort((a, b) => compareText(a.prefix, b.prefix)).map(unlisted);
    foldLocales(paths, folder);
  } catch {
    // A folder that cannot be read stays in the map, marked as not listed.
  }
}

/** Level by level, with parents taking turns, so that a limit costs every part of the tree a little of its depth. */
export function listTree(paths: Paths): { top: Folder; files: string[] } {
  const top = unlisted(startBranch(paths.root, '', paths.settings.env));
  const submodules = submodulePaths(paths.root);
  const listed: Folder[] = [];
  let files = 0;
  for (let level = [top]; level.length > 0; ) {
    const turns: Folder[][] = [];
    for (const folder of level) {
      if (listed.length >= MAX_FOLDERS_LISTED || files >= MAX_FILES_LISTED) break;
      list(paths, folder);
      listed.push(folder);
      files += folder.files.length;
      // Another project's tree is drawn only at its top.
      if (submodules.includes(folder.branch.prefix.slice(0, -1))) continue;
      for (const [turn, below] of folder.folders.entries()) {
        turns[turn] ??= [];
        turns[turn].push(below);
      }
    }
    level = turns.flat();
  }
  const listedFiles = listed.flatMap((folder) => folder.files.map((name) => folder.branch.prefix + name));
  for (const folder of listed.reverse()) {
    folder.count = folder.files.length;
    if (folder.folders.length === 0) continue;
    folder.folders = folder.folders.filter((below) => below.count > 0 || below.partial || below.alike.length > 0);
    folder.count += sum(folder.folders.map((below) => below.count));
    folder.partial = folder.folders.some((below) => below.partial || below.isLocale);
  }
  return { top, files: listedFiles };
}
