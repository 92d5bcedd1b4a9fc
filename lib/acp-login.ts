/** The ways to get a model that an editor is offered. */
import { dig, type JsonObject } from './core-json.ts';

/** The error that makes an editor show those ways. */
export const LOGIN_NEEDED = -32000;

/** The editor runs us again in a terminal. Most add these arguments to their own, and some use them alone. */
const IN_TERMINAL = {
  type: 'terminal',
  id: 'terminal',
  name: 'Set up a model',
  description: 'Log in, paste a key or pick a local model',
  args: ['--acp', '--sign-in'],
};

const ALREADY_SAVED = {
  id: 'saved',
  name: 'Use the model that is set up',
  description: 'First run `acuvo` in a terminal, and choose a model there',
};

export const isLoginMethod = (id: unknown): boolean => id === IN_TERMINAL.id || id === ALREADY_SAVED.id;

/** `greeting` is the editor's `initialize`. Editors said it in `_meta` before the protocol had a field for it. */
export function loginMethods(greeting: unknown): JsonObject[] {
  const capabilities = dig(greeting, 'clientCapabilities');
  const hasTerminal =
    dig(capabilities, 'auth', 'terminal') === true || dig(capabilities, '_meta', 'terminal-auth') === true;
  return [hasTerminal ? IN_TERMINAL : ALREADY_SAVED];
}
