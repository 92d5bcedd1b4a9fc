/** Plays a script through a real engine, with a server on loopback in the model's place. */
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import type { SandboxSetting } from './config-flags.ts';
import type { Env } from './core-env.ts';
import type { RunEvent } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Engine, openEngine } from './run-engine.ts';
import { withListener } from './sys-http-serve.ts';

/** Where a self-test takes place. */
export interface TestSite {
  /** Temporary. It holds the workspaces and the home folder. */
  folder: string;
  home: string;
  env: Env;
  sandbox: SandboxSetting;
  signal: AbortSignal;
}

export type ToolCall = readonly [name: string, args: object];

export interface Played {
  root: string;
  outcome: Outcome;
  events: readonly RunEvent[];
  /** What each tool told the model. */
  results: string[];
  /** The paths that were asked of the server by anything but the engine. */
  strayRequests: string[];
}

const COMPLETIONS = '/v1/chat/completions';

export function writeFiles(root: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text);
  }
}

function replyWith(call: ToolCall | undefined, number: number): string {
  const called = call && { name: call[0], arguments: JSON.stringify(call[1]) };
  const delta = called
    ? { tool_calls: [{ index: 0, id: `call_${number}`, type: 'function', function: called }] }
    : { content: 'Done.' };
  const choice = { index: 0, delta, finish_reason: call ? 'tool_calls' : 'stop' };
  return `data: ${JSON.stringify({ choices: [choice] })}\n\ndata: [DONE]\n\n`;
}

/** Closes the engine after `use`. With no `port`, it has no model. */
export async function withEngineAt<Value>(
  { env, sandbox, signal }: TestSite,
  root: string,
  use: (engine: Engine, events: () => readonly RunEvent[]) => Promise<Value>,
  port?: number,
): Promise<Value> {
  let events: readonly RunEvent[] = [];
  const model = port ? { 'base-url': `http://127.0.0.1:${port}/v1`, model: 'self-test' } : {};
  const engine = openEngine(
    { dir: root, sandbox, ...model },
    {
      env,
      signal,
      onRun(log) {
        events = log.events;
      },
      findPerson: async (need) => fail('setup', need),
      confirm: async () => false,
    },
  );
  try {
    return await use(engine, () => events);
  } finally {
    await engine.close();
  }
}

/** One run in a new workspace. The model makes the calls, one a round, and then says that it is done. */
export function play(
  site: TestSite,
  files: Record<string, string>,
  callsFor: (port: number) => readonly ToolCall[],
): Promise<Result<Played>> {
  // Paths with a space are common, and are often what breaks.
  const root = mkdtempSync(join(site.folder, 'a project-'));
  writeFiles(root, files);
  const strayRequests: string[] = [];
  let calls: readonly ToolCall[] = [];
  let results: string[] = [];

  const onRequest: RequestListener = async (request, response) => {
    if (request.url !== COMPLETIONS) {
      strayRequests.push(request.url ?? '');
      response.writeHead(404).end();
      return;
    }
    const body = (await json(request).catch(() => ({}))) as { messages?: { role: string; content: string }[] };
    results = (body.messages ?? []).filter(({ role }) => role === 'tool').map(({ content }) => content);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(replyWith(calls[results.length], results.length));
  };
  async function run(engine: Engine, events: () => readonly RunEvent[]): Promise<Result<Played>> {
    const outcome = await engine.run({ task: 'Follow the script.' });
    if (results.length < calls.length) return fail('stopped', `the run stopped early: ${outcome.error}`);
    return ok({ root, outcome, events: events(), results, strayRequests });
  }
  return withListener(onRequest, (port) => {
    calls = callsFor(port);
    return withEngineAt(site, root, run, port);
  });
}
