/** An ecosystem is added to a copy of the source as one file and one row, and must then work everywhere. */
import assert from 'node:assert/strict';
import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import test from 'node:test';
import { productWith } from './support/changed-product.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { git } from './support/programs.js';

const ADAPTER = String.raw`/** The adapter for a made-up language. */
import { LOOK, TEST } from './eco-purposes.ts';
import { refuseOtherVerbs } from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Runner } from './eco-types-runner.ts';
import type { Ecosystem } from './eco-types.ts';

const runner: Runner = {
  name: 'quill',
  read: (tally) => ({
    rules: [
      { pattern: /^(holds|breaks): (.*)/, read: (word, name) => tally.add(name, word === 'holds' ? 'passed' : 'failed') },
      { pattern: /^all proofs tried$/, read: () => tally.close() },
    ],
  }),
};

export const quill: Ecosystem = {
  name: 'quill',
  project: { generated: { caches: ['_inkwell'] }, outline: outlineBy(['ql'], /^(\w+)=/gm) },
  commands: {
    presets: [{ name: 'quill', marker: /^Quillfile$/, programs: ['quill'] }],
    programs: {
      quill: {
        purpose: ([verb]) => (verb === 'prove' ? TEST : LOOK),
        refuse: ([verb]) => refuseOtherVerbs(verb, 'prove'),
      },
    },
  },
  tests: {
    files: { source: [/\.ql$/], manifest: [/^Quillfile$/], test: [/\.proof$/] },
    suites: { find: (place) => (place.has('Quillfile') ? ['quill prove'] : []) },
    runners: () => [runner],
  },
};
`;

/** Each line of the proofs must be a line of the source. */
const PROGRAM = `#!/bin/sh
status=0
while read -r line; do
  if grep -qx "$line" main.ql; then echo "holds: \${line%=*}"; else echo "breaks: \${line%=*}"; status=1; fi
done < main.proof
echo 'all proofs tried'
exit $status
`;
const PROJECT = {
  Quillfile: '',
  'main.ql': 'width=1\nheight=0\n',
  'main.proof': 'width=1\nheight=2\n',
  '_inkwell/cached': '',
};

const acuvo = await productWith({
  'lib/eco-quill.ts': () => ADAPTER,
  'lib/eco-table.ts': (text) => `import { quill } from './eco-quill.ts';\n${text.replace('= [', '= [quill, ')}`,
});
const bin = folder({ quill: PROGRAM });
chmodSync(join(bin, 'quill'), 0o755);
const env = { PATH: bin + delimiter + process.env.PATH };

async function verdictOn(change) {
  const cwd = folder(PROJECT);
  git(cwd, 'init');
  git(cwd, 'add', '.');
  git(cwd, 'commit', '-m', 'start');
  writeFiles(cwd, change);
  const { stdout } = await acuvo(['verify', '--base', 'HEAD', '--json'], { cwd, env });
  const { verdict, verification } = JSON.parse(stdout);
  return { verdict, ...verification };
}

test('its suite is found, run, read and compared with the start', async () => {
  const { verdict, fixed } = await verdictOn({ 'main.ql': 'width=1\nheight=2\n' });
  assert.deepEqual([verdict, fixed], ['verified', ['height']]);
});

test('a test of its own that breaks is named', async () => {
  const { verdict, broke } = await verdictOn({ 'main.ql': 'width=5\nheight=2\n' });
  assert.deepEqual([verdict, broke], ['failed', ['width']]);
});

test('a weakened test of its own is caught', async () => {
  const { verdict, reasons } = await verdictOn({ 'main.proof': 'width=1\nheight=0\n' });
  assert.deepEqual([verdict, reasons.map(({ kind }) => kind)], ['unproven', ['tests-weakened']]);
});

test('the model is told of its program and its names, and is held to its rules', async () => {
  const server = await modelServer([call('run_command', { command: 'quill publish' }), 'Done.']);
  await acuvo(['--base-url', server.url, '--model', 'm', '--no-shell', 'look'], { files: PROJECT, env });
  server.close();
  const { messages } = server.requests.at(-1).body;
  assert.match(messages[0].content, /You may run [^;]*\bquill\b/);
  assert.match(messages[0].content, /main\.ql: width height/);
  assert.doesNotMatch(messages[0].content, /_inkwell/);
  assert.match(messages.at(-1).content, /`publish` installs or publishes/);
});
