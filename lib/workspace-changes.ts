/** A workspace that logs each path's net change since the run began. */
import type { Log } from './core-event.ts';
import { countChanges } from './edit-diff.ts';
import { touchedBy, type Workspace } from './workspace-files.ts';
import type { Place } from './workspace-path.ts';

export function trackChanges(inner: Workspace, log: Log): Workspace {
  const originals = new Map<string, Buffer | null>();

  /** `null` when absent. What has no lines to count, such as a link or a huge file, reads as empty. */
  function content(place: Place): Buffer | null {
    const state = inner.state(place);
    if (!state) return null;
    const bytes = state.kind === 'file' ? inner.read(place) : undefined;
    return bytes?.ok ? bytes.value : Buffer.alloc(0);
  }

  return {
    ...inner,
    async apply(ops) {
      const places = touchedBy(ops);
      for (const place of places) if (!originals.has(place.path)) originals.set(place.path, content(place));
      const applied = await inner.apply(ops);
      if (!applied.ok) return applied;
      for (const place of places) {
        const [before, after] = [originals.get(place.path) ?? null, content(place)];
        const same = before && after ? before.equals(after) : before === after;
        const kind = same ? 'reverted' : !before ? 'created' : !after ? 'deleted' : 'modified';
        log.add({ type: 'change', path: place.path, kind, ...countChanges(before, after) });
      }
      return applied;
    },
  };
}
