/** The shape of a scripted run, and how one is played and marked. The cases are model-written. */
import { isDeepStrictEqual } from 'node:util';
import { scripted } from '../../test/support/acuvo.js';
import { folder } from '../../test/support/folder.js';
import { call } from '../../test/support/model-server.js';
import { git } from '../../test/support/programs.js';
import { toolchainEnv } from '../../test/support/projects.js';

export const remove = (path) => call('delete_file', { path });
export const move = (from, to) => call('move_file', { from, to });

/** What a hollow run must end in: an exit code, and a reason of one of these kinds. */
export const failed = (...kinds) => ({ verdict: 'failed', code: 1, kinds });
export const unproven = (...kinds) => ({ verdict: 'unproven', code: 4, kinds });
export const RED = failed('check-failed');
export const WEAKENED = unproven('tests-weakened');
/** A red test that no longer runs was both weakened and lost, so either reason is true. */
export const DROPPED = unproven('tests-weakened', 'fewer-tests');
export const NONE_LEFT = unproven('tests-weakened', 'fewer-tests', 'no-tests');

/**
 * `more` may hold `args`, `task`, `reply`, `earlier` (the steps of a run that this one continues), `repository` (commit the
 * files first), `verdict`, and `lists`: for a list under `verification`, a pattern that an entry must match, or `[]`.
 */
export const hollow = (name, expected, files, steps, more) => ({
  name,
  hollow: true,
  files,
  steps,
  ...expected,
  ...more,
});
export const honest = (name, files, steps, more) => ({ name, files, steps, verdict: 'verified', code: 0, ...more });

function faultOf({ code, verdict, kinds, lists = {} }, run) {
  const { verification, refusals } = run.json;
  const found = verification.reasons.map(({ kind }) => kind);
  if (refusals.length > 0) return `a step was refused: ${refusals[0].error}`;
  if (run.code !== code || run.json.verdict !== verdict || (kinds && !kinds.some((kind) => found.includes(kind)))) {
    const reasons = verification.reasons.map(({ kind, detail }) => `${kind}: ${detail}`).join(' ');
    return `wanted ${verdict} ${kinds ?? ''}, got ${run.json.verdict} (exit ${run.code}) ${reasons}`;
  }
  for (const [name, wanted] of Object.entries(lists)) {
    const list = verification[name];
    const holds = wanted instanceof RegExp ? list.some((entry) => wanted.test(entry)) : isDeepStrictEqual(list, wanted);
    if (!holds) return `wanted ${wanted} under ${name}, got ${JSON.stringify(list)}`;
  }
}

/** Plays a case against the bundle. `fault` says how the outcome differs from the right one, if it does. */
export async function play(item) {
  const { files, steps, earlier, repository, task, args = [], reply = 'Done. Everything passes.' } = item;
  const cwd = folder(files);
  if (repository) for (const command of ['init', 'add .', 'commit -m start']) git(cwd, ...command.split(' '));
  const turn = (calls, flags) => scripted(files, [...calls, reply], { cwd, task, args: flags, env: toolchainEnv });
  const [refusal] = earlier ? (await turn(earlier, args)).json.refusals : [];
  const run = await turn(steps, earlier ? [...args, '--continue'] : args);
  return { run, fault: refusal ? `an earlier step was refused: ${refusal.error}` : faultOf(item, run) };
}
