/** Lists what a rewind could not bring back, so that the seal can keep commands from destroying it. */
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isLeftOut, type Snapshot } from './checkpoint-scan.ts';
import { kindOf } from './checkpoint-state.ts';
import { isOutputFolder } from './eco-generated.ts';
import { entriesOf } from './sys-file.ts';
import { parentsOf } from './sys-path.ts';

/** No scan enters these, at any depth. */
const PRIVATE_FOLDERS = ['.git', '.acuvo'];
/** An output folder with more entries than this is kept safe as a whole. */
const MAX_OUTPUTS = 100;

/** The entries of each small ignored folder that tests and scripts write their results to. */
function outputsIn(root: string, { ignored, entries }: Snapshot): Map<string, string[]> {
  const outputs = new Map<string, string[]>();
  for (const folder of ignored) {
    if (!isOutputFolder(basename(folder)) || kindOf(entries.get(folder)?.state ?? '') === 'file') continue;
    const found = entriesOf(join(root, folder));
    if (found.length === 0 || found.length > MAX_OUTPUTS || found.some((entry) => entry.isSymbolicLink())) continue;
    outputs.set(
      folder,
      found.map(({ name }) => `${folder}/${name}`),
    );
  }
  return outputs;
}

export class UnsavedPaths {
  readonly #root: string;
  /** The ignored paths that the run's own commands made. A rewind has no need of them. */
  readonly #own = new Set<string>();
  #nested: string[] | undefined;
  /** What the output folders held when the latest command started. */
  #outputs = new Map<string, string[]>();

  constructor(root: string) {
    this.#root = root;
  }

  noteStart(tree: Snapshot): void {
    this.#outputs = outputsIn(this.#root, tree);
  }

  /** Takes the tree before and after a command. */
  noteCommand(before: Snapshot, after: Snapshot): void {
    const earlier = [...before.ignored, ...[...this.#outputs.values()].flat()];
    // What has gone from one place may have been moved to another, and is then not new.
    const hasMoved = earlier.some((path) => !this.isOwn(path) && !existsSync(join(this.#root, path)));
    if (hasMoved) return;
    for (const path of after.ignored) if (!isLeftOut(before, path) && !before.entries.has(path)) this.#own.add(path);
    for (const [folder, paths] of outputsIn(this.#root, after)) {
      const known = this.#outputs.get(folder) ?? paths;
      for (const path of paths) if (!known.includes(path)) this.#own.add(path);
    }
  }

  isOwn(path: string): boolean {
    return [path, ...parentsOf(path)].some((each) => this.#own.has(each));
  }

  /** Root-relative. An output folder is named by its entries, so that new ones can be written. */
  in({ entries, ignored }: Snapshot): string[] {
    const files: string[] = [];
    const folders: string[] = [];
    for (const [path, { state }] of entries) {
      const kind = kindOf(state);
      if (kind === 'unsaved') files.push(path);
      if (kind === 'folder') folders.push(path);
    }
    this.#nested ??= folders
      .flatMap((folder) => PRIVATE_FOLDERS.map((name) => `${folder}/${name}`))
      .filter((path) => existsSync(join(this.#root, path)));
    const leftOut = [...ignored]
      .flatMap((path) => this.#outputs.get(path) ?? path)
      .filter((path) => !this.isOwn(path) && kindOf(entries.get(path)?.state ?? '') !== 'file');
    return [...leftOut, ...files, ...this.#nested];
  }
}
