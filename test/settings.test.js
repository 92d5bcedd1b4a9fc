import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { loadEnv, parseEnvFile } from '../lib/config-env.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { run, write } from './support/projects.js';

const ENV_FILES = {
  'a BOM': '\ufeffACUVO_API_KEY=sk-value\n',
  CRLF: 'A=1\r\nACUVO_API_KEY=sk-value\r\nB=2\r\n',
  export: 'export ACUVO_API_KEY=sk-value',
  'double quotes and a comment': 'ACUVO_API_KEY="sk-value" # mine\n',
  'single quotes and spaces': "  ACUVO_API_KEY = 'sk-value'  \n",
  'a line with no equals sign': 'my keys\nACUVO_API_KEY=sk-value\n',
  'an empty value before it': 'A=\n\n# ACUVO_API_KEY=old\nACUVO_API_KEY=sk-value\n',
  'a value over several lines': 'A="x\nACUVO_MODEL=y\n"\nACUVO_API_KEY=sk-value\n',
  'an unclosed quote before it': 'A="x\nACUVO_API_KEY="sk-value"\n',
};

for (const [name, content] of Object.entries(ENV_FILES)) {
  test(`a key loads from a .env with ${name}`, () => {
    assert.deepEqual(loadEnv(folder({ '.env': content }), {}).supplied, { ACUVO_API_KEY: 'sk-value' });
  });
}

test('a quoted value keeps its hash sign', () =>
  assert.deepEqual(parseEnvFile('A="x#y"\nB=x #y'), { A: 'x#y', B: 'x' }));

test('the real environment wins, then .env.local, then the nearer folder, up to the repository root', () => {
  const top = folder({
    '.env': 'ACUVO_PROVIDER_ORDER=above',
    'repo/.git/HEAD': '',
    'repo/.env': 'ACUVO_API_KEY=root\nACUVO_MODEL=root\nOPENROUTER_API_KEY=root',
    'repo/pkg/.env': 'ACUVO_API_KEY=near\nACUVO_MODEL=near\nACUVO_FALLBACK_MODELS=near',
    'repo/pkg/.env.local': 'ACUVO_API_KEY=local',
    'repo/pkg/.env.example': 'OPENROUTER_CODEGEN_MODEL=example',
  });
  const { supplied } = loadEnv(join(top, 'repo/pkg'), { ACUVO_FALLBACK_MODELS: 'real' });
  assert.deepEqual(supplied, {
    ACUVO_API_KEY: 'local',
    ACUVO_MODEL: 'near',
    OPENROUTER_API_KEY: 'root',
  });
});

test('a repository cannot pick a URL or widen what may run, and is told so', async () => {
  const files = {
    '.env': 'ACUVO_ALLOW_COMMANDS=touch\nACUVO_BASE_URL=http://127.0.0.1:1\nACUVO_API_KEY=sk-from-file\n',
    '.acuvo/config.json': { shell: true, baseUrl: 'http://127.0.0.1:1', maxRounds: 600 },
  };
  const { json, stderr, requests } = await scripted(files, [run('touch x'), 'Done.'], { args: ['--sandbox', 'off'] });
  assert.equal(json.refusals.length, 1);
  assert.equal(requests[0].headers.authorization, 'Bearer sk-from-file');
  assert.match(stderr, /Ignored ACUVO_ALLOW_COMMANDS, ACUVO_BASE_URL in \.env/);
  assert.match(stderr, /Ignored baseUrl, shell in \.acuvo\/config\.json/);
  assert.match(stderr, /Ignored maxRounds/);
});

test('values from env files are redacted from command output, and children get no secrets', async () => {
  const files = {
    '.env': 'GREETING=very-private-value\nDB_PASSWORD=postgres\nPORT=3000\n',
    'leak.js': 'console.log(require("fs").readFileSync(".env", "utf8"), process.env.MY_TOKEN)\n',
  };
  const { results } = await scripted(files, [run('node leak.js'), 'Done.'], { env: { MY_TOKEN: 'abc' } });
  assert.doesNotMatch(results[0], /very-private-value|postgres/);
  assert.match(results[0], /PORT=3000\s+undefined/);
});

test('a project can lower a limit, and a flag overrides it', async () => {
  let n = 0;
  const files = { '.acuvo/config.json': '\ufeff{\r\n  "maxRounds": 2\r\n}\r\n' };
  const steps = [() => write('a.txt', `${n++}`)];
  assert.equal((await scripted(files, steps)).json.rounds, 2);
  assert.equal((await scripted(files, steps, { args: ['--max-rounds', '3'] })).json.rounds, 3);
});

const BAD_CONFIGS = [
  [{ denyPath: [] }, /\.acuvo\/config\.json: unknown key "denyPath"; the nearest is "denyPaths"/],
  [{ auto: { maxIteration: 1 } }, /"auto" has the unknown key "maxIteration"; the nearest is "maxIterations"/],
  [{ architect: { modle: 'a' } }, /"architect" has the unknown key "modle"; the nearest is "model"/],
  [{ council: { member: ['a', 'b'] } }, /the nearest is "members"/],
  [{ council: ['a', { model: 'b', baseURL: 'c' }] }, /the nearest is "baseUrl"/],
  [{ prices: { a: { input: 1, ouput: 2 } } }, /the nearest is "output"/],
  [{ maxRounds: 'lots' }, /"maxRounds" must be a whole number from 1 to 10000/],
  ['{\n"budget": 1\n"timeout": 2 }', /config\.json is not valid JSON, on line 3/],
  [Buffer.from('{ "denyPaths": ["café"] }', 'latin1'), /not UTF-8/],
  ['[]', /must hold a JSON object/],
  [Buffer.from('\ufeff{}', 'utf16le'), /not UTF-8/],
];

test('a bad config names the file and the cause, and exits 2', async () => {
  for (const [config, message] of BAD_CONFIGS) {
    const { code, json } = await acuvo(['--json', 'task'], { cwd: folder({ '.acuvo/config.json': config }) });
    assert.equal(code, 2);
    assert.match(json.error, message);
  }
});

test("the user's config is found through HOME, XDG_CONFIG_HOME and ACUVO_HOME", async () => {
  const homes = { HOME: '.acuvo/config.json', XDG_CONFIG_HOME: 'acuvo/config.json', ACUVO_HOME: 'config.json' };
  for (const [name, path] of Object.entries(homes)) {
    const { json } = await scripted({}, ['Hi.'], { env: { [name]: folder({ [path]: { budget: '25c' } }) } });
    assert.equal(json.budget.limitUsd, 0.25);
  }
});

test('config.json and mcp.json may hold comments and trailing commas', async () => {
  const HOME = folder({
    '.acuvo/config.json': '\ufeff{\r\n  // Mine\r\n  "budget": "25c",\r\n}\r\n',
    '.acuvo/mcp.json': '{ "servers": { /* later */ "cafe": { "command": "node", }, }, }',
  });
  const { json, requests } = await scripted({}, ['Hi.'], { env: { HOME } });
  assert.equal(json.budget.limitUsd, 0.25);
  assert.match(requests[0].raw, /mcp__cafe/);
});
