/** With no model set up: offers the ways to get one, checks the choice without spending, and saves it. */
import { randomUUID } from 'node:crypto';
import { saveConfig, saveCredentials } from './config-credentials.ts';
import type { Dialog, Option } from './core-person.ts';
import { fail, ok, type Result } from './core-result.ts';
import { chatModels, fetchCatalogue, type Listed } from './model-catalogue.ts';
import { addressOf, cleanKey, type ModelSettings, parseBaseUrl, routerBase } from './model-choice.ts';
import { openRouterKey } from './model-doctor.ts';
import { localEndpoint, type Running, runningServers } from './model-local.ts';
import { type LoginIo, logIn, pastedKey, routerLogin } from './model-login.ts';
import { SERVERS } from './model-server.ts';
import { withServer } from './sys-http-serve.ts';
import { openBrowser } from './sys-process-open.ts';
import type { Screen } from './term-output.ts';

interface Guide extends LoginIo {
  dialog: Dialog;
  settings: ModelSettings;
}

/** The file that the choice was saved in. */
type Saved = Promise<Result<string>>;
type KeySource = (guide: Guide, base: URL) => Promise<Result<string>>;

const BACK = fail('back', '');
const CHECK_MS = 8000;

async function pickModel({ dialog, settings }: Guide, listed: readonly Listed[] | null): Promise<Result<string>> {
  const offered = chatModels(listed);
  const allowed = offered.filter(({ id }) => !settings.refusal?.(id));
  const options = allowed.map(({ id, tools }) => ({ label: id, hint: tools === false ? 'no tool calls' : undefined }));
  const at = allowed.length > 1 ? await dialog.choose('Which model?', options, { search: true }) : 0;
  if (at === undefined) return BACK;
  const id = (allowed[at] ?? offered[0])?.id ?? (await dialog.line('It lists no models. Model id:'))?.trim();
  const refusal = id && settings.refusal?.(id);
  return refusal ? fail('setup', refusal) : id ? ok(id) : BACK;
}

async function local(guide: Guide, { catalogue }: Running): Saved {
  const model = await pickModel(guide, catalogue.models);
  return model.ok ? saveConfig(guide.env, { provider: 'local', model: model.value }) : model;
}

const byPaste: KeySource = async ({ dialog }) => {
  const typed = await dialog.line('Key from https://openrouter.ai/keys:', { secret: true });
  return typed?.trim() ? pastedKey(typed, 'OpenRouter') : BACK;
};

/** The code alone, or an address that holds it. */
const codeIn = (text = ''): string => new URLSearchParams(text.split('?')[1]).get('code')?.trim() ?? text.trim();

const byCode: KeySource = async (guide, base) => {
  const { page, exchange } = routerLogin(guide, base);
  guide.say(`Open this on any device, and approve:\n${page.href}`);
  const code = codeIn(await guide.dialog.line('The code that it shows:', { secret: true }));
  return code ? exchange(code) : BACK;
};

const byBrowser: KeySource = (guide, base) => {
  // Only the browser that was sent this path can answer with a code.
  const path = `/${randomUUID()}`;
  const arrived = new AbortController();
  let code = '';
  const answer = (target: string) => {
    if (!target.startsWith(`${path}?`) && target !== path) return { status: 404 };
    code ||= new URLSearchParams(target.slice(path.length)).get('code') ?? '';
    setImmediate(() => arrived.abort());
    const body = Buffer.from('You can close this tab and go back to Acuvo Code.');
    return { status: 200, headers: { 'content-type': 'text/plain' }, body };
  };
  const wait = async (host: string): Promise<Result<string>> => {
    const { page, exchange } = routerLogin(guide, base, `http://${host}${path}`);
    guide.say(`Approve the login in your browser. If none opens, go to:\n${page.href}`);
    openBrowser(page, guide.env);
    const signal = AbortSignal.any([arrived.signal, guide.signal]);
    const typed = await guide.dialog.line('Waiting. Or paste the address it ends on:', { secret: true, signal });
    code ||= codeIn(typed);
    return code ? exchange(code) : arrived.signal.aborted ? fail('refused', 'The login was not approved.') : BACK;
  };
  return withServer(answer, wait, 'localhost');
};

async function openRouter(guide: Guide, source: KeySource): Saved {
  const base = routerBase(guide.env);
  if (!base.ok) return base;
  const key = await source(guide, base.value);
  if (!key.ok) return key;
  const endpoint = { ...localEndpoint(base.value, guide.env), provider: 'openrouter' as const, key: key.value };
  const { state, detail } = await openRouterKey({ ...endpoint, keyName: 'this key' }, guide.signal);
  if (state !== 'live') return fail('refused', `Not saved: ${detail.replace(/\.$/, '')}.`);
  guide.say(`OpenRouter: ${detail}.`);
  return saveCredentials(guide.env, { keys: { [addressOf(endpoint)]: key.value } });
}

async function account(guide: Guide): Saved {
  const left = new AbortController();
  const signal = AbortSignal.any([left.signal, guide.signal]);
  let waiting: Promise<unknown> | undefined;
  const say = (text: string): void => {
    guide.say(text);
    waiting = guide.dialog.line('Waiting. Enter goes back.', { signal }).then(() => left.abort());
  };
  const done = await logIn({ env: guide.env, signal, say });
  const backedOut = left.signal.aborted;
  left.abort();
  await waiting;
  return done.ok ? ok(done.value.file) : backedOut ? BACK : done;
}

async function otherEndpoint(guide: Guide): Saved {
  const { dialog, env, signal } = guide;
  const address = await dialog.line('Base URL, such as http://localhost:8000/v1:');
  const base = address?.trim() ? parseBaseUrl(address, 'The address') : BACK;
  if (!base.ok) return base;
  const typed = await dialog.line('Its key (Enter for none):', { secret: true });
  const key = typed === undefined ? BACK : cleanKey(typed, 'The key');
  if (!key.ok) return key;
  const endpoint = { ...localEndpoint(base.value, env), key: key.value };
  const listed = await fetchCatalogue(endpoint, CHECK_MS, signal);
  if (!listed.ok) return listed;
  const { status, models } = listed.value;
  const { host, href } = base.value;
  if (status === 401 || status === 403)
    return fail('auth', `${host} ${key.value ? 'refuses that key' : 'wants a key'}.`);
  if (!models && status !== 404 && status !== 405)
    return fail('refused', `${host} answers ${status} with no list of models. Check the address; most end in /v1.`);
  if (!models) guide.say(`${href} could not be checked. Most addresses end in /v1.`);
  const model = await pickModel(guide, models);
  if (!model.ok) return model;
  const kept = key.value ? saveCredentials(env, { keys: { [addressOf(endpoint)]: key.value } }) : undefined;
  return kept?.ok === false ? kept : saveConfig(env, { baseUrl: href, model: model.value });
}

async function ways(guide: Guide): Promise<(Option & { take(): Saved })[]> {
  const found = await runningServers(guide.env, guide.signal);
  const usable = found.ok ? found.value.filter(({ catalogue }) => chatModels(catalogue.models).length > 0) : [];
  return [
    ...usable.map((server) => ({
      label: `Use ${SERVERS[server.catalogue.kind].name} at ${server.endpoint.base.host}`,
      hint: 'running now; free',
      take: () => local(guide, server),
    })),
    { label: 'OpenRouter: log in with a browser', hint: 'pay by use', take: () => openRouter(guide, byBrowser) },
    { label: 'OpenRouter: log in on another device', hint: 'paste a code', take: () => openRouter(guide, byCode) },
    { label: 'OpenRouter: paste a key', take: () => openRouter(guide, byPaste) },
    { label: 'An Acuvo account', take: () => account(guide) },
    { label: 'Another endpoint', hint: 'OpenAI-compatible', take: () => otherEndpoint(guide) },
  ];
}

/** True once a choice has been saved, after which the settings must be read again. */
export async function firstRun(
  dialog: Dialog,
  screen: Screen,
  settings: ModelSettings,
  signal: AbortSignal,
): Promise<boolean> {
  const guide: Guide = { dialog, settings, signal, env: settings.env, say: (text) => screen.line(text) };
  while (!signal.aborted) {
    const offered = await ways(guide);
    const at = signal.aborted ? undefined : await dialog.choose('No model is set up. Which will you use?', offered);
    const saved = await offered[at ?? -1]?.take();
    if (!saved) return false;
    if (saved.ok) {
      screen.line(['green', 'Saved'], ` in ${saved.value}.`);
      return true;
    }
    if (saved !== BACK && !signal.aborted) screen.line(['red', saved.message]);
  }
  return false;
}
