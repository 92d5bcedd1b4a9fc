/** The model lines of `--doctor`. They spend nothing, and start or load nothing. */
import { DEFAULT_PROVIDERS } from './config-providers.ts';
import { type DoctorCheck, doctorLine } from './core-doctor.ts';
import { dig, textOf } from './core-json.ts';
import { formatCount, oneLine, suggestion } from './core-text.ts';
import { withKnownLimits } from './model-billing.ts';
import { type Catalogue, fetchCatalogue, findListed, NO_LIST } from './model-catalogue.ts';
import { type Choice, chooseModel, keyOffer, type ModelSettings } from './model-choice.ts';
import { mainModelId, retirementOf } from './model-default.ts';
import { creditFix, keyFix } from './model-failure.ts';
import { findLocal } from './model-local.ts';
import { describeModel, SERVERS } from './model-server.ts';
import { ASSUMED_WINDOW } from './model-window.ts';
import { accountHeaderFix, amount, type Endpoint, endpointUrl, requestHeaders } from './model-wire.ts';
import { requestJson } from './sys-http.ts';

const CHECK_MS = 8000;
/** Some lists give every model a last day, however far off. */
const RETIREMENT_DAYS = 366;
const GO_ONLINE = 'Run --doctor without --offline.';
const CHECK_ADDRESS = 'Check the address, the network and any proxy.';

/** The id of the line for the model at this place in the chain. */
const chainLineId = (place: number): string => (place === 0 ? 'model' : `fallback-${place}`);

const isKeyRefused = (status: number): boolean => status === 401 || status === 403;

function get(endpoint: Endpoint, path: string, signal: AbortSignal): ReturnType<typeof requestJson> {
  const url = endpointUrl(endpoint, path);
  return requestJson({ url, env: endpoint.env, headers: requestHeaders(endpoint), signal, silenceMs: CHECK_MS });
}

/** The key check `balance`: whether the key is accepted, and how much it may still spend. */
export async function balanceLine(endpoint: Endpoint, signal: AbortSignal): Promise<DoctorCheck> {
  const { providerRow, keyName } = endpoint;
  // Only some keys may read the account's balance; the rest are refused, which says nothing about the key.
  const [key, credits] = await Promise.all([get(endpoint, 'key', signal), get(endpoint, 'credits', signal)]);
  if (!key.ok) return doctorLine('key', 'broken', key.message, CHECK_ADDRESS);
  const { status, json } = key.value;
  if (isKeyRefused(status))
    return doctorLine('key', 'broken', `${providerRow.title} refuses ${keyName}`, keyFix(endpoint));
  if (status !== 200 || !dig(json, 'data')) {
    return doctorLine('key', 'dark', `${keyName} could not be checked: the answer was ${status}`, 'Try again later.');
  }
  const account = credits.ok ? dig(credits.value.json, 'data') : undefined;
  const balance = Number(dig(account, 'total_credits')) - Number(dig(account, 'total_usage'));
  const keyLimit = dig(json, 'data', 'limit_remaining');
  const limits = [keyLimit, balance].filter((usd): usd is number => Number.isFinite(usd));
  if (limits.length === 0) {
    const used = (amount(dig(json, 'data', 'usage')) ?? 0).toFixed(2);
    return doctorLine('key', 'live', `${keyName} authenticates; $${used} used, no limit on the key, balance unknown`);
  }
  const left = Math.min(...limits);
  if (left <= 0)
    return doctorLine('key', 'broken', `${keyName} authenticates, but has nothing left`, creditFix(endpoint));
  return doctorLine('key', 'live', `${keyName} authenticates; $${left.toFixed(2)} left`);
}

/** The key check `engines`: whether the account's token is accepted, and on which plan. */
async function accountLine(endpoint: Endpoint, signal: AbortSignal): Promise<DoctorCheck> {
  const { base, keyName } = endpoint;
  const answer = await get(endpoint, 'engines', signal);
  if (!answer.ok) return doctorLine('account', 'broken', answer.message, CHECK_ADDRESS);
  const { status, json } = answer.value;
  const token = `the token in ${keyName}`;
  if (isKeyRefused(status)) return doctorLine('account', 'broken', `${base.host} refuses ${token}`, keyFix(endpoint));
  if (status !== 200 || !dig(json, 'engines')) {
    return doctorLine('account', 'dark', `${token} could not be checked: the answer was ${status}`, 'Try again later.');
  }
  const plan = oneLine(textOf(dig(json, 'tier')), 40);
  return doctorLine('account', 'live', `${base.host} accepts ${token}${plan && `; plan ${plan}`}`);
}

/** `undefined` where the list of models is the only check of a key. */
async function keyLine(endpoint: Endpoint, signal: AbortSignal): Promise<DoctorCheck | undefined> {
  const { keyCheck } = endpoint.providerRow;
  if (keyCheck === 'balance') return balanceLine(endpoint, signal);
  if (keyCheck === 'engines') return accountLine(endpoint, signal);
  return undefined;
}

/** What the answer to a request for the list of models says about the server and the key. */
export function serverLine(endpoint: Endpoint, { status, kind, models, reason = '' }: Catalogue): DoctorCheck {
  const { base, key, keyName } = endpoint;
  const accountFix = accountHeaderFix(endpoint, reason);
  if (accountFix) return doctorLine('key', 'broken', `${base.host} wants to know who pays for ${keyName}`, accountFix);
  // Gemini refuses a key with a 400.
  if (isKeyRefused(status) || (status === 400 && /api.key/i.test(reason))) {
    return doctorLine('key', 'broken', `${base.host} ${key ? `refuses ${keyName}` : 'wants a key'}`, keyFix(endpoint));
  }
  if (models) {
    return doctorLine(
      'server',
      'live',
      `${SERVERS[kind].name} at ${base.host} answers${key ? ` with ${keyName}` : ''}`,
    );
  }
  const mayStillWork = status < 300 || status === 404 || status === 405;
  const detail = `${base.host} answers ${status} with no list of models`;
  return doctorLine('server', mayStillWork ? 'dark' : 'broken', detail, 'Check the base URL; most end in /v1.');
}

function modelLines(
  choice: Choice,
  endpoint: Endpoint,
  { kind, models }: Catalogue,
  signal: AbortSignal,
): Promise<DoctorCheck[]> {
  async function modelLine(id: string | undefined, place: number): Promise<DoctorCheck> {
    const lineId = chainLineId(place);
    if (!id) return doctorLine(lineId, 'dark', 'none is named or listed', 'Name one with --model.');
    if (!models?.length) {
      return doctorLine(lineId, 'dark', `${id}: there is no list to check it against`, 'Try it with a task.');
    }
    const setting = place === 0 ? '--model' : 'ACUVO_FALLBACK_MODELS';
    // A fallback that the user never chose is not the user's to mend.
    const faultState = place > 0 && endpoint.env.ACUVO_FALLBACK_MODELS === undefined ? 'dark' : 'broken';
    const listed = findListed(models, id);
    if (!listed) {
      const ids = models.map((model) => model.id);
      const fix = `Set ${setting} to a listed model.${suggestion(id, ids)}`;
      return doctorLine(lineId, faultState, `${id} is not listed`, fix);
    }
    const retirement = retirementOf(listed, RETIREMENT_DAYS);
    const state = listed.lifecycle === 'retired' ? faultState : 'dark';
    if (retirement) return doctorLine(lineId, state, retirement, `Set ${setting} to a newer model.`);
    const { tools, window } = await describeModel(kind, withKnownLimits(listed, endpoint), { endpoint, signal });
    if (tools === false) {
      return doctorLine(lineId, faultState, `${id} is not made for tool calls`, `Set ${setting} to a model that is.`);
    }
    const size = window
      ? `${formatCount(window)}-token window`
      : `window not stated (${formatCount(ASSUMED_WINDOW)} assumed)`;
    return doctorLine(lineId, 'live', `${id}: listed, ${tools ? 'calls tools, ' : ''}${size}`);
  }
  const chain = [mainModelId(choice, models), ...choice.fallbacks];
  return Promise.all(chain.map(modelLine));
}

async function localLines(choice: Choice, settings: ModelSettings, signal: AbortSignal): Promise<DoctorCheck[]> {
  const found = await findLocal(settings, choice.model, signal);
  if (!found.ok) {
    const fixOnOneLine = found.message.replace(/:\n +/, ': ').replace(/\n +/g, '. ');
    return [doctorLine('server', 'broken', 'no local model is ready', fixOnOneLine)];
  }
  if ('program' in found.value) {
    const { program, model } = found.value;
    return [doctorLine('server', 'live', `none is running; ${program} will be started with ${model}`)];
  }
  const { endpoint, catalogue } = found.value;
  const chain = await modelLines(choice, endpoint, catalogue, signal);
  return [serverLine(endpoint, catalogue), ...chain];
}

async function remoteLines(choice: Choice, endpoint: Endpoint, signal: AbortSignal): Promise<DoctorCheck[]> {
  const hasList = endpoint.providerRow.modelList !== 'none';
  const [key, list] = await Promise.all([
    keyLine(endpoint, signal),
    hasList ? fetchCatalogue(endpoint, CHECK_MS, signal) : undefined,
  ]);
  if (list?.ok === false) {
    const server = doctorLine('server', 'broken', list.message, CHECK_ADDRESS);
    return key && key.detail !== server.detail ? [key, server] : [server];
  }
  const first = key ?? (list && serverLine(endpoint, list.value));
  const chain = await modelLines(choice, endpoint, list?.value ?? NO_LIST, signal);
  return first ? [first, ...chain] : chain;
}

function offlineLines({ endpoint, model, fallbacks }: Choice): DoctorCheck[] {
  const first = endpoint?.key
    ? doctorLine('key', 'dark', `${endpoint.keyName} is set for ${endpoint.base.host}; not checked`, GO_ONLINE)
    : doctorLine('server', 'dark', `${endpoint?.base.host ?? 'local'}; not checked`, GO_ONLINE);
  const ids = [model ?? "the server's first", ...fallbacks];
  return [first, ...ids.map((id, place) => doctorLine(chainLineId(place), 'dark', `${id}; not checked`, GO_ONLINE))];
}

function noModelLine({ env }: ModelSettings): DoctorCheck {
  const offer = keyOffer(env);
  if (offer) return doctorLine('model', 'dark', 'none is set up', offer);
  const keyed = DEFAULT_PROVIDERS.filter((provider) => provider.access !== 'account');
  const variables = keyed.map((provider) => provider.keyVariable).join(' or ');
  return doctorLine(
    'model',
    'dark',
    'none is set up',
    `Run --login, set ${variables}, or pass --local or --base-url URL.`,
  );
}

export async function modelChecks(
  settings: ModelSettings,
  offline: boolean,
  signal: AbortSignal,
): Promise<DoctorCheck[]> {
  const chosen = chooseModel(settings);
  if (!chosen.ok && chosen.kind === 'none') return [noModelLine(settings)];
  if (!chosen.ok) return [doctorLine('model', 'broken', 'the settings cannot be used', chosen.message)];
  const choice = chosen.value;
  if (offline) return offlineLines(choice);
  return choice.endpoint ? remoteLines(choice, choice.endpoint, signal) : localLines(choice, settings, signal);
}
