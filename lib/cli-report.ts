/** The files that flags such as `--report` name, each written in one step so that a reader never sees half of it. */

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

export interface OutputFile {
  flag: string;
  file: string;
  /** Whether this text is an earlier output of the same flag, which may be replaced. */
  isOwn(text: string): boolean;
}

function isReport(text: string): boolean {
  const json = parseJson(text);
  return isObject(json) && 'v' in json && 'exitCode' in json;
}

/** A slip in the flag's value must not cost the user a file. Gives the folder in which its contents are kept. */
function keepOtherContents({ file, isOwn }: OutputFile): Result<string | undefined> {
  if (statSync(file).size === 0 || isOwn(textOf(file))) return ok(undefined);
  const real = realpathSync(file);
  const kept = setAside(createPaths(dirname(real)), [basename(real)]);
  return kept.ok ? ok(kept.value && join(dirname(real), kept.value)) : kept;
}

export function writeOutput(output: OutputFile, text: string, notices: Screen): Result<void, 'usage'> {
  const { flag, file } = output;
  try {
    const old = statSync(file, { throwIfNoEntry: false });
    // A rename would put a file in the place of a device or a pipe.
    if (old && !old.isFile())
      return fail(
        'usage',
        `--${flag} ${file} is not a regular file. Name one${flag === 'report' ? ', or use --json' : ''}.`,
      );
    const kept = old ? keepOtherContents(output) : ok(undefined);
    if (!kept.ok) return fail('usage', `--${flag} ${file} holds something else, and was left alone. ${kept.message}`);
    if (kept.value) notices.line(['yellow', `note: What ${shownName(file)} held is now in ${shownName(kept.value)}`]);
    makeFolders(dirname(resolve(file)));
    writeAtomic(old ? realpathSync(file) : file, text, { durable: true });
    return ok(undefined);
  } catch (error) {
    return fail('usage', `--${flag} ${file} ${ioFailure('written', error).message}.`);
  }
}

export function writeReport(file: string, result: object, notices: Screen): Result<void, 'usage'> {
  return writeOutput({ flag: 'report', file, isOwn: isReport }, `${JSON.stringify(result, null, 2)}\n`, notices);
}
