/** The `Model` that the rest of the product sees: a chain of models, with a recovery for each kind of failure. */
import type { Tariff } from './config-prices.ts';
import type { Completion, Model, ModelFailureKind, ModelProgress, ModelRequest, Price, Reply } from './core-model.ts';
import { fail } from './core-result.ts';
import { formatCount } from './core-text.ts';
import { type Attempted, attemptReply } from './model-attempt.ts';
import type { Fault } from './model-failure.ts';
import { blamesPictures, PictureFilter } from './model-pictures.ts';
import { pinRank } from './model-pin.ts';
import { ContextWindow } from './model-window.ts';
import type { Endpoint, Wire } from './model-wire.ts';

export interface ChainEntry {
  id: string;
  wire: Wire;
  price: Price | null;
  /** The user's own prices, which make a cost exact. */
  tariff: Tariff | undefined;
  window: number | undefined;
  replyLimit: number | undefined;
  sees: boolean;
}

export interface ChainSpec {
  endpoint: Endpoint;
  entries: readonly ChainEntry[];
  silenceMs: number;
  /** How to give this server a larger window. */
  windowFix: string;
  /** The server cuts an oversized prompt without a word, so it must not be sent one. */
  truncates: boolean;
}

interface Link extends Omit<ChainEntry, 'window'> {
  window: ContextWindow;
  pictures: PictureFilter;
  /** By `clock`: when the server will take a request for this model again. */
  notBefore: number;
}

interface Call {
  request: ModelRequest;
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

/** Tries on one model, the first pause between them, and whether another model on the same server could do better. */
const RECOVERY: Record<ModelFailureKind, { tries: number; pauseMs?: number; fallBack: boolean }> = {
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
/** The longest `Retry-After` that is sat out: briefly while another model could answer, longer when none can. */
const PATIENCE_MS = { withFallback: 15_000, alone: 120_000 };
const MOST_ADJUSTMENTS = 6;

export function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', done);
      resolve();
    };
    const timer = setTimeout(done, signal.aborted ? 0 : Math.ceil(ms));
    signal.addEventListener('abort', done);
  });
}

/** Monotonic, like `performance.now`, whose first use costs a millisecond of start-up. */
const clock = (): number => process.uptime() * 1000;
const seconds = (ms: number): string => `${formatCount(Math.ceil(ms / 1000))} s`;

export class ModelChain implements Model {
  readonly #spec: ChainSpec;
  readonly #usedIds = new Set<string>();
  readonly #said = new Set<string>();
  /** The model in use comes first. One that took over stays, because its cache is now the warm one. */
  #links: Link[];

  constructor(spec: ChainSpec) {
    this.#spec = spec;
    this.#links = spec.entries.map((entry) => ({
      ...entry,
      window: new ContextWindow(entry.window, entry.replyLimit),
      pictures: new PictureFilter(),
      notBefore: 0,
    }));
  }

  info() {
    const { id, window, price } = this.#links[0] as Link;
    return { id, window: window.size, price };
  }

  async complete(request: ModelRequest, onProgress: Call['onProgress'], signal: AbortSignal): Promise<Completion> {
    const links = this.#links;
    const failures: Fault[] = [];
    for (const [at, link] of links.entries()) {
      const next = links[at + 1];
      if (at > 0) this.#links = [...links.slice(at), ...links.slice(0, at)];
      const result = await this.#persist(link, { request, onProgress, signal }, next !== undefined);
      if (result.ok) return result;
      if (!RECOVERY[result.kind].fallBack || links.length === 1) return fail(result.kind, result.message);
      failures.push(fail(result.kind, `${link.id}: ${result.message}`));
      if (next) onProgress({ type: 'notice', text: `${link.id}: ${result.message} Falling back to ${next.id}.` });
    }
    this.#links = links;
    return fail((failures[0] as Fault).kind, failures.map(({ message }) => message).join('\n'));
  }

  async #persist(link: Link, call: Call, hasFallback: boolean): Promise<Attempted> {
    const patience = hasFallback ? PATIENCE_MS.withFallback : PATIENCE_MS.alone;
    const waitLeft = (): number => link.notBefore - clock();
    const asked = (): string => `The server asked for no requests for another ${seconds(waitLeft())}.`;
    if (waitLeft() > patience) return fail('rate-limit', asked());
    let announced: ModelFailureKind | undefined;
    for (let tried = 1; ; tried++) {
      while (waitLeft() > 0 && !call.signal.aborted) await pause(waitLeft(), call.signal);
      const result = await this.#ask(link, call);
      if (result.ok) return result;
      const { tries, pauseMs = 0 } = RECOVERY[result.kind];
      const giveUp = tried >= tries || result.final;
      const wait = result.retryAfterMs ?? (giveUp ? 0 : pauseMs * 4 ** (tried - 1) * (1 + Math.random() / 4));
      link.notBefore = clock() + wait;
      if (wait > patience) return fail(result.kind, `${result.message} ${asked()}`);
      if (giveUp) return result;
      const text = `${result.message} Retrying${wait >= 1000 ? ` in ${seconds(wait)}` : ''}.`;
      if (announced !== result.kind) call.onProgress({ type: 'notice', text });
      announced = result.kind;
    }
  }

  /** One try, which includes sending the request again in a form that the server has just asked for. */
  async #ask(link: Link, call: Call): Promise<Attempted> {
    const { endpoint, silenceMs, truncates, windowFix } = this.#spec;
    const { id: model, wire, window, pictures, tariff } = link;
    if (!link.sees && pictures.withhold(call.request))
      call.onProgress({ type: 'notice', text: `${model} takes no pictures, so it gets a note instead.` });
    const request = pictures.apply(call.request);
    let prompt = wire.encode(request);
    let maxTokens = window.maxTokens(prompt, call.request.maxTokens);
    const tooLarge = (): string =>
      `The prompt (about ${formatCount(window.promptTokens(prompt))} tokens) does not fit the ${formatCount(window.size)}-token window of ${model}. ${windowFix}`;
    if (truncates && window.promptTokens(prompt) > window.size) return fail('overflow', tooLarge());
    const fixed = { ...call, request, endpoint, wire, model, tariff, silenceMs, usedIds: this.#usedIds };
    for (let adjusted = 0; ; adjusted++) {
      const promptTokens = window.promptTokens(prompt);
      const result = await attemptReply({ ...fixed, promptTokens, prompt, maxTokens });
      if (result.ok) {
        const { usage } = result.value;
        if (!window.record(prompt, usage)) {
          const counts = `it read ${formatCount(usage.promptTokens)} tokens of about ${formatCount(promptTokens)}`;
          this.#sayOnce('truncating', `The server is truncating the prompt: ${counts}. ${windowFix}`, call);
        }
        this.#checkPin(result.value, call);
        return result;
      }
      if (adjusted === MOST_ADJUSTMENTS) return result;
      if (blamesPictures(result) && pictures.withhold(call.request)) {
        call.onProgress({ type: 'notice', text: `${result.message} Going on without the pictures.` });
        return this.#ask(link, call);
      }
      const lower = window.lower(result, prompt, maxTokens);
      if (lower) maxTokens = lower;
      else if (result.kind === 'overflow') return fail('overflow', `${result.message} ${tooLarge()}`);
      else if (result.kind === 'rejected' && wire.adapt(result.reason ?? '', request)) {
        prompt = wire.encode(request);
      } else return result;
    }
  }

  #checkPin({ servedBy }: Reply, call: Call): void {
    const { pin } = this.#spec.endpoint;
    if (!servedBy || pin.length === 0) return;
    const rank = pinRank(pin, servedBy);
    if (rank === 0) return;
    const text =
      rank > 0
        ? `The pin fell back from ${pin[0]} to ${servedBy}, where the prompt cache is cold.`
        : `The pin did not take: ${servedBy} answered, not ${pin.join(' or ')}, so the prompt cache is cold. Check the names in ACUVO_PROVIDER_ORDER; ACUVO_PROVIDER_STRICT=1 forbids other hosts.`;
    this.#sayOnce(rank > 0 ? 'pin-fell-back' : 'pin-missed', text, call);
  }

  #sayOnce(topic: string, text: string, call: Call): void {
    if (!this.#said.has(topic)) call.onProgress({ type: 'notice', text });
    this.#said.add(topic);
  }
}
