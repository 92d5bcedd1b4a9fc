/** `run` and `verify` for programs that import the package. Each call has an engine of its own, and closes it. */

import type { CommandName } from './config-commands.ts';
import { type Flags, optionName, optionRows } from './config-flags.ts';
import { misuse, readValue } from './config-usage.ts';
import type { Env } from './core-env.ts';
import { INTERRUPTED, type Log } from './core-event.ts';
import { isObject } from './core-json.ts';
import type { Outcome } from './core-outcome.ts';
import { fail, ok, type Result } from './core-result.ts';
import { oneLine, suggestion } from './core-text.ts';
import { type Engine, openEngine } from './run-engine.ts';
import type { CallOptions, Recheck } from './run-public.ts';
import { publicEvent } from './run-public.ts';
import { faultStop, outcomeOfFailure, outcomeOfStop } from './run-stop.ts';
import { withUsualNames } from './sys-platform.ts';

/** scripts/declarations.js writes the exact types of the flags' options from their table. */
export type LibraryOptions = CallOptions & Record<string, unknown>;

function readOption(command: CommandName, name: string, given: unknown): Result<Flags, 'usage'> {
  const offered = optionRows(command);
  const row = offered.find(([flagName]) => optionName(flagName) === optionName(name));
  if (!row) {
    const names = offered.map(([flagName]) => optionName(flagName));
    return fail('usage', `Unknown option ${oneLine(name, 60)}.${suggestion(name, names)}`);
  }
  const [flagName, { field }] = row;
  if (!field) {
    if (typeof given !== 'boolean') return fail('usage', `${name} must be true or false.`);
    return ok(given ? { [flagName]: true } : {});
  }
  if (given === '') return fail('usage', `${name} needs a value.`);
  const value = readValue(name, field, given);
  return value.ok ? ok({ [flagName]: value.value }) : value;
}

function readOptions(command: CommandName, options: Record<string, unknown>): Result<Flags, 'usage'> {
  const flags: Flags = {};
  for (const [name, given] of Object.entries(options)) {
    if (given === undefined) continue;
    const read = readOption(command, name, given);
    if (!read.ok) return read;
    Object.assign(flags, read.value);
  }
  const fault = misuse(command, flags);
  return fault ? fail('usage', fault) : ok(flags);
}

const badUsage = (message: string): Outcome => outcomeOfFailure(fail('usage', message));

function callFault({ onEvent, signal, env }: CallOptions): string | undefined {
  if (onEvent !== undefined && typeof onEvent !== 'function') return 'onEvent must be a function.';
  if (signal !== undefined && !(signal instanceof AbortSignal)) return 'signal must be an AbortSignal.';
  if (env !== undefined && !isObject(env)) return 'env must be an object of variables, as process.env is.';
  return undefined;
}

/** Plain data, as `--json` prints it, that shares nothing with the run. */
const asPrinted = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));

async function withEngine<Value>(
  command: CommandName,
  { onEvent, signal, env, ...options }: LibraryOptions,
  processEnv: Env,
  work: (engine: Engine, flags: Flags) => Promise<Value>,
): Promise<Value | Outcome> {
  const flags = readOptions(command, options);
  if (!flags.ok) return outcomeOfFailure(flags);
  const fault = callFault({ onEvent, signal, env });
  if (fault) return badUsage(fault);
  if (signal?.aborted) return outcomeOfStop(INTERRUPTED);

  const controller = new AbortController();
  const interrupt = (): void => controller.abort(INTERRUPTED);
  const thrownByListener: unknown[] = [];
  function passOnEvents(log: Log): void {
    log.listen((event) => {
      const shown = publicEvent(event);
      if (!onEvent || !shown || thrownByListener.length > 0) return;
      try {
        onEvent(asPrinted(shown));
      } catch (error) {
        thrownByListener.push(error);
        interrupt();
      }
    });
  }
  const engine = openEngine(flags.value, {
    env: withUsualNames({ ...(env ?? processEnv) }),
    signal: controller.signal,
    onRun: passOnEvents,
    findPerson: async (need) => fail('setup', `${need}, and there is nobody to ask. Set yes to go ahead unasked.`),
    confirm: async () => false,
  });

  signal?.addEventListener('abort', interrupt);
  const result = await work(engine, flags.value).catch((error) => engine.stopNow(faultStop(error)));
  signal?.removeEventListener('abort', interrupt);
  await engine.close();
  if (thrownByListener.length > 0) throw thrownByListener[0];
  return result;
}

export async function run(given: LibraryOptions, processEnv: Env): Promise<Outcome> {
  const example = "as in: run({ task: 'fix the failing test' })";
  if (!isObject(given)) return badUsage(`Give an object, ${example}.`);
  const { task = '', ...options } = given;
  if (typeof task !== 'string') return badUsage(`task must be a string, ${example}.`);
  return asPrinted(await withEngine('task', options, processEnv, (engine) => engine.run({ task })));
}

export async function verify(given: LibraryOptions, processEnv: Env): Promise<Outcome | Recheck> {
  if (!isObject(given)) return badUsage("Give an object, as in: verify({ base: 'origin/main' }).");
  const { id, ...options } = given;
  if (id !== undefined && typeof id !== 'string') return badUsage('id must be a string.');
  if (id !== undefined && (options.base !== undefined || options.all))
    return badUsage(`verify takes id or ${options.all ? 'all' : 'base'}, not both.`);
  const command = options.base === undefined ? 'verify' : 'verify-base';
  const work = (engine: Engine, { base, all }: Flags): Promise<Outcome | Recheck> =>
    base ? engine.verify(base) : engine.recheck({ id, all });
  return asPrinted(await withEngine(command, options, processEnv, work));
}
