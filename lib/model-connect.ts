/** Turns settings into a model that is ready to be called. */
import { tariffOf } from './config-prices.ts';
import type { Provider } from './config-providers.ts';
import type { Model, ModelFailureKind, ModelProgress } from './core-model.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, listed, suggestion } from './core-text.ts';
import { addressOf } from './model-address.ts';
import { billingNotice, billsAccount, meteringOf, withKnownLimits } from './model-billing.ts';
import { type Catalogue, cachedModels, fetchCatalogue, findListed, type Listed, NO_LIST } from './model-catalogue.ts';
import { type ChainEntry, ModelChain } from './model-chain.ts';
import { chatWire } from './model-chat.ts';
import { type Choice, chooseModel, type ModelSettings } from './model-choice.ts';
import { type Clock, REAL_CLOCK } from './model-clock.ts';
import { mainModelId, retirementOf } from './model-default.ts';
import { EffortChoice, modelWithEffort, wireWithEffort } from './model-effort.ts';
import { outlast, patientModel } from './model-outage.ts';
import { describeModel, notLocalMessage, SERVERS, withRemoteHosts } from './model-server.ts';
import { wireWithToolsInText } from './model-tools-in-text.ts';
import { ASSUMED_REPLY_LIMIT } from './model-window.ts';
import { type Endpoint, isRouted, type Wire } from './model-wire.ts';
import { isLoopback } from './sys-proxy.ts';

export type { ModelSettings };

/** How connecting talks to the user. */
export interface ConnectIo {
  signal: AbortSignal;
  notice(text: string): void;
  /** One transient line. */
  progress(text: string): void;
  /** True under --yes; false with no terminal. */
  confirm(question: string): Promise<boolean>;
  /** What the pauses between retries go by, if not the real time. */
  clock?: Clock | undefined;
}

export interface Connection {
  model: Model;
  /** The model on the same server that looks at pictures, if there is one. */
  visionModel: Model | undefined;
  /** The name of the provider. */
  provider: string;
  baseUrl: string;
  /** The hosts that a router was told to prefer. */
  pin: string[];
  /** The model has no fallback. */
  alone: boolean;
  /** Somebody else runs the server, so the list of tools must not change: its prompt cache and signed thinking rest on it. */
  hosted: boolean;
  /** What the server lists, which may be nothing. */
  models: readonly Listed[];
  /** Whether the main model is expected to take pictures. */
  sees: boolean;
  /** Another model on the same server, with no fallbacks. Closing that connection does nothing. */
  another(id: string, signal?: AbortSignal): Promise<Result<Connection, ConnectFailure>>;
  /** Stops the server and waits for its end, if one was started for this connection. */
  close(): Promise<void>;
}

type ConnectFailure = 'setup' | 'usage' | ModelFailureKind;
type WireFactory = (endpoint: Endpoint, model: string) => Wire;

interface ReachedServer {
  endpoint: Endpoint;
  catalogue: Catalogue;
  /** Present for a server that we started. */
  close?(): Promise<void>;
}

/** What every connection to one server shares. */
interface Server {
  endpoint: Endpoint;
  catalogue: Catalogue;
  settings: ModelSettings;
  io: ConnectIo;
  createWire: WireFactory;
  /** The model that the server and the pinned hosts were chosen for. They may not serve another. */
  chosenFor: string;
}

/** The list is a convenience when the model is named, and worth a longer wait when it is to name the model. */
const LIST_MS = { named: 1500, unnamed: 4000 };
/** For a server that lists nothing. One that serves a single model takes any name. */
const ANY_MODEL = 'default';
/** A window below this many tokens gets a warning. */
const SMALL_WINDOW = 8192;
/** So does a model that ends within this many days. */
const RETIREMENT_DAYS = 30;

async function closeNothing(): Promise<void> {}

async function reachLocal(
  model: string | undefined,
  settings: ModelSettings,
  io: ConnectIo,
): Promise<Result<ReachedServer, ConnectFailure>> {
  const { findLocal } = await import('./model-local.ts');
  const found = await findLocal(settings, model, io.signal);
  if (!found.ok) return found;
  if ('endpoint' in found.value) return ok(found.value);
  if (io.signal.aborted) return fail('aborted', 'Interrupted.');
  const { startLlama } = await import('./model-llama.ts');
  return startLlama(found.value, settings, io);
}

async function reachServer(
  { endpoint, model, isDefault }: Choice,
  settings: ModelSettings,
  io: ConnectIo,
): Promise<Result<ReachedServer, ConnectFailure>> {
  if (!endpoint) return reachLocal(model, settings, io);
  if (billsAccount(endpoint)) io.notice(billingNotice(endpoint));
  const { modelList } = endpoint.providerRow;
  if (modelList === 'none') return ok({ endpoint, catalogue: NO_LIST });
  if (modelList === 'cached') {
    const models = await cachedModels(endpoint, model, LIST_MS.unnamed, io.signal);
    return ok({ endpoint, catalogue: { ...NO_LIST, models } });
  }
  const limitMs = Math.min(settings.silenceMs, isDefault ? LIST_MS.unnamed : LIST_MS.named);
  const list = await fetchCatalogue(endpoint, limitMs, io.signal);
  if (list.ok && list.value.kind === 'ollama') {
    const models = await withRemoteHosts(list.value, { endpoint, signal: io.signal });
    return ok({ endpoint, catalogue: { ...list.value, models } });
  }
  if (list.ok) return ok({ endpoint, catalogue: list.value });
  const cannotGoOn = list.kind === 'blocked' || (list.kind === 'unreachable' && !model);
  return cannotGoOn ? fail('unreachable', list.message) : ok({ endpoint, catalogue: NO_LIST });
}

function reachPatiently(choice: Choice, settings: ModelSettings, io: ConnectIo): ReturnType<typeof reachServer> {
  const reach = () => reachServer(choice, settings, io);
  const passes = (kind: string): boolean => kind === 'unreachable' && (settings.outage?.hasAnswered() ?? false);
  const onProgress = (progress: ModelProgress): void => {
    if (progress.type === 'notice') io.notice(progress.text);
  };
  return outlast(reach, passes, io.clock ?? REAL_CLOCK, { onProgress, signal: io.signal });
}

async function loadWire(wire: Provider['wire']): Promise<WireFactory> {
  switch (wire) {
    case 'chat':
      return chatWire;
    case 'messages': {
      const { messagesWire } = await import('./model-messages.ts');
      return messagesWire;
    }
    case 'responses': {
      const { responsesWire } = await import('./model-responses.ts');
      return responsesWire;
    }
  }
}

function warningsAbout(model: Listed, { catalogue, endpoint, settings }: Server): string[] {
  const { id, window, remoteHost } = model;
  const { title } = endpoint.providerRow;
  const { kind, models } = catalogue;
  const warnings: string[] = [];
  const { warning } = meteringOf(model, endpoint, settings.config.prices);
  if (warning) warnings.push(warning);
  const retirement = retirementOf(model, RETIREMENT_DAYS);
  if (retirement) warnings.push(`${retirement}. Name another with --model.`);
  if (remoteHost) warnings.push(`${id} runs at ${remoteHost}, so your work leaves this machine.`);
  // A router's list is complete, where another server may answer to ids that it does not list.
  if (isRouted(endpoint) && models && !findListed(models, id)) {
    const ids = models.map((each) => each.id);
    warnings.push(`${title} does not list ${id}.${suggestion(id, ids)}`);
  }
  if (model.tools === false) {
    warnings.push(
      `${id} is not made for tool calls. They are described to it in text, which a small model may not follow.`,
    );
  }
  if (window && window < SMALL_WINDOW) {
    warnings.push(`${id} has a window of only ${formatCount(window)} tokens. ${SERVERS[kind].windowFix}`);
  }
  return warnings;
}

/** A model whose server does not say is assumed to take them, until it refuses one. */
function takesPictures(model: Listed): boolean {
  return model.sees ?? true;
}

/** The server's endpoint, with the pin only for the model that it was meant for. A strict one holds for all. */
function endpointFor(id: string, { endpoint, chosenFor }: Server): Endpoint {
  return id === chosenFor || endpoint.strictPin ? endpoint : { ...endpoint, pin: [] };
}

function chainOf(models: Listed[], endpoint: Endpoint, { catalogue, settings, io, createWire }: Server): Model {
  const { prices } = settings.config;
  const efforts = new Map<string, EffortChoice>();
  const entries = models.map((model): ChainEntry => {
    const { window, replyLimit } = withKnownLimits(model, endpoint);
    const effort = new EffortChoice();
    efforts.set(model.id, effort);
    const wire = createWire(endpoint, model.id);
    return {
      id: model.id,
      wire: wireWithEffort(model.tools === false ? wireWithToolsInText(wire) : wire, effort),
      price: meteringOf(model, endpoint, prices).price,
      tariff: tariffOf(prices, model.id),
      window,
      replyLimit: replyLimit ?? (settings.setsMaxTokens ? undefined : ASSUMED_REPLY_LIMIT),
      sees: takesPictures(model),
    };
  });
  const { kind } = catalogue;
  const windowIsFixed = endpoint.providerRow.address !== undefined && kind === 'other';
  const chain = new ModelChain({
    endpoint,
    entries,
    clock: io.clock ?? REAL_CLOCK,
    silenceMs: settings.silenceMs,
    windowFix: windowIsFixed ? 'Use a model with a larger window.' : SERVERS[kind].windowFix,
    truncates: SERVERS[kind].truncates ?? false,
  });
  const { outage } = settings;
  return modelWithEffort(outage ? patientModel(chain, outage, io.clock ?? REAL_CLOCK) : chain, efforts);
}

function visionModelOf(main: Listed, endpoint: Endpoint, server: Server): Model | undefined {
  const { settings, catalogue } = server;
  const usual = takesPictures(main) ? main.id : endpoint.providerRow.defaultModels?.vision;
  const id = settings.env.ACUVO_VISION_MODEL?.trim() || usual;
  if (!id || settings.refusal?.(id)) return undefined;
  if (id === main.id) return chainOf([main], endpoint, server);
  if (endpoint.providerRow.access === 'found' && !findListed(catalogue.models, id)) return undefined;
  return chainOf([{ ...findListed(catalogue.models, id), id }], endpointFor(id, server), server);
}

async function openConnection(
  server: Server,
  mainId: string,
  fallbacks: string[],
  signal: AbortSignal,
): Promise<Result<Connection, ConnectFailure>> {
  const { catalogue, settings, io } = server;
  const { kind, models } = catalogue;
  const endpoint = endpointFor(mainId, server);
  const isLocal = endpoint.providerRow.access === 'found';
  const refusal = settings.refusal?.(mainId);
  if (refusal) return fail('setup', refusal);
  // A local server answers only for the models that it has, whichever fallbacks are set.
  const isServed = (id: string): boolean => !isLocal || findListed(models, id) !== undefined;
  if (mainId !== server.chosenFor && !isServed(mainId)) {
    const served = listed((models ?? []).map(({ id }) => id));
    return fail('unknown-model', `${endpoint.base.host} does not have ${mainId}. It has ${served}.`);
  }

  async function describe(id: string): Promise<Listed> {
    const onStart = (): void => io.progress(`Loading ${id}`);
    const load = id === mainId ? { limitMs: settings.silenceMs, onStart } : undefined;
    const described = await describeModel(kind, findListed(models, id) ?? { id }, { endpoint, signal, load });
    // A local server gets its own spelling of the id. Elsewhere the user's may hold a routing suffix.
    return isLocal ? described : { ...described, id };
  }
  const ids = new Set([mainId, ...fallbacks.filter((id) => !settings.refusal?.(id) && isServed(id))]);
  const described = await Promise.all([...ids].map(describe));
  if (signal.aborted) return fail('aborted', 'Interrupted.');
  if (isLocal && described[0]?.remoteHost) return fail('setup', notLocalMessage(mainId, endpoint));
  const chain = described.filter(({ remoteHost }) => !(isLocal && remoteHost));

  const main = chain[0] as Listed;
  if (isLocal) io.notice(`Using ${main.id} on ${SERVERS[kind].name} at ${endpoint.base.host}.`);
  for (const text of warningsAbout(main, server)) io.notice(text);
  for (const fallback of chain.slice(1)) {
    const { warning } = meteringOf(fallback, endpoint, settings.config.prices);
    if (warning) io.notice(warning);
  }
  return ok({
    model: chainOf(chain, endpoint, server),
    visionModel: visionModelOf(main, endpoint, server),
    provider: endpoint.providerRow.name,
    baseUrl: addressOf(endpoint.base),
    pin: endpoint.pin,
    alone: chain.length === 1,
    hosted: endpoint.providerRow.address !== undefined || (!isLocal && !isLoopback(endpoint.base)),
    models: models ?? [],
    sees: takesPictures(main),
    another: (id, laterSignal = signal) => openConnection(server, id, [], laterSignal),
    close: closeNothing,
  });
}

export async function connectModel(
  settings: ModelSettings,
  io: ConnectIo,
): Promise<Result<Connection, ConnectFailure>> {
  const choice = chooseModel(settings);
  if (!choice.ok) return fail(choice.kind === 'none' ? 'setup' : choice.kind, choice.message);
  const { model, fallbacks, notices } = choice.value;
  for (const text of notices) io.notice(text);
  const refusal = model && settings.refusal?.(model);
  if (refusal) return fail('setup', refusal);

  const reached = await reachPatiently(choice.value, settings, io);
  if (!reached.ok) return io.signal.aborted ? fail('aborted', 'Interrupted.') : reached;
  const { endpoint, catalogue, close = closeNothing } = reached.value;
  const mainId = mainModelId(choice.value, catalogue.models) ?? ANY_MODEL;
  if (model && mainId !== model) io.notice(`${endpoint.base.host} does not offer ${model}, so ${mainId} is used.`);
  const createWire = await loadWire(endpoint.providerRow.wire);
  const server: Server = { endpoint, catalogue, settings, io, createWire, chosenFor: mainId };
  const opened = await openConnection(server, mainId, fallbacks, io.signal);
  if (opened.ok) return ok({ ...opened.value, close });
  await close();
  return opened;
}
