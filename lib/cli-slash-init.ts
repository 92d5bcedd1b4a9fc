/** /init: the model drafts AGENTS.md, and each command that the draft lists is run before it may stand. */
import { join } from 'node:path';
import type { Agent } from './agent.ts';
import { testCommandsOf } from './agent-suites.ts';
import { runCommand } from './check-run.ts';
import type { TerminalSession } from './cli-session-state.ts';
import { gateOf } from './command-gate.ts';
import { createLog, lastOf, netChanges, type Stop } from './core-event.ts';
import { clip, listed } from './core-text.ts';
import { textOf } from './sys-file.ts';
import type { Hook } from './turn-loop.ts';
import { detectPackageChecks } from './verdict-packages.ts';

const FILE = 'AGENTS.md';
const MAX_HANDBACKS = 2;
const MAX_FAILURE_CHARS = 1500;
const CHECK_KINDS = ['test', 'lint', 'build'];
const TASK = `Write ${FILE} at the project's root, for coding agents that are new to it. If it exists, read it and improve it, and keep what its authors wrote. First read the README, the manifests, the CI settings, other agents' rule files and a few sources. In under 60 lines, give what the project is, how it is laid out, and the conventions that a newcomer would get wrong. Leave out general advice and whatever you have not seen.
Under the heading "## Commands", list only the commands that test, lint, type-check and build, one for each list item, in backticks. They will be run for you, and must pass. Put set-up, servers and anything else under another heading.`;

/** The first span of code on each list item or table row of the Commands section, and each line of its code blocks. */
export function listedCommands(markdown: string): string[] {
  const commands: string[] = [];
  /** Of the Commands heading, while its section lasts. Deeper headings are part of it. */
  let sectionLevel: number | undefined;
  let inBlock = false;
  for (const line of markdown.split('\n').map((each) => each.trim())) {
    const level = inBlock ? undefined : /^#+(?= )/.exec(line)?.[0].length;
    const mayOpenSection = level !== undefined && level <= (sectionLevel ?? level);
    if (line.startsWith('```')) inBlock = !inBlock;
    else if (mayOpenSection) sectionLevel = /^#+ commands\b/i.test(line) ? level : undefined;
    else if (sectionLevel && inBlock) commands.push(line.replace(/^\$ |(?:^|\s+)#.*/g, ''));
    else if (sectionLevel) commands.push(/^(?:[-*+|]|\d+\.)[^`]*`([^`]+)`/.exec(line)?.[1] ?? '');
  }
  return [...new Set(commands.filter(Boolean))];
}

/** Runs each command once. One that fails here is a fact about the project, so it is kept out of the turn's checks. */
class Trials {
  readonly #session: TerminalSession;
  readonly #agent: Agent;
  /** Why each command may not be listed, or `undefined` for one that passes. */
  readonly #faults = new Map<string, string | undefined>();

  constructor(session: TerminalSession, agent: Agent) {
    this.#session = session;
    this.#agent = agent;
  }

  async #run(command: string): Promise<string | undefined> {
    const { job, equipment } = this.#agent;
    const gate = await gateOf(job.setup.policy);
    const plan = gate.plan(command);
    if (!plan.ok || !plan.value.steps.every(({ kind }) => CHECK_KINDS.includes(kind)))
      return 'was not run, since it is not known as a test, a linter or a build.';
    const log = createLog();
    log.listen((event) => {
      if (event.type === 'output' || event.type === 'progress') job.log.show(event);
    });
    const ran = await runCommand(command, { by: 'acuvo' }, { ...equipment.commands, log });
    if (!ran.ok) return `could not be run: ${ran.message}`;
    const { passed, summary, text } = ran.value;
    const title = `${command} ${passed ? 'passes' : 'fails'}: ${summary}`;
    job.log.show({ type: 'aside', text: title });
    this.#session.terminal.keepResult(title, text);
    return passed ? undefined : `fails:\n${clip(text, MAX_FAILURE_CHARS)}`;
  }

  /** Each command that does not pass, with the reason. */
  async faultsAmong(commands: readonly string[]): Promise<string[]> {
    for (const command of commands) {
      if (!this.#faults.has(command)) this.#faults.set(command, await this.#run(command));
    }
    return commands.flatMap((command) =>
      this.#faults.get(command) ? `\`${command}\` ${this.#faults.get(command)}` : [],
    );
  }
}

async function draft(session: TerminalSession, agent: Agent): Promise<Stop> {
  const { setup, log } = agent.job;
  const { policy, paths } = setup;
  const trials = new Trials(session, agent);
  const inDraft = (): string[] => listedCommands(textOf(join(paths.root, FILE)));
  const suites = testCommandsOf(setup);
  const found = [...suites, ...detectPackageChecks(policy, [], ['typeChecks', 'builds'])];
  const faults = await trials.faultsAmong(found);
  const tried = found.length > 0 ? `\nTried already: ${found.join(', ')}. ${faults.join('\n') || 'None fails.'}` : '';
  log.add({ type: 'user', from: 'acuvo', quiet: true, text: TASK + tried });

  let handbacksLeft = MAX_HANDBACKS;
  const holdToPassing: Hook = {
    async beforeFinish() {
      const failing = await trials.faultsAmong(inDraft());
      if (failing.length === 0 || handbacksLeft === 0) return undefined;
      handbacksLeft--;
      return `Not every command in ${FILE} passes. Correct each, or move it from "## Commands" and say what is wrong.\n${failing.join('\n')}`;
    },
  };
  const stop = await agent.run({ unexamined: true, hooks: [holdToPassing] });
  if (stop.reason !== 'done' || lastOf(log.events, 'stop')) return stop;
  const remaining = await trials.faultsAmong(inDraft());
  for (const fault of remaining) session.warn(`${FILE} lists a command that does not pass: ${fault.split(/:\n/)[0]}`);
  const changed = netChanges(log.events).map(({ path }) => path);
  const others = changed.filter((path) => path !== FILE);
  if (others.length > 0) session.warn(`These changed too, and were not checked: ${listed(others)}.`);
  if (!changed.includes(FILE)) session.warn(`${FILE} was not changed.`);
  else if (remaining.length === 0 && inDraft().length > 0)
    session.say(`Every command under Commands in ${FILE} passes.`);
  return stop;
}

export async function draftRules(session: TerminalSession): Promise<void> {
  const { runsChecks, noCommands } = session.conversation.setup;
  if (!runsChecks) return session.warn(`No command can be tried under ${noCommands ?? "the administrator's policy"}.`);
  await session.takeTurn(
    () => ({
      task: '/init',
      message: '/init',
      job: {
        bars: ({ effect }) => (effect === 'exec' ? `the commands that ${FILE} lists are run for you.` : undefined),
      },
      run: (agent) => draft(session, agent),
    }),
    { unjudged: true },
  );
}
