/** Shows the model what a message takes from MCP servers: `@server:uri`, and the prompt that `/mcp__server__name` names. */
import type { Agent } from './agent.ts';
import { findSecrets } from './agent-tools.ts';
import { type Stop, stopOf } from './core-event.ts';
import { clip, oneLine, plural } from './core-text.ts';
import type { Content } from './mcp-content.ts';
import { fetchPrompt, readResource, type Visit } from './mcp-offers.ts';
import { type McpServer, serverNamed, serverOfCommand } from './mcp-server.ts';
import { asData, userOfRun } from './mcp-use.ts';
import type { Connection } from './model-connect.ts';

/** `@server:uri` or `@"server:uri"`, at the start of a word. */
const MENTION = /(?<=^|[\s(])@(?:"([\w.-]+):([^"\n]+)"|([\w.-]+):(\S+))/g;
/** Unlike `@docs:12`, which is a line of a file. */
const URI_START = /^[a-z][\w+.-]*:/i;
const MAX_RESOURCES = 20;

function visitOf({ job }: Agent, server: McpServer): Visit {
  return { server, setup: job.setup, user: userOfRun(job) };
}

/** Takes the sentence's punctuation off the end. A bracket that the address opened is its own. */
function withoutPunctuation(typed: string): string {
  let uri = typed;
  while (/[.,;:!?'"`]$/.test(uri) || (uri.endsWith(')') && uri.split(')').length > uri.split('(').length))
    uri = uri.slice(0, -1);
  return uri;
}

function add({ job: { log } }: Agent, name: string, given: Content, text: string): void {
  const images = given.images.length > 0 ? given.images : undefined;
  log.add({ type: 'user', from: 'acuvo', quiet: true, text, images });
  const size = images ? plural(images.length, 'picture') : plural(given.text.length, 'character');
  log.show({ type: 'aside', text: `attached ${oneLine(name, 200)}: ${size}` });
}

/** Gives the message without those mentions. */
export async function attachResources(agent: Agent, { sees }: Connection, message: string): Promise<string> {
  const { setup, log } = agent.job;
  const mentioned = new Map<string, { server: McpServer; uri: string }>();
  const rest = message.replace(MENTION, (whole, quotedName?: string, quotedUri?: string, name = '', typed = '') => {
    const server = serverNamed(setup, quotedName ?? name);
    const uri = quotedUri ?? withoutPunctuation(typed);
    if (!server || !URI_START.test(quotedUri ?? typed)) return whole;
    mentioned.set(`${server.name}:${uri}`, { server, uri });
    return '';
  });
  if (mentioned.size > MAX_RESOURCES)
    log.add({ type: 'notice', text: `Only the first ${MAX_RESOURCES} resources of a message are attached.` });
  const resources = [...mentioned].slice(0, MAX_RESOURCES);
  if (resources.length > 0) await findSecrets(agent.job);
  for (const [name, { server, uri }] of resources) {
    const read = await readResource(visitOf(agent, server), uri, Boolean(sees));
    if (!read.ok) {
      log.add({ type: 'notice', text: `Not attached: @${oneLine(name, 200)}. ${read.message}` });
      continue;
    }
    // Together they may take twice what one tool result does.
    const limit = Math.floor(agent.equipment.context.maxResultChars() / Math.ceil(resources.length / 2));
    add(agent, name, read.value, `The user attached @${name}.\n${asData(server.name, read.value.text, limit)}`);
  }
  return rest;
}

/**
 * Gives the turn's end if the prompt cannot be had. Its text is never the task, so it names no criterion and attaches
 * no file.
 */
export async function attachPrompt(agent: Agent, { sees }: Connection, message: string): Promise<Stop | undefined> {
  const { setup, log, signal } = agent.job;
  const server = serverOfCommand(setup, message);
  const [, command = '', words = ''] = /^\/(\S+)\s*(.*)$/s.exec(message) ?? [];
  if (!server)
    return { reason: 'usage', detail: `No MCP server offers /${oneLine(command, 100)}. acuvo mcp lists the servers.` };
  await findSecrets(agent.job);
  const prompt = await fetchPrompt(visitOf(agent, server), command, words, Boolean(sees));
  if (signal.aborted) return stopOf(signal);
  if (!prompt.ok) return { reason: prompt.kind === 'usage' ? 'usage' : 'not-set-up', detail: prompt.message };
  const limit = 2 * agent.equipment.context.maxResultChars();
  const { text } = prompt.value;
  if (text.length > limit) log.add({ type: 'notice', text: `The prompt was cut to ${plural(limit, 'character')}.` });
  const heading = `That command stands for this prompt of the MCP server ${server.name}. Take it as the user's request.`;
  add(agent, `/${command}`, prompt.value, `${heading}\n\n${clip(text, limit)}`);
  return undefined;
}
