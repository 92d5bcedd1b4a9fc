/** What a thread needs of the slash commands, which its host supplies, and what they get from it. */
import type { Option } from './core-person.ts';
import type { Conversation } from './run-conversation.ts';
import type { Engine } from './run-engine.ts';

export interface EditorCommand {
  name: string;
  description: string;
  input?: { hint: string } | undefined;
}

/** The thread in which a command runs. */
export interface CommandPlace {
  engine: Engine;
  conversation: Conversation;
  signal: AbortSignal;
  /** The editor's mode is Plan first. */
  planning: boolean;
  setPlanning(planning: boolean): void;
  /** Shows Markdown. */
  show(markdown: string): void;
  /** The index of the option chosen, if one is. */
  choose(question: string, options: readonly Option[]): Promise<number | undefined>;
}

export interface Commands {
  list(conversation: Conversation): Promise<EditorCommand[]>;
  /** The work of the command that a message is. Nothing if it is for the model, as a skill's name is. */
  find(message: string): ((place: CommandPlace) => Promise<void>) | undefined;
}
