/** Starts, watches and stops background processes, and calls the ports that they own. */
import type { Background, Child, NamedProcess } from './command-background-child.ts';
import { boundedText, recorded, startChild, until, waitLimitMs } from './command-background-child.ts';
import { gateOf } from './command-gate.ts';
import { blockedBy, sandboxOf } from './command-launch.ts';
import { markModelCode } from './command-model-code.ts';
import { createCleaner } from './command-output.ts';
import { withRelay } from './command-seal.ts';
import type { CommandStep } from './command-step.ts';
import { COMMAND_SUPPORTS } from './command-table.ts';
import { parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatSeconds, oneLine } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import { streamHttp } from './sys-http.ts';
import { type Listener, listenersOf } from './sys-process-ports.ts';
import { portOf } from './sys-proxy.ts';

type Output = Promise<Result<ToolOutput>>;

const MAX_RUNNING = 4;
const WAIT = { startMs: 2000, portMs: 5000, probeMs: 1000 };
const MAX_BODY_CHARS = 1_000_000;
const OFFLINE = 'The sandbox is offline, so its ports cannot be reached. The user can allow that with --sandbox on.';
/** A server often starts without its settings or its database, and says nothing of it. */
const SEALED =
  "It is sealed: it sees no env files, reaches no database or other service, and can only read ignored data. If it needs those, start it as a plain command or a script of the project's.";

const listOf = (processes: readonly NamedProcess[]): string =>
  processes.map(({ id, command }) => `${id} (${command})`).join(', ');
const listens = (child: Child) => async (): Promise<boolean> => (await portsOf(child)).length > 0;
const originOf = ({ host, port }: Listener): string => `http://${host}:${port}`;

function find(run: Background, id: string): Result<NamedProcess> {
  const all = run.processes;
  const found = all.find((each) => each.id === id.trim().replace(/^p?/i, 'p'));
  const owner = run.keeper ? 'session' : 'run';
  const way =
    all.length > 0 ? `This ${owner} started ${listOf(all)}` : `Processes end with their ${owner}. Call start_process`;
  return found ? ok(found) : fail('unknown-process', `There is no process \`${oneLine(id, 40)}\`. ${way}.`);
}

/** Those that it has announced come first. */
export async function portsOf({ exit, tree, recent, relay }: Child): Promise<Listener[]> {
  if (exit || !tree) return [];
  const all = relay ? [...relay.exposed] : await listenersOf(tree);
  const named = ({ port }: Listener): number => Number(new RegExp(`\\b${port}\\b`).test(recent));
  return all.sort((a, b) => named(b) - named(a));
}

function listenerFor(url: URL, ports: readonly Listener[]): Listener | undefined {
  const local = /^https?:$/.test(url.protocol) && /^(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\])$/.test(url.hostname);
  return local ? ports.find(({ port }) => port === portOf(url)) : undefined;
}

/** The loopback ports on which the processes of this run are listening now. */
export async function ownPorts(run: Background): Promise<Listener[]> {
  const ports = await Promise.all(run.processes.map(({ child }) => portsOf(child)));
  return ports.flat();
}

/** The command of the process of this run that listens on the port, if one does. */
export async function ownerOfPort(run: Background, port: number): Promise<string | undefined> {
  for (const { child, step } of run.processes) {
    const listeners = await portsOf(child);
    if (listeners.some((listener) => listener.port === port)) return step.text;
  }
  return undefined;
}

async function describePorts({ commands }: Background, { child, httpPorts }: NamedProcess): Promise<string[]> {
  if ((await sandboxOf(commands.policy)) === 'offline') return [OFFLINE];
  const probe = { env: {}, method: 'HEAD', headers: { connection: 'close' }, signal: commands.signal };
  const lines = (await portsOf(child)).slice(0, 5).map(async (listener) => {
    const request = { ...probe, url: new URL(originOf(listener)), silenceMs: WAIT.probeMs, totalMs: WAIT.probeMs };
    const answer = httpPorts.has(listener.port) ? undefined : await streamHttp(request, () => {});
    if (answer?.ok) httpPorts.add(listener.port);
    return `Port ${listener.port} ${httpPorts.has(listener.port) ? 'answers HTTP' : 'is open, and did not answer HTTP'}.`;
  });
  return lines.length > 0 ? Promise.all(lines) : ['It is not listening on a loopback port.'];
}

export function stateOf({ exit }: Child): string {
  if (!exit) return 'is running';
  return exit.ended === 'aborted' ? 'was stopped' : `ended with exit ${exit.exitCode}`;
}

async function report(run: Background, started: NamedProcess, ...notes: string[]): Output {
  const ports = started.child.exit ? [] : await describePorts(run, started);
  const { exit, recent } = started.child;
  const hasFailed = exit !== undefined && exit.ended !== 'aborted' && exit.exitCode !== 0;
  const hint = hasFailed
    ? await blockedBy({ step: started.step, output: recent, failed: true }, run.commands.policy)
    : undefined;
  const summary = `${started.id} ${stateOf(started.child)}`;
  const text = `${started.child.read() || '(no new output)'}\n[${[`${summary}.`, ...ports, ...notes].join(' ')}]`;
  return ok({ text: hint ? `${text}\n${hint}` : text, summary, failed: hasFailed });
}

function whyNotInBackground([step, extra]: readonly CommandStep[]): string | undefined {
  if (!step || extra) return 'a background process is one program. Run the steps before it with run_command';
  if (step.installer || COMMAND_SUPPORTS.some(({ installText }) => installText?.test(step.text)))
    return 'an install never runs in the background. Use run_command';
  const lasting = /\b(?:watch|dev|serve|start)\b| -w\b/.test(step.text);
  return step.kind === 'test' || (/build|lint/.test(step.kind) && !lasting)
    ? 'it is a check, and its result would not count in the background. Use run_command'
    : undefined;
}

/** A sealed one gets a relay, through which it reaches the other servers and is reached. */
export async function launchProcess(run: Background, planned: CommandStep): Promise<Result<Child>> {
  const offered = planned.access === 'sealed' ? await ownPorts(run) : [];
  const { step, relay } = await withRelay(planned, run.commands.policy, offered, { exposes: true });
  const begun = await startChild(run, step, { kept: run.keeper !== undefined });
  if (!begun.ok) {
    relay?.close();
    return begun;
  }
  begun.value.relay = relay;
  void begun.value.done.then(() => relay?.close());
  return begun;
}

export async function startBackground(run: Background, command: string): Output {
  const gate = await gateOf(run.commands.policy);
  const plan = gate.plan(command);
  if (!plan.ok) return plan;
  const { steps, text } = plan.value;
  const all = run.processes;
  const live = all.filter(({ child }) => !child.exit);
  const full = `${MAX_RUNNING} processes may run at a time. Stop one of ${listOf(live)}`;
  const refusal = whyNotInBackground(steps) ?? (live.length >= MAX_RUNNING ? full : undefined);
  if (refusal) return fail('refused', `\`${oneLine(command, 120)}\` was not started: ${refusal}.`);
  return recorded(run, `start_process ${text}`, async (unsaved) => {
    const { policy, log } = run.commands;
    const planned = markModelCode(steps[0] as CommandStep, policy.paths.root, log);
    const step = planned.access === 'sealed' ? { ...planned, unsaved: unsaved() } : planned;
    const begun = await launchProcess(run, step);
    if (!begun.ok) return begun;
    const child = begun.value;
    const started = { id: `p${all.length + 1}`, command: oneLine(text, 60), step, child, httpPorts: new Set<number>() };
    all.push(started);
    await until(child, WAIT.startMs, listens(child));
    // A failure to start is this call's own result.
    if (!child.exit) run.keeper?.watch(started);
    return report(run, started, ...(step.access === 'sealed' && !child.exit ? [SEALED] : []));
  });
}

export async function checkBackground(run: Background, id: string, awaited: string | undefined): Output {
  const found = find(run, id);
  if (!found.ok) return found;
  const { child } = found.value;
  const choices = awaited?.toLowerCase().split('|').filter(Boolean) ?? [];
  const printed = (): boolean => choices.some((choice) => child.recent.toLowerCase().includes(choice));
  const seen = await run.commands.around(async () => !awaited || until(child, waitLimitMs(run), printed));
  if (!seen.ok) return seen;
  const waited = child.exit ? '' : ` within ${formatSeconds(waitLimitMs(run))}`;
  const note = `"${oneLine(awaited ?? '', 80)}" ${seen.value ? 'was printed' : `was not printed${waited}`}.`;
  return report(run, found.value, ...(awaited ? [note] : []));
}

export async function stopBackground(run: Background, id: string): Output {
  const found = find(run, id);
  if (!found.ok) return found;
  // Stopping must work even where nothing can be recorded, so the changes are gathered afterwards.
  await found.value.child.stop();
  await run.commands.around(async () => {});
  return report(run, found.value);
}

async function exchange(run: Background, url: URL, method: string, text: string | undefined): Output {
  const { secrets, signal } = run.commands;
  const body = text === undefined ? undefined : Buffer.from(text);
  const type = parseJson(text ?? '') === undefined ? 'text/plain' : 'application/json';
  const headers = { connection: 'close', ...(body && { 'content-type': type, 'content-length': `${body.length}` }) };
  const request = {
    url,
    env: {},
    method,
    headers,
    body,
    signal,
    silenceMs: waitLimitMs(run),
    totalMs: waitLimitMs(run),
  };
  let received = '';
  const head = await streamHttp(request, (piece, _, stop) => {
    received += piece;
    if (received.length > MAX_BODY_CHARS) stop();
  });
  const summary = head.ok ? `HTTP ${head.value.status}` : head.message;
  const sent = head.ok ? head.value.headers : {};
  const lines = ['content-type', 'location'].flatMap((name) => (sent[name] ? `${name}: ${sent[name]}` : []));
  const cut = received.length > MAX_BODY_CHARS ? '[the rest was not read]' : '';
  const shown = boundedText(run);
  const clean = createCleaner(secrets);
  shown.add(clean(Buffer.from([summary, ...lines, received, cut].join('\n'))) + clean());
  return ok({ text: shown.read(), summary, failed: !head.ok || head.value.status >= 500 });
}

export async function callBackground(run: Background, id: string, path: string, method: string, body?: string): Output {
  const found = find(run, id);
  if (!found.ok) return found;
  const { child, id: name } = found.value;
  const refuse = (why: string) => fail('refused', `\`${oneLine(path, 120)}\` was not called. ${why}`);
  if ((await sandboxOf(run.commands.policy)) === 'offline') return refuse(OFFLINE);
  return recorded(run, `call_endpoint ${name}`, async () => {
    await until(child, Math.min(WAIT.portMs, waitLimitMs(run)), listens(child));
    const ports = await portsOf(child);
    const [first, ...more] = ports.map(originOf);
    if (!first) return refuse(`${name} ${child.exit ? 'has ended' : 'is not listening'}. Call check_process.`);
    const asked = URL.canParse(path, first) ? new URL(path, first) : undefined;
    const listener = asked?.protocol === 'http:' && listenerFor(asked, ports);
    if (!listener) return refuse(`Only ${name}'s own ports can be called. Use ${[first, ...more].join(' or ')}.`);
    return exchange(run, new URL(originOf(listener) + asked.pathname + asked.search), method, body);
  });
}
