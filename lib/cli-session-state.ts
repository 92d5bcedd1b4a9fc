/** A conversation at a terminal: the work under way, and what was typed meanwhile. Slash commands act on it. */
import { hasNoModel } from './agent-setup.ts';
import { spentUsd } from './budget-meter.ts';
import type { Cli } from './cli-io.ts';
import { stateOf } from './command-background.ts';
import type { NamedProcess } from './command-background-child.ts';
import { isAlive, KeptProcesses } from './command-background-kept.ts';
import { createLog, INTERRUPTED, type Log, lastOf, stopOf } from './core-event.ts';
import type { ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import type { Outcome } from './core-outcome.ts';
import type { Answer, Request } from './core-person.ts';
import { oneLine, plural } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { planFirst } from './mode-plan.ts';
import type { Connection } from './model-connect.ts';
import type { Conversation, Work } from './run-conversation.ts';
import type { Engine } from './run-engine.ts';
import { followConversation } from './session-history.ts';
import { showTurn } from './ui-summary.ts';
import type { Terminal } from './ui-terminal.ts';

/** A path, such as /usr/bin/env, is no command. */
export const SLASH_COMMAND = /^\/([\w:-]+)(?:\s+([\s\S]*))?$/;

export type RequestParts = Pick<ModelRequest, 'system' | 'tools' | 'messages'>;

/** In the order in which Shift-Tab goes through them. */
export const MODES = {
  plan: 'each message is planned first, and you approve the plan',
  ask: 'you approve each edit',
  auto: 'edits go ahead, and /undo takes them back',
};
export type Mode = keyof typeof MODES;

export class TerminalSession {
  readonly cli: Cli;
  readonly terminal: Terminal;
  readonly conversation: Conversation;
  readonly kept: KeptProcesses;
  /** Sent while something else was going on, and waiting its turn. */
  readonly queue: string[] = [];
  /** The run under way. */
  log: Log | undefined;
  /** Every message is planned first. */
  planning: boolean;
  leaving = false;
  /** Is offered what is typed during a turn, and says whether it has dealt with it. */
  runDuringTurn: (text: string) => boolean = () => false;
  #wasPlanningAtStart = false;
  readonly #engine: Engine;

  constructor(cli: Cli, terminal: Terminal, engine: Engine, conversation: Conversation) {
    this.cli = cli;
    this.terminal = terminal;
    this.#engine = engine;
    this.conversation = conversation;
    this.planning = cli.flags.plan ?? false;
    // An editor's thread has its own, which outlast the one command that this session is made for.
    conversation.kept ??= new KeptProcesses({
      changed: () => this.showStatus(),
      endedByItself: (kept) => this.#showEnded(kept),
    });
    this.kept = conversation.kept;
  }

  get mode(): Mode {
    if (this.planning) return 'plan';
    return this.conversation.setup.approvals.edits ? 'ask' : 'auto';
  }

  /** Asking starts or stops at once, even within a turn. Planning holds from the next message. */
  setMode(mode: Mode): void {
    const { approvals, dryRun } = this.conversation.setup;
    this.planning = mode === 'plan';
    if (mode !== 'plan') approvals.edits = mode === 'ask' && !dryRun;
    this.showStatus();
  }

  /** Gives what the new mode means. */
  cycleMode(): string {
    const modes = Object.keys(MODES) as Mode[];
    this.setMode(modes[(modes.indexOf(this.mode) + 1) % modes.length] as Mode);
    return this.#plansOnlyLater() ? this.#modeStatus() : `${this.mode} mode: ${MODES[this.mode]}`;
  }

  /** The turn under way began before planning was turned on, so it may still edit. */
  #plansOnlyLater(): boolean {
    return this.planning && this.log !== undefined && !this.#wasPlanningAtStart;
  }

  #modeStatus(): string {
    return this.#plansOnlyLater() ? 'plan mode from your next message' : `${this.mode} mode`;
  }

  #showEnded({ id, command, child }: NamedProcess): void {
    this.terminal.keepResult(`${id} ${command}  ${stateOf(child)}`, child.recent);
    this.warn(`${id} (${command}) ${stateOf(child)}. /ps ${id} shows its output.`);
  }

  #processStatus(): string | undefined {
    const running = this.kept.processes.filter(isAlive);
    if (running.length === 0) return undefined;
    const ports = running.flatMap((each) => this.kept.ports.get(each) ?? []);
    const where = ports.length > 0 ? `on ${ports.map((port) => `:${port}`).join(' ')}` : 'running';
    return `${plural(running.length, 'process', 'processes')} ${where}`;
  }

  /** Shows what was typed while the session was busy, as it is taken up. */
  echo(text: string): void {
    this.terminal.screen.line('\n', ['bold', `› ${oneLine(text, 200)}`]);
  }

  say(text: string): void {
    this.terminal.screen.line(['dim', text]);
  }

  warn(text: string): void {
    this.terminal.screen.line(['yellow', text]);
  }

  showRun(log: Log): void {
    this.log = log;
    this.#wasPlanningAtStart = this.planning;
    this.terminal.follow(log);
    log.record(({ type }) => {
      if (type === 'round' || type === 'spend' || type === 'tool-result') this.showStatus();
    });
  }

  /** What the next round would send. */
  nextRequest(): RequestParts {
    const { agent, events } = this.conversation;
    if (agent && agent.job.log === this.log) return agent.request();
    const tools = events.length > 0 ? agent?.request().tools : undefined;
    return { ...followConversation(createLog(events)), tools: tools ?? [] };
  }

  showStatus(): void {
    const { connection, spends } = this.conversation;
    const ceilingUsd = this.conversation.sessionCeilingUsd() ?? Number.POSITIVE_INFINITY;
    const model = connection?.model.info();
    const ceiling = Number.isFinite(ceilingUsd) ? ` of ${formatUsd(ceilingUsd)}` : '';
    const parts = [model?.id ?? 'no model', `${formatUsd(spentUsd(spends))}${ceiling}`];
    const processes = this.#processStatus();
    if (processes) parts.unshift(processes);
    parts.unshift(this.#modeStatus());
    if (model) parts.push(`context ${Math.ceil((100 * estimateRequest(this.nextRequest())) / model.window)}%`);
    this.terminal.status(parts);
  }

  /** Puts what is waiting back in the editor, for the person to send again or not. */
  returnQueueToEditor(): void {
    const waiting = this.queue.splice(0);
    if (waiting.length > 0) this.terminal.draft(waiting.join('\n'));
  }

  /** Does something that Esc can stop. With `steerable`, a message sent meanwhile reaches the model at its next round. */
  async interruptible<Value>(
    work: (signal: AbortSignal) => Promise<Value>,
    { steerable = false } = {},
  ): Promise<Value> {
    const { cli, queue, conversation, terminal } = this;
    const controller = new AbortController();
    const passOnStop = (): void => controller.abort(stopOf(cli.signal));
    const takeText = (text: string): 'done' | undefined => {
      if (this.log && this.runDuringTurn(text)) return 'done';
      const isMessage = !SLASH_COMMAND.test(text) && !text.startsWith('!');
      if (steerable && isMessage) conversation.typed.push(text);
      else queue.push(text);
      return undefined;
    };
    cli.signal.addEventListener('abort', passOnStop);
    try {
      return await terminal.busy(work(controller.signal), {
        text: takeText,
        interrupt: () => controller.abort(INTERRUPTED),
      });
    } finally {
      cli.signal.removeEventListener('abort', passOnStop);
      const unread = conversation.typed.splice(0);
      queue.unshift(...unread);
      // Whoever stops the work has not asked for the next thing to start.
      if (controller.signal.aborted) this.returnQueueToEditor();
    }
  }

  async #offerFirstModel(): Promise<void> {
    const { cli, terminal, conversation } = this;
    const { firstRun } = await import('./ui-first-run.ts');
    const saved = await firstRun(terminal, terminal.screen, conversation.setup.model, cli.signal);
    if (!saved) return;
    const loaded = await this.#engine.reloadSetup();
    // The mode, the budget and the effort may have been chosen already.
    const { approvals, limits } = conversation.setup;
    if (loaded.ok) conversation.setup = { ...loaded.value, approvals, limits };
    else this.warn(loaded.message);
  }

  /** Says why, if there is no model to be had. The next message tries again. */
  async connect(): Promise<Connection | undefined> {
    const { terminal, conversation } = this;
    if (conversation.connection) return conversation.connection;
    if (hasNoModel(conversation.setup)) await this.#offerFirstModel();
    const notice = (text: string): void => this.warn(`note: ${text}`);
    const progress = (text: string): void => terminal.screen.status(text);
    const connected = await this.interruptible((signal) => conversation.connect({ signal, notice, progress }));
    if (!connected.ok) terminal.screen.line(['red', connected.message]);
    return conversation.connection;
  }

  /** Gives nothing if there is no model. Work that is `unjudged` says for itself how it went. */
  async takeTurn(workFor: (connection: Connection) => Work, { unjudged = false } = {}): Promise<Outcome | undefined> {
    const { conversation } = this;
    const connection = await this.connect();
    if (!connection) return undefined;
    const work = workFor(connection);
    const steerable = work.message !== undefined;
    const outcome = await this.interruptible((signal) => conversation.takeTurn(connection, work, signal), {
      steerable,
    });
    const stop = lastOf(conversation.events, 'stop');
    if (!unjudged) showTurn(this.terminal.screen, outcome, stop);
    else if (stop?.detail) this.warn(stop.detail);
    if (outcome.checkpoint && outcome.changes.length > 0)
      this.say('/diff shows the changes, and /undo takes them back.');
    this.log = undefined;
    return outcome;
  }

  /** Sends the person's words, to be worked on in a way of the caller's own, or hands them back if there is no model. */
  async sendWith(message: string, wayFor: (connection: Connection) => Partial<Work>): Promise<void> {
    const outcome = await this.takeTurn((connection) => ({ task: message, message, ...wayFor(connection) }));
    if (!outcome) this.terminal.draft(message);
  }

  async #approvePlan(request: Request): Promise<Answer> {
    const always = this.planning ? 'and leave plan mode' : undefined;
    const answer = await this.conversation.person.approve({ ...request, always });
    if (answer.choice === 'always') this.planning = false;
    return answer;
  }

  sendPlanned(message: string): Promise<void> {
    const { bars, run } = planFirst({ approve: (request) => this.#approvePlan(request) });
    return this.sendWith(message, () => ({ job: { bars }, run }));
  }

  send(message: string): Promise<void> {
    return this.planning ? this.sendPlanned(message) : this.sendWith(message, () => ({}));
  }
}
