/** Says what a command is for from its words alone. The run's exit code rests on this, so doubt never makes a `test`. */
import { basename } from 'node:path';
import { programFor } from './command-table.ts';
import { matchesAny } from './core-glob.ts';
import { asksToFix, LOOK, purposeOfFile, REWRITE, SCRIPT } from './eco-purposes.ts';
import type { Program, Purpose } from './eco-types-commands.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { programSpelling } from './sys-platform-programs.ts';

/** With one of these, a program answers a question and does none of its work. */
const QUESTIONS = [
  /^(?:--version|--help|-h)$/,
  /^--?(?:list|listTests|list-tests|collect-only|co|fixtures|markers)(?:=|$)/, // lists its tests
  /^--?(?:setup-only|setup-plan|dry-run)(?:=|$)/, // shows what it would do
  /^--?(?:showConfig|print-config)(?:=|$)/, // shows its settings
];

function purposeOfCommonOptions(args: readonly string[], program: Program | undefined): Purpose | undefined {
  const judges = program?.judgesCommonOptions;
  if (judges === true || judges?.(args)) return undefined;
  const asksVersion = args.length === 1 && (args[0] === '-V' || (args[0] === '-v' && !program?.verboseV));
  if (asksVersion || args.some((arg) => matchesAny(arg, QUESTIONS))) return LOOK;
  return asksToFix(args) ? REWRITE : undefined;
}

export function purposeOf([typed = '', ...args]: readonly string[]): Purpose {
  const path = withSlashes(typed);
  const name = basename(programSpelling(path));
  if (name === '') return LOOK;
  const program = programFor(name);
  const known = purposeOfCommonOptions(args, program) ?? program?.purpose(args, purposeOf);
  return known ?? (path.includes('/') ? purposeOfFile(path) : SCRIPT);
}
