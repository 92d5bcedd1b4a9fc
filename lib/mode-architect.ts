/** `/architect`: a model with no tools writes a plan, which the main model carries out at once. */
import type { Agent } from './agent.ts';
import type { AdviserSettings } from './config-advisers.ts';
import { lastOf, type Stop, wholeSession } from './core-event.ts';
import { type Afford, connectAdviser, consultOne, stopOver } from './mode-advice.ts';
import type { Connection } from './model-connect.ts';
import { repoMap } from './prompt-map.ts';
import { transcript } from './session-compact.ts';

const BRIEF =
  "You are a software architect. Another model, which can read, edit and run code, will carry out your plan at once. You have no tools. Write a short numbered plan for the user's last request: the files, the changes, the pitfalls, and the check that will prove it. Where you would need to see a file, say what to look for in it.";

export async function architect(
  agent: Agent,
  connection: Connection,
  {
    adviserSettings,
    afford,
    show,
  }: { adviserSettings: AdviserSettings; afford: Afford; show(title: string, text: string): void },
): Promise<Stop> {
  const { log, setup, task } = agent.job;
  const noPlan = 'The architect made no plan, so nothing was done';
  const connected = await connectAdviser(agent, connection, adviserSettings);
  if (!connected.ok) return stopOver(connected, noPlan);
  const adviser = connected.value;
  const tokens = Math.min(12_000, adviser.model.info().window / 4);
  // `writePrompt` logs the project's rules as the second of the prompt's terms.
  const rules = lastOf(wholeSession(log), 'system')?.terms[1];
  const sections = [
    rules,
    `# Files\n${repoMap(setup.paths, tokens / 2)}`,
    `# The conversation\n${transcript(agent.request().messages, tokens, 16_000)}`,
    `# The request\n${task}`,
  ];
  log.show({ type: 'progress', text: `${adviser.name} is planning…` });
  const text = sections.filter(Boolean).join('\n\n');
  const plan = await consultOne(agent, { adviser, system: BRIEF, text }, afford);
  if (!plan.ok) return stopOver(plan, noPlan);
  show(`Plan by ${adviser.name}`, plan.value);
  const note = `An architect wrote this plan, without opening the files. Carry it out, and correct it where the code differs.\n${plan.value}`;
  log.add({ type: 'user', from: 'acuvo', quiet: true, text: note });
  return agent.run();
}
