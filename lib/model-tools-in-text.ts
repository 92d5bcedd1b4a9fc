/** For a model whose chat template has no place for tools: its server would drop them, so they go into the text. */
import type { Message, ModelRequest, ToolSpec } from './core-model.ts';
import type { Wire } from './model-wire.ts';

const HOW_TO_CALL = `To call a tool, reply in exactly this form, and wait for its result:
<tool_call>
{"name": "TOOL", "arguments": {"NAME": "VALUE"}}
</tool_call>
Code in a reply changes no file. Only a call does.`;

function toolsText(tools: readonly ToolSpec[]): string {
  const lines = tools.map(({ name, description, parameters }) => JSON.stringify({ name, description, parameters }));
  return `# Tools\n<tools>\n${lines.join('\n')}\n</tools>\n${HOW_TO_CALL}`;
}

function asText(message: Message): Message {
  if (message.role === 'user') return message;
  if (message.role === 'tool')
    return { role: 'user', content: `<tool_response>\n${message.content}\n</tool_response>` };
  const calls = message.calls.map(
    (call) => `<tool_call>\n{"name": ${JSON.stringify(call.name)}, "arguments": ${call.arguments}}\n</tool_call>`,
  );
  return { ...message, content: [message.content, ...calls].filter(Boolean).join('\n'), calls: [] };
}

/** Many such templates also refuse two messages of the user's in a row. */
function takingTurns(messages: readonly Message[]): Message[] {
  const turns: Message[] = [];
  for (const message of messages) {
    const last = turns.at(-1);
    if (last?.role === 'user' && message.role === 'user') {
      const images = [...(last.images ?? []), ...(message.images ?? [])];
      turns[turns.length - 1] = { role: 'user', content: `${last.content}\n\n${message.content}`, images };
    } else turns.push(message);
  }
  return turns;
}

function inText(request: ModelRequest): ModelRequest {
  const { system, tools, messages } = request;
  return {
    ...request,
    system: tools.length > 0 ? `${system}\n\n${toolsText(tools)}` : system,
    tools: [],
    messages: takingTurns(messages.map(asText)),
  };
}

/** The calls come back as text, and are read as any such call is. */
export function wireWithToolsInText(wire: Wire): Wire {
  return { ...wire, encode: (request) => wire.encode(inText(request)) };
}
