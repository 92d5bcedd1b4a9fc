/** A session with no model behind it. Each message is echoed as JSON, and the words below make something happen. */
import { existsSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { openTerminal } from '../../lib/ui-terminal.ts';

const WORDS = ['/compact', '/commit', '/help', '@src/parser.js', '@src/paint.js'];
const terminal = openTerminal({
  env: process.env,
  historyFile: 'state/history.jsonl',
  complete: async (word) => WORDS.filter((label) => label.startsWith(word)).map((label) => ({ label, hint: 'a hint' })),
});
const say = (name, value) => terminal.screen.line(`${name} ${JSON.stringify(value)}`);
const options = (...labels) => labels.map((label) => ({ label }));

/** A turn that lasts until it is interrupted, or a file named `go` appears and `then` is done. */
function turn(then) {
  let interrupted = false;
  async function work() {
    while (!interrupted && !existsSync('go')) await sleep(5);
    rmSync('go', { force: true });
    say('turn', interrupted ? 'interrupted' : await then());
  }
  const interrupt = () => {
    interrupted = true;
  };
  return terminal.busy(work(), { text: (text) => say('steer', text), interrupt });
}

const ACTIONS = {
  lines(count) {
    for (let line = 1; line <= count; line++) terminal.screen.line(`line ${line} of the transcript`);
  },
  work: () => turn(() => 'done'),
  approve: () => turn(() => terminal.choose('Run it?', options('Yes', 'No'))),
  correct: () => turn(async () => [await terminal.choose('Run it?', options('No')), await terminal.line('Why?')]),
  pick: async () => say('picked', await terminal.choose('Which?', options('ash', 'elm', 'oak'), { search: true })),
  secret: async () => say('length', (await terminal.line('Key?', { secret: true }))?.length),
  crash: () => new Promise(() => setTimeout(() => JSON.parse('{'))),
};

terminal.status(['a-model', '$0.01', 'a long last part of the status line, for narrow windows']);
for (let text = await terminal.next(); text !== undefined; text = await terminal.next()) {
  say('got', text.length > 1000 ? text.length : text);
  const [word, argument] = text.split(' ');
  await ACTIONS[word]?.(argument);
}
terminal.close();
terminal.screen.line('left');
