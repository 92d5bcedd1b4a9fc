/** Keeps a run's list of secrets up to date with the project's env and credential files. */
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Setup } from './agent-setup.ts';
import { secretsInEnvFile } from './config-env-secrets.ts';
import { allOf, type Log } from './core-event.ts';
import { type Secret, secretsOf, secretsWithin } from './core-secret.ts';
import { holdsValues, isCredentialFile, isEnvFile } from './eco-credentials.ts';
import { namesIn, readText } from './sys-file.ts';
import { latestSurvey, surveyProject } from './workspace-survey.ts';

interface Progress {
  /** The runs for which the project has been walked. */
  surveyed: WeakSet<Log>;
  /** How each file stood when it was read. */
  stamps: Map<string, string>;
}

const MAX_FILE_BYTES = 1_000_000;
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----[^"]*?-----END [A-Z ]*PRIVATE KEY-----/g;
const NETRC_PASSWORD = /\bpassword[ \t]+([^\s=:]\S*)/g;

const noProgress = (): Progress => ({ surveyed: new WeakSet(), stamps: new Map() });

function secretsInCredentialFile(text: string): Secret[] {
  // A file of one word is a token.
  const token = text.trim().match(/^[^\s="]+=*$/) ?? [];
  const passwords = Array.from(text.matchAll(NETRC_PASSWORD), ([, password = '']) => password);
  const keys = [...token, ...passwords, ...(text.match(PRIVATE_KEY) ?? [])];
  return [...keys.flatMap((key) => secretsOf('SECRET', key)), ...secretsWithin(text)];
}

function stampOf(path: string): string {
  try {
    const { ino, size, mtimeMs } = statSync(path);
    return `${ino} ${size} ${mtimeMs}`;
  } catch {
    return '';
  }
}

/** Of the files that are new or have changed since `stamps` was last given. */
function unreadSecrets(folder: string, stamps: Progress['stamps']): Secret[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    if (!isCredentialFile(path) || !holdsValues(name)) return [];
    const stamp = stampOf(path);
    if (stamps.get(path) === stamp) return [];
    stamps.set(path, stamp);
    const text = readText(path, MAX_FILE_BYTES);
    if (!text.ok) return [];
    return isEnvFile(path) ? secretsInEnvFile(text.value) : secretsInCredentialFile(text.value);
  });
}

/** A value that names one of the project's files or folders is shown in every path, so it can be hidden only there. */
function besideNameIfAmong(names: ReadonlySet<string>, secret: Secret): Secret {
  const guessable = typeof secret === 'string' ? { value: secret } : secret;
  return names.has(guessable.value) ? { ...guessable, hidden: 'assigned' } : secret;
}

/** Where an env or credential file has been seen to change during the run. */
function foldersWithNewFiles(root: string, log: Log | undefined): string[] {
  const events = log?.events ?? [];
  const paths = [
    ...allOf(events, 'change').map(({ path }) => path),
    ...allOf(events, 'outside').flatMap((event) => event.paths),
  ];
  return paths
    .map((path) => join(root, path))
    .filter((path) => isCredentialFile(path))
    .map((path) => dirname(path));
}

/** The project is walked once for each `log`. After that, only the folders that have such files are read again. */
export function updateSecrets({ live: { root }, scope, secrets }: Setup, log?: Log): void {
  const { surveyed, stamps } = scope.once(noProgress);
  const isFirst = !log || !surveyed.has(log);
  if (log) surveyed.add(log);
  const { credentialFolders, names } = isFirst ? surveyProject(root, scope) : latestSurvey(root, scope);
  const found = [...new Set([...credentialFolders, ...foldersWithNewFiles(root, log)])].flatMap((folder) =>
    unreadSecrets(folder, stamps),
  );
  if (!isFirst && found.length === 0) return;
  const all = [...secrets, ...found].map((secret) => besideNameIfAmong(names, secret));
  const distinct = new Map(all.map((secret) => [JSON.stringify(secret), secret]));
  // In place, since all that runs commands holds this very list.
  secrets.length = 0;
  for (const secret of distinct.values()) secrets.push(secret);
}
