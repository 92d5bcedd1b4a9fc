/** One of an editor's conversations: the host of its engine, its mode, and the turn under way. */
import type { CommandPlace, Commands } from './acp-commands.ts';
import { LOGIN_NEEDED } from './acp-login.ts';
import { readPrompt } from './acp-prompt.ts';
import {
  diffContent,
  fenced,
  messageChunk,
  noteChunk,
  relayLive,
  replayStored,
  textContent,
  toolCall,
} from './acp-updates.ts';
import type { Agent } from './agent.ts';
import type { Setup } from './agent-setup.ts';
import { stateOf } from './command-background.ts';
import { KeptProcesses } from './command-background-kept.ts';
import type { Flags } from './config-flags.ts';
import type { Env } from './core-env.ts';
import { type Log, lastOf, type RunEvent, type Stop } from './core-event.ts';
import { dig, type JsonObject } from './core-json.ts';
import type { Outcome } from './core-outcome.ts';
import type { Answer, Option, Person, Request } from './core-person.ts';
import { ok, type Result } from './core-result.ts';
import { INVALID_PARAMS, type Peer, type RpcResult, rpcFailure } from './core-rpc.ts';
import { addEditorServers } from './mcp-config.ts';
import { closeMcp } from './mcp-server.ts';
import { planFirst } from './mode-plan.ts';
import type { Connection } from './model-connect.ts';
import type { Conversation } from './run-conversation.ts';
import { type Engine, openEngine } from './run-engine.ts';
import { plainText, type Span } from './term-output.ts';
import { showTurn } from './ui-summary.ts';

/** Which session a thread is: a new one, or a stored one with its events. */
export type FindSession = (setup: Setup) => Result<{ id: string; events: RunEvent[] }>;

const MAX_CHOICES = 30;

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
    lines.push(plainText(spans));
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
  readonly #kept = new KeptProcesses({
    changed() {},
    endedByItself: ({ id, command, child }) => this.#showNote(`${id} (${command}) ${stateOf(child)}.`),
  });
  #planning: boolean;
  #log: Log | undefined;
  #turn: { controller: AbortController; done: Promise<unknown> } | undefined;
  #questionCount = 0;
  readonly #commands: Commands;
  /** The commands that the editor was last sent, as JSON. */
  #offered = '';
  #editorServers: readonly unknown[] = [];
  /** The editor was told to log in, so the settings may have changed since they were read. */
  #awaitsLogin = false;

  constructor(peer: Peer, flags: Flags, env: Env, commands: Commands) {
    this.#commands = commands;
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

  async open(find: FindSession): Promise<Result<string>> {
    const conversation = await this.#engine.converse(this.#person);
    if (!conversation.ok) return conversation;
    const { setup } = conversation.value;
    const found = find(setup);
    if (!found.ok) return found;
    this.#conversation = conversation.value;
    this.#conversation.kept = this.#kept;
    this.#conversation.switchTo(found.value.id, found.value.events);
    return ok(found.value.id);
  }

  addServers(entries: readonly unknown[]): void {
    this.#editorServers = entries;
    addEditorServers(this.#conversation.setup, entries);
  }

  /** Sends the editor the slash commands, unless they are as they were. */
  async offerCommands(): Promise<void> {
    const availableCommands = await this.#commands.list(this.#conversation);
    const json = JSON.stringify(availableCommands);
    if (json !== this.#offered) this.#send({ sessionUpdate: 'available_commands_update', availableCommands });
    this.#offered = json;
  }

  /** Sends the editor the turns that the session had when it was opened. */
  replay(): void {
    const { events, setup } = this.#conversation;
    replayStored(this.#send, setup.paths.root, events);
  }

  readonly #send = (update: JsonObject): void =>
    this.#peer.notify('session/update', { sessionId: this.#conversation.id, update });

  #showNote(text: string): void {
    this.#send(noteChunk(text));
  }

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

  /** Gives the id of the option chosen. */
  async #requestPermission(call: JsonObject, options: JsonObject[]): Promise<unknown> {
    const params = { sessionId: this.#conversation.id, toolCall: call, options };
    const reply = await this.#peer.request('session/request_permission', params, this.#turn?.controller.signal);
    return reply.ok ? dig(reply.value, 'outcome', 'optionId') : undefined;
  }

  /** The protocol ties every question to a tool call, so one that belongs to none gets a call of its own. */
  async #askOutsideCall(question: JsonObject, options: JsonObject[]): Promise<unknown> {
    this.#questionCount++;
    const own = { toolCallId: `${this.#conversation.id}-question-${Date.now()}-${this.#questionCount}`, kind: 'other' };
    this.#send({ sessionUpdate: 'tool_call', ...own, title: question.title, status: 'pending' });
    const chosen = await this.#requestPermission({ ...own, ...question }, options);
    const status = chosen === undefined || chosen === 'no' ? 'failed' : 'completed';
    this.#send({ sessionUpdate: 'tool_call_update', ...own, status });
    return chosen;
  }

  async #choose(title: string, options: readonly Option[]): Promise<number | undefined> {
    const offered = options.slice(0, MAX_CHOICES).map(({ label }, at) => ({
      optionId: String(at),
      name: label,
      kind: /^No\b/.test(label) ? 'reject_once' : 'allow_once',
    }));
    const chosen = await this.#askOutsideCall({ title }, offered);
    const at = offered.findIndex(({ optionId }) => optionId === chosen);
    return at < 0 ? undefined : at;
  }

  async #approve(request: Request): Promise<Answer> {
    const { about, question: title, edits = [], command, why, always } = request;
    const content = diffContent(this.#conversation.setup.paths.root, edits);
    if (command || why) content.push(textContent([command && `$ ${command}`, why].filter(Boolean).join('\n')));
    const options = permissionOptions(always);
    const running = about === 'edit' || about === 'command' ? lastOf(this.#log?.events ?? [], 'tool-start') : undefined;
    const chosen = running
      ? await this.#requestPermission({ ...toolCall(running), title, content }, options)
      : await this.#askOutsideCall({ title, content }, options);
    const choice = chosen === 'yes' || (always && chosen === 'always') ? chosen : 'no';
    if (about === 'edit' && choice === 'always')
      this.#send({ sessionUpdate: 'current_mode_update', currentModeId: 'edit' });
    return { choice };
  }

  /** Reads the settings again, and keeps what the editor has set. */
  async #takeUpLogin(): Promise<Result<unknown>> {
    const loaded = await this.#engine.reloadSetup();
    if (!loaded.ok) return loaded;
    const conversation = this.#conversation;
    const { mode } = this;
    await closeMcp(conversation.setup);
    conversation.setup = loaded.value;
    conversation.connection = undefined;
    this.addServers(this.#editorServers);
    this.mode = mode;
    this.#awaitsLogin = false;
    return loaded;
  }

  #askForLogin(why: string): RpcResult {
    this.#awaitsLogin = true;
    return rpcFailure(LOGIN_NEEDED, why);
  }

  #connect(signal: AbortSignal): Promise<Result<Connection>> {
    const notice = (text: string): void => this.#showNote(text);
    const conversation = this.#conversation;
    const unsaid = conversation.connection ? [] : conversation.setup.notices.splice(0);
    for (const text of unsaid) notice(text);
    return conversation.connect({ signal, notice, progress() {} });
  }

  async #runCommand(command: (place: CommandPlace) => Promise<void>, signal: AbortSignal): Promise<void> {
    const modeBefore = this.mode;
    const place: CommandPlace = {
      engine: this.#engine,
      conversation: this.#conversation,
      signal,
      planning: this.#planning,
      setPlanning: (planning) => {
        this.#planning = planning;
      },
      show: (markdown) => this.#send(messageChunk(markdown)),
      choose: (...asked) => this.#choose(...asked),
    };
    await command(place);
    if (this.mode !== modeBefore) this.#send({ sessionUpdate: 'current_mode_update', currentModeId: this.mode });
  }

  async #takeTurn(blocks: readonly unknown[], signal: AbortSignal): Promise<RpcResult> {
    const conversation = this.#conversation;
    const settings = this.#awaitsLogin ? await this.#takeUpLogin() : undefined;
    if (settings?.ok === false) return rpcFailure(undefined, settings.message);
    const { message, attached } = readPrompt(blocks, conversation.setup);
    if (!message) return rpcFailure(INVALID_PARAMS, 'The prompt is empty.');
    const connection = await this.#connect(signal);
    if (signal.aborted) return ok({ stopReason: 'cancelled' });
    if (!connection.ok && ['setup', 'auth'].includes(connection.kind)) return this.#askForLogin(connection.message);
    const command = this.#commands.find(message);
    if (command) {
      // What is attached to a command goes with the next turn, which may be its own.
      conversation.notes.push(...attached.filter(({ images }) => !images).map(({ text }) => text));
      await this.#runCommand(command, signal);
      return ok({ stopReason: signal.aborted ? 'cancelled' : 'end_turn' });
    }
    if (!connection.ok) return rpcFailure(undefined, connection.message);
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
      const result = await done;
      await this.offerCommands();
      return result;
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
    await this.#kept.stopAll();
    await this.#engine.close();
  }
}
