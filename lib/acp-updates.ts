/** Turns a run's events into the updates that an editor shows. */
import { join } from 'node:path';
import { isGreen, stepSummary } from './check-history.ts';
import type { EventOf, FileEdit, LiveEvent, RunEvent } from './core-event.ts';
import type { JsonObject } from './core-json.ts';
import { clip } from './core-text.ts';

const KINDS = { read: 'read', write: 'edit', exec: 'execute', network: 'fetch', control: 'other' };
const SPECIAL: Record<string, string> = {
  search_text: 'search',
  find_files: 'search',
  delete_file: 'delete',
  move_file: 'move',
};
const STATES = { todo: 'pending', blocked: 'pending', doing: 'in_progress', done: 'completed', skipped: 'completed' };
const MAX_SHOWN_CHARS = 12_000;
const MAX_DIFF_BYTES = 1_000_000;

const block = (text: string): JsonObject => ({ type: 'text', text });

export const chunk = (kind: 'agent_message' | 'agent_thought' | 'user_message', text: string): JsonObject => ({
  sessionUpdate: `${kind}_chunk`,
  content: block(text),
});

/** Editors render Markdown, and a fence that the text cannot close keeps it text. */
export function fenced(text: string): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return `${fence}\n${text.trimEnd()}\n${fence}`;
}

export const textContent = (text: string): JsonObject => ({ type: 'content', content: block(fenced(text)) });

export function diffContent(root: string, edits: readonly FileEdit[]): JsonObject[] {
  return edits
    .filter(
      ({ before, after }) =>
        (before || after) &&
        [before, after].every((bytes) => !bytes || (bytes.length <= MAX_DIFF_BYTES && !bytes.includes(0))),
    )
    .map(({ path, before, after }) => ({
      type: 'diff',
      path: join(root, path),
      oldText: before?.toString() ?? null,
      newText: after?.toString() ?? '',
    }));
}

export function toolCall({ callId, tool, title, effect }: Omit<EventOf<'tool-start'>, 'type'>): JsonObject {
  return { toolCallId: callId, title, kind: Object.hasOwn(SPECIAL, tool) ? SPECIAL[tool] : KINDS[effect] };
}

/** A `stored` run has no streamed text, so its messages are sent whole. */
export function relayTo(send: (update: JsonObject) => void, root: string, stored = false) {
  const started = new Set<string>();
  let [run, checks] = ['', 0];
  let edits: readonly FileEdit[] = [];

  function finish(result: EventOf<'tool-result'>): void {
    const diffs = diffContent(root, edits);
    const content = diffs.length > 0 ? diffs : [textContent(clip(result.text, MAX_SHOWN_CHARS))];
    const locations = diffs.map(({ path }) => ({ path }));
    const sessionUpdate = started.delete(result.callId) ? 'tool_call_update' : 'tool_call';
    send({
      sessionUpdate,
      ...toolCall(result),
      status: result.status === 'ok' ? 'completed' : 'failed',
      content,
      locations,
    });
    edits = [];
  }

  return (event: RunEvent | LiveEvent): void => {
    if (event.type === 'run') run = event.id;
    else if (event.type === 'text') send(chunk('agent_message', event.text));
    else if (event.type === 'reasoning') send(chunk('agent_thought', event.text));
    else if (event.type === 'discard') send(chunk('agent_message', '\n\n'));
    else if (event.type === 'notice' && !stored)
      send(chunk('agent_message', `\n\n${fenced(`note: ${event.text}`)}\n\n`));
    else if (event.type === 'user' && stored && event.from === 'user') send(chunk('user_message', event.text));
    else if (event.type === 'reply' && stored && event.message.content)
      send(chunk('agent_message', event.message.content));
    else if (event.type === 'edit') edits = event.edits;
    else if (event.type === 'tool-result') finish(event);
    else if (event.type === 'tool-start' && !stored) {
      started.add(event.callId);
      send({ sessionUpdate: 'tool_call', ...toolCall(event), status: 'in_progress' });
    } else if (event.type === 'command' && event.by === 'acuvo') {
      const call = { toolCallId: `${run}-check-${++checks}`, title: `check ${event.command}`, kind: 'execute' };
      const status = isGreen(event) ? 'completed' : 'failed';
      send({ sessionUpdate: 'tool_call', ...call, status, content: [textContent(stepSummary(event))] });
    } else if (event.type === 'plan') {
      const entries = event.steps.map(({ text, state }) => ({
        content: text,
        priority: 'medium',
        status: STATES[state],
      }));
      send({ sessionUpdate: 'plan', entries });
    }
  };
}
