/** With no model set up: offers the ways to get one, checks the choice without spending, and saves it. */
import { randomUUID } from 'node:crypto';
import { saveConfig, saveCredentials } from './config-credentials.ts';
import {
  COMPATIBLE_PROVIDER,
  HOSTED_PROVIDERS,
  type HostedProvider,
  NAMED_ONLY_PROVIDERS,
} from './config-providers.ts';
import type { Env } from './core-env.ts';
import type { Dialog, Option } from './core-person.ts';
import { fail, ok, type Result } from './core-result.ts';
import { addressOf, cleanKey, parseBaseUrl } from './model-address.ts';
import { chatModels, fetchCatalogue, type Listed } from './model-catalogue.ts';
import { type ModelSettings, offeredProviders, providerBase } from './model-choice.ts';
import { balanceLine, serverLine } from './model-doctor.ts';
import { type RunningServer, runningServers } from './model-local.ts';
import { type LoginIo, logIn, pastedKey, pkceLogin } from './model-login.ts';
import { SERVERS } from './model-server.ts';
import { accountHeaderFix, plainEndpoint } from './model-wire.ts';
import { withServer } from './sys-http-serve.ts';
import { openBrowser } from './sys-process-open.ts';
import type { Screen } from './term-output.ts';

interface FirstRunIo extends LoginIo {
  dialog: Dialog;
  settings: ModelSettings;
}

/** The file that the choice was saved in. */
type SavedFile = Promise<Result<string>>;

/** One entry of the menu. */
interface SetupOption extends Option {
  setUp(): SavedFile;
}

/** One way to get a key for `provider`, whose address is `base`. */
type KeySource = (io: FirstRunIo, base: URL, provider: HostedProvider) => Promise<Result<string>>;

/** The user left a question unanswered, which leads back to the menu without a message. */
const BACK = fail('back', '');
const CHECK_MS = 8000;

async function pickModel({ dialog, settings }: FirstRunIo, listed: readonly Listed[] | null): Promise<Result<string>> {
  const offered = chatModels(listed);
  const allowed = offered.filter(({ id }) => !settings.refusal?.(id));
  const options = allowed.map(({ id, tools }) => ({ label: id, hint: tools === false ? 'no tool calls' : undefined }));
  const index = allowed.length > 1 ? await dialog.choose('Which model?', options, { search: true }) : 0;
  if (index === undefined) return BACK;
  // When the policy allows none of them, the first stands for all, so that the user hears why.
  let id = (allowed[index] ?? offered[0])?.id;
  if (id === undefined) {
    const typed = await dialog.line('It lists no models. Model id:');
    id = typed?.trim();
  }
  if (!id) return BACK;
  const refusal = settings.refusal?.(id);
  return refusal ? fail('setup', refusal) : ok(id);
}

async function setUpLocal(io: FirstRunIo, { endpoint, catalogue }: RunningServer): SavedFile {
  const model = await pickModel(io, catalogue.models);
  return model.ok ? saveConfig(io.env, { provider: endpoint.providerRow.name, model: model.value }) : model;
}

const keyByPaste: KeySource = async ({ dialog }, _base, provider) => {
  const typed = await dialog.line(`Key from ${provider.keyPage ?? provider.title}:`, { secret: true });
  return typed?.trim() ? pastedKey(typed, provider) : BACK;
};

/** `typed` is the code alone, or an address that holds it. */
function codeIn(typed = ''): string {
  const query = new URLSearchParams(typed.split('?')[1]);
  return (query.get('code') ?? typed).trim();
}

const keyByCode: KeySource = async (io, base) => {
  const { page, exchange } = pkceLogin(io, base);
  io.say(`Open this on any device, and approve:\n${page.href}`);
  const typed = await io.dialog.line('The code that it shows:', { secret: true });
  const code = codeIn(typed);
  return code ? exchange(code) : BACK;
};

const keyByBrowser: KeySource = (io, base) => {
  // Only the browser that was sent this path can answer with a code.
  const path = `/${randomUUID()}`;
  const browserReturned = new AbortController();
  let code = '';
  const answerBrowser: Parameters<typeof withServer>[0] = (target) => {
    if (!target.startsWith(`${path}?`) && target !== path) return { status: 404 };
    code ||= new URLSearchParams(target.slice(path.length)).get('code') ?? '';
    setImmediate(() => browserReturned.abort());
    const body = Buffer.from('You can close this tab and go back to Acuvo Code.');
    return { status: 200, headers: { 'content-type': 'text/plain' }, body };
  };
  const waitForCode = async (host: string): Promise<Result<string>> => {
    const { page, exchange } = pkceLogin(io, base, `http://${host}${path}`);
    io.say(`Approve the login in your browser. If none opens, go to:\n${page.href}`);
    openBrowser(page, io.env);
    const signal = AbortSignal.any([browserReturned.signal, io.signal]);
    const typed = await io.dialog.line('Waiting. Or paste the address it ends on:', { secret: true, signal });
    code ||= codeIn(typed);
    if (code) return exchange(code);
    return browserReturned.signal.aborted ? fail('refused', 'The login was not approved.') : BACK;
  };
  return withServer(answerBrowser, waitForCode, 'localhost');
};

function saveKey(env: Env, base: URL, key: string): Result<string> {
  return saveCredentials(env, { keys: { [addressOf(base)]: key } });
}

async function setUpKey(io: FirstRunIo, provider: HostedProvider, source: KeySource): SavedFile {
  const base = providerBase(provider, io.env);
  if (!base.ok) return base;
  const key = await source(io, base.value, provider);
  if (!key.ok) return key;
  const endpoint = { ...plainEndpoint(provider, base.value, io.env), key: key.value, keyName: 'this key' };
  const { state, detail } = await balanceLine(endpoint, io.signal);
  if (state !== 'live') return fail('refused', `Not saved: ${detail.replace(/\.$/, '')}.`);
  io.say(`${provider.title}: ${detail}.`);
  return saveKey(io.env, base.value, key.value);
}

/** Checks the key by the provider's list of models, and makes it the user's provider. A pasted key is saved too. */
async function setUpNamedProvider(io: FirstRunIo, provider: HostedProvider, from: 'variable' | 'paste'): SavedFile {
  const { env, settings, signal } = io;
  const { name, keyVariable, title } = provider;
  const base = providerBase(provider, env);
  if (!base.ok) return base;
  const key =
    from === 'paste' ? await keyByPaste(io, base.value, provider) : pastedKey(env[keyVariable] ?? '', provider);
  if (!key.ok) return key;
  const keyName = from === 'paste' ? 'this key' : keyVariable;
  const ownHeaders = settings.headers?.values;
  const endpoint = { ...plainEndpoint(provider, base.value, env), key: key.value, keyName, ownHeaders };
  const catalogue = await fetchCatalogue(endpoint, CHECK_MS, signal);
  if (!catalogue.ok) return catalogue;
  const { state, detail } = serverLine(endpoint, catalogue.value);
  const fix = accountHeaderFix(endpoint, catalogue.value.reason ?? '') ?? '';
  if (state === 'broken') return fail('refused', `Not saved: ${detail}. ${fix}`.trim());
  io.say(`${title}: ${detail}.`);
  if (from === 'paste') {
    const saved = saveKey(env, base.value, key.value);
    if (!saved.ok) return saved;
  }
  return saveConfig(env, { provider: name });
}

async function setUpAccount(io: FirstRunIo): SavedFile {
  // Aborted by Enter, to end the login, or by the end of the login, to take down the question.
  const finished = new AbortController();
  const signal = AbortSignal.any([finished.signal, io.signal]);
  let question: Promise<unknown> | undefined;
  const say = (text: string): void => {
    io.say(text);
    question = io.dialog.line('Waiting. Enter goes back.', { signal }).then(() => finished.abort());
  };
  const login = await logIn({ env: io.env, signal, say });
  const wentBack = finished.signal.aborted;
  finished.abort();
  await question;
  if (login.ok) return ok(login.value.file);
  return wentBack ? BACK : login;
}

async function setUpOtherEndpoint(io: FirstRunIo): SavedFile {
  const { dialog, env, signal } = io;
  const address = await dialog.line('Base URL, such as http://localhost:8000/v1:');
  if (!address?.trim()) return BACK;
  const base = parseBaseUrl(address, 'The address');
  if (!base.ok) return base;
  const typedKey = await dialog.line('Its key (Enter for none):', { secret: true });
  if (typedKey === undefined) return BACK;
  const key = cleanKey(typedKey, 'The key');
  if (!key.ok) return key;

  const ownHeaders = io.settings.headers?.values;
  const endpoint = { ...plainEndpoint(COMPATIBLE_PROVIDER, base.value, env), key: key.value, ownHeaders };
  const catalogue = await fetchCatalogue(endpoint, CHECK_MS, signal);
  if (!catalogue.ok) return catalogue;
  const { status, models } = catalogue.value;
  const { host, href } = base.value;
  if (status === 401 || status === 403) {
    return fail('auth', `${host} ${key.value ? 'refuses that key' : 'wants a key'}.`);
  }
  if (!models && status !== 404 && status !== 405) {
    return fail('refused', `${host} answers ${status} with no list of models. Check the address; most end in /v1.`);
  }
  if (!models) io.say(`${href} could not be checked. Most addresses end in /v1.`);

  const model = await pickModel(io, models);
  if (!model.ok) return model;
  if (key.value) {
    const saved = saveKey(env, base.value, key.value);
    if (!saved.ok) return saved;
  }
  return saveConfig(env, { baseUrl: href, model: model.value });
}

function providerOptions(io: FirstRunIo, provider: HostedProvider): SetupOption[] {
  const { title, access, browserLogin } = provider;
  if (access === 'account') return [{ label: `An ${title} account`, setUp: () => setUpAccount(io) }];
  if (!browserLogin) return [];
  return [
    { label: `${title}: log in with a browser`, hint: 'pay by use', setUp: () => setUpKey(io, provider, keyByBrowser) },
    {
      label: `${title}: log in on another device`,
      hint: 'paste a code',
      setUp: () => setUpKey(io, provider, keyByCode),
    },
    { label: `${title}: paste a key`, setUp: () => setUpKey(io, provider, keyByPaste) },
  ];
}

async function setupOptions(io: FirstRunIo): Promise<SetupOption[]> {
  const running = await runningServers(io.env, io.signal);
  const usable = running.ok ? running.value.filter(({ catalogue }) => chatModels(catalogue.models).length > 0) : [];
  const offered = offeredProviders(io.env);
  const keyless = NAMED_ONLY_PROVIDERS.filter((provider) => !offered.includes(provider));
  return [
    ...offered.map((provider) => ({
      label: `Use ${provider.title} with ${provider.keyVariable}`,
      hint: 'already set; pay by use',
      setUp: () => setUpNamedProvider(io, provider, 'variable'),
    })),
    ...usable.map((server) => ({
      label: `Use ${SERVERS[server.catalogue.kind].name} at ${server.endpoint.base.host}`,
      hint: 'running now; free',
      setUp: () => setUpLocal(io, server),
    })),
    ...HOSTED_PROVIDERS.flatMap((provider) => providerOptions(io, provider)),
    ...keyless.map((provider) => ({
      label: `${provider.title}: paste a key`,
      setUp: () => setUpNamedProvider(io, provider, 'paste'),
    })),
    { label: 'Another endpoint', hint: 'OpenAI-compatible', setUp: () => setUpOtherEndpoint(io) },
  ];
}

/** True once a choice has been saved, after which the settings must be read again. */
export async function firstRun(
  dialog: Dialog,
  screen: Screen,
  settings: ModelSettings,
  signal: AbortSignal,
): Promise<boolean> {
  const io: FirstRunIo = { dialog, settings, signal, env: settings.env, say: (text) => screen.line(text) };
  while (!signal.aborted) {
    const options = await setupOptions(io);
    if (signal.aborted) return false;
    const index = await dialog.choose('No model is set up. Which will you use?', options);
    const chosen = index === undefined ? undefined : options[index];
    if (!chosen) return false;
    const saved = await chosen.setUp();
    if (saved.ok) {
      screen.line(['green', 'Saved'], ` in ${saved.value}.`);
      return true;
    }
    if (saved !== BACK && !signal.aborted) screen.line(['red', saved.message]);
  }
  return false;
}
