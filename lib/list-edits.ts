/**
 * Keeps what a task has changed in its copy, in `<key>.edits/`, since the copy outlives neither a kill nor a reboot.
 * Everything here throws what the system throws.
 */
import { existsSync, lstatSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { isPlainPath } from './checkpoint-settle.ts';
import type { RunEvent } from './core-event.ts';
import { type FileVersion, type FileVersions, MAX_FILE_BYTES } from './core-file-version.ts';
import { hashBytes } from './git-hash.ts';
import type { ListStore } from './list-store.ts';
import { readBytes, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';
import { isPresent } from './workspace-path.ts';

/** `null` for a path that was deleted. A blob is a file in the same folder, named by its hash. */
type SavedFile = { blob: string; mode: number } | { target: string } | null;

interface EditsRecord {
  files: [path: string, saved: SavedFile][];
  /** The id of the last tool call whose changes are among them. */
  lastCall: string | null;
}

/** Changes are saved at these events, so never half of a tool call's. */
const SAVE_POINTS: readonly RunEvent['type'][] = ['tool-result', 'round', 'findings', 'stop'];

/** What is at the path now. A file's bytes are read at once, and a folder counts as nothing. */
export function versionAt(root: string, path: string): FileVersion {
  const absolute = join(root, path);
  const stats = isPresent(absolute) ? lstatSync(absolute) : undefined;
  if (stats?.isSymbolicLink()) return { kind: 'link', target: readlinkSync(absolute) };
  if (!stats?.isFile()) return null;
  const bytes = readBytes(absolute, MAX_FILE_BYTES);
  return { kind: 'file', mode: stats.mode & 0o777, read: () => bytes };
}

export class SavedEdits {
  /** Every path that the task has changed, in any of its runs. */
  readonly paths: Set<string>;
  readonly #store: ListStore;
  readonly #name: string;
  readonly #files: Map<string, SavedFile>;
  readonly #unsaved = new Set<string>();
  #lastCall: string | null;

  constructor(store: ListStore, key: string) {
    this.#store = store;
    this.#name = `${key}.edits`;
    const record = store.read<EditsRecord>(`${this.#name}/edits.json`, 'files');
    this.#files = new Map(record?.files.filter(([path]) => isPlainPath(path)));
    this.#lastCall = record?.lastCall ?? null;
    this.paths = new Set(this.#files.keys());
  }

  holdsChangesOf(callId: string): boolean {
    return callId === this.#lastCall;
  }

  #versionOf(saved: SavedFile): FileVersion {
    if (!saved) return null;
    if ('target' in saved) return { kind: 'link', target: saved.target };
    const blob = join(this.#store.folder, this.#name, saved.blob.replace(/\W/g, ''));
    return { kind: 'file', mode: saved.mode, read: () => readBytes(blob, MAX_FILE_BYTES) };
  }

  /** Removals come first, so that a file and a folder can change places. */
  versions(): FileVersions {
    const files = [...this.#files].sort(([, a], [, b]) => Number(a !== null) - Number(b !== null));
    return new Map(files.map(([path, saved]) => [path, this.#versionOf(saved)]));
  }

  /** `undefined` for a file that is too large or cannot be read. */
  #keep(version: FileVersion, folder: string): SavedFile | undefined {
    if (version?.kind !== 'file') return version && { target: version.target };
    const bytes = version.read();
    if (!bytes.ok) return undefined;
    const blob = hashBytes(bytes.value);
    if (!existsSync(join(folder, blob))) writeAtomic(join(folder, blob), bytes.value, { durable: true, mode: 0o600 });
    return { blob, mode: version.mode };
  }

  /** Must hear each event of the run in the copy at `root`, before the session does. */
  note(root: string, event: RunEvent): void {
    if (event.type === 'change') {
      this.paths.add(event.path);
      this.#unsaved.add(event.path);
    }
    if (this.#unsaved.size === 0 || !SAVE_POINTS.includes(event.type)) return;
    const folder = this.#store.place(this.#name);
    makeFolders(folder, 0o700);
    for (const path of this.#unsaved) {
      const saved = this.#keep(versionAt(root, path), folder);
      if (saved !== undefined) this.#files.set(path, saved);
    }
    this.#unsaved.clear();
    if (event.type === 'tool-result') this.#lastCall = event.callId;
    const record: EditsRecord = { files: [...this.#files], lastCall: this.#lastCall };
    this.#store.write(`${this.#name}/edits.json`, record);
  }

  remove(): void {
    this.#store.remove(this.#name);
  }
}
