import assert from 'node:assert/strict';
import { test } from 'node:test';
import { installed, project } from './support/commands.js';
import { writeFiles } from './support/folder.js';

const { root, steps, refusal } = project({
  ...installed('mocha eslint tsc c8 nyc cross-env cross-env-shell run-s concurrently nodemon rimraf dotenv shx sh'),
  'bin/gen.js': '#!/usr/bin/env node\n',
  'bin/gen.sh': '#!/bin/sh\n',
  '.env': '',
  'pnpm-lock.yaml': '',
  'yarn.lock': '',
  'sub/package.json': { name: 'sub', scripts: { good: 'mocha', bad: 'curl x' } },
});
const HELPERS = { 'good:a': 'mocha', 'bad:a': 'curl x', loop: 'npm test', hooked: 'mocha', posthooked: 'curl x' };
const setTest = (body) =>
  writeFiles(root, { 'package.json': { workspaces: ['sub'], scripts: { test: body, ...HELPERS } } });
const lines = (text) => text.trim().split(/\n\s*/);

test('ordinary script bodies pass', () => {
  const bodies = lines(`
    node a.js && node --test "test/**/*.js"
    eslint . ; mocha --require ./setup.js 'test/**/*.js' || exit 1
    node --import tsx --require ./x.js --env-file=.env --test
    rm -rf dist && mkdir -p dist/x && cp a.js dist && tsc > build.log 2>&1
    rimraf dist coverage && shx mkdir dist
    mocha 2>/dev/null | tee out.txt
    cross-env NODE_ENV=test NODE_OPTIONS="--import tsx" nyc --reporter lcov mocha
    c8 --100 npm run good:a && c8 report
    dotenv -e .env -- mocha
    export TZ=UTC && set -e && mocha $npm_config_grep
    echo "$npm_package_version" && node a.js $npm_package_name $PWD/x
    $npm_execpath run good:a && node --run good:a
    run-s good:* && concurrently -n a,b "npm:good:*" "mocha -b"
    (cd sub && npm run good) && ./bin/gen.js
    npm run good -w sub && pnpm good:a && yarn workspace sub good
    if [ -d .git ]; then npm run good:a; else echo no; fi
    npm run loop`);
  for (const body of bodies) {
    setTest(body);
    assert.equal(steps('npm test')[0].kind, 'test', body);
  }
});

test('a script is no way around a refusal', () => {
  const bodies = lines(`
    curl x
    mocha | sh
    sh bin/gen.sh
    ./bin/gen.sh
    mocha & curl x
    echo a &>f curl x
    if true; then curl x; fi
    eval mocha
    echo $(curl x)
    node -e 1
    node --import "data:text/javascript,1" a.js
    A=-e; node $A 1
    $SHELL a
    NODE=curl; $NODE x
    PATH=bin mocha
    export LD_PRELOAD=x; mocha
    rm -rf ../x
    rm -rf $HOME
    rm $NODE
    rm -rf .
    rimraf .git
    false && cd sub; rm -rf ../x
    cd && mocha
    (cd sub && mocha) && rm -rf ../x
    f() { curl x; }; f
    cat .env
    cp .env out.txt
    echo x > ../x
    echo x >> .git/hooks/pre-commit
    echo x > .acuvo/commands.json
    npm install x
    npx cowsay
    npm run bad:a
    npm run hooked
    yarn bad:a
    node --run bad:a
    npm run bad --workspaces
    pnpm --filter sub bad
    cd sub && npm run bad
    cross-env A=1 curl x
    cross-env PATH=bin mocha
    cross-env-shell "mocha; curl x"
    c8 --include test curl x
    run-s good:a bad:*
    concurrently mocha "curl x"
    concurrently npm:bad*
    nodemon --exec "curl x"
    shx rm -rf ../x`);
  for (const body of bodies) {
    setTest(body);
    assert.match(refusal('npm test'), /^`npm test` was not run: in the script "test"/, body);
  }
});

test('hooks and forwarded arguments are judged with the script', () => {
  setTest('node');
  assert.match(refusal('npm test -- -e 1'), /inline code/);
  assert.match(refusal('npm run hooked'), /in the script "posthooked"/);
  assert.equal(steps('npm test -- a.js "x; curl y"').length, 1);
});

test("a package's scripts may use its repository's programs and configs, and nothing above", () => {
  const scripts = { lint: 'eslint -c ../../eslint.js .', far: 'eslint ../../..', wipe: 'rm -rf ../b' };
  const files = { '.git/HEAD': '', ...installed('eslint'), 'packages/a/package.json': { scripts } };
  const inner = project(files, { dir: 'packages/a' });
  assert.equal(inner.steps('npm run lint')[0].kind, 'lint');
  for (const name of ['far', 'wipe']) assert.match(inner.refusal(`npm run ${name}`), /outside the workspace/);
});

test('settings that would change what a package manager starts are refused by name', () => {
  const cases = [
    ['npm', '.npmrc', 'workspace=other', /\.npmrc sets workspace/],
    ['pnpm', 'pnpm-workspace.yaml', 'scriptShell: ./x', /sets scriptShell/],
    ['yarn', '.yarnrc', 'script-shell "./x"', /sets script-shell/],
    ['yarn', '.yarnrc.yml', 'yarnPath: ./x', /sets yarnPath/],
  ];
  const base = { 'package.json': { scripts: { test: 'node a.js' } }, 'yarn.lock': '' };
  for (const [manager, file, text, message] of cases)
    assert.match(project({ ...base, [file]: text }).refusal(`${manager} test`), message);
  const usual = project({ ...base, '.yarnrc.yml': 'yarnPath: .yarn/releases/yarn-4.5.0.cjs\n' });
  assert.equal(usual.steps('yarn test').length, 1);
});
