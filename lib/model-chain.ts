/** The `Model` that the rest of the product sees: a chain of models, with a recovery for each kind of failure. */
import type { Tariff } from './config-prices.ts';
import type { Completion, Model, ModelInfo, ModelProgress, ModelRequest, Price, Reply } from './core-model.ts';
import { fail } from './core-result.ts';
import { formatCount } from './core-text.ts';
import { type AttemptResult, attemptReply } from './model-attempt.ts';
import type { Clock } from './model-clock.ts';
import type { Fault } from './model-failure.ts';
import { tokenAllowance } from './model-overflow.ts';
import { blamesPictures, PictureFilter } from './model-pictures.ts';
import { pinRank } from './model-pin.ts';
import { BRIEF_WAIT_MS, PATIENCE_MS, pauseAfter, RECOVERY, willPass } from './model-recovery.ts';
import type { ReplyHabits } from './model-reply.ts';
import { RoleFilter } from './model-roles.ts';
import { ToolFilter } from './model-tool-filter.ts';
import { countDown, formatWait } from './model-wait.ts';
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
  roles: RoleFilter;
  tools: ToolFilter;
  habits: ReplyHabits;
  /** By the chain's clock: when the server will take a request for this model again. */
  notBefore: number;
}

/** The arguments of one call to `complete`. */
interface CompletionCall {
  request: ModelRequest;
  onProgress(progress: ModelProgress): void;
  signal: AbortSignal;
}

/** How one model has fared in one call to `complete`. */
interface Standing {
  model: ModelState;
  tried: number;
  /** Its latest failure. */
  fault?: Fault;
}

/** How often one try may send its request again in a form that the server has just asked for. */
const MAX_ADJUSTMENTS = 6;

/** Where no count-down can be shown, a wait this long is announced each time. */
const ANNOUNCED_WAIT_MS = 10_000;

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
      roles: new RoleFilter(),
      tools: new ToolFilter(),
      habits: { beginsInThought: false },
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
    const call = { request, onProgress, signal };
    const giveUpAt = this.#spec.clock.now() + PATIENCE_MS;
    const standings = this.#models.map((model): Standing => ({ model, tried: 0 }));
    for (const [index, standing] of standings.entries()) {
      const next = standings[index + 1]?.model;
      const result = await this.#askWithRetries(standing, call);
      if (result.ok) return result;
      if (!RECOVERY[result.kind].fallBack) return fail(result.kind, result.message);
      if (!next) break;
      onProgress({ type: 'notice', text: `${standing.model.id}: ${result.message} Falling back to ${next.id}.` });
    }
    const result = await this.#waitOut(standings, call, giveUpAt);
    if (result) return result.ok ? result : fail(result.kind, result.message);
    this.#models = standings.map(({ model }) => model);
    return this.#failureOf(standings);
  }

  #waitLeftMs({ notBefore }: ModelState): number {
    return notBefore - this.#spec.clock.now();
  }

  /** The first model's kind of failure, and what happened to each. */
  #failureOf(standings: readonly Standing[]): Completion {
    const lines = standings.map(({ model, fault, tried }) => {
      const name = standings.length > 1 ? `${model.id}: ` : '';
      if (!fault || !willPass(fault)) return `${name}${fault?.message}`;
      const waitedOut = tried > RECOVERY[fault.kind].tries;
      const ending = waitedOut
        ? `That went on through ${tried} tries.`
        : `It asks for no requests for another ${formatWait(this.#waitLeftMs(model))}.`;
      return `${name}${fault.message} ${ending} --continue goes on from here.`;
    });
    return fail(standings[0]?.fault?.kind ?? 'unavailable', lines.join('\n'));
  }

  /** A model's first few tries. None is made that would mean a long wait. */
  async #askWithRetries(standing: Standing, call: CompletionCall): Promise<AttemptResult> {
    let announced: Fault | undefined;
    while (this.#waitLeftMs(standing.model) <= BRIEF_WAIT_MS) {
      if (standing.fault) this.#announceRetry(standing, call, { isNews: standing.fault.kind !== announced?.kind });
      announced = standing.fault;
      const result = await this.#waitAndAsk(standing, call);
      if (result.ok || result.final || standing.tried >= RECOVERY[result.kind].tries) return result;
    }
    standing.fault ??= fail('rate-limit', 'The server has limited the rate.');
    return standing.fault;
  }

  /** Keeps asking the models whose trouble will pass, the soonest first. Gives nothing if none answers in time. */
  async #waitOut(standings: Standing[], call: CompletionCall, giveUpAt: number): Promise<AttemptResult | undefined> {
    for (;;) {
      const waiting = standings.filter(({ fault, model }) => fault && willPass(fault) && model.notBefore <= giveUpAt);
      const [soonest] = waiting.sort((a, b) => a.model.notBefore - b.model.notBefore);
      if (!soonest) return undefined;
      this.#announceRetry(soonest, call, { isNews: false });
      const result = await this.#waitAndAsk(soonest, call);
      if (result.ok || !RECOVERY[result.kind].fallBack) return result;
      // One reply that breaks off in the midst of an outage does not end the wait.
      const isSlip = !willPass(result) && RECOVERY[result.kind].tries > 1;
      if (!isSlip) continue;
      soonest.tried = 1;
      const retried = await this.#askWithRetries(soonest, call);
      if (retried.ok || !RECOVERY[retried.kind].fallBack) return retried;
    }
  }

  #announceRetry({ model, fault }: Standing, call: CompletionCall, { isNews }: { isNews: boolean }): void {
    const waitMs = this.#waitLeftMs(model);
    if (!isNews && waitMs < ANNOUNCED_WAIT_MS) return;
    const when = waitMs >= 1000 ? ` in ${formatWait(waitMs)}` : '';
    call.onProgress({ type: 'notice', text: `${fault?.message} Retrying${when}.` });
  }

  /** Makes the model the one in use, and tries it once the server is ready. */
  async #waitAndAsk(standing: Standing, call: CompletionCall): Promise<AttemptResult> {
    const { clock } = this.#spec;
    const { model } = standing;
    const place = this.#models.indexOf(model);
    this.#models = [...this.#models.slice(place), ...this.#models.slice(0, place)];
    await countDown(clock, model.notBefore, call);
    const result = await this.#ask(model, call, standing.fault);
    if (result.ok) return result;
    standing.tried++;
    standing.fault = result;
    const isTriedAgain = willPass(result) || standing.tried < RECOVERY[result.kind].tries;
    model.notBefore = clock.now() + (isTriedAgain ? pauseAfter(result, standing.tried) : 0);
    return result;
  }

  /** One try, which includes sending the request again in a form that the server has just asked for. */
  async #ask(model: ModelState, call: CompletionCall, earlier: Fault | undefined): Promise<AttemptResult> {
    const { endpoint, silenceMs, truncates } = this.#spec;
    const { id, wire, window, pictures, tariff } = model;
    if (!model.sees && pictures.wouldSend(call.request)) {
      pictures.withhold(call.request);
      call.onProgress({ type: 'notice', text: `${id} takes no pictures, so it gets a note instead.` });
    }
    const request = model.tools.apply(model.roles.apply(pictures.apply(call.request)));
    let prompt = wire.encode(request);
    let maxTokens = window.maxTokens(prompt, request.affordable?.(model.price) ?? request.maxTokens);
    if (truncates && window.promptTokens(prompt) > window.size) return fail('overflow', this.#tooLarge(model, prompt));

    const common = { ...call, request, endpoint, wire, model: id, tariff, silenceMs, usedIds: this.#usedCallIds };
    for (let adjustments = 0; ; adjustments++) {
      const promptTokens = window.promptTokens(prompt);
      const result = await attemptReply({ ...common, habits: model.habits, promptTokens, prompt, maxTokens });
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
        return this.#ask(model, call, earlier);
      }
      const lowerLimit = window.learnFrom(result, prompt, maxTokens);
      if (lowerLimit) {
        maxTokens = lowerLimit;
        continue;
      }
      if (result.kind === 'overflow') return fail('overflow', `${result.message} ${this.#tooLarge(model, prompt)}`);
      // A prompt that is over the whole allowance, and that a wait has not helped, will never be taken.
      const isLimitedAgain = result.kind === 'rate-limit' && earlier?.kind === 'rate-limit';
      const allowance = isLimitedAgain ? tokenAllowance(result.reason ?? '') : undefined;
      if (allowance && window.shrinkTo(allowance.limit, prompt)) return fail('overflow', result.message);
      if (result.kind !== 'rejected') return result;
      if (wire.adapt(result.reason ?? '', request)) {
        prompt = wire.encode(request);
        continue;
      }
      const repair = model.roles.learnFrom(result, request) ?? model.tools.learnFrom(result, request);
      if (!repair) return result;
      call.onProgress({ type: 'notice', text: repair });
      return this.#ask(model, call, earlier);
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
