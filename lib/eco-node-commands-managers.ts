/** Reads an npm, pnpm, yarn or bun command: which package scripts it would run, or which installed program. */
import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { dig } from './core-json.ts';
import { fail, ok } from './core-result.ts';
import { clip } from './core-text.ts';
import { installedProgram, manifestIn, packageFolder, scriptNames, scriptsFor } from './eco-node-package.ts';
import { INSTALLS, STARTS_OTHER_CODE } from './eco-refusals.ts';
import type { Refusable, ShellScript, Validator } from './eco-types-commands.ts';
import { textOf } from './sys-file.ts';
import { within } from './sys-path.ts';

export type ManagerCall =
  /** `args` is the canonical spelling of the manager's arguments. */
  | { runs: 'scripts'; name: string; scripts: ShellScript[]; args: string[] }
  | { runs: 'program'; argv: string[] }
  | { runs: 'itself' };

interface ManagerRequest {
  manager: string;
  /** The manager's own flags, in their order. */
  flags: string[];
  /** The verb, and all that follows it. */
  words: string[];
  /** The folder that a flag such as `--prefix` names. */
  folder: string | undefined;
  /** The workspace packages it is aimed at. `*` is all of them. */
  selectors: string[];
}

// A list of what is safe, not of what is not: npm takes any setting as a flag, abbreviated at will.
const PLAIN_FLAGS = [
  /^(?:-[vh]|--version|--help)$/, // questions
  /^(?:-[sq]|--(?:silent|quiet|verbose|(?:no-)?color|json|all|long|parseable))$/, // output
  /^(?:-y|--(?:yes|if-present|ignore-scripts|foreground-scripts))$/, // how a script is run
  /^--(?:include-workspace-root|parallel|stream|no-bail)$/, // how several packages are run
  /^--(?:depth|loglevel|omit)=\w+$/,
];
const ALL_PACKAGES_FLAG = /^(?:-ws|--ws|--workspaces|-r|--recursive)$/;
const FLAG_WITH_VALUE = /^(-w|--workspace|-F|--filter|--prefix|-C|--dir|--cwd|--depth|--loglevel)(?:=(.*))?$/s;
const SELECTING_FLAG = /^(?:-w|--workspace|-F|--filter)$/;
const FOLDER_FLAG = /^(?:--prefix|-C|--dir|--cwd)$/;

export const INSTALL_VERB = /^(?:i|install|add|ci)$/;
const RUN_VERB = /^run(?:-script)?$/;
const READING_VERB = /^(?:ls|list|ll|la|why|explain|root|prefix|bin)$/;
const PACKAGE_CHANGING_VERBS = [
  /^(?:i|in|install|ci|clean-install|it|install-test|add|a|import|fetch|global)$/, // install
  /^(?:remove|rm|un|uninstall|prune)$/, // remove
  /^(?:up|update|upgrade|link|unlink|rebuild|dedupe)$/, // change what is installed
  /^(?:publish|unpublish|pack|deploy)$/, // publish
  /^(?:dlx|create|init)$/, // fetch a package and run it
];
/** yarn, pnpm and bun run their own command of such a name, even where a script has it too. */
const BUILT_IN_VERBS = [
  /^(?:audit|info|login|logout|outdated|view)$/, // ask the registry
  /^(?:cache|config|env|plugin|self-update|set|setup|store)$/, // change the manager
  /^(?:patch.*|version)$/, // change the package
  /^(?:node|npm|pm|repl|x)$/, // start another program
];

/** Settings that would start a program or choose other scripts, and that the child's environment cannot overrule. */
const UNSAFE_SETTINGS = [
  { manager: 'npm', file: '.npmrc', key: /^\s*["']?(workspaces?)\b[^-]/m },
  { manager: 'pnpm', file: 'pnpm-workspace.yaml', key: /\b(scriptShell|nodeOptions|configDependencies)\b/ },
  {
    manager: 'yarn',
    file: '.yarnrc',
    // A release that Yarn itself has put in .yarn/releases is the usual setting.
    key: /(script-shell|^\s*"?env\b|yarn-path(?!"? "?(?:\.\/)?\.yarn\/releases\/[\w.-]+js"?\s*$))/m,
  },
  { manager: 'yarn', file: '.yarnrc.yml', key: /(yarnPath(?!: "?(?:\.\/)?\.yarn\/releases\/[\w.-]+js"?\s*$))/m },
];

/** The folders of the packages that the workspace at `folder` declares. */
export function workspaceMembers(folder: string, expandGlob: Validator['expandGlob']): string[] {
  const declared = manifestIn(folder)?.workspaces;
  const fromPnpm = textOf(join(folder, 'pnpm-workspace.yaml')).match(/(?<=[-[,]\s*["']?)[\w.*][\w.*/@-]*/g);
  const globs = [dig(declared, 'packages') ?? declared, fromPnpm].flat().filter((glob) => typeof glob === 'string');
  const manifests = globs.flatMap((glob) => expandGlob(`${glob}/package.json`, folder));
  return manifests.map((manifest) => resolve(folder, manifest, '..'));
}

/** The packages that the selectors name. A selector that is not a plain name or folder may mean any of them. */
function selectPackages(selectors: readonly string[], validator: Validator): string[] {
  if (selectors.length === 0) return [];
  const { folders, cwd } = validator;
  const members = folders.flatMap((folder) => workspaceMembers(folder, validator.expandGlob));
  const chosen = selectors.flatMap((selector) => {
    const hasName = (folder: string): boolean => manifestIn(folder)?.name === selector;
    const named = members.filter((folder) => hasName(folder) || within(resolve(cwd, selector), folder) !== undefined);
    return [...folders.filter(hasName), ...(named.length > 0 ? named : members)];
  });
  return [...new Set(chosen)];
}

function unknownFlag(manager: string, flag: string): Refusable<never> {
  const where = manager === 'npm' ? `after \`--\`, as in \`npm test -- ${clip(flag, 40)}\`` : "after the script's name";
  return fail('refused', `\`${clip(flag, 60)}\` is not an allowed ${manager} option. A script's options go ${where}`);
}

/** npm takes flags from anywhere before `--`; the others stop at the script's name. */
function takesMoreFlags({ manager, words }: ManagerRequest): boolean {
  const wordsBeforeName = RUN_VERB.test(words[0] ?? '') ? 1 : 0;
  return manager === 'npm' || words.length <= wordsBeforeName;
}

function readRequest(manager: string, args: readonly string[]): Refusable<ManagerRequest> {
  const request: ManagerRequest = { manager, flags: [], words: [], folder: undefined, selectors: [] };
  for (let index = 0; index < args.length; index++) {
    const arg = args[index] as string;
    if (arg === '--' || !takesMoreFlags(request)) {
      request.words.push(...args.slice(arg === '--' ? index + 1 : index));
      break;
    }
    const next = args[index + 1] ?? '';
    const [, flag, attachedValue] = FLAG_WITH_VALUE.exec(arg) ?? [];
    if (manager === 'yarn' && arg === 'workspace') {
      request.selectors.push(next);
      index++;
    } else if (!arg.startsWith('-')) {
      request.words.push(arg);
    } else if (flag && !(manager === 'pnpm' && arg === '-w')) {
      const value = attachedValue ?? next;
      if (attachedValue === undefined) index++;
      if (SELECTING_FLAG.test(flag)) request.selectors.push(value);
      if (FOLDER_FLAG.test(flag)) request.folder = value;
      request.flags.push(flag, value);
    } else if (ALL_PACKAGES_FLAG.test(arg)) {
      request.selectors.push('*');
      request.flags.push(arg);
    } else if (matchesAny(arg, PLAIN_FLAGS)) {
      request.flags.push(arg);
    } else {
      return unknownFlag(manager, arg);
    }
  }
  return ok(request);
}

function settingsRefusal(manager: string, folders: readonly string[]): string | undefined {
  const settings = UNSAFE_SETTINGS.filter((setting) => setting.manager === manager);
  for (const folder of folders) {
    for (const { file, key } of settings) {
      const withoutComments = textOf(join(folder, file)).replace(/^\s*[#;].*/gm, '');
      const found = key.exec(withoutComments)?.[1]?.trim();
      if (found) return `${file} sets ${found}, which changes what ${manager} starts. Run the script's own command`;
    }
  }
  return undefined;
}

function canonicalArguments({ manager, flags, selectors }: ManagerRequest, name: string, args: string[]): string[] {
  // `bun test` is bun's own test runner.
  const verb = name === 'test' && manager !== 'bun' ? [name] : ['run', name];
  if (manager === 'npm') return [...verb, ...flags, ...(args.length > 0 ? ['--', ...args] : [])];
  const workspaces = manager === 'yarn' ? selectors.flatMap((selector) => ['workspace', selector]) : [];
  return [...flags, ...workspaces, ...verb, ...args];
}

/** Bun and Yarn 2 read scripts as `sh` does, on every system. */
function hasOwnShell(manager: string, { folders }: Validator): boolean {
  return manager === 'bun' || (manager === 'yarn' && folders.some((folder) => existsSync(join(folder, '.yarnrc.yml'))));
}

/** `words` is the script's name and its arguments. */
function scriptCall(request: ManagerRequest, words: string[], validator: Validator): Refusable<ManagerCall> {
  const { manager, flags, selectors } = request;
  const [name = '', ...forwarded] = words;
  const own = packageFolder(validator);
  if (!own)
    return fail('refused', `there is no package.json here. Write one with a "${name}" script, then run this again`);
  if (!manifestIn(own)) return fail('refused', 'package.json is not a valid JSON object. Fix it first');
  if (name.startsWith('/')) return fail('refused', 'a pattern can name any script. Run each by its name');

  const includesOwn = selectors.length === 0 || flags.includes('--include-workspace-root');
  const folders = [...(includesOwn ? [own] : []), ...selectPackages(selectors, validator)];
  const runsHooks = manager !== 'npm' || !flags.includes('--ignore-scripts');
  const scripts = folders
    .flatMap((folder) => scriptsFor(folder, name, forwarded))
    .filter((script) => runsHooks || script.name === name)
    .map((script) => (hasOwnShell(manager, validator) ? { ...script, shell: undefined } : script));
  // npm has an `env` script of its own, which prints the environment.
  const mayBeAbsent = manager === 'npm' && name !== 'env' && flags.includes('--if-present');
  if (scripts.length > 0 || mayBeAbsent)
    return ok({ runs: 'scripts', name, scripts, args: canonicalArguments(request, name, forwarded) });

  if (manager !== 'npm' && installedProgram(name, validator)) return ok({ runs: 'program', argv: words });
  const names = clip([...new Set(folders.flatMap(scriptNames))].join(', '), 300);
  return fail('refused', `package.json has no "${name}" script${names && ` (it has: ${names})`}. Add one`);
}

/** bun is also a runtime, a bundler and a test runner. */
function runsBunItself([verb = '', file = '']: readonly string[], validator: Validator): boolean {
  if (verb === 'test' || verb === 'build') return true;
  const target = verb === 'run' ? file : verb;
  const isSource = /^[^-].*\.[cm]?[jt]sx?$/.test(target);
  return isSource && !scriptNames(packageFolder(validator) ?? validator.cwd).includes(target);
}

function refusePackageChange(manager: string, verb: string, { inScript }: Validator): Refusable<never> {
  const refusal = `\`${manager} ${verb}\` ${INSTALLS}`;
  if (!INSTALL_VERB.test(verb)) return fail('refused', refusal);
  const howToAllow = inScript
    ? 'ACUVO_ALLOW_INSTALL=1 admits `npm install` only as a command of its own, never in a script'
    : 'With ACUVO_ALLOW_INSTALL=1 the user can admit plain `npm install` and `npm ci`';
  return fail('refused', `${refusal}. ${howToAllow}`);
}

function readVerb(request: ManagerRequest, validator: Validator): Refusable<ManagerCall> {
  const { manager, flags, selectors, words } = request;
  const [verb, ...rest] = words;
  const itself = ok<ManagerCall>({ runs: 'itself' });
  const onlyAsks = flags.some((flag) => /^(?:-v|-h|--version|--help)$/.test(flag));
  if (verb === undefined && manager === 'yarn' && !onlyAsks) return fail('refused', `\`yarn\` alone ${INSTALLS}`);
  if (verb === undefined || READING_VERB.test(verb) || (verb === 'pkg' && rest[0] === 'get')) return itself;
  if (RUN_VERB.test(verb)) return rest.length === 0 || onlyAsks ? itself : scriptCall(request, rest, validator);
  if (/^(?:test|t|tst)$/.test(verb)) return onlyAsks ? itself : scriptCall(request, ['test', ...rest], validator);
  const isPlain = flags.length === 0 && selectors.length === 0;
  if (verb === 'exec' && /^(?:pnpm|yarn)$/.test(manager) && isPlain) return ok({ runs: 'program', argv: rest });
  if (matchesAny(verb, PACKAGE_CHANGING_VERBS)) return refusePackageChange(manager, verb, validator);
  const namesScript = manager !== 'npm' && verb !== 'exec' && !matchesAny(verb, BUILT_IN_VERBS);
  if (verb === 'start' || namesScript) return scriptCall(request, words, validator);
  const ways = `\`${manager} test\`, \`${manager} run SCRIPT\`, \`${manager} ls\`, or \`npx PROGRAM\` for an installed one`;
  return fail('refused', `\`${manager} ${clip(verb, 40)}\` is not allowed. Use ${ways}`);
}

export function readManagerCall(manager: string, args: readonly string[], outer: Validator): Refusable<ManagerCall> {
  if (manager === 'bun' && runsBunItself(args, outer)) {
    const option = args.find((arg) => /^(?:-[rep]|--(?:preload|require|import|eval|print|install))(?:=|$)/.test(arg));
    return option ? fail('refused', `\`${clip(option, 60)}\` ${STARTS_OTHER_CODE}`) : ok({ runs: 'itself' });
  }
  const first = args[0] ?? '';
  const onlyWritesManifest = manager === 'npm' && /^init (?:-y|--yes)$/.test(args.join(' '));
  // Ahead of the flags, so that an install is refused as one whatever flags it has.
  if (matchesAny(first, PACKAGE_CHANGING_VERBS) && !onlyWritesManifest)
    return refusePackageChange(manager, first, outer);
  const request = readRequest(manager, args);
  if (!request.ok) return request;
  const { folder } = request.value;
  const cwd = outer.realPath(folder ?? '.');
  if (!cwd.ok) return cwd;
  const isFolder = existsSync(cwd.value) && statSync(cwd.value).isDirectory();
  if (folder !== undefined && !isFolder) return fail('refused', `\`${folder}\` is not a folder`);
  const validator = outer.at(cwd.value);
  const unsafe = settingsRefusal(manager, validator.folders);
  if (unsafe) return fail('refused', unsafe);
  return onlyWritesManifest ? ok({ runs: 'itself' }) : readVerb(request.value, validator);
}
