/** The one table of the agents that the gate can stand behind: where each keeps its hooks, and how it is answered. */

import type { JsonObject } from './core-json.ts';
import { failingWithOne } from './sys-platform-hook-line.ts';

/** When a hook is called: as a session starts, as the person sends a message, and as the agent is about to finish. */
export const MOMENTS = ['start', 'prompt', 'stop'] as const;
export type Moment = (typeof MOMENTS)[number];

export interface OtherAgent {
  title: string;
  /** Its settings file, from the project's root. */
  file: string;
  /** What that file needs beside `hooks`. */
  header?: JsonObject;
  /** Its own name for each moment. */
  events: Record<Moment, string>;
  /** An item of an event's list in that file. */
  entry(command: string, seconds: number): JsonObject;
  /** Put after the command in that file. */
  commandSuffix?: string;
  /** The variable that names the project, where the event's `cwd` follows the model's `cd`. */
  projectVariable?: string;
  /** The reply that keeps it working. */
  sendBack(text: string): JsonObject;
  /** The reply that lets it go on or finish, with any words for the person. */
  letGo(moment: Moment | undefined, notice: string | undefined): JsonObject;
  /** What the person has to do before it runs a new hook. */
  nextStep: string;
}

const CLAUDE: OtherAgent = {
  title: 'Claude Code',
  file: '.claude/settings.json',
  events: { start: 'SessionStart', prompt: 'UserPromptSubmit', stop: 'Stop' },
  entry: (command, seconds) => ({ hooks: [{ type: 'command', command, timeout: seconds }] }),
  projectVariable: 'CLAUDE_PROJECT_DIR',
  sendBack: (reason) => ({ decision: 'block', reason }),
  letGo: (_moment, systemMessage) => ({ systemMessage }),
  nextStep: 'It applies from the next session of Claude Code in this folder.',
};

export const OTHER_AGENTS = {
  claude: CLAUDE,
  codex: {
    title: 'Codex',
    file: '.codex/hooks.json',
    events: CLAUDE.events,
    entry: CLAUDE.entry,
    sendBack: CLAUDE.sendBack,
    letGo: CLAUDE.letGo,
    nextStep: 'Codex skips new hooks without a word. Start it in this folder, and trust the three in /hooks.',
  },
  gemini: {
    title: 'Gemini CLI',
    file: '.gemini/settings.json',
    events: { start: 'SessionStart', prompt: 'BeforeAgent', stop: 'AfterAgent' },
    entry: (command, seconds) => CLAUDE.entry(command, seconds * 1000),
    // It takes any exit above 1 for an objection, even the shell's "command not found".
    commandSuffix: failingWithOne(),
    sendBack: (reason) => ({ decision: 'deny', reason }),
    letGo: CLAUDE.letGo,
    nextStep: 'It applies from the next session of Gemini CLI, if that trusts this folder.',
  },
  cursor: {
    title: 'Cursor',
    file: '.cursor/hooks.json',
    header: { version: 1 },
    events: { start: 'sessionStart', prompt: 'beforeSubmitPrompt', stop: 'stop' },
    entry: (command, seconds) => ({ command, timeout: seconds }),
    sendBack: (text) => ({ followup_message: text }),
    letGo: (moment) => (moment === 'prompt' ? { continue: true } : {}),
    nextStep: 'It applies from the next conversation in Cursor, if that trusts this folder.',
  },
} satisfies Record<string, OtherAgent>;

export type AgentName = keyof typeof OTHER_AGENTS;

export const AGENT_NAMES = Object.keys(OTHER_AGENTS) as AgentName[];

export const agentNamed = (typed: string | undefined): AgentName | undefined =>
  AGENT_NAMES.find((name) => name === typed);

export const agentRow = (name: AgentName): OtherAgent => OTHER_AGENTS[name];

/** Agents write to these as the person answers their questions. */
export const AGENT_SETTINGS_FILES = [...AGENT_NAMES.map((name) => agentRow(name).file), '.claude/settings.local.json'];
