/** Turns a run's events into the updates that an editor shows. */
import { join } from 'node:path';
import { isGreen, stepSummary } from './check-history.ts';
import type { EventOf, FileEdit, LiveEvent, Log, RunEvent } from './core-event.ts';
import type { JsonObject } from './core-json.ts';
import { clip, codeBlock } from './core-text.ts';

type Send = (update: JsonObject) => void;

const KIND_BY_EFFECT = { read: 'read', write: 'edit', exec: 'execute', network: 'fetch', control: 'other' };
/** The protocol has finer kinds, and so icons, for these. */
const KIND_BY_TOOL: ReadonlyMap<string, string> = new Map(
  Object.entries({ search_text: 'search', find_files: 'search', delete_file: 'delete', move_file: 'move' }),
);
const PLAN_STATUSES = {
  todo: 'pending',
  blocked: 'pending',
  doing: 'in_progress',
  done: 'completed',
  skipped: 'completed',
};
const MAX_SHOWN_CHARS = 12_000;
const MAX_DIFF_BYTES = 1_000_000;

const textBlock = (text: string): JsonObject => ({ type: 'text', text });

function chunk(kind: 'agent_message' | 'agent_thought' | 'user_message', text: string): JsonObject {
  return { sessionUpdate: `${kind}_chunk`, content: textBlock(text) };
}

export const messageChunk = (text: string): JsonObject => chunk('agent_message', text);

/** Editors render Markdown. */
export function fenced(text: string, language = ''): string {
  return codeBlock(text.trimEnd(), language);
}

export const noteChunk = (text: string): JsonObject => messageChunk(`\n\n${fenced(`note: ${text}`)}\n\n`);

export const textContent = (text: string): JsonObject => ({ type: 'content', content: textBlock(fenced(text)) });

const canShow = (bytes: Buffer | null): boolean => !bytes || (bytes.length <= MAX_DIFF_BYTES && !bytes.includes(0));

export function diffContent(root: string, edits: readonly FileEdit[]): JsonObject[] {
  return edits
    .filter(({ before, after }) => (before || after) && canShow(before) && canShow(after))
    .map(({ path, before, after }) => ({
      type: 'diff',
      path: join(root, path),
      oldText: before?.toString() ?? null,
      newText: after?.toString() ?? '',
    }));
}

export function toolCall({ callId, tool, title, effect }: Omit<EventOf<'tool-start'>, 'type'>): JsonObject {
  return { toolCallId: callId, title, kind: KIND_BY_TOOL.get(tool) ?? KIND_BY_EFFECT[effect] };
}

function planUpdate({ steps }: EventOf<'plan'>): JsonObject {
  const entries = steps.map(({ text, state }) => ({ content: text, priority: 'medium', status: PLAN_STATUSES[state] }));
  return { sessionUpdate: 'plan', entries };
}

/** Shows tool calls, our own checks and the plan, which look the same in a live run and a stored one. */
function callRelay(send: Send, root: string): (event: RunEvent | LiveEvent) => void {
  const startedCalls = new Set<string>();
  let runId = '';
  let checkCount = 0;
  let edits: readonly FileEdit[] = [];

  function sendResult(result: EventOf<'tool-result'>): void {
    const diffs = diffContent(root, edits);
    send({
      sessionUpdate: startedCalls.has(result.callId) ? 'tool_call_update' : 'tool_call',
      ...toolCall(result),
      status: result.status === 'ok' ? 'completed' : 'failed',
      content: diffs.length > 0 ? diffs : [textContent(clip(result.text, MAX_SHOWN_CHARS))],
      locations: diffs.map(({ path }) => ({ path })),
    });
    startedCalls.delete(result.callId);
    edits = [];
  }

  function sendProgress(text: string): void {
    const toolCallId = [...startedCalls].at(-1);
    if (toolCallId) send({ sessionUpdate: 'tool_call_update', toolCallId, content: [textContent(text.trim())] });
  }

  function sendCheck(check: EventOf<'command'>): void {
    checkCount++;
    send({
      sessionUpdate: 'tool_call',
      toolCallId: `${runId}-check-${checkCount}`,
      title: `check ${check.command}`,
      kind: 'execute',
      status: isGreen(check) ? 'completed' : 'failed',
      content: [textContent(stepSummary(check))],
    });
  }

  return (event) => {
    if (event.type === 'run') runId = event.id;
    else if (event.type === 'edit') edits = event.edits;
    else if (event.type === 'tool-result') sendResult(event);
    else if (event.type === 'command' && event.by === 'acuvo') sendCheck(event);
    else if (event.type === 'plan') send(planUpdate(event));
    else if (event.type === 'progress') sendProgress(event.text);
    else if (event.type === 'tool-start') {
      startedCalls.add(event.callId);
      send({ sessionUpdate: 'tool_call', ...toolCall(event), status: 'in_progress' });
    }
  };
}

export function relayLive(send: Send, root: string, log: Log): void {
  const relayCall = callRelay(send, root);
  log.listen((event) => {
    if (event.type === 'text') send(messageChunk(event.text));
    else if (event.type === 'reasoning') send(chunk('agent_thought', event.text));
    else if (event.type === 'discard') send(messageChunk('\n\n'));
    else if (event.type === 'notice') send(noteChunk(event.text));
    else relayCall(event);
  });
}

/** A stored run has no streamed text, so its messages are sent whole, and each call once, with its result. */
export function replayStored(send: Send, root: string, events: readonly RunEvent[]): void {
  const relayCall = callRelay(send, root);
  for (const event of events) {
    if (event.type === 'user' && event.from === 'user') send(chunk('user_message', event.text));
    else if (event.type === 'reply' && event.message.content) send(messageChunk(event.message.content));
    else if (event.type !== 'tool-start') relayCall(event);
  }
}
