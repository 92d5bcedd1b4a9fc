/** Words which variables were kept from a run's checks. */
import type { Check } from './check-history.ts';
import { KEY_VARIABLES } from './config-providers.ts';

/** As these checks last ran. */
export function withheldIn(checks: readonly Check[]): string[] {
  return [...new Set(checks.flatMap(({ latest }) => latest.withheld ?? []))].sort();
}

/** For the model and the user alike. */
export function describeWithheld(names: readonly string[]): string {
  const flags = names.map((name) => `--pass-env ${name}`).join(' ');
  const keys = names.filter((name) => KEY_VARIABLES.includes(name));
  const caution = keys.length > 0 ? ` With ${keys.join(' and ')}, tests can spend money that no budget counts.` : '';
  return `Tests failed or were skipped, and Acuvo withheld ${names.join(', ')}, which the project reads. If that is the cause, the user can run again with ${flags}.${caution}`;
}
