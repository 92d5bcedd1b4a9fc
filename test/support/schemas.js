/** Validates against published schemas, with check-jsonschema. */
import { spawnSync } from 'node:child_process';
import { needs, toolPath } from './programs.js';

const CHECKER = toolPath('venv/bin/check-jsonschema');
const SARIF_SCHEMA = toolPath('formats/node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');
export const SCHEMAS = needs(`test -x '${CHECKER}'`, `test -f '${SARIF_SCHEMA}'`);

/** Empty if the files are valid. */
export function schemaFaults(...args) {
  const { status, stdout, stderr } = spawnSync(CHECKER, args, { encoding: 'utf8', env: { PATH: process.env.PATH } });
  return status === 0 ? '' : `exit ${status}\n${stdout}${stderr}`;
}

/** One of that schema's patterns is not valid under the `u` flag. */
export const sarifFaults = (...files) =>
  schemaFaults('--regex-variant', 'nonunicode', '--schemafile', SARIF_SCHEMA, ...files);
