/** The model lines of `--doctor`. They spend nothing, and start or load nothing. */
import type { DoctorCheck } from './core-doctor.ts';
import { dig } from './core-json.ts';
import { formatCount, nearest, oneLine } from './core-text.ts';
import { type Catalogue, fetchCatalogue, findListed, firstChatModel, NO_LIST } from './model-catalogue.ts';
import { type Choice, chooseModel, type ModelSettings } from './model-choice.ts';
import { creditFix, keyFix } from './model-failure.ts';
import { findLocal } from './model-local.ts';
import { describeModel, SERVERS } from './model-server.ts';
import { ASSUMED_WINDOW } from './model-window.ts';
import { amount, bearer, type Endpoint, endpointUrl, textOf } from './model-wire.ts';
import { requestJson } from './sys-http.ts';

const CHECK_MS = 8000;
const GO_ONLINE = 'Run --doctor without --offline.';
const CHECK_ADDRESS = 'Check the address, the network and any proxy.';

function line(id: string, state: DoctorCheck['state'], detail: string, fix: string | null = null): DoctorCheck {
  return { id, label: id.replace('-', ' '), state, detail, fix };
}

const slot = (at: number): string => (at === 0 ? 'model' : `fallback-${at}`);

export async function openRouterKey(endpoint: Endpoint, signal: AbortSignal): Promise<DoctorCheck> {
  const { env, keyName } = endpoint;
  const get = (path: string) =>
    requestJson({ url: endpointUrl(endpoint, path), env, headers: bearer(endpoint), signal, silenceMs: CHECK_MS });
  // Only some keys may read the account's balance; the rest are refused, which says nothing about the key.
  const [key, credits] = await Promise.all([get('key'), get('credits')]);
  if (!key.ok) return line('key', 'broken', key.message, CHECK_ADDRESS);
  const { status, json } = key.value;
  if (status === 401 || status === 403) return line('key', 'broken', `OpenRouter refuses ${keyName}`, keyFix(endpoint));
  if (status !== 200 || !dig(json, 'data')) {
    return line('key', 'dark', `${keyName} could not be checked: the answer was ${status}`, 'Try again later.');
  }
  const account = credits.ok ? dig(credits.value.json, 'data') : undefined;
  const balance = Number(dig(account, 'total_credits')) - Number(dig(account, 'total_usage'));
  const limits = [dig(json, 'data', 'limit_remaining'), balance].filter((left): left is number =>
    Number.isFinite(left),
  );
  const left = Math.min(...limits);
  if (left <= 0) return line('key', 'broken', `${keyName} authenticates, but has nothing left`, creditFix(endpoint));
  const used = `$${(amount(dig(json, 'data', 'usage')) ?? 0).toFixed(2)} used, no limit on the key, balance unknown`;
  return line('key', 'live', `${keyName} authenticates; ${limits.length > 0 ? `$${left.toFixed(2)} left` : used}`);
}

async function accountLine(endpoint: Endpoint, signal: AbortSignal): Promise<DoctorCheck> {
  const { env, base, keyName } = endpoint;
  const url = endpointUrl(endpoint, 'engines');
  const answer = await requestJson({ url, env, headers: bearer(endpoint), signal, silenceMs: CHECK_MS });
  if (!answer.ok) return line('account', 'broken', answer.message, CHECK_ADDRESS);
  const { status, json } = answer.value;
  const token = `the token in ${keyName}`;
  if (status === 401 || status === 403)
    return line('account', 'broken', `${base.host} refuses ${token}`, keyFix(endpoint));
  if (status !== 200 || !dig(json, 'engines'))
    return line('account', 'dark', `${token} could not be checked: the answer was ${status}`, 'Try again later.');
  const plan = oneLine(textOf(dig(json, 'tier')), 40);
  return line('account', 'live', `${base.host} accepts ${token}${plan && `; plan ${plan}`}`);
}

function serverLine(endpoint: Endpoint, { status, kind, models }: Catalogue): DoctorCheck {
  const { base, key, keyName } = endpoint;
  if (status === 401 || status === 403) {
    return line('key', 'broken', `${base.host} ${key ? `refuses ${keyName}` : 'wants a key'}`, keyFix(endpoint));
  }
  if (models) {
    return line('server', 'live', `${SERVERS[kind].name} at ${base.host} answers${key ? ` with ${keyName}` : ''}`);
  }
  const detail = `${base.host} answers ${status} with no list of models`;
  return line(
    'server',
    status >= 300 && status !== 404 && status !== 405 ? 'broken' : 'dark',
    detail,
    'Check the base URL; most end in /v1.',
  );
}

function modelLines(
  choice: Choice,
  endpoint: Endpoint,
  { kind, models }: Catalogue,
  signal: AbortSignal,
): Promise<DoctorCheck[]> {
  const ids = [choice.model ?? firstChatModel(models), ...choice.fallbacks];
  const lines = ids.map(async (id, at) => {
    const setting = at === 0 ? '--model' : 'ACUVO_FALLBACK_MODELS';
    // A fallback that the user never chose is not the user's to mend.
    const bad = at > 0 && endpoint.env.ACUVO_FALLBACK_MODELS === undefined ? 'dark' : 'broken';
    if (!id) return line(slot(at), 'dark', 'none is named or listed', 'Name one with --model.');
    if (!models?.length)
      return line(slot(at), 'dark', `${id}: there is no list to check it against`, 'Try it with a task.');
    const listed = findListed(models, id);
    if (!listed) {
      const fix = `Set ${setting} to a listed model; the nearest is ${nearest(
        id,
        models.map((model) => model.id),
      )}.`;
      return line(slot(at), bad, `${id} is not listed`, fix);
    }
    const { tools, window } = await describeModel(kind, listed, { endpoint, signal });
    if (tools === false)
      return line(slot(at), bad, `${id} is not made for tool calls`, `Set ${setting} to a model that is.`);
    const size = window
      ? `${formatCount(window)}-token window`
      : `window not stated (${formatCount(ASSUMED_WINDOW)} assumed)`;
    return line(slot(at), 'live', `${id}: listed, ${tools ? 'calls tools, ' : ''}${size}`);
  });
  return Promise.all(lines);
}

async function localLines(choice: Choice, settings: ModelSettings, signal: AbortSignal): Promise<DoctorCheck[]> {
  const found = await findLocal(settings, choice.model, signal);
  if (!found.ok)
    return [
      line('server', 'broken', 'no local model is ready', found.message.replace(/:\n +/, ': ').replace(/\n +/g, '. ')),
    ];
  if ('program' in found.value) {
    return [
      line('server', 'live', `none is running; ${found.value.program} will be started with ${found.value.model}`),
    ];
  }
  const { endpoint, catalogue } = found.value;
  return [serverLine(endpoint, catalogue), ...(await modelLines(choice, endpoint, catalogue, signal))];
}

function offlineLines({ endpoint, model, fallbacks }: Choice): DoctorCheck[] {
  const first = endpoint?.key
    ? line('key', 'dark', `${endpoint.keyName} is set for ${endpoint.base.host}; not checked`, GO_ONLINE)
    : line('server', 'dark', `${endpoint?.base.host ?? 'local'}; not checked`, GO_ONLINE);
  const ids = [model ?? "the server's first", ...fallbacks];
  return [first, ...ids.map((id, at) => line(slot(at), 'dark', `${id}; not checked`, GO_ONLINE))];
}

export async function modelChecks(
  settings: ModelSettings,
  offline: boolean,
  signal: AbortSignal,
): Promise<DoctorCheck[]> {
  const chosen = chooseModel(settings);
  if (!chosen.ok) {
    if (chosen.kind !== 'none') return [line('model', 'broken', 'the settings cannot be used', chosen.message)];
    return [
      line(
        'model',
        'dark',
        'none is set up',
        'Run --login, set OPENROUTER_API_KEY, or pass --local or --base-url URL.',
      ),
    ];
  }
  const choice = chosen.value;
  const { endpoint } = choice;
  if (offline) return offlineLines(choice);
  if (!endpoint) return localLines(choice, settings, signal);
  if (endpoint.provider === 'acuvo')
    return [await accountLine(endpoint, signal), ...(await modelLines(choice, endpoint, NO_LIST, signal))];
  const [key, listed] = await Promise.all([
    endpoint.provider === 'openrouter' ? openRouterKey(endpoint, signal) : undefined,
    fetchCatalogue(endpoint, CHECK_MS, signal),
  ]);
  if (!listed.ok) {
    const server = line('server', 'broken', listed.message, CHECK_ADDRESS);
    return key && key.detail !== server.detail ? [key, server] : [server];
  }
  return [key ?? serverLine(endpoint, listed.value), ...(await modelLines(choice, endpoint, listed.value, signal))];
}
