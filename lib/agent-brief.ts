/** Logs what the model is told before its first round, in a new session or a resumed one. */
import type { Equipment, Job } from './agent-tools.ts';
import { carryOver } from './check-history.ts';
import { describePolicy } from './command-policy.ts';
import { allOf, lastOf, netChanges } from './core-event.ts';
import type { ModelInfo } from './core-model.ts';
import { unguessable } from './core-secret.ts';
import { mask } from './core-secret-mask.ts';
import { listed } from './core-text.ts';
import { startedSkill } from './prompt-skill-text.ts';
import { describeChecks, writePrompt } from './prompt-system.ts';
import type { ToolContext } from './tool-context.ts';
import { namedFiles } from './tool-read.ts';
import { declaredCriteria, logCriteria } from './verdict-criteria.ts';

const GO_ON = 'The session was resumed. Go on with the task from where it stopped; if it is done, say so.';

/** The files that are no longer as the model last saw them, as after a rewind or the user's own edits. */
function changedMeanwhile({ log, paths, workspace }: ToolContext): string[] {
  const seen = new Map(allOf(log.past, 'seen').map(({ path, stamp }) => [path, stamp]));
  return [...seen].flatMap(([path, stamp]) => {
    const place = paths.resolve(path, 'read', { keepLink: true });
    return place.ok && (workspace.state(place.value)?.stamp ?? '') !== stamp ? [path] : [];
  });
}

/** Brings a resumed session up to date. `sameTask` means that nothing new has been asked. */
function catchUp(context: ToolContext, { model, sameTask }: { model: string; sameTask: boolean }): void {
  const { log } = context;
  const earlier = lastOf(log.past, 'model')?.model;
  if (earlier && earlier !== model)
    log.add({ type: 'notice', text: `This session used ${earlier}; ${model} starts with a cold cache.` });
  carryOver(log);
  const changed = changedMeanwhile(context);
  if (changed.length === 0) return;
  log.add({
    type: 'user',
    from: 'acuvo',
    quiet: true,
    text: `These files have changed since you last saw them: ${listed(changed, 20)}.`,
  });
  // What an earlier run proved of its task no longer stands for files that have been changed again.
  const paths = netChanges(log.past)
    .map(({ path }) => path)
    .filter((path) => changed.includes(path));
  if (sameTask && paths.length > 0 && !lastOf(log.events, 'carried'))
    log.add({ type: 'carried', runs: [], paths, checks: [] });
}

/** `instruction` is absent when a session is resumed with nothing new to say. */
export function brief(
  job: Job,
  { context, skills, toolbox }: Equipment,
  { id, window }: ModelInfo,
  instruction: string | undefined,
): void {
  const { setup, log, task } = job;
  catchUp(context, { model: id, sameTask: instruction === undefined && !job.note });
  logCriteria(log, setup.rules, task);
  const singleRound = setup.limits.maxRounds === 1;
  const commands = setup.runsChecks
    ? describePolicy(setup.policy) + describeChecks(setup.rules, declaredCriteria(log.events))
    : undefined;
  const { paths, live, dryRun, secrets } = setup;
  const usable = toolbox.has('skills') ? skills : { ...skills, skills: [] };
  const detectsTests = setup.runsChecks && setup.rules.check.length === 0 ? setup.policy : undefined;
  const policy = commands ? setup.policy : undefined;
  writePrompt(log, {
    paths,
    live,
    window,
    singleRound,
    commands,
    detectsTests,
    policy,
    dryRun,
    secrets,
    skills: usable,
    answerSchema: setup.outputSchema && JSON.stringify(setup.outputSchema.root),
    delegates: toolbox.permitted().some(({ name }) => name === 'delegate'),
  });
  if (instruction === undefined) {
    if (job.note) log.add({ type: 'user', from: 'acuvo', text: job.note, quiet: true });
    else if (!job.pendingCalls) log.add({ type: 'user', from: 'acuvo', text: GO_ON });
    return;
  }
  const notices: string[] = [];
  const skillText = startedSkill(live, skills.skills, instruction, notices);
  for (const text of notices) log.add({ type: 'notice', text });
  if (skillText)
    log.add({ type: 'user', from: 'acuvo', quiet: true, skill: true, text: mask(skillText, unguessable(secrets)) });
  const pages = singleRound ? namedFiles(context, instruction).map((page) => mask(page, unguessable(secrets))) : [];
  log.add({ type: 'user', from: 'user', text: [instruction, ...pages].join('\n\n') });
}
