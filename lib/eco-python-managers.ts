/**
 * uv and Poetry. `uv run pytest` is taken as `pytest` in the project's virtualenv, since the manager itself may install
 * before it runs anything.
 */
import { join, relative } from 'node:path';
import type { Env } from './core-env.ts';
import { matchesAny } from './core-glob.ts';
import { fail, ok } from './core-result.ts';
import { clip } from './core-text.ts';
import { SCRIPT } from './eco-purposes.ts';
import { activeVirtualenv, uvVirtualenv } from './eco-python-virtualenv.ts';
import { INSTALLS } from './eco-refusals.ts';
import type { Admission, CommandStart, Program, Refusable, Validator } from './eco-types-commands.ts';
import { within } from './sys-path.ts';
import { SYSTEM } from './sys-platform.ts';
import { programAt } from './sys-which.ts';

interface RunRequest {
  /** The manager's own options. Each value is attached with `=`. */
  options: string[];
  command: string[];
}

/** With nothing to be installed, these make no difference to what runs. */
const IDLE_OPTIONS = [
  /^(?:-q+|-v+|--(?:quiet|verbose|no-progress|(?:no-)?ansi|no-interaction|color=.*))$/, // output
  /^--(?:frozen|locked|offline|no-sync|no-cache|no-env-file|no-plugins|active)$/,
  /^--(?:(?:no-|only-)?dev|all-(?:extras|groups|packages)|no-default-groups)$/, // what would be installed
  /^--(?:(?:no-)?extra|(?:no-|only-)?group|package)=/,
  /^(?:-n|-m|--module|-s|--script|--project=.*)$/,
];
const OPTIONS_WITH_VALUE = [
  /^--(?:(?:no-)?extra|(?:no-|only-)?group|package|color|env-file|python|resolution|index|cache-dir)$/,
  /^(?:-[wpCP]|--(?:with(?:-\w+)?|project|directory))$/,
];
const INSTALLING_VERB = /^(?:sync|install|add|remove|update|lock|pip|tool|venv|build|publish|self)$/;

/** `undefined` unless the verb is `run`. */
function readRun(args: readonly string[]): RunRequest | undefined {
  const options: string[] = [];
  const rest = [...args];
  const takeOptions = (): void => {
    while (rest[0]?.startsWith('-')) {
      const option = rest.shift() as string;
      if (option === '--') return;
      options.push(matchesAny(option, OPTIONS_WITH_VALUE) ? `${option}=${rest.shift()}` : option);
    }
  };
  takeOptions();
  if (rest.shift() !== 'run') return undefined;
  takeOptions();
  if (options.includes('-m') || options.includes('--module')) return { options, command: ['python3', '-m', ...rest] };
  const isScript = rest[0]?.endsWith('.py') || options.includes('-s') || options.includes('--script');
  return { options, command: isScript ? ['python3', ...rest] : rest };
}

export const PROJECT_MANAGER: Program = {
  purpose(args, purposeOf) {
    const request = readRun(args);
    return request ? purposeOf(request.command) : SCRIPT;
  },
  judgesCommonOptions: (args) => readRun(args) !== undefined,
};

function optionRefusal(manager: string, option: string): string {
  const shown = `\`${clip(option, 60)}\``;
  if (/^(?:-w|--with)/.test(option)) return `${shown} ${INSTALLS}`;
  if (/^(?:-C|--directory)/.test(option)) return `${shown} changes folder. Use \`cd sub && ${manager} run …\``;
  return `${shown} is not an allowed ${manager} option. Leave it out`;
}

/** uv passes over the active virtualenv. Where its own is another, the program is named by its path there. */
function programForUv(program: string, options: readonly string[], validator: Validator): Refusable<string> {
  const named = options.find((option) => option.startsWith('--project='))?.slice('--project='.length);
  const project = validator.realPath(named ?? '.');
  if (!project.ok) return project;
  const virtualenv = options.includes('--active') ? undefined : uvVirtualenv(validator.at(project.value));
  if (!virtualenv || virtualenv === activeVirtualenv(validator)) return ok(program);
  const path = join(virtualenv, SYSTEM.virtualenv.programs, program);
  const isInRepository = within(validator.folders.at(-1) ?? validator.root, path) !== undefined;
  return ok(isInRepository && programAt(path, validator.env) ? relative(validator.cwd, path) : program);
}

/** Takes over a manager that the user has not allowed to run itself. */
export function admitManager(
  [manager = '', ...args]: readonly string[],
  validator: Validator,
  refusal: string | undefined,
): Admission | undefined {
  if ((manager !== 'uv' && manager !== 'poetry') || !refusal || validator.shell) return undefined;
  const request = readRun(args);
  if (!request) {
    const [verb = ''] = args;
    return INSTALLING_VERB.test(verb) ? fail('refused', `\`${manager} ${verb}\` ${INSTALLS}`) : undefined;
  }
  const { options, command } = request;
  const [program, ...rest] = command;
  const option = options.find((each) => !matchesAny(each, IDLE_OPTIONS));
  if (option) return fail('refused', optionRefusal(manager, option));
  if (!program) return undefined;
  if (manager === 'poetry') {
    const project = options.find((each) => each.startsWith('--project='));
    return project ? fail('refused', optionRefusal(manager, project)) : validator.admit(command);
  }
  const located = programForUv(program, options, validator);
  return located.ok ? validator.admit([located.value, ...rest]) : located;
}

/**
 * For a uv that a Makefile, a script or a shell starts. It installs nothing, and needs no cache: other projects'
 * packages are hard links into that, so the sandbox keeps it read-only.
 */
export function uvVariables(start: CommandStart): Env {
  if (start.shell || start.allowed.includes('uv')) return {};
  // In a project with no virtualenv it would make an empty one, which would then be the active one.
  const noProject = uvVirtualenv(start) ? {} : { UV_NO_PROJECT: '1' };
  return { UV_NO_SYNC: '1', UV_OFFLINE: '1', UV_NO_CACHE: '1', ...noProject };
}
