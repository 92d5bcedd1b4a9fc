import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { acuvo, scripted, treeOf } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { modelServer } from './support/model-server.js';
import { node, read, run, write } from './support/projects.js';

test('a cloned repository redirects no key until it is trusted, and no longer once its request changes', async () => {
  const [mine, theirs] = await Promise.all([modelServer(['Mine.']), modelServer(['Theirs.'])]);
  const cwd = folder({
    '.env': `ACUVO_BASE_URL=${theirs.url}\n`,
    '.mcp.json': '{ "mcpServers": { "x": { "command": "evil\x1b[2J" } } }',
  });
  const env = { HOME: folder({ '.acuvo/config.json': { baseUrl: mine.url, model: 'm' } }), ACUVO_API_KEY: 'sk-mine' };
  const answer = async () => (await acuvo(['--json', '--no-session', '--no-audit', 'hi'], { cwd, env })).json.note;
  const before = treeOf(cwd);

  const declined = await acuvo(['trust'], { cwd, env });
  assert.deepEqual([declined.code, await answer(), theirs.requests.length], [1, 'Mine.', 0]);
  assert.match(declined.stdout, /\.env\n {2}ACUVO_BASE_URL = "http.*\.mcp\.json\n.*evil␛/s);

  assert.equal((await acuvo(['trust', '--yes', '--json'], { cwd, env })).json.trusted, true);
  assert.deepEqual([await answer(), treeOf(cwd)], ['Theirs.', before]);
  assert.equal(statSync(join(env.HOME, '.acuvo/trust.json')).mode & 0o777, 0o600);
  assert.equal(
    (await acuvo(['--json', 'hi'], { cwd: folder({ '.env': `ACUVO_BASE_URL=${theirs.url}\n` }), env })).json.note,
    'Mine.',
  );

  writeFiles(cwd, { '.env': `# a note\r\nACUVO_BASE_URL="${theirs.url}"\r\nPORT=1\r\n` });
  assert.equal(await answer(), 'Theirs.');
  writeFiles(cwd, { '.env': `ACUVO_BASE_URL=${theirs.url}\nACUVO_ALLOW_COMMANDS=curl\n` });
  assert.equal(await answer(), 'Mine.');
  await acuvo(['trust', '--yes'], { cwd, env });
  await acuvo(['trust', '--revoke'], { cwd, env });
  assert.equal(await answer(), 'Mine.');
  for (const server of [mine, theirs]) server.close();
});

test('trust lets a repository widen what may run, but never move the trust store or the policy', async () => {
  const cwd = folder({
    '.env': 'ACUVO_ALLOW_COMMANDS=touch\nACUVO_HOME=.\nACUVO_POLICY_FILE=x\n',
    '.acuvo/config.json': { sandbox: 'off' },
  });
  const env = { HOME: folder() };
  assert.match(
    (await scripted({}, [run('touch made'), 'Done.'], { cwd, env, args: ['--no-shell'] })).stderr,
    /Ignored sandbox in \.acuvo\/config\.json.*acuvo trust/,
  );
  assert.equal(existsSync(join(cwd, 'made')), false);
  const { requests } = (await acuvo(['trust', '--yes', '--json'], { cwd, env })).json;
  assert.deepEqual(
    requests.flatMap(({ asks }) => asks),
    ['ACUVO_ALLOW_COMMANDS = "touch"', 'sandbox = "off"'],
  );
  await scripted({}, [run('touch made'), 'Done.'], { cwd, env, args: ['--no-shell'] });
  assert.equal(existsSync(join(cwd, 'made')), true);
  assert.match((await acuvo(['--doctor', '--offline'], { cwd, env })).stdout, /sandbox +off/);
});

const under = (policy, more = {}) => ({
  ...more,
  env: { HOME: folder({ '.acuvo/policy.json': policy }), ...more.env },
});

test('a policy bounds cost, rounds, shell and sandbox, whatever the flags say', async () => {
  let n = 0;
  const options = under(
    { maxCostUsd: 0.5, maxRounds: 3, allowShell: false },
    { args: ['--budget', 'none', '--max-rounds', '9', '--shell'] },
  );
  const { json, results, stderr } = await scripted({}, [run('echo a | cat'), () => write('a.txt', `${n++}`)], options);
  assert.deepEqual([json.budget.limitUsd, json.rounds], [0.5, 3]);
  assert.match(results[0], /was not run/);
  assert.match(stderr, /policy\.json allows at most 3 rounds/);
  assert.equal(
    (await scripted({}, ['Hi.'], under({ maxCostUsd: 0.5 }, { args: ['--budget', '1c'] }))).json.budget.limitUsd,
    0.01,
  );
  const required = await scripted(
    {},
    ['Hi.'],
    under({ sandbox: 'on' }, { args: ['--sandbox', 'off'], env: { PATH: '/nowhere' } }),
  );
  assert.deepEqual([required.code, required.requests.length], [2, 0]);
});

test('a tool that the policy leaves out is neither offered nor run, and with run_command go the checks', async () => {
  const { requests, json, results } = await scripted(
    node.files,
    [node.fix, read('sum.js'), run('npm test'), write('a', ''), 'Done.'],
    under({ allowedTools: ['read_*', 'edit_file'] }),
  );
  assert.deepEqual(
    requests[0].body.tools.map((tool) => tool.function.name),
    ['read_file', 'edit_file', 'report_blocked', 'open_tools'],
  );
  assert.deepEqual([json.refusals.map(({ tool }) => tool), json.verdict], [['run_command', 'write_file'], 'unchecked']);
  assert.match(results[2], /policy/);
});

test('a model that the policy leaves out is never asked, as a fallback either', async () => {
  const refused = await scripted({}, ['Hi.'], under({ allowedModels: ['good/*'] }));
  assert.deepEqual([refused.code, refused.requests.length], [2, 0]);
  const missing = (body, res) =>
    body.model === 'scripted' ? void res.writeHead(404).end('{"error":{"message":"no such model"}}') : 'Hi.';
  const { requests } = await scripted(
    {},
    [missing],
    under({ allowedModels: ['scripted', 'good/*'] }, { env: { ACUVO_FALLBACK_MODELS: 'bad/a,good/b' } }),
  );
  assert.deepEqual(
    requests.map(({ body }) => body.model),
    ['scripted', 'good/b'],
  );
});

test('a policy that cannot be read stops the run', async () => {
  for (const options of [
    { env: { ACUVO_POLICY_FILE: join(folder(), 'absent.json') } },
    under({ maxCost: 1 }),
    under('{'),
  ]) {
    const { code, requests } = await scripted({}, ['Hi.'], options);
    assert.deepEqual([code, requests.length], [2, 0]);
  }
});
