/** Tells a script that the model wrote from one of the project's, since only the latter may see env and credential files. */
import { basename, resolve } from 'node:path';
import type { CommandStep } from './command-step.ts';
import { allOf, type Log, wholeSession } from './core-event.ts';
import { isCode } from './eco-files.ts';
import { within } from './sys-path.ts';

const withoutEnding = (path: string): string => path.replace(/\.\w+$/, '');

/** A test runner loads the project's settings whoever wrote the test, so a test counts only where it is run as a script. */
export function markModelCode(step: CommandStep, root: string, log: Log): CommandStep {
  const { kind, entry, cwd, argv } = step;
  const pathOf = (word: string): string => within(root, resolve(cwd, word)) ?? '';
  const isRunAsScript =
    kind === 'test' && entry !== undefined && pathOf(argv[1] ?? '') === entry && !/test/.test(basename(argv[0] ?? ''));
  if (kind !== 'script' && !isRunAsScript) return step;
  const created = allOf(wholeSession(log), 'change').flatMap((change) =>
    change.kind === 'created' ? change.path : [],
  );
  // With no entry, an argument may name the file or, with dots, its module.
  const named = argv.slice(1).flatMap((word) => [pathOf(word), pathOf(word.replaceAll('.', '/'))]);
  const isNamed = (path: string): boolean =>
    isCode(path) && (named.includes(path) || named.includes(withoutEnding(path)));
  const isModelCode = entry === undefined ? created.some(isNamed) : created.includes(entry);
  return isModelCode ? { ...step, isModelCode } : step;
}
