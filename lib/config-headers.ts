/** The `headers` key of the user's config. Its values may be secrets, so no message quotes one. */
import { isObject } from './core-json.ts';
import type { Field } from './core-schema.ts';
import { type Secret, secretsOf } from './core-secret.ts';
import { oneLine } from './core-text.ts';

/** By their names in lower case. */
export type HeaderValues = Readonly<Record<string, string>>;

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const PRINTABLE_ASCII = /^[ -~]*$/;
/** These say how a request and its answer are framed, which is not the user's to change. */
const FRAMING = ['host', 'connection', 'content-length', 'content-type', 'transfer-encoding', 'accept-encoding'];

export const isHeaderValue = (text: string): boolean => PRINTABLE_ASCII.test(text.trim());

function faultIn([name, value]: [string, unknown]): string | undefined {
  // A whole header may have been pasted as the name, so only its first word is shown.
  const shown = oneLine(name.split(/[\s:]/)[0] ?? '', 60);
  if (!HEADER_NAME.test(name)) return `name "${shown}…", which no header can have`;
  if (FRAMING.includes(name.toLowerCase())) return `header "${shown}", which Acuvo sets itself`;
  if (typeof value === 'string' && isHeaderValue(value)) return undefined;
  return `header "${shown}", whose value must be a string of one line in ASCII`;
}

export const headers: Field<HeaderValues> = {
  json: { type: 'object' },
  expects: 'like {"x-team": "blue"}',
  stray: (value) =>
    isObject(value) ? Object.entries(value).map(faultIn).find(Boolean) : 'wrong form; write it like {"x-team": "blue"}',
  read(value) {
    if (!isObject(value) || Object.entries(value).some(faultIn)) return undefined;
    return Object.fromEntries(Object.entries(value).map(([name, text]) => [name.toLowerCase(), String(text).trim()]));
  },
};

/** A header's value, and the credential alone where it follows a scheme such as `Bearer`. */
export function spellingsOfHeader(value: string): string[] {
  const credential = /^(?:Bearer|Basic|Token|Key) +(.+)/i.exec(value)?.[1];
  return credential ? [value, credential] : [value];
}

export function secretsInHeaders(values: HeaderValues = {}): Secret[] {
  return Object.entries(values).flatMap(([name, value]) =>
    spellingsOfHeader(value).flatMap((spelling) => secretsOf(name, spelling)),
  );
}
