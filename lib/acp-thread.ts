/** One of an editor's conversations: its model, its mode, and the turn under way. */
import { readPrompt } from './acp-prompt.ts';
import { chunk, diffContent, fenced, relayTo, textContent, toolCall } from './acp-updates.ts';
import type { Agent } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import { type Log, lastOf, type RunEvent, type Stop } from './core-event.ts';
import { dig, type JsonObject } from './core-json.ts';
import type { Answer, Request } from './core-person.ts';
import { ok, type Result } from './core-result.ts';
import { INVALID_PARAMS, type Peer, type RpcResult, rpcFailure } from './core-rpc.ts';
import { closeMcp } from './mcp-server.ts';
import { planFirst } from './mode-plan.ts';
import { newSession, type Session, switchTo, takeTurn } from './mode-session.ts';
import { type Connection, connectModel } from './model-connect.ts';
import { showTurn } from './ui-summary.ts';

export const LOGIN_NEEDED = -32000;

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

export class Thread {
  readonly #peer: Peer;
  readonly #session: Session;
  #planning: boolean;
  #connection: Connection | undefined;
  #log: Log | undefined;
  #turn: { controller: AbortController; done: Promise<unknown> } | undefined;
  #questions = 0;

  constructor(peer: Peer, setup: Setup, start: { id: string; events: RunEvent[]; planning: boolean }) {
    [this.#peer, this.#planning] = [peer, start.planning];
    const watch = (log: Log): void => {
      this.#log = log;
      log.listen(relayTo(this.#send, setup.paths.root));
    };
    this.#session = newSession({ setup, watch, person: { approve: (request) => this.#approve(request) } });
    switchTo(this.#session, start.id, start.events);
    start.events.forEach(relayTo(this.#send, setup.paths.root, true));
  }

  readonly #send = (update: JsonObject): void =>
    this.#peer.notify('session/update', { sessionId: this.#session.id, update });

  get mode(): string {
    return this.#planning ? 'plan' : this.#session.setup.approvals.edits ? 'ask' : 'edit';
  }

  set mode(id: string) {
    this.#planning = id === 'plan';
    this.#session.setup.approvals.edits = id === 'ask' && !this.#session.setup.dryRun;
  }

  async #approve({ about, question, edits = [], command, why, always }: Request): Promise<Answer> {
    const running = about === 'edit' || about === 'command' ? lastOf(this.#log?.events ?? [], 'tool-start') : undefined;
    const own = { toolCallId: `${this.#session.id}-question-${Date.now()}-${++this.#questions}`, kind: 'other' };
    const call = { ...(running ? toolCall(running) : own), title: question };
    const content = [
      ...diffContent(this.#session.setup.paths.root, edits),
      ...(command ? [textContent(`$ ${command}\n${why ?? ''}`)] : []),
    ];
    const options = [
      { optionId: 'yes', name: 'Yes', kind: 'allow_once' },
      ...(always ? [{ optionId: 'always', name: `Yes, ${always}`, kind: 'allow_always' }] : []),
      { optionId: 'no', name: 'No', kind: 'reject_once' },
    ];
    if (!running) this.#send({ sessionUpdate: 'tool_call', ...call, status: 'pending' });
    const params = { sessionId: this.#session.id, toolCall: { ...call, content }, options };
    const reply = await this.#peer.request('session/request_permission', params, this.#turn?.controller.signal);
    const chosen = reply.ok ? dig(reply.value, 'outcome', 'optionId') : undefined;
    const choice = chosen === 'yes' || (always && chosen === 'always') ? chosen : 'no';
    if (!running)
      this.#send({ sessionUpdate: 'tool_call_update', ...own, status: choice === 'no' ? 'failed' : 'completed' });
    if (about === 'edit' && choice === 'always')
      this.#send({ sessionUpdate: 'current_mode_update', currentModeId: 'edit' });
    return { choice };
  }

  async #connect(signal: AbortSignal): Promise<Result<Connection>> {
    if (this.#connection) return ok(this.#connection);
    const { setup, events } = this.#session;
    const notice = (text: string): void => this.#send(chunk('agent_message', `${fenced(`note: ${text}`)}\n\n`));
    for (const text of setup.notices.splice(0)) notice(text);
    const confirm = async (question: string) => (await this.#approve({ about: 'limit', question })).choice === 'yes';
    const settings = { ...setup.model, earlier: lastOf(events, 'model') };
    const connected = await connectModel(settings, { signal, notice, confirm, progress() {} });
    if (connected.ok) this.#connection = connected.value;
    return connected;
  }

  async #work(blocks: readonly unknown[], signal: AbortSignal): Promise<RpcResult> {
    const session = this.#session;
    const { message, attached } = readPrompt(blocks, session.setup);
    if (!message) return rpcFailure(INVALID_PARAMS, 'The prompt is empty.');
    const connection = await this.#connect(signal);
    if (signal.aborted) return ok({ stopReason: 'cancelled' });
    if (!connection.ok)
      return rpcFailure(['setup', 'auth'].includes(connection.kind) ? LOGIN_NEEDED : undefined, connection.message);
    const plan = this.#planning ? planFirst(session.person) : undefined;
    const run = (agent: Agent): Promise<Stop> => {
      for (const each of attached) agent.job.log.add({ type: 'user', from: 'acuvo', quiet: true, ...each });
      return plan ? plan.run(agent) : agent.run();
    };
    const outcome = await takeTurn(
      session,
      connection.value,
      { task: message, message, run, job: { bars: plan?.bars } },
      signal,
    );
    const stop = lastOf(session.events, 'stop') as Stop;
    const lines: string[] = [];
    showTurn(
      {
        line: (...spans) => void lines.push(spans.map((span) => (typeof span === 'string' ? span : span[1])).join('')),
      },
      outcome,
      stop,
    );
    if (lines.length > 0) this.#send(chunk('agent_message', `\n\n${fenced(lines.join('\n').replace(/^\n/, ''))}\n`));
    if (stop.reason === 'provider-error' || stop.reason === 'internal-error') return rpcFailure(undefined, stop.detail);
    return ok({ stopReason: STOP_REASONS[stop.reason] ?? 'end_turn', _meta: { acuvo: outcome } });
  }

  async prompt(blocks: readonly unknown[]): Promise<RpcResult> {
    if (this.#turn) return rpcFailure(INVALID_PARAMS, 'This session is at work. Cancel that turn first.');
    const controller = new AbortController();
    const done = Promise.resolve().then(() => this.#work(blocks, controller.signal));
    this.#turn = { controller, done };
    return done.finally(() => {
      this.#turn = undefined;
    });
  }

  cancel(stop: Stop): void {
    this.#turn?.controller.abort(stop);
  }

  /** Waits until a turn in flight has closed its record. */
  async close(stop: Stop): Promise<void> {
    this.cancel(stop);
    await this.#turn?.done.catch(() => {});
    await Promise.all([this.#connection?.close(), closeMcp(this.#session.setup)]);
  }
}
