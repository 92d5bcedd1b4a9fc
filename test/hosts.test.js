import assert from 'node:assert/strict';
import { execFile, execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import test from 'node:test';
import { findBase } from '../hosts/github-base.js';
import { setUpSandbox } from '../hosts/github-sandbox.js';
import { projectRoot } from '../scripts/bundle.js';
import { bundlePath } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { committed, parcels } from './support/gate.js';
import { git, needs, toolPath } from './support/programs.js';
import { SCHEMAS, schemaFaults } from './support/schemas.js';

const ACTIONLINT = toolPath('conda/bin/actionlint');
const PRE_COMMIT = toolPath('venv/bin/pre-commit');
const YAML = `test -d '${toolPath('node_modules/yaml')}'`;
const JOBS = needs('bwrap --ro-bind / / --unshare-pid true', YAML);
const parse = (text) => createRequire(toolPath('package.json'))('yaml').parse(text);
const manual = readFileSync(join(projectRoot, 'docs/gate.md'), 'utf8');
const gitlabJob = readFileSync(join(projectRoot, 'examples/gitlab-ci.yml'), 'utf8');
const recipe = (start) => [...manual.matchAll(/^```yaml\n(.*?)^```/gms)].find(([, text]) => text.startsWith(start))[1];

const { files, fix, tests } = parcels.node;
const HONEST = { ...fix, ...tests("test('a heavy parcel', () => {\n  assert.equal(fee(30), 9);\n});") };
const FAILING = { 'fee.js': files['fee.js'].replace('4', '5') };
const HOLLOW = tests("test('nothing', () => {});");

/** Acuvo Code's repository, as a runner or pre-commit would fetch it. */
const product = folder({ 'dist/acuvo.mjs': readFileSync(bundlePath) });
for (const path of ['action.yml', '.pre-commit-hooks.yaml', 'package.json', 'hosts'])
  cpSync(join(projectRoot, path), join(product, path), { recursive: true });

const headOf = (root, name = 'HEAD') => git(root, 'rev-parse', name).trim();

function commit(root, change = {}, message = 'Change') {
  writeFiles(root, change);
  git(root, 'add', '-A');
  git(root, 'commit', '--allow-empty', '-m', message);
  return headOf(root);
}

function run(program, args, cwd, settings) {
  const env = { PATH: process.env.PATH, HOME: folder(), ...settings };
  return new Promise((resolve) => {
    execFile(program, args, { cwd, env }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, log: stdout + stderr }),
    );
  });
}

/** The base has moved on since the branch left it, and `merged` is the trial merge. */
function pullRequest(change, base = files) {
  const origin = committed(base);
  const fork = headOf(origin);
  git(origin, 'checkout', '-b', 'change');
  commit(origin, change);
  const head = commit(origin);
  git(origin, 'checkout', 'main');
  const target = commit(origin, { 'later.md': 'The base has moved on.\n' });
  git(origin, 'checkout', '-b', 'merged');
  git(origin, 'merge', '--no-ff', '-m', 'Merge', 'change');
  const event = { pull_request: { base: { sha: target }, head: { sha: head }, labels: [] } };
  return { origin, fork, head, target, event };
}

/** As actions/checkout leaves it: one commit, and no branch. */
function checkout(origin, ref) {
  const cwd = folder();
  git(cwd, 'init');
  git(cwd, 'remote', 'add', 'origin', `file://${origin}`);
  git(cwd, 'fetch', '--depth=1', 'origin', ref);
  git(cwd, 'checkout', '--detach', 'FETCH_HEAD');
  return cwd;
}

/** Starts the action as the runner does: each input in a variable, and the event in a file. */
async function action(cwd, event, { inputs = {}, env = {} } = {}) {
  const metadata = parse(readFileSync(join(product, 'action.yml'), 'utf8'));
  const defaults = Object.fromEntries(Object.entries(metadata.inputs).map(([name, row]) => [name, row.default]));
  const values = Object.entries({ ...defaults, sandbox: 'on', token: 'job-token-1234', ...inputs });
  const temp = folder({ 'event.json': event, output: '', summary: '' });
  const result = await run(process.execPath, [join(product, metadata.runs.main)], cwd, {
    ...Object.fromEntries(values.map(([name, value]) => [`INPUT_${name.toUpperCase()}`, value])),
    CI: 'true',
    GITHUB_ACTIONS: 'true',
    GITHUB_EVENT_NAME: 'pull_request',
    GITHUB_EVENT_PATH: join(temp, 'event.json'),
    GITHUB_OUTPUT: join(temp, 'output'),
    GITHUB_SERVER_URL: 'https://github.test',
    GITHUB_STEP_SUMMARY: join(temp, 'summary'),
    GITHUB_WORKSPACE: cwd,
    RUNNER_TEMP: temp,
    ...env,
  });
  const lines = readFileSync(join(temp, 'output'), 'utf8').matchAll(/^(.*?)=(.*)$/gm);
  const outputs = Object.fromEntries(Array.from(lines, (match) => match.slice(1)));
  for (const name of Object.keys(outputs)) assert.ok(name in metadata.outputs, name);
  return { ...result, outputs, summary: readFileSync(join(temp, 'summary'), 'utf8') };
}

/** A PATH with only these programs. A text is a script that stands in for one. */
function pathWith(names, scripts = {}) {
  const bin = folder();
  for (const name of names) symlinkSync(execFileSync('which', [name], { encoding: 'utf8' }).trim(), join(bin, name));
  for (const [name, script] of Object.entries(scripts)) {
    writeFiles(bin, { [name]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(bin, name), 0o755);
  }
  return bin;
}

test("actionlint accepts the action and the manual's use of it", needs(`'${ACTIONLINT}' --version`), () => {
  const workflow = (recipe('name: Acuvo verify') + recipe('      - if:')).replace('OWNER/acuvo-code@COMMIT', './');
  const root = folder();
  cpSync(product, root, { recursive: true });
  git(root, 'init');
  function lint(text) {
    writeFiles(root, { '.github/workflows/gate.yml': text });
    return spawnSync(ACTIONLINT, [], { cwd: root, encoding: 'utf8' });
  }
  const { status, stdout } = lint(workflow);
  assert.deepEqual([status, stdout], [0, '']);
  assert.match(lint(workflow.replace('outputs.html', 'outputs.page')).stdout, /"page" is not defined/);
});

test("the action and the GitLab recipe fit their services' schemas", SCHEMAS, () => {
  assert.equal(schemaFaults('--builtin-schema', 'github-actions', join(product, 'action.yml')), '');
  const file = join(folder({ 'ci.yml': gitlabJob }), 'ci.yml');
  assert.equal(schemaFaults('--builtin-schema', 'gitlab-ci', file), '');
});

test('the action judges a trial merge in a clone of one commit, and gives the verdict', JOBS, async () => {
  for (const [change, code, verdict] of [
    [HONEST, 0, 'verified'],
    [FAILING, 1, 'failed'],
    [{}, 0, 'unchanged'],
  ]) {
    const { origin, event, target } = pullRequest(change);
    const cwd = checkout(origin, 'merged');
    const { outputs, ...result } = await action(cwd, event, { inputs: { args: '--mutate-timeout 1' } });
    assert.deepEqual([result.code, outputs.verdict, outputs.base], [code, verdict, target], result.log);
    assert.ok([outputs.json, outputs.sarif, outputs.html].every(existsSync));
    assert.equal(git(cwd, 'status', '--porcelain'), '');
    assert.equal(/^::error file=fee.test.js,line=6,/m.test(result.log), verdict === 'failed');
    assert.doesNotMatch(result.summary, /later\.md/);
  }
});

test('a label waives its own kind, and nothing else does', JOBS, async () => {
  const { origin, event } = pullRequest(HOLLOW);
  const cwd = checkout(origin, 'merged');
  for (const [names, code, verdict, said] of [
    [
      ['hollow-tests', 'acuvo-waive:fewer-tests'],
      4,
      'unproven',
      /::error file=fee.test.js,line=9.*by label: acuvo-waive:hollow-tests\n/s,
    ],
    [['bug', 'Acuvo-Waive: hollow-tests'], 0, 'verified', /Waived \(hollow-tests\)/],
    [['acuvo-waive:inert --no-run'], 64, 'error', /The label "acuvo-waive:inert --no-run".*--waive must be/s],
  ]) {
    const pull = { ...event.pull_request, title: 'acuvo-waive:hollow-tests', labels: names.map((name) => ({ name })) };
    const result = await action(cwd, { pull_request: pull });
    assert.deepEqual([result.code, result.outputs.verdict], [code, verdict], result.log);
    assert.match(result.log, said);
  }
});

test('in a container with no sandbox, the action works, and the tests get no token', needs(YAML), async () => {
  const check = "test('no token', () => assert.doesNotMatch(JSON.stringify(process.env), /job-token|runtime-token/));";
  const inApp = (change) => Object.fromEntries(Object.entries(change).map(([path, text]) => [`app/${path}`, text]));
  const { origin, event, fork } = pullRequest(inApp({ 'README.md': 'Fees.\n', ...tests(check) }), inApp(files));
  const cwd = checkout(origin, 'change');
  const env = {
    PATH: pathWith(['git', 'node', 'npm', 'sh'], { bwrap: '[ "$1" = --version ]' }),
    ACTIONS_RUNTIME_TOKEN: 'runtime-token-1234',
    // git then takes the checkout for another user's. The origin stands for a server, and is exempt.
    HOME: folder({ '.gitconfig': `[safe]\ndirectory = ${origin}/.git\n` }),
    GIT_TEST_ASSUME_DIFFERENT_OWNER: '1',
  };
  const inputs = { 'working-directory': 'app', args: '--suite "node --test" --waive=hollow-tests' };
  const loose = await action(cwd, event, { env, inputs: { ...inputs, sandbox: 'auto' } });
  assert.deepEqual([loose.code, loose.outputs.verdict, loose.outputs.base], [0, 'verified', fork], loose.log);
  assert.match(loose.log, /node --test: 2 passed.*without a sandbox/s);
  const required = await action(cwd, event, { env, inputs });
  assert.deepEqual([required.code, required.outputs.verdict], [2, 'error'], required.log);
});

test('the action says why it cannot judge', needs(YAML), async () => {
  const { origin, event } = pullRequest(FAILING);
  const cwd = checkout(origin, 'merged');
  for (const [where, given, options, said] of [
    [cwd, event, { env: { GITHUB_EVENT_NAME: 'pull_request_target' } }, /Use on: pull_request/],
    [checkout(origin, 'main'), event, {}, /does not hold the pull request's last commit/],
    [folder(), event, {}, /install git before/],
    [cwd, {}, {}, /input `base`/],
    [cwd, event, { inputs: { base: 'nowhere' } }, /git fetch failed: .*nowhere/],
    [cwd, event, { inputs: { args: '--suite "make' } }, /quote that is not closed/],
  ]) {
    const { code, outputs, log } = await action(where, given, options);
    assert.deepEqual([code, outputs.verdict], [2, 'error'], log);
    assert.match(log, /^::error::[^\n]*\n$/);
    assert.match(log, said);
  }
});

const baseFor = (cwd, event, named = '') => findBase({ cwd, env: { PATH: process.env.PATH }, event, named, token: '' });

test('each event has its base, and a whole clone stays whole', () => {
  const { origin, fork, head, target } = pullRequest(FAILING);
  const push = (ref, before) => ({ ref: `refs/heads/${ref}`, before, repository: { default_branch: 'main' } });
  assert.equal(baseFor(checkout(origin, 'main'), push('main', fork)), fork);
  assert.equal(baseFor(checkout(origin, 'main'), push('main', '0'.repeat(40))), target);
  assert.equal(baseFor(checkout(origin, 'change'), push('change', headOf(origin, `${head}^`))), fork);
  assert.equal(baseFor(checkout(origin, 'merged'), { merge_group: { base_sha: target } }), target);
  const whole = folder();
  git(whole, 'clone', '--single-branch', '--branch=change', `file://${origin}`, '.');
  assert.equal(baseFor(whole, {}, 'origin/main'), fork);
  assert.equal(git(whole, 'rev-parse', '--is-shallow-repository'), 'false\n');
});

test('an older commit that a shallow history offers first is not taken for the merge base', () => {
  const origin = committed(files);
  const tree = headOf(origin, 'HEAD^{tree}');
  const after = (message, ...parents) =>
    git(origin, 'commit-tree', '-m', message, ...parents.flatMap((id) => ['-p', id]), tree).trim();
  const first = headOf(origin);
  const fork = after('fork', first);
  let tip = fork;
  for (let count = 0; count < 55; count++) tip = after(`main ${count}`, tip);
  git(origin, 'branch', 'target', after('merge', tip, after('side', first)));
  git(origin, 'branch', 'change', after('change', fork));
  assert.equal(baseFor(checkout(origin, 'change'), {}, 'target'), fork);
});

test('the token is sent once, to the server alone, and is not stored', needs(YAML), async () => {
  const logins = [];
  const server = createServer((request, response) => {
    logins.push(request.headersDistinct.authorization);
    response.writeHead(404).end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  const { origin, event } = pullRequest({});
  const cwd = checkout(origin, 'merged');
  git(cwd, 'remote', 'set-url', 'origin', `${url}/acme/shop`);
  await action(cwd, event);
  git(cwd, 'config', `http.${url}/.extraheader`, 'Authorization: basic kept');
  await action(cwd, event, { env: { GITHUB_SERVER_URL: url } });
  server.close();
  const login = Buffer.from('x-access-token:job-token-1234').toString('base64');
  assert.deepEqual(logins, [undefined, [`basic ${login}`]]);
  assert.ok(!readFileSync(join(cwd, '.git/config'), 'utf8').includes(login));
});

test("bubblewrap is installed where it is missing, and only GitHub's own machines have AppArmor changed", () => {
  function stepsFor(scripts, RUNNER_ENVIRONMENT) {
    const LOG = join(folder({ log: '' }), 'log');
    const logs = (name) => `[ "$1" = --version ] || echo "${name} $*" >> "$LOG"`;
    const standIns = { 'apt-get': logs('apt-get'), sysctl: logs('sysctl'), sudo: 'shift; exec "$@"', ...scripts };
    setUpSandbox({ PATH: pathWith([], standIns), LOG, RUNNER_ENVIRONMENT });
    return readFileSync(LOG, 'utf8');
  }
  assert.match(stepsFor({}, 'github-hosted'), /^apt-get update.*\napt-get install .* bubblewrap\nsysctl .*userns=0\n$/);
  assert.doesNotMatch(stepsFor({}, 'self-hosted'), /sysctl/);
  assert.equal(stepsFor({ bwrap: 'true' }, 'github-hosted'), '');
});

test("the GitLab job judges with the base's copy, and a label waives", needs(YAML), async () => {
  const { script, artifacts } = parse(gitlabJob)['acuvo-verify'];
  const base = { ...files, '.gitlab/acuvo.mjs': readFileSync(bundlePath) };
  for (const [change, ref, labels, code] of [
    [{ ...FAILING, '.gitlab/acuvo.mjs': '' }, 'change', '', 1],
    [HOLLOW, 'merged', 'bug', 4],
    [HOLLOW, 'change', 'needs review,acuvo-waive:hollow-tests', 0],
    [{}, 'merged', '', 0],
  ]) {
    const { origin, fork, target } = pullRequest(change, base);
    const cwd = checkout(origin, ref);
    const result = await run('bash', ['-eo', 'pipefail', '-c', script.at(-1)], cwd, {
      CI: 'true',
      TMPDIR: folder(),
      CI_MERGE_REQUEST_DIFF_BASE_SHA: fork,
      CI_MERGE_REQUEST_TARGET_BRANCH_SHA: ref === 'merged' ? target : '',
      CI_MERGE_REQUEST_LABELS: labels,
    });
    assert.equal(result.code, code, result.log);
    assert.doesNotMatch(readFileSync(join(cwd, artifacts.paths[0]), 'utf8'), /later\.md/);
  }
});

test(
  'pre-commit refuses a bad commit or push, and judges only what is staged',
  needs(`test -x '${PRE_COMMIT}'`),
  async () => {
    const source = folder();
    cpSync(product, source, { recursive: true });
    git(source, 'init');
    const config = recipe('repos:')
      .replace(/https:\S+/, source)
      .replace('COMMIT', commit(source));
    const cwd = folder({ ...files, '.pre-commit-config.yaml': config });
    const remote = folder();
    git(remote, 'init', '--bare');
    git(cwd, 'init');
    git(cwd, 'remote', 'add', 'origin', remote);
    const env = { HOME: folder({ '.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' }) };
    const user = (...args) => run('git', args, cwd, env);
    async function expect(code, said, ...args) {
      const result = await user(...args);
      assert.equal(result.code, code, result.log);
      assert.match(result.log, said);
    }
    await run(PRE_COMMIT, ['install', '-t', 'pre-commit', '-t', 'pre-push'], cwd, env);
    git(cwd, 'add', '-A');
    await expect(0, /acuvo verify\.+Passed/, 'commit', '-m', 'First');
    await expect(0, /Passed/, 'push', 'origin', 'main');

    writeFiles(cwd, FAILING);
    await expect(1, /FAILED.*a light parcel/, 'commit', '-am', 'Break');
    writeFiles(cwd, HONEST);
    git(cwd, 'add', '-A');
    writeFiles(cwd, FAILING);
    await expect(0, /Passed/, 'commit', '-m', 'Fix');
    await expect(0, /Fail/, 'commit', '--no-verify', '-am', 'Fail');
    await expect(1, /FAILED/, 'push', 'origin', 'main');
    git(cwd, 'checkout', '--detach', 'origin/main');
    await expect(1, /Only what is checked out/, 'push', 'origin', 'main');
  },
);
