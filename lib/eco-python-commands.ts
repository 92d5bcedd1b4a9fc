/** The Python adapter: which of its programs may run, and what they are for. */

import { existsSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import type { Env } from './core-env.ts';
import { fail } from './core-result.ts';
import {
  COMPILER,
  FORMATTER,
  FRAMEWORK,
  formatterPurpose,
  LINT,
  LINTER,
  LOOK,
  operandsOf,
  purposeOfFile,
  rowsFor,
  TEST_RUNNER,
  UTILITY,
} from './eco-purposes.ts';
import { admitManager, PROJECT_MANAGER, uvVariables } from './eco-python-managers.ts';
import { activeVirtualenv, isInProjectVirtualenv, readActivation, virtualenvOf } from './eco-python-virtualenv.ts';
import { INSTALLS, RUNS_INLINE_CODE, refuseMatch, STARTS_OTHER_CODE } from './eco-refusals.ts';
import type {
  Admission,
  CommandEnvironment,
  CommandStart,
  CommandSupport,
  Program,
  Purpose,
  PurposeOf,
  Validator,
} from './eco-types-commands.ts';
import { SYSTEM } from './sys-platform.ts';

interface PythonCall {
  /** The interpreter's own. */
  options: readonly string[];
  /** What `-m` names. */
  module?: string;
  /** The module's arguments, or a file and its arguments. */
  rest: readonly string[];
}

/** Short options can be run together, as in `-Bm`, so the patterns pass over those that take no value. */
function readPythonCall(args: readonly string[]): PythonCall {
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    const options = args.slice(0, index);
    const attachedModule = /^-[bBdEiIOPqsSuvx]*m(.*)$/s.exec(arg)?.[1];
    if (attachedModule) return { options, module: attachedModule, rest: args.slice(index + 1) };
    if (attachedModule === '') return { options, module: args[index + 1] ?? '', rest: args.slice(index + 2) };
    if (!arg.startsWith('-')) return { options, rest: args.slice(index) };
    const takesValue = /^(?:-[bBdEiIOPqsSuvx]*[WX]|--check-hash-based-pycs)$/.test(arg);
    if (takesValue) index++;
  }
  return { options: args, rest: [] };
}

/** What `-m` may name, beside the project's own modules. */
const ALLOWED_MODULES = [
  ...['pytest', 'unittest', 'doctest', 'mypy', 'ruff', 'black', 'flake8', 'isort', 'pylint', 'pyflakes', 'pyright'],
  ...['coverage', 'compileall', 'py_compile', 'json.tool', 'django', 'flask', 'uvicorn'],
];
/** Programs of other tables that are also published as Python modules. */
const FOREIGN_MODULES = ['playwright', 'cmake', 'ninja'];

function isProjectModule(module: string, cwd: string): boolean {
  const stem = module.replaceAll('.', '/');
  const files = ['.', 'src', 'lib'].flatMap((top) => [`${top}/${stem}.py`, `${top}/${stem}/__main__.py`]);
  return /^\w[\w.]*$/.test(module) && files.some((file) => existsSync(resolve(cwd, file)));
}

function moduleRefusal(module: string, args: readonly string[], validator: Validator): string | undefined {
  if (module === 'pip' && /^(?:list|show|freeze|check|--version)$/.test(args[0] ?? '')) return undefined;
  if (/^(?:pip|ensurepip|venv|virtualenv|twine|build|uv|poetry|tox)\b/.test(module)) return `\`${module}\` ${INSTALLS}`;
  if (ALLOWED_MODULES.includes(module)) return TOOLS[module]?.refuse?.(args, validator);
  if (isProjectModule(module, validator.cwd)) return undefined;
  return `\`-m ${module}\` is neither a module of this project nor one of ${ALLOWED_MODULES.join(', ')}`;
}

function pythonRefusal(args: readonly string[], validator: Validator): string | undefined {
  const { options, module, rest } = readPythonCall(args);
  const inline = refuseMatch(options, /^-[bBdEIOPqsSuvx]*[ci]/, RUNS_INLINE_CODE);
  if (inline || module === undefined) return inline;
  return moduleRefusal(module, rest, validator);
}

/** Windows' `py` takes a version first, which the project's own Python, started in its place, would not know. */
function admitVersionChoice([first = '', ...rest]: readonly string[], validator: Validator): Admission | undefined {
  if (validator.inScript || !/^-(?:\d|V:)/.test(first)) return undefined;
  if (first === '-3') return validator.admit(['python3', ...rest]);
  return fail('refused', "a version of Python cannot be chosen with an option. Leave it out to run the project's own");
}

function pythonPurpose(args: readonly string[], purposeOf: PurposeOf): Purpose {
  const { options, module, rest } = readPythonCall(args);
  if (options.some((option) => /^(?:-c|-V+|--version|-h|--help)$/.test(option))) return LOOK;
  if (module === undefined) {
    const [file, subcommand] = rest;
    const runsDjangoTests = basename(file ?? '') === 'manage.py' && subcommand === 'test';
    return runsDjangoTests ? { kind: 'test', file } : purposeOfFile(file);
  }
  if (module === 'json.tool') return LOOK;
  if (Object.hasOwn(TOOLS, module) || FOREIGN_MODULES.includes(module)) return purposeOf([module, ...rest]);
  return purposeOfFile(`${module.replaceAll('.', '/')}.py`);
}

function coverageRefusal(args: readonly string[], validator: Validator): string | undefined {
  const index = args.findIndex((arg) => arg === '-m' || arg === '--module');
  if (args[0] !== 'run' || index === -1) return undefined;
  return moduleRefusal(args[index + 1] ?? '', args.slice(index + 2), validator);
}

/** These are judged the same as a program and after `-m`. */
const TOOLS: Readonly<Record<string, Program>> = {
  pytest: {
    ...TEST_RUNNER,
    refuse: (args) => refuseMatch(args, /^--(?:tx|pdbcls)(?:=|$)/, STARTS_OTHER_CODE),
    aliases: ['py.test'],
    verboseV: true,
    whenMissing: 'Try `python3 -m pytest`',
  },
  unittest: { ...TEST_RUNNER, verboseV: true },
  doctest: TEST_RUNNER,
  coverage: {
    purpose: (args, purposeOf) => (args[0] === 'run' ? pythonPurpose(args.slice(1), purposeOf) : LOOK),
    refuse: coverageRefusal,
    judgesCommonOptions: true,
    whenMissing: 'Try `python3 -m coverage`',
  },
  mypy: {
    ...LINTER,
    refuse: (args) => refuseMatch(args, /^--install/, INSTALLS) ?? refuseMatch(args, /^--python-ex/, STARTS_OTHER_CODE),
    verboseV: true,
    whenMissing: 'Try `python3 -m mypy`',
  },
  pylint: {
    ...LINTER,
    refuse: (args) => refuseMatch(args, /^--init-h/, RUNS_INLINE_CODE),
    verboseV: true,
    whenMissing: 'Try `python3 -m pylint`',
  },
  flake8: { ...LINTER, verboseV: true, whenMissing: 'Try `python3 -m flake8`' },
  pyflakes: LINTER,
  pyright: LINTER,
  ruff: {
    purpose: (args) => (operandsOf(args)[0] === 'format' ? formatterPurpose(args) : LINT),
    whenMissing: 'Try `python3 -m ruff`',
  },
  black: { ...FORMATTER, whenMissing: 'Try `python3 -m black`' },
  isort: { ...FORMATTER, whenMissing: 'Try `python3 -m isort`' },
  compileall: COMPILER,
  py_compile: COMPILER,
  django: FRAMEWORK,
  pip: UTILITY,
};

/** A program from another virtualenv makes that one the active one. */
function environment(start: CommandStart): CommandEnvironment {
  const variables = {
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    PYTHONUNBUFFERED: '1',
    // Bytecode is matched to its source by size and whole seconds, so a quick edit of the same length would go unseen.
    PYTHONDONTWRITEBYTECODE: '1',
    ...uvVariables(start),
  };
  const virtualenv = virtualenvOf(start.program) ?? activeVirtualenv(start);
  if (!virtualenv) return { variables };
  // Under Conda's `base`, Poetry passes over VIRTUAL_ENV.
  const conda = start.env.CONDA_DEFAULT_ENV === 'base' ? { CONDA_DEFAULT_ENV: undefined } : {};
  return {
    variables: { ...variables, ...conda, VIRTUAL_ENV: virtualenv, PYTHONHOME: undefined },
    pathFolders: [join(virtualenv, SYSTEM.virtualenv.programs)],
  };
}

/** The same on macOS. */
const uvCache = (env: Env, home: string): string =>
  env.UV_CACHE_DIR || join(env.XDG_CACHE_HOME || join(home, '.cache'), 'uv');

export const commands: CommandSupport = {
  listOrder: 1,
  presets: [
    {
      name: 'python',
      marker: /^(?:pyproject\.toml|setup\.cfg|requirements.*\.txt|Pipfile|(?:pytest|tox)\.ini)$/,
      localMarker: /^.+\.py$/,
      whenMarkedLater: {},
      programs: [
        ...['python3', 'pytest', 'mypy', 'ruff', 'black', 'flake8', 'isort', 'pylint', 'pyright', 'coverage'],
        ...['flask', 'uvicorn'],
      ],
      caches: ({ cache }) => [join(cache, 'pip'), join(cache, 'pylint')],
    },
  ],
  programs: {
    python3: {
      purpose: pythonPurpose,
      refuse: pythonRefusal,
      admit: admitVersionChoice,
      judgesCommonOptions: true,
      aliases: ['python', 'py'],
      versionedNames: /^python3\.\d+$/,
      similarNames: /^python[\d.]*$/,
      // Many machines have only one of the two.
      fallback: 'python',
      windowsNames: ['python', 'python3', 'py'],
      commandForScript: (file) => ['python3', file],
    },
    ...TOOLS,
    ...rowsFor('poetry pipenv', PROJECT_MANAGER),
    uv: { ...PROJECT_MANAGER, caches: ({ env, home }) => [uvCache(env, home)] },
    pip3: UTILITY,
    flask: FRAMEWORK,
    uvicorn: FRAMEWORK,
  },
  alternatives: [
    { programs: /^(?:uv|poetry|pipenv)$/, advice: "Run the tool itself: the project's virtualenv is already active" },
    { programs: /^(?:pip[\d.x]*|conda)$/, advice: `It ${INSTALLS}` },
  ],
  installText: /\bpip3? (?:i|install|add|ci)(?!\S)/,
  steeringVariables: [
    /^PYTHON(?:|STARTUP|HOME|INSPECT|BREAKPOINT|USERBASE|EXECUTABLE)$/i,
    /^(?:PYTEST_(?:ADDOPTS|PLUGINS)|VIRTUAL_ENV|(?:PIP|PYENV|POETRY)_\w+)$/i,
    /^UV_(?!(?:FROZEN|LOCKED|THREADPOOL_SIZE)$)/, // the last is libuv's
  ],
  offlineVariables: { PIP_RETRIES: '0', UV_HTTP_RETRIES: '0' },
  droppedVariables: [/^(?:PYTEST_CURRENT_TEST|PYTHONINSPECT|PYTHONSTARTUP)$/],
  admitByName: admitManager,
  isToolchainCopy: isInProjectVirtualenv,
  readActivation,
  entryFiles: (file) => [file.replace(/\.py$/, '/__main__.py')],
  environment,
  credentials: ({ home }) => [join(home, '.pypirc')],
};
