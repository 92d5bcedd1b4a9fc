/** The adapter for C and C++ projects that CMake builds and CTest tests. */
import { basename } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { BUILD, LOOK, purposeOfTargets, SCRIPT, TEST } from './eco-purposes.ts';
import { INSTALLS, refuseMatch, STARTS_OTHER_CODE } from './eco-refusals.ts';
import type { Ecosystem } from './eco-types.ts';
import type { CommandSupport, Purpose } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';

/** The suite's own build folder, so that the user's keeps its settings. It lasts as long as the run. */
const BUILD_FOLDER = '.acuvo-build';

const scratch: ScratchSupport = {
  placeIgnored(copy, path, has) {
    if (!has('CMakeCache.txt')) return false;
    if (basename(path) !== BUILD_FOLDER)
      copy.doubts.add(`${path} builds the live tree, so it was left out of the copy.`);
    return true;
  },
  settings: [/^CMakeLists\.txt$/, /^CMake(?:User)?Presets\.json$/],
};

const project: ProjectSupport = {
  generated: {
    caches: [BUILD_FOLDER, 'CMakeFiles'],
    bulky: [/^cmake-build-/],
    buildTrees: [/^cmake-build-/],
    rebuildable: [/\.(?:o|a|so)$/],
    byproducts: [/\.(?:o|a|so|d|obj)$/],
  },
  landmark: 'cmakelists.txt',
  scratch: () => scratch,
  source: async () => (await import('./eco-cmake-source.ts')).source,
};

const CMAKE_CODE_OPTIONS = [
  /^-E/, // runs any command
  /^(?:-C|--toolchain)/, // load a script ahead of the project
  /^--(?:open)?$/, // start an editor, or hand options to the build tool
];
const INSTALL_TARGET = /^(?:--install|(?:--target=|-t)?(?:install(?:\/\w+)?|uninstall))$/;
/** CMake pastes a value into the commands that a shell runs. */
const PLAIN_DEFINITION = /^\w+(?::\w+)?=[\w./,:=+-]*$/;
const STEERING_DEFINITIONS = [
  // Most of CMake's own variables name a program, its options, or a script to load.
  /^CMAKE_(?!(?:BUILD_TYPE|(?:C|CXX)_STANDARD|EXPORT_COMPILE_COMMANDS|VERBOSE_MAKEFILE|POLICY_\w+)\b)/,
  /^\w*(?:EXECUTABLE|COMMAND|PROGRAM|LAUNCHER|COMPILER)\b/i,
];
const CTEST_CODE_OPTIONS = [
  /^(?:-S|--script)/, // a script of commands
  /^--(?:build-(?!config\b)|test-command|launch|overwrite)/, // name a program to start
];
/** A dashboard's steps update the sources, and send the results to a server. */
const CTEST_DASHBOARD = /^(?:-[DMT]|--(?:dashboard|test-model|test-action|extra-submit))/;

function cmakeRefusal(args: readonly string[]): string | undefined {
  const definitions = args.flatMap((arg, index) =>
    args[index - 1] === '-D' ? arg : (/^-D=?(.+)/s.exec(arg)?.[1] ?? []),
  );
  const notPlain = definitions.filter((definition) => !PLAIN_DEFINITION.test(definition));
  return (
    refuseMatch(args, CMAKE_CODE_OPTIONS, STARTS_OTHER_CODE) ??
    refuseMatch(args, INSTALL_TARGET, INSTALLS) ??
    refuseMatch(notPlain, /^/, 'could put shell code into the build. Use -DNAME=value, with a plain value') ??
    refuseMatch(definitions, STEERING_DEFINITIONS, STARTS_OTHER_CODE)
  );
}

function cmakePurpose(args: readonly string[]): Purpose {
  if (args.some((arg) => /^(?:-N|-E|--help-.*|--list-presets.*)$/.test(arg))) return LOOK;
  if (args.some((arg) => /^(?:-P|--workflow$)/.test(arg))) return SCRIPT;
  const start = args.findIndex((arg) => arg === '--target' || arg === '-t');
  if (start === -1) return BUILD;
  const after = args.slice(start + 1);
  const end = after.findIndex((arg) => arg.startsWith('-'));
  const purpose = purposeOfTargets(end === -1 ? after : after.slice(0, end), { byDefault: BUILD });
  // Any other target is a program or a library, and one called `tests` is only compiled.
  const runsTests = after.includes('test') || after.includes('check');
  return purpose.kind === 'look' || runsTests ? purpose : BUILD;
}

const commands: CommandSupport = {
  presets: [{ name: 'cmake', marker: /^CMakeLists\.txt$/, programs: ['cmake', 'ctest'] }],
  programs: {
    cmake: { purpose: cmakePurpose, refuse: cmakeRefusal },
    ctest: {
      purpose: (args) => (args.some((arg) => /^(?:-N|--show-only.*|--print-labels)$/.test(arg)) ? LOOK : TEST),
      refuse: (args) =>
        refuseMatch(args, CTEST_CODE_OPTIONS, STARTS_OTHER_CODE) ?? refuseMatch(args, CTEST_DASHBOARD, INSTALLS),
      verboseV: true,
    },
  },
  steeringVariables: [/^CTEST_(?!OUTPUT_ON_FAILURE$|PARALLEL_LEVEL$)\w+$/i, /^(?:C|CXX|CPP|LD)FLAGS$/i],
};

const CMAKE_FILE = /(?:^|\/)CMakeLists\.txt$|\.cmake$/;
const DECLARES_PROJECT = /^\s*project\s*\(/im;
const ENABLES_TESTS = /^\s*(?:enable_testing\s*\(|include\s*\(\s*CTest\b)/im;
const BORROWED_CODE = /(?:^|\/)(?:deps|third[-_]?party|3rdparty|extern(?:al)?|subprojects)\//i;
/** With one of these beside it, CMake is a step of some other tool's build. */
const OTHER_BUILDS = ['package.json', 'pyproject.toml', 'setup.py', 'Cargo.toml', 'build.gradle', 'build.gradle.kts'];
/** The groups are the option's name and its default. */
const OPTION = /^\s*option\s*\(\s*(\w+)\s+"[^"]*"\s*([^\s)]*)/gim;
/** A variable that is only asked about, as in `if(ENABLE_TESTS)`, is a switch too. */
const CONDITION = /^\s*if\s*\(\s*(?:\$\{)?(\w+)\}?\s*\)/gim;
const DECLARATION = /^\s*(?:set|\w*option)\s*\(\s*(\w+)/gim;
const DECLARES_TESTS = /^[^#\n]*(?:add_tests?|_discover_tests)\s*\(/im;
const TEST_SWITCHES = [
  /^(?:\w+_)?(?:BUILD|ENABLE|WITH)_?(?:UNIT_?)?TEST(?:S|ING)?$/i,
  /^(?!(?:NO|SKIP|DISABLE|WITHOUT|INSTALL)_)[a-z\d]+_TEST(?:S|ING)?$/i,
];

/** Many projects build their tests only when asked. A default that is a variable is the project's to work out. */
function testSwitches(text: string): string[] {
  const off = [...text.matchAll(OPTION)].filter(([, , value = '']) => /^(?:OFF|FALSE|NO|0|)$/i.test(value));
  // include(CTest) declares BUILD_TESTING, as on.
  const declared = ['BUILD_TESTING', ...Array.from(text.matchAll(DECLARATION), ([, name]) => name)];
  const undeclared = [...text.matchAll(CONDITION)].filter(([, name]) => !declared.includes(name));
  const names = [...off, ...undeclared].map(([, name = '']) => name).filter((name) => matchesAny(name, TEST_SWITCHES));
  return [...new Set(names)].map((name) => `-D${name}=ON`);
}

/**
 * `cmake`, `cmake --build` and `ctest`; with no tests, the first two. It needs CMake 3.20. Switches such as
 * `ENABLE_TESTS` are turned on.
 */
function findSuites(place: SuitePlace): string[] {
  const inWorkspace = place.upwards.filter(({ path }) => path.startsWith(place.root));
  const top = inWorkspace.findLast((folder) => DECLARES_PROJECT.test(folder.read('CMakeLists.txt')));
  if (top?.path !== place.path || BORROWED_CODE.test(`${place.path.slice(place.root.length)}/`)) return [];
  const ownFiles = place.filesMatching(CMAKE_FILE).filter((file) => !BORROWED_CODE.test(file));
  const configure = [`cmake -S . -B ${BUILD_FOLDER}`, ...testSwitches(place.read('CMakeLists.txt'))].join(' ');
  const build = `${configure} && cmake --build ${BUILD_FOLDER}`;
  const text = place.read(...ownFiles);
  const ctest = `${build} && ctest --test-dir ${BUILD_FOLDER} --output-on-failure`;
  if (ENABLES_TESTS.test(text)) return [DECLARES_TESTS.test(text) ? ctest : `${ctest} --no-tests=ignore`];
  const makeRunsTests = /^(?:test|check) *:/m.test(place.read('GNUmakefile', 'makefile', 'Makefile'));
  const isPartOfOtherBuild = place.path !== place.root || place.has(...OTHER_BUILDS);
  return makeRunsTests || isPartOfOtherBuild ? [] : [build];
}

const tests: TestSupport = {
  files: {
    source: [/\.(?:c|cc|cpp|cxx|c\+\+|cppm|ixx|cu)$/i, /\.(?:h|hh|hpp|hxx|h\+\+|cuh|inl|ipp|tpp)$/i],
    manifest: [/^CMakeLists\.txt$/, /\.cmake$/],
    test: [/(?:Tests?|[-_]unittests?)\.(?:c|cc|cpp|cxx)$/],
    setup: [/^CMake(?:User)?Presets\.json$/, /^CTest(?:Config|Custom)\.cmake$/],
  },
  suites: { find: findSuites, markers: [/^CMakeLists\.txt$/], alsoCovers: [CMAKE_FILE] },
  async runners() {
    const { runners } = await import('./eco-cmake-runners.ts');
    return runners(BUILD_FOLDER);
  },
  patterns: {
    testImport: [/^#include [<"](?:gtest\/gtest\.h|catch2\/|doctest\/)/m],
    noTests: [/^No tests were found!!!/m],
    buildsWithoutTests: [/\bctest\b.* --no-tests=ignore/],
  },
  mentions: { withArguments: ['cmake', 'ctest'], alone: ['ctest'] },
};

export const cmake: Ecosystem = { name: 'cmake', project, commands, tests };
