/** Where rust-analyzer departs from the protocol. */
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Diagnostic, RunningServer, ServerQuirks } from './eco-types-server.ts';

const STATUS = 'experimental/serverStatus';

/** Has the server run `cargo check`, and says whether that finished. */
function runCargoCheck({ notifications, peer, until }: RunningServer, signal: AbortSignal): Promise<boolean> {
  const runs = (): string[] => [...notifications.keys()].filter((key) => key.includes('flycheck'));
  const hasEnded = (run: string): boolean => dig(notifications.get(run), 'value', 'kind') === 'end';
  for (const run of runs()) notifications.delete(run);
  peer.notify('rust-analyzer/runFlycheck', { textDocument: null });
  return until(() => runs().length > 0 && runs().every(hasEnded), signal);
}

/** rust-analyzer finds only some errors by itself, and has `cargo check` find the rest. */
async function buildErrors(server: RunningServer, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  const finished = await runCargoCheck(server, signal);
  if (!finished) return fail('silent', 'cargo check did not finish');
  // What it found is pushed before the answer to any later request.
  await server.ask('documentSymbol', path, {}, signal);
  const pushed = server.pushedErrors();
  const own = pushed.get(path);
  if (own) return ok(own);
  const [other] = pushed.keys();
  if (other) return fail('silent', `cargo check may have stopped short of it, at an error in ./${other}`);
  const status = String(dig(server.notifications.get(STATUS), 'message'));
  if (!/cargo check failed|Failed to run build scripts/.test(status)) return ok([]);
  const detail = /\n *error(:.*)/.exec(status)?.[1] ?? '';
  return fail('silent', `cargo check failed${detail}`);
}

export const quirks: ServerQuirks = {
  // Until then, it answers every question with nothing.
  isLoaded: ({ notifications }) => dig(notifications.get(STATUS), 'quiescent') === true,
  whyUnchecked: (found) =>
    found.some(({ code }) => code === 'unlinked-file') ? 'no crate includes the file' : undefined,
  buildErrors,
};
