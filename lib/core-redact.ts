/** Removes keys from text that is kept or listed: the values known to be secret, and anything shaped like one. */
import { anyOf } from './core-glob.ts';
import { isCommonValue, type Secret } from './core-secret.ts';
import { mask, REDACTED } from './core-secret-mask.ts';

/** Applied in this order. Those in one `anyOf` are found in a single pass. */
const KEY_SHAPES = [
  // A private key, also one whose end was cut off.
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)/g,
  new RegExp(
    anyOf(
      // A vendor's prefix. What follows must hold a digit or a capital, so that `npm_config_registry` stays.
      /\b(?:sk|pk|rk|xxi|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|pypi|gsk|xai)[-_](?=[\w-]*[\dA-Z])[\w-]{12,}/,
      // After `sk-`, length alone is enough.
      /\bsk-[\w-]{16,}/,
    ),
    'g',
  ),
  new RegExp(
    anyOf(
      /\b(?:AKIA|ASIA)[A-Z0-9]{16}\b/, // AWS
      /\bAIza[\w-]{30,}/, // Google
      /\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/, // a JSON Web Token
    ),
    'g',
  ),
  // The value of an Authorization header.
  /(?<=\bBearer )[\w.~+/=-]{12,}/g,
  // The password in a URL.
  /(?<=:\/\/[^\s/:@]{0,100}:)[^\s@/]+(?=@)/g,
  // A value given to a name such as `api_key`.
  /(?<=(?:key|token|secret|password|passwd)["']?(?:=|: ?| = )["']?)[^\s"'&,;]{8,}/gi,
];

/** What follows a name such as `hf_model_loader_v2` when it is that of a file or a folder. */
const REST_OF_PATH = /^(?:\/|\.[a-z])/;

function unlessHarmless(match: string, offset: number, text: string): string {
  const end = offset + match.length;
  const isFileName = !/[a-z\d]{16}/i.test(match) && REST_OF_PATH.test(text.slice(end, end + 2));
  return isFileName || isCommonValue(match) ? match : REDACTED;
}

export function redact(text: string, secrets: readonly Secret[]): string {
  let redacted = mask(text, secrets);
  for (const shape of KEY_SHAPES) redacted = redacted.replace(shape, unlessHarmless);
  return redacted;
}
