/**
 * The table of model providers. A new provider is one row of `PROVIDERS`: other code asks a row's fields, and never
 * compares its name. Every run loads this file, so it imports nothing.
 */

/** The model ids that are used when the user names none. */
export interface DefaultModels {
  main: string;
  /** If the provider's list lacks `main`, the newest id that matches the first of these, or else the next, is used. */
  successors?: readonly RegExp[];
  /** Tried in order when the main model fails. */
  fallbacks?: readonly string[];
  /** Looks at pictures when the main model takes none. */
  vision?: string;
}

export interface ProviderAddress {
  /** The base URL, to which `models` and the wire's own path are added. */
  url: string;
  /** Replaces `url`. Its prefix keeps it from commands, and from a repository that is not trusted. */
  variable: `ACUVO_${string}_URL`;
  /** The path for an address that has none. */
  defaultPath?: string;
}

interface ProviderFields {
  /** What `--provider` and the config key `provider` take. */
  name: string;
  /** What messages and the manual call it. */
  title: string;
  /** The variable that holds its key. Its ending makes it a secret to `isSecretVariable`, so no child inherits it. */
  keyVariable: `${string}_API_KEY` | `${string}_TOKEN`;
  /** The format of requests and replies: chat completions, Anthropic's Messages or OpenAI's Responses. */
  wire: 'chat' | 'messages' | 'responses';
  /**
   * Who pays:
   * - `always`: the key's account, even through a gateway on this machine.
   * - `with-key`: the same, if a key is sent.
   * - `unless-loopback`: unknown, so only a server on this machine counts as free.
   * - `never`: nobody.
   */
  billing: 'always' | 'with-key' | 'unless-loopback' | 'never';
  /**
   * Whether it takes OpenRouter's model ids and routing fields. `maybe` is for a server that could be a gateway to
   * OpenRouter: it gets those that the user set, and no others. The default is `no`.
   */
  routing?: 'yes' | 'maybe' | 'no';
  /** Without these, the first chat model that it lists is used. */
  defaultModels?: DefaultModels;
  /**
   * With no provider named, those that have a rank are tried, the lowest first, and the first with a key is used.
   * Such a key is spent without being asked for, so a repository needs trust to put one before the user's own.
   */
  defaultRank?: number;
  /** Sent with each request for a reply or for the list of models. */
  headers?: Readonly<Record<string, string>>;
  /** The header that carries the bare key, in place of `authorization: Bearer KEY`. */
  keyHeader?: string;
  /** A header that some keys need, to say which part of an account pays. `variable` supplies it. */
  accountHeader?: { name: string; variable: string; holds: string };
  /** Whether its list of models is asked for in each run (`live`, the default), kept for a day, or does not exist. */
  modelList?: 'live' | 'cached' | 'none';
  /** The query that makes it list every model at once. */
  modelListQuery?: Readonly<Record<string, string>>;
  /** The free request that checks a key: the list of models (the default), `key` and `credits`, or `engines`. */
  keyCheck?: 'model-list' | 'balance' | 'engines';
  /** Where a person makes a key. */
  keyPage?: string;
  /** Where a person adds credit. */
  creditPage?: string;
  /** How other services' keys begin. A pasted key that begins so is not sent here. */
  foreignKeyPrefixes?: readonly string[];
  /** The first run offers to fetch a key by OpenRouter's PKCE login. Needs `defaultRank` and the `balance` check. */
  browserLogin?: boolean;
  /** It also draws, speaks and transcribes, by OpenRouter's routes. */
  servesMedia?: boolean;
}

/** A provider with an address of its own. */
export interface HostedProvider extends ProviderFields {
  /**
   * How it is entered:
   * - `key`: with a key, at any address.
   * - `key-unless-moved`: with a key at `address.url`. Another server that speaks its format may want none.
   * - `account`: with the token of `acuvo --login`. There is one such token, so there is one such row.
   */
  access: 'key' | 'key-unless-moved' | 'account';
  address: ProviderAddress;
}

/** A provider whose server is `found` running on this machine (or started), or whose address is `typed` by the user. */
export interface UnhostedProvider extends ProviderFields {
  access: 'found' | 'typed';
  address?: undefined;
}

export type Provider = HostedProvider | UnhostedProvider;

const VISION_MODEL = 'anthropic/claude-haiku-5.5';

/** The defaults of the providers that take OpenRouter's ids. */
export const ROUTER_MODELS = {
  main: 'deepseek/deepseek-v4.1-flash-1214',
  // Cheap tool callers from other makers than the main one, so that one outage does not take the whole chain.
  fallbacks: ['z-ai/glm-5.3-flash', 'qwen/qwen4-35b-a3b'],
  vision: VISION_MODEL,
} satisfies DefaultModels;

/** The row of `--login`. */
export const ACCOUNT_PROVIDER: HostedProvider = {
  name: 'acuvo',
  title: 'Acuvo',
  access: 'account',
  address: { url: 'https://acuvo.xxiautomate.com', variable: 'ACUVO_GATEWAY_URL', defaultPath: '/api/cli/v1' },
  keyVariable: 'ACUVO_TOKEN',
  wire: 'chat',
  billing: 'always',
  routing: 'yes',
  defaultModels: ROUTER_MODELS,
  defaultRank: 1,
  modelList: 'none',
  keyCheck: 'engines',
  foreignKeyPrefixes: ['sk-'],
};

/** The row of `--local`. It is sent no key: `keyVariable` is what advice names when a server wants one. */
export const LOCAL_PROVIDER: UnhostedProvider = {
  name: 'local',
  title: 'a local server',
  access: 'found',
  keyVariable: 'ACUVO_API_KEY',
  wire: 'chat',
  billing: 'never',
};

/** The row of `--base-url`. It cannot be chosen by name, so it is not in `PROVIDERS`. */
export const COMPATIBLE_PROVIDER: UnhostedProvider = {
  name: 'compatible',
  title: 'any OpenAI-compatible server',
  access: 'typed',
  keyVariable: 'ACUVO_API_KEY',
  wire: 'chat',
  billing: 'unless-loopback',
  routing: 'maybe',
};

/** What `--provider` may name, in the order in which help and the manual list them. */
export const PROVIDERS: readonly Provider[] = [
  {
    name: 'openrouter',
    title: 'OpenRouter',
    access: 'key',
    address: { url: 'https://openrouter.ai/api/v1', variable: 'ACUVO_OPENROUTER_URL' },
    keyVariable: 'OPENROUTER_API_KEY',
    wire: 'chat',
    billing: 'always',
    routing: 'yes',
    defaultModels: ROUTER_MODELS,
    defaultRank: 2,
    headers: { 'x-title': 'Acuvo Code' },
    modelList: 'cached',
    keyCheck: 'balance',
    keyPage: 'https://openrouter.ai/keys',
    creditPage: 'https://openrouter.ai/credits',
    foreignKeyPrefixes: ['xxi_', 'sk-ant-', 'sk-proj-'],
    browserLogin: true,
    servesMedia: true,
  },
  {
    name: 'anthropic',
    title: 'Anthropic',
    access: 'key-unless-moved',
    address: { url: 'https://api.anthropic.com/v1', variable: 'ACUVO_ANTHROPIC_URL', defaultPath: '/v1' },
    keyVariable: 'ANTHROPIC_API_KEY',
    wire: 'messages',
    billing: 'with-key',
    defaultModels: { main: 'claude-sonnet-5-6', successors: [/^claude-sonnet-/, /^claude-opus-/] },
    headers: { 'anthropic-version': '2026-10-21' },
    keyHeader: 'x-api-key',
    accountHeader: {
      name: 'anthropic-workspace-id',
      variable: 'ANTHROPIC_WORKSPACE_ID',
      holds: 'the id of the workspace that pays (wrkspc_…)',
    },
    modelListQuery: { limit: '1000' },
    foreignKeyPrefixes: ['xxi_', 'sk-or-', 'sk-proj-', 'AIza'],
  },
  {
    name: 'openai',
    title: 'OpenAI',
    access: 'key-unless-moved',
    address: { url: 'https://api.openai.com/v1', variable: 'ACUVO_OPENAI_URL', defaultPath: '/v1' },
    keyVariable: 'OPENAI_API_KEY',
    wire: 'responses',
    billing: 'with-key',
    defaultModels: { main: 'gpt-6.2-sol', successors: [/^gpt-[\d.]+-sol$/, /^gpt-[\d.]+(?:-terra|-codex)?$/] },
    foreignKeyPrefixes: ['xxi_', 'sk-or-', 'sk-ant-', 'AIza'],
  },
  {
    name: 'gemini',
    title: 'Gemini',
    access: 'key',
    address: { url: 'https://generativelanguage.googleapis.com/v1beta/openai', variable: 'ACUVO_GEMINI_URL' },
    keyVariable: 'GEMINI_API_KEY',
    wire: 'chat',
    billing: 'always',
    defaultModels: { main: 'gemini-4-neon', successors: [/^gemini-[\d.]+-(?:neon|hydrogen|flash)$/] },
    foreignKeyPrefixes: ['xxi_', 'sk-'],
  },
  {
    name: 'deepseek',
    title: 'DeepSeek',
    access: 'key',
    address: { url: 'https://api.deepseek.com', variable: 'ACUVO_DEEPSEEK_URL' },
    keyVariable: 'DEEPSEEK_API_KEY',
    wire: 'chat',
    billing: 'always',
    defaultModels: { main: 'deepseek-flash', successors: [/^deepseek-.*flash$/] },
    foreignKeyPrefixes: ['xxi_', 'sk-or-', 'sk-ant-', 'sk-proj-', 'AIza'],
  },
  ACCOUNT_PROVIDER,
  LOCAL_PROVIDER,
];

export const HOSTED_PROVIDERS = PROVIDERS.filter((row): row is HostedProvider => row.address !== undefined);

/** Those that are used without being named, in the order in which they are tried. */
export const DEFAULT_PROVIDERS = HOSTED_PROVIDERS.filter((row) => row.defaultRank !== undefined).sort(
  (a, b) => Number(a.defaultRank) - Number(b.defaultRank),
);

/** Those whose key is spent only when the user names them. */
export const NAMED_ONLY_PROVIDERS = HOSTED_PROVIDERS.filter((row) => row.defaultRank === undefined);

/** Every variable that holds a model's key. */
export const KEY_VARIABLES: readonly string[] = [...PROVIDERS, COMPATIBLE_PROVIDER].map((row) => row.keyVariable);
