import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { installed, project } from './support/commands.js';
import { folder } from './support/folder.js';

const empty = (names) => Object.fromEntries(names.split(' ').map((name) => [name, '']));
const files = {
  ...empty('pyproject.toml go.mod Cargo.toml Gemfile Makefile pnpm-lock.yaml yarn.lock bun.lock pom.xml build.gradle'),
  ...empty('a.js a.test.js b.test.js test_a.py tool/__main__.py .env server.pem private/x.txt gradlew mvnw'),
  ...installed('jest eslint prettier tsc tsx vitest'),
  ...empty('.venv/pyvenv.cfg .venv/bin/python'),
  'cli.js': '#!/usr/bin/env node\n',
  'run.sh': '#!/bin/sh\n',
  'package.json': {
    workspaces: ['packages/*'],
    scripts: {
      test: 'jest',
      build: 'tsc',
      lint: 'eslint .',
      'lint:fix': 'eslint --fix .',
      format: 'prettier --write .',
      ci: 'npm run lint && npm test',
      start: 'node a.js',
      clean: 'rm -rf dist',
    },
  },
  'packages/a/package.json': { name: 'a', scripts: { test: 'node --test' } },
};
const { root, steps, refusal } = project(files, { denyPaths: ['private'] });
symlinkSync(folder({ 'x.js': '' }), join(root, 'away'));
const list = (text) => text.trim().split(/\s*(?:\n| · )\s*/);

const KINDS = {
  test: `npm test · npm test 2>&1 · npm test -- --grep x · npm -w a test · npm test --workspaces · npm run ci
    cd packages/a && npm test · npm --prefix packages/a test · pnpm test --bail · pnpm -r test · pnpm --filter a test
    yarn workspace a test · yarn jest · pnpm exec vitest run · bun test · bun run test · npx jest -t /etc/ · jest
    node --test · node --test *.test.js · node a.test.js · NODE_ENV=test npx tsx --test · python test_a.py
    pytest -k "a or b" · pytest -v · python -m pytest -x test_a.py::t[1] · python3 -m unittest · PYTHONPATH=src pytest
    source .venv/bin/activate && pytest · .venv/bin/python -m pytest · coverage run -m pytest · go test ./...
    go test -run /Sub -v ./... · cargo test -- --nocapture · cargo +stable test · ./gradlew test · gradle :app:test
    ./mvnw -q verify · mvn -Dtest=A test · bundle exec rspec · rake · make -j 4 test · make check V=1
    NODE_OPTIONS=--experimental-vm-modules npm test`,
  build: `npm run build · tsc · npx tsc -p . · go build -o /dev/null ./... · cargo build · cargo test --no-run · make
    mvn -DskipTests verify · ./gradlew build`,
  lint: `npm run lint · tsc --noEmit · eslint . · npx prettier --check . · node --check a.js · ruff check .
    python -m mypy . · ruff format --check · go vet ./... · cargo clippy -- -D warnings · cargo fmt --check · make lint`,
  script: `node a.js · node a.js -e -p --help · node --no-warnings a.js -r 3 · node a.js 4 / 2 · ./cli.js · npm start
    node a.js /api/users https://example.com/../../x '/^a+$/' process.env · python -m tool -c x · python3 tool -c
    go run . · cargo run -- --help · npm run lint:fix · npm run format · npx eslint --fix . · ruff format · cargo fmt
    make migrate`,
  look: `node --version · npm ls · npm -v · npm run · npm run clean · npm test -- --help · python -V · pytest --version
    pytest --collect-only · jest -v · go list ./... · go version · gofmt -l . · cargo --version · make -n test
    python -m pip list · tsc -v`,
};

for (const [kind, commands] of Object.entries(KINDS))
  test(`ordinary ${kind} commands pass, and their text plans to the same step`, () => {
    for (const text of list(commands)) {
      const [step, ...others] = steps(text);
      assert.deepEqual([step.kind, others], [kind, []], text);
      assert.deepEqual(steps(step.text), [step], text);
    }
  });

const REFUSALS = [
  [
    /inline code/,
    `node -e 1 · node --eval=1 · node -pe 1 · node --title a.js -p 1 · python -c 1 · python -Bc 1
    python -W ignore -c 1 · ruby -e 1 · ruby -I lib -we 1 · make --eval=x · npx tsx -e 1 · bundle exec ruby -e 1
    node --test --test-reporter=data:text/javascript,1 · rake -E 1`,
  ],
  [
    /loads code ahead/,
    'node -r ./a.js a.js · node --import=tsx a.js · node --experimental_loader x a.js · ruby -rx a.rb',
  ],
  [
    /another program/,
    `go test -exec x · go build -toolexec=x · go vet --vettool=x · go build -ldflags=-extld=x
    cargo --config x test · rustc -C linker=x a.rs · gradle -I x test · mvn exec:exec · bun test --preload a.js`,
  ],
  [
    /can change which code runs/,
    `PATH=. node a.js · LD_PRELOAD=x node a.js · NODE_OPTIONS="-r ./a.js" npm test
    npm_config_script_shell=x npm test · GOFLAGS=x go test · RUSTC_WRAPPER=x cargo test · make SHELL=x · make CC=x`,
  ],
  [/shell code into a recipe/, `make 'A=x;y' · make 'A!=x' · make .SHELLFLAGS=x`],
  [
    /installs or publishes/,
    `npm install x · npm i -D x · npm ci · npm -s publish · pnpm add x · pnpm dlx x · yarn · bun add x
    pip install x · python -m pip install x · go get x · go run example.com/x@latest · cargo install x · bundle
    mvn deploy · ./gradlew publish · make install`,
  ],
  [
    /outside the workspace/,
    `node ../x.js · node /etc/hosts · tsc --outDir=../x · node a.js -o/etc/x · node away/x.js
    node away/../x.js · cd .. && npm test · npm --prefix .. test · PYTHONPATH=src:../x pytest · pytest / · make -C ..
    node a.js file:///etc/hosts · npm test -- ../x · cd packages && node ../../x.js`,
  ],
  [/credentials file/, 'node a.js .env · node a.js --key=server.pem · node a.js *.pem · cd packages && node ../.env'],
  [/denyPaths/, 'node a.js private/x.txt · cd private && node a.js'],
  [
    /needs? a shell/,
    `npm test | tail · npm test > out · node a.js < in · npm test; ls · npm test || true · node a.js &
    node $(ls) · node "$X" · node ~/x.js · (npm test)`,
  ],
  [/nothing is downloaded/, 'npx cowsay · npx -y jest@29 · bunx cowsay · npx ./run.sh'],
  [/never allowed/, 'sh run.sh · bash -c ls · env node a.js · bundle exec sh'],
  [/not an allowed/, 'curl x · go generate · cargo login · npm test --script-sh=x · npm test --coverage'],
  [/is not allowed/, 'npm exec jest · npm config list · npm explore x'],
  [/shell script or a binary/, './run.sh'],
  [/neither a module/, 'python -m timeit 1 · python -mpdb a.py'],
  [/no "nope" script \(it has: test, build/, 'npm run nope'],
  [/read_file/, 'cat a.js'],
  [/list_dir/, 'ls -la'],
  [/search_text/, 'grep -r x .'],
  [/delete_file/, 'npm test && rm a.js'],
  [/move_file/, 'mv a.js b.js'],
  [/write_file/, 'mkdir -p src'],
  [/no folder/, 'cd nope && npm test'],
  [/too intricate/, `node ${'['.repeat(50_000)} · node ${'a*'.repeat(30)}`],
  [/runs no program/, 'cd packages'],
];

test('each refusal names its rule', () => {
  for (const [message, commands] of REFUSALS) for (const text of list(commands)) assert.match(refusal(text), message);
});

test('trivially different spellings share one text', () => {
  const spellings = {
    'npm test': ['npm t', ' npm  run  "test" ', 'npm run-script test 2>&1', 'cd . && npm test', 'npm test --'],
    'node a.js': ['node ./a.js', "node 'a.js';"],
    'npx jest a.test.js': ['jest ./a.test.js', './node_modules/.bin/jest a.test.js', 'npx --no-install jest a.test.js'],
    'A=1 B="x y" python3 -m pytest': ["B='x y' A=1 python -m pytest"],
    'cd packages/a && npm test': ['cd ./packages && cd a/ && npm t'],
  };
  for (const [text, others] of Object.entries(spellings))
    for (const other of others) assert.equal(steps(other)[0].text, text);
});

test('globs expand unless quoted, and a script names its entry', () => {
  assert.deepEqual(steps('node --test *.test.js "*.js" zz*')[0].argv.slice(2), [
    'a.test.js',
    'b.test.js',
    '*.js',
    'zz*',
  ]);
  assert.deepEqual(steps('node a.js **/package.json')[0].argv.slice(2), ['package.json', 'packages/a/package.json']);
  const entries = ['cd packages && node ../a', 'npm start', 'python -m tool'].map((text) => steps(text)[0].entry);
  assert.deepEqual(entries, ['a.js', 'a.js', 'tool/__main__.py']);
});

test('npm test with no package.json of its own says to write one', () => {
  const inner = project(
    { '.git/HEAD': '', 'package.json': { scripts: { test: 'node a.js' } }, 'new/a.js': '' },
    { dir: 'new' },
  );
  for (const { refusal } of [project(), inner]) assert.match(refusal('npm test'), /no package\.json here\. Write one/);
});

test('with a shell, a command is a check only where the exit code is its own', () => {
  const shell = project(files, { shell: true });
  const cases = {
    'ls && npm test': ['test'],
    'npm test > log': ['test'],
    'export A=1 && npm test': ['test'],
    'ls; pytest': ['test'],
    'echo 1 | node a.js': ['script'],
    'npm test | tail': ['look'],
    'npm test || true': ['look'],
    'npm test; echo done': ['look'],
    'npm test &': ['look'],
    '! npm test': ['look'],
    'node -e 1': ['look'],
    'npm install x': ['look'],
  };
  for (const [text, kinds] of Object.entries(cases))
    assert.deepEqual(
      shell.steps(text).map((step) => step.kind),
      kinds,
      text,
    );
});
