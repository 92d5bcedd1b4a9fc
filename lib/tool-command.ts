/** run_command, and report_blocked, with which the model ends a run that it cannot finish. */
import type { CommandReport, CommandRequest } from './check-run.ts';
import type { Grant } from './command-policy.ts';
import type { JsonObject } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { boolean, described, type Field, integer, oneOf, optional, text, unlisted } from './core-schema.ts';
import { commandIn, quote } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';

export type RunCommand = (command: string, request: CommandRequest) => Promise<Result<CommandReport>>;

export type ApproveCommand = (asked: {
  command: string;
  access?: Grant | undefined;
  reason?: string | undefined;
}) => Promise<Result<Grant | undefined>>;

export interface CommandRunners {
  runCommand: RunCommand;
  runOnOriginal(command: string, request: CommandRequest, keepsTests: boolean): ReturnType<RunCommand>;
  /** Absent where nobody can be asked. */
  approve: ApproveCommand | undefined;
}

const MAX_TIMEOUT_SECONDS = 3600;

/** Makes one line of a command that was sent as a list of words, or as `program` and `args`. */
function joinCommand({ program, args, ...given }: JsonObject): JsonObject {
  const { command } = given;
  const quoted = (words: readonly unknown[]): string[] => words.map((word) => quote(String(word)));
  if (Array.isArray(command)) return { ...given, command: quoted(command).join(' ') };
  const first = typeof program === 'string' ? quote(program) : command;
  if (typeof first !== 'string') return given;
  const words = [first];
  if (Array.isArray(args)) words.push(...quoted(args));
  if (typeof args === 'string') words.push(args);
  return { ...given, command: words.join(' ') };
}

/** Other agents' tools take milliseconds, and models keep the habit. */
function inSeconds({ timeout_ms: milliseconds, ...given }: JsonObject): JsonObject {
  const isInMilliseconds = Number(given.timeout) > MAX_TIMEOUT_SECONDS;
  const ms = Number(isInMilliseconds ? given.timeout : milliseconds);
  return ms > 0 ? { ...given, timeout: Math.min(MAX_TIMEOUT_SECONDS, Math.ceil(ms / 1000)) } : given;
}

/** The command as it starts from the root. A list goes in braces, so that none of it runs if the folder is missing. */
export function fromRoot(command: string, folder: string | undefined): string {
  if (!folder || folder === '.') return command;
  return commandIn(folder, /[;\n]|\|\||(?<![&>])&(?!&)/.test(command) ? `{ ${command}\n}` : command);
}

export const folderField = (): Field<string | undefined> =>
  unlisted(text(), 'workdir', 'directory', 'working_directory');

export function commandTool({ runCommand, runOnOriginal, approve }: CommandRunners): Tool {
  const access = optional(
    described('asks the user for the network, or to leave the sandbox', oneOf('network', 'outside')),
  );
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
      timeout: optional(described('seconds', integer(1, MAX_TIMEOUT_SECONDS))),
      on: optional(
        described(
          'a copy of the tree before your changes; original_code keeps your tests',
          oneOf('original', 'original_code'),
        ),
      ),
      cwd: folderField(),
      access: approve ? access : unlisted(access),
      reason: approve ? optional(text('justification')) : unlisted(text(), 'justification'),
    },
    adapt: (given) => inSeconds(joinCommand(given)),
    title: ({ command, cwd, on }) => `run ${fromRoot(command, cwd)}${on ? ' on the original' : ''}`,
    async run({ expect_failure: expectFailure = false, timeout, on, cwd, access, reason, ...given }) {
      const command = fromRoot(given.command, cwd);
      if (access && !approve)
        return fail(
          'refused',
          'It was not run: nobody is there to grant `access`. Do without it, or call report_blocked.',
        );
      const approved = (await approve?.({ command, access, reason })) ?? ok(undefined);
      if (!approved.ok) return approved;
      const request = {
        by: 'model' as const,
        expectFailure,
        timeoutMs: timeout && timeout * 1000,
        grant: approved.value,
      };
      const report = await (on
        ? runOnOriginal(command, request, on === 'original_code')
        : runCommand(command, request));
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
