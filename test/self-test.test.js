import assert from 'node:assert/strict';
import { chmodSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, treeOf } from './support/acuvo.js';
import { productWith } from './support/changed-product.js';
import { folder } from './support/folder.js';
import { needs } from './support/programs.js';

const SELF_TEST = ['--doctor', '--self-test'];
const everything = needs('bwrap --ro-bind / / --unshare-pid --unshare-net true', 'chromium --version');
const idsWith = (state, { steps }) => steps.filter((step) => step.state === state).map(({ id }) => id);

test("every step passes, whatever the user's settings, and nothing is left behind", everything, async () => {
  const HOME = folder({ '.acuvo/config.json': '{ broken' });
  const cwd = folder({ '.acuvo/config.json': '{ broken', '.env': 'ACUVO_APPROVE=always\n' });
  const before = [treeOf(HOME), treeOf(cwd)];
  const env = { HOME, TMPDIR: folder(), ACUVO_APPROVE: 'always', ACUVO_POLICY_FILE: join(HOME, 'missing') };
  const { code, stdout, stderr } = await acuvo(SELF_TEST, { cwd, env });
  assert.match(
    stdout,
    /^Acuvo Code \S+, Node \S+, Linux .*\nSandbox: bwrap\. Browser: \S+\.\n( {2}pass .*\n){8}8 passed/,
  );
  assert.deepEqual([code, stderr], [0, '']);
  assert.deepEqual([treeOf(HOME), treeOf(cwd)], before);
  assert.deepEqual(readdirSync(env.TMPDIR), []);
});

test('it needs no sandbox, browser, git or shell on PATH, and says what it skipped', async () => {
  const { code, json } = await acuvo([...SELF_TEST, '--json', '--sandbox', 'off'], {
    env: { PATH: folder(), ACUVO_BROWSER: '/missing/browser' },
  });
  assert.deepEqual(idsWith('pass', json), ['edit', 'command', 'right-fix', 'hollow-fix', 'rewind']);
  assert.deepEqual(idsWith('skipped', json), ['sandbox', 'shell']);
  assert.match(json.steps.at(-1).detail, /ACUVO_BROWSER names `\/missing\/browser`/);
  assert.deepEqual([code, json.ok, json.sandbox, json.summary], [1, false, null, { pass: 5, fail: 1, skipped: 2 }]);
});

function breaking(from, to) {
  return (text) => {
    assert.ok(text.includes(from), `${from} is no longer in the source`);
    return text.replace(from, to);
  };
}

test('each step fails when its part is broken, and the home folder is not named', async () => {
  const broken = await productWith({
    'lib/sys-process.ts': breaking('if (exitCode !== null) return exitCode;', 'if (exitCode !== null) return 0;'),
    'lib/checkpoint-undo.ts': breaking('store.value, ids, options)', 'store.value, ids, { dryRun: true })'),
    'lib/verdict-examine.ts': breaking('  weighProof,\n', ''),
    'lib/tool-write.ts': breaking('{ oldText, newText, ', "{ oldText, newText: newText.replace(/[+\\n]/g, '*'), "),
  });
  const HOME = folder({
    'bin/bwrap': '#!/bin/sh\ncase "$*" in *--chdir*) while [ "$1" != -- ]; do shift; done; shift; exec "$@" ;; esac\n',
    'bin/browser': '#!/bin/sh\necho "no display" >&2\nexit 1\n',
  });
  for (const name of ['bwrap', 'browser']) chmodSync(join(HOME, 'bin', name), 0o755);
  const env = { HOME, PATH: `${HOME}/bin:${process.env.PATH}`, ACUVO_BROWSER: join(HOME, 'bin/browser') };
  const { code, stdout, stderr } = await broken([...SELF_TEST, '--json'], { env });
  const result = JSON.parse(stdout);
  assert.equal(code, 1);
  assert.deepEqual(idsWith('pass', result), [], stderr);
  const details = Object.fromEntries(result.steps.map(({ id, detail }) => [id, detail]));
  assert.equal(details.sandbox, 'a command wrote outside its workspace');
  assert.equal(details['hollow-fix'], 'a hollow fix was verified');
  assert.equal(details.rewind, 'the files are not as they were');
  assert.match(details.page, /~\/bin\/browser/);
  assert.ok(!(stdout + stderr).includes(HOME));
});

test('it goes only with --doctor, and takes no model', async () => {
  assert.match((await acuvo(['--self-test'])).stderr, /--self-test works only with --doctor/);
  assert.equal((await acuvo([...SELF_TEST, '--model', 'a'])).code, 64);
});
