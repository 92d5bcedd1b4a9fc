/** Carries loopback connections into and out of a process that has a network of its own, through one Unix socket. */
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import type { Listener } from './sys-process-ports.ts';

export interface Relay {
  /** The ports on which the process listens, and that can now be reached from here. */
  readonly exposed: readonly (Listener & { innerPort: number })[];
  close(): void;
}

const MAX_EXPOSED = 20;
const MAX_LINE_BYTES = 100;

/**
 * The other end, for `node -e`. Its arguments are its settings, as JSON, and the
 * command. Each connection to the socket starts with a line: `to PORT`, `expose PORT`, or `answer NUMBER`. On an `expose`
 * connection, each line that comes back is the number of a caller that waits for its answer.
 */
export const RELAY_SCRIPT = `
const net = require('node:net');
const fs = require('node:fs');
const [settings, program, ...args] = process.argv.slice(1);
const { socket, offered, exposes, channel } = JSON.parse(settings);
const open = (options) => net.connect({ ...options, allowHalfOpen: true });
function link(firstLine) {
  const connection = open({ path: socket });
  connection.write(firstLine + '\\n');
  return connection;
}
function join(a, b) {
  a.on('error', () => b.destroy()).pipe(b);
  b.on('error', () => a.destroy()).pipe(a);
}
const offer = (port, host) =>
  new Promise((done) => {
    const server = net.createServer({ allowHalfOpen: true }, (caller) => join(caller, link('to ' + port)));
    server.on('error', done).listen(port, host, done);
  });
const known = new Set(offered);
function exposeNewPorts() {
  for (const [table, host] of [['tcp', '127.0.0.1'], ['tcp6', '::1']]) {
    const text = fs.existsSync('/proc/net/' + table) ? fs.readFileSync('/proc/net/' + table, 'latin1') : '';
    for (const [, hex] of text.matchAll(/:([0-9A-F]{4}) 0+:0000 0A /g)) {
      const port = parseInt(hex, 16);
      if (known.has(port)) continue;
      known.add(port);
      const callers = require('node:readline').createInterface({ input: link('expose ' + port) });
      callers.on('error', () => {}).on('line', (number) => join(link('answer ' + number), open({ host, port })));
    }
  }
}
Promise.all(offered.flatMap((port) => [offer(port, '127.0.0.1'), offer(port, '::1')])).then(() => {
  if (exposes) setInterval(exposeNewPorts, 50);
  const stdio = channel ? [0, 1, 2, 3] : [0, 1, 2];
  const child = require('node:child_process').spawn(program, args, { stdio });
  child.on('exit', (code, signal) => process.exit(code ?? 128 + require('node:os').constants.signals[signal]));
});
`;

/** What follows the line stays unread. */
function onFirstLine(socket: Socket, use: (line: string) => void): void {
  let line = '';
  const read = (): void => {
    for (let byte = socket.read(1); byte !== null; byte = socket.read(1)) {
      if (String(byte) === '\n') {
        socket.off('readable', read);
        use(line);
        return;
      }
      line += String(byte);
      if (line.length > MAX_LINE_BYTES) socket.destroy();
    }
  };
  socket.on('readable', read);
}

function join(a: Socket, b: Socket): void {
  a.on('error', () => b.destroy()).pipe(b);
  b.on('error', () => a.destroy()).pipe(a);
}

/**
 * Listens on `path`. The process may call the `offered` ports and no other. With `anyPort`, its own are exposed under
 * whichever numbers are free. `undefined` if no socket can be made there.
 */
export async function openRelay(
  path: string,
  offered: readonly Listener[],
  mayExpose: boolean,
  anyPort = false,
): Promise<Relay | undefined> {
  const exposed: Relay['exposed'][number][] = [];
  const servers: Server[] = [];
  const sockets = new Set<Socket>();
  const waiting = new Map<number, Socket>();
  let callCount = 0;

  function held(socket: Socket): Socket {
    sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  }

  function serve(onCall: (socket: Socket) => void): Server {
    const server = createServer({ allowHalfOpen: true }, (socket) => onCall(held(socket)));
    servers.push(server);
    return server.on('error', () => {}).unref();
  }

  function expose(port: number, announcements: Socket): void {
    const server = serve((caller) => {
      callCount++;
      waiting.set(callCount, caller);
      announcements.write(`${callCount}\n`);
    });
    server.listen(anyPort ? 0 : port, '127.0.0.1', () => {
      exposed.push({ host: '127.0.0.1', port: (server.address() as AddressInfo).port, innerPort: port });
    });
  }

  function route(socket: Socket, line: string): void {
    const [, verb, digits] = /^(\w+) (\d+)$/.exec(line) ?? [];
    const number = Number(digits);
    const listener = verb === 'to' ? offered.find(({ port }) => port === number) : undefined;
    const caller = verb === 'answer' ? waiting.get(number) : undefined;
    const isPort = number > 0 && number < 2 ** 16;
    if (listener) {
      const host = listener.host.replace(/[[\]]/g, '');
      join(socket, held(connect({ host, port: number, allowHalfOpen: true })));
    } else if (caller) {
      waiting.delete(number);
      join(socket, caller);
    } else if (verb === 'expose' && mayExpose && isPort && servers.length <= MAX_EXPOSED) expose(number, socket);
    else socket.destroy();
  }

  const entrance = serve((socket) => onFirstLine(socket, (line) => route(socket, line)));
  const isListening = await new Promise<boolean>((resolve) => {
    entrance.once('error', () => resolve(false));
    entrance.listen(path, () => resolve(true));
  });
  function close(): void {
    for (const server of servers) server.close();
    for (const socket of sockets) socket.destroy();
  }
  return isListening ? { exposed, close } : undefined;
}
