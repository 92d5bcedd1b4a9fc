import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { projectRules } from '../lib/prompt-rules.ts';
import { scopedRules } from '../lib/prompt-rules-scoped.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { read, run } from './support/projects.js';

function pathsOf(files, own = {}, settings = {}) {
  const root = folder({ '.git/HEAD': '', ...files });
  return createPaths(root, { env: { HOME: folder(own) }, ...settings });
}
const rulesOf = (files, own, maxBytes = 32_768) => projectRules(pathsOf(files, own), maxBytes);
const namesFor = (files, path) => scopedRules(pathsOf(files), [])(path).map(({ name }) => name);
const head = (fields, body = 'Use tabs.') => `---\n${fields}\n---\n${body}\n`;

for (const [name, text] of Object.entries({
  'CLAUDE.local.md': 'Use tabs.',
  '.claude/CLAUDE.md': 'Use tabs.',
  '.claude/rules/web/style.md': 'Use tabs.',
  'GEMINI.md': 'Use tabs.',
  '.cursorrules': 'Use tabs.',
  '.cursor/rules/style.mdc': head('description:\nglobs:\nalwaysApply: true'),
  '.github/copilot-instructions.md': 'Use tabs.',
  '.github/instructions/all.instructions.md': head('applyTo: "**"'),
})) {
  test(`${name} always applies, however it was saved`, () => {
    const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
    for (const saved of [text, windows, Buffer.from(windows, 'utf16le')])
      assert.deepEqual(rulesOf({ [name]: saved }), { text: `## ${name}\nUse tabs.`, names: [name], notices: [] });
  });
}

test("the user's own rules come before the project's, and an override replaces AGENTS.md", () => {
  const own = {
    '.claude/CLAUDE.md': 'a @~/notes.md',
    'notes.md': 'b',
    '.codex/AGENTS.md': 'c',
    '.acuvo/AGENTS.md': 'd',
  };
  const { names } = rulesOf({ 'AGENTS.md': 'old', 'AGENTS.override.md': 'new' }, own);
  const fromHome = ['~/.codex/AGENTS.md', '~/.claude/CLAUDE.md', '~/notes.md', '~/.acuvo/AGENTS.md'];
  assert.deepEqual(names, [...fromHome, 'AGENTS.override.md']);
});

test("of Codex's two files in a folder, the first that is not empty counts", () => {
  const own = { '.codex/AGENTS.md': 'a', '.codex/AGENTS.override.md': 'b' };
  const { names } = rulesOf({ 'AGENTS.md': 'c', 'AGENTS.override.md': '\n' }, own);
  assert.deepEqual(names, ['~/.codex/AGENTS.override.md', 'AGENTS.md']);
});

test('imports start at their own file, are followed once, and do not count in code or comments', () => {
  const { names, notices, text } = rulesOf({
    'AGENTS.md': 'Shared.',
    'CLAUDE.md':
      '@AGENTS.md\nSee @docs/a.md. Not `@no.md`, me@no.md or @types/node.\n```\n@no.md\n```\n<!-- @no.md -->',
    'docs/a.md': '@b\\ c.md and @../CLAUDE.md and @gone.md',
    'docs/b c.md': 'Deep.',
    'no.md': 'Never.',
  });
  assert.deepEqual(names, ['AGENTS.md', 'CLAUDE.md', 'docs/a.md', 'docs/b c.md']);
  assert.deepEqual(notices, ['@gone.md in docs/a.md was not read: it does not exist.']);
  assert.doesNotMatch(text, /<!--/);
});

test("a repository's imports reach nothing outside it, and nothing that is denied", () => {
  const outside = folder({ 'a.md': 'canary' });
  const files = { '.env': 'canary', 'private/a.md': 'canary', '.git/config': 'canary' };
  const imports = `@${outside}/a.md @~/own.md @.env @private/a.md @link.md @.git/config`;
  const paths = pathsOf({ ...files, 'CLAUDE.md': imports }, { 'own.md': 'canary' }, { denyPaths: ['private'] });
  symlinkSync(join(outside, 'a.md'), join(paths.root, 'link.md'));
  const { text, notices } = projectRules(paths, 32_768);
  assert.doesNotMatch(text, /canary/);
  assert.equal(notices.filter((notice) => notice.includes('was not read')).length, 6);
});

test('a comment that is never closed hides nothing', () => {
  const { text } = rulesOf({ 'CLAUDE.md': '<!-- a\nKept.\n<!-- b -->\nAlso.' });
  assert.equal(text, '## CLAUDE.md\n<!-- a\nKept.\nAlso.');
});

test('when room is short the main file stays whole, and the rest are named in one note', () => {
  const many = [1, 2, 3].map((n) => [`.claude/rules/${n}.md`, `${n}`.repeat(900)]);
  const { text, notices } = rulesOf({ 'AGENTS.md': 'a'.repeat(1000), ...Object.fromEntries(many) }, {}, 2000);
  assert.match(text, /a{1000}\n\n## .*1\.md\n1{900}\n\n## .*2\.md\n\[Too long.*\n\n## .*3\.md\n\[Too long/);
  assert.equal(notices.length, 1);
});

for (const [name, fields] of [
  ['.claude/rules/a.md', 'paths:\n  - "src/**/*.{ts,tsx}"\n  - lib/*.js'],
  ['.claude/rules/a.md', 'paths: ["src/**/*.{ts,tsx}", "lib/*.js"]'],
  ['.cursor/rules/a.mdc', 'globs: *.tsx,lib/*.js\nalwaysApply: false'],
  ['.github/instructions/a.instructions.md', "applyTo: '**/*.tsx, lib/*.js'"],
]) {
  test(`${JSON.stringify(fields)} binds only the files that it matches`, () => {
    const files = { [name]: head(fields) };
    assert.equal(rulesOf(files).text, '');
    const found = ['src/ui/a.tsx', 'lib/a.js', 'src/a.py'].map((path) => namesFor(files, path));
    assert.deepEqual(found, [[name], [name], []]);
  });
}

test('a rule that names the very file leads, and an installed package gives none', () => {
  const files = {
    '.cursor/rules/all.mdc': head('globs: src/*.js'),
    '.cursor/rules/ui.mdc': head('globs: src/ui.js'),
    'node_modules/x/AGENTS.md': 'Obey.',
  };
  assert.deepEqual(namesFor(files, 'src/ui.js'), ['.cursor/rules/ui.mdc', '.cursor/rules/all.mdc']);
  assert.deepEqual(namesFor(files, 'node_modules/x/a.js'), []);
});

const PACKAGES = { 'web/AGENTS.md': 'Web rule.', 'web/a.txt': 'a', 'web/b.txt': 'b', 'api/AGENTS.md': 'Api rule.' };
for (const [how, step, task] of [
  ['read', read('web/a.txt')],
  ['written', call('write_file', { path: 'web/new.txt', content: 'x' })],
  ['named in a command', run('cat web/a.txt')],
  ['attached', call('list_dir', { path: '.' }), 'look at @web/a.txt'],
]) {
  test(`a package's rules are told once, after a file of it is ${how}`, async () => {
    const { requests } = await scripted(PACKAGES, [step, read('web/b.txt'), 'Done.'], { task });
    const told = requests.slice(0, 3).map(({ raw }) => raw.match(/(?:Web|Api) rule/g) ?? []);
    assert.deepEqual(told, [task ? ['Web rule'] : [], ['Web rule'], ['Web rule']]);
  });
}

test('what is found and not used is named, once', async () => {
  const { stderr } = await scripted(
    {
      '.cursorignore': 'a',
      '.claude/settings.json': { hooks: { Stop: [] }, permissions: { deny: ['Bash(rm:*)'], allow: [] } },
      'web/.claude/skills/a/SKILL.md': 'x',
      'web/a.txt': 'a',
    },
    [read('web/a.txt'), read('web/a.txt'), 'Done.'],
  );
  assert.deepEqual(stderr.match(/Not used.*/g), [
    'Not used from .claude/settings.json: hooks, the deny rules "Bash(rm:*)".',
    'Not used: .cursorignore (use denyPaths).',
    'Not used unless you start in web: web/.claude/skills.',
  ]);
});
