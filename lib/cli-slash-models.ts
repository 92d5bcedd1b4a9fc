/** The commands that bring in other models: /model, /architect and /council. */
import { join } from 'node:path';
import type { Agent } from './agent.ts';
import type { TerminalSession } from './cli-session-state.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, suggestion } from './core-text.ts';
import { architect } from './mode-architect.ts';
import { convene, reviewQuestion } from './mode-council.ts';
import { chatModels, findListed, type Listed } from './model-catalogue.ts';
import type { Connection } from './model-connect.ts';
import { acuvoHome } from './sys-folders.ts';

/** How advisers reach the person. */
interface AdviserIo {
  afford(neededUsd: number): Promise<boolean>;
  show(title: string, text: string): void;
}

function describeModel({ id, window, price, tools }: Listed, currentId: string): string {
  const parts = [
    id === currentId && 'in use',
    tools === false && 'no tool calls',
    window && `${formatCount(window)} tokens`,
    price && `${formatUsd(price.input * 1e6)}/${formatUsd(price.output * 1e6)} per million`,
  ];
  return parts.filter(Boolean).join(' · ');
}

async function pickModel(session: TerminalSession, { models, model }: Connection): Promise<string | undefined> {
  const { terminal, conversation } = session;
  const allowed = chatModels(models).filter(({ id }) => !conversation.setup.model.refusal?.(id));
  if (allowed.length === 0) {
    const typed = await terminal.line('This server lists no models. Model id:');
    return typed?.trim();
  }
  const options = allowed.map((each) => ({ label: each.id, hint: describeModel(each, model.info().id) }));
  const start = allowed.findIndex(({ id }) => id === model.info().id);
  const chosen = await terminal.choose('Which model?', options, { search: true, start });
  return chosen === undefined ? undefined : allowed[chosen]?.id;
}

export async function switchModel(session: TerminalSession, typed: string): Promise<void> {
  const connection = await session.connect();
  if (!connection) return;
  const id = typed || (await pickModel(session, connection));
  if (!id) return;
  const listedIds = connection.models.map((each) => each.id);
  if (listedIds.length > 0 && !findListed(connection.models, id))
    session.warn(`The server does not list ${id}.${suggestion(id, listedIds)}`);
  const next = await session.interruptible((signal) => connection.another(id, signal));
  if (!next.ok) return session.warn(next.message);
  session.conversation.connection = next.value;
  session.say(`Now using ${next.value.model.info().id}.`);
}

function adviserIo({ terminal, conversation }: TerminalSession, agent: Agent, connection: Connection): AdviserIo {
  return {
    afford: (neededUsd) => conversation.askForBudget(agent, connection, neededUsd),
    show(title, text) {
      terminal.screen.line(['cyan', `\n${title}`]);
      terminal.markdown(text);
    },
  };
}

function explainSetting(session: TerminalSession, need: string, example: string): void {
  session.warn(`${need}, in ${join(acuvoHome(session.cli.env), 'config.json')}:`);
  session.terminal.screen.line(`  ${example}`);
  session.say('A model may also be { "model", "baseUrl", "apiKeyEnv" }. Then start again.');
}

export async function askArchitect(session: TerminalSession, task: string): Promise<void> {
  const adviserSettings = session.conversation.setup.advisers.architect;
  if (!adviserSettings) return explainSetting(session, '/architect needs a model of its own', '"architect": "MODEL"');
  if (!task) return session.warn('Give it a task, as in: /architect add paging to the API');
  await session.sendWith(task, (connection) => ({
    run: (agent) => architect(agent, connection, { adviserSettings, ...adviserIo(session, agent, connection) }),
  }));
}

export async function askCouncil(session: TerminalSession, typed: string): Promise<void> {
  const { setup, events } = session.conversation;
  const { council } = setup.advisers;
  if (!council)
    return explainSetting(session, '/council needs at least two members', '"council": { "members": ["ONE", "TWO"] }');
  const question = typed || reviewQuestion(events);
  if (!question) return session.warn('There is no answer to review yet. Ask something: /council QUESTION');
  await session.takeTurn((connection) => ({
    task: `/council ${typed}`.trim(),
    job: { note: `The user asked a council of models${typed ? `: ${typed}` : ' to review your last answer.'}` },
    run: (agent) => convene(agent, connection, { council, question, ...adviserIo(session, agent, connection) }),
  }));
}
