import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { projectRules } from '../lib/prompt-rules.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { folder } from './support/folder.js';

test('rules run from the repository root down, the same content once', () => {
  const root = folder({
    'AGENTS.md': 'above the repository',
    'repo/.git/HEAD': '',
    'repo/AGENTS.md': '\ufefftop\r\nrule\r\n',
    'repo/CLAUDE.md': 'top\nrule',
    'repo/notes.md': 'linked',
    'repo/app/ACUVO.md': 'near',
  });
  symlinkSync('../notes.md', join(root, 'repo/app/CLAUDE.md'));
  assert.deepEqual(projectRules(createPaths(join(root, 'repo/app')), 999), {
    text: '## ../AGENTS.md\ntop\nrule\n\n## CLAUDE.md\nlinked\n\n## ACUVO.md\nnear',
    names: ['../AGENTS.md', 'CLAUDE.md', 'ACUVO.md'],
    notices: [],
  });
});

for (const [target, reason] of [
  [join(folder({ far: 'secret' }), 'far'), /outside the project/],
  ['.env', /credentials file/],
  ['../.env', /credentials file/],
  ['private/a.md', /denyPaths/],
  ['gone', /does not exist/],
  ['AGENTS.md', /leads nowhere/],
]) {
  test(`a link is not read when it ${reason.source}`, () => {
    const root = folder({ '.git/HEAD': '', '.env': 'secret', 'app/.env': 'secret', 'app/private/a.md': 'secret' });
    symlinkSync(target, join(root, 'app/AGENTS.md'));
    const { text, notices } = projectRules(createPaths(join(root, 'app'), { denyPaths: ['private/*.md'] }), 999);
    assert.equal(text, '');
    assert.match(notices.join(), reason);
  });
}

test('a long file is cut with a notice, and does not push out a nearer one', () => {
  const root = folder({ '.git/HEAD': '', 'AGENTS.md': '東'.repeat(999), 'app/AGENTS.md': 'near' });
  const { text, notices } = projectRules(createPaths(join(root, 'app')), 300);
  assert.ok(Buffer.byteLength(text) <= 300);
  assert.match(text, /\n東+\n\[The rest of this file was cut\.\]\n\n## AGENTS\.md\nnear$/);
  assert.match(notices.join(), /^\.\.\/AGENTS\.md was cut/);
});
