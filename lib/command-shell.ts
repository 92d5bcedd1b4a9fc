/** Serves a running shell: gives it its prelude and its way to the run's servers, and answers for the programs it hands back. */
import { renameSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import type { Duplex } from 'node:stream';
import type { CommandPolicy } from './command-policy.ts';
import { makeSealSubfolder, withRelay } from './command-seal.ts';
import { preludeText } from './command-shell-prelude.ts';
import type { CommandStep } from './command-step.ts';
import { attempt } from './core-result.ts';
import { within } from './sys-path.ts';
import type { Listener } from './sys-process-ports.ts';
import { removeTemp } from './sys-temp.ts';
import { credentialFiles } from './workspace-credentials.ts';

/** A program that the shell was about to start. */
export interface HandedBack {
  argv: string[];
  cwd: string;
  /** The variables that the shell has set or changed for it, and those that it has removed. */
  set: Record<string, string>;
  unset: string[];
  /** Its two outputs lead to one place, so their order is kept by sending both as `stdout`. */
  isJoined: boolean;
}

export interface Answer {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** `undefined` leaves the program to the shell. `signal` is aborted once the shell has gone. */
export type TakeOver = (program: HandedBack, signal: AbortSignal) => Promise<Answer | undefined>;

export interface ShellService {
  step: CommandStep;
  /** Present if the shell needs its descriptor 3. */
  onChannel: ((channel: Duplex) => void) | undefined;
  /** Ends whatever was taken over, and waits for that. */
  close(): Promise<void>;
}

const HEADER_FIELDS = 5;
const MAX_REQUEST_CHARS = 4_000_000;
/** The shell's own, and those by which a virtualenv changes the prompt. */
const INCIDENTAL_VARIABLES = ['_', 'PWD', 'OLDPWD', 'SHLVL', 'PS1', 'VIRTUAL_ENV_PROMPT'];

interface Request extends Pick<HandedBack, 'argv' | 'cwd' | 'isJoined'> {
  name: string;
  variables: Map<string, string>;
}

function variablesIn(fields: readonly string[]): Map<string, string> {
  const variables = new Map(fields.map((field) => [field.split('=', 1)[0] ?? '', field.slice(field.indexOf('=') + 1)]));
  for (const name of INCIDENTAL_VARIABLES) variables.delete(name);
  // Activating the virtualenv that is active already only repeats its folder.
  variables.set('PATH', [...new Set(variables.get('PATH')?.split(delimiter))].join(delimiter));
  return variables;
}

/** Takes the first request out of `fields`, if all of it has come. The prelude describes the format. */
function takeRequest(fields: string[]): Request | undefined {
  const [name = '', joined, cwd = '', argumentCount, variableCount] = fields;
  const argumentsEnd = HEADER_FIELDS + Number(argumentCount);
  const end = argumentsEnd + Number(variableCount);
  if (!(end >= HEADER_FIELDS && fields.length >= end)) return undefined;
  const taken = fields.splice(0, end);
  const argv = taken.slice(HEADER_FIELDS, argumentsEnd);
  return { name, cwd, argv, isJoined: joined === 'true', variables: variablesIn(taken.slice(argumentsEnd)) };
}

function onRequests(channel: Duplex, use: (request: Request) => void): void {
  let unfinished = '';
  const fields: string[] = [];
  channel.setEncoding('utf8').on('data', (text: string) => {
    const pieces = (unfinished + text).split('\0');
    unfinished = pieces.pop() ?? '';
    for (const piece of pieces) fields.push(piece);
    for (let request = takeRequest(fields); request; request = takeRequest(fields)) use(request);
    if (unfinished.length + fields.length > MAX_REQUEST_CHARS) channel.destroy();
  });
}

function asHandedBack({ argv, cwd, isJoined, variables }: Request, atStart: Request['variables']): HandedBack {
  const set = Object.fromEntries([...variables].filter(([name, value]) => atStart.get(name) !== value));
  return { argv, cwd, isJoined, set, unset: [...atStart.keys()].filter((name) => !variables.has(name)) };
}

function writeAnswer(stem: string, answer: Answer | undefined): void {
  if (answer) {
    writeFileSync(`${stem}.stdout`, answer.stdout);
    writeFileSync(`${stem}.stderr`, answer.stderr);
  }
  // The shell reads the status as soon as its file exists.
  writeFileSync(`${stem}.part`, `${answer?.exitCode ?? 'run'}\n`);
  renameSync(`${stem}.part`, `${stem}.status`);
}

function coveredFiles(step: CommandStep, { paths, scope, folders }: CommandPolicy): string[] | undefined {
  if (step.access !== 'sealed' && step.access !== 'network') return undefined;
  const top = folders.at(-1) ?? paths.root;
  return credentialFiles(paths, scope).filter((path) => within(top, path));
}

/** Without `takeOver`, the shell runs every program itself. */
export async function serveShell(
  planned: CommandStep,
  policy: CommandPolicy,
  servers: readonly Listener[],
  takeOver: TakeOver | undefined,
): Promise<ShellService> {
  const isBash = basename(planned.argv[0] ?? '') === 'bash';
  const programs = isBash && takeOver ? (planned.handsBack?.programs ?? []) : [];
  const folder = makeSealSubfolder(policy.scope);
  const prelude = join(folder, 'prelude');
  writeFileSync(prelude, preludeText({ covered: coveredFiles(planned, policy), programs, folder }));
  const withPrelude = { ...planned, env: { ...planned.env, BASH_ENV: prelude }, readsSealFolder: true as const };
  const { step, relay } = await withRelay(withPrelude, policy, servers, { channel: programs.length > 0 });

  const gone = new AbortController();
  let atStart: Request['variables'] = new Map();
  // One at a time, since each is recorded on its own.
  let queue = Promise.resolve();
  async function answer(request: Request, channel: Duplex): Promise<void> {
    if (gone.signal.aborted) return;
    const given = await takeOver?.(asHandedBack(request, atStart), gone.signal);
    attempt(() => writeAnswer(join(folder, request.name), given));
    channel.write('\n');
  }
  function onChannel(channel: Duplex): void {
    onRequests(channel, (request) => {
      if (request.name === 'start') atStart = request.variables;
      else if (/^\d{1,10}-\d{1,10}$/.test(request.name)) queue = queue.then(() => answer(request, channel));
    });
  }
  async function close(): Promise<void> {
    gone.abort();
    relay?.close();
    await queue.finally(() => removeTemp(folder));
  }
  return { step, onChannel: programs.length > 0 ? onChannel : undefined, close };
}
