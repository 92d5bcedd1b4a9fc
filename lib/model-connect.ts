/** Turns settings into a model that is ready to be called. */
import { tariffOf } from './config-prices.ts';
import type { Model, ModelFailureKind, Price } from './core-model.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, listed, nearest } from './core-text.ts';
import {
  type Catalogue,
  cachedModels,
  fetchCatalogue,
  findListed,
  firstChatModel,
  type Listed,
  NO_LIST,
} from './model-catalogue.ts';
import { ModelChain } from './model-chain.ts';
import { chatWire } from './model-chat.ts';
import { addressOf, type Choice, chooseModel, type ModelSettings } from './model-choice.ts';
import type { ConnectIo } from './model-llama.ts';
import { DEFAULT_MODEL, DEFAULT_MODEL_PRICE, FREE, VISION_MODEL } from './model-price.ts';
import { describeModel, SERVERS } from './model-server.ts';
import { type Endpoint, isNative, isRouted, type Wire } from './model-wire.ts';
import { isLoopback } from './sys-proxy.ts';

export type { ConnectIo, ModelSettings };

export interface Connection {
  model: Model;
  /** The model on the same server that looks at pictures, if there is one. */
  visionModel: Model | undefined;
  provider: Endpoint['provider'];
  baseUrl: string;
  pin: string[];
  /** What the server lists, which may be nothing. */
  models: readonly Listed[];
  /** Whether the main model takes pictures. One that does not say is taken to, until it refuses one. */
  sees: boolean;
  /** Another model on the same server, with no fallbacks. Closing that connection does nothing. */
  another(id: string, signal?: AbortSignal): Promise<Result<Connection, ConnectFailure>>;
  /** Stops the server, if one was started for this connection. */
  close(): Promise<void>;
}

type ConnectFailure = 'setup' | 'usage' | ModelFailureKind;
type Reached = Result<{ endpoint: Endpoint; catalogue: Catalogue; close?: () => Promise<void> }, ConnectFailure>;

/** What every connection to one server shares. */
interface Server {
  endpoint: Endpoint;
  catalogue: Catalogue;
  settings: ModelSettings;
  io: ConnectIo;
  wire(endpoint: Endpoint, model: string): Wire;
  /** The model that the pinned hosts were chosen for. They may not serve another. */
  pinnedFor: string;
}

/** The list is a convenience when the model is named, and worth a longer wait when it is to name the model. */
const LIST_MS = { named: 1500, unnamed: 4000 };
/** For a server that lists nothing. One that serves a single model takes any name. */
const ANY_MODEL = 'default';
const CRAMPED_WINDOW = 8192;

async function reach({ endpoint, model }: Choice, settings: ModelSettings, io: ConnectIo): Promise<Reached> {
  if (!endpoint) {
    const found = await (await import('./model-local.ts')).findLocal(settings, model, io.signal);
    if (!found.ok) return found;
    if ('endpoint' in found.value) return ok(found.value);
    if (io.signal.aborted) return fail('aborted', 'Interrupted.');
    return (await import('./model-llama.ts')).startLlama(found.value, settings, io);
  }
  if (endpoint.provider === 'acuvo') {
    io.notice(`This run bills the Acuvo account of ${endpoint.keyName}.`);
    return ok({ endpoint, catalogue: NO_LIST });
  }
  if (endpoint.provider === 'openrouter') {
    io.notice(`This run bills the OpenRouter account of ${endpoint.keyName}.`);
    const models = await cachedModels(endpoint, model, LIST_MS.unnamed, io.signal);
    return ok({ endpoint, catalogue: { ...NO_LIST, models } });
  }
  if (isNative(endpoint) && endpoint.key) io.notice(`This run bills the account of ${endpoint.keyName}.`);
  const limitMs = Math.min(settings.silenceMs, model ? LIST_MS.named : LIST_MS.unnamed);
  const list = await fetchCatalogue(endpoint, limitMs, io.signal);
  if (list.ok) return ok({ endpoint, catalogue: list.value });
  const hopeless = list.kind === 'blocked' || (list.kind === 'unreachable' && !model);
  return hopeless ? fail('unreachable', list.message) : ok({ endpoint, catalogue: NO_LIST });
}

async function wireOf({ provider }: Endpoint): Promise<Server['wire']> {
  if (provider === 'anthropic') return (await import('./model-messages.ts')).messagesWire;
  return provider === 'openai' ? (await import('./model-responses.ts')).responsesWire : chatWire;
}

function priceOf({ id, price }: Listed, endpoint: Endpoint): Price | null {
  // A gateway to OpenRouter or to a maker bills the account even when it runs on this machine.
  if (isRouted(endpoint)) return price ?? (id === DEFAULT_MODEL ? DEFAULT_MODEL_PRICE : null);
  if (isNative(endpoint) && endpoint.key) return price ?? null;
  return endpoint.provider === 'local' || isLoopback(endpoint.base) ? FREE : (price ?? null);
}

function warnings(model: Listed, { catalogue: { kind, models }, endpoint, settings }: Server): string[] {
  const found: string[] = [];
  if (isNative(endpoint) && !priceOf(model, endpoint) && !tariffOf(settings.config.prices, model.id))
    found.push(
      `${model.id} has no entry under "prices" in your config, so its cost is an estimate and may be far too low.`,
    );
  if (endpoint.provider === 'openrouter' && models && !findListed(models, model.id)) {
    found.push(
      `OpenRouter does not list ${model.id}. The nearest is ${nearest(
        model.id,
        models.map(({ id }) => id),
      )}.`,
    );
  }
  if (model.tools === false)
    found.push(`${model.id} is not made for tool calls, so it may not be able to edit or run anything.`);
  if (model.window && model.window < CRAMPED_WINDOW) {
    found.push(`${model.id} has a window of only ${formatCount(model.window)} tokens. ${SERVERS[kind].windowFix}`);
  }
  return found;
}

const sees = (model: Listed): boolean => model.sees ?? model.id !== DEFAULT_MODEL;

function endpointFor(id: string, { endpoint, pinnedFor }: Server): Endpoint {
  return id === pinnedFor ? endpoint : { ...endpoint, pin: [], strictPin: false };
}

function chainOf(chain: Listed[], endpoint: Endpoint, { catalogue: { kind }, settings, wire }: Server): Model {
  const entries = chain.map((listed) => ({
    id: listed.id,
    wire: wire(endpoint, listed.id),
    price: tariffOf(settings.config.prices, listed.id) ?? priceOf(listed, endpoint),
    tariff: tariffOf(settings.config.prices, listed.id),
    window: listed.window,
    replyLimit: listed.replyLimit,
    sees: sees(listed),
  }));
  const hosted = isRouted(endpoint) || (isNative(endpoint) && kind === 'other');
  const windowFix = hosted ? 'Use a model with a larger window.' : SERVERS[kind].windowFix;
  return new ModelChain({ endpoint, entries, silenceMs: settings.silenceMs, windowFix, truncates: kind === 'ollama' });
}

function visionModelOf(main: Listed, endpoint: Endpoint, server: Server): Model | undefined {
  const { settings, catalogue } = server;
  const standIn = isRouted(endpoint) ? VISION_MODEL : undefined;
  const id = settings.env.ACUVO_VISION_MODEL?.trim() || (sees(main) ? main.id : standIn);
  if (!id || settings.refusal?.(id)) return undefined;
  return id === main.id
    ? chainOf([main], endpoint, server)
    : chainOf([{ ...findListed(catalogue.models, id), id }], endpointFor(id, server), server);
}

async function open(
  server: Server,
  first: string,
  fallbacks: string[],
  signal: AbortSignal,
): Promise<Result<Connection, ConnectFailure>> {
  const { catalogue, settings, io } = server;
  const { kind, models } = catalogue;
  const endpoint = endpointFor(first, server);
  const local = endpoint.provider === 'local';
  const refusal = settings.refusal?.(first);
  if (refusal) return fail('setup', refusal);
  // A local server can answer only for what it has, whatever the fallbacks for other days say.
  const usable = (id: string): boolean => !local || findListed(models, id) !== undefined;
  if (first !== server.pinnedFor && !usable(first)) {
    const has = listed((models ?? []).map(({ id }) => id));
    return fail('unknown-model', `${endpoint.base.host} does not have ${first}. It has ${has}.`);
  }
  const ids = new Set([first, ...fallbacks.filter((id) => !settings.refusal?.(id) && usable(id))]);
  const chain = await Promise.all(
    [...ids].map(async (id, at) => {
      const load = at > 0 ? undefined : { limitMs: settings.silenceMs, onStart: () => io.progress(`Loading ${id}`) };
      const described = await describeModel(kind, findListed(models, id) ?? { id }, { endpoint, signal, load });
      return local ? described : { ...described, id };
    }),
  );
  if (signal.aborted) return fail('aborted', 'Interrupted.');
  const main = chain[0] as Listed;
  if (local) io.notice(`Using ${main.id} on ${SERVERS[kind].name} at ${endpoint.base.host}.`);
  for (const text of warnings(main, server)) io.notice(text);
  return ok({
    model: chainOf(chain, endpoint, server),
    visionModel: visionModelOf(main, endpoint, server),
    provider: endpoint.provider,
    baseUrl: addressOf(endpoint),
    pin: endpoint.pin,
    models: models ?? [],
    sees: sees(main),
    another: (id, later = signal) => open(server, id, [], later),
    close: async () => {},
  });
}

export async function connectModel(
  settings: ModelSettings,
  io: ConnectIo,
): Promise<Result<Connection, ConnectFailure>> {
  const choice = chooseModel(settings);
  if (!choice.ok) return fail(choice.kind === 'none' ? 'setup' : choice.kind, choice.message);
  for (const text of choice.value.notices) io.notice(text);
  const named = choice.value.model && settings.refusal?.(choice.value.model);
  if (named) return fail('setup', named);
  const reached = await reach(choice.value, settings, io);
  if (!reached.ok) return io.signal.aborted ? fail('aborted', 'Interrupted.') : reached;
  const { endpoint, catalogue, close = async () => {} } = reached.value;
  const first = choice.value.model ?? firstChatModel(catalogue.models) ?? ANY_MODEL;
  const server = { endpoint, catalogue, settings, io, wire: await wireOf(endpoint), pinnedFor: first };
  const opened = await open(server, first, choice.value.fallbacks, io.signal);
  return opened.ok ? ok({ ...opened.value, close }) : close().then(() => opened);
}
