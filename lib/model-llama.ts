/** Starts llama-server on a free loopback port, and waits until its model is downloaded and loaded. */
import { readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { LOCAL_PROVIDER } from './config-providers.ts';
import { type Env, withoutSecrets } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, oneLine } from './core-text.ts';
import type { ModelSettings } from './model-choice.ts';
import { REAL_CLOCK } from './model-clock.ts';
import type { ConnectIo } from './model-connect.ts';
import { DEFAULT_LOCAL_MODEL, type LlamaLaunch, type RunningServer } from './model-local.ts';
import { plainEndpoint } from './model-wire.ts';
import { userHome } from './sys-folders.ts';
import { freePort, requestJson } from './sys-http.ts';
import { standardFolders } from './sys-platform.ts';
import { type ProcessExit, startProcess } from './sys-process.ts';

type Started = Result<RunningServer & { close(): Promise<void> }, 'setup' | 'aborted'>;

const DEFAULT_WINDOW = '32768';
const POLL_MS = 150;
/** A large model on a slow disk loads in silence for a long time. */
const MIN_STALL_MS = 300_000;

/** The server gets no secrets, except those that a download needs. */
function serverEnv(env: Env, { downloads }: { downloads: boolean }): Env {
  const needed = Object.entries(env).filter(([name]) => downloads && /^(?:HF_TOKEN|https?_proxy)$/i.test(name));
  return { ...withoutSecrets(env), ...Object.fromEntries(needed) };
}

async function isCached({ program, model }: LlamaLaunch, env: Env, signal: AbortSignal): Promise<boolean> {
  let listing = '';
  const onOutput = (chunk: Buffer, stream: string): void => {
    if (stream === 'stdout') listing += chunk;
  };
  await startProcess({ argv: [program, '--cache-list'], cwd: '/', env, signal, timeoutMs: 10_000, onOutput }).done;
  const wanted = model.toLowerCase();
  const cached = listing.toLowerCase().split(/\s+/);
  // A name with no quantisation means this one.
  return cached.includes(wanted) || cached.includes(`${wanted}:q4_k_m`);
}

/** llama-server draws its progress bar only on a terminal, so progress is read from the size of what it has saved. */
function downloadedBytes(model: string, env: Env): number {
  const cache = env.XDG_CACHE_HOME || join(userHome(env), '.cache');
  const hub = env.LLAMA_CACHE || env.HF_HUB_CACHE || join(env.HF_HOME || join(cache, 'huggingface'), 'hub');
  const repository = model.replace(/:.*/, '').replace('/', '--');
  const systemCache = standardFolders(env).cache;
  const folders = [join(hub, `models--${repository}`, 'blobs'), env.LLAMA_CACHE || join(systemCache, 'llama.cpp')];
  let bytes = 0;
  for (const folder of folders) {
    try {
      const unfinished = readdirSync(folder).filter((name) => name.endsWith('.downloadInProgress'));
      for (const name of unfinished) bytes += statSync(join(folder, name)).size;
    } catch {
      // The folder is not there yet, or a file has just been renamed.
    }
  }
  return bytes;
}

function logExcerpt(log: string): string {
  const lines = log.split('\n').filter((line) => line.trim() !== '');
  const errors = lines.filter((line) => /error|failed|invalid/i.test(line));
  const shown = errors.length > 0 ? errors.slice(0, 3) : lines.slice(-3);
  return shown.map((line) => `\n  ${oneLine(line, 200)}`).join('');
}

/** A launch, with whether its model has first to be downloaded. */
type ApprovedLaunch = LlamaLaunch & { downloads: boolean };

function modelArguments({ model, isFile, downloads }: ApprovedLaunch): string[] {
  if (isFile) return ['-m', model];
  return ['-hf', model, '--no-mmproj', ...(downloads ? [] : ['--offline'])];
}

async function serve(launch: ApprovedLaunch, settings: ModelSettings, io: ConnectIo): Promise<Started> {
  const port = await freePort();
  if (!port.ok) return fail('setup', port.message);
  const name = launch.isFile ? basename(launch.model) : launch.model;
  const address = ['--host', '127.0.0.1', '--port', String(port.value)];
  const window = settings.env.LLAMA_ARG_CTX_SIZE || DEFAULT_WINDOW;
  let log = '';
  let lastProgressAt = performance.now();
  let exit: ProcessExit | undefined;
  const server = startProcess({
    argv: [launch.program, ...modelArguments(launch), ...address, '--alias', name, '-c', window, '--jinja'],
    cwd: settings.cwd,
    env: serverEnv(settings.env, launch),
    onOutput: (chunk) => {
      log = (log + chunk).slice(-8000);
      lastProgressAt = performance.now();
    },
  });
  void server.done.then((ended) => {
    exit = ended;
  });
  const close = async (): Promise<void> => {
    await server.stop();
  };

  const endpoint = plainEndpoint(LOCAL_PROVIDER, new URL(`http://127.0.0.1:${port.value}/v1`), settings.env);
  const healthUrl = new URL('/health', endpoint.base);
  const stallMs = Math.max(settings.silenceMs, MIN_STALL_MS);
  let bytesBefore = 0;
  while (!exit && !io.signal.aborted && performance.now() - lastProgressAt < stallMs) {
    const health = await requestJson({ url: healthUrl, env: {}, signal: io.signal, silenceMs: 2000 });
    if (health.ok && health.value.status === 200) {
      return ok({ endpoint, catalogue: { status: 200, kind: 'llamacpp', models: [{ id: name }] }, close });
    }
    const bytes = launch.downloads ? downloadedBytes(launch.model, settings.env) : 0;
    if (bytes !== bytesBefore) lastProgressAt = performance.now();
    bytesBefore = bytes;
    io.progress(bytes > 0 ? `Downloading ${name}: ${formatBytes(bytes)}` : `Loading ${name}`);
    await REAL_CLOCK.pause(POLL_MS, io.signal);
  }
  const cause = exit
    ? (exit.error ?? `it exited with code ${exit.exitCode}`)
    : `it made no progress for ${stallMs / 1000} s`;
  await close();
  if (io.signal.aborted) return fail('aborted', 'Interrupted while llama-server was starting.');
  return fail('setup', `llama-server could not serve ${name}: ${cause}. Check --model.${logExcerpt(log)}`);
}

export async function startLlama(launch: LlamaLaunch, settings: ModelSettings, io: ConnectIo): Promise<Started> {
  const isOnDisk = launch.isFile || (await isCached(launch, serverEnv(settings.env, { downloads: false }), io.signal));
  if (!isOnDisk) {
    const size = launch.model === DEFAULT_LOCAL_MODEL.name ? ` (${DEFAULT_LOCAL_MODEL.size})` : '';
    const agreed = await io.confirm(`Download ${launch.model}${size} from Hugging Face?`);
    const fix = 'Pass --yes to allow that, or give --model a .gguf file.';
    if (!agreed) return fail('setup', `${launch.model}${size} was not downloaded. ${fix}`);
  }
  return serve({ ...launch, downloads: !isOnDisk }, settings, io);
}
