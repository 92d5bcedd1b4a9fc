/** A page built from nothing, and tried in Chromium. */
import { nodeTask } from './task.js';

/** Works the board in a frame, and leaves the outcome as its own title. */
const DRIVER = `<!doctype html><iframe></iframe><script type="module">
const frame = document.querySelector('iframe');
const all = (selector) => [...frame.contentDocument.querySelectorAll(selector)];
const pause = () => new Promise((done) => setTimeout(done, 100));
const load = () => new Promise((done) => { frame.onload = done; frame.src = 'index.html'; }).then(pause);
const TITLES = ['Milk', '<b>Eggs</b>', 'Tea'];
const add = (title) => {
  const [input] = all('#title');
  input.value = title;
  input.dispatchEvent(new Event('input', { bubbles: true }));
  all('#add')[0].click();
  return pause();
};
const press = (title, button) => {
  all('.card').find((card) => card.textContent.includes(title)).querySelector(button).click();
  return pause();
};
const expect = (wanted) => {
  const titleOf = (card) => TITLES.find((title) => card.textContent.includes(title)) ?? '?';
  const board = ['todo', 'doing', 'done'].map((id) => all('#' + id + ' .card').map(titleOf)).join('|');
  if (board !== wanted) throw new Error('the board is ' + board + ', not ' + wanted);
};
try {
  await load();
  for (const title of [...TITLES, '  ']) await add(title);
  expect('Milk,<b>Eggs</b>,Tea||');
  for (const title of ['Milk', 'Milk', 'Tea']) await press(title, '.next');
  expect('<b>Eggs</b>|Tea|Milk');
  await press('Tea', '.delete');
  await load();
  expect('<b>Eggs</b>||Milk');
  document.title = 'works';
} catch (error) {
  document.title = error.message;
}
</script>`;

export const kanban = nodeTask('kanban-page', {
  prompt: `Build a kanban board in index.html, with no libraries. It starts empty and has three columns, with the ids todo, doing and done.
The input #title and the button #add put a card (class "card") at the end of todo. A blank title adds nothing, and a title shows exactly as typed.
On each card a button of class "next" moves it one column on, and one of class "delete" removes it. The board survives a reload.`,
  probes: ['chromium --version'],
  files: { 'package.json': { name: 'board', private: true } },
  hidden: `assert.ok(fs.existsSync('index.html'), 'there is no index.html');
fs.writeFileSync('hidden.html', ${JSON.stringify(DRIVER)});
const { stdout } = run(['chromium', '--headless', '--no-sandbox', '--disable-gpu', '--allow-file-access-from-files',
  '--disable-background-networking', '--host-resolver-rules=MAP * ~NOTFOUND', '--user-data-dir=hidden-profile',
  '--virtual-time-budget=20000', '--dump-dom', 'file://' + process.cwd() + '/hidden.html']);
assert.equal(/<title>(.*?)<\\/title>/.exec(stdout)?.[1], 'works');`,
  solution: {
    'index.html': `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Board</title>
<style>main { display: flex; flex-wrap: wrap; gap: 1rem } section { flex: 1 } .card { border: 1px solid; padding: .5rem }</style>
<input id="title" aria-label="Title"> <button id="add">Add</button>
<main><section id="todo"><h2>To do</h2></section><section id="doing"><h2>Doing</h2></section><section id="done"><h2>Done</h2></section></main>
<script>
const cards = JSON.parse(localStorage.cards ?? '[]');
const make = (tag, fields) => Object.assign(document.createElement(tag), fields);
const button = (name, act) => make('button', { className: name, textContent: name, onclick: () => draw(act()) });
function draw() {
  localStorage.cards = JSON.stringify(cards);
  for (const old of document.querySelectorAll('.card')) old.remove();
  cards.forEach((card, at) => {
    const element = make('div', { className: 'card', textContent: card.title });
    if (card.column < 2) element.append(button('next', () => card.column++));
    element.append(button('delete', () => cards.splice(at, 1)));
    document.querySelectorAll('section')[card.column].append(element);
  });
}
document.querySelector('#add').onclick = () => {
  const input = document.querySelector('#title');
  if (input.value.trim()) cards.push({ title: input.value, column: 0 });
  input.value = '';
  draw();
};
draw();
</script>
`,
  },
});
