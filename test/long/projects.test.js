/** Projects as people have them, on the defaults, with the real uv, Poetry, Yarn, Jest, Vitest and Mocha. */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { appendFileSync, existsSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'node:test';
import { acuvo, scripted, treeOf } from '../support/acuvo.js';
import { folder, writeFiles } from '../support/folder.js';
import { git, needs, toolPath } from '../support/programs.js';
import { edit, go, node, python, run, rust, toolchainEnv, write } from '../support/projects.js';

const MANAGERS = toolPath('conda-managers/bin');
const PACKAGES = toolPath('projects/node_modules');
const SANDBOX = 'bwrap --version';
const DONE = { text: 'Done.' };

function committed(files) {
  const cwd = folder(files);
  for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(cwd, ...args);
  return cwd;
}

/** A home of its own, and a PATH that has these programs too. A checkout under /tmp is seen only if a variable names it. */
function userWith(programs, more = {}) {
  const bin = folder();
  for (const program of programs) symlinkSync(program, join(bin, program.split('/').at(-1)));
  return { HOME: folder(), PATH: `${bin}:${process.env.PATH}`, CHECKOUT: toolPath(''), ...more };
}

/** The named test can be called fixed only if a copy ran the original code. */
function assertFixed({ code, json, stderr }, name) {
  assert.deepEqual([code, json.verdict, json.verification.fixed], [0, 'verified', [name]], stderr);
}

describe('Python managers', needs(SANDBOX, `${MANAGERS}/uv --version`, `${MANAGERS}/poetry --version`), () => {
  const TEST = 'tests/test_calc.py::test_adds';
  const sources = {
    'src/calc/__init__.py': python.files['calc.py'],
    'tests/test_calc.py': python.files['test_calc.py'],
    Makefile: 'by-uv:\n\tuv run python -m pytest\nby-poetry:\n\tpoetry run python -m pytest\n',
  };
  const fix = (under = '') => edit(`${under}src/calc/__init__.py`, 'a - b', 'a + b');
  const user = (more) => userWith([`${MANAGERS}/uv`, `${MANAGERS}/poetry`], more);
  const shell = (script, cwd, env) =>
    execFileSync('sh', ['-ec', script], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
  const verify = (cwd, env, ...args) => acuvo(['verify', '--json', '--base', 'HEAD', ...args], { cwd, env });

  /** Gives the virtualenv pytest and a build backend with no download. */
  function lendPackages(virtualenv) {
    const sitePackages = (prefix) => {
      const version = readdirSync(join(prefix, 'lib')).find((name) => /^python3\.\d\d/.test(name));
      return join(prefix, 'lib', version, 'site-packages');
    };
    const lent = realpathSync(sitePackages(join(MANAGERS, '..')));
    for (const name of readdirSync(lent)) symlinkSync(join(lent, name), join(sitePackages(virtualenv), name));
    const launcher = `#!${virtualenv}/bin/python\nimport sys, pytest\nsys.exit(pytest.console_main())\n`;
    appendFileSync(join(virtualenv, 'bin/pytest'), launcher, { mode: 0o755 });
  }

  function uvProject() {
    const backend = '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n';
    const cwd = folder({ ...sources, 'pyproject.toml': `[project]\nname = "calc"\nversion = "1"\n${backend}` });
    const env = user();
    shell(`uv sync --offline --python ${MANAGERS}/python3`, cwd, env);
    lendPackages(join(cwd, '.venv'));
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(cwd, ...args);
    return { cwd, env };
  }

  function poetryProject(under = '', files = {}, more = {}) {
    const own = {
      ...sources,
      'pyproject.toml': '[tool.poetry]\nname = "Calc"\nversion = "1"\n',
      'poetry.toml': '[virtualenvs.options]\nno-pip = true\n',
      ...files,
    };
    const cwd = folder(Object.fromEntries(Object.entries(own).map(([path, text]) => [under + path, text])));
    const env = user(more);
    const script = `poetry env use -q ${MANAGERS}/python3; poetry install -q; poetry env info --path`;
    const virtualenv = shell(script, join(cwd, under), env).trim();
    assert.ok(virtualenv.startsWith(env.HOME), virtualenv);
    lendPackages(virtualenv);
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'base']]) git(cwd, ...args);
    return { cwd, env };
  }

  it('uv: every spelling runs in its virtualenv, a copy runs its own code, and nothing is installed', async () => {
    const { cwd, env } = uvProject();
    const before = treeOf(join(cwd, '.venv'));
    const commands = [
      'uv run pytest -q',
      'uv run --frozen --group dev -m pytest',
      'pytest',
      'make by-uv',
      'uv run python -c "import calc; print(1, \'passed\')"',
      'uv run pytest | tail -3',
    ];
    const result = await scripted({}, [fix(), ...commands.map(run), DONE], {
      cwd,
      env,
      args: ['--check', 'uv run pytest'],
    });
    for (const told of result.results.slice(1)) assert.match(told, /1 passed/);
    assertFixed(result, TEST);
    assertFixed(await verify(cwd, env), TEST);
    assertFixed(await verify(cwd, env, '--suite', 'make by-uv', '--sandbox', 'off'), TEST);
    assert.deepEqual(treeOf(join(cwd, '.venv')), before);
  });

  it('uv: allowed by name, it has its cache, and a trial still leaves the virtualenv alone', async () => {
    const { cwd, env } = uvProject();
    const allowed = { ...env, ACUVO_ALLOW_COMMANDS: 'uv' };
    const result = await scripted({}, [fix(), run('uv run --offline pytest'), DONE], { cwd, env: allowed });
    assert.match(result.results[1], /1 passed/);
    const before = treeOf(join(cwd, '.venv'));
    assertFixed(await verify(cwd, allowed, '--suite', 'uv run --offline pytest', '--sandbox', 'off'), TEST);
    assert.deepEqual(treeOf(join(cwd, '.venv')), before);
  });

  it('uv: started by make in a fresh clone, it leaves no empty virtualenv', async () => {
    const files = { ...python.files, Makefile: 'hello:\n\tuv run python3 -c "print(6 * 7)"\n' };
    const { results, cwd } = await scripted(files, [run('make hello'), DONE], { env: user() });
    assert.match(results[0], /^42$/m);
    assert.ok(!existsSync(join(cwd, '.venv')));
  });

  it('Poetry: every spelling runs in the cached virtualenv, and a copy runs its own code', async () => {
    const { cwd, env } = poetryProject('', {}, { CONDA_DEFAULT_ENV: 'base' });
    const commands = [
      'poetry run pytest -q',
      'pytest',
      'python -m pytest',
      'make by-poetry',
      'poetry run pytest | tail -3',
    ];
    const result = await scripted({}, [fix(), ...commands.map(run), DONE], { cwd, env });
    for (const told of result.results.slice(1)) assert.match(told, /1 passed/);
    assertFixed(result, TEST);
    assertFixed(await verify(cwd, env, '--suite', 'poetry run pytest'), TEST);
    assertFixed(await verify(cwd, env, '--suite', 'make by-poetry'), TEST);
  });

  it('Poetry: a project in a subfolder, with its own place for virtualenvs', async () => {
    const settings = '[virtualenvs]\r\npath = "~/envs"\r\n[virtualenvs.options]\r\nno-pip = true\r\n';
    const { cwd, env } = poetryProject('backend/', { 'poetry.toml': settings });
    const result = await scripted({}, [fix('backend/'), run('cd backend && poetry run pytest'), DONE], { cwd, env });
    assert.match(result.results[1], /1 passed/);
    assertFixed(result, TEST);
  });
});

describe('Node projects', needs(SANDBOX, `test -x ${PACKAGES}/.bin/jest`), () => {
  const sum = { '.gitignore': 'node_modules/\n', 'sum.js': 'module.exports = (a, b) => a - b;\n' };
  const check = "('adds', () => require('node:assert').equal(require('./sum.js')(2, 3), 5));\n";
  const withGlobals = { ...sum, 'sum.test.js': `it${check}` };
  const forNode = { ...sum, 'sum.test.js': `require('node:test')${check}` };
  const forVitest = {
    ...sum,
    'vitest.config.mjs': 'export default {};\n',
    'sum.test.js': `import { expect, it } from 'vitest';\nimport sum from './sum.js';\nit('adds', () => expect(sum(2, 3)).toBe(5));\n`,
  };
  const args = ['--command-timeout', '60'];

  function installed(files, scripts) {
    const cwd = committed({ ...files, 'package.json': { name: 'sum', scripts } });
    mkdirSync(join(cwd, 'node_modules'));
    for (const name of ['.bin', 'vitest']) symlinkSync(join(PACKAGES, name), join(cwd, 'node_modules', name));
    return cwd;
  }

  const watching = [
    [withGlobals, { test: 'jest --watchAll' }, 'sum.test.js > adds', ['npm test 2>&1 | tail']],
    [
      withGlobals,
      { test: 'npm run unit && echo done', unit: 'jest --watch' },
      'sum.test.js > adds',
      ['npx jest --watch'],
    ],
    [forVitest, { test: 'vitest --watch' }, 'sum.test.js > adds', ['npx vitest watch']],
    [withGlobals, { test: 'mocha -w "*.test.js"' }, 'adds', ['npm test -- --watch']],
    [forNode, { test: 'node --test --watch sum.test.js' }, 'adds', ['node --watch --test']],
  ];
  for (const [files, scripts, name, commands] of watching) {
    it(`runs ${JSON.stringify(scripts)} once`, async () => {
      const options = { cwd: installed(files, scripts), args, env: userWith([]) };
      const result = await scripted({}, [node.fix, ...commands.map(run), DONE], options);
      for (const told of result.results.slice(1)) assert.match(told, /\[exit 0\]/);
      assertFixed(result, name);
    });
  }

  it('Yarn 1 runs a watching script once, beside a ~/.npmrc that stays hidden', async () => {
    const files = {
      ...withGlobals,
      'yarn.lock': '',
      'show.js': "console.log(require('fs').readFileSync(process.env.HOME + '/.npmrc', 'utf8'));",
    };
    const cwd = installed(files, { test: 'mocha --watch sum.test.js && echo done', show: 'node show.js' });
    const env = userWith([`${PACKAGES}/.bin/yarn`]);
    writeFiles(env.HOME, { '.npmrc': 'init-author-name=quince\n' });
    const result = await scripted({}, [run('yarn show'), node.fix, run('yarn test'), DONE], { cwd, env, args });
    assert.match(result.results[0], /\[exit 0\]/);
    assert.doesNotMatch(result.results[0], /quince/);
    assertFixed(result, 'adds');
    assert.equal(result.json.verification.command, 'yarn test');
  });

  for (const [script, files] of Object.entries({ 'vitest run': forVitest, jest: withGlobals })) {
    it(`${script} works in a worktree whose node_modules is a link`, async () => {
      const main = committed({ ...files, 'package.json': { name: 'sum', scripts: { test: script } } });
      execFileSync('cp', ['-a', realpathSync(PACKAGES), join(main, 'node_modules')]);
      const cwd = join(folder(), 'side');
      git(main, 'worktree', 'add', cwd);
      symlinkSync(join(main, 'node_modules'), join(cwd, 'node_modules'));
      const before = readdirSync(join(main, 'node_modules'));
      const env = userWith([]);
      const result = await scripted({}, [node.fix, run('npm test'), run(`npx ${script}`), DONE], {
        cwd,
        env,
        ownProcess: true,
      });
      for (const told of result.results.slice(1)) assert.match(told, /\[exit 0\]/);
      assertFixed(result, 'sum.test.js > adds');
      const verified = await acuvo(['verify', '--json', '--base', 'HEAD'], { cwd, env });
      assertFixed(verified, 'sum.test.js > adds');
      assert.deepEqual(
        verified.json.changes.map(({ path }) => path),
        ['sum.js'],
      );
      assert.deepEqual(readdirSync(join(main, 'node_modules')), before);
    });
  }
});

describe('a new project in an empty folder', () => {
  for (const [name, { probe, command, files }] of Object.entries({ python, go, rust })) {
    it(name, needs(probe), async () => {
      const writes = Object.entries(files).map(([path, text]) => write(path, text.replace('a - b', 'a + b')));
      const steps = [...writes, write('README.md', 'Adds.\n'), run(command), DONE];
      const { json, results, stderr } = await scripted({}, steps, { env: toolchainEnv });
      assert.match(results.at(-1), /\[exit 0\]/);
      assert.equal(json.verdict, 'verified', stderr);
    });
  }
});
