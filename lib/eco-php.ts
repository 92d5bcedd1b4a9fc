/** The adapter for PHP, with Composer's scripts, PHPUnit and Pest. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { dig, parseJson } from './core-json.ts';
import { fail, ok } from './core-result.ts';
import { quote } from './core-text.ts';
import { packages } from './eco-php-packages.ts';
import { LINT, LINTER, LOOK, purposeOfFile, rowsFor, TEST } from './eco-purposes.ts';
import {
  INSTALLS,
  PRELOADS,
  RUNS_INLINE_CODE,
  refuseMatch,
  refuseOtherVerbs,
  STARTS_OTHER_CODE,
} from './eco-refusals.ts';
import { outlineBy, transplantKeys } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type {
  Admission,
  CommandPlace,
  CommandSupport,
  Program,
  Purpose,
  PurposeOf,
  ShellScript,
  Validator,
} from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScriptCall, SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';

const DECLARATION =
  /^[ \t]*(?:(?:final|abstract|readonly|public|static) ){0,3}(?:class|interface|trait|enum|function) (?!__)(\w+)/gm;

const project: ProjectSupport = {
  generated: { caches: ['.phpunit.cache'] },
  landmark: 'composer.json',
  outline: outlineBy(['php'], DECLARATION),
  scratch: () => ({ settings: [/^composer\.json$/, /^phpunit\./] }),
  packages,
  source: async () => (await import('./eco-php-source.ts')).source,
};

const TOOLS = ['phpunit', 'pest', 'phpstan', 'psalm', 'phpcs'];
const PHPUNIT_CONFIGS = ['phpunit.xml', 'phpunit.xml.dist', 'phpunit.dist.xml'];
const PHPUNIT_CONFIG = /^phpunit\.(?:xml|xml\.dist|dist\.xml)$/;
/** Composer runs its own command of such a name, even where a script has it too. */
const READING_VERBS = 'run-script run validate show dump-autoload list --version -V';
const CHANGING_VERB =
  /^(?:i|install|u|update|upgrade|r|require|remove|rm|reinstall|create-project|global|self-?update)$/;
const SCRIPT_NAME = /^(?:tests?|phpunit|pest|unit|lint|check|build|cs|phpstan|psalm|analy[sz]e)(?:[:-]|$)/;
/** Settings that only tune PHP. Others can load a file or an extension. */
const TUNING = /^(?:-d)?(?:memory_limit|error_reporting|display_errors|zend\.assertions|xdebug\.mode|date\.timezone)=/;
/** A script's line that calls a method, or that Composer carries out itself. */
const STARTS_NO_PROGRAM = /^[\w\\]+::\w+$|^@no_additional_args$/;

/** The lines of a script as shell text, with the scripts that it calls. */
function scriptLines(folder: string, name: string, callers: readonly string[] = []): string[] {
  const script = dig(parseJson(textOf(join(folder, 'composer.json'))), 'scripts', name);
  if (callers.includes(name)) return [];
  const lines = [script].flat().filter((line) => typeof line === 'string');
  return lines.flatMap((line) => {
    if (STARTS_NO_PROGRAM.test(line)) return [];
    if (line.startsWith('@putenv ')) return [`${line.slice('@putenv '.length)} true`];
    const [, called, rest = ''] = /^@(?!php |composer )(\S+)(.*)/s.exec(line) ?? [];
    if (called === undefined) return [line.replace(/^@/, '')];
    return scriptLines(folder, called, [...callers, name]).map((inner) => inner + rest);
  });
}

function settingRefusal(args: readonly string[]): string | undefined {
  const settings = args.filter((arg, index) => args[index - 1] === '-d' || /^-d./.test(arg));
  const loading = settings.filter((setting) => !TUNING.test(setting));
  return refuseMatch(loading, /^/, STARTS_OTHER_CODE);
}

function phpOperandIndex(args: readonly string[]): number {
  return args.findIndex((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-d');
}

/** Short options can be run together, so each pattern passes over those that take no value. */
function phpRefusal(args: readonly string[]): string | undefined {
  const end = phpOperandIndex(args);
  const options = end === -1 ? args : args.slice(0, end);
  return (
    refuseMatch(options, [/^-[CehHilmnqsvw]*[raBRE]/, /^--(?:run|interactive|process-)/], RUNS_INLINE_CODE) ??
    refuseMatch(options, [/^-[CehHilmnqsvw]*[cz]/, /^-[CehHilmnqsvw]+d/, /^--(?:php-ini|zend-ext|define)/], PRELOADS) ??
    settingRefusal(options) ??
    refuseMatch(args.slice(end, end + 1), /(?:^|\/)composer(?:\.phar)?$/, INSTALLS)
  );
}

function phpPurpose(args: readonly string[], purposeOf: PurposeOf): Purpose {
  if (args.includes('-l')) return LINT;
  const start = phpOperandIndex(args);
  const [file, ...rest] = start === -1 ? [] : args.slice(start);
  if (file === undefined) return LOOK;
  if (TOOLS.includes(basename(file, '.phar'))) return purposeOf([basename(file, '.phar'), ...rest]);
  return file === 'artisan' && rest[0] === 'test' ? TEST : purposeOfFile(file);
}

const UNIT_RUNNER: Program = {
  purpose: (args) => (args.some((arg) => /^--(?:list-|generate-|migrate-|init$)/.test(arg)) ? LOOK : TEST),
  refuse: (args) => settingRefusal(args) ?? refuseMatch(args, /^--prep/, PRELOADS),
  verboseV: true,
};

function installedTool(name: string, { folders }: CommandPlace): string | undefined {
  const paths = TOOLS.includes(name) ? folders.map((folder) => join(folder, 'vendor/bin', name)) : [];
  return paths.find(existsSync);
}

function admitByPath(absolute: string, args: readonly string[], validator: Validator): Admission | undefined {
  const name = basename(absolute);
  const isInBin = validator.folders.some((folder) => join(folder, 'vendor/bin') === dirname(absolute));
  if (!isInBin || !TOOLS.includes(name)) return undefined;
  const refusal = validator.presetRefusal('php');
  if (refusal) return fail('refused', refusal);
  if (!existsSync(absolute))
    return fail('refused', `\`vendor/bin/${name}\` is not installed. Tell the user that the dependencies are missing`);
  return validator.admitArguments({ shown: [`vendor/bin/${name}`], start: [absolute], args });
}

/** The project's own copy of a tool outranks the one on PATH. */
function admitByName(
  [name = '', ...args]: readonly string[],
  validator: Validator,
  refusal: string | undefined,
): Admission | undefined {
  const installed = refusal ? undefined : installedTool(name, validator);
  return installed ? admitByPath(installed, args, validator) : undefined;
}

function admitComposerScript(args: readonly string[], validator: Validator): Admission | undefined {
  const hasVerb = /^run(?:-script)?$/.test(args[0] ?? '');
  const [name = '', ...rest] = hasVerb ? args.slice(1) : args;
  if (!hasVerb && !SCRIPT_NAME.test(name)) return undefined;
  if (rest.length > 0 && rest[0] !== '--') return fail('refused', `a script's arguments go after \`--\``);
  const forwarded = rest.slice(1);
  const folder = validator.cwd;
  const toScript = (line: string): ShellScript => ({
    name,
    body: [line, ...forwarded.map(quote)].join(' '),
    folder,
    shell: { kind: 'system', text: line, forwarded },
  });
  const scripts = scriptLines(folder, name).map(toScript);
  if (scripts.length === 0)
    return fail('refused', `composer.json has no "${name}" script that runs a command. Add one`);
  const shown = ['composer', ...(SCRIPT_NAME.test(name) ? [] : ['run-script']), name];
  return ok({ shown, start: ['composer', 'run-script', name], args: rest, scriptName: name, scripts });
}

const commands: CommandSupport = {
  presets: [
    {
      name: 'php',
      marker: /^(?:composer\.json|phpunit\.(?:xml|xml\.dist|dist\.xml))$/,
      whenMarkedLater: {},
      programs: ['php', 'phpunit', 'composer', ...TOOLS.slice(1)],
    },
  ],
  programs: {
    php: {
      purpose: phpPurpose,
      refuse: phpRefusal,
      judgesCommonOptions: true,
      commandForScript: (file) => ['php', file],
    },
    composer: {
      purpose: () => LOOK,
      admit: admitComposerScript,
      refuse: (args) =>
        refuseMatch(args.slice(0, 1), CHANGING_VERB, INSTALLS) ?? refuseOtherVerbs(args[0], READING_VERBS),
    },
    ...rowsFor('phpunit pest', UNIT_RUNNER),
    ...rowsFor('phpstan psalm phpcs', LINTER),
  },
  installText: /\bcomposer (?:install|update|require)(?!\S)/,
  steeringVariables: [/^(?:PHPRC|PHP_(?:INI_SCAN_DIR|BINARY)|COMPOSER\w*)$/i],
  admitByName,
  admitByPath,
  credentials: ({ home }) => [join(home, '.composer/auth.json'), join(home, '.config/composer/auth.json')],
};

/** A `test` script that does more than start the runner could not be asked for the tests' names. */
function findSuites(place: SuitePlace): string[] {
  const script = scriptLines(place.path, 'test');
  const hasConfig = place.has(...PHPUNIT_CONFIGS);
  const onlyStartsRunner = script.length === 1 && /\b(?:phpunit|pest)\b/.test(script[0] ?? '');
  if (script.length > 0 && (onlyStartsRunner || !hasConfig) && place.locate('composer')) return ['composer test'];
  const installed = ['vendor/bin/pest', 'vendor/bin/phpunit'].find((path) => place.has(path));
  const runner = installed ?? (place.read('composer.json').includes('"pestphp/pest"') ? 'vendor/bin/pest' : 'phpunit');
  if (hasConfig) return [runner];
  const folder = place.filesMatching(/^[tT]ests?\/.*Test\.php$/)[0]?.split('/')[0];
  return folder ? [`${runner} ${folder}`] : [];
}

function lookThrough(words: string, folders: readonly string[]): ScriptCall | undefined {
  const [, name, rest = ''] = /^composer run-script (\S+)(.*)/s.exec(words) ?? [];
  if (name === undefined) return undefined;
  const bodies = scriptLines(folders[0] ?? '', name);
  const [body = ''] = bodies;
  const isOneProgram = bodies.length === 1 && !/[;&|<>#`$\n]/.test(body);
  return { direct: isOneProgram ? body + rest.slice(' --'.length) : '', bodies, separator: rest ? [] : ['--'] };
}

const tests: TestSupport = {
  files: {
    source: [/\.(?:php|phpt|phtml)$/i],
    manifest: [/^composer\.json$/],
    test: [/Test(?:Case)?\.php$/, /\.phpt$/],
    setup: [PHPUNIT_CONFIG],
  },
  suites: { find: findSuites, markers: [/^composer\.json$/, PHPUNIT_CONFIG], alsoCovers: [/^composer\.json$/] },
  async runners() {
    const { phpunit } = await import('./eco-php-runners.ts');
    return [phpunit];
  },
  patterns: {
    testAwareCode: [/\bPHPUNIT_COMPOSER_INSTALL\b/],
    noTests: [/^No tests executed!/m],
    launcher: [/php (?:-d ?\S+ )*/, /\S*vendor\/bin\//],
  },
  mentions: { withArguments: ['composer', 'phpunit'], alone: ['phpunit'] },
  scripts: {
    file: 'composer.json',
    program: /composer$/,
    forTests: (folder) => scriptLines(folder, 'test'),
    lookThrough,
  },
  mixedFiles: [{ name: /^composer\.json$/, holds: 'setup', transplant: (texts) => transplantKeys(texts, ['scripts']) }],
};

export const php: Ecosystem = { name: 'php', project, commands, tests };
