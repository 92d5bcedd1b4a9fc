/** Finds the effort that a model takes when its server refuses the one that the user asked for, and says so. */
import { EFFORTS, type Effort, type Model } from './core-model.ts';
import type { Wire } from './model-wire.ts';

/** The wordings of a refusal that is about the effort, and about no other part of reasoning. */
const ABOUT_EFFORT = [
  /\beffort|reasoning_effort|output_config/i,
  /thinking.?level|(?:think|reasoning) value/i,
  /not support thinking/i,
  /reasoning is mandatory/i,
];
/** For each level that many servers lack, the nearest that they all have. */
const COMMON_LEVEL: Partial<Record<Effort, Effort>> = { none: 'low', minimal: 'low', xhigh: 'high', max: 'high' };
/** After this many refused levels, none is sent. */
const MAX_REFUSED_LEVELS = 2;

export const isAboutEffort = (reason: string): boolean => ABOUT_EFFORT.some((wording) => wording.test(reason));

/** What one model has refused. */
export class EffortChoice {
  #asked: Effort | undefined;
  /** `undefined` leaves the effort to the server. */
  #sent: Effort | undefined;
  #refused: Effort[] = [];
  /** The server has answered a request with `#sent`. */
  #accepted = false;

  levelFor(asked: Effort | undefined): Effort | undefined {
    if (asked !== this.#asked) this.#startOver(asked);
    return this.#sent;
  }

  #startOver(asked: Effort | undefined): void {
    this.#asked = asked;
    this.#sent = asked;
    this.#refused = [];
    this.#accepted = false;
  }

  /** Goes to the nearest level that `reason` offers, else to a common one, else to none. False if nothing changed. */
  giveWay(reason: string): boolean {
    const refused = this.#sent;
    if (!refused || this.#accepted) return false;
    this.#refused.push(refused);
    const distance = (level: Effort): number => Math.abs(EFFORTS.indexOf(level) - EFFORTS.indexOf(refused));
    const offered = EFFORTS.filter((level) => !this.#refused.includes(level) && reason.match(`\\b${level}\\b`));
    const nearest = offered.sort((a, b) => distance(a) - distance(b))[0] ?? COMMON_LEVEL[refused];
    this.#sent = this.#refused.length < MAX_REFUSED_LEVELS ? nearest : undefined;
    return true;
  }

  /** Notes how a call ended, and gives the words for a change that has now been shown to help. */
  settle(answered: boolean): string | undefined {
    if (this.#accepted) return undefined;
    if (!answered) {
      // The effort was not the cause, so the next call asks for it again.
      this.#startOver(this.#asked);
      return undefined;
    }
    this.#accepted = true;
    if (this.#sent === this.#asked) return undefined;
    return `does not take the effort "${this.#asked}", so it works at ${this.#sent ? `"${this.#sent}"` : 'its own'}.`;
  }
}

/** `wire`, sending the level that `choice` allows. */
export function wireWithEffort(wire: Wire, choice: EffortChoice): Wire {
  return {
    ...wire,
    encode: (request) =>
      wire.encode(request.effort ? { ...request, effort: choice.levelFor(request.effort) } : request),
    adapt(reason, request) {
      const gaveWay = request.effort !== undefined && isAboutEffort(reason) && choice.giveWay(reason);
      return gaveWay || wire.adapt(reason, request);
    },
  };
}

/** `model`, telling the user of each change of effort. `choices` are those of its wires, by the models' ids. */
export function modelWithEffort(model: Model, choices: ReadonlyMap<string, EffortChoice>): Model {
  return {
    info: () => model.info(),
    async complete(request, onProgress, signal) {
      let completion = await model.complete(request, onProgress, signal);
      if (!request.effort) return completion;
      // A refusal that nothing else has cured may be about the effort, though it does not say so.
      while (!completion.ok && completion.kind === 'rejected' && choices.get(model.info().id)?.giveWay(''))
        completion = await model.complete(request, onProgress, signal);
      for (const [id, choice] of choices) {
        const change = choice.settle(completion.ok && completion.value.message.model === id);
        if (change) onProgress({ type: 'notice', text: `${id} ${change}` });
      }
      return completion;
    },
  };
}
