/** The commands that bring in other models: /model, /architect and /council. */
import { join } from 'node:path';
import type { Desk } from './cli-desk.ts';
import { formatUsd } from './core-money.ts';
import { formatCount, nearest } from './core-text.ts';
import { architect } from './mode-architect.ts';
import { convene, reviewQuestion } from './mode-council.ts';
import { moreBudget } from './mode-session.ts';
import { chatModels, findListed, type Listed } from './model-catalogue.ts';
import type { Connection } from './model-connect.ts';
import { acuvoHome } from './sys-folders.ts';

function describe({ id, window, price, tools }: Listed, current: string): string {
  const parts = [
    id === current && 'in use',
    tools === false && 'no tool calls',
    window && `${formatCount(window)} tokens`,
    price && `${formatUsd(price.input * 1e6)}/${formatUsd(price.output * 1e6)} per million`,
  ];
  return parts.filter(Boolean).join(' · ');
}

async function pick({ terminal, session }: Desk, { models, model }: Connection): Promise<string | undefined> {
  const allowed = chatModels(models).filter(({ id }) => !session.setup.model.refusal?.(id));
  if (allowed.length === 0) return (await terminal.line('This server lists no models. Model id:'))?.trim();
  const options = allowed.map((each) => ({ label: each.id, hint: describe(each, model.info().id) }));
  return allowed[(await terminal.choose('Which model?', options, { search: true })) ?? -1]?.id;
}

export async function model(desk: Desk, typed: string): Promise<void> {
  const connection = await desk.connect();
  const id = connection && (typed || (await pick(desk, connection)));
  if (!connection || !id) return;
  const ids = connection.models.map((each) => each.id);
  if (ids.length > 0 && !findListed(connection.models, id))
    desk.warn(`The server does not list ${id}. The nearest is ${nearest(id, ids)}.`);
  const next = await desk.wait((signal) => connection.another(id, signal));
  if (!next.ok) return desk.warn(next.message);
  desk.connection = next.value;
  desk.say(`Now using ${next.value.model.info().id}.`);
}

const showIn =
  ({ terminal }: Desk) =>
  (title: string, text: string): void => {
    terminal.screen.line(['cyan', `\n${title}`]);
    terminal.markdown(text);
  };

function explain(desk: Desk, need: string, example: string): void {
  desk.warn(`${need}, in ${join(acuvoHome(desk.cli.env), 'config.json')}:`);
  desk.terminal.screen.line(`  ${example}`);
  desk.say('A model may also be { "model", "baseUrl", "apiKeyEnv" }. Then start again.');
}

export async function architectTurn(desk: Desk, task: string): Promise<void> {
  const { session } = desk;
  const seat = session.setup.advisers.architect;
  if (!seat) return explain(desk, '/architect needs a model of its own', '"architect": "MODEL"');
  if (!task) return desk.warn('Give it a task, as in: /architect add paging to the API');
  await desk.send(task, (connection) => ({
    run: (agent) => {
      const afford = (usd: number) => moreBudget(session, agent, connection.model, usd);
      return architect(agent, connection, { seat, afford, show: showIn(desk) });
    },
  }));
}

export async function councilTurn(desk: Desk, typed: string): Promise<void> {
  const { session } = desk;
  const { council } = session.setup.advisers;
  if (!council) return explain(desk, '/council needs at least two members', '"council": { "members": ["ONE", "TWO"] }');
  const question = typed || reviewQuestion(session.events);
  if (!question) return desk.warn('There is no answer to review yet. Ask something: /council QUESTION');
  await desk.turn((connection) => ({
    task: `/council ${typed}`.trim(),
    job: { note: `The user asked a council of models${typed ? `: ${typed}` : ' to review your last answer.'}` },
    run: (agent) => {
      const afford = (usd: number) => moreBudget(session, agent, connection.model, usd);
      return convene(agent, connection, { council, question, afford, show: showIn(desk) });
    },
  }));
}
