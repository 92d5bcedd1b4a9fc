/** Which commands run a project's tests. */
import type { Setup } from './agent-setup.ts';
import { detectTestCommands } from './verdict-detect.ts';

/** Those that the user or the project has named, or else those that are detected for these changed files. */
export function testCommandsOf({ rules, policy }: Setup, files: readonly string[] = []): string[] {
  return rules.check.length > 0 ? rules.check : detectTestCommands(policy, files);
}
