/** run_command, and report_blocked, with which the model ends a run that it cannot finish. */
import type { CommandReport, CommandRequest } from './check-run.ts';
import type { JsonObject } from './core-json.ts';
import { ok, type Result } from './core-result.ts';
import { boolean, described, optional, text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';

export type RunCommand = (command: string, request: CommandRequest) => Promise<Result<CommandReport>>;

function quote(given: unknown): string {
  const word = String(given);
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`;
}

/** Makes one line of a command that was sent as a list of words, or as `program` and `args`. */
function joinCommand(given: JsonObject): JsonObject {
  const { program, args, command } = given;
  if (Array.isArray(command)) return { ...given, command: command.map(quote).join(' ') };
  const first = typeof program === 'string' ? quote(program) : command;
  if (typeof first !== 'string') return given;
  const words = [first];
  if (Array.isArray(args)) words.push(...args.map(quote));
  if (typeof args === 'string') words.push(args);
  return { ...given, command: words.join(' ') };
}

export function commandTool(runCommand: RunCommand): Tool {
  return defineTool({
    name: 'run_command',
    aliases: ['run_program', 'bash', 'shell', 'run'],
    description: 'Run a command from the project root. Returns its output and exit code.',
    effect: 'exec',
    capability: 'command',
    forHelpers: true,
    fields: {
      command: text('cmd'),
      expect_failure: optional(described('it is meant to exit non-zero; not for tests', boolean())),
    },
    adapt: joinCommand,
    title: ({ command }) => `run ${command}`,
    async run({ command, expect_failure: expectFailure = false }) {
      const report = await runCommand(command, { by: 'model', expectFailure });
      return report.ok ? ok({ ...report.value, failed: !report.value.passed }) : report;
    },
  });
}

export function blockedTool(): Tool {
  return defineTool({
    name: 'report_blocked',
    description: 'End the run as not done, saying what stands in the way.',
    effect: 'control',
    fields: { reason: text('message', 'why') },
    title: () => 'report blocked',
    run: ({ reason }) => ok({ text: 'Reported.', summary: '', stop: { reason: 'blocked', detail: reason } }),
  });
}
