/** Decides whether one program may start with these arguments, and names what else it would start. */
import { existsSync, readSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, normalize, relative, resolve } from 'node:path';
import { activeVirtualenv, commandEnv, locateProgram, virtualenvOf } from './command-env.ts';
import { type Purpose, purposeOf } from './command-kind.ts';
import { type PackageScript, packageFolder, readManagerCall, scriptNames, scriptsFor } from './command-package.ts';
import { quote } from './command-parse.ts';
import { argumentsRefusal, type CommandSite, foldersAbove, localProgram, pathRefusal } from './command-paths.ts';
import { BASE_PROGRAMS, COMMANDS_FILE, isLauncher, PRESETS } from './command-policy.ts';
import { INSTALLS, toolchainRefusal } from './command-rules.ts';
import { globToRegExp } from './core-glob.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { withFile } from './sys-file.ts';
import { within } from './sys-path.ts';
import { findProgram, isExecutable } from './sys-which.ts';

export interface Admitted {
  /** The canonical words for the program. They stand in front of `args` in the command's text. */
  shown: string[];
  /** What is started in their place. */
  start: string[];
  args: string[];
  /** Absent where `scripts` decide it. */
  purpose?: Purpose;
  /** The name that the scripts were asked for by. */
  name?: string;
  /** Shell text that the program will run in turn, and that must be judged too. */
  scripts: PackageScript[];
}

type Admission = Result<Admitted, 'refused'>;

const ALLOWING = 'the user can add it to ACUVO_ALLOW_COMMANDS, or pass --shell';
const INSTEAD: readonly [programs: RegExp, advice: string][] = [
  [/^(?:cat|head|tail|less|more|nl|wc)$/, 'Use read_file'],
  [/^(?:ls|dir|tree|pwd|stat)$/, 'Use list_dir; commands start in the workspace root'],
  [/^(?:e?grep|rg|ag)$/, 'Use search_text'],
  [/^(?:find|fd)$/, 'Use find_files'],
  [/^(?:rm|rmdir|unlink)$/, 'Use delete_file'],
  [/^mv$/, 'Use move_file'],
  [/^(?:mkdir|touch|cp|tee|echo|printf)$/, 'Use write_file, which also creates folders'],
  [/^(?:sed|awk|patch)$/, 'Use read_file and edit_file'],
  [/^git$/, `Use git_status, git_diff, git_log, git_commit or git_branch. For anything else, ${ALLOWING}`],
  [/^(?:curl|wget)$/, `Use fetch_url, or call_endpoint for a started process. For anything else, ${ALLOWING}`],
  [/^chmod$/, 'Run the file through its interpreter'],
  [/^(?:export|set)$/, 'Put VAR=value in front of the command'],
  [/^(?:uv|poetry|pipenv)$/, "Run the tool itself: the project's virtualenv is already active"],
  [/^(?:pip[\d.x]*|gem|apt(?:-get)?|brew|conda)$/, `It ${INSTALLS}`],
];

/** What package scripts commonly use, and that can start nothing. */
const INERT = /^(?:echo|printf|true|false|:|exit|sleep|pwd|date)$/;
const READERS = /^(?:test|\[|ls|cat|head|tail|wc|grep|diff|cmp|sort|uniq|cut|tr)$/;
const WRITERS = /^(?:rm|rmdir|mkdir|cp|mv|touch|chmod|tee|rimraf|del|del-cli)$/;
/** Installed programs whose arguments are another command, and their options that take a value. */
const WRAPPERS = /^(?:c8|nyc|dotenv|dotenvx|env-cmd|cross-env)$/;
const WRAPPER_VALUE =
  /^(?:-[efnorxi]|--(?:reporter|include|exclude|require|extension|src|config|file|env-file|[\w-]*dir(?:ectory)?|lines|branches|functions|statements))$/;
/** Left to themselves, these fetch missing packages, or another version of themselves. */
const NO_DOWNLOADS: Readonly<Record<string, readonly string[]>> = {
  pnpm: ['--config.manage-package-manager-versions=false', '--config.verify-deps-before-run=false'],
  bun: ['--no-install'],
};
const PATTERN_FLAG = /^(?:-[ktg]|--?(?:run|skip|grep|filter|match|test-name-pattern|testNamePattern))(=|$)/;

function admitted(shown: string[], start: string[], args: readonly string[], site: CommandSite): Admission {
  const name = basename(shown.at(-1) as string);
  const purpose = purposeOf([shown.at(-1) as string, ...args]);
  const paths = args.filter((arg, at) => {
    const previous = args[at - 1] ?? '';
    const pattern = PATTERN_FLAG.exec(arg)?.[1] === '=' || PATTERN_FLAG.exec(previous)?.[1] === '';
    // A script may load an env file for its own program; the values are redacted from the output.
    const loadsEnv = /^--env-file/.test(arg) || /^--env-file[\w-]*$/.test(previous) || /^(?:dotenv|env-cmd)/.test(name);
    const divides = arg === '/' && purpose.file !== undefined;
    return !(pattern && purpose.kind === 'test') && !(site.script && loadsEnv) && !divides;
  });
  const refusal =
    toolchainRefusal(name.replace(/^python[\d.]*$/, 'python3'), args, site) ?? argumentsRefusal(site, paths);
  return refusal ? fail('refused', refusal) : ok({ shown, start, args: [...args], purpose, scripts: [] });
}

function utilityRefusal(name: string, args: readonly string[], site: CommandSite): string | undefined {
  const refusal = toolchainRefusal(name, args, site) ?? argumentsRefusal(site, args);
  const operands = args.filter((arg) => !arg.startsWith('-'));
  const written = READERS.test(name) ? [] : name === 'cp' ? operands.slice(-1) : operands;
  const wipes = /^(?:rm|rimraf|del)/.test(name) ? operands : [];
  if (wipes.some((path) => resolve(site.cwd, path) === site.policy.paths.root))
    return `\`${name}\` would remove the whole workspace. Name what to remove`;
  return refusal ?? written.map((path) => pathRefusal(site, path, 'write')).find(Boolean);
}

/** The command lines and package scripts that an installed program is being asked to run. */
function launchedBy(name: string, args: readonly string[], site: CommandSite): PackageScript[] {
  const folder = packageFolder(site) ?? site.cwd;
  const line = (body: string): PackageScript[] => [{ name, body, folder: site.cwd }];
  const named = (request: string): PackageScript[] => {
    const [glob = '', ...rest] = request.split(' ');
    const pattern = globToRegExp(glob.replace(/\(!.*\)/, '').replaceAll(':', name === 'concurrently' ? ':' : '/'));
    const names = scriptNames(folder).filter((key) => pattern.test(key) || pattern.test(key.replaceAll(':', '/')));
    return names.flatMap((key) => scriptsFor(folder, key, rest[0] === '--' ? rest.slice(1) : rest));
  };
  if (/^(?:npm-run-all2?|run-[sp])$/.test(name)) return args.flatMap(named);
  if (name === 'cross-env-shell') return line(args.join(' '));
  if (name === 'shx') return line(args.map(quote).join(' '));
  if (name === 'concurrently') {
    const valued = /^(?:-[ncpmsl]|--(?:names|prefix[\w-]*|max-processes|success|restart-\w+|hide))$/;
    const commands = args.filter((arg, at) => !arg.startsWith('-') && !valued.test(args[at - 1] ?? ''));
    const short = /^(?:p?npm|yarn|bun|node):/;
    return commands.flatMap((command) => (short.test(command) ? named(command.replace(short, '')) : line(command)));
  }
  if (WRAPPERS.test(name)) {
    const at = args.findIndex((arg, index) => /^(?!-|run$)/.test(arg) && !WRAPPER_VALUE.test(args[index - 1] ?? ''));
    if (at === -1 || /^(?:report|check-coverage|instrument|merge)$/.test(args[at] as string)) return [];
    return line(
      args
        .slice(at)
        .map((arg) => arg.replace(/^(\w+=)?(.*)$/s, (_, set = '', rest) => set + quote(rest)))
        .join(' '),
    );
  }
  if (name === 'lerna' && args[0] === 'exec') return line(args.slice(args.indexOf('--') + 1 || 1).join(' '));
  const runs = name === 'nodemon' ? /^(?:-x|--exec)(?:=(.*))?$/s : /^--(?:exec|on-?success)(?:=(.*))?$/is;
  return args.flatMap((arg, at) => (runs.test(arg) ? line(runs.exec(arg)?.[1] ?? args[at + 1] ?? '') : []));
}

function admitInstalled([name = '', ...args]: readonly string[], site: CommandSite): Admission {
  const path = isLauncher(name) ? undefined : localProgram(name, site);
  if (!path && name === 'tsc' && !site.script) return admitted(['tsc'], ['tsc'], args, site);
  if (!path)
    return fail(
      'refused',
      `\`${clip(name, 60)}\` is not in node_modules/.bin, and nothing is downloaded. Use what is installed, or tell the user what is missing`,
    );
  if (/^(?:node|p?npm|npx|yarn|bunx?)$/.test(name)) return admitProgram([name, ...args], site);
  const scripts = launchedBy(name, args, site);
  const own =
    WRAPPERS.test(name) && scripts.length > 0
      ? args.slice(
          0,
          Math.max(
            0,
            args.findIndex((arg) => !arg.startsWith('-')),
          ),
        )
      : args;
  const result = admitted(['npx', name], [path], own, site);
  const refusal = WRITERS.test(name) ? utilityRefusal(name, args, site) : undefined;
  if (refusal) return fail('refused', refusal);
  if (!result.ok || scripts.length === 0) return result;
  return ok({ shown: ['npx', name], start: [path], args, scripts });
}

function admitManager(manager: string, args: readonly string[], site: CommandSite): Admission {
  const call = readManagerCall(manager, args, site);
  if (!call.ok) return call;
  if (call.value.does === 'program') return admitInstalled(call.value.argv, site);
  const start = [manager, ...(NO_DOWNLOADS[manager] ?? [])];
  if (call.value.does === 'scripts') {
    const { name, scripts } = call.value;
    return ok({ shown: [manager], start, args: call.value.args, name, scripts });
  }
  const result = admitted([manager], start, args, site);
  return result.ok && manager !== 'bun' ? ok({ ...result.value, purpose: { kind: 'look' } }) : result;
}

function interpreterOf(file: string): string | undefined {
  const start = Buffer.alloc(128);
  withFile(file, (fd) => ok(readSync(fd, start)));
  return /^#! ?(?:\/usr\/bin\/env +|\/usr\/(?:local\/)?bin\/)(node|python3?|ruby)\r?\n/.exec(start.toString())?.[1];
}

/** Judged by its name. The path is kept wherever that name would start another copy, as of Python. */
function admitCopy(absolute: string, args: readonly string[], site: CommandSite): Admission {
  const result = admitProgram([basename(absolute), ...args], site);
  if (!result.ok || site.script) return result;
  const { shown, start } = result.value;
  const inside = within(site.policy.folders.at(-1) as string, absolute) !== undefined;
  const path = inside ? relative(site.cwd, absolute) : absolute;
  if (!existsSync(absolute)) return fail('refused', `\`${clip(path, 100)}\` does not exist`);
  const usual = locateProgram(start[0] as string, commandEnv(site.policy, site.cwd));
  if (isAbsolute(start[0] as string) || dirname(usual ?? '') === dirname(absolute)) return result;
  return ok({ ...result.value, shown: [path, ...shown.slice(1)], start: [absolute, ...start.slice(1)] });
}

/** A program named by its path is judged as the allowed program that it is, or that would run it. */
function admitByPath(path: string, args: readonly string[], site: CommandSite): Admission {
  const name = basename(path);
  const absolute = resolve(site.cwd, path);
  const plain = isAbsolute(path) || path.startsWith('../') ? normalize(path) : `./${normalize(path)}`;
  const inProject = (folder: string): boolean =>
    foldersAbove(site).some((above) => join(above, folder, name) === absolute);
  if (inProject('node_modules/.bin')) return admitInstalled([name, ...args], site);
  if (site.policy.allowed.some((entry) => entry.includes('/') && resolve(site.policy.paths.root, entry) === absolute))
    return admitted([plain], [absolute], args, site);
  const virtualenv = virtualenvOf(absolute);
  const inVirtualenv =
    ['.venv', 'venv', 'env'].some((folder) => inProject(`${folder}/bin`)) ||
    (virtualenv &&
      (virtualenv === activeVirtualenv(site.policy, site.cwd) ||
        foldersAbove(site).includes(dirname(virtualenv)) ||
        !pathRefusal(site, virtualenv, 'read')));
  if (inVirtualenv || absolute === findProgram(name, site.policy.env)) return admitCopy(absolute, args, site);
  const wrapper = /^(?:mvn|gradle)w$/.test(name) && inProject('.');
  const outside = wrapper ? presetRefusal(`./${name}`, site) : argumentsRefusal(site, [path]);
  if (outside) return fail('refused', outside);
  // A checkout often loses the wrapper's executable bit.
  if (wrapper) return admitted([plain], isExecutable(absolute) ? [absolute] : ['/bin/sh', absolute], args, site);
  if (!existsSync(absolute)) return fail('refused', `\`${clip(path, 100)}\` does not exist`);
  const interpreter = interpreterOf(absolute);
  if (interpreter === 'ruby' && dirname(plain) === './bin' && PRESETS.ruby?.programs.includes(name))
    return admitProgram(['bundle', 'exec', name, ...args], site);
  if (interpreter) return admitProgram([interpreter, relative(site.cwd, absolute), ...args], site);
  return fail(
    'refused',
    `\`${clip(path, 100)}\` is a shell script or a binary. Run it through its toolchain (\`node FILE\`, \`go run\`, \`cargo run\`, \`make\`), or ask the user to add it to ACUVO_ALLOW_COMMANDS`,
  );
}

function presetOff(preset: string): string {
  return `the ${preset} preset is off here. The user can add "${preset}" to presets in ${COMMANDS_FILE}`;
}

/** Why a program of this name is not one of those allowed here, if it is not. */
function presetRefusal(name: string, { policy, script }: CommandSite): string | undefined {
  if (BASE_PROGRAMS.includes(name) || policy.allowed.includes(name)) return undefined;
  const preset = Object.keys(PRESETS).find((key) => PRESETS[key]?.programs.includes(name));
  if (preset) return policy.presets.includes(preset) ? undefined : presetOff(preset);
  const shown = `\`${clip(name, 60)}\``;
  if (isLauncher(name)) return `${shown} can start any program, so it is never allowed. Run the program itself`;
  const advice = script ? undefined : INSTEAD.find(([programs]) => programs.test(name))?.[1];
  if (advice) return `${shown} is not an allowed program. ${advice}`;
  if (script && !findProgram(name, policy.env))
    return `${shown} is not installed in node_modules/.bin. Tell the user if the dependencies need installing`;
  return `${shown} is not an allowed program. The user can add it to ACUVO_ALLOW_COMMANDS, or pass --shell`;
}

export function admitProgram(argv: readonly string[], site: CommandSite): Admission {
  const [typed = '', ...args] = argv;
  if (typed.includes('/')) return admitByPath(typed, args, site);
  const name = typed === 'python' ? 'python3' : typed === 'py.test' ? 'pytest' : typed;
  const family = name.replace(/^python3\.\d+$/, 'python3');
  if (site.script && (INERT.test(name) || READERS.test(name) || WRITERS.test(name))) {
    const missing = /^(?:rimraf|del)/.test(name) && !localProgram(name, site) ? presetRefusal(name, site) : undefined;
    const refusal = INERT.test(name) ? undefined : (missing ?? utilityRefusal(name, args, site));
    return refusal
      ? fail('refused', refusal)
      : ok({ shown: [name], start: [name], args, purpose: { kind: 'look' }, scripts: [] });
  }
  const refusal = site.policy.allowed.includes(typed) ? undefined : presetRefusal(family, site);
  if (
    (refusal || name === 'tsc') &&
    !/^(?:pnpm|yarn|bunx?)$/.test(name) &&
    !isLauncher(name) &&
    localProgram(name, site)
  ) {
    if (site.script || !refusal || site.policy.presets.includes('node-bin')) return admitInstalled(argv, site);
    return fail('refused', `${presetOff('node-bin')}; \`npx ${name}\` works without it`);
  }
  if (refusal) return fail('refused', refusal);
  if (name === 'npx' || name === 'bunx') {
    const at = args.findIndex((arg) => !/^(?:-y|--yes|--no|--no-install|--offline|-q|--quiet|--)$/.test(arg));
    if (at !== -1 && !args[at]?.startsWith('-')) return admitInstalled(args.slice(at), site);
    if (/^(?:-v|--version)$/.test(args.join(' '))) return admitted([name], [name], args, site);
    return fail('refused', `${name} takes the name of an installed program first, and none of its own options`);
  }
  if (/^(?:p?npm|yarn|bun)$/.test(name)) return admitManager(name, args, site);
  if (name === 'node' && args[0] === '--run' && args[1]) {
    const call = admitManager('npm', ['run', ...args.slice(1)], site);
    if (call.ok || site.script) return call;
  }
  if (name === 'bundle' && args[0] === 'exec') {
    const inner = admitProgram(args.slice(1), site);
    if (!inner.ok) return inner;
    return ok({
      ...inner.value,
      shown: ['bundle', 'exec', ...inner.value.shown],
      start: ['bundle', 'exec', ...inner.value.start],
    });
  }
  return admitted([name], [name], args, site);
}
