/** Runs the README's commands as they are written, in a shell, with a scripted server in the place of every service. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'node:test';
import { page } from '../../bench/pages/shell.js';
import { DEFAULT_MODEL } from '../../lib/model-price.ts';
import { projectRoot } from '../../scripts/bundle.js';
import { bundlePath } from '../support/acuvo.js';
import { folder, writeFiles } from '../support/folder.js';
import { modelServer } from '../support/model-server.js';
import { git, needs } from '../support/programs.js';
import { node } from '../support/projects.js';

const readme = readFileSync(join(projectRoot, 'README.md'), 'utf8');
const commands = [...readme.matchAll(/^```(\w*)\n([\s\S]*?)^```/gm)]
  .flatMap(([, language, block]) => block.match(language === 'sh' ? /^[^#\n].*/gm : /(?<=^\$ ).+/gm) ?? [])
  .map((line) => line.replace(/\s+#.*/, ''));
const isTask = (command) => command.includes('node dist/acuvo.mjs --dir');

async function shell(command, cwd, env) {
  const child = spawn('/bin/sh', ['-c', `exec 2>&1; ${command}`], { cwd, env, stdio: ['ignore', 'pipe', 'ignore'] });
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'close')]);
  return { code, output };
}

/** A clone with no install step, and a project in which the README's first task has been done. */
async function afterTheTask(t) {
  const task = commands.find(isTask);
  const clone = folder();
  const project = join(clone, /--dir (\S+)/.exec(task)[1]);
  cpSync(bundlePath, join(clone, 'dist/acuvo.mjs'));
  chmodSync(join(clone, 'dist/acuvo.mjs'), 0o755);
  const bin = folder();
  symlinkSync(join(clone, 'dist/acuvo.mjs'), join(bin, 'acuvo'));
  writeFiles(project, { ...node.files, 'index.html': page('<p style="color: #ccc">Our story</p>') });
  for (const args of ['init', 'add .', 'commit -m base', 'update-ref refs/remotes/origin/main HEAD'])
    git(project, ...args.split(' '));
  const usage = { prompt_tokens: 100, completion_tokens: 10, cost: 0.001 };
  const server = await modelServer(
    [
      { ...node.fix, usage },
      { text: 'Fixed.', usage },
    ],
    {
      '/v1/key': { data: { limit_remaining: 5 } },
      '/v1/models': { data: [{ id: DEFAULT_MODEL, context_length: 128_000, supported_parameters: ['tools'] }] },
    },
  );
  t.after(server.close);
  const services = ['OPENROUTER_URL', 'GATEWAY_URL', 'POLLINATIONS_URL', 'LOCAL_URLS'];
  const env = {
    ...Object.fromEntries(services.map((name) => [`ACUVO_${name}`, server.url])),
    PATH: `${bin}:${process.env.PATH}`,
    HOME: folder(),
    ACUVO_EDIT_CHECK_MS: '0',
  };
  return {
    server,
    done: await shell(task, clone, env),
    run: (command) => shell(command, project, { ...env, OPENROUTER_API_KEY: 'sk-or-test' }),
    inClone: (command) => shell(command, clone, env),
    commit: () => git(project, 'commit', '-am', 'fix'),
    sum: () => readFileSync(join(project, 'sum.js'), 'utf8'),
  };
}

function ends({ code, output }, wanted, pattern) {
  assert.equal(code, wanted, output);
  assert.match(output, pattern);
}

/** What each command must do. A new command in the README needs a row. */
const EXPECTED = [
  [
    /node dist\/acuvo\.mjs --dir/,
    ({ done, sum, server }) => {
      ends(done, 0, /VERIFIED.*npm test/);
      assert.match(sum(), /a \+ b/);
      assert.match(server.requests[0].headers.authorization, /^Bearer sk-or-/);
    },
  ],
  [
    /^node dist\/acuvo\.mjs verify --base HEAD~1 /,
    async ({ commit, inClone }, command) => {
      commit();
      ends(await inClone(command), 0, /VERIFIED.*proved by "adds"/);
    },
  ],
  [
    /^acuvo "/,
    async ({ run, server }, command) => {
      // The bug is back, and this time the model only says that it is fixed.
      await run('acuvo rewind last');
      ends(await run(command), 1, /FAILED.*npm test/);
      assert.ok(server.requests.at(-1).body.messages.some(({ content }) => content?.includes(command.split('"')[1])));
    },
  ],
  [/^acuvo verify --base /, async ({ run }, command) => ends(await run(command), 0, /VERIFIED.*proved by "adds"/)],
  [
    /^acuvo install-hook /,
    async ({ run }, command) => {
      ends(await run(command), 0, /"command": "acuvo verify --hook claude"/);
      ends(await run("echo '{}' | acuvo verify --hook claude"), 0, /"systemMessage":".*VERIFIED/);
    },
  ],
  [
    /^acuvo --design /,
    async ({ run }, command) => ends(await run(command), 1, /unreadable text.*Our story/),
    'chromium --version',
  ],
  [
    /^acuvo rewind last$/,
    async ({ run, sum }, command) => {
      ends(await run(command), 0, /sum\.js/);
      assert.equal(sum(), node.files['sum.js']);
    },
  ],
  [
    /^acuvo --continue$/,
    async ({ run, server }, command) => {
      ends(await run(command), 0, /Fixed\./);
      assert.ok(server.requests.at(-1).body.messages.some(({ content }) => content === 'Fixed.'));
    },
  ],
  [/^acuvo spend$/, async ({ run }, command) => ends(await run(command), 0, /\$0\.002/)],
  [/^acuvo --doctor$/, async ({ run }, command) => ends(await run(command), 0, new RegExp(DEFAULT_MODEL))],
];

test('the README has its first task and its test command', () => {
  assert.ok(commands.some(isTask) && commands.includes('npm ci && npm test'));
});

for (const command of new Set(commands.filter((each) => !each.startsWith('npm ')))) {
  const [, check, ...probes] = EXPECTED.find(([pattern]) => pattern.test(command)) ?? [];
  test(command, needs('git --version', 'npm --version', ...probes), async (t) => {
    assert.ok(check, 'The README has a command that this test does not know.');
    await check(await afterTheTask(t), command);
  });
}

// The real thing would fetch packages and start this suite again, which is what `.ci/run` does.
test(
  'npm ci accepts the lock file, and each script that the README or CONTRIBUTING.md names exists',
  needs('npm --version'),
  async () => {
    const clone = folder();
    for (const name of ['package.json', 'package-lock.json']) cpSync(join(projectRoot, name), join(clone, name));
    ends(await shell('npm ci --dry-run --offline', clone, { PATH: process.env.PATH, HOME: folder() }), 0, /added \d+/);
    const { scripts } = JSON.parse(readFileSync(join(clone, 'package.json'), 'utf8'));
    const contributing = readFileSync(join(projectRoot, 'CONTRIBUTING.md'), 'utf8');
    for (const [, name] of (readme + contributing).matchAll(/\bnpm (?:run (?:-s )?|(?=test))([\w-]+)/g))
      assert.ok(name in scripts, name);
  },
);
