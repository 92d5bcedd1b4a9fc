/** Where typescript-language-server departs from the protocol. */
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import type { Diagnostic, RunningServer, ServerQuirks } from './eco-types-server.ts';

/** What the server pushes has no version and may come in parts, so the compiler behind it is asked directly. */
async function diagnose(server: RunningServer, path: string, signal: AbortSignal): Promise<Result<Diagnostic[]>> {
  const found: Diagnostic[] = [];
  for (const request of ['syntacticDiagnosticsSync', 'semanticDiagnosticsSync']) {
    const params = { command: 'typescript.tsserverRequest', arguments: [request, { file: server.uriOf(path) }] };
    const answer = await server.peer.request('workspace/executeCommand', params, signal);
    if (!answer.ok) return answer;
    const body = dig(answer.value, 'body');
    if (!Array.isArray(body)) return fail('silent', 'its compiler did not reply');
    for (const { start, text, category } of body) {
      const range = { start: { line: start.line - 1, character: start.offset - 1 } };
      if (category === 'error') found.push({ range, message: text });
    }
  }
  return ok(found);
}

export const quirks: ServerQuirks = { diagnose };
