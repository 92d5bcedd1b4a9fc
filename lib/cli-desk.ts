/** A session at a terminal: its model, the work under way, and what was typed meanwhile. Slash commands stand on it. */
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import { spentUsd } from './budget-meter.ts';
import type { Cli } from './cli-io.ts';
import { hasNoModel } from './cli-task.ts';
import { createLog, INTERRUPTED, type Log, lastOf, stopOf } from './core-event.ts';
import type { ModelRequest } from './core-model.ts';
import { formatUsd } from './core-money.ts';
import { estimateRequest } from './core-tokens.ts';
import { closeMcp } from './mcp-server.ts';
import { newSession, type Session, takeTurn, type Work } from './mode-session.ts';
import { type Connection, connectModel } from './model-connect.ts';
import { followConversation } from './session-history.ts';
import type { Outcome } from './session-outcome.ts';
import { personAt } from './ui-person.ts';
import { showTurn } from './ui-summary.ts';
import type { Terminal } from './ui-terminal.ts';

/** A path, such as /usr/bin/env, is no command. */
export const SLASH = /^\/([\w:-]+)(?:\s+([\s\S]*))?$/;

export class Desk {
  readonly cli: Cli;
  readonly terminal: Terminal;
  readonly session: Session;
  /** Sent while something else was going on, and waiting its turn. */
  readonly queue: string[] = [];
  /** The run under way. */
  log: Log | undefined;
  connection: Connection | undefined;
  /** Every message is planned first. */
  planning: boolean;
  leaving = false;
  /** The connection that a started server belongs to, whichever model is in use now. */
  #first: Connection | undefined;

  constructor(cli: Cli, terminal: Terminal, setup: Setup) {
    [this.cli, this.terminal, this.planning] = [cli, terminal, cli.flags.plan ?? false];
    this.session = newSession({ setup, person: personAt(terminal), watch: (log) => this.#watch(log) });
  }

  say(text: string): void {
    this.terminal.screen.line(['dim', text]);
  }

  warn(text: string): void {
    this.terminal.screen.line(['yellow', text]);
  }

  #watch(log: Log): void {
    this.log = log;
    this.terminal.follow(log);
    log.record(({ type }) => (type === 'round' || type === 'spend') && this.showStatus());
  }

  /** What the next round would send. */
  context(): Pick<ModelRequest, 'system' | 'tools' | 'messages'> {
    const { agent, events } = this.session;
    if (agent && agent.job.log === this.log) return agent.request();
    const tools = events.length > 0 ? agent?.request().tools : undefined;
    return { ...followConversation(createLog(events)), tools: tools ?? [] };
  }

  showStatus(): void {
    const info = this.connection?.model.info();
    const { spends, ceilingUsd } = this.session;
    const ceiling = ceilingUsd > 0 && Number.isFinite(ceilingUsd) ? ` of ${formatUsd(ceilingUsd)}` : '';
    const used = info && `context ${Math.ceil((100 * estimateRequest(this.context())) / info.window)}%`;
    const parts = [this.planning && 'plan first', info?.id ?? 'no model', formatUsd(spentUsd(spends)) + ceiling, used];
    this.terminal.status(parts.filter((part) => typeof part === 'string'));
  }

  /** Does something that Esc can stop. With `steers`, a message sent meanwhile reaches the model at its next round. */
  async wait<Value>(work: (signal: AbortSignal) => Promise<Value>, steers = false): Promise<Value> {
    const { cli, queue, session, terminal } = this;
    const own = new AbortController();
    const end = (): void => own.abort(stopOf(cli.signal));
    cli.signal.addEventListener('abort', end);
    try {
      return await terminal.busy(work(own.signal), {
        text: (text) => void (steers && !SLASH.test(text) && text[0] !== '!' ? session.typed : queue).push(text),
        interrupt: () => own.abort(INTERRUPTED),
      });
    } finally {
      cli.signal.removeEventListener('abort', end);
      queue.unshift(...session.typed.splice(0));
      // Whoever stops the work has not asked for the next thing to start.
      if (own.signal.aborted && queue.length > 0) terminal.draft(queue.splice(0).join('\n'));
    }
  }

  async #setUp(): Promise<void> {
    const { cli, terminal, session } = this;
    const { firstRun } = await import('./ui-first-run.ts');
    if (!(await firstRun(terminal, terminal.screen, session.setup.model, cli.signal))) return;
    const loaded = await loadRunnableSetup(cli.flags, cli.env);
    if (loaded.ok) session.setup = loaded.value;
    else this.warn(loaded.message);
  }

  /** Says why, if there is no model to be had. The next message tries again. */
  async connect(): Promise<Connection | undefined> {
    if (this.connection) return this.connection;
    const { cli, terminal, session } = this;
    if (hasNoModel(session.setup)) await this.#setUp();
    const connected = await this.wait((signal) =>
      connectModel(
        { ...session.setup.model, earlier: lastOf(session.events, 'model') },
        {
          signal,
          notice: (text) => this.warn(`note: ${text}`),
          progress: (text) => terminal.screen.status(text),
          confirm: async (question) =>
            cli.flags.yes ?? (await session.person.approve({ about: 'limit', question })).choice === 'yes',
        },
      ),
    );
    if (connected.ok) this.connection = this.#first = connected.value;
    else terminal.screen.line(['red', connected.message]);
    return this.connection;
  }

  /** Gives nothing if there is no model. */
  async turn(make: (connection: Connection) => Work): Promise<Outcome | undefined> {
    const connection = await this.connect();
    if (!connection) return undefined;
    const work = make(connection);
    const outcome = await this.wait((signal) => takeTurn(this.session, connection, work, signal), 'message' in work);
    showTurn(this.terminal.screen, outcome, lastOf(this.session.events, 'stop'));
    if (outcome.checkpoint && outcome.changes.length > 0)
      this.say('/diff shows the changes, and /undo takes them back.');
    this.log = undefined;
    return outcome;
  }

  /** Sends the person's words, or hands them back if they could not be sent. */
  async send(message: string, more: (connection: Connection) => Partial<Work> = () => ({})): Promise<void> {
    if (!(await this.turn((connection) => ({ task: message, message, ...more(connection) }))))
      this.terminal.draft(message);
  }

  async close(): Promise<void> {
    this.terminal.close();
    await Promise.all([this.#first?.close(), closeMcp(this.session.setup)]);
  }
}
