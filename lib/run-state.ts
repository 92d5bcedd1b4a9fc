/** What an engine holds from its opening to its close, and the one way in which a run's record opens and closes. */
import { loadRunnableSetup, type Setup } from './agent-setup.ts';
import type { Flags } from './config-flags.ts';
import { type Env, isOn } from './core-env.ts';
import { createLog, type Log, lastOf, type RunEvent, type Stop, stopOf } from './core-event.ts';
import type { Outcome } from './core-outcome.ts';
import type { Person } from './core-person.ts';
import type { Result } from './core-result.ts';
import { closeMcp } from './mcp-server.ts';
import { type Connection, connectModel } from './model-connect.ts';
import { faultStop, outcomeOfStop } from './run-stop.ts';
import { closeRun, openRun } from './session-run.ts';
import { openScope, type Scope } from './sys-scope.ts';

/** The front end of an engine: the command line, an editor, or a program that imports the library. */
export interface Host {
  env: Env;
  /** Stops a run or a verification. Its reason is a `Stop`. A turn of a conversation has a signal of its own. */
  signal: AbortSignal;
  /** Is handed each run's log before its first event. */
  onRun(log: Log): void;
  /** Someone to approve plans and edits, or why there is nobody. `need` says who asks, as in "--plan asks before…". */
  findPerson(need: string): Promise<Result<Person>>;
  /** A yes or a no while connecting, such as to a model's download. */
  confirm(question: string, signal: AbortSignal): Promise<boolean>;
}

export interface ConnectRequest {
  /** The session so far, whose model is kept unless the settings name another. */
  past: readonly RunEvent[];
  signal: AbortSignal;
  notice(text: string): void;
  progress(text: string): void;
}

export interface RecordRequest {
  /** What the run is listed as. */
  task: string;
  signal: AbortSignal;
  /** The session that it goes on with. */
  earlier?: { id: string | undefined; events: readonly RunEvent[] };
  /** A person is there to see that a run did nothing, so that is never a failure. */
  attended?: true;
  /** It begins by acting on the last reply of `earlier`. */
  takesUp?: true | undefined;
  inCopy?: true | undefined;
}

export class EngineState {
  readonly options: Flags;
  readonly host: Host;
  readonly scope: Scope = openScope();
  /** The run under way, or else the last one. */
  #log: Log | undefined;
  #setup: Promise<Result<Setup>> | undefined;
  #connection: Connection | undefined;

  constructor(options: Flags, host: Host) {
    this.options = options;
    this.host = host;
  }

  /** Read once, so that nothing that a run writes can widen what it may do. */
  setup(): Promise<Result<Setup>> {
    this.#setup ??= loadRunnableSetup(this.options, this.host.env, this.scope);
    return this.#setup;
  }

  /** For when the user has changed the settings, before any run. */
  reloadSetup(): Promise<Result<Setup>> {
    this.#setup = undefined;
    return this.setup();
  }

  async connect(setup: Setup, { past, signal, notice, progress }: ConnectRequest): Promise<Result<Connection>> {
    const settings = { ...setup.model, earlier: lastOf(past, 'model') };
    const confirm = async (question: string): Promise<boolean> =>
      this.options.yes ?? this.host.confirm(question, signal);
    const connected = await connectModel(settings, { signal, notice, progress, confirm });
    if (connected.ok) this.#connection = connected.value;
    return connected;
  }

  /** Ends the model server that was started, if one was, and lets MCP servers leave in good order. */
  async disconnect(): Promise<void> {
    const connection = this.#connection;
    this.#connection = undefined;
    const setup = await this.#setup?.catch(() => undefined);
    await Promise.all([connection?.close(), setup?.ok ? closeMcp(setup.value) : undefined]);
  }

  /** Opens a run's record, does the work, and closes the record however the work ends. */
  async record(request: RecordRequest, work: (id: string, log: Log) => Promise<Stop>): Promise<Outcome> {
    const { task, signal, earlier, attended, takesUp, inCopy } = request;
    const log = createLog(earlier?.events);
    this.#log = log;
    this.host.onRun(log);
    const dryRun = this.options['dry-run'] ?? false;
    const strict = !attended && (this.options.strict ?? isOn(this.host.env.CI));
    const require = attended ? undefined : this.options.require;
    const id = openRun(log, { task, session: earlier?.id, dryRun, strict, require, takesUp, inCopy });
    const stop = await work(id, log).catch(faultStop);
    return closeRun(log, signal.aborted ? stopOf(signal) : stop);
  }

  stopNow(stop: Stop): Outcome {
    const { signal } = this.host;
    if (!this.#log) return outcomeOfStop(stop);
    return closeRun(this.#log, signal.aborted ? stopOf(signal) : stop);
  }

  async close(): Promise<void> {
    try {
      await this.disconnect();
    } finally {
      await this.scope.close();
    }
  }
}
