/** A workspace whose changes stay in memory, so that a dry run can build on its own edits. */
import type { EventOf, Log } from './core-event.ts';
import { fail, ok } from './core-result.ts';
import { type FileOp, touchedBy, type Workspace } from './workspace-files.ts';
import { pageBytes } from './workspace-page.ts';
import type { Place } from './workspace-path.ts';

/** `null` when absent. What has no lines to count, such as a link or a huge file, reads as empty. */
function contentIn(workspace: Workspace, place: Place): Buffer | null {
  const state = workspace.state(place);
  if (!state) return null;
  const bytes = state.kind === 'file' ? workspace.read(place) : undefined;
  return bytes?.ok ? bytes.value : Buffer.alloc(0);
}

function kindOfChange(before: Buffer | null, after: Buffer | null): EventOf<'change'>['kind'] {
  if (!before) return after ? 'created' : 'reverted';
  if (!after) return 'deleted';
  return before.equals(after) ? 'reverted' : 'modified';
}

export function dryWorkspace(disk: Workspace, log: Log): Workspace {
  /** `null` marks a deleted file. */
  const overlay = new Map<string, { bytes: Buffer; stamp: string } | null>();
  let version = 0;

  function put(place: Place, bytes: Buffer | null): void {
    version++;
    overlay.set(place.path, bytes && { bytes, stamp: `dry:${version}` });
  }

  function pretend(op: FileOp): void {
    if (op.action === 'move') put(op.to, contentIn(dry, op.place));
    put(op.place, op.action === 'write' ? op.bytes : null);
  }

  const dry: Workspace = {
    read(place) {
      const entry = overlay.get(place.path);
      if (entry === undefined) return disk.read(place);
      return entry ? ok(entry.bytes) : fail('missing', 'does not exist');
    },
    state(place) {
      const entry = overlay.get(place.path);
      if (entry === undefined) return disk.state(place);
      return entry ? { kind: 'file', mode: 0o644, stamp: entry.stamp } : undefined;
    },
    page(place, request) {
      if (!overlay.has(place.path)) return disk.page(place, request);
      const bytes = dry.read(place);
      return bytes.ok ? pageBytes(bytes.value, request, place.path) : bytes;
    },
    async apply(ops) {
      const { countChanges } = await import('./edit-diff.ts');
      ops.forEach(pretend);
      for (const place of touchedBy(ops)) {
        const before = contentIn(disk, place);
        const after = contentIn(dry, place);
        const kind = kindOfChange(before, after);
        log.add({ type: 'change', path: place.path, kind, source: 'tool', ...countChanges(before, after) });
      }
      return ok(undefined);
    },
  };
  return dry;
}
