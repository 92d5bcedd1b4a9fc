/** Turns flags, the environment and the user's config into an endpoint and the ids to ask it for. Makes no request. */
import { type Credentials, credentialsFile, readCredentials } from './config-credentials.ts';
import type { Prices } from './config-prices.ts';
import { type Env, isOn, splitList } from './core-env.ts';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { nearest } from './core-text.ts';
import { DEFAULT_MODEL } from './model-price.ts';
import { type Endpoint, isNative, isRouted } from './model-wire.ts';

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
  config: Chosen & { prices?: Prices | undefined };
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

type Found = Result<Endpoint | null, ChoiceFailure>;

const LONGEST_CHAIN = 4;

const OPENROUTER_URL = 'https://openrouter.ai/api/v1';
const GATEWAY_URL = 'https://acuvo.xxiautomate.com';
/** Cheap tool callers from other makers than the default, so that one outage does not take the whole chain. */
const BUILT_IN_FALLBACKS = ['z-ai/glm-5.3-flash', 'qwen/qwen4-35b-a3b'];
const MAKERS = {
  anthropic: { url: 'https://api.anthropic.com/v1', urlName: 'ACUVO_ANTHROPIC_URL', keyName: 'ANTHROPIC_API_KEY' },
  openai: { url: 'https://api.openai.com/v1', urlName: 'ACUVO_OPENAI_URL', keyName: 'OPENAI_API_KEY' },
};
const NO_MODEL = `No model is set up. Any one of these will do:
  OPENROUTER_API_KEY=...   a key from https://openrouter.ai/keys, in the environment or in .env.local
  --local                  no key: a running Ollama, LM Studio or llama.cpp, or llama-server on PATH
  --base-url URL           any OpenAI-compatible server, with ACUVO_API_KEY if it wants a key
  acuvo --login            an Acuvo account
  --provider NAME          anthropic or openai, with ANTHROPIC_API_KEY or OPENAI_API_KEY`;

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
export function cleanKey(typed: string | undefined, name: string): Result<string | undefined, 'setup'> {
  const key = (typed ?? '').replace(/^[\s"'“‘]*(?:Bearer\s+)?|[\s"'”’]+$/g, '');
  if (/^[!-~]*$/.test(key)) return ok(key || undefined);
  return fail('setup', `${name} has a space, a line break or a non-ASCII character inside it. Copy the key again.`);
}

export const addressOf = ({ base }: Pick<Endpoint, 'base'>): string => base.origin + base.pathname.replace(/\/$/, '');

function withKey(
  provider: Endpoint['provider'],
  base: URL,
  env: Env,
  keyName: string,
  typed: string | undefined,
): Result<Endpoint, 'setup'> {
  const key = cleanKey(typed, keyName);
  if (!key.ok) return key;
  const pin = (env.ACUVO_PROVIDER_ORDER ?? '').split(',').flatMap((host) => host.trim() || []);
  const strictPin = pin.length > 0 && isOn(env.ACUVO_PROVIDER_STRICT);
  return ok({ provider, base, key: key.value, keyName, pin, strictPin, env });
}

/** The key is the variable's, or else the one saved for this very address. */
function endpointAt(provider: Endpoint['provider'], base: URL, variable: string, env: Env): Result<Endpoint, 'setup'> {
  const saved = env[variable]?.trim() ? ok<Credentials>({}) : readCredentials(env);
  if (!saved.ok) return saved;
  const kept = saved.value.keys?.[addressOf({ base })];
  return withKey(provider, base, env, kept ? credentialsFile(env) : variable, kept || env[variable]);
}

export function routerBase(env: Env): Result<URL, ChoiceFailure> {
  return parseBaseUrl(env.ACUVO_OPENROUTER_URL || OPENROUTER_URL, 'ACUVO_OPENROUTER_URL');
}

export function gatewayBase(env: Env, { gatewayUrl }: Credentials): Result<URL, ChoiceFailure> {
  const source = env.ACUVO_GATEWAY_URL ? 'ACUVO_GATEWAY_URL' : `gatewayUrl in ${credentialsFile(env)}`;
  const base = parseBaseUrl(env.ACUVO_GATEWAY_URL || gatewayUrl || GATEWAY_URL, source);
  if (base.ok && base.value.pathname === '/') base.value.pathname = '/api/cli/v1';
  return base;
}

/** The gateway, with ACUVO_TOKEN or else the saved token. Fails with `none` when there is neither. */
export function accountEndpoint(env: Env): Result<Endpoint & { email?: string | undefined }, ChoiceFailure> {
  const [given, file] = [env.ACUVO_TOKEN?.trim(), credentialsFile(env)];
  const saved = given ? ok<Credentials>({ token: given }) : readCredentials(env);
  if (!saved.ok) return saved;
  const { token, email, gatewayUrl } = saved.value;
  if (!token?.trim()) return fail('none', `There is no account token in ACUVO_TOKEN or ${file}. Run acuvo --login.`);
  const base = gatewayBase(env, saved.value);
  if (!base.ok) return base;
  const own = gatewayUrl ? parseBaseUrl(gatewayUrl, `gatewayUrl in ${file}`) : base;
  if (!own.ok) return own;
  if (own.value.origin !== base.value.origin) {
    const clash = `The saved token is for ${own.value.origin}, and ACUVO_GATEWAY_URL names ${base.value.origin}`;
    return fail('setup', `${clash}. A token goes only to its own gateway: unset that, or run acuvo --login.`);
  }
  const endpoint = withKey('acuvo', base.value, env, given ? 'ACUVO_TOKEN' : file, token);
  return endpoint.ok ? ok({ ...endpoint.value, email }) : endpoint;
}

function routerEndpoint(env: Env, base = routerBase(env), variable = 'OPENROUTER_API_KEY'): Found {
  const endpoint = base.ok ? endpointAt('openrouter', base.value, variable, env) : base;
  if (!endpoint.ok || endpoint.value.key) return endpoint;
  return fail('none', `OpenRouter needs a key. Make one at https://openrouter.ai/keys and put it in ${variable}.`);
}

/** Another server that speaks the maker's format may want no key. */
function makerEndpoint(provider: keyof typeof MAKERS, env: Env): Found {
  const { url, urlName, keyName } = MAKERS[provider];
  const base = parseBaseUrl(env[urlName] || url, urlName);
  if (!base.ok) return base;
  base.value.pathname = base.value.pathname.replace(/\/(?:messages|responses)$/, '').replace(/^\/$/, '/v1');
  const endpoint = endpointAt(provider, base.value, keyName, env);
  if (!endpoint.ok) return endpoint;
  if (!endpoint.value.key && base.value.href === url)
    return fail('setup', `The provider "${provider}" needs a key. Put it in ${keyName}.`);
  return ok({ ...endpoint.value, pin: [], strictPin: false });
}

const PROVIDERS = new Map<string, (env: Env) => Found>([
  ['openrouter', routerEndpoint],
  ['anthropic', (env) => makerEndpoint('anthropic', env)],
  ['openai', (env) => makerEndpoint('openai', env)],
  ['acuvo', accountEndpoint],
  ['local', () => ok(null)],
]);

const lacksKey = (found: Found): boolean => !found.ok && found.kind === 'none';
/** A provider that was named and has no key is a fault, not the absence of a choice. */
const required = (found: Found): Found => (!found.ok && found.kind === 'none' ? fail('setup', found.message) : found);

function typedEndpoint(typed: string, source: string, env: Env): Found {
  const base = parseBaseUrl(typed, source);
  if (!base.ok) return base;
  if (base.value.href !== OPENROUTER_URL) return endpointAt('compatible', base.value, 'ACUVO_API_KEY', env);
  return required(routerEndpoint(env, base, env.ACUVO_API_KEY ? 'ACUVO_API_KEY' : 'OPENROUTER_API_KEY'));
}

function chooseEndpoint({ env, flags, config }: ModelSettings): Found {
  if (flags.baseUrl !== undefined) return typedEndpoint(flags.baseUrl, '--base-url', env);
  if (env.ACUVO_BASE_URL) return typedEndpoint(env.ACUVO_BASE_URL, 'ACUVO_BASE_URL', env);
  if (config.baseUrl && !flags.provider) return typedEndpoint(config.baseUrl, 'baseUrl in your config', env);
  const provider = flags.provider ?? config.provider;
  if (provider === undefined) {
    const account = accountEndpoint(env);
    const found = lacksKey(account) ? routerEndpoint(env) : account;
    return lacksKey(found) ? fail('none', NO_MODEL) : found;
  }
  const find = PROVIDERS.get(provider);
  if (find) return required(find(env));
  const [kind, source] = flags.provider
    ? (['usage', '--provider'] as const)
    : (['setup', 'provider in your config'] as const);
  const names = [...PROVIDERS.keys()];
  const hint = `Did you mean ${nearest(provider, names)}?`;
  return fail(kind, `${source} is "${provider}", and must be one of ${names.join(', ')}. ${hint}`);
}

export function chooseModel(settings: ModelSettings): Result<Choice, ChoiceFailure> {
  const { env, flags, config } = settings;
  const chosen = chooseEndpoint(settings);
  if (!chosen.ok) return chosen;
  const endpoint = chosen.value;
  const routed = isRouted(endpoint);
  const resumed = endpoint && settings.earlier?.server === addressOf(endpoint) ? settings.earlier.model : '';
  // An OpenRouter id means nothing to a maker, and to --local it would read as the name of something to download.
  const routerId = endpoint && !isNative(endpoint) ? env.OPENROUTER_CODEGEN_MODEL : '';
  // A model that was saved together with a server belongs to that server.
  const elsewhere = flags.provider && (config.baseUrl || (config.provider ?? flags.provider) !== flags.provider);
  const named = [flags.model, env.ACUVO_MODEL, resumed, routerId, elsewhere ? '' : config.model];
  const model = named.map((id) => id?.trim()).find(Boolean) ?? (routed ? DEFAULT_MODEL : undefined);
  const listed = env.ACUVO_FALLBACK_MODELS;
  const wanted = listed === undefined && routed ? BUILT_IN_FALLBACKS : splitList(listed);
  const fallbacks = [...new Set(wanted)].filter((id) => id !== model && id !== 'none');
  const notices: string[] = [];
  const extra = fallbacks.splice(LONGEST_CHAIN - 1);
  if (extra.length > 0) notices.push(`A chain holds ${LONGEST_CHAIN} models, so ${extra.join(', ')} will not be used.`);
  if (flags.provider && endpoint?.provider === 'compatible') {
    const urlName = dig(MAKERS, flags.provider, 'urlName');
    const hint = urlName ? ` To use its format there, put the address in ${urlName} instead.` : '';
    notices.push(
      `Using ${endpoint.base.host}: --base-url and ACUVO_BASE_URL come before the provider "${flags.provider}".${hint}`,
    );
  }
  return ok({ endpoint, model, fallbacks, notices });
}
