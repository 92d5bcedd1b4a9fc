/** Asks Ollama, LM Studio and llama.cpp for the window they really serve, which their model lists leave out. */
import { dig, type JsonObject, listOf, textOf } from './core-json.ts';
import { type Catalogue, isCloudName, type Listed, type ServerKind } from './model-catalogue.ts';
import { amount, type Endpoint, requestHeaders } from './model-wire.ts';
import { requestJson } from './sys-http.ts';

interface ServerProgram {
  name: string;
  /** How to give it a larger window. */
  windowFix: string;
  /** It cuts an oversized prompt without a word. */
  truncates?: boolean;
  /** Asks it about one model, by its own routes. */
  askAbout?(probe: Probe, model: string): Promise<ModelFacts>;
}

export const SERVERS: Record<ServerKind, ServerProgram> = {
  ollama: {
    name: 'Ollama',
    windowFix: 'To raise its window, restart Ollama with OLLAMA_CONTEXT_LENGTH=32768.',
    truncates: true,
    askAbout: ollamaFacts,
  },
  lmstudio: {
    name: 'LM Studio',
    windowFix: 'To raise its window, load the model with a larger Context Length.',
    askAbout: lmStudioFacts,
  },
  llamacpp: {
    name: 'llama.cpp',
    windowFix: "To raise its window, up to the model's own, start llama-server with -c or LLAMA_ARG_CTX_SIZE.",
    askAbout: llamaFacts,
  },
  other: {
    name: 'the server',
    windowFix: "Use a model with a larger window, or raise the server's (for Ollama, OLLAMA_CONTEXT_LENGTH=32768).",
  },
};

const PROBE_MS = 2000;
const OLLAMA_CLOUD = 'https://ollama.com';

export interface Probe {
  endpoint: Endpoint;
  signal: AbortSignal;
  /** Ollama knows a window only once the model is loaded. With this, it is asked to load it, for at most `limitMs`. */
  load?: { limitMs: number; onStart(): void } | undefined;
}

type ModelFacts = Pick<Listed, 'window' | 'tools' | 'sees' | 'remoteHost'>;

/** The JSON of a successful answer. `path` is from the server's root, and `post` makes the request a POST. */
async function ask(
  { endpoint, signal }: Probe,
  path: string,
  post?: JsonObject,
  silenceMs = PROBE_MS,
): Promise<unknown> {
  const url = new URL(endpoint.base.origin + endpoint.base.pathname.replace(/(?:\/v1)?\/?$/, path));
  const body = post && Buffer.from(JSON.stringify(post));
  const headers = { ...requestHeaders(endpoint), ...(post && { 'content-type': 'application/json' }) };
  const answer = await requestJson({ url, env: endpoint.env, headers, body, signal, silenceMs });
  return answer.ok && answer.value.status === 200 ? answer.value.json : undefined;
}

const booleanOf = (value: unknown): boolean | undefined => (typeof value === 'boolean' ? value : undefined);

const remoteHostIn = (entry: unknown): string | undefined => textOf(dig(entry, 'remote_host')) || undefined;

async function ollamaFacts(probe: Probe, model: string): Promise<ModelFacts> {
  const loadedWindow = async (): Promise<number | undefined> => {
    const running = await ask(probe, '/api/ps');
    const loaded = listOf(dig(running, 'models'));
    const entry = loaded.find((item) => dig(item, 'name') === model || dig(item, 'model') === model);
    return amount(dig(entry, 'context_length'));
  };
  const [window, shown] = await Promise.all([loadedWindow(), ask(probe, '/api/show', { model })]);
  const capabilities = dig(shown, 'capabilities');
  const tools = Array.isArray(capabilities) ? capabilities.includes('tools') : undefined;
  const sees = Array.isArray(capabilities) ? capabilities.includes('vision') : undefined;
  const remoteHost = remoteHostIn(shown);
  if (window || remoteHost || !probe.load) return { window, tools, sees, remoteHost };
  probe.load.onStart();
  await ask(probe, '/api/generate', { model, stream: false }, probe.load.limitMs);
  return { window: await loadedWindow(), tools, sees };
}

async function lmStudioFacts(probe: Probe, model: string): Promise<ModelFacts> {
  const instances = (entry: unknown): unknown[] => listOf(dig(entry, 'loaded_instances'));
  const list = await ask(probe, '/api/v1/models');
  const entry = listOf(dig(list, 'models')).find(
    (item) => dig(item, 'key') === model || instances(item).some((instance) => dig(instance, 'id') === model),
  );
  return {
    window: amount(dig(instances(entry), 0, 'config', 'context_length')),
    tools: booleanOf(dig(entry, 'capabilities', 'trained_for_tool_use')),
    sees: booleanOf(dig(entry, 'capabilities', 'vision')),
  };
}

async function llamaFacts(probe: Probe): Promise<ModelFacts> {
  const props = await ask(probe, '/props');
  return {
    window: amount(dig(props, 'default_generation_settings', 'n_ctx')),
    // `supports_tools` can be false for a template that does show the model its tools.
    tools: booleanOf(dig(props, 'chat_template_caps', 'supports_tool_calls')),
    sees: booleanOf(dig(props, 'modalities', 'vision')),
  };
}

/** The listed models, with `remoteHost` on those that run elsewhere. A copy of one may have any name. */
export async function withRemoteHosts({ kind, models }: Catalogue, probe: Probe): Promise<Listed[]> {
  const tags = kind === 'ollama' || kind === 'other' ? await ask(probe, '/api/tags') : undefined;
  async function remoteHostOf(id: string): Promise<string | undefined> {
    if (isCloudName(id)) return OLLAMA_CLOUD;
    const tag = listOf(dig(tags, 'models')).find((entry) => dig(entry, 'name') === id || dig(entry, 'model') === id);
    if (tag || kind !== 'ollama') return remoteHostIn(tag);
    return remoteHostIn(await ask(probe, '/api/show', { model: id }));
  }
  return Promise.all((models ?? []).map(async (model) => ({ ...model, remoteHost: await remoteHostOf(model.id) })));
}

/** Why `--local` does not use a model that has a `remoteHost`. */
export function notLocalMessage(id: string, { base }: Endpoint): string {
  const advice = `Give --model a local one, or choose it with --base-url ${base.href}`;
  return `${id} runs in Ollama's cloud, and --local keeps your work on this machine. ${advice}.`;
}

/** `listed`, with whatever its kind of server can add. A probe that fails adds nothing. */
export async function describeModel(kind: ServerKind, listed: Listed, probe: Probe): Promise<Listed> {
  const facts = await SERVERS[kind].askAbout?.(probe, listed.id);
  if (!facts) return listed;
  return {
    ...listed,
    window: facts.window || listed.window,
    tools: facts.tools ?? listed.tools,
    sees: facts.sees ?? listed.sees,
    remoteHost: facts.remoteHost ?? listed.remoteHost,
  };
}
