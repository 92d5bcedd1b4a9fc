import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { test } from 'node:test';
import { observe } from '../lib/check-observe.ts';
import { project } from './support/commands.js';
import { needs, toolPath } from './support/programs.js';
import { optionsFor, table } from './support/reach.js';

const NOT_LOADED = ['not-loaded'];
const text = (...lines) => `${lines.join('\n')}\n`;

const FEE = text('function fee(n) {', '  return 1;', '}', 'exports.fee = fee;');
const BRANCHED = text(
  'function fee(n) {',
  '  if (n > 9) {',
  '    const rate = n / 2;',
  '    // Rounded down.',
  '    return Math.floor(rate);',
  '  } else if (n < 0) {',
  "    throw new Error('negative');",
  '  }',
  '  return 1;',
  '}',
  'exports.fee = fee;',
);
const SPARE = text('function spare(n) {', '  return n;', '}');
const calls = (n, path = './fee.js') => `require('${path}').fee(${n});\n`;

table(
  'Node’s lines',
  {},
  { files: { 'fee.js': FEE, 'test.js': calls(1) }, run: 'node test.js' },
  {
    'branches that no test takes': {
      change: { 'fee.js': BRANCHED },
      untested: ['fee.js:3-5', 'fee.js:7'],
      lines: { 'fee.js': [3, 5, 7] },
      unentered: [],
    },
    'a branch that another process takes': {
      files: { 'big.js': calls(10) },
      change: { 'fee.js': BRANCHED },
      run: 'node test.js && node big.js',
      untested: ['fee.js:7'],
    },
    'an old branch is not listed': {
      files: { 'fee.js': BRANCHED },
      change: { 'fee.js': BRANCHED.replace('negative', 'below zero') },
      untested: ['fee.js:7'],
    },
    'a line that ran in part': {
      change: { 'fee.js': FEE.replace('return 1', 'return n > 9 ? 2 : 1') },
      untested: [],
      lines: {},
    },
    'a function declared after a return': {
      change: { 'fee.js': FEE.replace('return 1;', 'return one();\n  function one() {\n    return 1;\n  }') },
      untested: [],
    },
    'the statics of a class with fields that is never made': {
      change: { 'fee.js': `${FEE}class A {\n  one = 1;\n  static two = 2;\n  three = 3;\n}\n` },
      untested: [],
    },
    'a callback that is never called': {
      change: { 'fee.js': FEE.replace('return 1;', '[].forEach((each) => {\n    each.go();\n  });') },
      untested: ['fee.js:3'],
    },
    'a new function is listed by its name alone': {
      change: { 'fee.js': FEE + SPARE },
      untested: ['fee.js: spare'],
      unentered: ['fee.js: spare'],
      lines: { 'fee.js': [5, 6] },
    },
    'an edited function is not new': {
      files: { 'fee.js': FEE + SPARE },
      change: { 'fee.js': FEE + SPARE.replace('(n)', '(n = 0)') },
      untested: ['fee.js: spare'],
      unentered: [],
    },
    'nor is one that moved from another file': {
      files: { 'old.js': SPARE },
      change: { 'fee.js': FEE + SPARE, 'old.js': '' },
      unentered: [],
    },
    'the functions of a new file that nothing loads': {
      change: {
        'new.ts': text(
          'interface Shape {',
          '  area: () => number;',
          '  grow(by: number): void;',
          '}',
          'export const half = async <T>(',
          '  n: number,',
          '): Promise<number> => {',
          '  const inner = () => n;',
          '  return inner() / 2;',
          '};',
          'const size = (1 + 2) * 3;',
          'export class Box {',
          '  private static open(lid: string): void {',
          '    if (lid) {',
          '    }',
          '  }',
          '}',
        ),
      },
      gaps: NOT_LOADED,
      untested: ['new.ts'],
      unentered: ['new.ts: half', 'new.ts: open'],
    },
  },
);

const ESBUILD = JSON.stringify(createRequire(import.meta.url).resolve('esbuild'));
/** Loads TypeScript as tsx and ts-node do. */
const transforming = (options) => `require.extensions['.ts'] = (module, sourcefile) => {
  const source = require('node:fs').readFileSync(sourcefile, 'utf8');
  const { execFileSync } = require('node:child_process');
  const args = ['--loader=ts', '--minify-whitespace', '--sourcefile=' + sourcefile, ...${JSON.stringify(options)}];
  module._compile(execFileSync(${ESBUILD}.replace('lib/main.js', 'bin/esbuild'), args, { input: source }).toString(), sourcefile);
};
require('./fee' + '.ts').fee(1);
`;
const TYPED = (BRANCHED + SPARE).replaceAll('(n)', '(n: number)');

table(
  'TypeScript',
  {},
  { files: { 'fee.ts': FEE }, change: { 'fee.ts': TYPED }, run: 'node test.js' },
  {
    'with a source map, lines and functions': {
      files: { 'test.js': transforming(['--sourcemap=inline']) },
      untested: ['fee.ts: spare', 'fee.ts:3-5', 'fee.ts:7'],
    },
    'with none, functions': { files: { 'test.js': transforming([]) }, untested: ['fee.ts: spare'], lines: {} },
    'with a map that may be of another text, functions': {
      files: { 'test.js': transforming(['--sourcemap=inline', '--sources-content=false']) },
      untested: ['fee.ts: spare'],
    },
  },
);

table(
  'TypeScript that Node runs itself',
  needs(`${toolPath('conda/bin/node')} --version`),
  {},
  {
    'lines and functions': {
      files: { 'fee.cts': FEE, 'test.js': calls(1, './fee.cts') },
      change: { 'fee.cts': TYPED },
      env: { PATH: `${toolPath('conda/bin')}:${process.env.PATH}` },
      run: 'node test.js',
      untested: ['fee.cts: spare', 'fee.cts:3-5', 'fee.cts:7'],
    },
  },
);

const EDITED = FEE.replace('return 1', 'return 2');
const editedLast = (path) => ({ change: { [path]: EDITED }, later: { [path]: EDITED } });

table(
  'Files that nothing loads',
  {},
  { files: { 'fee.js': FEE, 'test.js': calls(1) }, run: 'node test.js' },
  {
    'an edited script is listed': {
      files: { 'tools/ship.js': FEE },
      change: { 'tools/ship.js': EDITED },
      untested: ['tools/ship.js'],
      lines: { 'tools/ship.js': [2] },
    },
    'so is an edited component': {
      files: { 'a.tsx': FEE, 'b.vue': '<template><p>One</p></template>\n' },
      change: { 'a.tsx': EDITED, 'b.vue': '<template><p>Two</p></template>\n' },
      untested: ['a.tsx', 'b.vue'],
    },
    'a new file beside an edited script': {
      files: { 'tools/ship.js': FEE },
      change: { 'tools/ship.js': EDITED, 'new.js': FEE },
      gaps: NOT_LOADED,
    },
    'a stale bundle': {
      files: { 'src/rates.js': FEE, 'dist/all.js': FEE, 'test.js': calls(1, './dist/all.js') },
      ...editedLast('src/rates.js'),
      gaps: NOT_LOADED,
    },
    'a script beside a bundle': {
      files: { 'tools/ship.js': FEE, 'dist/all.js': FEE, 'test.js': calls(1, './dist/all.js') },
      ...editedLast('tools/ship.js'),
      untested: ['tools/ship.js'],
    },
    'a stale copy of TypeScript': { files: { 'fee.ts': FEE }, ...editedLast('fee.ts'), gaps: NOT_LOADED },
    'a fresh one': {
      files: { 'fee.ts': FEE },
      change: { 'fee.ts': EDITED },
      later: { 'fee.js': EDITED },
      untested: [],
    },
    'a test that was pointed at another file': {
      files: { 'copy.js': FEE },
      change: { 'fee.js': EDITED },
      tests: { 'test.js': calls(1, './copy.js') },
      gaps: NOT_LOADED,
    },
    'loaded code that no longer imports it': {
      files: { 'fee.js': "exports.fee = require('./parts').fee;\n", 'parts/index.js': FEE },
      change: { 'fee.js': FEE, 'parts/index.js': EDITED },
      gaps: NOT_LOADED,
    },
    'loaded code that now imports it only when asked': {
      files: { 'fee.js': `${FEE}require('./part');\n`, 'part.js': FEE },
      change: { 'fee.js': `${FEE}exports.part = () => require('./part');\n`, 'part.js': EDITED },
    },
  },
);

test('a step that is not watched has no trace, and none of the variables that watching sets', async () => {
  const { policy, steps } = project({
    'test.js': 'console.log(process.env.NODE_V8_COVERAGE, process.env.PYTHONPATH);',
  });
  const { trace, result } = await observe(steps('node test.js')[0], { ...optionsFor(policy), unwatched: true });
  assert.deepEqual([trace, result.head], [undefined, 'undefined undefined\n']);
});

const PY = text('def fee(n):', '    return 1');
const PY_BRANCHED = text(
  '"""Fees."""',
  'from __future__ import annotations',
  'def fee(n):',
  '    """One fee."""',
  '    if n < 0:',
  '        raise ValueError(',
  '            "below" + """',
  'zero"""',
  '        )',
  '    for each in range(1):',
  '        if each == 0:',
  '            break',
  '    else:',
  '        return None',
  '    return 1',
);
const PY_UNRUN = ['fee.py:6-8', 'fee.py:14'];
const pyTest = (...lines) => ({ 'test_a.py': text('import fee', ...lines) });
const PYTHONS = {
  'Python’s lines': { program: 'python3' },
  'Python’s lines from 3.12': { program: toolPath('conda/reach/bin/python3'), bin: toolPath('conda/reach/bin') },
};

for (const [title, { program, bin }] of Object.entries(PYTHONS)) {
  const env = bin && { PATH: `${bin}:${process.env.PATH}` };
  const base = { files: { 'fee.py': PY, ...pyTest('fee.fee(1)') }, change: { 'fee.py': PY_BRANCHED }, env };
  table(
    title,
    needs(`${program} --version`),
    { ...base, run: 'python3 test_a.py' },
    {
      'a branch that no test takes': { untested: PY_UNRUN, lines: { 'fee.py': [6, 7, 8, 14] } },
      'a busy suite': {
        files: pyTest('for n in range(500000):', '    fee.fee(n)'),
        change: { 'fee.py': `${PY_BRANCHED}def spare(n):\n    return n\n` },
        untested: ['fee.py: spare', ...PY_UNRUN],
        unentered: ['fee.py: spare'],
      },
      'beside a debugger’s hook, which still sees each line once': {
        files: pyTest(
          'import sys',
          'seen = []',
          'def trace(frame, event, arg):',
          "    if event == 'line':",
          '        seen.append(frame.f_lineno)',
          '    return trace',
          'sys.settrace(trace)',
          'fee.fee(1)',
          'sys.settrace(None)',
          'print(seen, fee.__doc__, fee.fee.__doc__, fee.fee.__code__.co_names)',
        ),
        untested: PY_UNRUN,
        output: "[5, 10, 11, 12, 15] Fees. One fee. ('ValueError', 'range')\n",
      },
      'a branch that a forked child takes before it is killed': {
        files: pyTest('import os', 'if os.fork() == 0:', '    fee.fee(1)', '    os.kill(os.getpid(), 9)', 'os.wait()'),
        untested: PY_UNRUN,
      },
      'what is cached holds nothing of ours': {
        run: 'python3 test_a.py && python3 -E test_a.py',
        files: pyTest('print(fee.fee(1))'),
        output: '1\n1\n',
      },
      'a function whose code is pickled': {
        files: pyTest(
          'import pickle, types',
          'code = fee.fee.__code__',
          'sent = code.replace(co_consts=pickle.loads(pickle.dumps(code.co_consts)))',
          'print(types.FunctionType(sent, {})(1), len({sent}))',
        ),
        output: '1 1\n',
      },
      'a name that is only annotated adds no step': {
        files: pyTest(
          'import sys',
          'def trace(frame, event, arg):',
          "    print(frame.f_lineno, end=' ')",
          '    return trace',
          'sys.settrace(trace)',
          'fee.fee(1)',
          'sys.settrace(None)',
        ),
        change: { 'fee.py': text('def fee(n):', '    rate: int', '    return 2') },
        output: '1 3 3 ',
      },
      'a function that only holds a place': {
        change: {
          'fee.py': `${PY}class Port:\n    def send(self, data: bytes) -> None:\n        """Sends."""\n    def close(self): ...\n`,
        },
        untested: [],
        unentered: [],
      },
      'a test that no longer imports it': {
        files: { 'copy_of.py': PY },
        tests: { 'test_a.py': 'import copy_of as fee\n' },
        gaps: NOT_LOADED,
      },
      'a component that nothing loads': {
        files: { 'web/app.tsx': FEE },
        change: { 'web/app.tsx': EDITED },
        untested: ['web/app.tsx'],
      },
    },
  );
}
