/** Examines a run's work, and makes sure that the findings are about the tree as it stands when they are logged. */
import type { CommandSettings } from './command-settings.ts';
import { allOf } from './core-event.ts';
import type { FileVersions } from './core-file-version.ts';
import { listed } from './core-text.ts';
import { isCode, isDocumentation } from './eco-files.ts';
import { openBaseline } from './verdict-baseline.ts';
import { unproven } from './verdict-case.ts';
import { type ChangedPath, changedPaths } from './verdict-changes.ts';
import type { Examination } from './verdict-conclude.ts';
import { openCopies } from './verdict-copies.ts';
import type { Rules } from './verdict-criteria.ts';
import { examine } from './verdict-examine.ts';
import { openSettler } from './verdict-settle.ts';

/** The code among `judged` that is no longer as it was. */
function movedSince(judged: readonly ChangedPath[], now: readonly ChangedPath[]): string[] {
  const nowByPath = new Map(now.map(({ path, after }) => [path, after]));
  const hasMoved = ({ path, after }: ChangedPath): boolean => {
    const current = nowByPath.get(path);
    return current && after ? !current.equals(after) : current !== after;
  };
  return judged.filter(hasMoved).flatMap(({ path }) => (isCode(path) ? [path] : []));
}

/** Each call examines the work as it then stands, and logs what it found. `originals` also logs others' changes. */
export function createExaminer(
  settings: CommandSettings,
  rules: Rules,
  originals: () => Promise<FileVersions>,
): () => Promise<Examination> {
  const { log, policy, signal } = settings;
  const copies = openCopies(settings);
  const baseline = openBaseline(settings, copies);
  const settler = openSettler(settings, rules.knownFailures);
  const look = async (): Promise<ChangedPath[]> => changedPaths(policy.paths.root, await originals());

  /** A pass on a tree that moved meanwhile is tried once more. `movedBefore` is what moved in the first try. */
  async function examineUntilStill(changed: ChangedPath[], movedBefore?: readonly string[]): Promise<Examination> {
    const logged = log.events.length;
    const examination = await examine({ settings, rules, settler, copies, baseline, changed });
    const { reasons, waived, proof, notes } = examination.findings;
    if (reasons.length > 0 || proof.length === 0 || signal.aborted) return examination;

    const now = await look();
    const moved = movedSince(changed, now);
    const outside = allOf(log.events.slice(logged), 'outside').flatMap(({ paths }) => paths);
    const others = outside.filter((path) => !isDocumentation(path));
    if (moved.length + others.length === 0) return examination;
    if (!movedBefore) {
      if (moved.length > 0) log.add({ type: 'outside', paths: moved });
      return examineUntilStill(now, moved);
    }
    // What changes in both tries is written by the checks themselves, as a file with the build's time is.
    const unexplained = moved.filter((path) => !movedBefore.includes(path));
    if (unexplained.length === 0) notes.push(`Changed while the checks ran: ${listed([...moved, ...others])}.`);
    else {
      const list = rules.waived.includes('tree-changed') ? waived : reasons;
      list?.push(unproven('tree-changed', `${listed(unexplained)} changed while the checks ran. Verify again.`));
    }
    return examination;
  }

  return async () => {
    const examination = await examineUntilStill(await look());
    log.add({ type: 'findings', ...examination.findings });
    return examination;
  };
}
