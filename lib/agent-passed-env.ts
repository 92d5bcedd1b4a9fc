/** The variables that the user hands to commands, with `--pass-env` or `passEnv`. */
import type { Settings } from './agent-settings.ts';
import { isOwnVariable } from './command-env.ts';
import { KEY_VARIABLES } from './config-providers.ts';
import { fail, ok, type Result } from './core-result.ts';
import { secretsOfPassed } from './core-secret.ts';

/** What was given is not shown, since it may hold the value. */
function nameProblem(name: string): string | undefined {
  if (!/^[A-Za-z_]\w*$/.test(name)) return 'takes the name of one variable, with no value. Set that in your shell';
  return isOwnVariable(name) ? `cannot hand on ${name}, which Acuvo sets or removes for every command` : undefined;
}

/** Adds their values to the settings' secrets, and adds to its notices. */
export function passedVariables(flagged: readonly string[], settings: Settings): Result<string[], 'usage' | 'config'> {
  const { user, commandEnv: env, secrets, notices } = settings;
  const configured = user.passEnv ?? [];
  const inFlag = flagged.map(nameProblem).find(Boolean);
  if (inFlag) return fail('usage', `--pass-env ${inFlag}.`);
  const inConfig = configured.map(nameProblem).find(Boolean);
  if (inConfig) return fail('config', `passEnv in your config ${inConfig}.`);
  const key = configured.find((name) => KEY_VARIABLES.includes(name));
  if (key) {
    const advice = `Remove it, and use --pass-env ${key} for a run that needs it`;
    return fail('config', `passEnv in your config would hand a model's key to the code of every project. ${advice}.`);
  }

  for (const name of new Set(flagged)) {
    if (!env[name]) notices.push(`--pass-env ${name}: that variable is not set in your environment.`);
    else if (KEY_VARIABLES.includes(name))
      notices.push(`--pass-env ${name}: commands get a model's key, and the budget does not count what they spend.`);
  }
  const names = [...new Set([...configured, ...flagged])].filter((name) => env[name]);
  secrets.push(...names.flatMap((name) => secretsOfPassed(name, env[name] ?? '')));
  return ok(names);
}
