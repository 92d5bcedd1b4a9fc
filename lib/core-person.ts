/** Someone who is there to be asked: at a terminal, or in an editor. An unattended run has none. */
import type { FileEdit } from './core-event.ts';
import { type Failure, fail } from './core-result.ts';

/** Something that needs a yes. Its `diff`, `command` and `why` are shown, whole, above the question. */
export interface Request {
  /** What kind of thing is to be allowed. */
  about: 'edit' | 'command' | 'limit' | 'other';
  question: string;
  /** The edit that would be made. */
  diff?: string;
  /** The command that would be run. */
  command?: string;
  /** Why it needs asking. */
  why?: string;
  /** The same change as `diff`, for a front end that draws its own. */
  edits?: readonly FileEdit[];
  /** The words after "Yes," in the choice that also allows later requests like this. Absent if there is no such choice. */
  always?: string;
}

/** A no may come with a correction, which reaches the model. */
export type Answer = { choice: 'yes' | 'always' } | { choice: 'no'; correction?: string | undefined };

/** What the model is told of a no: the person's correction, or else `advice`. */
export function declined(
  what: string,
  correction: string | undefined,
  advice = 'Do not try to get the same effect another way.',
): Failure {
  const next = correction ? `They say: ${correction}` : advice;
  return fail('declined', `The user declined ${what}. ${next}`);
}

/** A question that is interrupted is answered with a no, or with nothing. */
export interface Person {
  approve(request: Request): Promise<Answer>;
  /** Absent where only a yes or a no can be given. */
  ask?(question: string): Promise<string | undefined>;
}

export interface Option {
  label: string;
  /** A few more words, shown beside the label. */
  hint?: string | undefined;
}

export interface ChoiceSettings {
  /** Typing narrows the list. */
  search?: boolean;
  /** The index of the option that is selected at first. */
  start?: number;
}

/** The questions that a terminal can put. Each answers `undefined` when the person backs out. */
export interface Dialog {
  /** The index of the option chosen. */
  choose(question: string, options: readonly Option[], how?: ChoiceSettings): Promise<number | undefined>;
  /** One line of text. A `secret` is neither shown nor remembered. */
  line(question: string, how?: { secret?: boolean; signal?: AbortSignal }): Promise<string | undefined>;
}
