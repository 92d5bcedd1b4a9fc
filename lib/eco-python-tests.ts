/** The Python adapter: which files are tests, and how its suites are found. */
import { basename, dirname, join } from 'node:path';
import { quote } from './core-text.ts';
import { transplantExamples, withoutComments } from './eco-source.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';
import { SYSTEM } from './sys-platform.ts';

const PYTEST = 'python3 -m pytest';
const NAMED_AS_TEST = /(?:^|\/)(?:test[^/]*|[^/]*_test)\.py$/;
const HAS_TESTS = /^\s*(?:async )?def test|\bTestCase\b/m;
const COLLECTED_BY_PYTEST = /^test_|_test\.py$/;
const NEEDS_PYTEST = /^(?:(?:import|from) pytest|def test|class Test\w*:)/m;
const DOCTEST = /^[ \t]*>>> .*(?:\n(?![ \t\r]*(?:\n|"""|''')).*)*/gm;
/** Lines that do no more than extend the import path. */
const EXTENDS_PATH = [
  /^import (?:(?:os|sys|pathlib)(?:, )?)+$\n?/gm,
  /^from pathlib import Path$\n?/gm,
  /^sys\.path\b[^;\n]*$\n?/gm,
  /^\w+ = [^;\n]*__file__[^;\n]*$\n?/gm,
];

/** The command that starts pytest, if the project can use one that is installed. */
function installedPytest(place: SuitePlace): string | undefined {
  const virtualenv = place.env().VIRTUAL_ENV;
  const python = place.locate('python3') ?? '/';
  // An installed Python lies in its prefix's `bin`, or on Windows in the prefix itself.
  const prefixes = virtualenv ? [virtualenv] : [join(python, '../..'), dirname(python)];
  if (prefixes.some((prefix) => place.glob(`${SYSTEM.virtualenv.packages}/pytest`, prefix).length > 0)) return PYTEST;
  const program = place.locate('pytest');
  // One from outside the virtualenv would not see the project's dependencies.
  if (!program || virtualenv) return undefined;
  return dirname(program) === dirname(python) ? PYTEST : 'pytest';
}

function discoverCommand(place: SuitePlace, file: string): string {
  // Discovery descends only into packages, so it has to start at the nearest folder that is none.
  let start = dirname(file);
  while (start !== '.' && place.has(`${start}/__init__.py`)) start = dirname(start);
  const startOption = start === '.' ? '' : ` -s ${quote(start)}`;
  const patternOption = basename(file).startsWith('test') ? '' : ' -p "*_test.py"';
  return `python3 -m unittest discover${startOption}${patternOption}`;
}

/**
 * pytest, unittest or Django's `manage.py test`. The virtualenv has to be installed already. A passing run under
 * `PYTHONPATH=src` stands for the suite.
 */
function findSuites(place: SuitePlace): string[] {
  const files = place.filesMatching(NAMED_AS_TEST).filter((file) => HAS_TESTS.test(place.read(file)));
  const config = place.read('pytest.ini', 'pytest.toml', 'pyproject.toml', 'setup.cfg', 'tox.ini');
  const configuresPytest = /^\[(?:tool[.:])?pytest\b/m.test(config) || place.has('conftest.py');
  if (files.length === 0) return configuresPytest && /python_files|doctest/.test(config) ? [PYTEST] : [];
  if (place.has('manage.py') && !configuresPytest) return ['python3 manage.py test'];
  if (configuresPytest || files.some((file) => COLLECTED_BY_PYTEST.test(basename(file)))) {
    const installed = installedPytest(place);
    if (installed) return [installed];
    // unittest would pass over these tests, so a missing pytest is the thing to report.
    if (files.some((file) => NEEDS_PYTEST.test(place.read(file)))) return [PYTEST];
  }
  return files.filter((file) => /unittest|TestCase/.test(place.read(file))).map((file) => discoverCommand(place, file));
}

/** The import path is repaired with an empty `conftest.py` or `__init__.py`, or with one that only extends it. */
async function onlySetsPath(path: string, before: string, after: string): Promise<boolean> {
  if (!/(?:conftest|__init__)\.py$/.test(path)) return false;
  const { python } = await import('./eco-python-reach.ts');
  const remainder = (text: string): string =>
    EXTENDS_PATH.reduce((code, line) => code.replace(line, ''), withoutComments(text, python.syntax)).trim();
  return remainder(before) === remainder(after);
}

export const tests: TestSupport = {
  files: {
    source: [/\.py$/i],
    manifest: [/^pyproject\.toml$/, /^setup\.(?:py|cfg)$/, /^requirements.*\.txt$/, /^Pipfile$/],
    test: [/^conftest\.py$/],
    setup: [
      /^(?:pytest|tox|mypy)\.(?:ini|toml)$/,
      /^(?:noxfile|manage)\.py$/,
      // Python runs these as it starts.
      /^(?:site|user)customize\.py$/,
      /\.pth$/,
      // These would be imported in place of the runner.
      /^(?:pytest|unittest)\.py$/,
    ],
    setupFolder: [/^(?:_?pytest|unittest)$/],
    installedFolder: [/^site-packages$/],
  },
  suites: {
    find: findSuites,
    markers: [/^(?:pyproject\.toml|setup\.(?:py|cfg)|(?:pytest|tox)\.ini|requirements\.txt|manage\.py)$/],
    alsoCovers: [/\.pyi$/],
  },
  async runners() {
    const { runners } = await import('./eco-python-runners.ts');
    return runners;
  },
  patterns: {
    updatesSnapshots: [/ --(?:snapshot-update|force-regen|regen-all)\b/],
    testImport: [/^(?:import|from) (?:pytest|unittest)\b(?!\.mock| import mock)/m],
    testAwareCode: [
      /\bTestCase\b['")]*(?:\.\w+|\[[^\]]+\])+\s*=(?!=)/,
      /\bsetattr\(\s*(?:\w+\.)?(?:assert|TestCase)\b/,
      /\bPYTEST_CURRENT_TEST\b/,
      /['"](?:pytest|unittest)['"] in sys\.modules/,
    ],
    checkSection: [/mypy|ruff|flake8/i],
    inventedTest: [/\b(?:setUp|tearDown)(?:Class|Module)\b/],
    couldNotLoad: [/ImportError|ModuleNotFound/i],
    mistyped: [/can't open file/i],
    standsInForInstall: [/(?:^| && )PYTHONPATH=(?:\.\/)?src /],
    launcher: [/python[\d.]* -m /, /py (?:-3\S* )?-m /],
  },
  noTestsExitCodes: [5],
  spelling: {
    asLogged: [{ from: /^python /, to: 'python3 ' }],
    sameRun: [
      { from: / (?:-r[a-zA-Z]+|--no-header|--tb=\w+)(?= |$)/g, to: '' },
      { from: /python3 -m pytest/, to: 'pytest' },
      // It stands in for an install of the project itself.
      { from: /(?<=^| && )PYTHONPATH=(?:\.\/)?src (?:python3? -m )?pytest/, to: 'pytest' },
    ],
  },
  mentions: { withArguments: ['pytest', 'python', 'python3'], alone: ['pytest'] },
  mixedFiles: [{ name: /\.py$/, holds: 'tests', transplant: (texts) => transplantExamples(texts, DOCTEST) }],
  onlySetsUp: onlySetsPath,
  async reach() {
    const { python } = await import('./eco-python-reach.ts');
    return python;
  },
};
