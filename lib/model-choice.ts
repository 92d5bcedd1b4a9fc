/** Turns flags, the environment and the user's config into an endpoint and the ids to ask it for. Makes no request. */
import { type Env, isOn, splitList } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { nearest } from './core-text.ts';
import { DEFAULT_MODEL } from './model-price.ts';
import type { Endpoint } from './model-wire.ts';

interface Chosen {
  baseUrl?: string | undefined;
  provider?: string | undefined;
  model?: string | undefined;
}

export interface ModelSettings {
  /** The real environment, plus the keys and model ids allowed from .env files. */
  env: Env;
  cwd: string;
  flags: Chosen;
  /** The user's own config, never a repository's. */
  config: Chosen;
  silenceMs: number;
  /** What a resumed session was using. It stays in use on the same server, unless --model or ACUVO_MODEL says otherwise. */
  earlier?: { server: string; model: string } | undefined;
  /** Why a model may not be used, if it may not. */
  refusal?(id: string): string | undefined;
}

export interface Choice {
  /** `null` for `--local`, whose server has yet to be found or started. */
  endpoint: Endpoint | null;
  model: string | undefined;
  fallbacks: string[];
  notices: string[];
}

/** `none` is the plain absence of a model, which is no fault. */
export type ChoiceFailure = 'none' | 'setup' | 'usage';

const LONGEST_CHAIN = 4;

const OPENROUTER_URL = 'https://openrouter.ai/api/v1';
/** Cheap tool callers from other makers than the default, so that one outage does not take the whole chain. */
const BUILT_IN_FALLBACKS = ['z-ai/glm-5.3-flash', 'qwen/qwen4-35b-a3b'];
const INSTEAD = new Map([
  ['anthropic', 'set OPENROUTER_API_KEY and pass --model anthropic/NAME'],
  ['openai', 'pass --base-url https://api.openai.com/v1 --model NAME, with the key in ACUVO_API_KEY'],
  ['acuvo', 'set OPENROUTER_API_KEY, or pass --local'],
]);
const NO_MODEL = `No model is set up. Any one of these will do:
  OPENROUTER_API_KEY=...   a key from https://openrouter.ai/keys, in the environment or in .env.local
  --local                  no key: a running Ollama, LM Studio or llama.cpp, or llama-server on PATH
  --base-url URL           any OpenAI-compatible server, with ACUVO_API_KEY if it wants a key`;

const NEARBY_HOST = /^(?:[^./]+|[\d.]+|[^/]+\.(?:local|localhost|lan|internal)(?::\d+)?|[^/]+:(?!443\b)\d+)(?:\/|$)/i;

/** Takes an address as people type it: with no scheme, a trailing slash, or the whole path of a request. */
export function parseBaseUrl(typed: string, source: string): Result<URL, 'usage' | 'setup'> {
  const kind = source.startsWith('--') ? 'usage' : 'setup';
  const text = typed.trim();
  const scheme = NEARBY_HOST.test(text) && !/:443(?:\/|$)/.test(text) ? 'http' : 'https';
  const full = text.includes('://') ? text : `${scheme}://${text}`;
  if (/^[^/]*\/\/[^/]*@/.test(full)) {
    return fail(kind, `${source} holds a user name or password. Take it out, and put the key in ACUVO_API_KEY.`);
  }
  if (!/^https?:\/\/[^/]/i.test(full) || !URL.canParse(full)) {
    return fail(kind, `${source} "${text}" is not an http or https address. Write it like http://localhost:8000/v1.`);
  }
  const url = new URL(full);
  url.pathname = url.pathname.replace(/(?:\/chat\/completions)?\/*$/, '');
  url.hash = '';
  return ok(url);
}

/** Space, quotes and the word `Bearer` come along when a key is pasted, and are never part of one. */
function readKey(env: Env, name: string): Result<string | undefined, 'setup'> {
  const key = (env[name] ?? '').replace(/^[\s"'“‘]*(?:Bearer\s+)?|[\s"'”’]+$/g, '');
  if (/^[!-~]*$/.test(key)) return ok(key || undefined);
  return fail('setup', `${name} has a space, a line break or a non-ASCII character inside it. Copy the key again.`);
}

function endpointAt(provider: Endpoint['provider'], base: URL, keyName: string, env: Env): Result<Endpoint, 'setup'> {
  const key = readKey(env, keyName);
  if (!key.ok) return key;
  if (provider === 'openrouter' && !key.value) {
    return fail('setup', `OpenRouter needs a key. Make one at https://openrouter.ai/keys and put it in ${keyName}.`);
  }
  const pin = (env.ACUVO_PROVIDER_ORDER ?? '').split(',').flatMap((host) => host.trim() || []);
  const strictPin = pin.length > 0 && isOn(env.ACUVO_PROVIDER_STRICT);
  return ok({ provider, base, key: key.value, keyName, pin, strictPin, env });
}

function typedEndpoint(typed: string, source: string, env: Env): Result<Endpoint, ChoiceFailure> {
  const base = parseBaseUrl(typed, source);
  if (!base.ok) return base;
  if (base.value.href !== OPENROUTER_URL) return endpointAt('compatible', base.value, 'ACUVO_API_KEY', env);
  return endpointAt('openrouter', base.value, env.ACUVO_API_KEY ? 'ACUVO_API_KEY' : 'OPENROUTER_API_KEY', env);
}

function chooseEndpoint({ env, flags, config }: ModelSettings): Result<Endpoint | null, ChoiceFailure> {
  if (flags.baseUrl !== undefined) return typedEndpoint(flags.baseUrl, '--base-url', env);
  if (env.ACUVO_BASE_URL) return typedEndpoint(env.ACUVO_BASE_URL, 'ACUVO_BASE_URL', env);
  if (config.baseUrl && !flags.provider) return typedEndpoint(config.baseUrl, 'baseUrl in your config', env);
  const provider = flags.provider ?? config.provider;
  if (provider === 'local') return ok(null);
  if (provider === undefined && !env.OPENROUTER_API_KEY?.trim()) return fail('none', NO_MODEL);
  if (provider === undefined || provider === 'openrouter') {
    const base = parseBaseUrl(env.ACUVO_OPENROUTER_URL || OPENROUTER_URL, 'ACUVO_OPENROUTER_URL');
    return base.ok ? endpointAt('openrouter', base.value, 'OPENROUTER_API_KEY', env) : base;
  }
  const instead = INSTEAD.get(provider);
  if (instead)
    return fail('setup', `The provider "${provider}" is not available in this version. Instead, ${instead}.`);
  const [kind, source] = flags.provider
    ? (['usage', '--provider'] as const)
    : (['setup', 'provider in your config'] as const);
  const guess = nearest(provider, ['openrouter', 'local']);
  return fail(kind, `${source} is "${provider}", and must be openrouter or local. Did you mean ${guess}?`);
}

export const addressOf = ({ base }: Endpoint): string => base.origin + base.pathname.replace(/\/$/, '');

export function chooseModel(settings: ModelSettings): Result<Choice, ChoiceFailure> {
  const { env, flags, config } = settings;
  const chosen = chooseEndpoint(settings);
  if (!chosen.ok) return chosen;
  const endpoint = chosen.value;
  const routed = endpoint?.provider === 'openrouter';
  // To --local, an OpenRouter id would read as the name of something to download.
  const resumed = endpoint && settings.earlier?.server === addressOf(endpoint) ? settings.earlier.model : '';
  const named = [flags.model, env.ACUVO_MODEL, resumed, endpoint ? env.OPENROUTER_CODEGEN_MODEL : '', config.model];
  const model = named.map((id) => id?.trim()).find(Boolean) ?? (routed ? DEFAULT_MODEL : undefined);
  const listed = env.ACUVO_FALLBACK_MODELS;
  const wanted = listed === undefined && routed ? BUILT_IN_FALLBACKS : splitList(listed);
  const fallbacks = [...new Set(wanted)].filter((id) => id !== model && id !== 'none');
  const notices: string[] = [];
  const extra = fallbacks.splice(LONGEST_CHAIN - 1);
  if (extra.length > 0) notices.push(`A chain holds ${LONGEST_CHAIN} models, so ${extra.join(', ')} will not be used.`);
  if (flags.provider && endpoint?.provider === 'compatible') {
    notices.push(
      `Using ${endpoint.base.host}: --base-url and ACUVO_BASE_URL come before the provider "${flags.provider}".`,
    );
  }
  return ok({ endpoint, model, fallbacks, notices });
}
