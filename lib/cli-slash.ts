/** The one table of a session's commands. Help and completion come from the same rows. A skill is run as one too. */
import { SLASH_COMMAND, type TerminalSession } from './cli-session-state.ts';
import { runTests } from './cli-slash-checks.ts';
import { commitChanges } from './cli-slash-commit.ts';
import { showContext, showCost, showDiagnosis, showDiff } from './cli-slash-facts.ts';
import { clear, compact, redo, resume, undo } from './cli-slash-history.ts';
import { draftRules } from './cli-slash-init.ts';
import { manageMcp } from './cli-slash-mcp.ts';
import { askArchitect, askCouncil, switchModel } from './cli-slash-models.ts';
import { manageProcesses } from './cli-slash-processes.ts';
import { review } from './cli-slash-review.ts';
import { managePermissions, setBudget, setEffort, showStatus } from './cli-slash-settings.ts';
import type { Option } from './core-person.ts';
import { oneLine, suggestion } from './core-text.ts';
import { serverOfCommand } from './mcp-server.ts';
import { calledSkill, findSkills, type Skills } from './prompt-skills.ts';

interface SlashCommand {
  /** What may follow the name. Without it, nothing may. */
  takes?: string;
  about: string;
  /** Other names that are accepted and not listed. */
  aliases?: readonly string[];
  /** It does not wait for a turn to end: always, or only with nothing after its name. It must then ask nothing. */
  atOnce?: 'always' | 'alone';
  run(session: TerminalSession, rest: string): void | Promise<void>;
}

export const SLASH_COMMANDS: Record<string, SlashCommand> = {
  help: { about: 'commands and keys', atOnce: 'alone', run: showHelp },
  status: { about: 'the model, mode, sandbox and checks in use', atOnce: 'alone', run: showStatus },
  model: { takes: '[ID]', about: 'switch to another model', aliases: ['models'], run: switchModel },
  effort: { takes: '[LEVEL]', about: 'how hard the model thinks', run: setEffort },
  budget: { takes: '[USD]', about: 'show the budget, or set one for the session', atOnce: 'alone', run: setBudget },
  permissions: {
    takes: '[MODE]',
    about: 'the mode, and what is always allowed',
    atOnce: 'always',
    run: managePermissions,
  },
  ps: {
    takes: '[stop] [ID]',
    about: 'list, read and stop background processes',
    atOnce: 'always',
    run: manageProcesses,
  },
  cost: { about: 'what has been spent', atOnce: 'alone', run: showCost },
  context: { about: "what fills the model's window", atOnce: 'alone', run: showContext },
  compact: { takes: '[KEEP]', about: 'summarise the conversation', run: compact },
  clear: { about: 'start a new conversation', aliases: ['new'], run: clear },
  diff: { about: 'what this conversation changed', run: showDiff },
  undo: { about: 'take back the last turn and its files', aliases: ['rewind'], run: undo },
  redo: { about: 'bring that turn back', run: redo },
  resume: { takes: '[ID]', about: 'go on with a saved session', run: resume },
  test: { about: "run the project's tests", run: runTests },
  init: { about: 'draft AGENTS.md, with commands that pass', run: draftRules },
  review: { takes: '[REF or FOCUS]', about: 'look for faults in the changes', run: review },
  commit: { takes: '[MESSAGE]', about: 'check and commit what this conversation changed', run: commitChanges },
  plan: { takes: '[TASK]', about: 'plan first; alone, for every message', run: plan },
  architect: { takes: 'TASK', about: 'one model plans, the main one builds', run: askArchitect },
  council: { takes: '[QUESTION]', about: 'ask several models, for one answer', run: askCouncil },
  skills: { takes: '[NAME]', about: 'list the skills; /NAME runs one', atOnce: 'alone', run: listOrRunSkill },
  mcp: { takes: '[NAME]', about: 'MCP servers; also login NAME, logout NAME', run: manageMcp },
  doctor: { about: 'check the set-up', run: showDiagnosis },
  exit: { about: 'leave', aliases: ['quit'], run: leave },
};

const KEYS = {
  Enter: 'send; during a turn, steer it',
  'Ctrl-J': 'a new line, as do Shift-Enter and a last \\',
  'Esc, Ctrl-C': 'interrupt the turn',
  'Shift-Tab': 'go through the modes: plan, ask and auto',
  'Ctrl-O': 'open results in full',
  '@path': 'attach a file or a picture; Tab completes',
  '!command': 'run your own command, and share its output',
  'Ctrl-R': 'search what you sent before',
  'Ctrl-G': 'write in $EDITOR',
  'Ctrl-D': 'leave',
};

function findCommand(typed: string): (SlashCommand & { name: string }) | undefined {
  const commands = Object.entries(SLASH_COMMANDS).map(([name, command]) => ({ ...command, name }));
  return commands.find(({ name, aliases }) => name === typed || aliases?.includes(typed));
}

export function slashSummaries(): { form: string; about: string }[] {
  return Object.entries(SLASH_COMMANDS).map(([name, { takes, about }]) => ({
    form: takes ? `/${name} ${takes}` : `/${name}`,
    about,
  }));
}

function showHelp({ terminal: { screen } }: TerminalSession): void {
  for (const { form, about } of slashSummaries()) screen.line(['cyan', form.padEnd(24)], about);
  screen.line();
  for (const [key, about] of Object.entries(KEYS)) screen.line(['cyan', key.padEnd(13)], about);
}

function leave(session: TerminalSession): void {
  session.leaving = true;
}

async function plan(session: TerminalSession, task: string): Promise<void> {
  if (task) return session.sendPlanned(task);
  session.planning = !session.planning;
  session.say(session.planning ? 'Each message is now planned first. /plan turns that off.' : 'Planning first is off.');
}

/** Looked for afresh each time, so that a new skill needs no restart. */
function currentSkills({ conversation: { setup } }: TerminalSession): Skills {
  return findSkills(setup.live, setup.policy.env);
}

const callsSkill = (session: TerminalSession, message: string): boolean =>
  calledSkill(currentSkills(session).skills, message) !== undefined;

function listSkills(session: TerminalSession): void {
  const { skills, notices } = currentSkills(session);
  for (const { name, description, source } of skills) {
    const hint = findCommand(name) ? ` (/${name} is a command, so run this as /skills ${name})` : '';
    session.terminal.screen.line(['cyan', `/${name} `.padEnd(20)], oneLine(description, 200));
    session.say(`  ${source}${hint}`);
  }
  for (const text of notices) session.warn(text);
  if (skills.length === 0)
    session.say('There are no skills. Add one as .agents/skills/NAME/SKILL.md, with a description.');
}

async function listOrRunSkill(session: TerminalSession, rest: string): Promise<void> {
  if (!rest) listSkills(session);
  else if (callsSkill(session, `/${rest}`)) await session.send(`/${rest}`);
  else session.warn('There is no such skill. /skills lists them.');
}

export function completeSlash(session: TerminalSession, word: string): Option[] {
  const commands = Object.entries(SLASH_COMMANDS).map(([name, { about }]) => ({ label: `/${name}`, hint: about }));
  const skills = currentSkills(session)
    .skills.filter(({ name }) => !findCommand(name))
    .map(({ name, description }) => ({ label: `/${name}`, hint: oneLine(description, 80) }));
  return [...commands, ...skills].filter(({ label }) => label.startsWith(word));
}

/** People keep a /review or a /commit of their own, and would take ours for it. */
function nameShadowedSkill(session: TerminalSession, name: string): void {
  const skill = calledSkill(currentSkills(session).skills, `/${name}`)?.skill;
  if (skill) session.warn(`note: This is the built-in /${name}. /skills ${name} runs ${skill.source}.`);
}

export function runsAtOnce(text: string): boolean {
  const [, typed = '', rest = ''] = SLASH_COMMAND.exec(text) ?? [];
  const atOnce = findCommand(typed)?.atOnce;
  return atOnce === 'always' || (atOnce === 'alone' && !rest.trim());
}

export async function runSlash(session: TerminalSession, text: string): Promise<void> {
  const [, typed = '', rest = ''] = SLASH_COMMAND.exec(text) ?? [];
  const command = findCommand(typed);
  if (command) nameShadowedSkill(session, typed);
  if (command && (command.takes || !rest.trim())) return command.run(session, rest.trim());
  if (!command && callsSkill(session, text.trim())) return session.send(text.trim());
  if (serverOfCommand(session.conversation.setup, text)) return session.send(text.trim());
  const names = completeSlash(session, '/').map(({ label }) => label.slice(1));
  const fault = command
    ? `/${command.name} takes nothing after it.`
    : `There is no /${typed}.${suggestion(typed, names, '/') || ' /help lists the commands.'}`;
  if (!rest) return session.warn(fault);
  session.warn(`${fault} To send that as a message, put a space before it.`);
  session.terminal.draft(text);
}
