/** Lists what a rewind could not bring back, so that the seal can keep commands from destroying it. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { isLeftOut, type Snapshot } from './checkpoint-scan.ts';
import { kindOf } from './checkpoint-state.ts';
import { parentsOf } from './sys-path.ts';

/** No scan enters these, at any depth. */
const PRIVATE_FOLDERS = ['.git', '.acuvo'];

export class UnsavedPaths {
  readonly #root: string;
  /** The ignored paths that the run's own commands made. A rewind has no need of them. */
  readonly #own = new Set<string>();
  #nested: string[] | undefined;

  constructor(root: string) {
    this.#root = root;
  }

  /** Takes the tree before and after a command. */
  noteCommand(before: Snapshot, after: Snapshot): void {
    // What has gone from one place may have been moved to another, and is then not new.
    const hasMoved = [...before.ignored].some((path) => !this.#own.has(path) && !existsSync(join(this.#root, path)));
    if (hasMoved) return;
    for (const path of after.ignored) if (!isLeftOut(before, path) && !before.entries.has(path)) this.#own.add(path);
  }

  isOwn(path: string): boolean {
    return [path, ...parentsOf(path)].some((each) => this.#own.has(each));
  }

  /** Root-relative. */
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
    const leftOut = [...ignored].filter(
      (path) => !this.#own.has(path) && kindOf(entries.get(path)?.state ?? '') !== 'file',
    );
    return [...leftOut, ...files, ...this.#nested];
  }
}
