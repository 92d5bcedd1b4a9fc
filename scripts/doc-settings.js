/** The rows of the reference's variable and config tables. Only the meanings are written here; the rest is asked of the code. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadSetup } from '../lib/agent-setup.ts';
import { loadEnv } from '../lib/config-env.ts';
import { POLICY_KEYS, PRIVATE_KEYS, PROJECT_KEYS, USER_KEYS } from '../lib/config-file.ts';
import { FLAGS } from '../lib/config-flags.ts';
import {
  ACCOUNT_PROVIDER,
  COMPATIBLE_PROVIDER,
  DEFAULT_PROVIDERS,
  HOSTED_PROVIDERS,
  PROVIDERS,
  ROUTER_MODELS,
} from '../lib/config-providers.ts';
import { localAddresses } from '../lib/model-local.ts';
import { openScope } from '../lib/sys-scope.ts';
import { code } from './doc-markdown.js';
import { described, inSource } from './doc-source.js';

const fallbackOf = (name) => inSource(new RegExp(`\\.${name}\\b[^|;\\n]* \\|\\| '([^']+)'`));
const localHosts = () => localAddresses({}).value.map(({ host }) => host);

const keyedProviders = HOSTED_PROVIDERS.filter(({ access }) => access !== 'account');

function keyEntry({ access, defaultRank, keyVariable, name, title }) {
  if (access === 'account') return [keyVariable, ['the token of an account']];
  if (access === 'typed') return [keyVariable, ['the key for `--base-url`']];
  return [keyVariable, [`the key for ${defaultRank ? title : `\`--provider ${name}\``}`]];
}

function addressEntry({ access, address, title }) {
  const owner = access === 'account' ? 'the account gateway' : title;
  return [address.variable, [`${owner}'s address`, () => address.url]];
}

/** Under each heading, a variable's meaning and, if it has a default, a function that finds it. */
export const VARIABLES = {
  Models: {
    ...Object.fromEntries([...keyedProviders, COMPATIBLE_PROVIDER, ACCOUNT_PROVIDER].map(keyEntry)),
    ANTHROPIC_WORKSPACE_ID: ['the workspace that pays, for a key that is tied to none'],
    ACUVO_MODEL: ['as `--model`; the default is for OpenRouter and the gateway', () => ROUTER_MODELS.main],
    OPENROUTER_CODEGEN_MODEL: ['the same, below the model of a resumed session'],
    ACUVO_FALLBACK_MODELS: ['the fallbacks, or `none`; the default is for the same two', () => ROUTER_MODELS.fallbacks],
    ACUVO_MODEL_TIERS: ['a model for each rung of `--until-done`'],
    ACUVO_PROVIDER_ORDER: ['the hosts that OpenRouter should prefer'],
    ACUVO_PROVIDER_STRICT: ['`1` forbids all other hosts'],
    ACUVO_BASE_URL: ['as `--base-url`'],
    ...Object.fromEntries(HOSTED_PROVIDERS.map(addressEntry)),
    ACUVO_LOCAL_URLS: ['where `--local` looks for a server', localHosts],
    OLLAMA_HOST: ["Ollama's place in that list", () => localHosts()[0]],
  },
  'Commands and git': {
    ACUVO_APPROVE: ['`always` asks before each edit, MCP call and change to the memory', fallbackOf],
    ACUVO_ALLOW_COMMANDS: ['more programs that the model may run'],
    ACUVO_ALLOW_INSTALL: ['`1` admits `npm install`'],
    ACUVO_ALLOW_PUSH: ['`1` gives the model `git_push`'],
    ACUVO_PROTECTED_BRANCHES: ['more branches that are never pushed'],
    ACUVO_EDIT_CHECK_MS: [
      'how long an edit waits for a language server',
      () => inSource(/\bWAIT_MS = ([\d_]+);\nconst MAX_CHECKED_BYTES/),
    ],
    GITHUB_TOKEN: ['the token for `--issue`'],
    GH_TOKEN: ['the same, if that is unset'],
    GITHUB_API_URL: ["GitHub's API", () => inSource(/'(https:\/\/api\.github[^']+)'/)],
  },
  'Pages, documents, pictures and speech': {
    ACUVO_BROWSER: ['the browser that looks at pages'],
    RENDER_AUDIT_URL: ['a service that does so where there is no browser'],
    ACUVO_MEDIA_SECRET: ['the secret for that service and for each `MODAL_*_URL`'],
    MODAL_VIDEO_SECRET: ['the same, if that is unset'],
    MODAL_DOC_READ_URL: ['a service for `read_document`'],
    MODAL_TABLE_READ_URL: ['one for `read_table`'],
    MODAL_PRESS_URL: ['one for `make_document`'],
    MODAL_TTS_URL: ['a service for `speak`'],
    MODAL_TRANSCRIBE_URL: ['one for `transcribe`'],
    MODAL_SELECT_URL: ['one that finds what `edit_image` is to replace'],
    MODAL_FLUX_URL: ['one that paints for `edit_image` and `expand_image`'],
    MODAL_FLUX_RESULT_URL: ['where its result is fetched'],
    PERCHANCE_IMAGE_URL: ['your own service for `generate_image`; empty turns the tool off'],
    PERCHANCE_IMAGE_TOKEN: ['its key'],
    ACUVO_PRIVATE_IMAGES: ['`1` lets no other service draw'],
    ACUVO_ALLOW_POLLINATIONS: ['`1` lets Pollinations draw unasked, and `0` never'],
    POLLINATIONS_API_KEY: ['a key for Pollinations'],
    ACUVO_POLLINATIONS_URL: [
      "Pollinations' address; the default is for a key",
      () => inSource(/\bPOLLINATIONS = '([^']+)'/),
    ],
    ACUVO_VISION_MODEL: ['the model for `read_image`'],
    ACUVO_IMAGE_MODEL: ["OpenRouter's model for `generate_image`", fallbackOf],
    ACUVO_SPEECH_MODEL: ["OpenRouter's model for `speak`", fallbackOf],
    ACUVO_SPEECH_VOICE: ['its voice', fallbackOf],
    ACUVO_TRANSCRIBE_MODEL: ["OpenRouter's model for `transcribe`", fallbackOf],
    ACUVO_PIPER_MODEL: ['a voice file for piper'],
    ACUVO_WHISPER_MODEL: ["a `.bin` file for `whisper-cli`, or a model's name for `whisper`", fallbackOf],
  },
  'This machine': {
    ACUVO_HOME: ['the folder of [your files](#stored-files)'],
    ACUVO_POLICY_FILE: ["an administrator's policy"],
    HTTPS_PROXY: ['a proxy for `https://`'],
    HTTP_PROXY: ['one for `http://`'],
    ALL_PROXY: ['one for either, if its own is unset'],
    NO_PROXY: ['hosts that are reached without it'],
    CI: ['opens no session, and fails a run that did nothing'],
    JOB_COMPLETION_INDEX: ["this machine's shard, from 0"],
    BROWSER: ['what opens a login page'],
    NO_COLOR: ['turns colour off'],
    FORCE_COLOR: ['turns it on without a terminal'],
  },
};

const KEYS = {
  provider: 'as `--provider`',
  model: 'as `--model`',
  baseUrl: 'as `--base-url`',
  headers: 'sent to your server',
  effort: 'as `--effort`',
  prices: 'what each model costs',
  shell: '`true` is `--shell`, and `false` is `--no-shell`',
  passEnv: 'names, as for `--pass-env`',
  architect: 'the model for `/architect`',
  council: 'the models for `/council`',
  denyPaths: 'paths that no tool opens, and that the sandbox hides',
  readOnlyPaths: 'paths that no tool or command may change',
  sandbox: 'as `--sandbox`; a project can tighten it, and needs trust for `off`',
  budget: 'as `--budget`; a project can only lower it',
  maxRounds: 'as `--max-rounds`; a project can only lower it',
  maxTokens: 'as `--max-tokens`; a project can only lower it',
  timeout: 'as `--timeout`; a project can only lower it',
  commandTimeout: 'as `--command-timeout`; a project can only lower it',
  auto: 'the limits of `--auto`; where both files set one, the lower holds',
  check: "the project's tests, in place of those detected",
  finalChecks: 'commands that must pass at the end',
  finalCheckRetries: 'how often a failure of theirs goes back to the model',
  knownFailures: 'tests that failed before the run and do not fail it',
  pages: 'routes of the served app that the verdict always looks at',
};

const POLICY = {
  allowedTools: 'the only tools that the model gets',
  allowedModels: 'the only models that are called, fallbacks included',
  allowShell: '`false` is `--no-shell`, and rules out `--shell` and every approval of a command',
  maxCostUsd: 'the highest budget of a run',
  maxRounds: 'the most rounds of a run',
  sandbox: 'the loosest setting, in the order `off`, `auto`, `on`, `offline`',
};

const meaningsOf = (meanings, fields) => described(meanings, Object.keys(fields), 'doc-settings.js');

/** Each heading with its rows. `dir` is an empty folder, in which an env file tries every variable. */
export function variableRows(dir) {
  const names = Object.values(VARIABLES).flatMap(Object.keys);
  writeFileSync(join(dir, '.env'), names.map((name) => `${name}=tried\n`).join(''));
  const { supplied, asks } = loadEnv(dir, {});
  const taken = (name) => (supplied[name] === 'tried' ? 'yes' : name in asks[0].settings ? 'once trusted' : 'never');
  return Object.entries(VARIABLES).map(([heading, rows]) => [
    heading,
    Object.entries(rows).map(([name, [meaning, usual]]) => [code(name), meaning, code(usual?.(name)), taken(name)]),
  ]);
}

/** What each key is when nothing sets it. `dir` is an empty folder. */
export async function configDefaults(dir) {
  const { limits, rules, policy } = (await loadSetup({ dir }, { HOME: dir }, openScope())).value;
  return {
    sandbox: policy.sandbox.setting,
    budget: FLAGS.budget.default,
    maxRounds: limits.maxRounds,
    maxTokens: limits.maxTokens,
    timeout: limits.silenceMs / 1000,
    commandTimeout: limits.commandTimeoutMs / 1000,
    auto: limits.auto,
    finalCheckRetries: rules.finalCheckRetries,
  };
}

export async function configRows(dir) {
  const defaults = await configDefaults(dir);
  const inProject = (key) => (key in PROJECT_KEYS ? 'yes' : 'once trusted');
  return meaningsOf(KEYS, { ...USER_KEYS, ...PROJECT_KEYS }).map(([key, meaning]) => [
    code(key),
    meaning,
    code(defaults[key]),
    key in USER_KEYS ? 'yes' : 'no',
    key in PRIVATE_KEYS ? 'never' : inProject(key),
  ]);
}

export const policyRows = () => meaningsOf(POLICY, POLICY_KEYS).map(([key, meaning]) => [code(key), meaning]);

const API_NAMES = { messages: 'Messages API', responses: 'Responses API' };

function serverName({ access, title, wire }) {
  if (access === 'account') return `the ${title} gateway`;
  return wire in API_NAMES ? `${title}'s ${API_NAMES[wire]}` : title;
}

function namedProviderRow(provider) {
  const { access, keyVariable, name } = provider;
  const flag = code(`--provider ${name}`);
  if (access === 'found') return [`${flag} or \`--local\``, serverName(provider), 'none'];
  const login = access === 'account' ? ', or `acuvo --login`' : '';
  return [flag, serverName(provider), code(keyVariable) + login];
}

function defaultProviderRow(provider) {
  const secret = provider.access === 'account' ? 'token' : 'key';
  const server = `${serverName(provider)}; the run says that it bills that account`;
  return [`you have a ${secret} for ${provider.title}`, server, `that ${secret}`];
}

/** The settings that choose a server, the strongest first. */
export const providerRows = () => [
  ['`--base-url`', 'any compatible server', `${code(COMPATIBLE_PROVIDER.keyVariable)}, if it wants one`],
  ...PROVIDERS.map(namedProviderRow),
  ['`ACUVO_BASE_URL`', 'as `--base-url`', 'as above'],
  ['`baseUrl`, then `provider`, in your config', 'as above', 'as above'],
  ...DEFAULT_PROVIDERS.map(defaultProviderRow),
];

export const defaultModelRows = () =>
  HOSTED_PROVIDERS.map(({ name, defaultModels: models }) => [name, models?.main, models?.vision].map(code));
