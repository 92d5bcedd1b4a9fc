/** What an MCP server says, when it refuses a request, about the login that it wants. */
import { type Failure, fail } from './core-result.ts';
import type { HttpHead } from './sys-http.ts';

export interface Challenge {
  /** Where it describes its login. */
  metadata?: string | undefined;
  scopes: string[];
}

export interface LoginNeeded extends Failure<'login'> {
  challenge: Challenge;
  /** It does not know the token, as against knowing it and wanting more. */
  isUnknown: boolean;
}

/** `name=value` or `name="value"`. */
const PARAMETER = /([\w-]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^\s,]+))/g;

export const scopesIn = (text = ''): string[] => text.split(/\s+/).filter(Boolean);
export const needsLogin = (result: object): result is LoginNeeded => 'challenge' in result;

/** Nothing, if a login would not change the answer. */
export function loginNeeded({ status, headers }: HttpHead): LoginNeeded | undefined {
  const pairs = [...(headers['www-authenticate'] ?? '').matchAll(PARAMETER)];
  const said = new Map(pairs.map(([, name = '', quoted, bare]) => [name.toLowerCase(), quoted ?? bare]));
  const challenge = { metadata: said.get('resource_metadata'), scopes: scopesIn(said.get('scope')) };
  if (status === 401) return { ...fail('login', 'It needs a login (HTTP 401).'), challenge, isUnknown: true };
  if (status !== 403 || said.get('error') !== 'insufficient_scope') return undefined;
  return {
    ...fail('login', `It needs a login that allows more: ${said.get('scope') ?? 'it does not say what'}.`),
    challenge,
    isUnknown: false,
  };
}
