/** Leaves a new project runnable: asks once for a manifest and a README if they are missing at the end. */
import { type Log, netChanges } from './core-event.ts';
import { isCode, isManifest, isReadme } from './eco-files.ts';
import type { Hook } from './turn-loop.ts';
import type { Paths } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

export function newProjectHook(paths: Paths, log: Log): Hook {
  let asked = false;
  return {
    beforeFinish() {
      const changes = netChanges(log.events);
      const created = new Set(changes.filter((change) => change.kind === 'created').map((change) => change.path));
      const code = [...created].filter(isCode);
      if (asked || code.length === 0) return undefined;
      const { files } = walkTree(paths.root);
      const older = [...files, ...changes.map((change) => change.path)].filter((path) => !created.has(path));
      if (older.some((path) => isCode(path) || isManifest(path))) return undefined;

      const isPage = code.some((path) => path.endsWith('.html'));
      const missing = [
        ...(isPage || files.some(isManifest) ? [] : ['a manifest (such as package.json or pyproject.toml)']),
        ...(files.some(isReadme) ? [] : ['a README that says how to run it']),
      ];
      if (missing.length === 0) return undefined;
      asked = true;
      return `This new project still needs ${missing.join(' and ')}. Add what is missing, then finish.`;
    },
  };
}
