import assert from 'node:assert/strict';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import fc from 'fast-check';
import { updateSecrets } from '../lib/agent-secrets.ts';
import { secretsInEnvFile } from '../lib/config-env-secrets.ts';
import { secretsInDiff, secretsInFile } from '../lib/config-file-secrets.ts';
import { redact } from '../lib/core-redact.ts';
import { secretsOfEnvironment, unguessable } from '../lib/core-secret.ts';
import { createMasker, mask } from '../lib/core-secret-mask.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo, scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { run, write } from './support/projects.js';

const shown = (envFile, output) => mask(output, secretsInEnvFile(envFile));

test('a value is hidden as each reader gives it, and in the file as it stands', () => {
  const readings = [
    ['A_PASS=x7#Zq81xw', 'x7#Zq81xw'],
    ['A_PASS=Zq81xw#x7', 'Zq81xw'],
    ['A_PASS=Zq81xw # mine', 'Zq81xw'],
    ['\ufffd\ufffdA\0_PASS=Z\0q81xw\0', 'Zq81xw'],
    ['export dbPass = `Zq81xw`\r\n', 'Zq81xw'],
    ["'db.password'='a\\'Zq81xw'", "a'Zq81xw"],
    ["A_PASS='a'\\''Zq81xw'", "a'Zq81xw"],
    ['A_PASS: "a\\"Zq81xw"', 'a"Zq81xw'],
    ['A_PASS="a\\"Zq81xw"', 'a\\"Zq81xw'],
    ['A_PASS=Zq81xw$$1', 'Zq81xw$1'],
    ['# OLD_TOKEN=Zq81xw\nOLD_TOKEN=', 'Zq81xw'],
    ['A_PASS=Zq81xw\nA_PASS=later-on', 'Zq81xw'],
    // biome-ignore lint/suspicious/noTemplateCurlyInString: an env file's own syntax
    ['A_PASS=${UNSET:-Zq81xw}', 'Zq81xw'],
    ['DATABASE_URL=postgres://app:Zq81xw%21@db/app', 'Zq81xw!'],
    ['DATABASE_URL=app:Zq81xw@tcp(db)/app', 'Zq81xw'],
    ['DB=Server=db;Password=Zq81xw;', 'Zq81xw'],
    ['SLACK_URL=https://hooks.example.com/services/T1/Zq81xw907', 'Zq81xw907'],
    ['STRIPE=Zq81xw907', 'Zq81xw907'],
    ['SIGNER="-----BEGIN PRIVATE KEY-----\\nZq81xw\\n-----END PRIVATE KEY-----"', 'Zq81xw'],
    ['IG_SESSION_ID=Zq81xw907', 'Zq81xw907'],
    ['MYSQL_ROOT=Zq81xw7Kp0aM3vT9', 'Zq81xw7Kp0aM3vT9'],
    ['CURL_OPTIONS="-u me:Zq81xw7Kp0aM3vT9"', 'Zq81xw7Kp0aM3vT9'],
    ['A_PASS=other # old: Zq81xw7Kp0aM3vT9', 'Zq81xw7Kp0aM3vT9'],
    ['DATABASE_URL=postgres://app:a/Zq81xw@db:5432/app', 'a/Zq81xw'],
    ["DB_PASSWORD='$Zq81xw'", '$Zq81xw'],
    ["DB_PASSWORD='$ECRET_99X'", 'ECRET_99X'],
    ['DB_PASSWORD=Zq81xw/2024.rain', 'Zq81xw/2024.rain'],
    ['A_KEY="first line\nZq81xw\n"', 'Zq81xw'],
  ];
  for (const [file, value] of readings) {
    assert.equal(shown(file, `got ${value} back`), 'got [redacted] back', file);
    assert.doesNotMatch(shown(file, file.replaceAll('\0', '')), /Zq81xw/, file);
  }
});

test('an everyday password is hidden only where it is given as one', () => {
  const file = 'DB_PASSWORD=test\nDATABASE_URL=postgres://app:postgres@db/app\nMAIL_PASSWORD=sunshine';
  const hidden = 'DB_PASSWORD=[redacted]\nDATABASE_URL=postgres://app:[redacted]@db/app\nMAIL_PASSWORD=[redacted]';
  assert.equal(shown(file, file), hidden);
  assert.equal(shown(file, "{ password: 'test' } refused sunshine."), "{ password: '[redacted]' } refused [redacted].");
  const plain = 'npm test\nat test/a.test.js:1\nimage: postgres\nsrc/sunshine.js sunshine/a sunshine_days';
  assert.equal(shown(file, plain), plain);
});

test('settings are no secrets', () => {
  const settings = [
    'APP_NAME=inventory',
    'NODE_ENV=production',
    'AWS_REGION=us-east-1',
    'AUTH_URL=http://localhost:3000/api/auth',
    'TLS_KEY=certs/dev.key',
    'TOKEN_TTL=86400000',
    'OPENAI_MODEL=gpt-4o-2024-08-06',
    'SMTP_AUTH=False',
    'REGISTRY_URL=http://localhost:4873/@shop/ui',
    'DB_PASSWORD_FILE=secrets/db.txt',
    'SIGNING_PUBLIC_KEY=03eaf2142ab3d55b',
    // biome-ignore lint/suspicious/noTemplateCurlyInString: an env file's own syntax
    'DB_PASSWORD=${POSTGRES_PASSWORD}',
  ].join('\n');
  assert.equal(shown(settings, settings), settings);
  assert.equal(shown('SORT_KEY=created_at', 'order by created_at'), 'order by created_at');
  const command = 'API_KEY=test-key-123 DB=postgres://app:test@db pytest tests/hf_model_loader_v2.py';
  assert.equal(redact(command, []), command);
  assert.equal(redact('npm test', secretsOfEnvironment({ DB_PASSWORD: 'test' })), 'npm test');
});

test('a long key is hidden even where its end was cut off', () => {
  assert.equal(mask('a 0123456789abcdefghijklmnop…', ['0123456789abcdefghijklmnopqrstuvwxyz']), 'a [redacted]…');
});

test('where the pieces of a text are cut makes no difference', () => {
  const secrets = secretsInEnvFile('A_PASS=test\nB_PASS=sunshine\nC_PASS=test9Z81');
  const word = fc.constantFrom('A_PASS=', 'test', '9Z81', 'sunshine', 'sun', '.', 'js', '/', ' ', '\n', '://a:', '@');
  const isSame = (words, size) => {
    const text = words.join('');
    const masker = createMasker(secrets);
    const pieces = text.match(new RegExp(`.{1,${size}}`, 'gs')) ?? [];
    assert.equal(pieces.map((piece) => masker(piece, false)).join('') + masker('', true), mask(text, secrets));
  };
  fc.assert(fc.property(fc.array(word, { maxLength: 12 }), fc.integer({ min: 1, max: 9 }), isSame), {
    seed: 3,
    numRuns: 500,
  });
});

test('every env and credential file of the repository counts, ignored or not, and later changes too', () => {
  const top = folder({
    '.git/HEAD': '',
    '.gitignore': '.env*\ndeploy/\n',
    'apps/web/.env.production': 'A_KEY=Zq81xw-1',
    'apps/api/.dev.vars': 'A_KEY=Zq81xw-2',
    'deploy/eu/prod.env.bak': 'A_KEY=Zq81xw-3',
    '.envs/.production/.postgres': 'A_KEY=Zq81xw-4',
    '.npmrc': '//registry.example.com/:_authToken=Zq81xw-5',
    'terraform.tfstate': '{ "password": "Zq81xw-6", "key": "backend-service" }',
    'config/master.key': 'Zq81xw-7\n',
    'apps/web/.env': 'DB_PASSWORD=shop2024\n',
    'apps/shop2024/a.js': '',
    'apps/web/.env.example': 'A_KEY=Public-81',
    'node_modules/a/.env': 'A_KEY=Public-82',
  });
  const policy = { env: { HOME: folder() } };
  const setup = { live: createPaths(join(top, 'apps/web')), policy, scope: openScope(), secrets: [] };
  const log = {};
  updateSecrets(setup, log);
  writeFiles(top, { 'apps/api/.env': 'A_KEY=Zq81xw-8' });
  updateSecrets(setup, log);
  for (let n = 1; n <= 8; n++) assert.equal(mask(`Zq81xw-${n}`, setup.secrets), '[redacted]', `file ${n}`);
  const plain = 'apps/shop2024/a.js Public-81 Public-82 backend-service';
  assert.equal(mask(plain, setup.secrets), plain);
  return setup.scope.close();
});

test("a package's key reaches the model through no command, file, search or attachment", async () => {
  const files = {
    'api/.env.staging': 'STRIPE_SECRET=Zq81xw907\n',
    'debug.txt': 'sent Zq81xw907\n',
    'show.js': 'console.log(require("fs").readFileSync("api/.env.staging", "utf8"))',
  };
  const calls = [
    ['read_file', { path: 'debug.txt' }],
    ['search_text', { pattern: 'sent' }],
    ['edit_file', { path: 'debug.txt', old_string: 'sent Zq81 it', new_string: 'gone' }],
  ];
  const { requests, results } = await scripted(files, [run('node show.js'), { calls }, 'Done.'], {
    task: 'see @debug.txt',
  });
  assert.doesNotMatch(requests.at(-1).raw, /Zq81xw/);
  assert.deepEqual(
    results.map((text) => text.includes('[redacted]')),
    [true, true, true, true],
  );
  assert.match(results[3], /stands for a key/);
});

test('verify runs a command as it was, and says so when only a redacted one is left', async () => {
  const files = { '.env': 'DB_PASSWORD=test\n', 'a.test.js': 'require("node:test")("a", () => require("./a.js"))' };
  const args = ['--check', 'node a.test.js token=Zq81xw907'];
  const { cwd, json } = await scripted(files, [write('a.js', 'exports.a = 1;\n'), 'Done.'], { args });
  assert.equal(json.verdict, 'verified');
  const again = await acuvo(['verify', '--json'], { cwd });
  assert.deepEqual([again.code, again.json.checks.some(({ command }) => command === args[1])], [0, true]);
  for (const name of readdirSync(join(cwd, '.acuvo/sessions'))) rmSync(join(cwd, '.acuvo/sessions', name));
  const bare = await acuvo(['verify'], { cwd });
  assert.equal(bare.code, 3);
  assert.match(bare.stdout + bare.stderr, /held a key, which was not kept/);
});

test('keys are known before a single round, and once a command has written an env file', async () => {
  const key = 'Zq81xw7Kp0aM3vT9';
  const files = { 'api/.env.production': `API_KEY=${key}`, 'a.js': `const key = '${key}';` };
  const single = await scripted(files, ['Done.'], { task: 'look at a.js', args: ['--max-rounds', '1'] });
  assert.match(single.requests[0].raw, /const key = '\[redacted\]'/);
  const script = `const fs = require('fs'); fs.writeFileSync('web/.env', 'API_KEY=${key}'); console.log('made ${key}');`;
  const { results } = await scripted({ 'web/a': '', 'make.cjs': script }, [run('node make.cjs'), 'Done.']);
  assert.match(results[0], /made \[redacted\]/);
});

test('names made of words and numbers are left in source files, and a plain password in paths', () => {
  const file = 'DEPLOYMENT=gpt-4o-mini-2024-07-18\nQUEUE=orders-2024-v1\nPOSTGRES_PASSWORD=shop_dev';
  assert.deepEqual(unguessable(secretsInEnvFile(file)), []);
  assert.equal(shown(file, 'at ./shop_dev_seed.js: bad shop_dev'), 'at ./shop_dev_seed.js: bad [redacted]');
});

test('each kind of file is read in its own format', () => {
  const key = 'Zq81xw7Kp0aM3vT9';
  const files = {
    '.pgpass': `db:5432:shop:app:${key}\nother:5432:shop:app:x`,
    'me_accessKeys.csv': `Access key ID,Secret access key\r\nAKIA1,${key}\r\n`,
    '.env.json': `{\n"STRIPE":"${key}"}`,
    'local.settings.json': `{"Values":{"Storage":"${key}"}}`,
    'env.production.local': `KEY=${key}`,
    '.m2/settings.xml': `<server>\n<password>${key}</password></server>`,
    '.cursor/mcp.json': `{"args":["--key","${key}"]}`,
    '.yarnrc.yml': `npmAuthToken: ${key}`,
    'auth.json': `{"github-oauth":{"github.com":"${key}"}}`,
    'prod.auto.tfvars': `db_password = "${key}"`,
    '.zshrc': `export GITHUB_TOKEN=${key}`,
  };
  for (const [path, text] of Object.entries(files))
    assert.equal(mask(text, secretsInFile(path, text)), text.replace(key, '[redacted]'), path);
  const harmless = {
    'fr/auth.json': '{"password":"Mot de passe","passwordHint":"8 signes au moins","secret":"Geheimnis"}',
    'prod.tfvars': 'ami = "ami-0a1b2c3d4e5f67890"',
    '.zshrc': 'export GITHUB_TOKEN="$(gh auth token)"\nexport API_KEY=$my_key',
  };
  for (const [path, text] of Object.entries(harmless)) assert.deepEqual(secretsInFile(path, text), [], path);
});

test("a diff gives away no earlier value of an env file's key", () => {
  const diffOf = (path) =>
    `diff --git a/${path} b/${path}\n--- a\n+++ b\n@@ -1 +1 @@\n-A_KEY=Zq81xw\n+A_KEY=[redacted]\n`;
  assert.deepEqual([...new Set(secretsInDiff(diffOf('api/.env')))], ['Zq81xw']);
  assert.deepEqual(secretsInDiff(diffOf('Makefile') + diffOf('.env.example')), []);
});

test('a key that the rules repeat is not sent', async () => {
  const files = { 'api/.env.staging': 'API_KEY=Zq81xw7Kp0aM3vT9', 'AGENTS.md': 'Call it with Zq81xw7Kp0aM3vT9.' };
  const { requests } = await scripted(files, ['Done.']);
  assert.match(requests[0].raw, /Call it with \[redacted\]/);
});
