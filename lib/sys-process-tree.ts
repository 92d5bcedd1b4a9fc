/** Finds and ends everything that a started program has started. */
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { Env } from './core-env.ts';
import { attempt } from './core-result.ts';
import { processStat } from './sys-alive.ts';
import { atExit } from './sys-exit.ts';
import { SYSTEM, systemVariables } from './sys-platform.ts';
import { descendantsIn, processListCommand, taskkillCommand } from './sys-platform-processes.ts';
import { invocationOf } from './sys-platform-start.ts';
import type { Watchdog } from './sys-process-watchdog.ts';
import { DISK } from './sys-which.ts';

export interface ProcessTree {
  /** The first process. Also the id of its process group and its session. */
  pid: number;
  /** A variable that descendants inherit, by which one that left the group is still known. */
  mark: string;
  /** As `Date.now()` gives it. */
  startedAt: number;
  /** Descendants seen outside the group. They are remembered because one may lose its parent before the next look. */
  strays: Set<number>;
  /** What the first process was started with. */
  env: Env;
  /** Set once the first process has ended. */
  exited?: boolean;
  /** Set once no descendant holds its output open either. */
  closed?: boolean;
}

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** It is in the tree's session, or carries its mark. */
  ours: boolean;
}

/** Process ids are taken not to wrap around within this time. */
const YOUNG_MS = 1000;
/** A program that is done within this time is not worth the start of `ps`. */
const BRIEF_MS = 25;
const SYSTEM_PROGRAM_MS = 20_000;

/** Empty for a process that has ended, or that is not ours to read. */
function environmentOf(pid: number): string {
  try {
    return readFileSync(`/proc/${pid}/environ`, 'latin1');
  } catch {
    return '';
  }
}

/** A process that is older than this one cannot have inherited the mark, so its environment is not read. */
function linuxRow(pid: number, tree: ProcessTree, ownStartTick: number): ProcessRow {
  const { parent = 0, group = 0, session = 0, startTick = 0 } = processStat(pid) ?? {};
  const isMarked = (): boolean => startTick >= ownStartTick && environmentOf(pid).includes(`${tree.mark}=`);
  return { pid, parent, group, ours: session === tree.pid || isMarked() };
}

function linuxRows(tree: ProcessTree): ProcessRow[] {
  // Ids only grow until they wrap around, so a young tree need not pay for reading every process.
  const lowest = Date.now() - tree.startedAt < YOUNG_MS ? tree.pid : 0;
  const pids = readdirSync('/proc').map(Number);
  const ownStartTick = processStat(process.pid)?.startTick ?? 0;
  return pids.filter((pid) => pid >= lowest).map((pid) => linuxRow(pid, tree, ownStartTick));
}

function psRows(): ProcessRow[] {
  const table = spawnSync('/bin/ps', ['-Ao', 'pid=,ppid=,pgid='], { encoding: 'utf8', env: {} }).stdout ?? '';
  return table.split('\n').map((line) => {
    const [pid = 0, parent = 0, group = 0] = line.trim().split(/\s+/).map(Number);
    return { pid, parent, group, ours: false };
  });
}

/** Empty where there is no process table to read. The group is then all that can be known. */
function processTable(tree: ProcessTree): ProcessRow[] {
  try {
    if (SYSTEM.hasProc) return linuxRows(tree);
    if (Date.now() - tree.startedAt < BRIEF_MS) return [];
    return psRows();
  } catch {
    return [];
  }
}

/** The ids of the tree's processes as they are now. Brings `tree.strays` up to date. */
export function findMembers(tree: ProcessTree): number[] {
  const rows = processTable(tree);
  const members = new Set(rows.filter((row) => row.ours || row.group === tree.pid || tree.strays.has(row.pid)));
  // A set's loop also visits what is added during it, and so reaches every generation.
  for (const member of members) {
    for (const row of rows) {
      if (row.parent === member.pid) members.add(row);
    }
  }
  const strays = [...members].filter((row) => row.group !== tree.pid && row.pid > 1);
  tree.strays = new Set(strays.map((row) => row.pid));
  return [...members].map((row) => row.pid);
}

/** What one of the system's own programs printed, or `undefined` if it failed. */
function runSystemProgram(argv: readonly string[], env: Env): string | undefined {
  const [program = '', ...args] = invocationOf({ argv, cwd: '/', env }, DISK).argv;
  const options = { env: systemVariables(env), timeout: SYSTEM_PROGRAM_MS, windowsHide: true };
  const { status, stdout } = spawnSync(program, args, options);
  return status === 0 ? String(stdout) : undefined;
}

/** The list of processes is slow to get, so it is asked for only when something is known to be left. */
function endWithoutSignals({ pid, startedAt, env, exited, closed }: ProcessTree): void {
  if (closed) return;
  if (!exited && runSystemProgram(taskkillCommand(pid, env), env) !== undefined) return;
  const descendants = descendantsIn(runSystemProgram(processListCommand(env), env) ?? '', pid, startedAt);
  for (const id of exited ? descendants : [pid, ...descendants]) attempt(() => process.kill(id));
}

export function signalTree(tree: ProcessTree, signal: NodeJS.Signals): void {
  if (!SYSTEM.hasSignals) {
    attempt(() => endWithoutSignals(tree));
    return;
  }
  findMembers(tree);
  // Signalling fails for a process that has already ended. A negative id is a group's.
  for (const id of [-tree.pid, ...tree.strays]) attempt(() => process.kill(id, signal));
}

/**
 * Has the tree end when this process does, however that ends. Clean-ups at exit run latest first, so the tree is killed
 * before a folder made for it is removed. Call the function that this gives once the tree has ended.
 */
export function endWithUs(tree: ProcessTree, watchdog: Watchdog): () => void {
  const withdraw = atExit(() => signalTree(tree, 'SIGKILL'));
  watchdog.watch(tree.pid);
  return () => {
    withdraw();
    watchdog.forget(tree.pid);
  };
}
