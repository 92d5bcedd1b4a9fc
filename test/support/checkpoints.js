/** Drives the recorder and `rewind` in this process, on real folders. */
import { execFileSync } from 'node:child_process';
import { openRecorder } from '../../lib/checkpoint-recorder.ts';
import { rewindCommand } from '../../lib/cli-rewind.ts';
import { allOf, createLog, netChanges } from '../../lib/core-event.ts';
import { newRunId } from '../../lib/core-run-id.ts';
import { diskWorkspace } from '../../lib/workspace-files.ts';
import { createPaths } from '../../lib/workspace-path.ts';

export const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null' };

/** Ids are ordered by the millisecond. */
function nextMillisecond() {
  for (const now = Date.now(); Date.now() === now; );
}

export const sh = (cwd, script) => execFileSync('sh', ['-ec', script], { cwd, env, stdio: 'pipe' });

export function startRun(root, options = {}) {
  nextMillisecond();
  const [paths, log, id] = [createPaths(root), createLog(), newRunId(new Date())];
  const recorder = openRecorder({ paths, log, id, task: 'the task', env, keep: true, ...options });
  const place = (path) => paths.resolve(path, 'inside', { keepLink: true }).value;
  const apply = (op) => recorder.apply([op], () => diskWorkspace().apply([op]));
  return {
    id,
    log,
    recorder,
    write: (path, text) => apply({ action: 'write', place: place(path), bytes: Buffer.from(text) }),
    remove: (path) => apply({ action: 'delete', place: place(path) }),
    move: (path, to) => apply({ action: 'move', place: place(path), to: place(to) }),
    sh: (script) => recorder.around(async () => sh(root, script)),
    changes: () => Object.fromEntries(netChanges(log.events).map(({ path, kind }) => [path, kind])),
    notices: () => allOf(log.events, 'notice').map(({ text }) => text),
    close: () => recorder.close(),
  };
}

/** A whole run of one command. */
export async function ranCommand(root, script) {
  const run = startRun(root);
  const result = await run.sh(script);
  run.close();
  if (!result.ok) throw new Error(result.message);
  return run;
}

/** The `--json` object, with what people were shown as `text` and each skipped path's kind in `skips`. */
export async function rewind(root, word, flags = {}) {
  nextMillisecond();
  const result = { text: '' };
  const screen = {
    line(...spans) {
      result.text += `${spans.map((span) => (Array.isArray(span) ? span[1] : span)).join('')}\n`;
    },
    json: (value) => Object.assign(result, value),
  };
  const { signal } = new AbortController();
  const cli = { flags: { dir: root, json: true, ...flags }, env, stdout: screen, stderr: screen, screen, signal };
  await rewindCommand(cli, word === undefined ? [] : [word]);
  return { ...result, skips: Object.fromEntries((result.skipped ?? []).map(({ path, kind }) => [path, kind])) };
}
