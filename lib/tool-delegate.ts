/** delegate: hands a task to a helper with a fresh context. The helper and its roles load on first use. */
import type { Result } from './core-result.ts';
import { described, integer, optional, text } from './core-schema.ts';
import { defineTool, type Tool, type ToolOutput } from './core-tool.ts';
import type { Paths } from './workspace-path.ts';

/** The arguments of one call. */
export interface Delegation {
  task: string;
  /** The name of a role. Without one, the helper only reads. */
  role?: string | undefined;
  /** How many rounds are asked for. The helper may get fewer. */
  rounds?: number | undefined;
}

export interface Helpers {
  run(delegation: Delegation): Promise<Result<ToolOutput>>;
  /** Whether the helper would have no tool that changes anything. */
  onlyReads(delegation: Delegation): Promise<boolean>;
}

export function delegateTool(paths: Paths, { run, onlyReads }: Helpers): Tool {
  return defineTool({
    name: 'delegate',
    aliases: ['delegate_task'],
    description:
      'Hand a task to a helper that sees none of this conversation, so say all it needs. Only its answer comes back. With no role it only reads. Readers in one reply work at once.',
    // Not `read`, since a role may do more. Each of its calls is judged by its own effect.
    effect: 'network',
    group: {
      name: 'team',
      about: 'delegate to a helper',
      wanted: /\bsub-?agents?\b|\bdelegate (?:it|this|that|the|to)\b/i,
      async guide() {
        const { describeRoles } = await import('./prompt-roles.ts');
        return describeRoles(paths);
      },
    },
    fields: {
      task: text('prompt', 'question'),
      role: optional(described('reviewer, tester, implementer, or one from .acuvo/agents/', text('agent'))),
      rounds: optional(described('4 by default, 6 at most; 10 for a role that writes', integer(1))),
    },
    adapt: ({ max_rounds, maxRounds, ...given }) => ({
      ...given,
      rounds: given.rounds ?? max_rounds ?? maxRounds ?? null,
    }),
    title: ({ task, role }) => `delegate${role ? ` to ${role}` : ''}: ${task}`,
    onlyReads,
    run,
  });
}
