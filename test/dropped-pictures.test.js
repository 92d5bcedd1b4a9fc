import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { pathToFileURL } from 'node:url';
import { withPicturesMentioned } from '../lib/agent-attach-pictures.ts';
import { folder } from './support/folder.js';
import { session } from './support/session.js';
import { needsTmux } from './support/terminal.js';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const NAME = "Zoe\u0301's shot (2) at 9.41.02\u202fAM.PNG";
const picture = join(folder({ [NAME]: '' }), NAME);
const escaped = (path) => path.replace(/[ '()]/g, '\\$&');
const mentioned = (message, root) =>
  [...withPicturesMentioned(message, root).matchAll(/@"(.*?)"/g)].map(([, path]) => path);

for (const [how, spelling] of Object.entries({
  'as it is': picture,
  'with backslashes': escaped(picture),
  'after @': `@${escaped(picture)}`,
  'in single quotes': `'${picture.replaceAll("'", "'\\''")}'`,
  'in double quotes': `"${picture}"`,
  'as an address': pathToFileURL(picture).href,
  'retyped with a plain space and a whole é': picture.normalize('NFKC'),
})) {
  test(`a picture's path is found ${how}`, () => {
    assert.deepEqual(mentioned(`what is wrong in ${spelling}, and why?`, folder()), [picture]);
  });
}

test('a missing file, a web address and a listing attach nothing', () => {
  const names = ['a', 'b', 'c', 'd', 'e'].map((name) => `${name}.png`);
  const root = folder(Object.fromEntries(names.map((name) => [name, ''])));
  for (const message of ['make gone.png', 'see https://example.com/a.png', 'a.png.bak', names.join('\n')])
    assert.equal(withPicturesMentioned(message, root), message);
  assert.deepEqual(mentioned('a.png b.png', root), ['a.png', 'b.png']);
});

test('a picture that is dropped alone into a session reaches the model', needsTmux, async (t) => {
  writeFileSync(picture, Buffer.from(PIXEL, 'base64'));
  const term = await session(t, {}, ['Seen.']);
  await term.say(escaped(picture), 'Seen.');
  assert.ok(term.heard().includes(`data:image/png;base64,${PIXEL}`));
});
