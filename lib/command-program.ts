/** Decides whether one program may start with these arguments, and names what else it would start. */
import { existsSync, readSync } from 'node:fs';
import { basename, dirname, isAbsolute, normalize, relative, resolve } from 'node:path';
import { commandEnv, locateProgram } from './command-env.ts';
import {
  argumentsRefusal,
  type CommandSite,
  foldersAbove,
  pathRefusal,
  pathsMatching,
  placeOf,
  realPath,
} from './command-paths.ts';
import { COMMANDS_FILE } from './command-policy.ts';
import { presetsAt } from './command-presets.ts';
import { purposeOf } from './command-purpose.ts';
import {
  ALWAYS_ALLOWED,
  COMMAND_SUPPORTS,
  canonicalName,
  exactProgram,
  firstAnswer,
  PRESETS,
  programFor,
  unversionedName,
} from './command-table.ts';
import { matchesAny } from './core-glob.ts';
import { fail, ok } from './core-result.ts';
import { clip } from './core-text.ts';
import { isLauncher } from './eco-other-commands.ts';
import { unlessRefused } from './eco-refusals.ts';
import type { Admission, Program, ProgramCall, Purpose, Validator } from './eco-types-commands.ts';
import { withFile } from './sys-file.ts';
import { within } from './sys-path.ts';
import { variableName } from './sys-platform.ts';
import { withSlashes } from './sys-platform-paths.ts';
import { programSpelling } from './sys-platform-programs.ts';
import { findProgram, findShell, programAt } from './sys-which.ts';

/** An option whose value selects tests by name. The group is `=` when the value is attached. */
const NAME_FILTER = /^(?:-[ktg]|--?(?:run|skip|grep|filter|match|test-name-pattern|testNamePattern))(=|$)/;
const SHEBANG = /^#! ?(?:\/usr\/bin\/env +|\/usr\/(?:local\/)?bin\/)(\w+)\r?\n/;

/** The arguments that could name a file. */
function pathArguments(
  args: readonly string[],
  purpose: Purpose,
  program: Program | undefined,
  site: CommandSite,
): string[] {
  return args.filter((arg, index) => {
    const previous = args[index - 1] ?? '';
    const isNameFilter = NAME_FILTER.exec(arg)?.[1] === '=' || NAME_FILTER.exec(previous)?.[1] === '';
    if (isNameFilter && purpose.kind === 'test') return false;
    // A script may load an env file for its own program; the values are redacted from the output.
    const isEnvFile = /^--env-file/.test(arg) || /^--env-file[\w-]*$/.test(previous) || program?.loadsEnvFiles;
    if (isEnvFile && site.script) return false;
    const isDivisionSign = arg === '/' && purpose.file !== undefined;
    return !isDivisionSign;
  });
}

function admitArguments(call: ProgramCall, site: CommandSite): Admission {
  const path = call.shown.at(-1) ?? '';
  const program = programFor(basename(path));
  const purpose = purposeOf([path, ...call.args]);
  const refusal =
    program?.refuse?.(call.args, validatorAt(site)) ??
    argumentsRefusal(site, pathArguments(call.args, purpose, program, site));
  return unlessRefused(refusal, { ...call, purpose, scripts: [] });
}

/** Why `NAME=value` may not be set for a command, if it may not. */
export function variableRefusal(typed: string, value: string, site: CommandSite): string | undefined {
  const name = variableName(typed);
  const validator = validatorAt(site);
  const judged = firstAnswer((support) => support.admitVariable?.(name, value, validator));
  if (judged) return judged.ok ? undefined : judged.message;
  const steers = COMMAND_SUPPORTS.some(({ steeringVariables }) => matchesAny(name, steeringVariables));
  return steers ? `setting ${name} can change which code runs. Leave it out` : argumentsRefusal(site, [value]);
}

function presetRefusal(preset: string, site: CommandSite): string | undefined {
  if (presetsAt(site).includes(preset)) return undefined;
  return `the ${preset} preset is off here. The user can add "${preset}" to presets in ${COMMANDS_FILE}`;
}

export function validatorAt(site: CommandSite): Validator {
  return {
    ...placeOf(site),
    inScript: site.script,
    shell: site.policy.shell,
    at: (cwd) => validatorAt({ ...site, cwd }),
    realPath: (path) => realPath(site, path),
    expandGlob: pathsMatching,
    pathRefusal: (path, access) => pathRefusal(site, path, access),
    argumentsRefusal: (args) => argumentsRefusal(site, args),
    variableRefusal: (name, value) => variableRefusal(name, value, site),
    presetRefusal: (preset) => presetRefusal(preset, site),
    admit: (argv) => admitProgram(argv, site),
    admitArguments: (call) => admitArguments(call, site),
  };
}

/** Why a program of this name is not one of those allowed here, if it is not. */
function nameRefusal(name: string, site: CommandSite): string | undefined {
  const { policy, script } = site;
  if (ALWAYS_ALLOWED.some((program) => program.name === name) || policy.allowed.includes(name)) return undefined;
  const preset = PRESETS.find(({ programs }) => programs.includes(name));
  if (preset) return presetRefusal(preset.name, site);
  const shown = `\`${clip(name, 60)}\``;
  if (isLauncher(name)) return `${shown} can start any program, so it is never allowed. Run the program itself`;
  if (script && !findProgram(name, policy.env))
    return `${shown} is not installed in node_modules/.bin. Tell the user if the dependencies need installing`;
  const alternatives = script ? [] : COMMAND_SUPPORTS.flatMap((support) => support.alternatives ?? []);
  const advice = alternatives.find(({ programs }) => programs.test(name))?.advice;
  return `${shown} is not an allowed program. ${advice ?? 'The user can add it to ACUVO_ALLOW_COMMANDS, or pass --shell'}`;
}

/** Judged by its name. The path is kept wherever that name would start another copy, as of Python. */
function admitToolchainCopy(absolute: string, args: readonly string[], site: CommandSite): Admission {
  const byName = admitProgram([basename(absolute), ...args], site);
  if (!byName.ok || site.script) return byName;
  const { shown, start } = byName.value;
  const isInRepository = within(site.policy.folders.at(-1) as string, absolute) !== undefined;
  const path = withSlashes(isInRepository ? relative(site.cwd, absolute) : absolute);
  if (!existsSync(programAt(absolute, site.policy.env) ?? absolute))
    return fail('refused', `\`${clip(path, 100)}\` does not exist`);
  const program = start[0] ?? '';
  const usual = locateProgram(program, commandEnv(site.policy, site.cwd));
  if (isAbsolute(program) || dirname(usual ?? '') === dirname(absolute)) return byName;
  return ok({ ...byName.value, shown: [path, ...shown.slice(1)], start: [absolute, ...start.slice(1)] });
}

function interpreterOf(file: string): Program | undefined {
  const start = Buffer.alloc(128);
  withFile(file, (fd) => ok(readSync(fd, start)));
  const name = SHEBANG.exec(start.toString())?.[1];
  return name === undefined ? undefined : exactProgram(canonicalName(name));
}

/** A file of the project's is judged as the command that its `#!` line stands for. */
function admitScriptFile(path: string, args: readonly string[], site: CommandSite): Admission {
  const absolute = resolve(site.cwd, path);
  const shown = `\`${clip(path, 100)}\``;
  const outside = argumentsRefusal(site, [path]);
  if (outside) return fail('refused', outside);
  if (!existsSync(absolute)) return fail('refused', `${shown} does not exist`);
  const command = interpreterOf(absolute)?.commandForScript?.(withSlashes(relative(site.cwd, absolute)));
  if (command) return admitProgram([...command, ...args], site);
  const examples = COMMAND_SUPPORTS.flatMap(({ runExample }) => (runExample ? `\`${runExample}\`` : [])).join(', ');
  const advice = `Run it through its toolchain (${examples}), or ask the user to add it to ACUVO_ALLOW_COMMANDS`;
  return fail('refused', `${shown} is a shell script or a binary. ${advice}`);
}

/** A program named by its path is judged as the allowed program that it is, or that would run it. */
function admitByPath(typed: string, args: readonly string[], site: CommandSite): Admission {
  const path = programSpelling(typed);
  const { allowed, paths, env } = site.policy;
  const name = basename(path);
  const absolute = resolve(site.cwd, path);
  const validator = validatorAt(site);
  const taken = firstAnswer((support) => support.admitByPath?.(absolute, args, validator));
  if (taken) return taken;

  const plain = withSlashes(normalize(path));
  const shown = [isAbsolute(path) || path.startsWith('../') ? plain : `./${plain}`];
  const isAllowed = allowed.some((entry) => entry.includes('/') && resolve(paths.root, entry) === absolute);
  if (isAllowed) return admitArguments({ shown, start: [absolute], args }, site);
  const isToolchainCopy = COMMAND_SUPPORTS.some((support) => support.isToolchainCopy?.(absolute, validator));
  const isOnPath = programSpelling(absolute) === programSpelling(findProgram(name, env) ?? '');
  if (isToolchainCopy || isOnPath) return admitToolchainCopy(absolute, args, site);

  const isWrapper = PRESETS.some(({ programs }) => programs.includes(`./${name}`));
  if (!isWrapper || !foldersAbove(site).includes(dirname(absolute))) return admitScriptFile(typed, args, site);
  const refusal = nameRefusal(`./${name}`, site);
  if (refusal) return fail('refused', refusal);
  // A checkout often loses the wrapper's executable bit.
  const start = programAt(absolute, env) ? [absolute] : [findShell('sh', env) ?? 'sh', absolute];
  return admitArguments({ shown, start, args }, site);
}

export function admitProgram([typed = '', ...args]: readonly string[], site: CommandSite): Admission {
  const spelled = programSpelling(typed);
  if (spelled.includes('/')) return admitByPath(withSlashes(typed), args, site);
  const name = canonicalName(spelled);
  const refusal = site.policy.allowed.includes(spelled) ? undefined : nameRefusal(unversionedName(name), site);
  const validator = validatorAt(site);
  const taken = firstAnswer((support) => support.admitByName?.([name, ...args], validator, refusal));
  if (taken) return taken;
  if (refusal) return fail('refused', refusal);
  return exactProgram(name)?.admit?.(args, validator) ?? admitArguments({ shown: [name], start: [name], args }, site);
}
