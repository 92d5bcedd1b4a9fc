/** The one table of a session's commands. Help and completion come from the same rows. */
import { type Desk, SLASH } from './cli-desk.ts';
import type { Option } from './core-person.ts';
import { nearest } from './core-text.ts';
import { planFirst } from './mode-plan.ts';
import type { Work } from './mode-session.ts';

interface Command {
  /** What may follow the name. Without it, nothing may. */
  takes?: string;
  about: string;
  run(desk: Desk, rest: string): unknown;
}

const facts = () => import('./cli-slash-facts.ts');
const history = () => import('./cli-slash-history.ts');
const work = () => import('./cli-slash-work.ts');
const models = () => import('./cli-slash-models.ts');
const skills = () => import('./cli-slash-skills.ts');

const KEYS = [
  ['Enter', 'send; during a turn, steer it'],
  ['Ctrl-J', 'a new line, as do Shift-Enter and a last \\'],
  ['Esc, Ctrl-C', 'interrupt the turn'],
  ['@path', 'attach a file or a picture; Tab completes'],
  ['!command', 'run your own command, and share its output'],
  ['Ctrl-R', 'search what you sent before'],
  ['Ctrl-G', 'write in $EDITOR'],
  ['Ctrl-D', 'leave'],
];

export function planned({ session }: Desk): Partial<Work> {
  const { bars, run } = planFirst(session.person);
  return { job: { bars }, run };
}

function plan(desk: Desk, task: string): unknown {
  if (task) return desk.send(task, () => planned(desk));
  desk.planning = !desk.planning;
  return desk.say(
    desk.planning ? 'Each message is now planned first. /plan turns that off.' : 'Planning first is off.',
  );
}

const usual = (desk: Desk) => (): Partial<Work> => (desk.planning ? planned(desk) : {});
const isCommand = (name: string): boolean => Object.hasOwn(COMMANDS, OTHER_NAMES.get(name) ?? name);

async function skill(desk: Desk, rest: string): Promise<void> {
  const { listSkills, runSkill } = await skills();
  if (!rest) listSkills(desk, isCommand);
  else if (!(await runSkill(desk, rest, usual(desk)))) desk.warn('There is no such skill. /skills lists them.');
}

export const COMMANDS: Record<string, Command> = {
  help: { about: 'commands and keys', run: help },
  model: { takes: '[ID]', about: 'switch to another model', run: async (...args) => (await models()).model(...args) },
  cost: { about: 'what has been spent', run: async (desk) => (await facts()).cost(desk) },
  context: { about: "what fills the model's window", run: async (desk) => (await facts()).context(desk) },
  compact: {
    takes: '[KEEP]',
    about: 'summarise the conversation',
    run: async (...args) => (await history()).compact(...args),
  },
  clear: { about: 'start a new conversation', run: async (desk) => (await history()).clear(desk) },
  diff: { about: 'what this conversation changed', run: async (desk) => (await facts()).diff(desk) },
  undo: { about: 'take back the last turn and its files', run: async (desk) => (await history()).undo(desk) },
  redo: { about: 'bring that turn back', run: async (desk) => (await history()).redo(desk) },
  resume: {
    takes: '[ID]',
    about: 'go on with a saved session',
    run: async (...args) => (await history()).resume(...args),
  },
  test: { about: "run the project's tests", run: async (desk) => (await work()).test(desk) },
  commit: {
    takes: '[MESSAGE]',
    about: 'commit what this conversation changed',
    run: async (...args) => (await work()).commit(...args),
  },
  plan: { takes: '[TASK]', about: 'plan first; alone, for every message', run: plan },
  architect: {
    takes: 'TASK',
    about: 'one model plans, the main one builds',
    run: async (...args) => (await models()).architectTurn(...args),
  },
  council: {
    takes: '[QUESTION]',
    about: 'ask several models, for one answer',
    run: async (...args) => (await models()).councilTurn(...args),
  },
  skills: { takes: '[NAME]', about: 'list the skills; /NAME runs one', run: skill },
  mcp: { about: 'list the MCP servers', run: async (desk) => (await facts()).mcp(desk) },
  doctor: { about: 'check the set-up', run: async (desk) => (await facts()).doctor(desk) },
  exit: { about: 'leave', run: (desk) => Object.assign(desk, { leaving: true }) },
};

const OTHER_NAMES = new Map(Object.entries({ quit: 'exit', new: 'clear', models: 'model', rewind: 'undo' }));

export const commandRows = (): string[][] =>
  Object.entries(COMMANDS).map(([name, { takes, about }]) => [`/${name}${takes ? ` ${takes}` : ''}`, about]);

function help({ terminal: { screen } }: Desk): void {
  for (const [name = '', about = ''] of commandRows()) screen.line(['cyan', name.padEnd(20)], about);
  screen.line();
  for (const [name = '', about = ''] of KEYS) screen.line(['cyan', name.padEnd(13)], about);
}

export async function completeSlash(desk: Desk, word: string): Promise<Option[]> {
  const own = Object.entries(COMMANDS).map(([name, { about }]) => ({ label: `/${name}`, hint: about }));
  const more = (await skills()).skillOptions(desk).filter(({ label }) => !isCommand(label.slice(1)));
  return [...own, ...more].filter(({ label }) => label.startsWith(word));
}

export async function runSlash(desk: Desk, text: string): Promise<void> {
  const [, typed = '', rest = ''] = SLASH.exec(text) ?? [];
  const name = OTHER_NAMES.get(typed) ?? typed;
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (command && (command.takes || !rest.trim())) return void (await command.run(desk, rest.trim()));
  if (!command && (await (await skills()).runSkill(desk, text.slice(1), usual(desk)))) return;
  const names = (await completeSlash(desk, '/')).map(({ label }) => label.slice(1));
  const fault = command
    ? `/${name} takes nothing after it.`
    : `There is no /${name}. The nearest is /${nearest(name, names)}.`;
  desk.warn(rest ? `${fault} To send that as a message, put a space before it.` : fault);
  if (rest) desk.terminal.draft(text);
}
