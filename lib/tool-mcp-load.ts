/** A server's tools as ours. What it says is bounded, and marked as data. */
import { dig, type JsonObject } from './core-json.ts';
import type { Person } from './core-person.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { clip, oneLine, plural } from './core-text.ts';
import type { LoadedGroup, Tool, ToolOutput } from './core-tool.ts';
import type { Listed } from './mcp-client.ts';
import { resultText } from './mcp-content.ts';
import { legalName, plainSchema } from './mcp-schema.ts';
import { groupOf, type McpServer, type McpSetup } from './mcp-server.ts';
import { asData, callerFor, cleaned, userOfRun, withClient } from './mcp-use.ts';
import type { ToolContext } from './tool-context.ts';

export interface McpContext extends Pick<ToolContext, 'log' | 'signal' | 'maxResultChars'> {
  /** Whoever can approve a call or fill in a server's form. */
  person?: Person | undefined;
  /** Records what a call changes in the workspace. */
  around<Value>(call: () => Promise<Value>): Promise<Result<Value>>;
}

const MAX_TOOLS = 80;
const MAX_ABOUT_CHARS = 2000;
/** After these the call may have had its effect, so it went badly rather than being refused. */
const MAY_HAVE_RUN = ['timeout', 'aborted', 'closed', 'incomplete', 'http'];

function outputOf(name: string, result: Result<unknown>, setup: McpSetup, maxResultChars: number): Result<ToolOutput> {
  if (!result.ok && !MAY_HAVE_RUN.includes(result.kind)) return result;
  const text = result.ok
    ? cleaned(resultText(result.value), setup)
    : `${result.message}\nThe call may have had its effect; check before repeating it.`;
  const failed = !result.ok || dig(result.value, 'isError') === true;
  return ok({
    text: asData(name, text, maxResultChars),
    summary: failed ? oneLine(text) : plural(text.length, 'character'),
    failed,
  });
}

/** Any call may change files, so someone who is asked about edits is asked about calls. Gives the refusal, if any. */
async function approveCall(server: McpServer, person: Person, command: string): Promise<Failure | undefined> {
  const question = `Make this call to the MCP server ${server.name}?`;
  const answer = await person.approve({ about: 'other', question, command, always: 'and stop asking about it' });
  server.approved = answer.choice === 'always';
  if (answer.choice !== 'no') return undefined;
  return fail('declined', `The user declined that call.${answer.correction ? ` They say: ${answer.correction}` : ''}`);
}

type Call = (tool: string, args: JsonObject) => Promise<Result<ToolOutput>>;

function whyNotAdded(name: string, tools: ReadonlyMap<string, Tool>): string | undefined {
  if (tools.has(name)) return 'listed twice';
  return tools.size === MAX_TOOLS ? `over the limit of ${MAX_TOOLS}; choose with "tools"` : undefined;
}

function toolsOf(server: McpServer, all: Listed[], setup: McpSetup, call: Call): { tools: Tool[]; skipped: string[] } {
  const tools = new Map<string, Tool>();
  const skipped: string[] = [];
  const cleanStrings = (_: string, value: unknown): unknown =>
    typeof value === 'string' ? cleaned(value, setup) : value;
  for (const listed of all.filter(({ name }) => server.only?.includes(name) ?? true)) {
    const name = legalName(groupOf(server), listed.name);
    const fault = listed.fault ?? whyNotAdded(name, tools);
    const schema = fault ? fail('skipped', fault) : plainSchema(listed.schema);
    if (!schema.ok) {
      skipped.push(`${oneLine(cleaned(listed.name, setup), 80)} (${schema.message})`);
      continue;
    }
    tools.set(name, {
      name,
      description: clip(cleaned(listed.description, setup), MAX_ABOUT_CHARS),
      fields: {},
      schema: JSON.parse(JSON.stringify(schema.value, cleanStrings)),
      effect: 'exec',
      title: (args) => cleaned(`${server.name}: ${listed.name} ${JSON.stringify(args)}`, setup),
      run: (args) => call(listed.name, args),
    });
  }
  return { tools: [...tools.values()], skipped };
}

export async function loadTools(server: McpServer, setup: McpSetup, context: McpContext): Promise<Result<LoadedGroup>> {
  const { log, signal, person, maxResultChars, around } = context;
  const caller = callerFor(server, setup, userOfRun({ log, signal, person }));
  const earlier = await server.connection;
  const opened = await withClient(server, setup, caller, async (client) => {
    // A new connection has only just listed its tools. One that was open already is asked again.
    const wasOpen = dig(earlier, 'value') === client;
    if (!wasOpen) return ok(client);
    const listed = await client.list(caller);
    return listed.ok ? ok(client) : listed;
  });
  if (!opened.ok) return opened;

  const call: Call = async (tool, args) => {
    if (person && setup.approvals.edits && !server.approved) {
      const refusal = await approveCall(server, person, cleaned(`${tool} ${JSON.stringify(args)}`, setup));
      if (refusal) return refusal;
    }
    const ran = await around(() => withClient(server, setup, caller, (client) => client.call(tool, args, caller)));
    return ran.ok ? outputOf(server.name, ran.value, setup, maxResultChars()) : ran;
  };
  const { tools, skipped } = toolsOf(server, opened.value.tools, setup, call);
  const notes = skipped.length > 0 ? [clip(`Skipped tools of ${server.name}: ${skipped.join(', ')}.`, 2000)] : [];
  const { listFault } = opened.value;
  if (listFault) notes.push(`Some tools of ${server.name} may be missing: ${oneLine(cleaned(listFault, setup), 300)}.`);
  for (const text of notes) log.add({ type: 'notice', text });
  const { instructions } = opened.value;
  if (instructions) notes.push(asData(server.name, cleaned(instructions, setup), MAX_ABOUT_CHARS));
  return ok({ tools, notes });
}
