/** Turns flags, the environment and the user's config into an endpoint and the ids to ask it for. Makes no request. */
import { type Credentials, credentialsFile, readCredentials } from './config-credentials.ts';
import { type HeaderValues, isHeaderValue } from './config-headers.ts';
import type { Prices } from './config-prices.ts';
import {
  ACCOUNT_PROVIDER,
  COMPATIBLE_PROVIDER,
  DEFAULT_PROVIDERS,
  HOSTED_PROVIDERS,
  type HostedProvider,
  NAMED_ONLY_PROVIDERS,
  PROVIDERS,
  type Provider,
} from './config-providers.ts';
import { type Env, isOn, splitList } from './core-env.ts';
import { fail, ok, type Result } from './core-result.ts';
import { suggestion } from './core-text.ts';
import { addressOf, cleanKey, parseBaseUrl } from './model-address.ts';
import { type Endpoint, mayRoute, plainEndpoint } from './model-wire.ts';

/** What the user set in one place: the flags, or the config. */
interface ServerAndModel {
  baseUrl?: string | undefined;
  provider?: string | undefined;
  model?: string | undefined;
}

import type { OutageWatch } from './model-outage.ts';

export interface ModelSettings {
  /** The real environment, plus the keys and model ids allowed from .env files. */
  env: Env;
  /** The absolute folder from which a relative model file is found. */
  cwd: string;
  flags: ServerAndModel;
  /** The user's own config, never a repository's. */
  config: ServerAndModel & { prices?: Prices | undefined };
  /** The user's headers, and the one server that gets them. */
  headers?: { values: HeaderValues; origin: string | undefined } | undefined;
  /** Whether the user has set the longest reply, which then holds for a model whose own limit is not known. */
  setsMaxTokens?: boolean;
  /** How long the server may send nothing. */
  silenceMs: number;
  /** What a resumed session was using. It stays in use on the same server, unless --model or ACUVO_MODEL says otherwise. */
  earlier?: { server: string; model: string; alone?: true } | undefined;
  /** Present where nobody is waiting, so that an outage is waited out. */
  outage?: OutageWatch | undefined;
  /** Why a model may not be used, if it may not. */
  refusal?(id: string): string | undefined;
}

export interface Choice {
  /** `null` for `--local`, whose server has yet to be found or started. */
  endpoint: Endpoint | null;
  /** `undefined` leaves the choice to the server's list. */
  model: string | undefined;
  /** The user named none, so `model` is the provider's default, if it has one. */
  isDefault: boolean;
  fallbacks: string[];
  /** What the user should hear about settings that have no effect. */
  notices: string[];
}

/** `none` is the plain absence of a model, which is no fault. */
export type ChoiceFailure = 'none' | 'setup' | 'usage';

type EndpointResult = Result<Endpoint | null, ChoiceFailure>;

const LONGEST_CHAIN = 4;

/** The providers whose key is at hand, but is not spent until the user names them. */
export function offeredProviders(env: Env): HostedProvider[] {
  return NAMED_ONLY_PROVIDERS.filter(({ keyVariable }) => env[keyVariable]?.trim());
}

/** Says which keys are at hand, and how to use them. `undefined` if there are none. */
export function keyOffer(env: Env): string | undefined {
  const offered = offeredProviders(env);
  if (offered.length === 0) return undefined;
  const keys = `${offered.map(({ keyVariable }) => keyVariable).join(' and ')} ${offered.length > 1 ? 'are' : 'is'} set`;
  const flags = offered.map(({ name }) => `--provider ${name}`).join(' or ');
  return `${keys}, but not spent unasked. Pass ${flags}, or set "provider" in your config.`;
}

function noModelMessage(env: Env): string {
  const ways: { setting: string; meaning: string }[] = [];
  for (const { access, keyVariable, keyPage, title } of DEFAULT_PROVIDERS) {
    if (access === 'account') continue;
    const meaning = `a key from ${keyPage ?? title}, in the environment or in .env.local`;
    ways.push({ setting: `${keyVariable}=...`, meaning });
  }
  ways.push(
    { setting: '--local', meaning: 'no key: a running Ollama, LM Studio or llama.cpp, or llama-server on PATH' },
    { setting: '--base-url URL', meaning: 'any OpenAI-compatible server, with ACUVO_API_KEY if it wants a key' },
    { setting: 'acuvo --login', meaning: 'an Acuvo account' },
  );
  for (const { name, keyVariable } of NAMED_ONLY_PROVIDERS)
    ways.push({ setting: `--provider ${name}`, meaning: `with a key in ${keyVariable}` });
  const lines = ways.map(({ setting, meaning }) => `  ${setting.padEnd(24)} ${meaning}`);
  const offer = keyOffer(env);
  const opening = offer ? `${offer}\nOr any one` : 'Any one';
  return `No model is set up. ${opening} of these will do:\n${lines.join('\n')}`;
}

/** Adds a key as it was typed, and the hosts that the user pinned. `keyName` is where the key came from. */
function withKey(endpoint: Endpoint, typed: string | undefined, keyName: string): Result<Endpoint, 'setup'> {
  const key = cleanKey(typed, keyName);
  if (!key.ok) return key;
  const { env } = endpoint;
  const accountVariable = endpoint.providerRow.accountHeader?.variable;
  if (accountVariable && !isHeaderValue(env[accountVariable] ?? ''))
    return fail('setup', `${accountVariable} has a line break or a non-ASCII character inside it. Copy it again.`);
  const hosts = (env.ACUVO_PROVIDER_ORDER ?? '').split(',').map((host) => host.trim());
  const pin = mayRoute(endpoint) ? hosts.filter(Boolean) : [];
  const strictPin = pin.length > 0 && isOn(env.ACUVO_PROVIDER_STRICT);
  return ok({ ...endpoint, key: key.value, keyName, pin, strictPin });
}

/** The key is the variable's, or else the one saved for this very address. */
function keyedEndpoint(provider: Provider, base: URL, variable: string, env: Env): Result<Endpoint, 'setup'> {
  const endpoint = plainEndpoint(provider, base, env);
  if (env[variable]?.trim()) return withKey(endpoint, env[variable], variable);
  const saved = readCredentials(env);
  if (!saved.ok) return saved;
  const savedKey = saved.value.keys?.[addressOf(base)];
  return withKey(endpoint, savedKey, savedKey ? credentialsFile(env) : variable);
}

/** Reads an address of `provider`'s, which may lack a path or end in that of a request. */
function parseAddress({ address, wire }: HostedProvider, typed: string, source: string): Result<URL, ChoiceFailure> {
  const base = parseBaseUrl(typed, source);
  if (!base.ok) return base;
  const url = base.value;
  if (wire !== 'chat') url.pathname = url.pathname.replace(/\/(?:messages|responses)$/, '');
  if (url.pathname === '/' && address.defaultPath) url.pathname = address.defaultPath;
  return base;
}

/** The address in the provider's variable, or else its own. */
export function providerBase(provider: HostedProvider, env: Env): Result<URL, ChoiceFailure> {
  const { url, variable } = provider.address;
  return parseAddress(provider, env[variable] || url, variable);
}

function isOwnAddress(provider: HostedProvider, base: URL): boolean {
  const own = providerBase(provider, {});
  return own.ok && own.value.href === base.href;
}

/** The account's address: the one in its variable, else the one saved with the token, else its own. */
export function gatewayBase(env: Env, { gatewayUrl }: Credentials): Result<URL, ChoiceFailure> {
  if (env[ACCOUNT_PROVIDER.address.variable] || !gatewayUrl) return providerBase(ACCOUNT_PROVIDER, env);
  return parseAddress(ACCOUNT_PROVIDER, gatewayUrl, `gatewayUrl in ${credentialsFile(env)}`);
}

/** The gateway, with the token in its variable or else the saved one. Fails with `none` when there is neither. */
export function accountEndpoint(env: Env): Result<Endpoint & { email?: string | undefined }, ChoiceFailure> {
  const { keyVariable, address } = ACCOUNT_PROVIDER;
  const file = credentialsFile(env);
  const givenToken = env[keyVariable]?.trim();
  const credentials = givenToken ? ok<Credentials>({ token: givenToken }) : readCredentials(env);
  if (!credentials.ok) return credentials;
  const { token, email, gatewayUrl } = credentials.value;
  if (!token?.trim()) return fail('none', `There is no account token in ${keyVariable} or ${file}. Run acuvo --login.`);

  const base = gatewayBase(env, credentials.value);
  if (!base.ok) return base;
  const issuer = gatewayUrl ? parseBaseUrl(gatewayUrl, `gatewayUrl in ${file}`) : base;
  if (!issuer.ok) return issuer;
  if (issuer.value.origin !== base.value.origin) {
    const clash = `The saved token is for ${issuer.value.origin}, and ${address.variable} names ${base.value.origin}`;
    return fail('setup', `${clash}. A token goes only to its own gateway: unset that, or run acuvo --login.`);
  }
  const endpoint = withKey(plainEndpoint(ACCOUNT_PROVIDER, base.value, env), token, givenToken ? keyVariable : file);
  return endpoint.ok ? ok({ ...endpoint.value, email }) : endpoint;
}

/** Fails with `none` when the provider needs a key at `base`, and there is none. */
function hostedEndpoint(provider: HostedProvider, base: URL, variable: string, env: Env): EndpointResult {
  const endpoint = keyedEndpoint(provider, base, variable, env);
  if (!endpoint.ok || endpoint.value.key) return endpoint;
  if (provider.access === 'key-unless-moved' && !isOwnAddress(provider, base)) return endpoint;
  const { name, title, keyPage } = provider;
  if (keyPage) return fail('none', `${title} needs a key. Make one at ${keyPage} and put it in ${variable}.`);
  return fail('none', `The provider "${name}" needs a key. Put it in ${variable}.`);
}

function providerEndpoint(provider: Provider, env: Env): EndpointResult {
  if (!provider.address) return ok(null);
  if (provider.access === 'account') return accountEndpoint(env);
  const base = providerBase(provider, env);
  return base.ok ? hostedEndpoint(provider, base.value, provider.keyVariable, env) : base;
}

/** A provider that was named and has no key is a fault, not the absence of a choice. */
function required(found: EndpointResult): EndpointResult {
  return !found.ok && found.kind === 'none' ? fail('setup', found.message) : found;
}

/** An address that the user typed. If it is that of a provider in the common format, that provider's row applies. */
function typedEndpoint(typed: string, source: string, env: Env): EndpointResult {
  const base = parseBaseUrl(typed, source);
  if (!base.ok) return base;
  const { keyVariable, wire } = COMPATIBLE_PROVIDER;
  const known = HOSTED_PROVIDERS.find(
    (provider) => provider.access === 'key' && provider.wire === wire && isOwnAddress(provider, base.value),
  );
  if (!known) return keyedEndpoint(COMPATIBLE_PROVIDER, base.value, keyVariable, env);
  return required(hostedEndpoint(known, base.value, env[keyVariable] ? keyVariable : known.keyVariable, env));
}

function defaultEndpoint(env: Env): EndpointResult {
  for (const provider of DEFAULT_PROVIDERS) {
    const found = providerEndpoint(provider, env);
    if (found.ok || found.kind !== 'none') return found;
  }
  return fail('none', noModelMessage(env));
}

function chooseEndpoint({ env, flags, config }: ModelSettings): EndpointResult {
  if (flags.baseUrl !== undefined) return typedEndpoint(flags.baseUrl, '--base-url', env);
  if (env.ACUVO_BASE_URL && !flags.provider) return typedEndpoint(env.ACUVO_BASE_URL, 'ACUVO_BASE_URL', env);
  if (config.baseUrl && !flags.provider) return typedEndpoint(config.baseUrl, 'baseUrl in your config', env);
  const name = flags.provider ?? config.provider;
  if (name === undefined) return defaultEndpoint(env);
  const provider = PROVIDERS.find((row) => row.name === name);
  if (provider) return required(providerEndpoint(provider, env));

  const names = PROVIDERS.map((row) => row.name);
  const problem = `is "${name}", and must be one of ${names.join(', ')}.${suggestion(name, names)}`;
  return flags.provider ? fail('usage', `--provider ${problem}`) : fail('setup', `provider in your config ${problem}`);
}

/**
 * The server that the user's headers are for: the one in the same config, else the one in their environment, and only
 * else the one of this run's flags or keys. `settings` must hold nothing that a repository has set.
 */
export function headersOrigin(settings: ModelSettings): string | undefined {
  const { config, env } = settings;
  const isInConfig = Boolean(config.baseUrl || config.provider);
  const chosen = chooseEndpoint({
    ...settings,
    env: isInConfig ? { ...env, ACUVO_BASE_URL: undefined } : env,
    flags: isInConfig || env.ACUVO_BASE_URL ? {} : settings.flags,
  });
  return chosen.ok ? chosen.value?.base.origin : undefined;
}

/** `endpoint`, with the user's headers if it is their server. If it is not, `notices` gets a line. */
function withOwnHeaders(endpoint: Endpoint | null, { headers }: ModelSettings, notices: string[]): Endpoint | null {
  if (!endpoint || !headers) return endpoint;
  if (headers.origin === endpoint.base.origin) return { ...endpoint, ownHeaders: headers.values };
  notices.push(`The "headers" in your config are for another server, so ${endpoint.base.host} does not get them.`);
  return endpoint;
}

/** A model that was saved together with a server belongs to that server, and not to one that `--provider` picks. */
function configuredModel({ flags, config }: ModelSettings): string | undefined {
  if (!flags.provider) return config.model;
  const savedForAnother = config.baseUrl || (config.provider !== undefined && config.provider !== flags.provider);
  return savedForAnother ? undefined : config.model;
}

/** The id that the user named, or that the resumed session used. */
function chooseId(settings: ModelSettings, endpoint: Endpoint | null): string | undefined {
  const { env, flags, earlier } = settings;
  const resumed = endpoint && earlier?.server === addressOf(endpoint.base) ? earlier.model : undefined;
  // An OpenRouter id means nothing to a maker, and to --local it would read as the name of something to download.
  const routerId = endpoint && mayRoute(endpoint) ? env.OPENROUTER_CODEGEN_MODEL : undefined;
  const inOrder = [flags.model, env.ACUVO_MODEL, resumed, routerId, configuredModel(settings)];
  return inOrder.map((id) => id?.trim()).find(Boolean);
}

/** A model that the user named is never swapped for one that they did not. */
function defaultFallbacks(settings: ModelSettings, endpoint: Endpoint | null): string[] {
  const { main, fallbacks = [] } = endpoint?.providerRow.defaultModels ?? {};
  const isNamed = chooseId({ ...settings, earlier: undefined }, endpoint) !== undefined;
  const resumed = chooseId(settings, endpoint);
  const wasNamed = resumed !== undefined && (resumed !== main || settings.earlier?.alone);
  return isNamed || wasNamed ? [] : [...fallbacks];
}

function chooseFallbacks(env: Env, defaults: string[], model: string | undefined): string[] {
  const wanted = env.ACUVO_FALLBACK_MODELS === undefined ? defaults : splitList(env.ACUVO_FALLBACK_MODELS);
  return [...new Set(wanted)].filter((id) => id !== model && id !== 'none');
}

function overruledNotice(name: string, { base }: Endpoint): string {
  const notice = `Using ${base.host}: --base-url comes before the provider "${name}".`;
  const provider = HOSTED_PROVIDERS.find((row) => row.name === name);
  if (!provider || provider.wire === COMPATIBLE_PROVIDER.wire) return notice;
  return `${notice} To use its format there, put the address in ${provider.address.variable} instead.`;
}

export function chooseModel(settings: ModelSettings): Result<Choice, ChoiceFailure> {
  const { env, flags } = settings;
  const chosen = chooseEndpoint(settings);
  if (!chosen.ok) return chosen;
  const endpoint = chosen.value;
  const named = chooseId(settings, endpoint);
  const model = named ?? endpoint?.providerRow.defaultModels?.main;
  const wanted = chooseFallbacks(env, defaultFallbacks(settings, endpoint), model);
  const fallbacks = wanted.slice(0, LONGEST_CHAIN - 1);
  const extra = wanted.slice(fallbacks.length);
  const notices: string[] = [];
  if (extra.length > 0) notices.push(`A chain holds ${LONGEST_CHAIN} models, so ${extra.join(', ')} will not be used.`);
  if (flags.provider && endpoint?.providerRow.access === 'typed')
    notices.push(overruledNotice(flags.provider, endpoint));
  return ok({ endpoint: withOwnHeaders(endpoint, settings, notices), model, isDefault: !named, fallbacks, notices });
}
