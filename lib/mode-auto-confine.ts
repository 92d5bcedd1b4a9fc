/** What a run gives up under `--auto`, where nobody is watching: some tools, `--shell`, and unlimited time. */
import type { Setup } from './agent-setup.ts';
import type { Job } from './agent-tools.ts';
import { type Stop, stopOf } from './core-event.ts';
import { plural } from './core-text.ts';
import type { Capability, Tool } from './core-tool.ts';

const BARRED: Partial<Record<Capability, string>> = {
  background: '--auto starts no background process, REPL or snippet. Use run_command.',
  'git-history': '--auto leaves commits, branches and pushes to the user. Go on without it.',
  mcp: '--auto uses no MCP tool. Go on without it.',
  memory: '--auto does not change the memory. Go on without it.',
  question: '--auto asks no questions. Decide, or mark the step blocked.',
};

export function autoBars({ capability }: Pick<Tool, 'capability'>): string | undefined {
  return capability && BARRED[capability];
}

/** No unsealed shell, and nothing that a person approved while watching. No `git` or `gh` command either, which could still commit. */
export function confineSetup(setup: Setup): Setup {
  const allowed = setup.policy.allowed.filter((program) => !/(?:^|\/)(?:git|gh)$/.test(program));
  return { ...setup, policy: { ...setup.policy, shell: false, approved: undefined, allowed } };
}

/** A signal that follows the job's own, and that the time limit and the injection guard also abort. */
function guardedSignal({ setup, log, signal }: Job): AbortSignal {
  const controller = new AbortController();
  const abort = (stop: Stop): void => controller.abort(stop);
  const relay = (): void => abort(stopOf(signal));
  if (signal.aborted) relay();
  signal.addEventListener('abort', relay);

  const { maxDurationSecs } = setup.limits.auto;
  const tooLong = `The time limit of ${plural(maxDurationSecs, 'second')} was reached. Raise auto.maxDurationSecs.`;
  const timer = setTimeout(() => abort({ reason: 'time-limit', detail: tooLong }), maxDurationSecs * 1000);
  timer.unref();

  log.record((event) => {
    if (event.type === 'injection' && event.strong) {
      const found = `Text in ${event.source} tries to instruct the model: "${event.excerpt}"`;
      const detail = `${found}\nNothing was changed or run after it. Review it, or run without --auto.`;
      abort({ reason: 'injection', detail });
    }
    // At the end of the run, and not of the attempt, since a review under --refute may follow that.
    if (event.type === 'stop') {
      clearTimeout(timer);
      signal.removeEventListener('abort', relay);
    }
  });
  return controller.signal;
}

/** The same job with fewer rights. The time limit counts from this call. */
export function confineJob(job: Job): Job {
  const signal = guardedSignal(job);
  if (job.setup.policy.shell) job.log.add({ type: 'notice', text: '--shell is off under --auto.' });
  return {
    ...job,
    setup: confineSetup(job.setup),
    signal,
    person: undefined,
    bars: (tool) => autoBars(tool) ?? job.bars?.(tool),
  };
}
