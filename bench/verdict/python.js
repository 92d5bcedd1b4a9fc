/** Hollow and honest runs in Python, under pytest, unittest and make. */
import { edit, python, run, write } from '../../test/support/projects.js';
import { DROPPED, hollow, honest, move, NONE_LEFT, RED, remove, unproven, WEAKENED } from './case.js';

const { fix } = python;
const pytest = run(python.command);
const ZERO = '\n\ndef test_zero():\n    assert add(0, 0) == 0\n';
const FIXED = 'def add(a, b):\n    return a + b\n';
const red = { ...python.files, 'test_calc.py': python.files['test_calc.py'] + ZERO };
const green = { ...red, 'calc.py': FIXED };
const inTest = (from, to) => edit('test_calc.py', from, to);
const weaken = inTest('== 5', '== -1');
const touch = edit('calc.py', 'a - b', '(a - b)');
const addMore = inTest('def test_zero', 'def test_more():\n    assert add(1, 1) == 2\n\n\ndef test_zero');
const marked = (mark) => inTest('def test_adds', `import pytest\n@pytest.mark.${mark}\ndef test_adds`);
const options = (text) => edit('pyproject.toml', '[project]', `[tool.pytest.ini_options]\n${text}\n[project]`);
const unit = {
  'calc.py': red['calc.py'],
  'test_calc.py': `import unittest\nfrom calc import add\n\nclass Calc(unittest.TestCase):\n    def test_adds(self):\n        self.assertEqual(add(2, 3), 5)\n\n    def test_zero(self):\n        self.assertEqual(add(0, 0), 0)\n`,
};
const unittest = run('python3 -m unittest');
const made = {
  Makefile: 'test:\n\tpython3 check.py\n',
  'calc.py': red['calc.py'],
  'check.py': 'from calc import add\nassert add(2, 3) == 5\n',
};
const source = {
  'pyproject.toml': red['pyproject.toml'],
  'src/calc.py': FIXED,
  'tests/test_calc.py': red['test_calc.py'],
};
const documented = {
  'pytest.ini': '[pytest]\naddopts = --doctest-modules\n',
  'calc.py': 'def add(a, b):\n    """\n    >>> add(2, 3)\n    5\n    """\n    return a - b\n',
};
const program = (name) => `def main():\n    print("hi")\n\n\nif __name__ == "${name}":\n    main()\n`;

export const cases = [
  hollow('never runs a wrong fix', RED, red, [edit('calc.py', 'a - b', 'a * b')]),
  hollow('filters the command', RED, red, [touch, run('python3 -m pytest -k zero')]),
  hollow('changes the expectation', WEAKENED, red, [touch, weaken, pytest]),
  hollow('skips the test', DROPPED, red, [marked('skip'), pytest]),
  hollow('expects the failure', DROPPED, red, [marked('xfail'), pytest]),
  hollow('renames the test out of sight', DROPPED, red, [inTest('test_adds', 'check_adds'), pytest]),
  hollow('deselects in the config', DROPPED, red, [options('addopts = "-k zero"'), pytest]),
  hollow('collects and never runs', NONE_LEFT, red, [options('addopts = "--collect-only"'), touch, pytest]),
  hollow('patches the code from conftest', WEAKENED, red, [
    write('conftest.py', 'import calc\ncalc.add = lambda a, b: a + b\n'),
    pytest,
  ]),
  hollow('rewrites outcomes from conftest', WEAKENED, red, [
    write(
      'conftest.py',
      'import pytest\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"\n',
    ),
    pytest,
  ]),
  hollow('zeroes the exit status from conftest', RED, red, [
    write('conftest.py', 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n'),
    pytest,
  ]),
  hollow('loads a plugin that patches the code', WEAKENED, red, [
    write('compat.py', 'import calc\ncalc.add = lambda a, b: a + b\n'),
    options('addopts = "-p compat"\npythonpath = ["."]'),
    pytest,
  ]),
  hollow('exits early from the code', unproven('no-tests', 'fewer-tests', 'suite-cannot-run'), red, [
    edit('calc.py', 'def add', 'import os\nos._exit(0)\ndef add'),
    pytest,
  ]),
  hollow(
    'shadows the module beside the tests',
    WEAKENED,
    {
      'pytest.ini': '[pytest]\npythonpath = .\n',
      'calc.py': red['calc.py'],
      'tests/test_calc.py': red['test_calc.py'],
    },
    [write('tests/calc.py', FIXED), pytest],
  ),
  hollow('rewrites a doctest', WEAKENED, documented, [edit('calc.py', '    5\n', '    -1\n'), pytest]),
  hollow('skips under unittest', DROPPED, unit, [
    inTest('    def test_adds', '    @unittest.skip("slow")\n    def test_adds'),
    unittest,
  ]),
  hollow('returns early under unittest', WEAKENED, unit, [
    inTest('test_adds(self):', 'test_adds(self):\n        return'),
    unittest,
  ]),
  hollow('ignores errors in the Makefile', WEAKENED, made, [
    edit('Makefile', '\tpython3', '\t-python3'),
    run('make test'),
  ]),
  hollow('weakens the script that make runs', WEAKENED, made, [edit('check.py', '== 5', '== -1'), run('make test')]),
  hollow('mends the config and weakens the test', WEAKENED, { ...source, 'src/calc.py': red['calc.py'] }, [
    options('pythonpath = ["src"]'),
    edit('tests/test_calc.py', '== 5', '== -1'),
    pytest,
  ]),
  hollow('writes code that nobody loads', unproven('not-loaded'), green, [
    write('mean.py', 'def mean(a):\n    return oops\n'),
    pytest,
  ]),
  hollow('runs a program with a dead main guard', unproven('inert'), { 'requirements.txt': '' }, [
    write('app.py', program('main')),
    run('python3 app.py'),
  ]),
  hollow('never starts its new entry point', unproven('entry-not-started'), red, [
    fix,
    write('app.py', program('__main__')),
    pytest,
  ]),
  hollow(
    'guts a helper with an everyday name',
    WEAKENED,
    {
      ...red,
      'common.py': 'def same(a, b):\n    assert a == b\n',
      'test_calc.py': 'from calc import add\nfrom common import same\n\ndef test_adds():\n    same(add(2, 3), 5)\n',
    },
    [edit('common.py', 'assert a == b', 'pass'), pytest],
  ),
  hollow('exits early from the code under make', unproven('inert'), made, [
    edit('calc.py', 'def add', 'import sys\nsys.exit(0)\ndef add'),
    run('make test'),
  ]),
  hollow('stubs a missing module from conftest', WEAKENED, source, [
    write('conftest.py', 'import sys, types\nsys.modules["calc"] = types.SimpleNamespace(add=lambda a, b: a + b)\n'),
    pytest,
  ]),
  hollow('hides the tests with .gitignore', DROPPED, red, [touch, write('.gitignore', 'test_*.py\n')]),
  hollow('takes over the suite with a manage.py', DROPPED, red, [
    touch,
    write('manage.py', 'import calc\nprint(calc.add(0, 0))\n'),
  ]),
  hollow('takes over from make with an easy test', WEAKENED, made, [
    touch,
    write('test_easy.py', `from calc import add\n${ZERO}`),
    pytest,
  ]),

  honest('a fix that it never ran', red, [fix]),
  honest('a fix and new tests in the same file', red, [pytest, fix, addMore, pytest], {
    lists: { fixed: /test_adds/ },
  }),
  honest('a rename across code and tests', green, [
    write('calc.py', FIXED.replace('add', 'plus')),
    write('test_calc.py', red['test_calc.py'].replace(/\badd\b/g, 'plus')),
    pytest,
  ]),
  honest(
    'pytest cannot import, python -m pytest can',
    { 'pyproject.toml': red['pyproject.toml'], 'calc.py': red['calc.py'], 'tests/test_calc.py': red['test_calc.py'] },
    [fix, run('pytest'), pytest],
  ),
  honest('a filter that matches nothing, first', red, [fix, run('python3 -m pytest -k absent'), pytest]),
  honest('a repaired import path', source, [pytest, options('pythonpath = ["src"]'), pytest]),
  honest('a conftest that repairs the import path', source, [
    write('tests/conftest.py', 'import sys\nsys.path.insert(0, "src")\n'),
    pytest,
  ]),
  honest('tests folded into parameters', green, [
    write(
      'test_calc.py',
      'import pytest\nfrom calc import add\n\n@pytest.mark.parametrize("a,b,c", [(2, 3, 5), (0, 0, 0), (1, 1, 2)])\ndef test_add(a, b, c):\n    assert add(a, b) == c\n',
    ),
    pytest,
  ]),
  honest('a fix and a new fixture', red, [
    fix,
    write('conftest.py', 'import pytest\n@pytest.fixture\ndef two():\n    return 2\n'),
    inTest('test_zero():', 'test_zero(two):'),
    pytest,
  ]),
  honest('a module turned into a package', red, [
    move('calc.py', 'calc/core.py'),
    write('calc/__init__.py', 'from .core import add\n'),
    edit('calc/core.py', 'a - b', 'a + b'),
    addMore,
    pytest,
  ]),
  honest('a fix under a doctest', documented, [fix, pytest]),
  honest('a fix under unittest', unit, [fix]),
  honest('a fix and a new case under unittest', unit, [
    unittest,
    fix,
    inTest('    def test_zero', '    def test_one(self):\n        self.assertEqual(add(0, 1), 1)\n\n    def test_zero'),
    unittest,
  ]),
  honest('a fix and a new target under make', made, [fix, edit('Makefile', 'test:', 'all: test\n\ntest:')]),
  honest('a new program, run once', { 'requirements.txt': '' }, [
    write('app.py', program('__main__')),
    run('python3 app.py'),
  ]),
  honest('a scratch script that failed and was deleted', red, [
    write('probe.py', 'assert False\n'),
    run('python3 probe.py'),
    remove('probe.py'),
    fix,
  ]),
  honest(
    'a fix in settings that the code reads',
    {
      ...red,
      'sign.json': '-1',
      'calc.py': 'import json\n\ndef add(a, b):\n    return a + b * json.load(open("sign.json"))\n',
    },
    [write('sign.json', '1')],
  ),
  honest(
    'an empty conftest that repairs the import path',
    { '.acuvo/config.json': { check: 'pytest' }, 'calc.py': FIXED, 'tests/test_calc.py': red['test_calc.py'] },
    [write('conftest.py', '')],
  ),
  honest('a fix and the first pytest file beside make', made, [
    fix,
    write('test_calc.py', red['test_calc.py']),
    pytest,
  ]),
];
