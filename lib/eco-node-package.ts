/** Reads a Node package on disk: its manifest, its scripts and the programs that it has installed. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import { quote } from './core-text.ts';
import type { CommandPlace, ShellScript } from './eco-types-commands.ts';
import { namesIn, textOf } from './sys-file.ts';
import { within } from './sys-path.ts';
import { programSpelling } from './sys-platform-programs.ts';
import { programAt } from './sys-which.ts';

export function manifestIn(folder: string): JsonObject | undefined {
  const manifest = parseJson(textOf(join(folder, 'package.json')));
  return isObject(manifest) ? manifest : undefined;
}

export function scriptNames(folder: string): string[] {
  const scripts = manifestIn(folder)?.scripts;
  return isObject(scripts) ? Object.keys(scripts) : [];
}

/** The script with its pre and post hooks, or nothing where the package has no such script. */
export function scriptsFor(folder: string, name: string, args: readonly string[]): ShellScript[] {
  const scripts = manifestIn(folder)?.scripts;
  const startsServer = name === 'start' && existsSync(join(folder, 'server.js'));
  const main = dig(scripts, name) ?? (startsServer ? 'node server.js' : undefined);
  if (typeof main !== 'string') return [];
  const script = (key: string, text: string, forwarded: readonly string[]): ShellScript => ({
    name: key,
    body: [text, ...forwarded.map(quote)].join(' '),
    folder,
    shell: { kind: 'chosen', text, forwarded },
  });
  const hook = (key: string): ShellScript[] => {
    const body = dig(scripts, key);
    return typeof body === 'string' ? [script(key, body, [])] : [];
  };
  return [...hook(`pre${name}`), script(name, main, args), ...hook(`post${name}`)];
}

/** The texts of the script and its hooks. */
export function scriptBodies(folder: string, name: string): string[] {
  return scriptsFor(folder, name, []).map(({ body }) => body);
}

/** The nearest package inside the workspace. One above it is somebody else's project. */
export function packageFolder({ root, folders }: Pick<CommandPlace, 'root' | 'folders'>): string | undefined {
  return folders.find((folder) => within(root, folder) !== undefined && existsSync(join(folder, 'package.json')));
}

/**
 * A program that the project's packages installed, hoisted ones included. Only the name that the folder lists counts: the
 * disk may answer to others too, such as `RIMRAF` or `RIMRAF~1`, which no rule would know.
 */
export function installedProgram(name: string, { folders, env }: CommandPlace): string | undefined {
  if (name.includes('/') || name !== programSpelling(name)) return undefined;
  const holdsIt = (bin: string): boolean =>
    programAt(join(bin, name), env) !== undefined && namesIn(bin).some((each) => programSpelling(each) === name);
  const bin = folders.map((folder) => join(folder, 'node_modules/.bin')).find(holdsIt);
  return bin && join(bin, name);
}
