/** `acuvo install-hook AGENT`: shows the change to that agent's settings, and makes it. */
import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { openWorkspace } from './agent-setup.ts';
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { FLAG_ROWS, type Flags } from './config-flags.ts';
import { readJsonFile } from './config-json.ts';
import { AGENT_NAMES, agentNamed, agentRow } from './config-other-agents.ts';
import { withHooks, withoutHooks } from './config-other-hooks.ts';
import type { Env } from './core-env.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { secretsOfEnvironment } from './core-secret.ts';
import { unifiedDiff } from './edit-diff.ts';
import { ioFailure, readBytes } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import { makeFolders } from './sys-owner.ts';
import { SYSTEM } from './sys-platform.ts';
import { nodeForAnyShell, wordForAnyShell } from './sys-platform-hook-line.ts';
import { replaceFile } from './sys-replace.ts';
import { findProgram } from './sys-which.ts';
import { attended, confirm } from './term-input.ts';
import { diffLine } from './ui-summary.ts';
import { setAside } from './workspace-aside.ts';
import type { Paths, Place } from './workspace-path.ts';

const BARE_NAME = 'acuvo';
const MAX_SETTINGS_BYTES = 4_000_000;

/** The bare name suits a file that is committed. A package's own `.bin` is on PATH only while npm or npx runs. */
function launcherOf(env: Env): Result<string, 'usage'> {
  const self = realpathSync(process.argv[1] as string);
  const onPath = findProgram(BARE_NAME, env);
  if (onPath && !onPath.includes('node_modules') && realpathSync(onPath) === self) return ok(BARE_NAME);
  return nodeForAnyShell(process.execPath, self);
}

/** The flags that the hook takes too, as they would be typed. */
function flagsForHook(flags: Flags): Result<string[], 'usage'> {
  const typed: string[] = [];
  for (const [name, given] of Object.entries(flags)) {
    if (name === 'dir' || !FLAG_ROWS.get(name)?.commands.includes('verify-hook')) continue;
    for (const value of [given].flat()) {
      const word = wordForAnyShell(String(value));
      if (!word.ok) return fail('usage', `${word.message}\nPut it in a script, and name that in --${name}.`);
      typed.push(value === true ? `--${name}` : `--${name} ${word.value}`);
    }
  }
  return ok(typed);
}

/** The file's text, with any BOM. Empty if there is none. */
function readSaved({ absolute }: Place, shown: string): Result<string, 'config'> {
  const valid = readJsonFile(absolute, shown);
  if (!valid.ok) return valid;
  const bytes = readBytes(absolute, MAX_SETTINGS_BYTES);
  if (bytes.ok) return ok(bytes.value.toString());
  return bytes.kind === 'missing' ? ok('') : fail('config', `${shown} ${bytes.message}.`);
}

/** Gives the folder that holds the file as it was, if there was one. */
function save(paths: Paths, place: Place, before: string, after: string): Result<string | undefined, 'config'> {
  const current = readSaved(place, place.path);
  if (!current.ok || current.value !== before) return fail('config', `${place.path} has just changed. Try again.`);
  const copy = setAside(paths, [place.path]);
  if (!copy.ok) return fail('config', copy.message);
  try {
    makeFolders(dirname(place.absolute));
    replaceFile(place.absolute, Buffer.from(after), { durable: true });
    return copy;
  } catch (error) {
    return fail('config', `${place.path} ${ioFailure('written', error).message}.`);
  }
}

export async function installHookCommand(cli: Cli, words: string[]): Promise<number> {
  const { flags, env, screen } = cli;
  const agent = words.length === 1 ? agentNamed(words[0]) : undefined;
  if (!agent) return failEarly(cli, fail('usage', `install-hook takes one of ${AGENT_NAMES.join(', ')}.`));
  const { title, file, nextStep } = agentRow(agent);
  const paths = openWorkspace(flags);
  if (!paths.ok) return failEarly(cli, paths);
  const place = paths.value.resolve(file, 'inside');
  if (!place.ok) return failEarly(cli, fail('config', place.message));
  const before = readSaved(place.value, file);
  if (!before.ok) return failEarly(cli, before);
  const launcher = launcherOf(env);
  if (!launcher.ok) return failEarly(cli, launcher);
  const hookFlags = flagsForHook(flags);
  if (!hookFlags.ok) return failEarly(cli, hookFlags);
  const after = (flags.remove ? withoutHooks : withHooks)(before.value, {
    agent,
    launcher: launcher.value,
    flags: hookFlags.value,
  });
  if (!after.ok) return failEarly(cli, fail('config', `${file} ${after.message}.`));

  // The lines around the change may hold a key.
  const hunks = unifiedDiff(Buffer.from(before.value), Buffer.from(after.value), 1);
  const diff = redact(hunks, secretsOfEnvironment(env));
  function end(text: string, { changed = false, exitCode = 0 } = {}): number {
    screen.line(text);
    return answer(cli, exitCode, { agent, file, changed, diff });
  }
  if (after.value === before.value)
    return end(`${file} ${flags.remove ? 'has no hook of ours' : 'has the hook already'}.`);
  screen.line(['bold', file]);
  for (const line of diff.trimEnd().split('\n')) screen.line(diffLine(line));
  if (flags['dry-run']) return end('Dry run: nothing was written.');
  const agreed = flags.yes || !attended() || (await confirm('Make this change?', cli.signal));
  if (!agreed) return end('Nothing was written.', { exitCode: 1 });
  const copy = save(paths.value, place.value, before.value, after.value);
  if (!copy.ok) return failEarly(cli, copy);

  if (copy.value) screen.line(['dim', `The file as it was is in ${copy.value}`]);
  if (flags.remove) return end(`The hook is removed from ${title}.`, { changed: true });
  // On Windows, the `acuvo` on PATH is a shim, which PowerShell may be forbidden to run.
  const toShare = SYSTEM.runsShebangs ? ' To share it, put acuvo on PATH and run this again.' : '';
  if (launcher.value !== BARE_NAME) screen.line(['yellow', `note: The hook names paths of this machine.${toShare}`]);
  if (!repositoryRoot(paths.value.root))
    screen.line(['yellow', 'note: The hook judges only work in a git repository, and this folder is not in one.']);
  return end(`The hook is installed. ${nextStep}`, { changed: true });
}
