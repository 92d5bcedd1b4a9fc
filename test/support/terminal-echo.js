/** A session with no model behind it. Each message is echoed as JSON, and the words below make something happen. */
import { openTerminal } from '../../lib/ui-terminal.ts';

const COMPLETIONS = ['/compact', '/commit', '/help', '@src/parser.js', '@src/paint.js'];

const options = (...labels) => labels.map((label) => ({ label }));

async function complete(word) {
  return COMPLETIONS.filter((label) => label.startsWith(word)).map((label) => ({ label, hint: 'a hint' }));
}

/** `spec` is that of `openTerminal`. A turn lasts until it is interrupted, or until `proceed` lets it do its work. */
export function echoSession(spec) {
  const terminal = openTerminal({ ...spec, complete });
  const say = (name, value) => terminal.screen.line(`${name} ${JSON.stringify(value)}`);
  let release = () => {};

  function turn(work) {
    const released = new Promise((resolve) => {
      release = resolve;
    });
    const finished = released.then(async (how) => say('turn', how === 'interrupted' ? how : await work()));
    return terminal.busy(finished, { text: (text) => say('steer', text), interrupt: () => release('interrupted') });
  }

  const actions = {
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

  async function converse() {
    terminal.status(['a-model', '$0.01', 'a long last part of the status line, for narrow windows']);
    for (let text = await terminal.next(); text !== undefined; text = await terminal.next()) {
      say('got', text.length > 1000 ? text.length : text);
      const [word, argument] = text.split(' ');
      await actions[word]?.(argument);
    }
    terminal.close();
    terminal.screen.line('left');
  }

  return { ended: converse(), proceed: () => release('proceed'), close: () => terminal.close() };
}
