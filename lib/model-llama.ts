/** Starts llama-server on a free loopback port, and waits until its model is downloaded and loaded. */
import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Env, isSecretVariable } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, oneLine } from './core-text.ts';
import { pause } from './model-chain.ts';
import type { ModelSettings } from './model-choice.ts';
import { DEFAULT_LOCAL_MODEL, type Launch, localEndpoint, type Running } from './model-local.ts';
import { userHome } from './sys-folders.ts';
import { freePort, requestJson } from './sys-http.ts';
import { type ProcessExit, startProcess } from './sys-process.ts';

export interface ConnectIo {
  signal: AbortSignal;
  notice(text: string): void;
  /** One transient line. */
  progress(text: string): void;
  /** True under --yes; false with no terminal. */
  confirm(question: string): Promise<boolean>;
}

type Started = Result<Running & { close(): Promise<void> }, 'setup' | 'aborted'>;

const WINDOW = '32768';
const POLL_MS = 150;
/** A large model on a slow disk loads in silence for a long time. */
const LEAST_PATIENCE_MS = 300_000;

function serverEnv(env: Env, downloads: boolean): Env {
  const needed = (name: string): boolean => downloads && /^(?:HF_TOKEN|https?_proxy)$/i.test(name);
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => needed(name) || !isSecretVariable(name, value ?? '')),
  );
}

async function isCached({ program, model }: Launch, env: Env, signal: AbortSignal): Promise<boolean> {
  let listing = '';
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') listing += chunk;
  };
  await startProcess({ argv: [program, '--cache-list'], cwd: '/', env, signal, timeoutMs: 10_000, onOutput }).done;
  const wanted = model.toLowerCase();
  return listing
    .toLowerCase()
    .split(/\s+/)
    .some((name) => name === wanted || name === `${wanted}:q4_k_m`);
}

/** llama-server draws its progress bar only on a terminal, so progress is read from the size of what it has saved. */
function downloadedBytes(model: string, env: Env): number {
  const cache = env.XDG_CACHE_HOME || join(userHome(env), '.cache');
  const hub = env.LLAMA_CACHE || env.HF_HUB_CACHE || join(env.HF_HOME || join(cache, 'huggingface'), 'hub');
  const folders = [
    join(hub, `models--${model.replace(/:.*/, '').replace('/', '--')}`, 'blobs'),
    env.LLAMA_CACHE || join(process.platform === 'darwin' ? join(userHome(env), 'Library/Caches') : cache, 'llama.cpp'),
  ];
  let bytes = 0;
  for (const folder of folders) {
    try {
      for (const name of readdirSync(folder))
        if (name.endsWith('.downloadInProgress')) bytes += statSync(join(folder, name)).size;
    } catch {
      // The folder is not there yet, or a file has just been renamed.
    }
  }
  return bytes;
}

function lastWords(log: string): string {
  const lines = log.split('\n').filter((line) => line.trim() !== '');
  const errors = lines.filter((line) => /error|failed|invalid/i.test(line));
  return (errors.length > 0 ? errors.slice(0, 3) : lines.slice(-3)).map((line) => `\n  ${oneLine(line, 200)}`).join('');
}

async function serve(launch: Launch, downloads: boolean, settings: ModelSettings, io: ConnectIo): Promise<Started> {
  const port = await freePort();
  if (!port.ok) return fail('setup', port.message);
  const name = launch.isFile ? basename(launch.model) : launch.model;
  const source = launch.isFile
    ? ['-m', launch.model]
    : ['-hf', launch.model, '--no-mmproj', ...(downloads ? [] : ['--offline'])];
  const address = ['--host', '127.0.0.1', '--port', String(port.value)];
  const window = settings.env.LLAMA_ARG_CTX_SIZE || WINDOW;
  let log = '';
  let lastChange = performance.now();
  let saved = 0;
  let exit: ProcessExit | undefined;
  const server = startProcess({
    argv: [launch.program, ...source, ...address, '--alias', name, '-c', window, '--jinja'],
    cwd: settings.cwd,
    env: serverEnv(settings.env, downloads),
    onOutput: (chunk) => {
      log = (log + chunk).slice(-8000);
      lastChange = performance.now();
    },
  });
  server.done.then((ended) => {
    exit = ended;
  });
  const close = async (): Promise<void> => void (await server.stop());
  const endpoint = localEndpoint(new URL(`http://127.0.0.1:${port.value}/v1`), settings.env);
  const patience = Math.max(settings.silenceMs, LEAST_PATIENCE_MS);
  const get = (path: string) =>
    requestJson({ url: new URL(path, endpoint.base), env: {}, signal: io.signal, silenceMs: 2000 });
  while (!exit && !io.signal.aborted && performance.now() - lastChange < patience) {
    const health = await get('/health');
    if (health.ok && health.value.status === 200) {
      return ok({ endpoint, catalogue: { status: 200, kind: 'llamacpp', models: [{ id: name }] }, close });
    }
    const bytes = downloads ? downloadedBytes(launch.model, settings.env) : 0;
    if (bytes !== saved) lastChange = performance.now();
    saved = bytes;
    io.progress(bytes > 0 ? `Downloading ${name}: ${formatBytes(bytes)}` : `Loading ${name}`);
    await pause(POLL_MS, io.signal);
  }
  const how = exit
    ? (exit.error ?? `it exited with code ${exit.exitCode}`)
    : `it made no progress for ${patience / 1000} s`;
  await close();
  if (io.signal.aborted) return fail('aborted', 'Interrupted while llama-server was starting.');
  return fail('setup', `llama-server could not serve ${name}: ${how}. Check --model.${lastWords(log)}`);
}

export async function startLlama(launch: Launch, settings: ModelSettings, io: ConnectIo): Promise<Started> {
  const downloads = !launch.isFile && !(await isCached(launch, serverEnv(settings.env, false), io.signal));
  const size = launch.model === DEFAULT_LOCAL_MODEL.name ? ` (${DEFAULT_LOCAL_MODEL.size})` : '';
  if (downloads && !(await io.confirm(`Download ${launch.model}${size} from Hugging Face?`))) {
    return fail(
      'setup',
      `${launch.model}${size} was not downloaded. Pass --yes to allow that, or give --model a .gguf file.`,
    );
  }
  return serve(launch, downloads, settings, io);
}
