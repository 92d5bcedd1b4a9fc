/** Reads a server's list of models, and can keep it for a day so that most runs start without asking. */

import { dirname, join } from 'node:path';
import { dig, listOf, parseJson, textOf } from './core-json.ts';
import type { Price } from './core-model.ts';
import { ok, type Result } from './core-result.ts';
import { asListedPrice, readListedPrice } from './model-listed-price.ts';
import { amount, type Endpoint, endpointUrl, requestHeaders } from './model-wire.ts';
import { readText, writeAtomic } from './sys-file.ts';
import { acuvoHome } from './sys-folders.ts';
import { type HttpFailure, requestJson } from './sys-http.ts';
import { makeFolders } from './sys-owner.ts';

/** A model as its server describes it. */
export interface Listed {
  id: string;
  /** The context window, in tokens. */
  window?: number | undefined;
  /** The longest reply, in tokens. */
  replyLimit?: number | undefined;
  price?: Price | undefined;
  /** Whether it can call tools, where the server says. */
  tools?: boolean | undefined;
  /** Whether it takes images, where the server says. */
  sees?: boolean | undefined;
  /** Where the server says that it is on its way out, or gone. */
  lifecycle?: 'deprecated' | 'retired' | undefined;
  /** The day on which it is to end, as YYYY-MM-DD. */
  retiresOn?: string | undefined;
  /** The service that a local server passes its requests on to. */
  remoteHost?: string | undefined;
}

export type ServerKind = 'ollama' | 'lmstudio' | 'llamacpp' | 'other';

export interface Catalogue {
  /** The HTTP status of the answer, or 0 when there was none. */
  status: number;
  /** The program that serves it, as far as the list shows. */
  kind: ServerKind;
  /** `null` when the answer was not a list of models. */
  models: Listed[] | null;
  /** All that the server said when it refused. Not for showing. */
  reason?: string;
}

export const NO_LIST: Catalogue = { status: 0, kind: 'other', models: null };

const CACHE_VERSION = 2;
const CACHE_LIFE_MS = 24 * 60 * 60 * 1000;
const OLLAMA_PORT = '11434';
/** Each local server gives itself away by the `owned_by` of its models. */
const KIND_BY_OWNER = new Map<unknown, ServerKind>([
  ['llamacpp', 'llamacpp'],
  ['library', 'ollama'],
  ['organization_owner', 'lmstudio'],
]);

/** Where servers state a model's window. The first that is there counts. */
const WINDOW_PATHS = [
  ['max_model_len'],
  ['context_length'],
  ['context_window'],
  ['max_context_length'],
  ['max_input_tokens'],
  ['meta', 'n_ctx'],
];
/** Where OpenRouter, Anthropic and OpenAI state the day on which a model ends. */
const RETIREMENT_FIELDS = ['expiration_date', 'retires_at', 'shutdown_date'];
/** Ids of models that cannot hold a conversation. */
const NOT_FOR_CHAT = [
  /embed|rerank|minilm|moderation|\bbge\b/i, // they score text
  /whisper|transcribe|\b(?:tts|audio|realtime|lyria)\b/i, // sound
  /dall-e|\b(?:image|imagen|sora|veo)\b/i, // pictures and film
  /^(?:babbage|davinci)-|-turbo-instruct/i, // they only continue text
];

const dayIn = (value: unknown): string | undefined => /^\d{4}-\d\d-\d\d/.exec(textOf(value))?.[0];
const lifecycleIn = (value: unknown): Listed['lifecycle'] =>
  value === 'deprecated' || value === 'retired' ? value : undefined;

function readListed(entry: unknown): Listed {
  const field = (...path: string[]): unknown => dig(entry, ...path);
  const parameters = field('supported_parameters');
  const inputs = field('architecture', 'input_modalities');
  // `max_tokens` limits the reply only beside Anthropic's `max_input_tokens`. Elsewhere it may mean the window.
  const anthropicLimit = field('max_input_tokens') ? field('max_tokens') : undefined;
  const replyLimit = field('top_provider', 'max_completion_tokens') ?? field('max_completion_tokens') ?? anthropicLimit;
  return {
    id: textOf(field('id')),
    window: WINDOW_PATHS.map((path) => amount(field(...path))).find(Boolean),
    replyLimit: amount(replyLimit) || undefined,
    price: readListedPrice(field('pricing')),
    tools: Array.isArray(parameters) ? parameters.includes('tools') : undefined,
    sees: Array.isArray(inputs) ? inputs.includes('image') : undefined,
    lifecycle: lifecycleIn(field('lifecycle')),
    retiresOn: RETIREMENT_FIELDS.map((name) => dayIn(field(name))).find(Boolean),
  };
}

function entriesIn(json: unknown): unknown {
  if (Array.isArray(json)) return json;
  // Ollama with nothing pulled sends a list whose data is null.
  return dig(json, 'data') ?? (dig(json, 'object') === 'list' ? [] : null);
}

export async function fetchCatalogue(
  endpoint: Endpoint,
  limitMs: number,
  signal: AbortSignal,
): Promise<Result<Catalogue, HttpFailure>> {
  const url = endpointUrl(endpoint, 'models');
  for (const [name, value] of Object.entries(endpoint.providerRow.modelListQuery ?? {}))
    url.searchParams.set(name, value);
  const answer = await requestJson({
    url,
    env: endpoint.env,
    headers: requestHeaders(endpoint),
    signal,
    silenceMs: limitMs,
  });
  if (!answer.ok) return answer;
  const { status, json } = answer.value;
  const entries = entriesIn(json);
  if (status !== 200) return ok({ ...NO_LIST, status, reason: JSON.stringify(json ?? '') });
  if (!Array.isArray(entries)) return ok({ ...NO_LIST, status });
  const kindByOwner = entries.map((entry) => KIND_BY_OWNER.get(dig(entry, 'owned_by'))).find(Boolean);
  const kind = kindByOwner ?? (url.port === OLLAMA_PORT ? 'ollama' : 'other');
  return ok({ status, kind, models: entries.map(readListed).filter(({ id }) => id !== '') });
}

/** The cache holds each model as a list of values, which keeps the file small. */
function toCacheRow({ id, window, replyLimit, price, sees, retiresOn }: Listed): unknown[] {
  return [id, window, replyLimit, price && asListedPrice(price), sees, retiresOn];
}

function fromCacheRow(row: unknown): Listed {
  const [id, window, replyLimit, price, sees, retiresOn] = listOf(row);
  return {
    id: textOf(id),
    window: amount(window),
    replyLimit: amount(replyLimit),
    price: readListedPrice(price),
    sees: typeof sees === 'boolean' ? sees : undefined,
    retiresOn: dayIn(retiresOn),
  };
}

function readCache(path: string, endpoint: Endpoint): { fresh: boolean; models: Listed[] } | undefined {
  const text = readText(path);
  const saved = text.ok ? parseJson(text.value) : undefined;
  if (dig(saved, 'v') !== CACHE_VERSION || dig(saved, 'url') !== endpoint.base.href) return undefined;
  const age = Date.now() - Number(dig(saved, 'at'));
  return { fresh: age >= 0 && age < CACHE_LIFE_MS, models: listOf(dig(saved, 'models')).map(fromCacheRow) };
}

function writeCache(path: string, endpoint: Endpoint, listed: readonly Listed[]): void {
  const models = listed.map(toCacheRow);
  try {
    makeFolders(dirname(path), 0o700);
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
  return (models ?? []).filter(
    ({ id, lifecycle }) => lifecycle !== 'retired' && !NOT_FOR_CHAT.some((kind) => kind.test(id)),
  );
}

/** Ollama lists these beside its own, and passes their requests on to ollama.com. */
export const isCloudName = (id: string): boolean => /[:-]cloud(?::latest)?$/i.test(id);

/** The one that is used when the user names none. */
export function firstChatModel(models: readonly Listed[] | null): string | undefined {
  return chatModels(models).find(({ id, remoteHost }) => !isCloudName(id) && !remoteHost)?.id;
}
