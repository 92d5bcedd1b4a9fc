/** One of an editor's conversations: the host of its engine, its mode, and the turn under way. */
import { readPrompt } from './acp-prompt.ts';
import { diffContent, fenced, messageChunk, relayLive, replayStored, textContent, toolCall } from './acp-updates.ts';
import type { Agent } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import type { Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import { type Log, lastOf, type RunEvent, type Stop } from './core-event.ts';
import { dig, type JsonObject } from './core-json.ts';
import type { Outcome } from './core-outcome.ts';
import type { Answer, Person, Request } from './core-person.ts';
import { ok, type Result } from './core-result.ts';
import { INVALID_PARAMS, type Peer, type RpcResult, rpcFailure } from './core-rpc.ts';
import { planFirst } from './mode-plan.ts';
import type { Connection } from './model-connect.ts';
import type { Conversation } from './run-conversation.ts';
import { type Engine, openEngine } from './run-engine.ts';
import type { Span } from './term-output.ts';
import { showTurn } from './ui-summary.ts';

/** Which session a thread is: a new one, or a stored one with its events. */
export type FindSession = (setup: Setup) => Result<{ id: string; events: RunEvent[] }>;

const LOGIN_NEEDED = -32000;

export const MODES = [
  { id: 'edit', name: 'Edit', description: 'Edits go ahead, and can be undone' },
  { id: 'ask', name: 'Ask first', description: 'Each edit is shown before it is made' },
  { id: 'plan', name: 'Plan first', description: 'Nothing is written or run until you approve a plan' },
];

const STOP_REASONS: Partial<Record<Stop['reason'], string>> = {
  interrupted: 'cancelled',
  terminated: 'cancelled',
  'round-cap': 'max_turn_requests',
  'context-full': 'max_tokens',
};

function summaryOf(outcome: Outcome, stop: Stop): string {
  const lines: string[] = [];
  function line(...spans: Span[]): void {
    lines.push(spans.map((span) => (typeof span === 'string' ? span : span[1])).join(''));
  }
  showTurn({ line }, outcome, stop);
  return lines.join('\n').replace(/^\n/, '');
}

function permissionOptions(always: string | undefined): JsonObject[] {
  return [
    { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
    ...(always ? [{ optionId: 'always', name: `Yes, ${always}`, kind: 'allow_always' }] : []),
    { optionId: 'no', name: 'No', kind: 'reject_once' },
  ];
}

export class Thread {
  readonly #peer: Peer;
  readonly #engine: Engine;
  readonly #person: Person = { approve: (request) => this.#approve(request) };
  /** Set by `open`, which comes before any other call. */
  #conversation!: Conversation;
  #planning: boolean;
  #log: Log | undefined;
  #turn: { controller: AbortController; done: Promise<unknown> } | undefined;
  #questionCount = 0;

  constructor(peer: Peer, flags: Flags, env: Env) {
    this.#peer = peer;
    this.#planning = flags.plan ?? false;
    this.#engine = openEngine(flags, {
      env,
      // Only turns are run here, and each has a signal of its own.
      signal: new AbortController().signal,
      onRun: (log) => this.#relay(log),
      findPerson: async () => ok(this.#person),
      confirm: async (question) => (await this.#approve({ about: 'limit', question })).choice === 'yes',
    });
  }

  async open(find: FindSession): Promise<Result<{ id: string; setup: Setup }>> {
    const conversation = await this.#engine.converse(this.#person);
    if (!conversation.ok) return conversation;
    const { setup } = conversation.value;
    const found = find(setup);
    if (!found.ok) return found;
    this.#conversation = conversation.value;
    this.#conversation.switchTo(found.value.id, found.value.events);
    return ok({ id: found.value.id, setup });
  }

  /** Sends the editor the turns that the session had when it was opened. */
  replay(): void {
    const { events, setup } = this.#conversation;
    replayStored(this.#send, setup.paths.root, events);
  }

  readonly #send = (update: JsonObject): void =>
    this.#peer.notify('session/update', { sessionId: this.#conversation.id, update });

  #relay(log: Log): void {
    this.#log = log;
    relayLive(this.#send, this.#conversation.setup.paths.root, log);
  }

  get mode(): string {
    if (this.#planning) return 'plan';
    return this.#conversation.setup.approvals.edits ? 'ask' : 'edit';
  }

  set mode(id: string) {
    const { approvals, dryRun } = this.#conversation.setup;
    this.#planning = id === 'plan';
    approvals.edits = id === 'ask' && !dryRun;
  }

  async #requestPermission(call: JsonObject, { edits = [], command, why, always }: Request): Promise<Answer['choice']> {
    const { id: sessionId, setup } = this.#conversation;
    const content = diffContent(setup.paths.root, edits);
    if (command) content.push(textContent(`$ ${command}\n${why ?? ''}`));
    const params = { sessionId, toolCall: { ...call, content }, options: permissionOptions(always) };
    const reply = await this.#peer.request('session/request_permission', params, this.#turn?.controller.signal);
    const chosen = reply.ok ? dig(reply.value, 'outcome', 'optionId') : undefined;
    return chosen === 'yes' || (always && chosen === 'always') ? chosen : 'no';
  }

  /** The protocol ties every question to a tool call, so one that belongs to none gets a call of its own. */
  async #askOutsideCall(request: Request): Promise<Answer['choice']> {
    this.#questionCount++;
    const own = { toolCallId: `${this.#conversation.id}-question-${Date.now()}-${this.#questionCount}`, kind: 'other' };
    const call = { ...own, title: request.question };
    this.#send({ sessionUpdate: 'tool_call', ...call, status: 'pending' });
    const choice = await this.#requestPermission(call, request);
    this.#send({ sessionUpdate: 'tool_call_update', ...own, status: choice === 'no' ? 'failed' : 'completed' });
    return choice;
  }

  async #approve(request: Request): Promise<Answer> {
    const { about, question } = request;
    const running = about === 'edit' || about === 'command' ? lastOf(this.#log?.events ?? [], 'tool-start') : undefined;
    const choice = running
      ? await this.#requestPermission({ ...toolCall(running), title: question }, request)
      : await this.#askOutsideCall(request);
    if (about === 'edit' && choice === 'always')
      this.#send({ sessionUpdate: 'current_mode_update', currentModeId: 'edit' });
    return { choice };
  }

  #connect(signal: AbortSignal): Promise<Result<Connection>> {
    const notice = (text: string): void => this.#send(messageChunk(`${fenced(`note: ${text}`)}\n\n`));
    const conversation = this.#conversation;
    const unsaid = conversation.connection ? [] : conversation.setup.notices.splice(0);
    for (const text of unsaid) notice(text);
    return conversation.connect({ signal, notice, progress() {} });
  }

  async #takeTurn(blocks: readonly unknown[], signal: AbortSignal): Promise<RpcResult> {
    const conversation = this.#conversation;
    const { message, attached } = readPrompt(blocks, conversation.setup);
    if (!message) return rpcFailure(INVALID_PARAMS, 'The prompt is empty.');
    const connection = await this.#connect(signal);
    if (signal.aborted) return ok({ stopReason: 'cancelled' });
    if (!connection.ok)
      return rpcFailure(['setup', 'auth'].includes(connection.kind) ? LOGIN_NEEDED : undefined, connection.message);
    const plan = this.#planning ? planFirst(this.#person) : undefined;
    function run(agent: Agent): Promise<Stop> {
      for (const each of attached) agent.job.log.add({ type: 'user', from: 'acuvo', quiet: true, ...each });
      return plan ? plan.run(agent) : agent.run();
    }
    const work = { task: message, message, run, job: { bars: plan?.bars } };
    const outcome = await conversation.takeTurn(connection.value, work, signal);
    const stop = lastOf(conversation.events, 'stop') as Stop;
    const summary = summaryOf(outcome, stop);
    if (summary) this.#send(messageChunk(`\n\n${fenced(summary)}\n`));
    if (stop.reason === 'provider-error' || stop.reason === 'internal-error') return rpcFailure(undefined, stop.detail);
    return ok({ stopReason: STOP_REASONS[stop.reason] ?? 'end_turn', _meta: { acuvo: outcome } });
  }

  async prompt(blocks: readonly unknown[]): Promise<RpcResult> {
    if (this.#turn) return rpcFailure(INVALID_PARAMS, 'This session is at work. Cancel that turn first.');
    const controller = new AbortController();
    // Deferred, so that the turn is on record before it can ask anything.
    const done = Promise.resolve().then(() => this.#takeTurn(blocks, controller.signal));
    this.#turn = { controller, done };
    try {
      return await done;
    } finally {
      this.#turn = undefined;
    }
  }

  cancel(stop: Stop): void {
    this.#turn?.controller.abort(stop);
  }

  /** Waits until a turn in flight has closed its record. */
  async close(stop: Stop): Promise<void> {
    this.cancel(stop);
    await this.#turn?.done.catch(() => {});
    await this.#engine.close();
  }
}
