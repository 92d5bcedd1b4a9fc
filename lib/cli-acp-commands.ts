/** Runs a session's own slash commands for an editor, which stands in for the terminal. */
import type { CommandPlace, Commands, EditorCommand } from './acp-commands.ts';
import { fenced } from './acp-updates.ts';
import type { Cli } from './cli-io.ts';
import { SLASH_COMMAND, TerminalSession } from './cli-session-state.ts';
import { runSlash, SLASH_COMMANDS } from './cli-slash.ts';
import { oneLine } from './core-text.ts';
import { commandOf, listPrompts } from './mcp-offers.ts';
import { promptForm } from './mcp-prompt-arguments.ts';
import type { McpSetup } from './mcp-server.ts';
import { findSkills } from './prompt-skills.ts';
import type { Conversation } from './run-conversation.ts';
import { plainText, type Screen } from './term-output.ts';
import type { Terminal } from './ui-terminal.ts';

/** The editor has its own keys, threads and modes. */
const LEFT_TO_EDITOR = ['help', 'clear', 'resume', 'plan', 'exit'];

/** The end of a turn waits this long at most for a list of prompts. */
const LISTING_MS = 2000;

const OFFERED = Object.entries(SLASH_COMMANDS).filter(([name]) => !LEFT_TO_EDITOR.includes(name));

/** Lines are gathered, and go out as one block of plain text before anything else does. */
function editorTerminal(place: CommandPlace): Terminal {
  let gathered = '';
  function flush(): void {
    if (gathered.trim()) place.show(`\n\n${fenced(gathered.replace(/^\n+/, ''))}\n`);
    gathered = '';
  }
  function show(markdown: string): void {
    flush();
    place.show(`\n\n${markdown}\n`);
  }
  const nothing = (): void => {};
  const screen: Screen = {
    write(...spans) {
      gathered += plainText(spans);
    },
    line(...spans) {
      // What is said in the middle of some work, such as the address of a login, cannot wait for its end.
      if (!gathered) setImmediate(flush);
      screen.write(...spans, '\n');
    },
    endLine: nothing,
    status: nothing,
    draw: nothing,
    json: nothing,
    isTerminal: () => false,
    flush: async () => flush(),
  };
  return {
    screen,
    markdown: show,
    keepResult: nothing,
    diff: (text) => show(fenced(text, 'diff')),
    choose(question, options) {
      flush();
      return place.choose(question, options);
    },
    async line(question) {
      screen.line(`${question} An editor cannot be asked for text, so write it after the command.`);
      return undefined;
    },
    busy: (work) => work,
    next: async () => undefined,
    follow: nothing,
    status: nothing,
    draft: nothing,
    close: flush,
  };
}

async function run(cli: Cli, message: string, place: CommandPlace): Promise<void> {
  const terminal = editorTerminal(place);
  const flags = { ...cli.flags, dir: place.conversation.setup.paths.root };
  const session = new TerminalSession(
    { ...cli, flags, signal: place.signal },
    terminal,
    place.engine,
    place.conversation,
  );
  session.planning = place.planning;
  await runSlash(session, message);
  if (session.planning !== place.planning) place.setPlanning(session.planning);
  terminal.close();
}

/** Asks the servers that have been started for their prompts. It starts none. */
async function learnPrompts(setup: McpSetup): Promise<void> {
  const user = { signal: AbortSignal.timeout(LISTING_MS), say() {}, progress() {} };
  for (const server of setup.mcpServers.filter(({ prompts }) => !prompts)) {
    const client = await server.connection;
    if (client?.ok && client.value.alive) await listPrompts({ server, setup, user });
  }
}

async function list({ setup }: Conversation): Promise<EditorCommand[]> {
  await learnPrompts(setup);
  const command = (name: string, about: string, hint?: string): EditorCommand => ({
    name,
    description: oneLine(about, 200),
    input: hint ? { hint } : undefined,
  });
  const skills = findSkills(setup.live, setup.policy.env).skills.filter(({ name }) => !isOffered(name));
  const prompts = setup.mcpServers.flatMap((server) =>
    (server.prompts ?? []).map((each) => command(commandOf(server, each), each.description, promptForm(each))),
  );
  return [
    ...OFFERED.map(([name, { about, takes }]) => command(name, about, takes)),
    ...skills.map(({ name, description }) => command(name, description, '[WORDS]')),
    ...prompts,
  ];
}

function isOffered(typed = ''): boolean {
  return OFFERED.some(([name, { aliases }]) => name === typed || aliases?.includes(typed));
}

export function editorCommands(cli: Cli): Commands {
  return {
    list,
    find: (message) => (isOffered(SLASH_COMMAND.exec(message)?.[1]) ? (place) => run(cli, message, place) : undefined),
  };
}
