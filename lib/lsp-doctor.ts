/** What `--doctor` says about language servers. Starts nothing. */
import type { CommandPolicy } from './command-policy.ts';
import type { DoctorCheck } from './core-doctor.ts';
import { firstProgram, languagesOf } from './lsp-find.ts';

export function languageChecks(policy: CommandPolicy): DoctorCheck[] {
  const checks = languagesOf(policy).map((language): DoctorCheck => {
    const base = { id: `lsp-${language.name.toLowerCase()}`, label: language.name };
    const program = firstProgram(language, policy);
    return program
      ? { ...base, state: 'live', detail: `found, not started: ${program.argv.join(' ')}`, fix: null }
      : { ...base, state: 'dark', detail: 'no server is installed', fix: `Run ${language.install}.` };
  });
  const fix = 'Servers are used in TypeScript, JavaScript, Python, Go and Rust projects.';
  return checks.length > 0 ? checks : [{ id: 'lsp', label: 'languages', state: 'dark', detail: 'none here', fix }];
}
