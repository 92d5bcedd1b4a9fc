/** What `--doctor` says about programs and presets. Starts nothing. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import { COMMANDS_FILE, type CommandPolicy } from './command-policy.ts';
import { ALWAYS_ALLOWED, presetNamed } from './command-table.ts';
import type { DoctorCheck } from './core-doctor.ts';
import { splitList } from './core-env.ts';
import { isLauncher } from './eco-other-commands.ts';

function check(id: string, label: string, detail: string, fix: string | null): DoctorCheck {
  return { id, label, state: fix ? 'dark' : 'live', detail, fix };
}

export function commandChecks(policy: CommandPolicy): DoctorCheck[] {
  const { root } = policy.paths;
  const env = commandEnv(policy, root);
  const present = (name: string): boolean =>
    name.startsWith('.') ? existsSync(join(root, name)) : locateProgram(name, env) !== undefined;
  const listed = ALWAYS_ALLOWED.filter(({ doctor }) => doctor);
  const required = listed.filter(({ doctor }) => doctor === 'required');
  const programs = [...listed.map(({ name }) => name), ...policy.allowed];
  const missing = [...required.map(({ name }) => name), ...policy.allowed].filter((name) => !present(name));
  const found = policy.shell ? 'any (--shell)' : programs.filter(present).join(', ');
  const off = `Name the ones you want in ${COMMANDS_FILE}, as in { "presets": ["python"] }.`;
  const checks = [
    check('programs', 'programs', found, missing.length > 0 ? `Install ${missing.join(', ')}, or add to PATH.` : null),
    check('presets', 'presets', policy.presets.join(', ') || 'none is on', policy.presets.length > 0 ? null : off),
  ];
  for (const preset of policy.presets) {
    const [main, ...others] = presetNamed(preset)?.programs ?? [];
    if (!main || present(main) || others.some((name) => name.startsWith('.') && present(name))) continue;
    const fix = `Install ${main}, or leave "${preset}" out of presets in ${COMMANDS_FILE}.`;
    checks.push(check(`preset-${preset}`, `${preset} preset`, `${main} is not on PATH`, fix));
  }
  const ignored = splitList(policy.env.ACUVO_ALLOW_COMMANDS).filter(isLauncher).join(', ');
  if (ignored) {
    const detail = `ignores ${ignored}, which can start any program`;
    checks.push(
      check('allow-commands', 'ACUVO_ALLOW_COMMANDS', detail, 'Name the programs themselves, or pass --shell.'),
    );
  }
  return checks;
}
