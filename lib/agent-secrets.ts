/** Keeps a run's list of secrets up to date with the project's env and credential files. */
import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { guardPackages } from './agent-package-paths.ts';
import type { Setup } from './agent-setup.ts';
import { projectTexts } from './check-withheld.ts';
import { placeholdersIn, secretsInDiff, secretsInFile } from './config-file-secrets.ts';
import { savedLoginSecrets } from './config-mcp-logins.ts';
import { allOf, type Log } from './core-event.ts';
import { hiddenMoreWidely, isPassedWord, type Secret } from './core-secret.ts';
import { holdsValues, mayHoldSecrets, mixedKindOf } from './eco-credentials.ts';
import { namesIn, readText, textOf } from './sys-file.ts';
import { latestSurvey, surveyProject } from './workspace-survey.ts';

interface Progress {
  /** The runs for which the project has been walked. */
  surveyed: WeakSet<Log>;
  /** How each file stood when it was read. */
  stamps: Map<string, string>;
}

const MAX_FILE_BYTES = 1_000_000;

const noProgress = (): Progress => ({ surveyed: new WeakSet(), stamps: new Map() });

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
    if (!mayHoldSecrets(path) || !holdsValues(name)) return [];
    const stamp = stampOf(path);
    if (stamps.get(path) === stamp) return [];
    stamps.set(path, stamp);
    const text = readText(path, MAX_FILE_BYTES);
    return text.ok ? secretsInFile(path, text.value) : [];
  });
}

/** The stand-ins of a folder's templates. They are no secrets in an env file that was copied from one either. */
function placeholdersAt(folder: string): Secret[] {
  const templates = namesIn(folder).filter((name) => mixedKindOf(name) === 'template');
  return templates.flatMap((name) => placeholdersIn(textOf(join(folder, name))));
}

/** A value that names one of the project's files or folders is shown in every path, so it can be hidden only there. */
function besideNameIfAmong(names: ReadonlySet<string>, secret: Secret): Secret {
  if (isPassedWord(secret)) return secret;
  const guessable = typeof secret === 'string' ? { value: secret } : secret;
  return names.has(guessable.value) ? { ...guessable, hidden: 'assigned' } : secret;
}

/** To hide a word in a file that holds it for another reason would garble the file, and give the value away. */
function hidePassedWordsMoreWidely(secrets: Secret[], root: string): void {
  const words = new Set(secrets.filter(isPassedWord).filter(({ hidden }) => hidden === 'alone'));
  if (words.size === 0) return;
  for (const text of projectTexts(root, (path) => !mayHoldSecrets(join(root, path))))
    for (const word of words) if (text.includes(word.value)) words.delete(word);
  for (const word of words) secrets[secrets.indexOf(word)] = hiddenMoreWidely(word);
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
    .filter((path) => mayHoldSecrets(path))
    .map((path) => dirname(path));
}

/**
 * The project is walked once for each `log`. After that, only the folders that have such files are read again. The same
 * walk finds the packages' own path lists.
 */
export function updateSecrets(setup: Setup, log?: Log): void {
  const { scope, secrets } = setup;
  const { root } = setup.live;
  const { surveyed, stamps } = scope.once(noProgress);
  const isFirst = !log || !surveyed.has(log);
  if (log) surveyed.add(log);
  const { credentialFolders, storeFolders, names } = isFirst ? surveyProject(root, scope) : latestSurvey(root, scope);
  if (isFirst) guardPackages(setup, storeFolders, log);
  if (isFirst) hidePassedWordsMoreWidely(secrets, root);
  for (const folder of foldersWithNewFiles(root, log)) credentialFolders.add(folder);
  const found = [...credentialFolders].flatMap((folder) => unreadSecrets(folder, stamps));
  // Another run may have made or renewed a login since this one began.
  found.push(...savedLoginSecrets(setup.policy.env).filter((secret) => !secrets.includes(secret)));
  if (!isFirst && found.length === 0) return;
  addSecrets(secrets, found, names, new Set([...credentialFolders].flatMap(placeholdersAt)));
}

/** A diff shows what a file held before, which is no longer on the disk to be found. */
export function learnFromOutput({ live: { root }, scope, secrets }: Setup, output: string): void {
  const found = secretsInDiff(output);
  if (found.length > 0) addSecrets(secrets, found, latestSurvey(root, scope).names);
}

function addSecrets(
  secrets: Secret[],
  found: readonly Secret[],
  names: ReadonlySet<string>,
  placeholders = new Set<Secret>(),
): void {
  const all = [...secrets, ...found]
    .filter((secret) => !placeholders.has(secret))
    .map((secret) => besideNameIfAmong(names, secret));
  const distinct = new Map(all.map((secret) => [JSON.stringify(secret), secret]));
  // In place, since all that runs commands holds this very list.
  secrets.length = 0;
  for (const secret of distinct.values()) secrets.push(secret);
}
