/** The `Model` that the rest of the product sees: a chain of models, with a recovery for each kind of failure. */
import type { Tariff } from './config-prices.ts';
import type {
  Completion,
  Model,
  ModelFailureKind,
  ModelInfo,
  ModelProgress,
  ModelRequest,
  Price,
  Reply,
} from './core-model.ts';
import { fail } from './core-result.ts';
import { formatCount } from './core-text.ts';
import { type AttemptResult, attemptReply } from './model-attempt.ts';
import { type Clock, REAL_CLOCK } from './model-clock.ts';
import type { Fault } from './model-failure.ts';
import { blamesPictures, PictureFilter } from './model-pictures.ts';
import { pinRank } from './model-pin.ts';
import { ContextWindow } from './model-window.ts';
import type { Endpoint, Prompt, Wire } from './model-wire.ts';

export interface ChainEntry {
  id: string;
  wire: Wire;
  price: Price | null;
  /** The user's own prices, which make a cost exact. */
  tariff: Tariff | undefined;
  /** The context window in tokens, if the server stated it. */
  window: number | undefined;
  /** The longest reply in tokens, if the server stated it. */
  replyLimit: number | undefined;
  /** Whether it is expected to take pictures. */
  sees: boolean;
}

export interface ChainSpec {
  endpoint: Endpoint;
  /** The main model, then its fallbacks. */
  entries: readonly ChainEntry[];
  clock: Clock;
  /** How long the server may send nothing. */
  silenceMs: number;
  /** How to give this server a larger window. */
  windowFix: string;
  /** The server cuts an oversized prompt without a word, so it must not be sent one. */
  truncates: boolean;
}

/** An entry, with what has been learned about it. */
interface ModelState extends Omit<ChainEntry, 'window'> {
  window: ContextWindow;
  pictures: PictureFilter;
  /** By the chain's clock: when the server will take a request for this model again. */
  notBefore: number;
}

/** The arguments of one call to `complete`. */
interface CompletionCall {
  request: ModelRequest;
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

interface Recovery {
  /** On one model. */
  tries: number;
  /** The pause after the first try. Each later one is four times as long. */
  pauseMs?: number;
  /** Another model on the same server could do better. */
  fallBack: boolean;
}

const RECOVERY: Record<ModelFailureKind, Recovery> = {
  auth: { tries: 1, fallBack: false },
  credit: { tries: 1, fallBack: false },
  overflow: { tries: 1, fallBack: false },
  aborted: { tries: 1, fallBack: false },
  unreachable: { tries: 3, pauseMs: 300, fallBack: false },
  'unknown-model': { tries: 1, fallBack: true },
  rejected: { tries: 1, fallBack: true },
  'rate-limit': { tries: 3, pauseMs: 2000, fallBack: true },
  unavailable: { tries: 3, pauseMs: 500, fallBack: true },
  incomplete: { tries: 3, pauseMs: 250, fallBack: true },
  silence: { tries: 2, fallBack: true },
};
/** The longest `Retry-After` that is waited for: brief while another model could answer, longer when none can. */
const MAX_WAIT_MS = { withFallback: 15_000, alone: 120_000 };
/** How often one try may send its request again in a form that the server has just asked for. */
const MAX_ADJUSTMENTS = 6;

export const pause = REAL_CLOCK.pause;

const wholeSeconds = (ms: number): string => `${formatCount(Math.ceil(ms / 1000))} s`;

/** Up to a quarter is added at random, so that several runs do not all come back at once. */
function backOffMs({ pauseMs = 0 }: Recovery, tried: number): number {
  return pauseMs * 4 ** (tried - 1) * (1 + Math.random() / 4);
}

export class ModelChain implements Model {
  readonly #spec: ChainSpec;
  readonly #usedCallIds = new Set<string>();
  readonly #noticedTopics = new Set<string>();
  /** The model in use comes first. One that took over stays, because its cache is now the warm one. */
  #models: ModelState[];

  constructor(spec: ChainSpec) {
    this.#spec = spec;
    this.#models = spec.entries.map((entry) => ({
      ...entry,
      window: new ContextWindow(entry.window, entry.replyLimit),
      pictures: new PictureFilter(),
      notBefore: 0,
    }));
  }

  info(): ModelInfo {
    const { id, window, price } = this.#models[0] as ModelState;
    return { id, window: window.size, price };
  }

  async complete(
    request: ModelRequest,
    onProgress: CompletionCall['onProgress'],
    signal: AbortSignal,
  ): Promise<Completion> {
    const models = this.#models;
    const failures: Fault[] = [];
    for (const [index, model] of models.entries()) {
      const next = models[index + 1];
      if (index > 0) this.#models = [...models.slice(index), ...models.slice(0, index)];
      const maxWaitMs = next ? MAX_WAIT_MS.withFallback : MAX_WAIT_MS.alone;
      const result = await this.#askWithRetries(model, { request, onProgress, signal }, maxWaitMs);
      if (result.ok) return result;
      if (!RECOVERY[result.kind].fallBack || models.length === 1) return fail(result.kind, result.message);
      failures.push(fail(result.kind, `${model.id}: ${result.message}`));
      if (next) onProgress({ type: 'notice', text: `${model.id}: ${result.message} Falling back to ${next.id}.` });
    }
    this.#models = models;
    return fail((failures[0] as Fault).kind, failures.map(({ message }) => message).join('\n'));
  }

  async #askWithRetries(model: ModelState, call: CompletionCall, maxWaitMs: number): Promise<AttemptResult> {
    const { clock } = this.#spec;
    const waitLeft = (): number => model.notBefore - clock.now();
    const waitMessage = (): string => `The server asked for no requests for another ${wholeSeconds(waitLeft())}.`;
    if (waitLeft() > maxWaitMs) return fail('rate-limit', waitMessage());
    let announcedKind: ModelFailureKind | undefined;
    for (let tried = 1; ; tried++) {
      while (waitLeft() > 0 && !call.signal.aborted) await clock.pause(waitLeft(), call.signal);
      const result = await this.#ask(model, call);
      if (result.ok) return result;
      const recovery = RECOVERY[result.kind];
      const giveUp = tried >= recovery.tries || result.final;
      const waitMs = result.retryAfterMs ?? (giveUp ? 0 : backOffMs(recovery, tried));
      model.notBefore = clock.now() + waitMs;
      if (waitMs > maxWaitMs) return fail(result.kind, `${result.message} ${waitMessage()}`);
      if (giveUp) return result;
      const when = waitMs >= 1000 ? ` in ${wholeSeconds(waitMs)}` : '';
      if (announcedKind !== result.kind)
        call.onProgress({ type: 'notice', text: `${result.message} Retrying${when}.` });
      announcedKind = result.kind;
    }
  }

  /** One try, which includes sending the request again in a form that the server has just asked for. */
  async #ask(model: ModelState, call: CompletionCall): Promise<AttemptResult> {
    const { endpoint, silenceMs, truncates } = this.#spec;
    const { id, wire, window, pictures, tariff } = model;
    if (!model.sees && pictures.wouldSend(call.request)) {
      pictures.withhold(call.request);
      call.onProgress({ type: 'notice', text: `${id} takes no pictures, so it gets a note instead.` });
    }
    const request = pictures.apply(call.request);
    let prompt = wire.encode(request);
    let maxTokens = window.maxTokens(prompt, request.affordable?.(model.price) ?? request.maxTokens);
    if (truncates && window.promptTokens(prompt) > window.size) return fail('overflow', this.#tooLarge(model, prompt));

    const common = { ...call, request, endpoint, wire, model: id, tariff, silenceMs, usedIds: this.#usedCallIds };
    for (let adjustments = 0; ; adjustments++) {
      const promptTokens = window.promptTokens(prompt);
      const result = await attemptReply({ ...common, promptTokens, prompt, maxTokens });
      if (result.ok) {
        const verdict = window.record(prompt, result.value.usage);
        if (verdict === 'truncated') this.#noticeTruncation(result.value, promptTokens, call);
        this.#checkPin(result.value, call);
        return result;
      }
      if (adjustments === MAX_ADJUSTMENTS) return result;
      if (blamesPictures(result) && pictures.wouldSend(call.request)) {
        pictures.withhold(call.request);
        call.onProgress({ type: 'notice', text: `${result.message} Going on without the pictures.` });
        return this.#ask(model, call);
      }
      const lowerLimit = window.learnFrom(result, prompt, maxTokens);
      if (lowerLimit) {
        maxTokens = lowerLimit;
        continue;
      }
      if (result.kind === 'overflow') return fail('overflow', `${result.message} ${this.#tooLarge(model, prompt)}`);
      if (result.kind !== 'rejected') return result;
      const adapted = wire.adapt(result.reason ?? '', request);
      if (!adapted) return result;
      prompt = wire.encode(request);
    }
  }

  #tooLarge({ id, window }: ModelState, prompt: Prompt): string {
    const tokens = formatCount(window.promptTokens(prompt));
    const size = formatCount(window.size);
    return `The prompt (about ${tokens} tokens) does not fit the ${size}-token window of ${id}. ${this.#spec.windowFix}`;
  }

  #noticeTruncation({ usage }: Reply, sentTokens: number, call: CompletionCall): void {
    const counts = `it read ${formatCount(usage.promptTokens)} tokens of about ${formatCount(sentTokens)}`;
    this.#noticeOnce('truncating', `The server is truncating the prompt: ${counts}. ${this.#spec.windowFix}`, call);
  }

  #checkPin({ servedBy }: Reply, call: CompletionCall): void {
    const { pin } = this.#spec.endpoint;
    if (!servedBy || pin.length === 0) return;
    const rank = pinRank(pin, servedBy);
    if (rank > 0) {
      const text = `The pin fell back from ${pin[0]} to ${servedBy}, where the prompt cache is cold.`;
      this.#noticeOnce('pin-fell-back', text, call);
    } else if (rank < 0) {
      const problem = `The pin did not take: ${servedBy} answered, not ${pin.join(' or ')}, so the prompt cache is cold.`;
      const fix = 'Check the names in ACUVO_PROVIDER_ORDER; ACUVO_PROVIDER_STRICT=1 forbids other hosts.';
      this.#noticeOnce('pin-missed', `${problem} ${fix}`, call);
    }
  }

  #noticeOnce(topic: string, text: string, call: CompletionCall): void {
    if (this.#noticedTopics.has(topic)) return;
    this.#noticedTopics.add(topic);
    call.onProgress({ type: 'notice', text });
  }
}
