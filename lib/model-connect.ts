/** Turns settings into a model that is ready to be called. */
import type { Model, ModelFailureKind, Price } from './core-model.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatCount, nearest } from './core-text.ts';
import {
  type Catalogue,
  cachedModels,
  fetchCatalogue,
  findListed,
  firstChatModel,
  type Listed,
  type ServerKind,
} from './model-catalogue.ts';
import { ModelChain } from './model-chain.ts';
import { chatWire } from './model-chat.ts';
import { addressOf, type Choice, chooseModel, type ModelSettings } from './model-choice.ts';
import type { ConnectIo } from './model-llama.ts';
import { DEFAULT_MODEL, DEFAULT_MODEL_PRICE, FREE, VISION_MODEL } from './model-price.ts';
import { describeModel, SERVERS } from './model-server.ts';
import type { Endpoint } from './model-wire.ts';
import { isLoopback } from './sys-proxy.ts';

export type { ConnectIo, ModelSettings };

export interface Connection {
  model: Model;
  /** The model on the same server that looks at pictures, if there is one. */
  eyes: Model | undefined;
  provider: Endpoint['provider'];
  baseUrl: string;
  pin: string[];
  /** Stops the server, if one was started for this connection. */
  close(): Promise<void>;
}

type ConnectFailure = 'setup' | 'usage' | ModelFailureKind;
type Reached = Result<{ endpoint: Endpoint; catalogue: Catalogue; close?: () => Promise<void> }, ConnectFailure>;

/** The list is a convenience when the model is named, and worth a longer wait when it is to name the model. */
const LIST_MS = { named: 1500, unnamed: 4000 };
/** For a server that lists nothing. One that serves a single model takes any name. */
const ANY_MODEL = 'default';
const CRAMPED_WINDOW = 8192;
const NO_LIST: Catalogue = { status: 0, kind: 'other', models: null };

async function reach({ endpoint, model }: Choice, settings: ModelSettings, io: ConnectIo): Promise<Reached> {
  if (!endpoint) {
    const found = await (await import('./model-local.ts')).findLocal(settings, model, io.signal);
    if (!found.ok) return found;
    if ('endpoint' in found.value) return ok(found.value);
    if (io.signal.aborted) return fail('aborted', 'Interrupted.');
    return (await import('./model-llama.ts')).startLlama(found.value, settings, io);
  }
  if (endpoint.provider === 'openrouter') {
    io.notice(`This run bills the OpenRouter account of ${endpoint.keyName}.`);
    const models = await cachedModels(endpoint, model, LIST_MS.unnamed, io.signal);
    return ok({ endpoint, catalogue: { ...NO_LIST, models } });
  }
  const listed = await fetchCatalogue(
    endpoint,
    Math.min(settings.silenceMs, model ? LIST_MS.named : LIST_MS.unnamed),
    io.signal,
  );
  if (listed.ok) return ok({ endpoint, catalogue: listed.value });
  const hopeless = listed.kind === 'blocked' || (listed.kind === 'unreachable' && !model);
  return hopeless ? fail('unreachable', listed.message) : ok({ endpoint, catalogue: NO_LIST });
}

function priceOf({ id, price }: Listed, endpoint: Endpoint): Price | null {
  // A gateway to OpenRouter bills the account even when it runs on this machine.
  if (endpoint.provider === 'openrouter') return price ?? (id === DEFAULT_MODEL ? DEFAULT_MODEL_PRICE : null);
  return endpoint.provider === 'local' || isLoopback(endpoint.base) ? FREE : (price ?? null);
}

function warnings(model: Listed, { kind, models }: Catalogue, endpoint: Endpoint): string[] {
  const found: string[] = [];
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

function chainOf(chain: Listed[], endpoint: Endpoint, kind: ServerKind, silenceMs: number): Model {
  const entries = chain.map((listed) => ({
    id: listed.id,
    wire: chatWire(endpoint, listed.id),
    price: priceOf(listed, endpoint),
    window: listed.window,
    replyLimit: listed.replyLimit,
  }));
  const windowFix = endpoint.provider === 'openrouter' ? 'Use a model with a larger window.' : SERVERS[kind].windowFix;
  return new ModelChain({ endpoint, entries, silenceMs, windowFix, truncates: kind === 'ollama' });
}

function eyesOf(main: Listed, { kind, models }: Catalogue, endpoint: Endpoint, settings: ModelSettings) {
  const standIn = endpoint.provider === 'openrouter' ? VISION_MODEL : undefined;
  const id = settings.env.ACUVO_VISION_MODEL?.trim() || ((main.sees ?? main.id !== DEFAULT_MODEL) ? main.id : standIn);
  if (!id || settings.refusal?.(id)) return undefined;
  // The pinned hosts were chosen for the run's own model, and may not serve another.
  return id === main.id
    ? chainOf([main], endpoint, kind, settings.silenceMs)
    : chainOf([{ ...findListed(models, id), id }], { ...endpoint, pin: [] }, kind, settings.silenceMs);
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
  const { kind, models } = catalogue;
  const local = endpoint.provider === 'local';
  const first = choice.value.model ?? firstChatModel(models) ?? ANY_MODEL;
  const refusal = settings.refusal?.(first);
  if (refusal) return close().then(() => fail('setup', refusal));
  // A local server can answer only for what it has, whatever the fallbacks for other days say.
  const ids = new Set([
    first,
    ...choice.value.fallbacks.filter((id) => !settings.refusal?.(id) && (!local || findListed(models, id))),
  ]);
  const chain = await Promise.all(
    [...ids].map(async (id, at) => {
      const load = at > 0 ? undefined : { limitMs: settings.silenceMs, onStart: () => io.progress(`Loading ${id}`) };
      const listed = await describeModel(kind, findListed(models, id) ?? { id }, { endpoint, signal: io.signal, load });
      return local ? listed : { ...listed, id };
    }),
  );
  if (io.signal.aborted) return close().then(() => fail('aborted', 'Interrupted.'));
  const main = chain[0] as Listed;
  if (local) io.notice(`Using ${main.id} on ${SERVERS[kind].name} at ${endpoint.base.host}.`);
  for (const text of warnings(main, catalogue, endpoint)) io.notice(text);
  const model = chainOf(chain, endpoint, kind, settings.silenceMs);
  const eyes = eyesOf(main, catalogue, endpoint, settings);
  const baseUrl = addressOf(endpoint);
  return ok({ model, eyes, provider: endpoint.provider, baseUrl, pin: endpoint.pin, close });
}
