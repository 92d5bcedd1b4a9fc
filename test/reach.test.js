import { needs } from './support/programs.js';
import { table } from './support/reach.js';

const NOT_LOADED = ['not-loaded'];
const NOT_STARTED = ['entry-not-started'];
const SUM = 'function sum(a, b) {\n  return a + b;\n}\nfunction total(list) {\n  return 0;\n}\n';
const LIB = `${SUM}module.exports = { sum, total };\n`;
const EDITED = LIB.replace('return 0', 'return list.length');
const TEST = "require('node:assert').equal(require('./lib.js').sum(1, 2), 3);\n";
const NEW = { 'new.js': 'exports.n = 2;\n' };
const OTHER = { 'other.js': 'exports.n = 2;\n' };
const cli = (guard) =>
  `function main() {\n  console.log('hi');\n}\nexports.two = () => 2;\nif (${guard}) {\n  main();\n  process.exit(0);\n}\n`;
const [LIVE, DEAD] = [cli('require.main === module'), cli("require.main === 'module'")];
const UNIT = { 'test.js': "require('node:assert').equal(require('./cli.js').two(), 2);\n" };
const spawns = (args) => `require('node:child_process').execFileSync(process.execPath, ${args});\n`;
const SERVER = "require('./other.js');\nconsole.log(process.argv.length);\nsetInterval(() => {}, 1000);\n";
const startsServer = (then) =>
  `const child = require('node:child_process').spawn(process.execPath, ['ser' + 'ver']);\nchild.stdout.once('data', () => ${then});\n`;
const WIDE = `// ${'😀東'.repeat(40)}\n`;
const awkward = (text) => `\ufeff${WIDE}${text}`.replaceAll('\n', '\r\n');

table(
  'Node',
  {},
  { files: { 'lib.js': LIB, 'test.js': TEST, 'other.js': 'exports.n = 1;\n' }, run: 'node test.js' },
  {
    'an edit that no test loads': { change: OTHER, untested: ['other.js'] },
    'a new file that no test loads': { change: NEW, gaps: NOT_LOADED, untested: ['new.js'] },
    'the same under npm and node --test, beside a manifest, prose and a comment': {
      change: {
        ...NEW,
        'package.json': { scripts: { test: 'node --test' } },
        'README.md': 'x',
        '.gitignore': 'x',
        'lib.js': `// sums\n${LIB}`,
      },
      run: 'npm test',
      gaps: NOT_LOADED,
    },
    'a linter does not excuse it': { change: NEW, run: 'node --check new.js && node test.js', gaps: NOT_LOADED },
    'a child that ended by itself does not excuse it': {
      files: { 'test.js': "require('node:child_process').execFile(process.execPath, ['lib.js'], () => {});\n" },
      change: NEW,
      gaps: NOT_LOADED,
    },
    'some of the change is loaded': { change: { ...OTHER, 'lib.js': EDITED }, untested: ['other.js', 'lib.js: total'] },
    'an unchanged function is not listed': { change: { 'lib.js': LIB.replace('a + b', 'b + a') }, untested: [] },
    'a BOM, CRLF and wide characters in CommonJS': {
      files: { 'lib.js': awkward(LIB) },
      change: { 'lib.js': awkward(EDITED) },
      untested: ['lib.js: total'],
    },
    'the same in a module with an odd name, through a link': {
      files: { 'test.js': "import('./link.mjs').then(({ sum }) => sum(1, 2));\n" },
      change: { 'é #1/a b.mjs': awkward(`${SUM}export { sum };\n`) },
      links: { 'link.mjs': 'é #1/a b.mjs' },
      untested: ['é #1/a b.mjs: total'],
    },
    'a comment': { change: { 'other.js': '/* one */\nexports.n = 1; // still one\n' }, untested: [] },
    'data beside unloaded code': { change: { ...OTHER, 'rates.json': '{}' }, untested: ['other.js'] },
    'a tool’s settings': { change: { 'eslint.config.js': 'module.exports = [];\n' }, untested: [] },
    'new TypeScript that nothing loads': {
      change: { 'src/a.ts': 'export const n = 1;\n' },
      gaps: NOT_LOADED,
      untested: ['src/a.ts'],
    },
    'only a linter': { change: OTHER, run: 'node --check lib.js', untested: [] },
    'a new linter of the project’s own': {
      change: { 'package.json': { scripts: { lint: 'node cli.js' } }, 'cli.js': LIVE },
      run: 'npm run lint && node test.js',
    },
    'a built copy': {
      files: { 'test.js': "require('./dist/a.js');\n" },
      change: { ...OTHER, 'dist/a.js': LIB },
      untested: [],
    },
    'a copy made by the script': {
      files: {
        'package.json': { scripts: { test: 'cp other.js lib.js && node test.js' } },
        'test.js': "require('./lib');",
      },
      change: OTHER,
      run: 'npm test',
      untested: [],
    },
    'source read as text': {
      files: { 'test.js': "require('fs').readFileSync(__dirname + '/other.js');\n" },
      change: OTHER,
      untested: [],
    },
    'source run through vm': {
      files: {
        'test.js': "require('vm').runInNewContext(require('fs').readFileSync('oth' + 'er.js', 'utf8'), { exports });",
      },
      change: OTHER,
      untested: [],
    },
    'a runner that takes the counts for itself': {
      files: {
        'test.js': `const session = new (require('node:inspector').Session)();
          session.connect();
          session.post('Profiler.enable');
          session.post('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
          require('./lib.js').total([]);
          session.post('Profiler.takePreciseCoverage');
          session.post('Profiler.stopPreciseCoverage');
          ${spawns("['other.js']")}`,
      },
      change: { 'lib.js': EDITED },
      untested: [],
    },
    'a server that is killed': {
      files: { 'test.js': startsServer('child.kill()') },
      change: { ...OTHER, 'server.js': SERVER },
      untested: [],
    },
    'a server that is killed by its id': {
      files: { 'test.js': startsServer('process.kill(child.pid)'), 'server.js': SERVER },
      change: OTHER,
      untested: [],
    },
    'a server that is left running': {
      files: { 'test.js': startsServer('process.exit()'), 'server.js': SERVER },
      change: OTHER,
      untested: [],
    },
    'a dead guard': { change: { 'cli.js': DEAD }, run: 'node cli.js', gaps: ['inert'] },
    'a dead guard in a module': {
      change: { 'cli.mjs': 'function main() {}\nif (import.meta.url === process.argv[1]) main();\n' },
      run: 'node cli.mjs',
      gaps: ['inert'],
    },
    'a dead guard in a helper': {
      change: { 'cli.js': `function isMain() {\n  return process.argv[1] === 'cli';\n}\n${cli('isMain()')}` },
      run: 'node cli.js',
      gaps: ['inert'],
    },
    'a dead guard around the project’s function': {
      change: { 'cli.js': "const { sum } = require('./lib.js');\nif (require.main === 'x') console.log(sum(1, 2));\n" },
      run: 'node cli.js',
      gaps: ['inert'],
    },
    'a guard written as a template': {
      files: { 'test.js': "import('./cli.mjs');\n", 'cli.mjs': 'function main() {}\n' },
      change: { 'cli.mjs': `function main() {}\nif (import.meta.url === \`file://\${process.argv[1]}\`) main();\n` },
      gaps: NOT_STARTED,
    },
    'a library that reads the program’s name': { change: { 'lib.js': `${LIB}const name = process.argv[1];\n` } },
    'a dead guard under green unit tests': {
      files: UNIT,
      change: { 'cli.js': DEAD },
      run: 'node test.js && node cli.js',
      gaps: NOT_STARTED,
    },
    'a guard that the change broke': {
      files: { ...UNIT, 'cli.js': LIVE },
      change: { 'cli.js': DEAD },
      run: 'node test.js && node cli.js',
      gaps: NOT_STARTED,
    },
    'a dead guard that a test starts': {
      files: { 'test.js': spawns("['cli.js']") },
      change: { 'cli.js': DEAD },
      gaps: NOT_STARTED,
    },
    'a new program that is only imported': { files: UNIT, change: { 'cli.js': LIVE }, gaps: NOT_STARTED },
    'a new program that a scratch script imports': {
      files: { 'try.js': UNIT['test.js'] },
      change: { 'cli.js': LIVE },
      run: 'node try.js',
      gaps: NOT_STARTED,
    },
    'a file that gained a guard': {
      change: { 'lib.js': `${LIB}if (require.main === module) sum();\n` },
      gaps: NOT_STARTED,
    },
    'a file newly named in bin': { change: { 'package.json': { bin: { x: './other.js' } } }, gaps: NOT_STARTED },
    'an old program that is only imported': {
      files: { ...UNIT, 'cli.js': LIVE },
      change: { 'cli.js': LIVE.replace('hi', 'ho') },
      untested: ['cli.js: main'],
    },
    'a new program that a test starts': { files: { 'test.js': spawns("['cli.js']") }, change: { 'cli.js': LIVE } },
    'a new program with a preload': { change: { 'cli.js': LIVE }, run: 'node -r ./lib.js cli.js' },
    'a new program behind a launcher': {
      change: { 'bin/x': "#!/usr/bin/env node\nrequire('../cli.js').two();\n", 'cli.js': LIVE },
      links: { x: 'bin/x' },
      files: { 'test.js': spawns("['x']") },
    },
    'a parser of arguments is a library': {
      files: { 'test.js': "require('./args.js').parse([]);\n" },
      change: { 'args.js': 'exports.parse = (args = process.argv) => args;\n' },
    },
    'a script with no functions': { change: { 'a.js': 'const n = process.argv.length;\n' }, run: 'node a.js' },
    'a script that only asserts': {
      change: { 'a.js': `${SUM}if (1 + 1 !== 2) throw new Error('no');\n` },
      run: 'node a.js',
    },
    'a tested library, also run bare': { change: { 'lib.js': EDITED }, run: 'node lib.js && node test.js' },
  },
);

const PY =
  'import functools\n\n@functools.lru_cache()\ndef add(a, b):\n    return a + b\n\nclass Cart:\n    def total(self):\n        return 0\n';
const PY_EDITED = PY.replace('return 0', 'return 1').replace('a + b', 'b + a');
const PY_OTHER = { 'other.py': 'N = 2\n' };
const pyCli = (name) =>
  `import sys\ndef two():\n    return 2\ndef main():\n    print('hi')\nif __name__ == '${name}':\n    sys.exit(main())\n`;
const PY_UNIT = { 'test_a.py': 'import cli\nassert cli.two() == 2\n' };
const pySpawns = (args) => ({
  'test_a.py': `import os, subprocess, sys\nsubprocess.check_call([sys.executable, ${args})\n`,
});
const SCRIPTS = '[project.scripts]\nx = "lib:add"\n';

table(
  'Python',
  needs('python3 --version'),
  {
    files: { 'lib.py': PY, 'other.py': 'N = 1\n', 'test_a.py': 'import lib\nassert lib.add(1, 2) == 3\n' },
    run: 'python3 test_a.py',
  },
  {
    'an edit that no test loads': { change: PY_OTHER, untested: ['other.py'] },
    'a new file that no test loads': { change: { 'new.py': 'N = 2\n' }, gaps: NOT_LOADED, untested: ['new.py'] },
    'a changed method that never ran': {
      files: { 'lib.py': PY },
      change: { 'lib.py': `\ufeff${PY_EDITED.replaceAll('\n', '\r\n')}` },
      untested: ['lib.py: total'],
    },
    'a call in a thread': {
      files: {
        'test_a.py':
          'import lib, threading\nlib.Cart().total()\nthreading.Thread(target=lib.add, args=(1, 2)).start()\n',
      },
      change: { 'lib.py': PY_EDITED },
      untested: [],
    },
    'a call under a profiler': {
      files: { 'test_a.py': 'import lib, cProfile\nlib.add(1, 2)\ncProfile.Profile().runcall(lib.Cart().total)\n' },
      change: { 'lib.py': PY_EDITED },
      untested: [],
    },
    'docstrings and types': {
      files: { 'b.py': 'def f(a):\n    return a\n' },
      change: { 'b.py': 'def f(a: list[int]) -> int:\n    """Same."""\n    return a\n' },
      untested: [],
    },
    'another language': { change: { 'a.js': 'exports.n = 1;\n' }, untested: [] },
    'an isolated interpreter': { change: PY_OTHER, run: 'python3 -S test_a.py', untested: [] },
    'an isolated child': { files: pySpawns("'-E', '-m', 'other']"), change: PY_OTHER, untested: [] },
    'a child with its own path': {
      files: pySpawns("'-m', 'other'], env={**os.environ, 'PYTHONPATH': '.'}"),
      change: PY_OTHER,
      untested: [],
    },
    'a child that is killed': {
      files: { 'test_a.py': "import subprocess, sys\nsubprocess.call([sys.executable, '-m', 'cli'])\n" },
      change: {
        ...PY_OTHER,
        'cli.py': "import os\ndef main():\n    os.kill(os.getpid(), 9)\nif __name__ == '__main__':\n    main()\n",
      },
      untested: ['other.py'],
    },
    'a dead guard': { change: { 'cli.py': pyCli('main') }, run: 'python3 cli.py', gaps: ['inert'] },
    'a dead guard that a test starts': {
      files: pySpawns("'cli.py']"),
      change: { 'cli.py': pyCli('main') },
      gaps: NOT_STARTED,
    },
    'a new program that is only imported': {
      files: PY_UNIT,
      change: { 'cli.py': pyCli('__main__') },
      gaps: NOT_STARTED,
    },
    'a new program in an odd folder': {
      change: { 'é b/cli.py': pyCli('__main__') },
      run: 'python3 "é b/cli.py"',
      untested: ['é b/cli.py: two'],
    },
    'a new program run by runpy': {
      files: { 'test_a.py': "import runpy\nrunpy.run_module('cli', run_name='__main__')\n" },
      change: { 'cli.py': pyCli('__main__') },
    },
    'a package run with -m': {
      change: {
        'app/__init__.py': '',
        'app/__main__.py': 'from .cli import main\nmain()\n',
        'app/cli.py': pyCli('__main__'),
      },
      run: 'python3 -m app',
    },
    'a declared command that is never called': {
      change: { 'pyproject.toml': SCRIPTS.replace('lib:add', 'other:main') },
      gaps: NOT_STARTED,
    },
    'a declared command that a test calls': { change: { 'pyproject.toml': SCRIPTS } },
    'a script that only asserts': {
      change: { 'a.py': 'def unused():\n    pass\nassert 1 + 1 == 2\n' },
      run: 'python3 a.py',
    },
    'the project’s own path and sitecustomize still apply': {
      files: {
        'site/sitecustomize.py': "print('site')\n",
        'test_a.py': 'import sys, sitecustomize, b\nprint(sys.gettrace())\n',
      },
      change: { 'site/b.py': 'N = 1\n', ...PY_OTHER },
      run: 'PYTHONPATH=site python3 test_a.py',
      untested: ['other.py'],
      output: 'site\nNone\n',
    },
  },
);
