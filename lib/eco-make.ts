/** The adapter for make. It has no sources of its own, so its suites stand in for any language. */

import { join } from 'node:path';
import { BUILD, purposeOfTargets } from './eco-purposes.ts';
import { INSTALLS, RUNS_INLINE_CODE, refuseMatch } from './eco-refusals.ts';
import type { Ecosystem } from './eco-types.ts';
import type { CommandSupport, Validator } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { Runner } from './eco-types-runner.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';

const project: ProjectSupport = {
  landmark: 'makefile',
  scratch: () => ({ settings: [/^Makefile$/] }),
};

/** Any assignment other than NAME=value with a plain value. Make pastes a variable into recipes, which a shell runs. */
const UNSAFE_ASSIGNMENT = /^(?!-|\w+=[\w./,:=+-]*$).*=/s;

function assignmentRefusal(arg: string, validator: Validator): string | undefined {
  const [, name, value = ''] = /^(\w+)=(.*)/.exec(arg) ?? [];
  return name === undefined ? undefined : validator.variableRefusal(name, value);
}

function makeRefusal(args: readonly string[], validator: Validator): string | undefined {
  return (
    refuseMatch(args, /^--ev|^-[bBdeikLnpqrRsStvw]*E/, RUNS_INLINE_CODE) ??
    refuseMatch(args, /^(?:install|uninstall|publish|deploy|release)$/, INSTALLS) ??
    refuseMatch(args, UNSAFE_ASSIGNMENT, 'could put shell code into a recipe. Use NAME=value, with a plain value') ??
    args.map((arg) => assignmentRefusal(arg, validator)).find(Boolean)
  );
}

const commands: CommandSupport = {
  listOrder: 5,
  presets: [{ name: 'make', marker: /^(?:GNUm|[Mm])akefile$/, programs: ['make'] }],
  programs: { make: { purpose: (args) => purposeOfTargets(args, { byDefault: BUILD }), refuse: makeRefusal } },
  runExample: 'make',
  steeringVariables: [/^(?:\w*MAKE\w*|MFLAGS|RM|PREFIX|DESTDIR)$/i],
  droppedVariables: [/^(?:MAKEFLAGS|MAKELEVEL|MFLAGS)$/],
};

const MAKEFILE = /^(?:GNUm|[Mm])akefile$/;
/** What stands before a rule's colon. `:=` is an assignment. */
const TARGET_LIST = /^[\w -]+(?=::?(?![:=]))/gm;
const TEST_RULE = /^(?:test|check)\b.*(?:\n\t.*)+/gm;
const NO_RULE = /^make: \*\*\* No rule to make target ['"`]([\w:-]+)['"](?!, needed)/;

/** The groups are the target, such as `list-test`, and its recipe. */
const TEST_PROGRAM_RULE = /^(\w[\w-]*[-_]tests?) *:(?!=).*((?:\n\t.*)+)/gm;

/** The one test program that the makefile links and leaves to the user to run. Of several, some may need arguments. */
function testProgramIn(text: string): string[] {
  const programs = [...text.matchAll(TEST_PROGRAM_RULE)]
    .filter(([, name, recipe = '']) => recipe.includes(`-o ${name}`) || recipe.includes('-o $@'))
    .map(([, name]) => `make ${name} && ./${name}`);
  return programs.length === 1 ? programs : [];
}

/** `make test` or `make check`; else the one `NAME-test` program that it links. */
function findSuites(place: SuitePlace): string[] {
  const text = place.read('GNUmakefile', 'makefile', 'Makefile');
  const lists = text.match(TARGET_LIST) ?? [];
  const targets = lists.flatMap((list) => list.split(' '));
  const target = ['test', 'check'].find((name) => targets.includes(name));
  return target ? [`make ${target}`] : testProgramIn(text);
}

async function runners(): Promise<Runner[]> {
  const { programNotFound } = await import('./eco-report.ts');
  const { junit } = await import('./eco-report-junit.ts');
  const { printedSummary } = await import('./eco-report-summary.ts');
  /** No tests of its own. It tells when a program is not installed. */
  const make: Runner = {
    name: 'make',
    obstacles: [programNotFound(/make\S*/), { missing: 'script', pattern: NO_RULE }],
  };
  return [make, junit, printedSummary];
}

const tests: TestSupport = {
  files: { source: [], manifest: [/^Makefile$/], setup: [MAKEFILE] },
  suites: { find: findSuites, markers: [MAKEFILE] },
  runners,
  mentions: { withArguments: ['make'], alone: ['make'] },
  scripts: {
    file: 'Makefile',
    program: /make$/,
    forTests: (folder) => textOf(join(folder, 'Makefile')).match(TEST_RULE) ?? [],
  },
};

export const make: Ecosystem = { name: 'make', project, commands, tests };
