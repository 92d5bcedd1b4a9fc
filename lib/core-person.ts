/** Someone who is there to be asked: at a terminal, or in an editor. An unattended run has none. */
import type { FileEdit } from './core-event.ts';

export interface Request {
  about: 'edit' | 'command' | 'limit' | 'other';
  question: string;
  /** These three are shown, whole, above the question. */
  diff?: string;
  command?: string;
  why?: string;
  /** The same change as `diff`, for a front end that draws its own. */
  edits?: readonly FileEdit[];
  /** What follows "Yes," in a lasting yes, if one can be given. */
  always?: string;
}

/** A no may come with a correction, which reaches the model. */
export type Answer = { choice: 'yes' | 'always' } | { choice: 'no'; correction?: string | undefined };

/** A question that is interrupted is answered with a no, or with nothing. */
export interface Person {
  approve(request: Request): Promise<Answer>;
  /** Absent where only a yes or a no can be given. */
  ask?(question: string): Promise<string | undefined>;
}

export interface Option {
  label: string;
  hint?: string | undefined;
}

/** The questions that a terminal can put. Each answers `undefined` when the person backs out. */
export interface Dialog {
  /** The index of the option chosen. With `search`, typing narrows the list. */
  choose(question: string, options: readonly Option[], how?: { search?: boolean }): Promise<number | undefined>;
  /** One line of text. A `secret` is neither shown nor remembered. */
  line(question: string, how?: { secret?: boolean; signal?: AbortSignal }): Promise<string | undefined>;
}
