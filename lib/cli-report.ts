/** `--report FILE`: the JSON result, written in one step so that a reader never sees half of it. */

import { realpathSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { ioFailure, writeAtomic } from './sys-file.ts';
import { makeFolders } from './sys-owner.ts';

export function writeReport(file: string, result: object): Result<void, 'usage'> {
  try {
    const old = statSync(file, { throwIfNoEntry: false });
    // A rename would put a file in the place of a device or a pipe.
    if (old && !old.isFile()) return fail('usage', `--report ${file} is not a regular file. Name one, or use --json.`);
    makeFolders(dirname(resolve(file)));
    writeAtomic(old ? realpathSync(file) : file, `${JSON.stringify(result, null, 2)}\n`, { durable: true });
    return ok(undefined);
  } catch (error) {
    return fail('usage', `--report ${file} ${ioFailure('written', error).message}.`);
  }
}
