/** Opens an interactive session in a real pseudo-terminal, with the model playing `steps`. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from './folder.js';
import { modelServer } from './model-server.js';
import { inTerminal } from './terminal.js';

export async function session(t, files, steps, { args = [], routes, config, env, cwd = folder(files), ...size } = {}) {
  const server = await modelServer(steps, routes);
  const settings = typeof config === 'function' ? config(server) : config;
  const HOME = env?.HOME ?? folder(settings ? { '.acuvo/config.json': settings } : {});
  const term = await inTerminal(['--base-url', server.url, '--model', 'scripted', ...args], {
    cwd,
    env: { HOME, ...env },
    ...size,
  });
  t.after(() => {
    term.close();
    server.close();
  });
  await term.sees(/scripted · /);
  const idle = () => term.until(() => !/Esc to (interrupt|cancel)/.test(term.screen()), 'the turn end');
  return Object.assign(term, {
    HOME,
    idle,
    requests: server.requests,
    read: (path) => readFileSync(join(cwd, path), 'utf8'),
    /** All that the model was last sent, as one text. */
    heard: () =>
      server.requests
        .at(-1)
        .body.messages.map(({ content }) => (Array.isArray(content) ? JSON.stringify(content) : content))
        .join('\n'),
    /** Sends a message, and waits until `expected` shows and the prompt is back. */
    async say(text, expected) {
      await term.enter(text);
      await term.sees(expected);
      await idle();
    },
    /** Waits until the question is ready for an answer, and presses the keys. */
    async answer(question, ...keys) {
      await term.until(() => term.screen().includes(question) && /Esc to cancel/.test(term.screen()), question);
      if (keys.length === 0) return;
      const before = term.screen();
      term.keys(...keys);
      await term.until(() => term.screen() !== before, `${keys} taken`);
    },
  });
}
