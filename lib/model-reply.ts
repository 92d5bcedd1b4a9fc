/** Turns what a model sent into a reply that is safe to run, to store and to send back. */
import type { ModelProgress, ModelRequest, Reply, ToolCall, Usage } from './core-model.ts';
import { estimateTokens } from './core-text.ts';
import { normalizeArguments } from './model-arguments.ts';
import { portableId } from './model-chat.ts';
import { CALL_OPENERS, recoverCalls } from './model-text-calls.ts';
import type { Draft, RawCall } from './model-wire.ts';

const THINK = '<think>';
const THINK_END = '</think>';

/** Where the first of `marks` starts in `text`, counting one that the next piece may complete. */
function markAt(text: string, marks: readonly string[]): number {
  for (let at = text.indexOf('<'); at >= 0; at = text.indexOf('<', at + 1)) {
    if (marks.some((mark) => mark.startsWith(text.slice(at, at + mark.length)))) return at;
  }
  return text.length;
}

/** Shows text as it arrives, except that a leading `<think>` block is reasoning and a possible call waits for the end. */
export class TextFlow {
  /** The text that has been passed on so far. */
  shown = '';
  /** `holding` lasts from the start of a possible call to the end of the reply. */
  #state: 'start' | 'thinking' | 'text' | 'holding' = 'start';
  /** Text that has arrived and is not yet known to be text, reasoning or a call. */
  #held = '';
  readonly #draft: Draft;
  readonly #onProgress: (progress: ModelProgress) => void;

  constructor(draft: Draft, onProgress: (progress: ModelProgress) => void) {
    this.#draft = draft;
    this.#onProgress = onProgress;
  }

  add(type: 'text' | 'reasoning', text: string): void {
    if (text === '') return;
    if (type === 'reasoning') {
      this.#draft.reasoning += text;
      this.#onProgress({ type, text });
    } else if (this.#state === 'holding') {
      this.#draft.text += text;
    } else {
      this.#held += text;
      this.#advance();
    }
  }

  end(): void {
    if (this.#state === 'thinking') this.add('reasoning', this.#held);
    else this.#draft.text += this.#held;
  }

  /** Shows whatever was held back and is still part of the final `content`. */
  release(content: string): void {
    if (content.length > this.shown.length) this.#onProgress({ type: 'text', text: content.slice(this.shown.length) });
  }

  #advance(): void {
    // Each step may move to a later state, which then reads on at once.
    if (this.#state === 'start') this.#readStart();
    if (this.#state === 'thinking') this.#readThinking();
    if (this.#state === 'text') this.#readText();
    if (this.#state === 'holding') {
      this.#draft.text += this.#held;
      this.#held = '';
    }
  }

  /** Removes and gives the held text up to the first of `marks`. */
  #takeBefore(marks: readonly string[]): string {
    const text = this.#held.slice(0, markAt(this.#held, marks));
    this.#held = this.#held.slice(text.length);
    return text;
  }

  #readStart(): void {
    const start = this.#held.trimStart();
    if (THINK.startsWith(start)) return;
    if (start.startsWith(THINK)) {
      this.#held = start.slice(THINK.length);
      this.#state = 'thinking';
    } else {
      // A reply that opens with a brace may be a call in bare JSON.
      this.#state = start.startsWith('{') ? 'holding' : 'text';
    }
  }

  #readThinking(): void {
    const reasoning = this.#takeBefore([THINK_END]);
    this.add('reasoning', reasoning);
    if (!this.#held.startsWith(THINK_END)) return;
    this.#held = this.#held.slice(THINK_END.length);
    this.#state = 'text';
  }

  #readText(): void {
    if (this.#draft.reasoning && !this.shown) this.#held = this.#held.replace(/^\n+/, '');
    const text = this.#takeBefore(CALL_OPENERS);
    this.#draft.text += text;
    this.shown += text;
    if (text) this.#onProgress({ type: 'text', text });
    if (CALL_OPENERS.some((mark) => this.#held.startsWith(mark))) this.#state = 'holding';
  }
}

/** The calls of a reply, whether the server parsed them or the model wrote them out, and the text without them. */
function findCalls(draft: Draft, request: ModelRequest): { calls: RawCall[]; content: string } {
  const parsed = draft.calls.filter((call) => call.name || call.arguments);
  if (request.tools.length === 0) return { calls: parsed, content: draft.text };
  const tools = [...request.tools.map((tool) => tool.name), ...(request.otherTools?.() ?? [])];
  const written = recoverCalls(draft.text, tools);
  // A server that parsed the calls may also have left them in the text.
  if (parsed.length > 0 || written.calls.length > 0) {
    return { calls: parsed.length > 0 ? parsed : written.calls, content: written.rest };
  }
  // A call in the reasoning was only considered, unless it ends the reasoning or the model then said nothing.
  const thought = recoverCalls(draft.reasoning, tools);
  const meant = draft.finish !== 'length' && (thought.last || draft.text.trim() === '');
  return { calls: meant ? thought.calls : [], content: draft.text };
}

/** The id that the model sent, or a new one if that is empty or taken. */
function unusedId(raw: RawCall, usedIds: ReadonlySet<string>): string {
  let id = raw.id;
  for (let salt = usedIds.size; id === '' || usedIds.has(id); salt++) id = portableId(`${salt} ${raw.name}`);
  return id;
}

function settleCall(raw: RawCall, { id, cutOff }: { id: string; cutOff: boolean }): ToolCall {
  const call = { id, name: raw.name.trim() || 'unnamed', arguments: '{}', ...(raw.carry && { carry: raw.carry }) };
  if (cutOff) return { ...call, fault: { kind: 'cut-off', detail: 'the reply reached its token limit' } };
  const parsed = normalizeArguments(raw.arguments);
  if (parsed.ok) return { ...call, arguments: parsed.value };
  return { ...call, fault: { kind: parsed.kind, detail: parsed.message } };
}

function settleUsage(draft: Draft, promptTokens: number): Usage {
  if (draft.usage?.promptTokens) return draft.usage;
  const written = draft.reasoning + draft.text + draft.calls.map((call) => call.name + call.arguments).join('');
  const costUsd = draft.usage?.costUsd ?? null;
  return { promptTokens, completionTokens: estimateTokens(written), cachedTokens: null, costUsd, estimated: true };
}

export interface ReplyContext {
  model: string;
  request: ModelRequest;
  /** Our own estimate, for a server that counts nothing. */
  promptTokens: number;
  /** Every call id of the session, those that compaction has taken out of the history included. */
  usedIds: Set<string>;
}

export function settleReply(draft: Draft, { model, request, promptTokens, usedIds }: ReplyContext): Reply {
  const cutOff = draft.finish === 'length';
  const found = findCalls(draft, request);
  for (const message of request.messages) {
    if (message.role !== 'assistant') continue;
    for (const call of message.calls) usedIds.add(call.id);
  }
  const calls: ToolCall[] = [];
  for (const raw of found.calls) {
    const id = unusedId(raw, usedIds);
    usedIds.add(id);
    calls.push(settleCall(raw, { id, cutOff }));
  }
  const carry = Object.keys(draft.carry).length > 0 && { carry: draft.carry };
  return {
    message: { role: 'assistant', content: found.content.trim() ? found.content : '', calls, model, ...carry },
    reasoning: draft.reasoning,
    cutOff,
    usage: settleUsage(draft, promptTokens),
    servedBy: draft.servedBy,
  };
}
