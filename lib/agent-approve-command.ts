/** Puts a command to the person who is there, where it needs more than it would get unasked. */
import type { Job } from './agent-tools.ts';
import { type CommandGate, gateOf } from './command-gate.ts';
import { MAX_COMMAND_CHARS } from './command-parse.ts';
import { writesToGit } from './command-plan-shell.ts';
import { canSeal, type Grant } from './command-policy.ts';
import { arePrefixesAllowed, type Permission, prefixesOf, storePrefixes } from './command-prefixes.ts';
import { addConsent } from './config-consent.ts';
import { declined, type Person } from './core-person.ts';
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';

export interface AskedFor {
  command: string;
  access?: Grant | undefined;
  reason?: string | undefined;
}

const NAMES_A_DANGER = /credential|secret|outside the workspace|denyPaths|readOnlyPaths|download/i;
const GRANT_QUESTIONS: Readonly<Record<Grant, string>> = {
  network: 'Run this with the network, inside the sandbox?',
  outside: 'Run this outside the sandbox? Undo does not cover git, or anything outside the project.',
};

/** Asks, unless the command starts as one that is allowed for good. Gives whether the answer was "always". */
async function permit(
  { setup: { policy }, log }: Job,
  person: Person,
  permission: Permission,
  request: { question: string; command: string; why: string },
): Promise<Result<boolean>> {
  const { paths, env } = policy;
  const prefixes = prefixesOf(request.command, { policy, cwd: paths.root, script: false, sandboxed: false });
  if (arePrefixesAllowed(permission, prefixes, paths.root, env)) return ok(false);
  const isWhole = prefixes.join() === request.command;
  const named = prefixes.map((prefix) => `\`${oneLine(prefix, 60)}\``).join(', ');
  const always =
    isWhole && prefixes[0]?.split(' ').length !== 2
      ? 'and always in this project'
      : `and always for ${named} in this project`;
  const answer = await person.approve({ about: 'command', ...request, always });
  if (answer.choice === 'no') return declined('that command', answer.correction);
  const stored = answer.choice === 'always' ? storePrefixes(permission, prefixes, paths.root, env) : undefined;
  if (stored && !stored.ok) log.add({ type: 'notice', text: `That could not be remembered: ${stored.message}` });
  return ok(answer.choice === 'always');
}

/** Why no person may give this grant, if none may. */
function grantRefusal({ setup }: Job, grant: Grant): string | undefined {
  if (!setup.policy.approved) return "the administrator's policy allows only validated commands";
  if (setup.offline) return 'the sandbox is offline, and stays so for every command';
  return grant === 'outside' && setup.requiresSandbox ? "the administrator's policy requires the sandbox" : undefined;
}

async function approveGrant(
  job: Job,
  person: Person,
  command: string,
  grant: Grant,
  reason = '',
): Promise<Result<Grant>> {
  const refusal = grantRefusal(job, grant) ?? (reason.trim() ? undefined : 'the user needs a `reason` to decide on');
  if (refusal) return fail('refused', `\`${oneLine(command, 120)}\` was not run: ${refusal}.`);
  const why = `The model says: ${oneLine(reason, 500)}`;
  const permitted = await permit(job, person, grant, { question: GRANT_QUESTIONS[grant], command, why });
  return permitted.ok ? ok(grant) : permitted;
}

/** For the person. The refusal itself is written for the model, and only a danger that it names is worth their time. */
function whyAsked(refusal: string, confined: boolean): string {
  const reach = confined ? 'It could read your keys or use the network.' : 'It could do anything that you can.';
  // The sentences after the first tell the model what to do instead.
  const [cause = ''] = refusal.replace(/^.*? was not run: /s, '').split(/(?<=\.) (?=[A-Z])/);
  return NAMES_A_DANGER.test(cause)
    ? `${reach} Note that ${cause}`
    : `This is not a command known to be safe. ${reach}`;
}

/** Where nothing can be sealed. After a yes, the command plans like any other. */
async function approveRefused(
  job: Job,
  person: Person,
  command: string,
  { sandbox }: CommandGate,
  refusal: string,
): Promise<Failure | undefined> {
  const { policy } = job.setup;
  const { approved } = policy;
  if (!approved) return undefined;
  const confined = sandbox !== 'off';
  if (confined && writesToGit(command))
    return fail(
      'refused',
      `\`${oneLine(command, 120)}\` was not run: .git is read-only in the sandbox. Use the git tools, or ask with access: "outside" and a reason.`,
    );
  const question = `Run this in a shell, ${confined ? 'inside the sandbox' : 'with no sandbox'}?`;
  const always = await permit(job, person, 'shell', { question, command, why: whyAsked(refusal, confined) });
  if (!always.ok) return always;
  approved.set(command, always.value ? 'always' : 'once');
  // The verdict runs a stale check again by the text of its step.
  const gate = await gateOf(policy);
  const plan = gate.plan(command);
  for (const step of plan.ok ? plan.value.steps : []) if (!approved.has(step.text)) approved.set(step.text, 'once');
  // A run with nobody there takes only what was allowed word for word.
  if (always.value) addConsent('approvals.json', policy.paths.root, [command], policy.env);
  return undefined;
}

/** Someone who approves each edit would not have `sed -i` pass unseen. */
async function approveAsEdit({ setup }: Job, person: Person, command: string): Promise<Failure | undefined> {
  const answer = await person.approve({
    about: 'command',
    question: 'Run this in the sandbox?',
    command,
    why: 'It could change files, and you approve each edit.',
    always: 'and stop asking about edits',
  });
  if (answer.choice === 'always') setup.approvals.edits = false;
  return answer.choice === 'no' ? declined('that command', answer.correction) : undefined;
}

/** Gives what the person has granted, if the command needs anything, or the refusal if they said no. */
export async function approveCommand(
  job: Job,
  person: Person,
  { command: text, access, reason }: AskedFor,
): Promise<Result<Grant | undefined>> {
  const { policy, approvals } = job.setup;
  const command = text.trim();
  if (!command || command.length > MAX_COMMAND_CHARS) return ok(undefined);
  const isAllowedForGood = policy.approved?.get(command) === 'always';
  const gate = await gateOf(isAllowedForGood ? policy : { ...policy, approved: undefined });
  const plan = gate.plan(command);
  const sealed = plan.ok ? plan.value.steps.filter((step) => step.access === 'sealed') : [];
  const hasNetwork = plan.ok && sealed.length === 0;
  const needsGrant = access && gate.sandbox !== 'off' && !(access === 'network' && hasNetwork);
  if (needsGrant) return approveGrant(job, person, command, access, reason);
  if (!plan.ok && canSeal(policy, gate.sandbox !== 'off')) return plan;
  if (!plan.ok) return (await approveRefused(job, person, command, gate, plan.message)) ?? ok(undefined);
  const mayEdit = approvals.edits && sealed.some((step) => !step.readsOnly);
  return (mayEdit ? await approveAsEdit(job, person, command) : undefined) ?? ok(undefined);
}
