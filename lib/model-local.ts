/** Finds the model server that `--local` should use, or says what to start. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { LOCAL_PROVIDER } from './config-providers.ts';
import { type Env, splitList } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { parseBaseUrl } from './model-address.ts';
import { type Catalogue, fetchCatalogue, findListed, firstChatModel, type Listed } from './model-catalogue.ts';
import type { ModelSettings } from './model-choice.ts';
import { notLocalMessage, withRemoteHosts } from './model-server.ts';
import { type Endpoint, plainEndpoint } from './model-wire.ts';
import { userHome } from './sys-folders.ts';
import { expandHome } from './sys-path.ts';
import { findProgram } from './sys-which.ts';

export interface RunningServer {
  endpoint: Endpoint;
  /** Without the models that the server passes on to a hosted service. */
  catalogue: Catalogue;
  passedOn?: Listed[];
}

/** What to start when no running server has the model. */
export interface LlamaLaunch {
  /** The path of llama-server. */
  program: string;
  /** A GGUF file's absolute path, or a Hugging Face name. */
  model: string;
  isFile: boolean;
}

/** The best tool caller that leaves a 16 GB laptop room for a 32k window. */
export const DEFAULT_LOCAL_MODEL = { name: 'unsloth/Qwen3.5-9B-GGUF:Q4_K_M', size: 'about 5.7 GB' };

const PROBE_MS = 1500;
const HUGGING_FACE_NAME = /^\w[\w.-]*\/\w[\w.-]*(?::[\w.-]+)?$/;
const INSTALL = 'Install llama.cpp (https://github.com/ggml-org/llama.cpp) so that llama-server is on PATH';

/** OLLAMA_HOST is also what the server binds to, so it may lack a host or a port, or name every interface. */
function ollamaAddress(value = ''): string {
  const address = value.trim().replace(/(?<=^|\/\/)(?:0\.0\.0\.0|\[::\])|^(?=:\d|$)/, '127.0.0.1');
  if (address.includes('://')) return address;
  const withPort = address.replace(/^([^:/]+|\[.*\])(?=\/|$)/, '$1:11434');
  return `http://${withPort}`;
}

export function localAddresses(env: Env): Result<URL[], 'setup'> {
  // Ollama, LM Studio, and the two ports of llama.cpp.
  const usual = [ollamaAddress(env.OLLAMA_HOST), '127.0.0.1:1234', '127.0.0.1:9931', '127.0.0.1:8080'];
  const isListGiven = env.ACUVO_LOCAL_URLS !== undefined;
  const urls: URL[] = [];
  for (const address of isListGiven ? splitList(env.ACUVO_LOCAL_URLS) : usual) {
    const url = parseBaseUrl(address, isListGiven ? 'ACUVO_LOCAL_URLS' : 'OLLAMA_HOST');
    if (!url.ok) return fail('setup', url.message);
    url.value.pathname = url.value.pathname.replace(/(?:\/v1)?\/?$/, '/v1');
    urls.push(url.value);
  }
  return ok(urls);
}

function planLaunch(
  { env, cwd }: ModelSettings,
  model: string,
  running: RunningServer[],
  urls: URL[],
): Result<LlamaLaunch, 'setup'> {
  const program = findProgram('llama-server', env);
  const isFile = /\.gguf$/i.test(model);
  const expanded = expandHome(model, userHome(env));
  const path = resolve(cwd, expanded);
  if (isFile && !existsSync(path)) return fail('setup', `The model file ${path} does not exist. Check --model.`);
  if (program && (isFile || HUGGING_FACE_NAME.test(model)))
    return ok({ program, model: isFile ? path : model, isFile });
  if (isFile) return fail('setup', `${model} needs llama-server to run it. ${INSTALL}.`);
  const served = running.flatMap(({ catalogue }) => catalogue.models ?? []).map(({ id }) => id);
  if (model !== DEFAULT_LOCAL_MODEL.name && (program || served.length > 0)) {
    const others = served.length > 0 ? `one of ${served.slice(0, 10).join(', ')}, or ` : '';
    return fail(
      'setup',
      `No local server has "${model}". Give --model ${others}a .gguf file or a Hugging Face name (user/repo:quant) for llama-server.`,
    );
  }
  const tried = urls.length > 0 ? ` at ${urls.map((url) => url.host).join(', ')}` : '';
  const found = running[0]
    ? `The server at ${running[0].endpoint.base.host} has no chat model that runs on this machine.`
    : `No local model server answered${tried}.`;
  const ways = [
    `${INSTALL}; it is then started for you`,
    'Start Ollama and pull a model that can call tools',
    'Load a model in LM Studio and start its server',
  ];
  return fail('setup', `${found} Any one of these will do:\n  ${ways.join('\n  ')}`);
}

export async function runningServers(env: Env, signal: AbortSignal): Promise<Result<RunningServer[], 'setup'>> {
  const urls = localAddresses(env);
  if (!urls.ok) return urls;
  const answers = await Promise.all(
    urls.value.map(async (url): Promise<RunningServer[]> => {
      // No key is ever sent to a server that was only found by its port.
      const endpoint = plainEndpoint(LOCAL_PROVIDER, url, env);
      const catalogue = await fetchCatalogue(endpoint, PROBE_MS, signal);
      if (!catalogue.ok || !catalogue.value.models) return [];
      const all = await withRemoteHosts(catalogue.value, { endpoint, signal });
      const models = all.filter(({ remoteHost }) => !remoteHost);
      const passedOn = all.filter(({ remoteHost }) => remoteHost);
      return [{ endpoint, catalogue: { ...catalogue.value, models }, passedOn }];
    }),
  );
  return ok(answers.flat());
}

/** A running server that has `model` (or any model, when none is named), else what llama-server should be given. */
export async function findLocal(
  settings: ModelSettings,
  model: string | undefined,
  signal: AbortSignal,
): Promise<Result<RunningServer | LlamaLaunch, 'setup'>> {
  const urls = localAddresses(settings.env);
  if (!urls.ok) return urls;
  const running = await runningServers(settings.env, signal);
  if (!running.ok) return running;
  const found = running.value.find(({ catalogue: { models } }) =>
    model ? findListed(models, model) : firstChatModel(models),
  );
  if (found) return ok(found);
  const relay = model ? running.value.find(({ passedOn = [] }) => findListed(passedOn, model)) : undefined;
  if (model && relay) return fail('setup', notLocalMessage(model, relay.endpoint));
  return planLaunch(settings, model ?? DEFAULT_LOCAL_MODEL.name, running.value, urls.value);
}
