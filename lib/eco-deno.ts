/** The adapter for Deno. Its sources are JavaScript's, so Node's adapter says what they look like. */
import { join } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { fail, ok } from './core-result.ts';
import { quote } from './core-text.ts';
import { BUILD, formatterPurpose, LINT, LOOK, operandsOf, purposeOfFile, TEST } from './eco-purposes.ts';
import {
  argumentsBefore,
  INSTALLS,
  PRELOADS,
  RUNS_INLINE_CODE,
  refuseMatch,
  refuseOtherVerbs,
} from './eco-refusals.ts';
import type { Ecosystem } from './eco-types.ts';
import type { Admission, CommandSupport, Purpose, ShellScript, UserFolders, Validator } from './eco-types-commands.ts';
import type { ScriptCall, SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';

const CONFIG = /^deno\.jsonc?$/;
const SCRIPT_FILE = /\.[cm]?[jt]sx?$/;
/** What `deno test` finds by itself. */
const TEST_FILE = /(?:(?:^|[/_.])test|(?:^|\/)__tests__\/.*)\.m?[jt]sx?$/;
/** The address of a program, which Deno would fetch and run. */
const REMOTE_PROGRAM = /^(?:https?|npm|jsr|data):/i;

function configIn(folder: string): unknown {
  const text = textOf(join(folder, 'deno.json')) || textOf(join(folder, 'deno.jsonc'));
  return parseJson(plainJson(text));
}

/** A task after those that it depends on, or nothing where there is no such task. */
function tasksFor(folder: string, name: string, args: readonly string[] = [], seen = new Set<string>()): ShellScript[] {
  if (seen.has(name)) return [];
  seen.add(name);
  const task = dig(configIn(folder), 'tasks', name);
  const body = typeof task === 'string' ? task : dig(task, 'command');
  const dependencies = [dig(task, 'dependencies') ?? []].flat().map(String);
  const earlier = dependencies.flatMap((dependency) => tasksFor(folder, dependency, [], seen));
  return typeof body === 'string'
    ? [...earlier, { name, body: [body, ...args.map(quote)].join(' '), folder }]
    : earlier;
}

const taskBodies = (folder: string, name: string): string[] => tasksFor(folder, name).map(({ body }) => body);

function admitTask([verb, name, ...args]: readonly string[], { cwd }: Validator): Admission | undefined {
  if (verb !== 'task' || name === undefined) return undefined;
  const scripts = tasksFor(cwd, name, args);
  if (scripts.length === 0) return fail('refused', `deno.json has no "${name}" task here. Name one of its tasks first`);
  const call = ['deno', 'task', name];
  return ok({ shown: call, start: call, args, scriptName: name, scripts });
}

function denoRefusal(args: readonly string[]): string | undefined {
  const own = argumentsBefore(args, '--');
  return (
    refuseMatch(own.slice(0, 1), /^(?:eval|repl)$/, RUNS_INLINE_CODE) ??
    refuseOtherVerbs(own[0] ?? 'repl', 'test task run check lint fmt info coverage --version -V --help') ??
    refuseMatch(own, /^--(?:preload|import|require)(?:=|$)/, PRELOADS) ??
    refuseMatch(own, [REMOTE_PROGRAM, /^--allow-scripts/], INSTALLS)
  );
}

function denoPurpose(args: readonly string[]): Purpose {
  const [verb, ...operands] = operandsOf(args);
  if (verb === 'run') return purposeOfFile(operands.find((word) => SCRIPT_FILE.test(word)));
  if (verb === 'test') return args.includes('--no-run') ? BUILD : TEST;
  if (verb === 'fmt') return formatterPurpose(args);
  if (verb === 'lint' || verb === 'check') return LINT;
  return LOOK;
}

const caches = ({ env, cache }: UserFolders): string[] => [env.DENO_DIR || join(cache, 'deno')];

const commands: CommandSupport = {
  presets: [{ name: 'deno', marker: /^deno\.(?:jsonc?|lock)$/, programs: ['deno'], caches }],
  programs: {
    deno: {
      purpose: denoPurpose,
      refuse: denoRefusal,
      admit: admitTask,
      judgesCommonOptions: (args) => args[0] === 'run',
    },
  },
  steeringVariables: [/^(?:DENO_(?!JOBS$|ENV$)\w+|JSR_URL)$/i],
  environment: ({ program }) => ({ variables: program === 'deno' ? { DENO_NO_UPDATE_CHECK: '1' } : {} }),
};

/** `deno task test`; else `deno test --allow-all`. A `test` script in `package.json` goes first. */
function findSuites(place: SuitePlace): string[] {
  if (!place.has('deno.json', 'deno.jsonc')) return [];
  // A package that is also published for Deno is tested by its own script.
  if (dig(parseJson(place.read('package.json')), 'scripts', 'test')) return [];
  if (tasksFor(place.path, 'test').length > 0) return ['deno task test'];
  // With no permissions, a test could not so much as read its fixtures. The sandbox bounds them.
  return place.filesMatching(TEST_FILE).length > 0 ? ['deno test --allow-all'] : [];
}

function lookThrough(words: string, folders: readonly string[]): ScriptCall | undefined {
  const name = /^deno task (\S+)/.exec(words)?.[1];
  return name === undefined ? undefined : { direct: '', bodies: taskBodies(folders[0] ?? '', name), separator: [] };
}

const tests: TestSupport = {
  files: { source: [SCRIPT_FILE], manifest: [CONFIG] },
  suites: { find: findSuites, alsoCovers: [CONFIG] },
  async runners() {
    const { denoTest } = await import('./eco-deno-runners.ts');
    return [denoTest];
  },
  patterns: { noTests: [/^error: No test modules found/m] },
  mentions: { withArguments: ['deno'] },
  scripts: { file: 'deno.json', program: /deno$/, forTests: (folder) => taskBodies(folder, 'test'), lookThrough },
};

export const deno: Ecosystem = { name: 'deno', project: { landmark: 'deno.json' }, commands, tests };
