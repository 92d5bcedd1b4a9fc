/** Sees what a check runs in a language that can be watched only in a build of its own, which is made in a copy. */
import { probeReach, type Trace } from './check-reach.ts';
import { gateOf } from './command-gate.ts';
import { runStep } from './command-run.ts';
import type { CommandSettings } from './command-settings.ts';
import type { CommandStep } from './command-step.ts';
import { loadLanguages } from './eco-patterns.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { inScratch } from './verdict-trial.ts';

async function traceStep(
  step: CommandStep,
  changed: readonly string[],
  settings: CommandSettings,
  folder: string,
): Promise<Trace | undefined> {
  const languages = await loadLanguages();
  const probe = probeReach(step, settings.policy, folder, languages, changed);
  const rebuilds = probe.rebuilds();
  if (rebuilds.length === 0) return undefined;
  const env = Object.assign({}, probe.env, ...rebuilds.map((rebuild) => rebuild.env));
  const options = { ...settings, maxChars: settings.maxChars(), spillFile: () => undefined, env, writable: [folder] };
  const helper = (argv: string[]): CommandStep => ({
    text: step.text,
    argv,
    cwd: step.cwd,
    env: step.env,
    kind: 'look',
  });
  const steps = [
    ...rebuilds.map(({ prepare }) => helper(prepare)),
    step,
    ...rebuilds.map(({ report }) => helper(report)),
  ];
  for (const each of steps) {
    const { exitCode } = await runStep(each, options);
    if (exitCode !== 0) return undefined;
  }
  return probe.finish({ printed: true });
}

/**
 * A trace to stand for that of `step`, a check that passed. It costs a build of the project and one more run of the step.
 * `undefined` when no file of `changed` needs it, the tools are missing, or the step does not pass there.
 */
export async function traceByRebuilding(
  step: CommandStep,
  changed: readonly string[],
  settings: CommandSettings,
): Promise<Trace | undefined> {
  const languages = await loadLanguages();
  const isNeeded = languages.some(({ rebuild, extension }) => rebuild && changed.some((path) => extension.test(path)));
  if (!isNeeded || step.kind !== 'test') return undefined;
  settings.log.show({ type: 'progress', text: `  ${step.text}, built to count its lines…` });
  const folder = makeTemp('run');
  try {
    const traced = await inScratch(settings, new Map(), async ({ policy }) => {
      const gate = await gateOf(policy);
      const plan = gate.plan(step.text);
      const copied = plan.ok ? plan.value.steps[0] : undefined;
      return copied && traceStep(copied, changed, { ...settings, policy }, folder);
    });
    return traced.ok ? traced.value : undefined;
  } finally {
    removeTemp(folder);
  }
}
