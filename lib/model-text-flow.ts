/** Shows a reply while it streams. What it turns out to hold is settled at its end, by `model-reply.ts`. */
import type { ModelProgress, Reply } from './core-model.ts';
import type { ReplyHabits } from './model-reply.ts';
import { THOUGHT_TAGS } from './model-thought-tags.ts';
import type { Draft } from './model-wire.ts';

const OPENERS = THOUGHT_TAGS.map(({ open }) => open);
const CLOSERS = THOUGHT_TAGS.map(({ close }) => close);
/** From one of these on, the text may be reasoning or a call, and so waits for the end of the reply. */
const MARKS = [
  ...OPENERS,
  ...CLOSERS,
  '<|',
  '<｜',
  '<tool',
  '<function',
  '<invoke',
  '<minimax:',
  '<seed:',
  '[TOOL_CALLS]',
];
/** A reply that starts with one of these may be a call in bare JSON. */
const BARE_STARTS = ['{', '[{', '```json'];

/** Where the first of `marks` starts in `text`, counting one that the next piece may complete. */
function markAt(text: string, marks: readonly string[]): number {
  for (const { index } of text.matchAll(/[<[◁]/g)) {
    if (marks.some((mark) => mark.startsWith(text.slice(index, index + mark.length)))) return index;
  }
  return text.length;
}

export class TextFlow {
  /** `holding` lasts to the end of the reply. */
  #state: 'start' | 'thinking' | 'text' | 'holding' = 'start';
  /** Text that has arrived and has not been passed on. */
  #held = '';
  /** What has been passed on. */
  readonly #shown = { text: '', reasoning: '' };
  #expectsThought: boolean;
  readonly #draft: Draft;
  readonly #onProgress: (progress: ModelProgress) => void;

  constructor(draft: Draft, onProgress: (progress: ModelProgress) => void, { beginsInThought }: ReplyHabits) {
    this.#draft = draft;
    this.#onProgress = onProgress;
    this.#expectsThought = beginsInThought;
  }

  get hasShown(): boolean {
    return this.#shown.text !== '' || this.#shown.reasoning !== '';
  }

  add(type: 'text' | 'reasoning', text: string): void {
    this.#draft[type] += text;
    if (type === 'reasoning') {
      this.#show(type, text);
    } else if (this.#state !== 'holding') {
      this.#held += text;
      this.#advance();
    }
  }

  /** Brings what was shown into line with the reply as it was settled. */
  release({ message: { content }, reasoning, beganInThought }: Reply): void {
    const showedReasoningAsText = beganInThought && this.#shown.text.trim() !== '' && this.#shown.reasoning === '';
    if (showedReasoningAsText) {
      this.#onProgress({ type: 'discard', model: '', wasReasoning: true });
      this.#shown.text = '';
    }
    if (this.#shown.reasoning === '') this.#show('reasoning', reasoning);
    const shown = this.#shown.text.trimStart();
    const whole = this.#shown.text ? content.trimStart() : content;
    this.#show('text', whole.slice(shown.length));
  }

  #show(type: 'text' | 'reasoning', text: string): void {
    if (text === '') return;
    this.#shown[type] += text;
    this.#onProgress({ type, text });
  }

  #advance(): void {
    // Each step may move to a later state, which then reads on at once.
    if (this.#state === 'start') this.#readStart();
    if (this.#state === 'thinking') this.#readThinking();
    if (this.#state === 'text') this.#readText();
  }

  /** Removes and gives the held text up to the first of `marks`. */
  #takeBefore(marks: readonly string[]): string {
    const text = this.#held.slice(0, markAt(this.#held, marks));
    this.#held = this.#held.slice(text.length);
    return text;
  }

  #readStart(): void {
    const start = this.#held.trimStart();
    const opener = OPENERS.find((each) => start.startsWith(each));
    if (!opener && [...OPENERS, ...BARE_STARTS].some((mark) => mark.startsWith(start))) return;
    if (opener || (this.#expectsThought && !this.#draft.reasoning)) {
      this.#held = start.slice(opener?.length);
      this.#state = 'thinking';
    } else {
      this.#state = BARE_STARTS.some((mark) => start.startsWith(mark)) ? 'holding' : 'text';
    }
  }

  #readThinking(): void {
    this.#show('reasoning', this.#takeBefore(CLOSERS));
    const closer = CLOSERS.find((each) => this.#held.startsWith(each));
    if (!closer) return;
    // A tag in backticks is only talked about, and where the reasoning really ends is then settled later.
    const isMention = this.#shown.reasoning.endsWith('`');
    this.#held = this.#held.slice(closer.length);
    this.#expectsThought = false;
    this.#state = isMention ? 'holding' : 'start';
    this.#advance();
  }

  #readText(): void {
    if (this.#shown.reasoning && !this.#shown.text) this.#held = this.#held.replace(/^\n+/, '');
    const text = this.#takeBefore(MARKS);
    if (MARKS.some((mark) => this.#held.startsWith(mark))) this.#state = 'holding';
    // What comes just before a closing tag is probably reasoning.
    const isBeforeCloser = CLOSERS.some((mark) => this.#held.startsWith(mark));
    if (!isBeforeCloser) this.#show('text', text);
  }
}
