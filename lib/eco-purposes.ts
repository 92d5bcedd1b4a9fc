/** Conventions that tell what a command is for in any ecosystem, and the rows that many programs share. */
import type { CommandKind } from './core-check.ts';
import type { Program, Purpose } from './eco-types-commands.ts';

export const LOOK: Purpose = { kind: 'look' };
export const TEST: Purpose = { kind: 'test' };
export const BUILD: Purpose = { kind: 'build' };
export const LINT: Purpose = { kind: 'lint' };
export const SCRIPT: Purpose = { kind: 'script' };
export const REWRITE: Purpose = { kind: 'script', rewrites: true };

const FIX_OPTION = /^(?:--fix(?:-only)?|--write|--apply(?:-unsafe)?|--auto-?correct(?:-all)?)$/;
const CHECK_OPTION = /^(?:--check(?:-only)?|check|--list-different|--diff)$/;

/** The arguments that are not options. */
export function operandsOf(args: readonly string[]): string[] {
  return args.filter((arg) => !arg.startsWith('-'));
}

/** The values given to an option. Its pattern captures one that is attached; otherwise the next argument is the value. */
export function valuesOf(option: RegExp, args: readonly string[]): string[] {
  return args.flatMap((arg, index) => {
    const match = option.exec(arg);
    return match ? [match[1] ?? args[index + 1] ?? ''] : [];
  });
}

export function asksToFix(args: readonly string[]): boolean {
  return args.some((arg) => FIX_OPTION.test(arg));
}

/** For a formatter that rewrites files unless it is told only to check them. */
export function formatterPurpose(args: readonly string[]): Purpose {
  return args.some((arg) => CHECK_OPTION.test(arg)) ? LINT : REWRITE;
}

/** What a script, target or task of this name is for by convention, where there is one. */
export function kindOfName(name: string): CommandKind | undefined {
  const words = name.split(/[^A-Za-z0-9]+|(?=[A-Z])/).map((word) => word.toLowerCase());
  const first = words[0] ?? '';
  const hasAny = (...wanted: string[]): boolean => words.some((word) => wanted.includes(word));
  if (hasAny('fix', 'write', 'watch', 'update', 'apply')) return 'script';
  if (first === 'test' && words.length === 2 && hasAny('types', 'typecheck', 'tsc')) return 'lint';
  if (/^(?:tests?|specs?|unit|e2e)$/.test(first)) return 'test';
  if (/^(?:build|compile|bundle|assemble|package)$/.test(first)) return 'build';
  if (hasAny('lint', 'typecheck', 'vet', 'clippy', 'checkstyle')) return 'lint';
  if (hasAny('check') && hasAny('type', 'types', 'format', 'fmt', 'style', 'spotless')) return 'lint';
  return undefined;
}

/** What several commands amount to when all must pass. One with side effects makes the whole unsafe to repeat. */
export function combinePurposes(purposes: readonly Purpose[]): Purpose {
  const rewriting = purposes.find((purpose) => purpose.rewrites);
  if (rewriting) return rewriting;
  for (const kind of ['script', 'test', 'build', 'lint']) {
    const found = purposes.findLast((purpose) => purpose.kind === kind);
    if (found) return found;
  }
  return LOOK;
}

const INTERPRETED_FILE = /\.(?:[cm]?[jt]sx?|py|rb|sh)$/;
const DIRECTLY_IN_TEST_FOLDER = /(?:^|\/)(?:tests?|__tests__)\/[^/]+\.(?:[cm]?[jt]sx?|py|rb)$/;
const CALLED_A_TEST = /(?:^|\/)(?:run[-_]?)?tests?[-_.][^/]*$|[-_.](?:test|spec)\.\w+$/;

/** For an interpreter that is given this file. A fixture or a helper belongs to the tests, but running it tests nothing. */
export function purposeOfFile(file: string | undefined): Purpose {
  if (file === undefined) return LOOK;
  const namedAsTests = INTERPRETED_FILE.test(file) && CALLED_A_TEST.test(file);
  return { kind: namedAsTests || DIRECTLY_IN_TEST_FOLDER.test(file) ? 'test' : 'script', file };
}

/** For a program or script that is run by its path, such as `build/calc_test`, `./xmltest` or `scripts/check.sh`. */
export const isNamedAsCheck = (path: string): boolean =>
  /(?:^|[/_.-])(?:tests?|checks?|specs?|lint)(?:[_.-][^/]*)?$/i.test(path) || /tests?$/i.test(path);

/** Options of the build tools whose value is the next argument, and so no target. */
const TARGET_TOOL_VALUE = /^(?:-[CfjpPx]|-pl|--(?:tests|directory|file|exclude-task))$/;
const TARGET_TOOL_QUESTION = /^(?:-n|-v|-T|--just-print|--tasks)$/;

function targetsIn(args: readonly string[]): string[] {
  return args.filter((arg, index) => {
    const previous = args[index - 1] ?? '';
    // The number after -j may be left out.
    const isValue = previous === '-j' ? /^\d+$/.test(arg) : TARGET_TOOL_VALUE.test(previous);
    return /^[^-=][^=]*$/.test(arg) && !isValue;
  });
}

function kindOfTarget(name: string): CommandKind {
  if (/^(?:clean|help|tasks|routes|dependencies|dependency:.*|help:.*)$/.test(name)) return 'look';
  if (/^(?:all|classes|jar|test-compile|testClasses)$/.test(name)) return 'build';
  if (/^(?:check|verify|[a-z]+Test)$/.test(name)) return 'test';
  return kindOfName(name) ?? 'script';
}

function skipsTests(args: readonly string[]): boolean {
  const byProperty = args.some((arg) => /^-D(?:skipTests|maven\.test\.skip)(?:=true)?$/.test(arg));
  return byProperty || args.some((arg, index) => arg === '-x' && args[index + 1] === 'test');
}

interface TargetTool {
  /** What it does when it is given no target. */
  byDefault: Purpose;
  /** The part of a target that says what it is for. */
  nameOf?(target: string): string;
}

/** For a build tool whose arguments are targets or tasks. */
export function purposeOfTargets(args: readonly string[], tool: TargetTool): Purpose {
  if (args.some((arg) => TARGET_TOOL_QUESTION.test(arg))) return LOOK;
  const targets = targetsIn(args);
  if (targets.length === 0) return tool.byDefault;
  const kinds = targets.map((target) => kindOfTarget(tool.nameOf?.(target) ?? target));
  return combinePurposes(kinds.map((kind) => (kind === 'test' && skipsTests(args) ? BUILD : { kind })));
}

/** What the subcommand, or the name after `run`, is for by convention. */
export function kindOfSubcommand(args: readonly string[]): CommandKind | undefined {
  const [first, second] = operandsOf(args);
  return kindOfName((first === 'run' ? second : first) ?? '');
}

export const TEST_RUNNER: Program = {
  purpose: (args) => (/^(?:list|install|init)$/.test(operandsOf(args)[0] ?? '') ? LOOK : TEST),
};
export const COMPILER: Program = { purpose: () => BUILD };
export const LINTER: Program = { purpose: () => LINT };
export const FORMATTER: Program = { purpose: formatterPurpose };
export const TASK_RUNNER: Program = { purpose: (args) => purposeOfTargets(args, { byDefault: LOOK }) };
export const FRAMEWORK: Program = { purpose: (args) => ({ kind: kindOfSubcommand(args) ?? 'script' }) };
/** Its exit code says nothing about the work, even where it changes files. */
export const UTILITY: Program = { purpose: () => LOOK, judgesCommonOptions: true };

/** The same row for each of these names, which are separated by spaces. */
export function rowsFor(names: string, program: Program): Record<string, Program> {
  return Object.fromEntries(names.split(' ').map((name) => [name, program]));
}
