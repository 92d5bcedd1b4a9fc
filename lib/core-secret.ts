/**
 * Decides which values are secrets, and where each may be hidden. Hiding `test` or `inventory` wherever it stands would
 * garble paths and commands, and would itself give the password away.
 */
import { type Env, isSecretVariable } from './core-env.ts';

/** A value that ordinary text may hold too. */
export interface GuessableSecret {
  value: string;
  /** The variable that holds it. */
  name?: string;
  /**
   * - `assigned`: only after its own name or a secret's, and as the password in a URL.
   * - `alone`: there, and wherever it is a word of its own and no part of a path.
   * - `passed`: wherever no letter or digit joins it.
   */
  hidden: 'assigned' | 'alone' | 'passed';
  /** The user handed it to commands, so it is hidden however short or common it is. */
  isPassed?: true;
}

/** A plain string is hidden wherever it stands. */
export type Secret = string | GuessableSecret;

/** Anything shorter would also match ordinary text, and hides nothing worth hiding. */
export const MIN_SECRET_CHARS = 4;
const MIN_WORD_CHARS = 6;
const MIN_TOKEN_CHARS = 8;
const MIN_PHRASE_CHARS = 12;

const wordsOf = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** What stand-in passwords are made of, and what every tool prints. */
const COMMON_WORDS = wordsOf(`
  a access admin administrator api app application auth bar build change changeit changeme changethis ci client com config
  database db debug default demo dev development disabled docker dummy enabled error example failed fake foo guest here
  in insecure jwt key local localhost mariadb me minio minioadmin mock mongo mongodb my mysql node not only pass passed
  passwd password placeholder please postgres postgresql prod production public python qwerty rabbitmq redis replace
  required root sample secret server service skipped some staging string super test testing tests the this todo token
  user username value warning your
`);
/** The last word of a name such as `AUTH_URL` or `APP_NAME`, which says that it holds a setting. */
const SETTING_WORDS = wordsOf(`
  ADDR ADDRESS ALGORITHM BRANCH BUCKET CMD COMMAND DATABASE DAYS DIR DIRECTORY DOMAIN DRIVER EMAIL ENABLED ENDPOINT ENV
  ENVIRONMENT EXPIRES EXPIRY FILE FOLDER FORMAT HEADER HOME HOST HOSTNAME HOSTS ID IMAGE LANG LENGTH LEVEL LIMIT LOCALE
  METHOD MINUTES MODE MODEL MODELS MODULE MS NAME OPTIONS ORIGIN ORIGINS PATH PORT PREFIX PROJECT PROVIDER REGION ROOT
  SCHEMA SECONDS SIZE SOCK TAG TIMEOUT TIMEZONE TITLE TTL TYPE TZ URI URL USER USERNAME VERSION ZONE
`);
const WALLET_NAME = /(?:SEED|RECOVERY)_?PHRASE$|WALLET_?SEED$/;
/** Beside those of `isSecretVariable`. These do not keep a variable from commands. */
const MORE_SECRET_NAMES = [
  /(?:^|_)(?:SALT|PEPPER|PIN|PASSCODE|MNEMONIC|BEARER|AUTHORIZATION)(?:_|$)/,
  /(?<!BY|COM)PASS$/,
  /SESSION_?ID$/,
  WALLET_NAME,
];

/** Unlike `SORT_KEY` or `JWT_ISSUER`, such a name holds a secret even where its value is made of words. */
const SURE_NAMES = [
  /PASS(?:WORD|WD|PHRASE|CODE)|SECRET|MNEMONIC/,
  /(?:PASS|PWD?|TOKEN|SALT|CREDENTIALS?)$/,
  /(?:API|PRIVATE|ACCESS|AUTH|APP|MASTER|SIGNING|ENCRYPTION|LICENSE|JWT)_?KEY$/,
  WALLET_NAME,
];

const PUBLIC_NAME = /(?:PUBLIC|PUBLISHABLE)_?KEY(?!.*SECRET)/;
/** Unlike `TLS_KEY` or `PASSWORD_FILE`, such a name holds the secret itself, and not where it is kept. */
const PASSWORD_NAME = /(?:PASS(?:WORD|WD|PHRASE)?|_PWD?|SECRET)$/;

const NOT_A_VALUE = /^(?:true|false|none|null|\$\{?[A-Z_][A-Z\d_]*\}?|\$\{[^}]*\}|\{\{.*\}\})$/;
const URL_START = /^[a-z][\w+.:-]*:\/\//i;
/** Some drivers take an address with no scheme, such as `app:password@tcp(db)/app`. */
const URL_PASSWORD = /(?::\/\/|^(?!mailto:))[^\s/:@]*:([^\s/]+)@/g;
/** What follows the colon in `host:3000/@scope` is a port. */
const URL_PASSWORD_WITH_SLASH = /:\/\/[^\s/:@]*:(?!\d{1,5}[/?,]|\$)([^\s@"'/]{0,200}\/[^\s@"']{0,200})@/g;
const ROOTED_PATHS = [/^(?:\.{1,2}|~|[A-Z]:)[\\/]/, /^(?:\/[a-z\d_.-]+){2,}\/?$/];
const PATH_TO_FILE = /^[\w@./-]*\/[\w.-]*\.[a-z\d]{1,5}$/;
/** A word, a number or a version, as in `gpt-4o-mini-2024` or `orders_v1`. */
const NAME_PART = /^(?:[A-Z]?[a-z]+\d{0,2}|\d{1,8}[a-z]?)$/;
/** Where a digit meets a letter, or a capital follows a small letter. */
const CHANGE_OF_KIND = /\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])/g;
const MIN_RANDOM_CHANGES = 5;
const AWS_KEY_ID = /^(?:AKIA|ASIA)[A-Z\d]{16}$/;
/** What people type in place of random characters. */
const MADE_UP_RUN = /example|x{5}|0{8}|1234567|abcdefg|abc123|a1b2c3/i;
const PLACEHOLDER_SIGNS = [
  MADE_UP_RUN,
  /(?:^|[^a-z])(?:your|xxx+|todo|dummy|fake|sample|insert|here)(?:[^a-z]|$)/i,
  /change.?(?:me|this|it|in)|replace|placeholder/i,
  /^<.*>$|\.\.\.$/,
];
/** `name=value` or `"name": "value"`, as in a query, a connection string, JSON, YAML or an INI file. */
const INNER_PAIR = /\b([\w.-]{1,80})\\?["']?[ \t]*[=:][ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|(?=([^\s"'&;,{[]+)))/g;
const KEY_ARMOUR = /-----(?:BEGIN|END) [A-Z ]+-----/;
const LINE_BREAK = /\r?\n|(?:\\r)?\\n/;

/** `dbPass` and `db.pass` both give `DB_PASS`. */
function variableName(name: string): string {
  const parted = name.replace(/(?<=[a-z])(?=[A-Z])|[^\w]+/g, '_');
  return parted.toUpperCase();
}

export function isSecretName(name: string): boolean {
  const variable = variableName(name);
  return isSecretVariable(variable, '') || MORE_SECRET_NAMES.some((secret) => secret.test(variable));
}

function isSureName(name: string): boolean {
  const variable = variableName(name);
  return isSecretName(name) && SURE_NAMES.some((sure) => sure.test(variable));
}

function isSettingName(name: string): boolean {
  const variable = variableName(name);
  return SETTING_WORDS.has(variable.slice(variable.lastIndexOf('_') + 1));
}

/** Such as `postgres`, `test123` or `your-api-key-here`. */
export function isCommonValue(value: string): boolean {
  const words = value.toLowerCase().match(/[a-z]+|\d+|[^\w\s.@<>-]/g) ?? [];
  return words.every((word) => COMMON_WORDS.has(word) || /^(?:\d{1,4}|x+|123456\d*)$/.test(word));
}

function isJoinedName(stretch: string): boolean {
  const parts = stretch.split(/[_-]/);
  return parts.length > 1 && /[a-z]{3}/.test(stretch) && parts.every((part) => NAME_PART.test(part));
}

/** The words of a text that are so plainly random that they count with no name to go by. */
export function randomWords(text: string): string[] {
  const isRandom = (run: string): boolean =>
    /\d/.test(run) && (run.match(CHANGE_OF_KIND)?.length ?? 0) >= MIN_RANDOM_CHANGES;
  const words = text.match(/[\w+-]{16,}/g) ?? [];
  return words.filter((word) => word.match(/[A-Za-z\d]{14,}/g)?.some(isRandom));
}

/** Whether it says of itself that it is to be replaced, as `sk-your-key-here` does. */
export function isPlaceholder(value: string): boolean {
  return PLACEHOLDER_SIGNS.some((sign) => sign.test(value)) && !value.match(/[A-Za-z\d]{14,}/g)?.some(isRandomRun);
}

/** Whether a value in a file of examples is more likely a real key than a stand-in. */
export function looksReal(value: string): boolean {
  if (isPlaceholder(value) || isCommonValue(value)) return false;
  const changes = value.match(CHANGE_OF_KIND)?.length ?? 0;
  const isMixed = value.length >= MIN_PHRASE_CHARS && changes >= MIN_RANDOM_CHANGES && !isJoinedName(value);
  return isMixed || AWS_KEY_ID.test(value);
}

function isRandomRun(run: string): boolean {
  return randomWords(run).length > 0 && !MADE_UP_RUN.test(run);
}

/** Such as `sunshine` or `shop_dev`, which a project may also use in its own names. */
function isPlainWord(value: string): boolean {
  const pair = /^([a-z]+)[_-]([a-z]+)$/.exec(value)?.slice(1) ?? [];
  return /^[A-Za-z][a-z]{0,10}$/.test(value) || pair.some((word) => COMMON_WORDS.has(word));
}

function isPath(name: string, value: string): boolean {
  if (ROOTED_PATHS.some((shape) => shape.test(value))) return true;
  return PATH_TO_FILE.test(value) && !PASSWORD_NAME.test(variableName(name));
}

/** Whether it holds a stretch that no person would write as a name. */
function looksGenerated(value: string): boolean {
  const symbols = new Set(value.match(/[!#%&*<>?^|~]/g));
  if (symbols.size >= 3 && !/\s/.test(value)) return true;
  return (value.match(/[\w+=-]{8,}/g) ?? []).some((stretch) => {
    if (isJoinedName(stretch)) return false;
    const digitCount = stretch.replace(/\D/g, '').length;
    const caseChanges = stretch.match(/[a-z][A-Z]/g)?.length ?? 0;
    return (digitCount >= 3 && /[a-z]{2}|\d[a-f]\d/i.test(stretch)) || caseChanges >= 4;
  });
}

/** The value, and how a program prints it in JSON or in a URL. */
function spellingsOf(value: string): string[] {
  const inUrl = encodeURIComponent(Buffer.from(value).toString());
  return [...new Set([value, JSON.stringify(value).slice(1, -1), inUrl])];
}

function passwordSecrets(name: string, value: string): Secret[] {
  if (value.length < MIN_SECRET_CHARS || NOT_A_VALUE.test(value)) return [];
  const isShort = value.length < (/^\d+$/.test(value) ? MIN_TOKEN_CHARS : MIN_WORD_CHARS);
  if (isShort || isCommonValue(value)) return [{ name, value, hidden: 'assigned' }];
  if (isPlainWord(value)) return [{ name, value, hidden: 'alone' }];
  return spellingsOf(value);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The secrets within a longer text: the passwords of its URLs, and what it gives to names like a secret's. */
export function secretsWithin(text: string): Secret[] {
  const found: Secret[] = [];
  for (const [, password = ''] of [...text.matchAll(URL_PASSWORD), ...text.matchAll(URL_PASSWORD_WITH_SLASH)])
    found.push(...passwordSecrets('', password), ...passwordSecrets('', decoded(password)));
  for (const [pair, name = '', doubleQuoted, singleQuoted, bare = ''] of text.matchAll(INNER_PAIR)) {
    const value = doubleQuoted ?? singleQuoted ?? bare;
    const isUrlScheme = pair.endsWith(':') && value.startsWith('//');
    const isSecret = isSureName(name) || (isSecretName(name) && looksGenerated(value));
    if (isSecret && !isUrlScheme) found.push(...wholeSecrets(name, value));
  }
  return found;
}

/** A webhook or a DSN carries its token as a piece of the address. */
function tokensInUrl(url: string): string[] {
  const withoutHost = url.replace(/:\/\/(?:([^/]*)@)?[^/?#]*/, '/$1');
  const pieces = withoutHost.split(/[/?#&=:]/);
  return pieces.filter((piece) => !piece.includes('.') && looksGenerated(piece) && !isCommonValue(piece));
}

function wholeSecrets(name: string, value: string): Secret[] {
  if (PUBLIC_NAME.test(variableName(name)) && !value.includes('PRIVATE KEY')) return [];
  // Line by line, so that it is found however its lines are joined, and so that hiding it moves no line.
  if (value.includes('\n') || KEY_ARMOUR.test(value)) {
    const lines = value.split(KEY_ARMOUR).flatMap((part) => part.split(LINE_BREAK));
    const lineName = value.includes('PRIVATE KEY') ? 'SECRET' : name;
    return lines.flatMap((line) => wholeSecrets(lineName, line.trim()));
  }
  if (URL_START.test(value)) return /WEBHOOK/i.test(name) ? [value, ...tokensInUrl(value)] : tokensInUrl(value);
  if (isPath(name, value)) return [];
  const isSetting = isSettingName(name);
  const isGenerated = looksGenerated(value);
  const isWords = /^[A-Za-z _.,-]+$/.test(value) && !isGenerated;
  const isSecret = isWords ? isSureName(name) : isSecretName(name);
  if (isSecret) return isSetting && !isGenerated ? [] : passwordSecrets(name, value);
  if (isSetting) return randomWords(value);
  if (value.length < MIN_TOKEN_CHARS || isCommonValue(value) || NOT_A_VALUE.test(value)) return [];
  if (isGenerated) return spellingsOf(value);
  const mayBePassphrase = value.length >= MIN_PHRASE_CHARS && !/^\w+$|[\s/]/.test(value);
  return [{ name, value, hidden: mayBePassphrase ? 'alone' : 'assigned' }];
}

/** What to hide of one variable, which may be nothing. */
export function secretsOf(name: string, value: string): Secret[] {
  return [...wholeSecrets(name, value), ...secretsWithin(value)];
}

/** Of a real environment only the variables that are named like secrets count, since most of it is settings. */
export function secretsOfEnvironment(env: Env): Secret[] {
  const variables = Object.entries(env).filter(([name, value = '']) => isSecretVariable(name, value));
  return variables.flatMap(([name, value = '']) => secretsOf(name, value));
}

/** What to hide of a variable that the user hands to commands: all of it, whatever it is called. */
export function secretsOfPassed(name: string, value: string): Secret[] {
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  const whole = lines.flatMap((line): Secret[] => {
    const isUnguessable = !isPath(name, line) && passwordSecrets(name, line).some((each) => typeof each === 'string');
    if (isUnguessable) return spellingsOf(line);
    // A line such as `{` says nothing of a longer value.
    const isTelling = lines.length === 1 ? line !== '' : line.length >= MIN_SECRET_CHARS;
    return isTelling ? [{ name, value: line, hidden: 'alone', isPassed: true }] : [];
  });
  return [...whole, ...secretsOf(name, value)];
}

export function isPassedWord(secret: Secret): secret is GuessableSecret & { isPassed: true } {
  return typeof secret !== 'string' && secret.isPassed === true;
}

/** A passed value that the project's files do not hold can be hidden in more places without garbling them. */
export function hiddenMoreWidely(secret: GuessableSecret): Secret {
  const { value } = secret;
  if (isCommonValue(value) || NOT_A_VALUE.test(value)) return secret;
  return value.length < MIN_WORD_CHARS ? { ...secret, hidden: 'passed' } : value;
}

/** Those that no ordinary text holds, and that can therefore be hidden in a file or a command without harm. */
export function unguessable(secrets: readonly Secret[]): string[] {
  return secrets.filter((secret) => typeof secret === 'string');
}

/** Those, and the short passed values that the project's files do not hold. */
export function foreignToProject(secrets: readonly Secret[]): Secret[] {
  return secrets.filter((secret) => typeof secret === 'string' || secret.hidden === 'passed');
}
