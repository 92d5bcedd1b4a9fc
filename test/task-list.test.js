import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { readTasks } from '../lib/config-tasks.ts';
import { folder } from './support/folder.js';

const read = (name, content, notice) => readTasks(join(folder({ [name]: content }), name), notice);

test('only the open items of a list are tasks, whatever the file is called', () => {
  for (const list of [
    '1. [x] Drop it\n2. [ ] Add it\n',
    '\x1b[32m- [ ] Add it\x1b[0m\n- [x] Drop it\n',
    'Sprint\n======\n\n- Add it\n',
    'Sprint\n---\n* Add it\n',
    'To do:\n\n+ Add it\n\n* * *\n',
    '---\ntitle: Sprint\ntags:\n  - web\n---\n- Add it\n',
    '<!--\n- Drop it\n-->\n- Add it\n',
    '```\n- Drop it\n```\n- Add it\n',
    '- ~~Drop it~~\n- [-] Drop it\n- [ X ] Drop it\n- ✅ Drop it\n- [✓] Drop it\n- [] Add it\n',
    '[x] Drop it\n-[x] Drop it\n[ ] Add it\n',
    '- [x] Drop it,\n  all of it\n  - and this\n  - [ ] Add it\n',
    '## ✅ Completed tasks\n### March\n- Drop it\n## Next\n- Add it\n',
    '**Done**\n- Drop it\n\n**Open**\n- Add it\n- Drop it ✅\n- Drop it (done)\n',
    '- [ ] Add it\n\n## Notes\n- Drop it\n',
    '| Drop it | done |\n> - Drop it\n\nAdd it\n',
    '## Open\n- Add it\n\n## Done\n- Drop it\n',
    'This is what we agreed on.\n\n- [ ] Add\nit\n\n> - [ ] Drop it\n\n| a | b |\n|---|---|\n',
  ]) {
    for (const name of ['todo.md', 'todo.txt']) {
      assert.deepEqual(read(name, list).value, ['Add it'], list);
      assert.deepEqual(read(name, `\ufeff${list.replaceAll('\n', '\r\n')}`).value, ['Add it'], list);
    }
  }
});

test('what stands under an item belongs to it, and a link is no check box', () => {
  const list = '- Fix the\n  parser\n  - keep the API\n\n  ```\n  - x\n  ```\n- [x](https://example.com) is slow\n';
  const tasks = ['Fix the parser\n- keep the API\n  ```\n  - x\n  ```', '[x](https://example.com) is slow'];
  assert.deepEqual(read('todo.md', list).value, tasks);
});

test('plain lines are tasks in a text file, and prose that is passed over in Markdown is told of', () => {
  const said = [];
  assert.deepEqual(read('todo.txt', 'One\n- Two\nThree').value, ['One', 'Two', 'Three']);
  assert.deepEqual(read('todo.txt', 'One\n  Two\n---\nThree').value, ['One', 'Two', 'Three']);
  assert.deepEqual(read('todo.md', 'One\nTwo').value, ['One', 'Two']);
  assert.deepEqual(read('todo.md', '# T\nSome words.\n\n- One\n', (text) => said.push(text)).value, ['One']);
  assert.match(said[0], /1 line of other text, from line 2 on/);
  assert.match(read('todo.md', Buffer.from('- Café', 'latin1')).message, /is not UTF-8 text/);
});

test('an item is one task however it is wrapped, and the next item is another', () => {
  for (const [item, task] of [
    ['- Add tax\nto the cart', 'Add tax to the cart'],
    ['10) Add tax\n\tto the cart', 'Add tax to the cart'],
    ['-\n  Add tax', 'Add tax'],
    ['- Add tax\nas follows:\n  - net\n    - rounded', 'Add tax as follows:\n- net\n  - rounded'],
    ['- Add tax\n\n  Then test.\n\n      a()\n        b()', 'Add tax\nThen test.\n    a()\n      b()'],
    ['- Close issue\n  # 12\n  at once', 'Close issue # 12 at once'],
    ['- Write\n  ````\n  ```\n- x\n  ````\n  there', 'Write\n  ````\n  ```\n- x\n  ````\nthere'],
    ['- Add\n  ```\n  <!-- x -->\n  ```', 'Add\n  ```\n  <!-- x -->\n  ```'],
    ['- ```sh\n  # x\n  ```', '```sh\n  # x\n  ```'],
    ['- Rename\n  ```a``` to b', 'Rename ```a``` to b'],
    ['- Add tax\n  ```', 'Add tax ```'],
    ['- ~~Drop\n  it~~\n- Drop\n  it (done)\n- Add tax', 'Add tax'],
  ]) {
    const list = `${item}\n- Next\n`;
    assert.deepEqual(read('todo.txt', list).value, [task, 'Next'], list);
    assert.deepEqual(read('todo.md', `\ufeff${list.replaceAll('\n', '\r\n')}`).value, [task, 'Next'], list);
  }
});
