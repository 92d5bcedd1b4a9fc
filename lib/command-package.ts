/** Reads an npm, pnpm, yarn or bun command: which package scripts it would run, or which installed program. */
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { quote } from './command-parse.ts';
import { type CommandSite, expandGlob, foldersAbove, isFolder, localProgram, resolveFrom } from './command-paths.ts';
import { INSTALLS, SWAPS } from './command-rules.ts';
import { dig, isObject, type JsonObject, parseJson } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { textOf } from './sys-file.ts';
import { within } from './sys-path.ts';

export interface PackageScript {
  name: string;
  /** With the forwarded arguments appended, as the shell will see it. */
  body: string;
  folder: string;
}

export type ManagerCall =
  | { does: 'scripts'; name: string; scripts: PackageScript[]; args: string[] }
  | { does: 'program'; argv: string[] }
  | { does: 'itself' };

type Refusable<Value> = Result<Value, 'refused'>;

interface Request {
  /** The manager's own flags, in their order. */
  flags: string[];
  words: string[];
  folder: string | undefined;
  /** The workspace packages it is aimed at. `*` is all of them. */
  selectors: string[];
}

// A list of what is safe, not of what is not: npm takes any setting as a flag, abbreviated at will.
const PLAIN_FLAG =
  /^(?:-[sqvhy]|--(?:silent|quiet|verbose|version|help|yes|if-present|ignore-scripts|foreground-scripts|include-workspace-root|(?:no-)?color|json|all|long|parseable|parallel|stream|no-bail|(?:depth|loglevel|omit)=\w+))$/;
const ALL_FLAG = /^(?:-ws|--ws|--workspaces|-r|--recursive)$/;
const VALUE_FLAG = /^(-w|--workspace|-F|--filter|--prefix|-C|--dir|--cwd|--depth|--loglevel)(?:=(.*))?$/s;
const LOOKS = /^(?:ls|list|ll|la|why|explain|root|prefix|bin)$/;
const CHANGES_PACKAGES =
  /^(?:i|in|install|ci|clean-install|it|install-test|add|a|remove|rm|un|uninstall|up|update|upgrade|link|unlink|publish|unpublish|pack|rebuild|dedupe|prune|dlx|create|init|import|fetch|deploy|global)$/;
// yarn, pnpm and bun run their own command of such a name, even where a script has it too.
const OWN_COMMANDS =
  /^(?:audit|cache|config|env|info|login|logout|node|npm|outdated|patch.*|plugin|pm|repl|self-update|set|setup|store|version|view|x)$/;
/** Settings that would start a program or choose other scripts, and that the child's environment cannot overrule. */
const UNSAFE_SETTINGS: Readonly<Record<string, [file: string, pattern: RegExp][]>> = {
  npm: [['.npmrc', /^\s*["']?(workspaces?)\b[^-]/m]],
  pnpm: [['pnpm-workspace.yaml', /\b(scriptShell|nodeOptions|configDependencies)\b/]],
  yarn: [
    ['.yarnrc', /(script-shell|^\s*"?env\b|yarn-path(?!"? "?(?:\.\/)?\.yarn\/releases\/[\w.-]+js"?\s*$))/m],
    ['.yarnrc.yml', /(yarnPath(?!: "?(?:\.\/)?\.yarn\/releases\/[\w.-]+js"?\s*$))/m],
  ],
};

export function manifestIn(folder: string): JsonObject | undefined {
  const manifest = parseJson(textOf(join(folder, 'package.json')));
  return isObject(manifest) ? manifest : undefined;
}

export function scriptNames(folder: string): string[] {
  const scripts = manifestIn(folder)?.scripts;
  return isObject(scripts) ? Object.keys(scripts) : [];
}

/** The script with its pre and post hooks, or nothing where the package has no such script. */
export function scriptsFor(folder: string, name: string, args: readonly string[]): PackageScript[] {
  const scripts = manifestIn(folder)?.scripts;
  const bodyOf = (key: string): unknown =>
    dig(scripts, key) ?? (key === 'start' && existsSync(join(folder, 'server.js')) ? 'node server.js' : undefined);
  if (typeof bodyOf(name) !== 'string') return [];
  return [`pre${name}`, name, `post${name}`].flatMap((key) => {
    const body = bodyOf(key);
    const forwarded = key === name ? args.map(quote) : [];
    return typeof body === 'string' ? [{ name: key, body: [body, ...forwarded].join(' '), folder }] : [];
  });
}

/** The nearest package inside the workspace. One above it is somebody else's project. */
export function packageFolder(site: CommandSite): string | undefined {
  return foldersAbove(site).find(
    (folder) => within(site.policy.paths.root, folder) !== undefined && existsSync(join(folder, 'package.json')),
  );
}

/** The packages that the selectors name. A selector that is not a plain name or folder may mean any of them. */
function selectPackages(site: CommandSite, selectors: readonly string[]): string[] {
  const members = foldersAbove(site).flatMap((folder) => {
    const declared = manifestIn(folder)?.workspaces;
    const yaml = textOf(join(folder, 'pnpm-workspace.yaml'));
    const globs = [dig(declared, 'packages') ?? declared, yaml.match(/(?<=[-[,]\s*["']?)[\w.*][\w.*/@-]*/g)].flat();
    return globs.flatMap((glob) => {
      const found = typeof glob === 'string' ? expandGlob(`${glob}/package.json`, folder) : undefined;
      return found?.ok ? found.value.map((manifest) => resolve(folder, manifest, '..')) : [];
    });
  });
  const chosen = selectors.flatMap((selector) => {
    const named = members.filter(
      (folder) => manifestIn(folder)?.name === selector || within(resolve(site.cwd, selector), folder) !== undefined,
    );
    const roots = foldersAbove(site).filter((folder) => manifestIn(folder)?.name === selector);
    return [...roots, ...(named.length > 0 ? named : members)];
  });
  return [...new Set(chosen)];
}

function readRequest(manager: string, args: readonly string[]): Refusable<Request> {
  const request: Request = { flags: [], words: [], folder: undefined, selectors: [] };
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] as string;
    // npm takes flags from anywhere before `--`; the others stop at the script's name.
    const named =
      manager !== 'npm' && request.words.length > (/^run(?:-script)?$/.test(request.words[0] ?? '') ? 1 : 0);
    const valued = VALUE_FLAG.exec(arg);
    if (named || arg === '--') {
      request.words.push(...args.slice(arg === '--' ? at + 1 : at));
      break;
    }
    if (manager === 'yarn' && arg === 'workspace') request.selectors.push(args[++at] ?? '');
    else if (!arg.startsWith('-')) request.words.push(arg);
    else if (valued && !(manager === 'pnpm' && arg === '-w')) {
      const value = valued[2] ?? args[++at] ?? '';
      if (/^-(?:w|F|-workspace|-filter)$/.test(valued[1] as string)) request.selectors.push(value);
      else if (!/depth|loglevel/.test(arg)) request.folder = value;
      request.flags.push(valued[1] as string, value);
    } else if (ALL_FLAG.test(arg) || PLAIN_FLAG.test(arg)) {
      if (ALL_FLAG.test(arg)) request.selectors.push('*');
      request.flags.push(arg);
    } else {
      const hint =
        manager === 'npm' ? `after \`--\`, as in \`npm test -- ${clip(arg, 40)}\`` : "after the script's name";
      return fail('refused', `\`${clip(arg, 60)}\` is not an allowed ${manager} option. A script's options go ${hint}`);
    }
  }
  return ok(request);
}

function settingsRefusal(manager: string, site: CommandSite): string | undefined {
  for (const folder of foldersAbove(site))
    for (const [file, pattern] of UNSAFE_SETTINGS[manager] ?? []) {
      const key = pattern.exec(textOf(join(folder, file)).replace(/^\s*[#;].*/gm, ''))?.[1];
      if (key) return `${file} sets ${key.trim()}, which changes what ${manager} starts. Run the script's own command`;
    }
  return undefined;
}

function scriptCall(manager: string, request: Request, site: CommandSite, words: string[]): Refusable<ManagerCall> {
  const [name = '', ...forwarded] = words;
  const home = packageFolder(site);
  if (!home)
    return fail('refused', `there is no package.json here. Write one with a "${name}" script, then run this again`);
  if (!manifestIn(home)) return fail('refused', 'package.json is not a valid JSON object. Fix it first');
  if (name.startsWith('/')) return fail('refused', 'a pattern can name any script. Run each by its name');
  const { flags, selectors } = request;
  const withHome = selectors.length === 0 || flags.includes('--include-workspace-root');
  const folders = [...(withHome ? [home] : []), ...(selectors.length > 0 ? selectPackages(site, selectors) : [])];
  const withHooks = manager !== 'npm' || !flags.includes('--ignore-scripts');
  const scripts = folders
    .flatMap((folder) => scriptsFor(folder, name, forwarded))
    .filter((script) => withHooks || script.name === name);
  if (scripts.length === 0 && manager !== 'npm' && localProgram(name, site))
    return ok({ does: 'program', argv: words });
  if (scripts.length === 0 && !(manager === 'npm' && name !== 'env' && flags.includes('--if-present'))) {
    const names = clip([...new Set(folders.flatMap(scriptNames))].join(', '), 300);
    return fail('refused', `package.json has no "${name}" script${names && ` (it has: ${names})`}. Add one`);
  }
  const verb = name === 'test' && manager !== 'bun' ? [name] : ['run', name];
  const aim = manager === 'yarn' ? selectors.flatMap((selector) => ['workspace', selector]) : [];
  const rest = manager === 'npm' && forwarded.length > 0 ? ['--', ...forwarded] : forwarded;
  const args = manager === 'npm' ? [...verb, ...flags, ...rest] : [...flags, ...aim, ...verb, ...rest];
  return ok({ does: 'scripts', name, scripts, args });
}

/** bun is also a runtime, a bundler and a test runner. */
function runsBunItself(args: readonly string[], site: CommandSite): boolean {
  const [verb = '', file = ''] = args;
  const target = verb === 'run' ? file : verb;
  if (verb === 'test' || verb === 'build') return true;
  return /^[^-].*\.[cm]?[jt]sx?$/.test(target) && !scriptNames(packageFolder(site) ?? site.cwd).includes(target);
}

export const INSTALL_VERB = /^(?:i|install|add|ci)$/;

function changeRefusal(manager: string, verb: string, { script }: CommandSite): Refusable<never> {
  const way = script
    ? 'ACUVO_ALLOW_INSTALL=1 admits `npm install` only as a command of its own, never in a script'
    : 'With ACUVO_ALLOW_INSTALL=1 the user can admit plain `npm install` and `npm ci`';
  return fail('refused', `\`${manager} ${verb}\` ${INSTALLS}${INSTALL_VERB.test(verb) ? `. ${way}` : ''}`);
}

export function readManagerCall(manager: string, args: readonly string[], outer: CommandSite): Refusable<ManagerCall> {
  if (manager === 'bun' && runsBunItself(args, outer)) {
    const inline = args.find((arg) => /^(?:-[rep]|--(?:preload|require|import|eval|print|install))(?:=|$)/.test(arg));
    return inline ? fail('refused', `\`${clip(inline, 60)}\` ${SWAPS}`) : ok({ does: 'itself' });
  }
  const early = args[0] ?? '';
  const inits = manager === 'npm' && /^init (?:-y|--yes)$/.test(args.join(' '));
  if (CHANGES_PACKAGES.test(early) && !inits) return changeRefusal(manager, early, outer);
  const read = readRequest(manager, args);
  if (!read.ok) return read;
  const request = read.value;
  const place = resolveFrom(outer, request.folder ?? '.', 'read');
  if (!place.ok) return fail('refused', place.message.replace(/\.$/, ''));
  if (request.folder !== undefined && !isFolder(place.value.absolute))
    return fail('refused', `\`${request.folder}\` is not a folder`);
  const site = { ...outer, cwd: place.value.absolute };
  const unsafe = settingsRefusal(manager, site);
  if (unsafe) return fail('refused', unsafe);
  const [verb, ...rest] = request.words;
  const asks = request.flags.some((flag) => /^(?:-v|-h|--version|--help)$/.test(flag));
  if (verb === undefined && manager === 'yarn' && !asks) return fail('refused', `\`yarn\` alone ${INSTALLS}`);
  if (verb === undefined || inits || LOOKS.test(verb) || (verb === 'pkg' && rest[0] === 'get'))
    return ok({ does: 'itself' });
  if (/^run(?:-script)?$/.test(verb))
    return rest.length === 0 || asks ? ok({ does: 'itself' }) : scriptCall(manager, request, site, rest);
  if (/^(?:test|t|tst)$/.test(verb))
    return asks ? ok({ does: 'itself' }) : scriptCall(manager, request, site, ['test', ...rest]);
  if (verb === 'exec' && /^(?:pnpm|yarn)$/.test(manager) && request.flags.length + request.selectors.length === 0)
    return ok({ does: 'program', argv: rest });
  if (CHANGES_PACKAGES.test(verb)) return changeRefusal(manager, verb, outer);
  if (verb === 'start' || (manager !== 'npm' && verb !== 'exec' && !OWN_COMMANDS.test(verb)))
    return scriptCall(manager, request, site, request.words);
  const ways = `\`${manager} test\`, \`${manager} run SCRIPT\`, \`${manager} ls\`, or \`npx PROGRAM\` for an installed one`;
  return fail('refused', `\`${manager} ${clip(verb, 40)}\` is not allowed. Use ${ways}`);
}
