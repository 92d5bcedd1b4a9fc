/** Asks Ollama, LM Studio and llama.cpp for the window they really serve, which their model lists leave out. */
import { dig, type JsonObject } from './core-json.ts';
import type { Listed, ServerKind } from './model-catalogue.ts';
import { amount, bearer, type Endpoint, listOf } from './model-wire.ts';
import { requestJson } from './sys-http.ts';

export const SERVERS: Record<ServerKind, { name: string; windowFix: string }> = {
  ollama: { name: 'Ollama', windowFix: 'To raise its window, restart Ollama with OLLAMA_CONTEXT_LENGTH=32768.' },
  lmstudio: { name: 'LM Studio', windowFix: 'To raise its window, load the model with a larger Context Length.' },
  llamacpp: {
    name: 'llama.cpp',
    windowFix: "To raise its window, up to the model's own, start llama-server with -c or LLAMA_ARG_CTX_SIZE.",
  },
  other: {
    name: 'the server',
    windowFix: "Use a model with a larger window, or raise the server's (for Ollama, OLLAMA_CONTEXT_LENGTH=32768).",
  },
};

const PROBE_MS = 2000;

export interface Probe {
  endpoint: Endpoint;
  signal: AbortSignal;
  /** Ollama knows a window only once the model is loaded. With this, it is asked to load it, for at most `limitMs`. */
  load?: { limitMs: number; onStart(): void } | undefined;
}

type Facts = Pick<Listed, 'window' | 'tools' | 'sees'>;

async function ask(
  { endpoint, signal }: Probe,
  path: string,
  post?: JsonObject,
  silenceMs = PROBE_MS,
): Promise<unknown> {
  const url = new URL(endpoint.base.origin + endpoint.base.pathname.replace(/(?:\/v1)?\/?$/, path));
  const body = post && Buffer.from(JSON.stringify(post));
  const headers = { ...bearer(endpoint), ...(post && { 'content-type': 'application/json' }) };
  const answer = await requestJson({ url, env: endpoint.env, headers, body, signal, silenceMs });
  return answer.ok && answer.value.status === 200 ? answer.value.json : undefined;
}

const flag = (value: unknown): boolean | undefined => (typeof value === 'boolean' ? value : undefined);

async function ollamaFacts(probe: Probe, model: string): Promise<Facts> {
  const loadedWindow = async (): Promise<number | undefined> => {
    const loaded = listOf(dig(await ask(probe, '/api/ps'), 'models'));
    const entry = loaded.find((item) => dig(item, 'name') === model || dig(item, 'model') === model);
    return amount(dig(entry, 'context_length'));
  };
  const [window, shown] = await Promise.all([loadedWindow(), ask(probe, '/api/show', { model })]);
  const capabilities = dig(shown, 'capabilities');
  const [tools, sees] = Array.isArray(capabilities) ? ['tools', 'vision'].map((it) => capabilities.includes(it)) : [];
  if (window || !probe.load) return { window, tools, sees };
  probe.load.onStart();
  await ask(probe, '/api/generate', { model, stream: false }, probe.load.limitMs);
  return { window: await loadedWindow(), tools, sees };
}

async function lmStudioFacts(probe: Probe, model: string): Promise<Facts> {
  const instances = (entry: unknown): unknown[] => listOf(dig(entry, 'loaded_instances'));
  const entry = listOf(dig(await ask(probe, '/api/v1/models'), 'models')).find(
    (item) => dig(item, 'key') === model || instances(item).some((instance) => dig(instance, 'id') === model),
  );
  return {
    window: amount(dig(instances(entry), 0, 'config', 'context_length')),
    tools: flag(dig(entry, 'capabilities', 'trained_for_tool_use')),
    sees: flag(dig(entry, 'capabilities', 'vision')),
  };
}

async function llamaFacts(probe: Probe): Promise<Facts> {
  const props = await ask(probe, '/props');
  return {
    window: amount(dig(props, 'default_generation_settings', 'n_ctx')),
    // `supports_tools` can be false for a template that does show the model its tools.
    tools: flag(dig(props, 'chat_template_caps', 'supports_tool_calls')),
    sees: flag(dig(props, 'modalities', 'vision')),
  };
}

/** `listed`, with whatever its kind of server can add. A probe that fails adds nothing. */
export async function describeModel(kind: ServerKind, listed: Listed, probe: Probe): Promise<Listed> {
  if (kind === 'other') return listed;
  const facts = await { ollama: ollamaFacts, lmstudio: lmStudioFacts, llamacpp: llamaFacts }[kind](probe, listed.id);
  return {
    ...listed,
    window: facts.window || listed.window,
    tools: facts.tools ?? listed.tools,
    sees: facts.sees ?? listed.sees,
  };
}
