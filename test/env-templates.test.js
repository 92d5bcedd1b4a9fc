import assert from 'node:assert/strict';
import { test } from 'node:test';
import { secretsInFile } from '../lib/config-file-secrets.ts';
import { isCredentialFile } from '../lib/eco-credentials.ts';
import { commit, committed, GIT, play, repository } from './support/repositories.js';

const KEY = 'q7Lm2ZxT9vB4nR8kW3pD6sHy';

test('a template is told from an env file by its name', () => {
  const templates = `.env.example .env.sample .env.local.example .env.template .env.dist example.env app/.env-example
    api.sample.env .example.env .envrc.example .dev.vars.example prod.env.tpl .ENV.EXAMPLE`;
  const closed =
    '.env .env.local .env.dist.local .env.example.local counterexample.env dist/.env .secrets/.env.example';
  assert.deepEqual(
    templates.split(/\s+/).filter((path) => isCredentialFile(path)),
    [],
  );
  assert.deepEqual(
    closed.split(' ').filter((path) => !isCredentialFile(path)),
    [],
  );
});

test('of its values, only those that look real are secrets', () => {
  const standIns = [
    ...['changeme123', 'sk-your-key-here', 'sk_test_xxxxxxxxxxxxxxxxxxxx', 'AKIAIOSFODNN7EXAMPLE', '<paste your key>'],
    ...['supersecretpassword', 'postgres://app:app_password@db:5432/app', '0123456789abcdef0123456789abcdef'],
    ...['"a long, random & secret phrase: ok?"', 'gpt-4o-mini-2024-07-18'],
  ];
  for (const value of standIns) assert.deepEqual(secretsInFile('.env.example', `API_KEY=${value}\n`), [], value);
  const real = [
    KEY,
    `sk_test_${KEY}`,
    `postgres://app:${KEY}@db.example.com/app`,
    'AKIAQWRTYPSDFGHJKLZM',
    'Tr0ub4dor&3xQz',
  ];
  for (const value of real) {
    const secrets = secretsInFile('.env.example', `API_KEY=${value}\n`);
    assert.ok(
      secrets.some((secret) => value.includes(secret)),
      value,
    );
  }
});

test('it is read, searched, edited and committed, with only a real key hidden', GIT, async () => {
  const template = `API_TOKEN=replace-with-your-token\r\nSTRIPE_KEY=${KEY}\r\n`;
  const root = repository({
    '.gitignore': '.env\n',
    '.env': 'API_TOKEN=replace-with-your-token\n',
    '.env.example': template,
    'README.md': `Change replace-with-your-token, and not ${KEY}.\n`,
  });
  const { results, requests, read } = await play(root, [
    ['read_file', { path: '.env.example' }],
    ['search_text', { pattern: 'replace-with' }],
    ['edit_file', { path: '.env.example', old_string: 'your-token', new_string: 'your-token\nPORT=80' }],
    ['git_diff', {}],
    commit('.env.example'),
  ]);
  assert.equal(results[0], '1\tAPI_TOKEN=replace-with-your-token\n2\tSTRIPE_KEY=[redacted]');
  assert.match(results[1], /^\.env\.example\n.*Change replace-with-your-token, and not \[redacted\]/s);
  assert.match(results[3], /\+PORT=80/);
  assert.ok(!requests.at(-1).raw.includes(KEY));
  assert.equal(read('.env.example'), template.replace('token\r', 'token\r\nPORT=80\r'));
  assert.deepEqual(committed(root), ['.env.example']);
});
