/** Finds the loopback ports on which a started program listens, by asking the system who owns each socket. */
import { readFileSync, readlinkSync } from 'node:fs';
import type { Env } from './core-env.ts';
import { namesIn } from './sys-file.ts';
import { SYSTEM, type System, systemVariables } from './sys-platform.ts';
import { descendantsIn, listeningIn, processListCommand, socketListCommand } from './sys-platform-processes.ts';
import { runProgram } from './sys-process.ts';
import { findMembers, type ProcessTree } from './sys-process-tree.ts';
import { findProgram } from './sys-which.ts';

export interface Listener {
  /** As a URL spells it. */
  host: string;
  port: number;
}

interface ListeningSocket {
  /** Absent for an address that loopback does not reach. */
  host: string | undefined;
  port: number;
  /** A process of the tree holds it. */
  ours: boolean;
}

const LISTING_MS = 10_000;
/** The state of a listening socket in /proc/net/tcp. */
const LISTENING = '0A';

/** The addresses that loopback reaches, as /proc/net/tcp and tcp6 spell them: in hex, each four bytes reversed. */
const PROC_ADDRESSES = [
  { pattern: /^0+$/, host: '127.0.0.1' }, // every address
  { pattern: /^0100007F$/, host: '127.0.0.1' },
  { pattern: /^0{16}FFFF00000100007F$/, host: '127.0.0.1' }, // mapped into IPv6
  { pattern: /^0{24}01000000$/, host: '[::1]' },
];

/** The same, as lsof spells them. */
const LSOF_ADDRESSES: Readonly<Record<string, string>> = {
  '*': '127.0.0.1',
  '127.0.0.1': '127.0.0.1',
  '[::1]': '[::1]',
};

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    // Processes and descriptors come and go, and a machine may have no IPv6.
    return '';
  }
}

function linuxSockets(pids: readonly number[]): ListeningSocket[] {
  const descriptors = pids.flatMap((pid) => namesIn(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`));
  const openFiles = new Set(descriptors.map((path) => orEmpty(() => readlinkSync(path))));
  const tables = ['tcp', 'tcp6'].map((name) => orEmpty(() => readFileSync(`/proc/net/${name}`, 'latin1')));
  const rows = tables.flatMap((table) => table.split('\n'));
  return rows.flatMap((row) => {
    const columns = row.trim().split(/ +/);
    const [_slot, local = '', _remote, state, _queues, _timer, _retries, _user, _timeout, inode] = columns;
    if (state !== LISTENING) return [];
    const [address = '', port = ''] = local.split(':');
    const host = PROC_ADDRESSES.find(({ pattern }) => pattern.test(address))?.host;
    return [{ host, port: Number.parseInt(port, 16), ours: openFiles.has(`socket:[${inode}]`) }];
  });
}

async function outputOf(argv: readonly string[], env: Env): Promise<string> {
  const { stdout } = await runProgram({ argv, cwd: '/', env, timeoutMs: LISTING_MS });
  return stdout;
}

async function windowsSockets({ pid, startedAt, env }: ProcessTree): Promise<ListeningSocket[]> {
  const commands = [processListCommand(env), socketListCommand(env)];
  const [processes = '', sockets = ''] = await Promise.all(
    commands.map((argv) => outputOf(argv, systemVariables(env))),
  );
  const pids = [pid, ...descendantsIn(processes, pid, startedAt)];
  return listeningIn(sockets).map((socket) => ({ ...socket, ours: pids.includes(socket.pid) }));
}

async function lsofSockets(pids: readonly number[]): Promise<ListeningSocket[]> {
  const lsof = findProgram('lsof', { PATH: '/usr/sbin:/usr/bin:/usr/local/sbin' });
  if (!lsof) return [];
  const output = await outputOf([lsof, '-nP', '-iTCP', '-sTCP:LISTEN', '-Fpn'], {});

  // A line `p<pid>` is followed by a line `n<address>:<port>` for each socket of that process.
  const sockets: ListeningSocket[] = [];
  let ours = false;
  for (const line of output.split('\n')) {
    if (line.startsWith('p')) ours = pids.includes(Number(line.slice(1)));
    const [, address = '', port] = /^n(.+):(\d+)$/.exec(line) ?? [];
    if (port) sockets.push({ host: LSOF_ADDRESSES[address], port: Number(port), ours });
  }
  return sockets;
}

function socketsOf(tree: ProcessTree, system: System): ListeningSocket[] | Promise<ListeningSocket[]> {
  if (!system.hasSignals) return windowsSockets(tree);
  return system.hasProc ? linuxSockets(findMembers(tree)) : lsofSockets(findMembers(tree));
}

/** Lowest first. A port that somebody else listens on too is left out, since a connection might reach either. */
export async function listenersOf(tree: ProcessTree, system = SYSTEM): Promise<Listener[]> {
  const sockets = await socketsOf(tree, system);
  const foreignPorts = new Set(sockets.filter(({ ours }) => !ours).map(({ port }) => port));
  const byPort = new Map<number, Listener>();
  for (const { host, port } of sockets) {
    if (host && !foreignPorts.has(port)) byPort.set(port, { host, port });
  }
  return [...byPort.values()].sort((a, b) => a.port - b.port);
}
