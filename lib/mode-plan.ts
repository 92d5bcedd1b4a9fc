/** `--plan`: a read-only pass writes a plan, and nothing is written or run until it has been approved. */
import { type Agent, type Attempt, createAgent } from './agent.ts';
import type { Job } from './agent-tools.ts';
import { lastOf, type Stop } from './core-event.ts';
import type { Person } from './core-person.ts';

const PLAN_ONLY =
  'Plan only, for now: nothing can be written or run. Read what you need, then reply, with no tool call, with a short numbered plan: the files to change, how, and the check that will prove it.';
const BARRED = 'this is the planning pass, in which nothing is written or run. Reply with the plan.';
const APPROVED = 'The plan is approved, and every tool works again. Carry it out.';

/** `bars` goes into the job. With no `person`, the plan is carried out unasked, as under --yes. */
export function planFirst(person: Person | undefined): { bars: Job['bars']; run(agent: Agent): Promise<Stop> } {
  let planning = false;

  /** Stops with `done` once a plan is approved. A refusal that comes with a correction asks for another plan. */
  async function planUntilAnswered(agent: Agent): Promise<Stop> {
    const { log } = agent.job;
    log.add({ type: 'user', from: 'acuvo', quiet: true, text: PLAN_ONLY });
    for (;;) {
      const stop = await agent.run({ unexamined: true, planning: true });
      if (stop.reason !== 'done') return stop;
      if (!lastOf(log.events, 'reply')?.message.content.trim())
        return { reason: 'stuck', detail: 'The model wrote no plan, so nothing was done.' };
      const answer = await person?.approve({ about: 'other', question: 'Carry out this plan?' });
      if (answer?.choice !== 'no') return stop;
      if (!answer.correction) return { reason: 'nothing-to-do', detail: 'The plan was not carried out.' };
      log.add({ type: 'user', from: 'user', text: `Change the plan: ${answer.correction}` });
    }
  }

  return {
    bars: ({ effect }) => (planning && (effect === 'write' || effect === 'exec') ? BARRED : undefined),
    async run(agent) {
      planning = true;
      const stop = await planUntilAnswered(agent);
      planning = false;
      const text = stop.reason === 'done' ? APPROVED : 'Planning is over, and that plan was not approved.';
      agent.job.log.add({ type: 'user', from: 'acuvo', quiet: true, text });
      return stop.reason === 'done' ? agent.run() : stop;
    },
  };
}

export function planAttempt(person: Person | undefined): Attempt {
  return async (job, connection, instruction) => {
    const { bars, run } = planFirst(person);
    const agent = createAgent({ ...job, bars }, connection, instruction);
    const stop = await run(agent);
    return { agent, stop };
  };
}
