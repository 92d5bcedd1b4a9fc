/** Reads what follows a prompt's slash command as its arguments. */
import { fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import type { Prompt } from './mcp-server.ts';

/** A word or a quoted phrase, which `name=` may precede. */
const WORD = /(?:([\w.-]+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))/g;

export function promptForm(prompt: Prompt): string {
  return oneLine(prompt.arguments.map(({ name, required }) => (required ? name : `[${name}]`)).join(' '), 200);
}

/** `name=value` sets that one. The other words fill the rest in order, and the last takes all that is left, as typed. */
export function promptArguments(prompt: Prompt, typed: string): Result<Record<string, string>> {
  const names = prompt.arguments.map(({ name }) => name);
  const values = new Map<string, string>();
  const words: { value: string; typed: string }[] = [];
  let end = 0;
  for (const { 0: whole, 1: name, 2: doubleQuoted, 3: singleQuoted, 4: bare = '', index } of typed.matchAll(WORD)) {
    const value = doubleQuoted ?? singleQuoted ?? bare;
    if (name && names.includes(name)) values.set(name, value);
    else words.push({ value: name ? whole : value, typed: typed.slice(end, index) + whole });
    end = index + whole.length;
  }
  const open = names.filter((name) => !values.has(name));
  for (const [at, name] of open.entries()) {
    const rest = words.slice(at);
    const takesRest = at === open.length - 1 && rest.length > 1;
    const value = takesRest
      ? rest
          .map((word) => word.typed)
          .join('')
          .trim()
      : rest[0]?.value;
    if (value !== undefined) values.set(name, value);
  }
  const missing = prompt.arguments.find(({ name, required }) => required && !values.has(name));
  return missing ? fail('usage', `The prompt needs ${oneLine(missing.name)}.`) : ok(Object.fromEntries(values));
}
