/** The environment as a value, and what in it counts as a secret. */

export type Env = Readonly<Record<string, string | undefined>>;

const SECRET_WORD = /(?:^|_)(?:KEYS?|PASS|PW|PWD(?<=_PWD)|PAT|AUTH|DSN|COOKIES?|JWT|WEBHOOK|CREDS)(?:_|$)/i;
const SECRET_PART = /SECRET|TOKEN(?!IZER)|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|API_?KEY|PRIVATE_?KEY|ACCESS_?KEY/i;
const URL_WITH_PASSWORD = /:\/\/[^\s/:@]*:[^\s@/]+@/;

/** True for a variable that is named like a secret, or that holds a URL with a password in it. */
export function isSecretVariable(name: string, value: string): boolean {
  return SECRET_WORD.test(name) || SECRET_PART.test(name) || URL_WITH_PASSWORD.test(value);
}

export function withoutSecrets(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name, value = '']) => !isSecretVariable(name, value)));
}

/** Set, and not to one of the usual ways of writing "no". */
export function isOn(value: string | undefined): boolean {
  return value !== undefined && !/^(?:|0|false|no|off)$/i.test(value.trim());
}

/** The items of a list written with commas or spaces. */
export function splitList(value: string | undefined): string[] {
  return (value ?? '').split(/[\s,]+/).filter(Boolean);
}
