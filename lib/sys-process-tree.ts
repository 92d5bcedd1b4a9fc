/** Finds and ends everything that a started program has started, even after we are gone ourselves. */
import { spawn, spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import type { Env } from './core-env.ts';
import { treeEnding } from './sys-platform.ts';

export interface ProcessTree {
  /** Also the id of its process group and its session. */
  pid: number;
  /** A variable that descendants inherit, by which one that left the group is still known. */
  mark: string;
  startedAt: number;
  /** Descendants seen outside the group. One may lose its parent before the next look. */
  strays: Set<number>;
  env: Env;
  /** Set once the first process has ended. */
  exited?: boolean;
}

interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Of the tree's session, or carrying its mark. */
  ours: boolean;
}

const YOUNG_MS = 1000;
/** A program that is done within this time is not worth the start of `ps`. */
const BRIEF_MS = 25;
/** Keeps the last list of groups that it was sent. Its input ends when we do, however we end. */
const WATCHDOG = `while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
for group in \${groups%starting}; do kill -s KILL -- "-$group"; done
for file in $(grep -l "$1" /proc/[0-9]*/environ); do file=\${file#/proc/}; kill -s KILL "\${file%/*}"; done`;

const live = new Set<ProcessTree>();
let markPrefix: string | undefined;
let marks = 0;
let watchdog: Socket | undefined;

/**
 * A name rather than a value, so that a run inside a run keeps both marks. The watchdog hears of the program before it
 * starts, and can find it by this mark until it learns its id.
 */
export function nextMark(): string {
  if (!markPrefix) process.on('exit', killAll);
  markPrefix ??= `ACUVO_TREE_${process.pid}_${Date.now()}_`;
  tellWatchdog('starting');
  return `${markPrefix}${++marks}`;
}

function procFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return '';
  }
}

function linuxRows(tree: ProcessTree): ProcessRow[] {
  // Ids only grow until they wrap around, so a young tree need not pay for reading every process.
  const lowest = Date.now() - tree.startedAt < YOUNG_MS ? tree.pid : 0;
  const pids = readdirSync('/proc').map(Number);
  return pids
    .filter((pid) => pid >= lowest)
    .map((pid) => {
      const stat = procFile(pid, 'stat');
      const [, parent = 0, group = 0, session] = stat
        .slice(stat.lastIndexOf(')') + 2)
        .split(' ', 4)
        .map(Number);
      return { pid, parent, group, ours: session === tree.pid || procFile(pid, 'environ').includes(`${tree.mark}=`) };
    });
}

function psRows(): ProcessRow[] {
  const table = spawnSync('/bin/ps', ['-Ao', 'pid=,ppid=,pgid='], { encoding: 'utf8', env: {} }).stdout ?? '';
  return table.split('\n').map((line) => {
    const [pid = 0, parent = 0, group = 0] = line.trim().split(/\s+/).map(Number);
    return { pid, parent, group, ours: false };
  });
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // It has already ended.
  }
}

/** The ids of the tree's processes as they are now. */
export function survey(tree: ProcessTree): number[] {
  let rows: ProcessRow[] = [];
  try {
    if (process.platform === 'linux') rows = linuxRows(tree);
    else if (process.platform !== 'win32' && Date.now() - tree.startedAt >= BRIEF_MS) rows = psRows();
  } catch {
    // With no process table to read, the group is all that can be known.
  }
  const members = new Set(rows.filter((row) => row.ours || row.group === tree.pid || tree.strays.has(row.pid)));
  // A set's loop also visits what is added during it, and so reaches every generation.
  for (const member of members) for (const row of rows) if (row.parent === member.pid) members.add(row);
  tree.strays = new Set([...members].filter((row) => row.group !== tree.pid && row.pid > 1).map((row) => row.pid));
  return [...members].map((row) => row.pid);
}

export function signalTree(tree: ProcessTree, signal: NodeJS.Signals): void {
  survey(tree);
  const { ids, command } = treeEnding(tree, process.platform);
  for (const id of ids) send(id, signal);
  if (command) spawnSync(command[0], command.slice(1), { env: {}, stdio: 'ignore', windowsHide: true });
}

function killAll(): void {
  for (const tree of live) signalTree(tree, 'SIGKILL');
  live.clear();
}

function tellWatchdog(...more: 'starting'[]): void {
  // There, Node's own job object ends our children with us.
  if (process.platform === 'win32') return;
  if (!watchdog) {
    const args = ['-c', WATCHDOG, 'acuvo-watchdog', markPrefix as string];
    const env = { PATH: '/usr/bin:/bin' };
    const child = spawn('/bin/sh', args, { cwd: '/', env, detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
    // Without it, only our being killed outright goes uncovered.
    child.on('error', () => {}).unref();
    watchdog = (child.stdin as Socket | null)?.on('error', () => {}).unref();
  }
  watchdog?.write(`${[...[...live].map((tree) => tree.pid), ...more].join(' ')}\n`);
}

/** From now until `releaseTree`, the tree ends when this process does. */
export function trackTree(pid: number, mark: string, env: Env = {}): ProcessTree {
  const tree = { pid, mark, env, startedAt: Date.now(), strays: new Set<number>() };
  live.add(tree);
  tellWatchdog();
  return tree;
}

export function releaseTree(tree: ProcessTree): void {
  live.delete(tree);
  tellWatchdog();
}
