/** The commands that the user has allowed for good in a project. */
import { addConsent, readConsent } from './config-consent.ts';
import type { Env } from './core-env.ts';
import type { Result } from './core-result.ts';

export function approvedCommands(root: string, env: Env): Result<string[], 'config'> {
  return readConsent('approvals.json', root, env);
}

export function storeApproval(root: string, command: string, env: Env): Result<string, 'config'> {
  return addConsent('approvals.json', root, [command], env);
}
