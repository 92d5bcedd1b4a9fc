/** The plan tools: a visible list of steps, and the commands that must pass before the run may succeed. */
import type { CommandPolicy } from './command-policy.ts';
import type { Log } from './core-event.ts';
import { fail, ok } from './core-result.ts';
import { described, integer, list, oneOf, optional, text } from './core-schema.ts';
import { oneLine, plural } from './core-text.ts';
import { defineTool, type Tool, type ToolGroup } from './core-tool.ts';
import { planOf, planProgress, planText } from './session-plan.ts';
import type { RunCommand } from './tool-command.ts';
import { declaredCriteria } from './verdict-criteria.ts';

export const PLAN_GROUP: ToolGroup = { name: 'plan', about: 'steps, acceptance checks, past sessions' };

const MAX_STEPS = 30;
const NO_PLAN = fail('no-plan', 'There is no plan yet. Call plan_start.');
/** What models that were trained on other agents call the states. */
const STATE_SYNONYMS: Record<string, string> = {
  pending: 'todo',
  in_progress: 'doing',
  active: 'doing',
  started: 'doing',
  complete: 'done',
  completed: 'done',
};

export function planTools(log: Log): Tool[] {
  const base = { group: PLAN_GROUP, effect: 'control' } as const;
  return [
    defineTool({
      ...base,
      name: 'plan_start',
      description: 'Set out the steps of a long task, replacing any earlier plan.',
      fields: { task: text('goal'), steps: list(text()) },
      title: ({ task }) => `plan ${task}`,
      run({ task, steps }) {
        if (steps.length === 0 || steps.length > MAX_STEPS)
          return fail('invalid', `A plan takes 1 to ${MAX_STEPS} steps.`);
        const plan = {
          task: oneLine(task, 300),
          steps: steps.map((step) => ({ text: oneLine(step, 300), state: 'todo' as const })),
        };
        log.add({ type: 'plan', ...plan });
        const shown = planText(plan);
        const withoutHeading = shown.slice(shown.indexOf('\n') + 1);
        return ok({ text: shown, summary: plural(steps.length, 'step'), detail: withoutHeading });
      },
    }),
    defineTool({
      ...base,
      name: 'plan_step',
      description: 'Set the state of a step, by its number.',
      fields: { id: integer(1), state: oneOf('todo', 'doing', 'done', 'blocked', 'skipped'), note: optional(text()) },
      adapt: (given) => ({ ...given, state: STATE_SYNONYMS[String(given.state)] ?? given.state }),
      title: ({ id, state }) => `step ${id} ${state}`,
      run({ id, state, note }) {
        const old = planOf(log);
        if (!old) return NO_PLAN;
        if (id > old.steps.length) return fail('invalid', `The plan has ${plural(old.steps.length, 'step')}.`);
        const plan = {
          task: old.task,
          steps: old.steps.map((step, at) =>
            at + 1 === id ? { text: step.text, state, note: note && oneLine(note, 300) } : step,
          ),
        };
        log.add({ type: 'plan', ...plan });
        return ok({ text: planProgress(plan), summary: planProgress(plan) });
      },
    }),
    defineTool({
      ...base,
      name: 'plan_status',
      description: 'Show the plan.',
      fields: {},
      title: () => 'show the plan',
      run() {
        const plan = planOf(log);
        return plan ? ok({ text: planText(plan), summary: planProgress(plan) }) : NO_PLAN;
      },
    }),
  ];
}

export function acceptanceTools(log: Log, policy: CommandPolicy, runCommand: RunCommand): Tool[] {
  const base = { group: PLAN_GROUP, effect: 'exec' } as const;
  return [
    defineTool({
      ...base,
      name: 'declare_acceptance',
      description: 'Add commands that must pass for the run to succeed. They cannot be withdrawn.',
      fields: { commands: described('such as npm test', list(text())) },
      title: ({ commands }) => `require ${commands.join(', ')}`,
      async run({ commands }) {
        const { gateOf } = await import('./command-gate.ts');
        const gate = await gateOf(policy);
        for (const command of commands) {
          const plan = gate.plan(command);
          if (!plan.ok)
            return fail('refused', `Nothing was declared, because a criterion must be able to run. ${plan.message}`);
        }
        log.add({ type: 'criteria', by: 'model', commands });
        const all = declaredCriteria(log.events);
        return ok({ text: `These must pass: ${all.join('; ')}`, summary: plural(all.length, 'criterion', 'criteria') });
      },
    }),
    defineTool({
      ...base,
      name: 'check_acceptance',
      description: 'Run every acceptance command.',
      fields: {},
      title: () => 'check acceptance',
      async run() {
        const commands = declaredCriteria(log.events);
        if (commands.length === 0) return fail('none', 'No criteria are declared. Add some with declare_acceptance.');
        const unmet: string[] = [];
        for (const command of commands) {
          const report = await runCommand(command, { by: 'model' });
          if (!report.ok) unmet.push(report.message);
          else if (!report.value.passed) unmet.push(`$ ${command}\n${report.value.text}`);
        }
        const summary = `${commands.length - unmet.length} of ${commands.length} met`;
        return ok({ text: [summary, ...unmet].join('\n'), summary, failed: unmet.length > 0 });
      },
    }),
  ];
}
