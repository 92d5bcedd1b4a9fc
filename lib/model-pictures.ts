/** Replaces the pictures that a model cannot take with a note, the same in every request. */
import type { Message, ModelRequest } from './core-model.ts';
import { plural } from './core-text.ts';
import type { Fault } from './model-failure.ts';
import { imagesOf } from './model-wire.ts';

/** Servers refuse a picture under many statuses, so the wording decides. */
const ABOUT_PICTURES = /image(?![a-z]{2})|\bvision\b|multi-?modal|content.{0,60}\bstring/i;

export class PictureFilter {
  /** For each message whose pictures are withheld, the message that is sent in its place. */
  readonly #replacements = new WeakMap<Message, Message>();

  /** The request, or one like it with the pictures that were withheld left out. */
  apply(request: ModelRequest): ModelRequest {
    return { ...request, messages: request.messages.map((message) => this.#replacements.get(message) ?? message) };
  }

  /** Whether `request` has a picture that is not withheld. */
  wouldSend(request: ModelRequest): boolean {
    return this.#sentWithPictures(request).length > 0;
  }

  /** Withholds every picture in `request` from now on, but not later ones. */
  withhold(request: ModelRequest): void {
    for (const message of this.#sentWithPictures(request)) {
      const note = `[${plural(imagesOf(message).length, 'picture')} left out: this model could not be shown it.]`;
      this.#replacements.set(message, { role: 'user', content: `${message.content}\n${note}` });
    }
  }

  #sentWithPictures({ messages }: ModelRequest): Message[] {
    return messages.filter((message) => imagesOf(message).length > 0 && !this.#replacements.has(message));
  }
}

export function blamesPictures({ kind, reason = '' }: Fault): boolean {
  if (kind === 'overflow') return /request.(?:entity.)?too.large/i.test(reason);
  return kind !== 'credit' && kind !== 'rate-limit' && ABOUT_PICTURES.test(reason);
}
