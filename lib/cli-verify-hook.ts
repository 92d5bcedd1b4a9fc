/** `acuvo verify --hook AGENT`. An agent may take any exit but 0 for an objection, so every ending is a reply and exit 0. */
import { realpathSync } from 'node:fs';
import { projectOf, readHookInput } from './cli-hook-event.ts';
import { type Cli, showError } from './cli-io.ts';
import { type AgentName, agentNamed, agentRow, type Moment } from './config-other-agents.ts';
import { stopOf } from './core-event.ts';
import { exitCodeOfStop } from './core-exit.ts';
import { errorMessage, type Failure } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { type Decision, type GateHost, notChecked, passGate } from './run-gate.ts';
import { isInputTerminal, readInput } from './term-input.ts';
import { printable } from './term-output.ts';

const MAX_EVENT_BYTES = 64_000_000;
const BAD_USAGE = exitCodeOfStop({ reason: 'usage' });

/** One reply for all of an agent's folders. */
function reply({ stdout, stderr }: Cli, agent: AgentName, decisions: readonly Decision[], moment?: Moment): number {
  const { sendBack, letGo } = agentRow(agent);
  const objection = printable(decisions.flatMap((decision) => decision.objection ?? []).join('\n\n'));
  const notice = printable(decisions.flatMap((decision) => decision.notice ?? []).join('\n'));
  if (notice) stderr.line(notice);
  stdout.json(objection ? sendBack(objection) : letGo(moment, notice || undefined));
  return 0;
}

function gateHost(cli: Cli, agent: AgentName, root: string): GateHost {
  const { env, signal } = cli;
  return {
    agent,
    root,
    env,
    async judge(base) {
      const { verifyUnattended } = await import('./cli-gate-host.ts');
      const { handback, notice } = await verifyUnattended(cli, { flags: { ...cli.flags, dir: root }, signal }, base);
      if (signal.aborted) throw new Error(stopOf(signal).detail);
      return { handback, notice };
    },
  };
}

/** For a command line that cannot be read. `caller` is what followed `--hook`. */
export function refuseHook(cli: Cli, caller: string, { message }: Failure): number {
  const agent = agentNamed(caller);
  if (agent && !isInputTerminal()) return reply(cli, agent, [{ notice: notChecked(message) }]);
  showError(cli.stderr, message);
  // With no JSON, Gemini CLI would take the message for an objection.
  if (!isInputTerminal()) cli.stdout.json({ systemMessage: notChecked(message) });
  return BAD_USAGE;
}

export async function hookCommand(cli: Cli, words: string[]): Promise<number> {
  const { flags, env, signal } = cli;
  const agent = flags.hook as AgentName;
  if (isInputTerminal()) {
    showError(
      cli.stderr,
      `verify --hook is for ${agentRow(agent).title} to run. Set it up with acuvo install-hook ${agent}.`,
    );
    return BAD_USAGE;
  }
  const giveUp = (why: string): number => reply(cli, agent, [{ notice: notChecked(why) }]);
  cli.stopNow = ({ detail }) => giveUp(detail);
  const bytes = await readInput(signal, MAX_EVENT_BYTES);
  if (words.length > 0) return giveUp('verify takes an id or --hook, not both.');
  if (!bytes) return giveUp(`The hook's input is over ${formatBytes(MAX_EVENT_BYTES)}.`);
  const input = readHookInput(new TextDecoder().decode(bytes), agentRow(agent), env);
  if (!input.ok) return giveUp(input.message);
  const event = input.value;
  if (event.wasCutShort) return reply(cli, agent, [], event.moment);

  const decisions: Decision[] = [];
  for (const folder of flags.dir ? [flags.dir] : event.folders) {
    try {
      const root = flags.dir ? realpathSync.native(folder) : projectOf(folder, env);
      decisions.push(await passGate(gateHost(cli, agent, root), event));
    } catch (error) {
      decisions.push({ notice: notChecked(errorMessage(error)) });
    }
  }
  return reply(cli, agent, decisions, event.moment);
}
