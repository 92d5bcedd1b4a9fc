/** `--report FILE`: the JSON result, written in one step so that a reader never sees half of it. */

import { realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { shownName } from './core-text.ts';
import { ioFailure, textOf, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';
import type { Screen } from './term-output.ts';
import { setAside } from './workspace-aside.ts';
import { createPaths } from './workspace-path.ts';

function isReport(file: string): boolean {
  const json = parseJson(textOf(file));
  return isObject(json) && 'v' in json && 'exitCode' in json;
}

/** A slip in the flag's value must not cost the user a file. Gives the folder in which its contents are kept. */
function keepOtherContents(file: string): Result<string | undefined> {
  if (statSync(file).size === 0 || isReport(file)) return ok(undefined);
  const real = realpathSync(file);
  const kept = setAside(createPaths(dirname(real)), [basename(real)]);
  return kept.ok ? ok(kept.value && join(dirname(real), kept.value)) : kept;
}

export function writeReport(file: string, result: object, notices: Screen): Result<void, 'usage'> {
  try {
    const old = statSync(file, { throwIfNoEntry: false });
    // A rename would put a file in the place of a device or a pipe.
    if (old && !old.isFile()) return fail('usage', `--report ${file} is not a regular file. Name one, or use --json.`);
    const kept = old ? keepOtherContents(file) : ok(undefined);
    if (!kept.ok) return fail('usage', `--report ${file} holds something else, and was left alone. ${kept.message}`);
    if (kept.value) notices.line(['yellow', `note: What ${shownName(file)} held is now in ${shownName(kept.value)}`]);
    makeFolders(dirname(resolve(file)));
    writeAtomic(old ? realpathSync(file) : file, `${JSON.stringify(result, null, 2)}\n`, { durable: true });
    return ok(undefined);
  } catch (error) {
    return fail('usage', `--report ${file} ${ioFailure('written', error).message}.`);
  }
}
