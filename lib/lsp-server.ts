/** Keeps one server for each language, and gives it one job at a time. */
import type { CommandPolicy } from './command-policy.ts';
import { errorMessage, type Failure, fail, ok, type Result } from './core-result.ts';
import { formatSeconds } from './core-text.ts';
import type { ServedLanguage } from './eco-types-server.ts';
import { connect } from './lsp-connect.ts';
import { programsFor } from './lsp-find.ts';
import { Session } from './lsp-session.ts';

export interface Server {
  language: ServedLanguage;
  policy: CommandPolicy;
  /** Absent until its first job. */
  session?: Result<Session> | undefined;
  restarted: boolean;
  queue: Promise<unknown>;
  jobs: number;
  /** How many checks of edits in a row took too long. */
  late: number;
}

type Work<Value> = (session: Session, signal: AbortSignal) => Promise<Result<Value>>;

export const ANSWER_MS = 90_000;

const noServers = (): Server[] => [];

/** An interactive session keeps its policy from run to run, and so its servers. */
export function serverFor(language: ServedLanguage, policy: CommandPolicy): Server {
  const servers = policy.scope.once(noServers);
  const known = servers.find((server) => server.language === language && server.policy === policy);
  if (known) return known;
  const server = { language, policy, restarted: false, queue: Promise.resolve(), jobs: 0, late: 0 };
  servers.push(server);
  return server;
}

async function start({ language, policy }: Server): Promise<Result<Session>> {
  let failure: Failure = fail('not-started', 'it is no longer installed');
  for (const program of programsFor(language, policy)) {
    const connected = await connect(program, policy);
    if (connected.ok) {
      const quirks = (await program.quirks?.()) ?? {};
      return ok(new Session({ name: program.name, language, quirks, policy, connection: connected.value }));
    }
    failure = connected;
  }
  return failure;
}

/** A server that ends during a job is started again, once. */
async function perform<Value>(server: Server, work: Work<Value>, signal: AbortSignal): Promise<Result<Value>> {
  server.session ??= await start(server);
  if (!server.session.ok) return server.session;
  const session = server.session.value;
  session.sync();
  await session.until(() => session.quirks.isLoaded?.(session) ?? true, signal);
  const result = await work(session, signal);
  if (result.ok || !session.notifications.has('exit')) return result;
  const staysOff = fail('crashed', `${result.message}, for the second time, and stays off`);
  server.session = server.restarted ? staysOff : undefined;
  server.restarted = true;
  return perform(server, work, signal);
}

/** Never rejects, and does not keep the process alive: `waitFor` does that for as long as somebody waits. */
export function enqueue<Value>(server: Server, signal: AbortSignal, work: Work<Value>): Promise<Result<Value>> {
  const limit = new AbortController();
  const abort = (): void => limit.abort();
  const timer = setTimeout(abort, ANSWER_MS + 1000).unref();
  signal.addEventListener('abort', abort);
  server.jobs++;
  const job = server.queue
    .then(() => perform(server, work, limit.signal))
    .catch((error) => fail('crashed', errorMessage(error)))
    .finally(() => {
      server.jobs--;
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    });
  server.queue = job;
  return job;
}

export function waitFor<Value>(ms: number, signal: AbortSignal, job: Promise<Result<Value>>): Promise<Result<Value>> {
  return new Promise((resolve) => {
    const settle = (result: Result<Value>): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
      resolve(result);
    };
    const abort = (): void => settle(fail('aborted', 'the run was interrupted'));
    const timer = setTimeout(() => settle(fail('silent', `it took over ${formatSeconds(ms)}`)), ms);
    signal.addEventListener('abort', abort);
    void job.then(settle);
  });
}
