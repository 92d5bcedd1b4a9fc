/** What `--doctor` says about language servers. Starts nothing. */
import type { CommandPolicy } from './command-policy.ts';
import type { DoctorCheck } from './core-doctor.ts';
import { firstProgram, languagesOf, SERVED_LANGUAGES } from './lsp-find.ts';

export function languageChecks(policy: CommandPolicy): DoctorCheck[] {
  const checks = languagesOf(policy).map((language): DoctorCheck => {
    const base = { id: `lsp-${language.name.toLowerCase()}`, label: language.name };
    const program = firstProgram(language, policy);
    return program
      ? { ...base, state: 'live', detail: `found, not started: ${program.argv.join(' ')}`, fix: null }
      : { ...base, state: 'dark', detail: 'no server is installed', fix: `Run ${language.install}.` };
  });
  const served = SERVED_LANGUAGES.flatMap(({ name, alsoReads }) => (alsoReads ? [name, alsoReads] : [name]));
  const fix = `Servers are used in ${served.slice(0, -1).join(', ')} and ${served.at(-1)} projects.`;
  return checks.length > 0 ? checks : [{ id: 'lsp', label: 'languages', state: 'dark', detail: 'none here', fix }];
}
