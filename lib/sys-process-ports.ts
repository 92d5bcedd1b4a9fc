/** Finds the loopback ports on which a started program listens, by asking the system who owns each socket. */
import { readFileSync, readlinkSync } from 'node:fs';
import { namesIn } from './sys-file.ts';
import { startProcess } from './sys-process.ts';
import { type ProcessTree, survey } from './sys-process-tree.ts';
import { findProgram } from './sys-which.ts';

export interface Listener {
  /** As a URL spells it. */
  host: string;
  port: number;
}

/** `host` is absent for an address that loopback does not reach. */
type Socket = { host: string | undefined; port: number; ours: boolean };

const LISTENING = '0A';

function orEmpty(read: () => string): string {
  try {
    return read();
  } catch {
    // Processes and descriptors come and go, and a machine may have no IPv6.
    return '';
  }
}

function linuxSockets(pids: readonly number[]): Socket[] {
  const descriptors = pids.flatMap((pid) => namesIn(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`));
  const open = new Set(descriptors.map((path) => orEmpty(() => readlinkSync(path))));
  const rows = ['tcp', 'tcp6'].flatMap((name) =>
    orEmpty(() => readFileSync(`/proc/net/${name}`, 'latin1')).split('\n'),
  );
  return rows.flatMap((row) => {
    const [, address = '', port = '', , , state, ...rest] = row.trim().split(/:? +|(?<=\w{8}):(?=\w{4} )/);
    if (state !== LISTENING) return [];
    const ipv4 = /^(?:0+|(?:0{16}FFFF0000)?0100007F)$/.test(address);
    const host = ipv4 ? '127.0.0.1' : /^0{24}01000000$/.test(address) ? '[::1]' : undefined;
    return [{ host, port: Number.parseInt(port, 16), ours: open.has(`socket:[${rest[5]}]`) }];
  });
}

async function lsofSockets(pids: readonly number[]): Promise<Socket[]> {
  const lsof = findProgram('lsof', { PATH: '/usr/sbin:/usr/bin:/usr/local/sbin' });
  if (!lsof) return [];
  let [table, ours] = ['', false];
  const argv = [lsof, '-nP', '-iTCP', '-sTCP:LISTEN', '-Fpn'];
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') table += chunk;
  };
  await startProcess({ argv, cwd: '/', env: {}, timeoutMs: 5000, onOutput }).done;
  return table.split('\n').flatMap((line) => {
    if (line.startsWith('p')) ours = pids.includes(Number(line.slice(1)));
    const [, address, port] = /^n(.+):(\d+)$/.exec(line) ?? [];
    const host = address === '*' ? '127.0.0.1' : address?.match(/^(?:127\.0\.0\.1|\[::1\])$/)?.[0];
    return port ? [{ host, port: Number(port), ours }] : [];
  });
}

/** Lowest first. A port that somebody else listens on too is left out, since a connection might reach either. */
export async function listenersOf(tree: ProcessTree, platform = process.platform): Promise<Listener[]> {
  const sockets = await (platform === 'linux' ? linuxSockets : lsofSockets)(survey(tree));
  const foreign = new Set(sockets.filter(({ ours }) => !ours).map(({ port }) => port));
  const own = sockets.flatMap(({ host, port }) =>
    host && !foreign.has(port) ? [[port, { host, port }] as const] : [],
  );
  return [...new Map(own).values()].sort((a, b) => a.port - b.port);
}
