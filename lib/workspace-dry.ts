/** A workspace whose changes stay in memory, so that a dry run can build on its own edits. */
import { fail, ok } from './core-result.ts';
import type { FileOp, Workspace } from './workspace-files.ts';
import { pageBytes } from './workspace-page.ts';

export function dryWorkspace(disk: Workspace): Workspace {
  /** `null` marks a deleted file. */
  const overlay = new Map<string, { bytes: Buffer; version: number } | null>();
  let version = 0;

  const read: Workspace['read'] = (place) => {
    const entry = overlay.get(place.path);
    if (entry === undefined) return disk.read(place);
    return entry ? ok(entry.bytes) : fail('missing', 'does not exist');
  };

  function apply(op: FileOp): void {
    if (op.action === 'move') {
      const moved = read(op.place);
      overlay.set(op.to.path, { bytes: moved.ok ? moved.value : Buffer.alloc(0), version: ++version });
    }
    overlay.set(op.place.path, op.action === 'write' ? { bytes: op.bytes, version: ++version } : null);
  }

  return {
    read,
    state(place) {
      const entry = overlay.get(place.path);
      if (entry === undefined) return disk.state(place);
      return entry ? { kind: 'file', mode: 0o644, stamp: `dry:${entry.version}` } : undefined;
    },
    page(place, request) {
      if (!overlay.has(place.path)) return disk.page(place, request);
      const bytes = read(place);
      return bytes.ok ? pageBytes(bytes.value, request) : bytes;
    },
    async apply(ops) {
      ops.forEach(apply);
      return ok(undefined);
    },
  };
}
