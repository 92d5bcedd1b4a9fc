/** Starts a web server for the length of one piece of work, and finds the port that serves its pages. */
import { type Child, startChild, until } from './command-background-child.ts';
import { gateOf } from './command-gate.ts';
import { sandboxOf } from './command-launch.ts';
import type { CommandPolicy, Launch } from './command-policy.ts';
import { withOwnNetwork } from './command-seal.ts';
import type { CommandSettings } from './command-settings.ts';
import type { Env } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatSeconds, oneLine } from './core-text.ts';
import { freePort, streamHttp } from './sys-http.ts';
import { SYSTEM } from './sys-platform.ts';
import { type Listener, listenersOf } from './sys-process-ports.ts';

export interface ServeSpec {
  command: string;
  env: Env;
  overlays: Launch['overlays'];
  /** How long it may take to listen. */
  startMs: number;
}

export interface Site {
  /** Where its pages begin. It ends in a slash. */
  base: URL;
  /** Every port of the server, as it is reached from here. */
  ports: number[];
  /** The end of what the server has printed. */
  output(): string;
}

/** The message of `exited` is what the server printed. */
export type ServeFailure = 'refused' | 'exited' | 'silent';

/** A dev server compiles a page when it is first asked for. */
const FIRST_PAGE_MS = 240_000;
/** How long to wait for a better port, once one has answered with anything but a page. */
const OTHER_PORTS_MS = 5000;
/** From this exit code on, the program was missing or was killed. */
const NOT_ITS_OWN_EXIT = 126;

/** Only bubblewrap gives a process a network, and mounts, of its own. */
export async function canIsolate(policy: CommandPolicy): Promise<boolean> {
  return SYSTEM.sandbox === 'bubblewrap' && (await sandboxOf(policy)) !== 'off';
}

async function listenersOfChild({ relay, tree }: Child): Promise<(Listener & { innerPort?: number })[]> {
  if (relay) return [...relay.exposed];
  return tree ? listenersOf(tree) : [];
}

/** A server that keeps its pages under a path says so as it starts. */
function baseOf({ port, innerPort = port }: Listener & { innerPort?: number }, output: string): URL {
  const path = new RegExp(`Local: +http://[^\\s/]+:${innerPort}((?:/[\\w.-]+)*)`).exec(output)?.[1] ?? '';
  return new URL(`http://localhost:${port}${path}/`);
}

/** `undefined` if it does not answer HTTP. */
async function servesPage(listener: Listener, base: URL, signal: AbortSignal): Promise<boolean | undefined> {
  const url = new URL(`http://${listener.host}:${listener.port}${base.pathname}`);
  const headers = { accept: 'text/html', connection: 'close' };
  const request = { url, env: {}, headers, signal, silenceMs: FIRST_PAGE_MS, totalMs: FIRST_PAGE_MS };
  const head = await streamHttp(request, (_text, _head, stop) => stop());
  if (!head.ok) return undefined;
  const { status, headers: answered } = head.value;
  return Boolean(answered.location) || (status !== 404 && /html/.test(answered['content-type'] ?? ''));
}

/** A script may start an API, a debugger and more beside the pages. */
async function findBase(child: Child, startMs: number, signal: AbortSignal): Promise<URL | undefined> {
  const finished = new AbortController();
  const asked = new Set<number>();
  let openCount = 0;
  let best: URL | undefined;
  let fallback: { base: URL; at: number } | undefined;

  async function ask(listener: Listener): Promise<void> {
    asked.add(listener.port);
    openCount++;
    const isPage = await servesPage(listener, baseOf(listener, child.recent), finished.signal);
    openCount--;
    const base = baseOf(listener, child.recent);
    if (isPage) best ??= base;
    else if (isPage === false) fallback ??= { base, at: Date.now() };
    else asked.delete(listener.port);
  }

  const deadline = Date.now() + startMs;
  await until(child, startMs + FIRST_PAGE_MS, async () => {
    if (best || signal.aborted) return true;
    if (openCount === 0 && Date.now() > (fallback ? fallback.at + OTHER_PORTS_MS : deadline)) return true;
    for (const listener of await listenersOfChild(child)) if (!asked.has(listener.port)) void ask(listener);
    return false;
  });
  finished.abort();
  return child.exit ? undefined : (best ?? fallback?.base);
}

async function start(settings: CommandSettings, spec: ServeSpec): Promise<Result<Child, 'refused'>> {
  const { policy } = settings;
  const plan = (await gateOf(policy)).plan(spec.command);
  if (!plan.ok) return plan;
  const planned = plan.value.steps.at(-1) as Launch;
  const isIsolated = await canIsolate(policy);
  // In the user's network, the usual port is left for their own server.
  const port = isIsolated ? undefined : await freePort();
  const env = { ...planned.env, ...spec.env, BROWSER: 'none', ...(port?.ok && { PORT: String(port.value) }) };
  const launch = { ...planned, env, overlays: spec.overlays };
  const { step, relay } = isIsolated ? await withOwnNetwork(launch, policy) : { step: launch, relay: undefined };
  if (isIsolated && !relay) return fail('refused', 'No socket could be made in the temp folder.');
  const child = await startChild({ commands: settings, children: [], processes: [] }, step);
  if (child.ok) return ok(Object.assign(child.value, { relay }));
  relay?.close();
  return fail('refused', child.message);
}

/** Nothing of the server is left running afterwards. */
export async function whileServing<Value>(
  settings: CommandSettings,
  spec: ServeSpec,
  use: (site: Site) => Promise<Value>,
): Promise<Result<Value, ServeFailure>> {
  const began = Date.now();
  const started = await start(settings, spec);
  if (!started.ok) return started;
  const child = started.value;
  try {
    const base = await findBase(child, spec.startMs, settings.signal);
    if (base) {
      const ports = (await listenersOfChild(child)).map(({ port }) => port);
      return ok(await use({ base, ports, output: () => child.recent }));
    }
    if (!child.exit) {
      const lastLine = oneLine(child.recent.trim().split('\n').at(-1) ?? '', 120);
      return fail('silent', `It served no page in ${formatSeconds(Date.now() - began)}, and last printed: ${lastLine}`);
    }
    const { ended, exitCode } = child.exit;
    const hasFailed = ended === 'exited' && exitCode > 0 && exitCode < NOT_ITS_OWN_EXIT;
    return fail(hasFailed ? 'exited' : 'silent', child.recent.trim() || `It ended with exit ${exitCode}.`);
  } finally {
    await child.stop();
    child.relay?.close();
  }
}
