/** Reads a server's list of models, and keeps OpenRouter's for a day so that most runs start without asking. */
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import type { Price } from './core-model.ts';
import { ok, type Result } from './core-result.ts';
import { amount, type Endpoint, endpointUrl, keyHeaders, listOf, textOf } from './model-wire.ts';
import { readText, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';
import { type HttpFailure, requestJson } from './sys-http.ts';

export interface Listed {
  id: string;
  window?: number | undefined;
  replyLimit?: number | undefined;
  price?: Price | undefined;
  /** Whether it can call tools, where the server says. */
  tools?: boolean | undefined;
  /** Whether it takes images, where the server says. */
  sees?: boolean | undefined;
}

export type ServerKind = 'ollama' | 'lmstudio' | 'llamacpp' | 'other';

export interface Catalogue {
  status: number;
  kind: ServerKind;
  /** `null` when the answer was not a list of models. */
  models: Listed[] | null;
}

export const NO_LIST: Catalogue = { status: 0, kind: 'other', models: null };

const CACHE_VERSION = 1;
const CACHE_LIFE_MS = 24 * 60 * 60 * 1000;
const OWNERS = new Map<unknown, ServerKind>([
  ['llamacpp', 'llamacpp'],
  ['library', 'ollama'],
  ['organization_owner', 'lmstudio'],
]);

function readPrice(input: unknown, cachedInput: unknown, output: unknown): Price | undefined {
  const [paid, cached, written] = [input, cachedInput, output].map(amount);
  return paid === undefined || written === undefined
    ? undefined
    : { input: paid, cachedInput: cached ?? paid, output: written };
}

function readListed(entry: unknown): Listed {
  const at = (...path: string[]): unknown => dig(entry, ...path);
  const parameters = at('supported_parameters');
  const inputs = at('architecture', 'input_modalities');
  // Elsewhere than beside Anthropic's own field, `max_tokens` may mean the window.
  const ownLimit = at('max_input_tokens') ? at('max_tokens') : undefined;
  const windows = [at('max_model_len'), at('context_length'), at('context_window'), at('max_context_length')];
  return {
    id: textOf(at('id')),
    window: [...windows, at('max_input_tokens'), at('meta', 'n_ctx')].map(amount).find(Boolean),
    replyLimit:
      amount(at('top_provider', 'max_completion_tokens') ?? at('max_completion_tokens') ?? ownLimit) || undefined,
    price: readPrice(at('pricing', 'prompt'), at('pricing', 'input_cache_read'), at('pricing', 'completion')),
    tools: Array.isArray(parameters) ? parameters.includes('tools') : undefined,
    sees: Array.isArray(inputs) ? inputs.includes('image') : undefined,
  };
}

export async function fetchCatalogue(
  endpoint: Endpoint,
  limitMs: number,
  signal: AbortSignal,
): Promise<Result<Catalogue, HttpFailure>> {
  const url = endpointUrl(endpoint, 'models');
  if (endpoint.provider === 'anthropic') url.searchParams.set('limit', '1000');
  const answer = await requestJson({
    url,
    env: endpoint.env,
    headers: keyHeaders(endpoint),
    signal,
    silenceMs: limitMs,
  });
  if (!answer.ok) return answer;
  const { status, json } = answer.value;
  // Ollama with nothing pulled sends a list whose data is null.
  const entries = Array.isArray(json) ? json : (dig(json, 'data') ?? (dig(json, 'object') === 'list' ? [] : null));
  if (status !== 200 || !Array.isArray(entries)) return ok({ status, kind: 'other', models: null });
  const owned = entries.map((entry) => OWNERS.get(dig(entry, 'owned_by'))).find(Boolean);
  const kind = owned ?? (url.port === '11434' ? 'ollama' : 'other');
  return ok({ status, kind, models: entries.map(readListed).filter(({ id }) => id !== '') });
}

function readCache(path: string, endpoint: Endpoint): { fresh: boolean; models: Listed[] } | undefined {
  const text = readText(path);
  const saved = text.ok ? parseJson(text.value) : undefined;
  if (dig(saved, 'v') !== CACHE_VERSION || dig(saved, 'url') !== endpoint.base.href) return undefined;
  const age = Date.now() - Number(dig(saved, 'at'));
  const models = listOf(dig(saved, 'models')).map((row): Listed => {
    const [id, window, replyLimit, input, cachedInput, output, takes] = listOf(row);
    const price = readPrice(input, cachedInput, output);
    const sees = typeof takes === 'boolean' ? takes : undefined;
    return { id: textOf(id), window: amount(window), replyLimit: amount(replyLimit), price, sees };
  });
  return { fresh: age >= 0 && age < CACHE_LIFE_MS, models };
}

function writeCache(path: string, endpoint: Endpoint, listed: readonly Listed[]): void {
  const models = listed.map(({ id, window, replyLimit, price, sees }) => [
    id,
    window,
    replyLimit,
    price?.input,
    price?.cachedInput,
    price?.output,
    sees,
  ]);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeAtomic(path, JSON.stringify({ v: CACHE_VERSION, url: endpoint.base.href, at: Date.now(), models }));
  } catch {
    // A home that cannot be written costs one request a run, and nothing else.
  }
}

/** The saved list while it is fresh and has `model`; else a new one; else the old one; else `null`. */
export async function cachedModels(
  endpoint: Endpoint,
  model: string | undefined,
  limitMs: number,
  signal: AbortSignal,
): Promise<Listed[] | null> {
  const path = join(acuvoHome(endpoint.env), 'cache', 'models.json');
  const saved = readCache(path, endpoint);
  if (saved?.fresh && model && findListed(saved.models, model)) return saved.models;
  const fetched = await fetchCatalogue(endpoint, limitMs, signal);
  const models = fetched.ok ? fetched.value.models : null;
  if (!models?.length) return saved?.models ?? null;
  writeCache(path, endpoint, models);
  return models;
}

/** Finds a model by any spelling that its server accepts: without `:latest`, with a routing suffix, or by its file. */
export function findListed(models: readonly Listed[] | null, id: string): Listed | undefined {
  const file = id.endsWith('.gguf') ? id.replace(/^.*[/\\]/, '') : id;
  const spellings = [id, `${id}:latest`, `models/${id}`, id.replace(/:(?:nitro|floor|online|exacto)$/, ''), file];
  return spellings.map((spelling) => models?.find((listed) => listed.id === spelling)).find(Boolean);
}

/** The models that can hold a conversation. */
export function chatModels(models: readonly Listed[] | null): Listed[] {
  return (models ?? []).filter(({ id }) => !/embed|rerank|whisper|minilm|dall-e|moderation|\b(?:bge|tts)\b/i.test(id));
}

export const firstChatModel = (models: readonly Listed[] | null): string | undefined => chatModels(models)[0]?.id;
