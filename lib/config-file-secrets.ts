/** Finds the secrets in a file, by reading it in the format that its name stands for. */
import { secretsInEnvFile } from './config-env-secrets.ts';
import {
  isPlaceholder,
  isSecretName,
  looksReal,
  randomWords,
  type Secret,
  secretsOf,
  secretsWithin,
  unguessable,
} from './core-secret.ts';
import { REDACTED } from './core-secret-mask.ts';
import {
  holdsValues,
  isCredentialFile,
  isEnvFile,
  type MixedKind,
  mayHoldSecrets,
  mixedKindOf,
} from './eco-credentials.ts';

type Reader = (text: string) => Secret[];

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*?-----END [A-Z ]*PRIVATE KEY-----/g;
const NETRC_PASSWORD = /\bpassword[ \t]+([^\s=:]\S*)/g;
/** The fifth field of `host:port:database:user:password`. */
const PGPASS_PASSWORD = /^(?:(?:\\.|[^:\\\n])*:){4}(.+)/gm;
const JSON_PAIR = /"([^"\n]{1,80})"\s*:\s*"((?:\\.|[^"\\\n])*)"/g;
const XML_PAIRS = [/<([\w.-]+)>([^<\n]+)<\//g, /\bkey="([^"\n]+)"\s+value="([^"\n]+)"/g];
const CSV_CELL = /(?:^|,)(?:"((?:""|[^"])*)"|([^,]*))/g;
/** A variable or a command, which gives the secret and is none. */
const COMPUTED = /^[$`]/;
const DIFF_START = /^(?=diff --git )/m;
const DIFF_PATH = /^diff --git .* "?\w\/(.+?)"?$/m;

const asPassword = (value: string): Secret[] => secretsOf('PASSWORD', value);
const firstGroups = (text: string, pattern: RegExp): string[] =>
  Array.from(text.matchAll(pattern), ([, group = '']) => group);

function inPgpass(text: string): Secret[] {
  const written = firstGroups(text, PGPASS_PASSWORD);
  return written.flatMap((password) => [password, password.replace(/\\(.)/g, '$1')]).flatMap(asPassword);
}

function inCsv(text: string): Secret[] {
  const cellsOf = (line: string): string[] =>
    Array.from(line.matchAll(CSV_CELL), ([, quoted, bare = '']) => quoted?.replaceAll('""', '"') ?? bare);
  const [names = [], ...rows] = text.split(/\r?\n/).map(cellsOf);
  return rows.flatMap((row) => namedSecrets(names.map((name, at) => [name, row[at]])));
}

function namedSecrets(pairs: (string | undefined)[][]): Secret[] {
  return pairs.flatMap(([name = '', value = '']) => (isSecretName(name) ? secretsOf(name, value) : []));
}

function inXml(text: string): Secret[] {
  return namedSecrets(XML_PAIRS.flatMap((pair) => Array.from(text.matchAll(pair), (match) => match.slice(1))));
}

function inJsonEnv(text: string): Secret[] {
  return [...text.matchAll(JSON_PAIR)].flatMap(([, name = '', value = '']) => secretsOf(name, value));
}

function inAnyCredentialFile(text: string): Secret[] {
  // A file of one word is a token.
  const token = text.trim().match(/^[^\s="]+=*$/) ?? [];
  const keys = [...token, ...firstGroups(text, NETRC_PASSWORD), ...(text.match(PRIVATE_KEY) ?? [])];
  return [...keys.flatMap((key) => secretsOf('SECRET', key)), ...secretsWithin(text)];
}

function inSettings(text: string): Secret[] {
  const found = [...secretsWithin(text), ...inXml(text)];
  return found.filter((secret) => !COMPUTED.test(decodedStart(secret)));
}

/** A secret is also listed as a URL would spell it. */
function decodedStart(secret: Secret): string {
  const value = typeof secret === 'string' ? secret : secret.value;
  return value.replace(/^%24/, '$').replace(/^%60/, '`');
}

/** What a translation gives to `password` is a label, which has spaces or no digit. */
function inUnsureFile(text: string): Secret[] {
  const named = unguessable(inSettings(text)).filter((value) => /^[!-$&-~]+$/.test(value) && /\d/.test(value));
  return [...named, ...randomWords(text)];
}

/** A value counts with all its spellings or with none, since a URL's escapes make any text look random. */
function inTemplate(text: string): Secret[] {
  const isReal = (value: string): boolean => looksReal(value.replace(/%[\dA-F]{2}/g, '-'));
  const keyLines = (text.match(PRIVATE_KEY) ?? []).flatMap((key) => secretsOf('SECRET', key));
  return unguessable([...secretsInEnvFile(text), ...inJsonEnv(text), ...keyLines]).filter(isReal);
}

/** The values of a template that say of themselves that they are stand-ins. */
export function placeholdersIn(template: string): string[] {
  return unguessable(secretsInEnvFile(template)).filter(isPlaceholder);
}

const CREDENTIAL_FORMATS: { name: RegExp; read: Reader }[] = [
  { name: /pgpass/i, read: inPgpass },
  { name: /\.csv\b/i, read: inCsv },
  { name: /\.xml\b/i, read: inXml },
];
const MIXED_READERS: Record<MixedKind, Reader> = {
  settings: inSettings,
  servers: (text) => [...inSettings(text), ...randomWords(text)],
  unsure: inUnsureFile,
  template: inTemplate,
};

export function secretsInFile(path: string, text: string): Secret[] {
  const name = path.slice(path.lastIndexOf('/') + 1);
  if (isEnvFile(path)) return [...secretsInEnvFile(text), ...(/\.json/i.test(name) ? inJsonEnv(text) : [])];
  const kind = mixedKindOf(path);
  const mixed = kind ? MIXED_READERS[kind](text) : [];
  if (kind && !isCredentialFile(path)) return mixed;
  const formats = CREDENTIAL_FORMATS.filter((format) => format.name.test(name));
  return [...mixed, ...inAnyCredentialFile(text), ...formats.flatMap(({ read }) => read(text))];
}

/** Of the files with secrets that a diff in git's format shows. Lines whose secret is hidden already are passed over. */
export function secretsInDiff(output: string): Secret[] {
  return output.split(DIFF_START).flatMap((section) => {
    const path = DIFF_PATH.exec(section)?.[1];
    if (path === undefined || !mayHoldSecrets(path) || !holdsValues(path)) return [];
    const hunks = section.slice(section.indexOf('\n@@') + 1);
    const lines = firstGroups(hunks, /^[ +-](.*)/gm).filter((line) => !line.includes(REDACTED));
    return secretsInFile(path, lines.join('\n'));
  });
}
