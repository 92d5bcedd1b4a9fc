/** What is admitted for uv and Poetry, and when a preset turns on after the start. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { commandEnv } from '../lib/command-env.ts';
import { project } from './support/commands.js';
import { folder, writeFiles } from './support/folder.js';

const files = { 'pyproject.toml': '', 'a.py': '' };
const virtualenv = (name) => ({ [`${name}/pyvenv.cfg`]: '', [`${name}/bin/pytest`]: '#!/bin/sh\n' });

test('`uv run` and `poetry run` stand for their command', () => {
  const { steps } = project(files);
  const same = {
    'uv run pytest -q': 'pytest -q',
    'uv -q run --extra dev --frozen -- pytest --extra x': 'pytest --extra x',
    'uv run -m pytest': 'python3 -m pytest',
    'uv run a.py': 'python3 a.py',
    'poetry run python -m mypy .': 'python3 -m mypy .',
  };
  for (const [typed, plain] of Object.entries(same)) assert.deepEqual(steps(typed), steps(plain));
});

test('neither manager opens a way to install or publish', () => {
  const { refusal } = project(files);
  const installs = ['uv sync', 'uv add x', 'uv pip install x', 'uv publish', 'poetry install', 'poetry publish'];
  const hidden = [
    'uv run --with x pytest',
    'uv run pip install x',
    'poetry run python -m pip install x',
    'uv run uv sync',
  ];
  for (const command of [...installs, ...hidden]) assert.match(refusal(command), /installs or publishes/);
  for (const command of [
    'uvx x',
    'uv run sh',
    'uv run --env-file .env pytest',
    'UV_NO_SYNC=0 pytest',
    'uv run --project .. pytest',
  ])
    refusal(command);
});

test('uv itself starts for a user who has allowed it, or a shell', () => {
  const [allowed] = project(files, { env: { ACUVO_ALLOW_COMMANDS: 'uv' } }).steps('uv run --extra dev pytest');
  assert.deepEqual([allowed.argv[0], allowed.kind], ['uv', 'test']);
  assert.equal(project(files, { shell: true }).steps('uv run pytest')[0].argv.at(-1), 'uv run pytest');
});

test("`uv run` takes its project's virtualenv, whichever is active", () => {
  const env = { VIRTUAL_ENV: join(folder(virtualenv('other')), 'other') };
  const { steps } = project({ ...files, ...virtualenv('.venv'), ...virtualenv('api/.venv') }, { env });
  assert.equal(steps('uv run pytest')[0].text, '.venv/bin/pytest');
  assert.equal(steps('uv run --project api pytest')[0].text, 'api/.venv/bin/pytest');
  assert.equal(steps('uv run --active pytest')[0].text, 'pytest');
});

test('a marker that turns up later turns its preset on, with nothing fetched', () => {
  const { root, policy, steps, refusal } = project();
  assert.match(refusal('pytest'), /preset is off/);
  writeFiles(root, { 'a.py': '', 'api/go.mod': '', 'Cargo.toml': '', Makefile: '', 'pom.xml': '' });
  for (const command of ['pytest', 'cd api && go test', 'cargo test']) assert.equal(steps(command)[0].kind, 'test');
  for (const command of ['go test', 'make test', 'mvn test']) assert.match(refusal(command), /preset is off/);
  const { GOPROXY, CARGO_NET_OFFLINE } = commandEnv(policy, join(root, 'api'), 'go');
  assert.deepEqual([GOPROXY, CARGO_NET_OFFLINE], ['off', 'true']);
});

test('presets that the user chose stay as they are, and one that was on from the start still fetches', () => {
  const { root, refusal } = project({ '.acuvo/commands.json': { presets: [] } });
  writeFiles(root, files);
  assert.match(refusal('pytest'), /preset is off/);
  const { policy } = project({ 'go.mod': '' });
  assert.equal(commandEnv(policy, policy.paths.root, 'go').GOPROXY, undefined);
});

test("a Python project's servers are admitted by name, as they are after -m", () => {
  const { steps, refusal } = project(files);
  for (const command of ['flask run --port 5077', 'flask db upgrade', 'uvicorn a:app --reload'])
    assert.equal(steps(command).length, 1);
  assert.match(project({ 'package.json': {} }).refusal('flask run'), /python/);
  assert.match(refusal('flask --app ../other.py run'), /outside/);
});
