/** Folds chat-completions chunks into a draft reply, however the server numbers and splits them. */
import { dig, isObject, type JsonObject, listOf, parseJson, textOf } from './core-json.ts';
import { noteFinish } from './model-finish.ts';
import { readUsage } from './model-usage.ts';
import type { RawCall, Wire } from './model-wire.ts';

/** The fields in which servers send reasoning as text. Where two hold it, the first counts. */
const REASONING_FIELDS = ['reasoning_content', 'reasoning', 'reasoning_text', 'thinking'];
/** For each type of reasoning detail that is streamed in pieces, the field that holds its text. */
const JOINED_FIELD = new Map<unknown, string>([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
]);

function hasWholeArguments({ arguments: text }: RawCall): boolean {
  // A look at both ends spares parsing long arguments again for each piece.
  const ends = `${text.slice(0, 8)}${text.slice(-8)}`.trim();
  return /^["{].*["}]$/s.test(ends) && parseJson(text) !== undefined;
}

/** True when `piece` cannot be more of `open`, whatever its index says. */
function startsCall(open: RawCall, piece: RawCall): boolean {
  if (piece.name && open.name && piece.name !== open.name) return true;
  if (piece.name && piece.id && open.id && piece.id !== open.id) return true;
  return /^\s*["{]/.test(piece.arguments) && hasWholeArguments(open);
}

/** The call that a piece with no index continues: the one with its id, or else the last. */
function callWithoutIndex(calls: readonly RawCall[], piece: RawCall): RawCall | undefined {
  const sameId = piece.id ? calls.findLast(({ id }) => id === piece.id) : undefined;
  return sameId ?? calls.at(-1);
}

function addCallPiece(calls: RawCall[], byIndex: Map<unknown, RawCall>, raw: unknown): void {
  const sent = dig(raw, 'function', 'arguments') ?? '';
  const piece: RawCall = {
    id: textOf(dig(raw, 'id')),
    name: textOf(dig(raw, 'function', 'name')),
    arguments: typeof sent === 'string' ? sent : JSON.stringify(sent),
  };
  const index = dig(raw, 'index') ?? undefined;
  let call = index === undefined ? callWithoutIndex(calls, piece) : byIndex.get(index);
  // Some servers open a call with `{}`, and some close it by sending it again whole.
  if (call?.arguments === '{}' && !piece.name && piece.arguments) call.arguments = '';
  const repeated = piece.id !== '' && call?.id === piece.id && call.name === piece.name;
  if (repeated && call?.arguments === piece.arguments && isObject(parseJson(piece.arguments))) piece.arguments = '';
  if (!call || startsCall(call, piece)) {
    call = { id: '', name: piece.name || (call?.name ?? ''), arguments: '' };
    calls.push(call);
    byIndex.set(index, call);
  }
  call.id ||= piece.id;
  call.name ||= piece.name;
  call.arguments += piece.arguments;
  const extra = dig(raw, 'extra_content');
  if (isObject(extra)) call.carry = { extra_content: extra };
}

/** Joins `piece` to the last of the reasoning details if it continues that, and else adds it as a new one. */
function addReasoningDetail(details: JsonObject[], piece: JsonObject): void {
  const last = details.at(-1);
  const field = JOINED_FIELD.get(piece.type);
  if (!last || !field || last.type !== piece.type || last.index !== piece.index || last.signature) {
    details.push({ ...piece });
    return;
  }
  const joined = textOf(last[field]) + textOf(piece[field]);
  for (const [key, value] of Object.entries(piece)) last[key] ||= value;
  last[field] = joined;
}

/** These providers refuse their own reasoning text when it comes back unsigned. */
function isReturnable(detail: JsonObject): boolean {
  const needsSignature = detail.format === 'anthropic-claude-v1' || detail.format === 'google-gemini-v1';
  return !needsSignature || detail.type !== 'reasoning.text' || Boolean(detail.signature);
}

/** The text of content that may be a list of parts, without the parts that are reasoning. */
function contentText(content: unknown): string {
  if (!Array.isArray(content)) return textOf(content);
  const parts = content.filter((part) => !isThought(part));
  return parts.map((part) => textOf(dig(part, 'text'))).join('');
}

function isThought(part: unknown): boolean {
  return /^(?:thinking|reasoning)/.test(textOf(dig(part, 'type'))) || dig(part, 'thought') === true;
}

function thoughtText(content: unknown): string {
  const parts = listOf(content).filter(isThought);
  return parts.map((part) => contentText(dig(part, 'thinking') ?? dig(part, 'text'))).join('');
}

/** The error that a chunk reports, wherever this server puts it. */
function errorIn(event: unknown, choice: unknown): unknown {
  if (dig(event, 'error') || dig(event, 0, 'error') || dig(event, 'object') === 'error') return event;
  if (dig(choice, 'error')) return choice;
  return dig(choice, 'finish_reason') === 'error' ? { message: 'the reply ended with an error' } : undefined;
}

export const decodeChat: Wire['decode'] = (draft, onText) => {
  const byIndex = new Map<unknown, RawCall>();
  const details: JsonObject[] = [];
  /** Keeps the reasoning under the name that it came in, and gives its text. */
  const keepReasoning = (delta: JsonObject): string => {
    const { carry } = draft;
    const field = REASONING_FIELDS.find((name) => textOf(delta[name]));
    const text = field ? textOf(delta[field]) : '';
    if (field) carry[field] = textOf(carry[field]) + text;
    if (textOf(delta.reasoning_opaque)) carry.reasoning_opaque = delta.reasoning_opaque;
    const pieces = listOf(delta.reasoning_details).filter(isObject);
    for (const piece of pieces) addReasoningDetail(details, piece);
    if (pieces.length > 0) {
      const kept = details.filter(isReturnable);
      if (kept.length > 0) carry.reasoning_details = kept;
    }
    // Beside the details, `reasoning` is only their copy for display.
    if (details.length > 0) delete carry.reasoning;
    const inContent = thoughtText(delta.content);
    if (inContent) carry.thinkingPart = textOf(carry.thinkingPart) + inContent;
    return text + inContent;
  };
  const readDelta = (delta: JsonObject): void => {
    onText('reasoning', keepReasoning(delta));
    onText('text', contentText(delta.content) || textOf(delta.refusal));
    for (const piece of listOf(delta.tool_calls)) addCallPiece(draft.calls, byIndex, piece);
    if (isObject(delta.function_call)) addCallPiece(draft.calls, byIndex, { function: delta.function_call });
  };
  return (event) => {
    const choice = dig(event, 'choices', 0);
    const usage = dig(event, 'usage');
    const finish = dig(choice, 'finish_reason');
    if (isObject(usage)) draft.usage = readUsage(usage) ?? draft.usage;
    draft.servedBy = textOf(dig(event, 'provider')) || draft.servedBy;
    draft.error = errorIn(event, choice) ?? draft.error;
    // Some servers end a stream with the whole message again.
    const streamed = draft.text !== '' || draft.calls.length > 0;
    const delta = dig(choice, 'delta') ?? (streamed ? undefined : dig(choice, 'message'));
    if (isObject(delta)) readDelta(delta);
    noteFinish(draft, finish);
  };
};
