/** The built file on the oldest Node that it supports, and on each later line. */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import test from 'node:test';
import { bundlePath } from '../support/acuvo.js';
import { folder } from '../support/folder.js';
import { needs, toolPath } from '../support/programs.js';

for (const version of ['20.12', '22', '24', '26']) {
  const node = toolPath(`conda/node-${version}/bin/node`);
  test(`the self-test passes on Node ${version}, with no warning`, needs(`'${node}' --version`), () => {
    const options = { cwd: folder(), env: { PATH: process.env.PATH, HOME: folder() }, encoding: 'utf8' };
    const args = ['--pending-deprecation', bundlePath, '--doctor', '--self-test'];
    const { status, stdout, stderr } = spawnSync(node, args, options);
    assert.ok(stdout.includes(`Node ${version}.`), stdout);
    assert.deepEqual([status, stderr], [0, ''], stdout);
  });
}
