/** The commands that show and change how the session works: /status, /effort, /budget and /permissions. */
import { allowance } from './agent.ts';
import { testCommandsOf } from './agent-suites.ts';
import { spentUsd } from './budget-meter.ts';
import { MODES, type Mode, type TerminalSession } from './cli-session-state.ts';
import { isAlive } from './command-background-kept.ts';
import { sandboxOf } from './command-launch.ts';
import { readConsent, writeConsent } from './config-consent.ts';
import { splitRuns } from './core-event.ts';
import { EFFORTS } from './core-model.ts';
import { formatUsd, money } from './core-money.ts';
import { formatCount, oneLine, plural } from './core-text.ts';
import { estimateRequest } from './core-tokens.ts';
import { VERSION } from './core-version.ts';
import { MAX_RULES_BYTES, projectRules } from './prompt-rules.ts';
import type { Conversation } from './run-conversation.ts';

/** An answer of "always", as it is stored. */
interface Remembered {
  file: (typeof CONSENT_FILES)[number];
  entry: string;
}

const CONSENT_FILES = ['prefixes.json', 'approvals.json'] as const;
const LABEL_WIDTH = 11;
/** What stands before an entry of `prefixes.json`, in words. */
const PERMISSIONS: Record<string, string> = {
  network: 'with the network',
  outside: 'outside the sandbox',
  shell: 'in a shell',
};

function describeBudget(conversation: Conversation): string {
  const { setup, connection } = conversation;
  const sessionUsd = conversation.sessionCeilingUsd();
  if (sessionUsd === Number.POSITIVE_INFINITY) return 'There is no ceiling.';
  if (sessionUsd !== undefined) return `You are asked before it passes ${formatUsd(sessionUsd)}.`;
  if (!connection) return 'Each message has a budget of its own.';
  return `You are asked before one message passes ${formatUsd(allowance(setup.limits, connection.model.info()))}.`;
}

export function describeSpending(conversation: Conversation): string {
  return `${formatUsd(spentUsd(conversation.spends))} since you started. ${describeBudget(conversation)}`;
}

export function setBudget(session: TerminalSession, typed: string): void {
  const { conversation } = session;
  const amount = money();
  const usd = amount.read(typed);
  if (typed && typed !== 'default' && usd === undefined) {
    session.warn(`/budget takes ${amount.expects}. /budget default gives each message its own.`);
    return;
  }
  if (typed) conversation.setBudget(usd);
  const { budgetCapUsd } = conversation.setup.limits;
  if (usd !== undefined && usd > budgetCapUsd)
    session.warn(`The project or the administrator allows at most ${formatUsd(budgetCapUsd)}.`);
  session.terminal.screen.line(describeSpending(conversation));
  if (!typed)
    session.say('/budget 2 allows the session $2, /budget none lifts the limit, and /budget default goes back.');
}

export async function setEffort(session: TerminalSession, typed: string): Promise<void> {
  const { limits } = session.conversation.setup;
  const levels = ['default', ...EFFORTS] as const;
  const current = limits.effort ?? 'default';
  const options = levels.map((label) => ({ label, hint: label === current ? 'in use' : undefined }));
  const index = typed
    ? options.findIndex(({ label }) => label === typed.toLowerCase())
    : await session.terminal.choose('How hard should the model think?', options, { start: levels.indexOf(current) });
  if (index === undefined) return;
  const level = levels[index];
  if (!level) return session.warn(`/effort takes one of: ${levels.join(', ')}.`);
  limits.effort = level === 'default' ? undefined : level;
  session.say(level === 'default' ? 'The effort is now left to the model.' : `The effort is now ${level}.`);
}

async function describeSandbox({ setup }: Conversation): Promise<string> {
  if (setup.noCommands) return `nothing is run under ${setup.noCommands}`;
  const mode = await sandboxOf(setup.policy);
  if (mode === 'off') return 'off: you are asked about commands that are not known to be safe';
  return `on: commands write only in the project${mode === 'offline' ? ', and have no network' : ''}`;
}

function showRows({ terminal: { screen } }: TerminalSession, rows: Record<string, string | undefined>): void {
  for (const [label, value] of Object.entries(rows)) if (value) screen.line(['dim', label.padEnd(LABEL_WIDTH)], value);
}

export async function showStatus(session: TerminalSession): Promise<void> {
  const { conversation, kept, mode } = session;
  const { setup, connection, id, events } = conversation;
  const { rules, limits, paths, mcpServers, hooks } = setup;
  const model = connection?.model.info();
  const checks = testCommandsOf(setup);
  const running = kept.processes.filter(isAlive).map(({ id, command }) => `${id} (${command})`);
  showRows(session, {
    Version: VERSION,
    Folder: paths.root,
    Session: id ? `${id}, ${plural(splitRuns(events).length, 'turn')}` : 'new',
    Model: model ? `${model.id} at ${connection?.baseUrl}` : 'none',
    Effort: limits.effort ?? "the model's own",
    Context:
      model && `about ${formatCount(estimateRequest(session.nextRequest()))} of ${formatCount(model.window)} tokens`,
    Spent: describeSpending(conversation).replace(' since you started', ''),
    Mode: `${mode}: ${MODES[mode]}`,
    Sandbox: await describeSandbox(conversation),
    Rules: projectRules(setup.live, MAX_RULES_BYTES).names.join(', '),
    Checks: [...checks, ...rules.finalChecks].join(', ') || 'no tests were found',
    Running: running.join(', '),
    MCP: mcpServers.map(({ name }) => name).join(', '),
    Hooks: hooks.length > 0 ? `${hooks.length}` : undefined,
  });
}

function rememberedAnswers(session: TerminalSession): Remembered[] {
  const { paths, env } = session.conversation.setup.policy;
  return CONSENT_FILES.flatMap((file) => {
    const stored = readConsent(file, paths.root, env);
    if (!stored.ok) session.warn(stored.message);
    return stored.ok ? stored.value.map((entry) => ({ file, entry })) : [];
  });
}

function describeAnswer({ file, entry }: Remembered): string {
  if (file === 'approvals.json') return `${oneLine(entry, 200)} (word for word)`;
  const [, permission = '', prefix = entry] = /^(\w+): (.*)/s.exec(entry) ?? [];
  return `${oneLine(prefix, 200)} (${PERMISSIONS[permission] ?? permission})`;
}

/** One "always" for a shell is stored twice, by its start and word for word, and is withdrawn from both. */
function withdraw(session: TerminalSession, answer: Remembered, all: readonly Remembered[]): void {
  const { paths, env, approved } = session.conversation.setup.policy;
  const start = answer.entry.startsWith('shell: ') ? answer.entry.slice('shell: '.length) : undefined;
  const goesWithIt = ({ file, entry }: Remembered): boolean =>
    file === 'approvals.json' && start !== undefined && entry.includes(start);
  const gone = all.filter((each) => each === answer || goesWithIt(each));
  for (const file of new Set(gone.map((each) => each.file))) {
    const kept = all.filter((each) => each.file === file && !gone.includes(each)).map(({ entry }) => entry);
    const written = writeConsent(file, paths.root, kept, env);
    if (!written.ok) {
      session.warn(written.message);
      return;
    }
  }
  for (const { entry } of gone) approved?.delete(entry);
  session.say(`No longer always allowed: ${gone.map(describeAnswer).join(', ')}.`);
}

function switchMode(session: TerminalSession, mode: Mode): void {
  session.setMode(mode);
  session.say(`Now in ${session.mode} mode: ${MODES[session.mode]}.`);
}

export async function managePermissions(session: TerminalSession, typed: string): Promise<void> {
  const modes = Object.keys(MODES) as Mode[];
  const named = modes.find((mode) => mode === typed);
  if (named) return switchMode(session, named);
  if (typed) return session.warn(`/permissions takes one of: ${modes.join(', ')}.`);
  const { paths } = session.conversation.setup;
  const answers = rememberedAnswers(session);
  showRows(session, {
    Mode: `${session.mode}: ${MODES[session.mode]}`,
    Sandbox: await describeSandbox(session.conversation),
    Hidden: ['env and credential files', ...(paths.settings.denyPaths ?? [])].join(', '),
    'Read-only': paths.settings.readOnlyPaths?.join(', '),
    Always: answers.map(describeAnswer).join(`\n${' '.repeat(LABEL_WIDTH)}`) || 'no command is always allowed here',
  });
  // Backing out of a question would interrupt the turn.
  if (session.log) return;
  const otherModes = modes.filter((mode) => mode !== session.mode);
  const choices = [
    { label: 'No', act: (): void => {} },
    ...otherModes.map((mode) => ({
      label: `Use ${mode} mode`,
      hint: MODES[mode],
      act: () => switchMode(session, mode),
    })),
    ...answers.map((each) => ({
      label: `Withdraw ${describeAnswer(each)}`,
      act: () => withdraw(session, each, answers),
    })),
  ];
  const chosen = await session.terminal.choose('Change anything?', choices);
  choices[chosen ?? 0]?.act();
}
