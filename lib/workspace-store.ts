/** The product's own folder in a workspace, `.acuvo/`. Nothing is created until there is something to keep. */

import { readdirSync, rmdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { attempt, errorCode, fail, ok, type Result } from './core-result.ts';
import { compareText } from './core-text.ts';
import { entriesOf, ioFailure, namesIn, textOf, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';
import { isPresent, type Paths } from './workspace-path.ts';

const SHARED = [
  'config.json',
  'commands.json',
  'acceptance.json',
  'mcp.json',
  'hooks.json',
  'skills/',
  'memory/',
  'agents/',
];
const RECORD_FOLDERS = [
  'audit',
  'board',
  'checkpoints',
  'leases',
  'output',
  'pages',
  'results',
  'running',
  'sessions',
  'tasks',
  'undone',
  'voice',
];
const IGNORE_ALL = '*\n';
const GITIGNORE = `# Records stay on this machine; settings travel with the repository.\n/*\n${SHARED.map((name) => `!/${name}\n`).join('')}`;

/** Where `.acuvo/<name>` is. A repository could point a link there at anything, so a link on the way is refused. */
export function storePath(paths: Paths, name: string): Result<string> {
  const path = `.acuvo/${name}`;
  const place = paths.resolve(path, 'inside');
  if (!place.ok) return place;
  return place.value.path === path
    ? ok(place.value.absolute)
    : fail('bad-path', `\`${path}\` is a link, and records are kept only in a real folder.`);
}

/** The JSON Lines files in `.acuvo/<name>/`. A folder that cannot be read is not an empty one. */
export function storedJournals(paths: Paths, name: string): Result<string[], 'damaged'> {
  const folder = storePath(paths, name);
  if (!folder.ok) return fail('damaged', folder.message);
  try {
    return ok(readdirSync(folder.value).flatMap((file) => (file.endsWith('.jsonl') ? [join(folder.value, file)] : [])));
  } catch (error) {
    return errorCode(error) === 'ENOENT'
      ? ok([])
      : fail('damaged', `.acuvo/${name} ${ioFailure('read', error).message}.`);
  }
}

/** Beside a `.acuvo/.gitignore` that is not ours, each folder of records gets its own, which no outer rule overrides. */
function hideRecordsFromGit(home: string): void {
  const outer = join(home, '.gitignore');
  if (!isPresent(outer)) writeAtomic(outer, GITIGNORE);
  if (textOf(outer) === GITIGNORE) return;
  for (const entry of entriesOf(home)) {
    if (!entry.isDirectory() || !RECORD_FOLDERS.includes(entry.name)) continue;
    const inner = join(home, entry.name, '.gitignore');
    if (textOf(inner) !== IGNORE_ALL) writeAtomic(inner, IGNORE_ALL);
  }
}

/** Creates `.acuvo/<name>/`, private to the user. Records are hidden from git. */
export function storeFolder(paths: Paths, name: string): Result<string> {
  const folder = storePath(paths, name);
  if (!folder.ok) return folder;
  const home = join(paths.root, '.acuvo');
  try {
    makeFolders(home);
    makeFolders(folder.value, 0o700);
    hideRecordsFromGit(home);
    return folder;
  } catch (error) {
    return fail('io', `\`.acuvo/${name}\` ${ioFailure('created', error).message}.`);
  }
}

/** The names in a folder of records, in order. */
export function recordsIn(folder: string): string[] {
  return namesIn(folder)
    .filter((name) => name !== '.gitignore')
    .sort(compareText);
}

/** Takes back `storeFolder`, for a run that is to leave nothing. Throws if the folder is in use. */
export function dropIfEmpty(paths: Paths, name: string): void {
  const folder = storePath(paths, name);
  const home = join(paths.root, '.acuvo');
  if (!folder.ok || recordsIn(folder.value).length > 0) return;
  rmSync(join(folder.value, '.gitignore'), { force: true });
  rmdirSync(folder.value);
  if (readdirSync(home).length > 1 || textOf(join(home, '.gitignore')) !== GITIGNORE) return;
  rmSync(join(home, '.gitignore'));
  rmdirSync(home);
}

const KEPT_OUTPUTS = 10;

/** Names the files that hold long command output, and keeps only the newest. */
export function outputFiles(paths: Paths, runId: string): () => string | undefined {
  let count = 0;
  return () => {
    const folder = storeFolder(paths, 'output');
    if (!folder.ok) return undefined;
    const older = recordsIn(folder.value).slice(0, 1 - KEPT_OUTPUTS);
    for (const name of older) attempt(() => rmSync(join(folder.value, name), { force: true, recursive: true }));
    count++;
    return join(folder.value, `${runId}-${String(count).padStart(3, '0')}.log`);
  };
}
