/** Judges a command together with every package script that it would run. A real shell runs those, so more syntax passes. */
import { join, resolve } from 'node:path';
import { parseCommands, type SimpleCommand, type Word } from './command-parse.ts';
import { type CommandSite, expandWords, pathRefusal, placeOf, realPath } from './command-paths.ts';
import { admitProgram, variableRefusal } from './command-program.ts';
import { COMMAND_SUPPORTS, exactProgram, SCRIPT_SUPPORTS } from './command-table.ts';
import { matchesAny } from './core-glob.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip, quote } from './core-text.ts';
import { combinePurposes, kindOfName, LOOK } from './eco-purposes.ts';
import type { Admitted, Purpose, ShellScript } from './eco-types-commands.ts';
import { within } from './sys-path.ts';
import { SYSTEM } from './sys-platform.ts';
import { cmdAsSh, unsafeToForward } from './sys-platform-cmd.ts';
import { findShell } from './sys-which.ts';

export type Judged = Admitted & { purpose: Purpose };

/** The scripts judged so far. It ends a cycle, and keeps scripts that share scripts from multiplying the work. */
type Seen = Map<string, Purpose>;

const MAX_SCRIPTS = 1000;
const MAX_FOLDERS = 20;
const KEYWORD = /^(?:if|then|elif|else|fi)$/;
/** Statements that start no program. */
const SHELL_STATEMENTS = [/^$/, /^(?:export|cd)(?: .*)?$/s, /^set(?: [-+][eux]+| -[eux]*o pipefail)+$/];
const PROGRAM_VARIABLES = new Map(SCRIPT_SUPPORTS.flatMap((support) => Object.entries(support.programVariables)));
const OPTION_VARIABLES = SCRIPT_SUPPORTS.flatMap((support) => support.optionVariables);

/** Fills in a variable that cannot be assigned to, and so is certain. */
function withKnownVariables(word: Word, index: number): Word {
  if (!word.dynamic) return word;
  const plain = word.text.replace(/^\$\{(\w+)\}/, '$$$1');
  const program = index === 0 && plain.startsWith('$') ? PROGRAM_VARIABLES.get(plain.slice(1)) : undefined;
  if (program) return { text: program };
  return /^\$PWD(?:\/[\w./-]*)?$/.test(plain) ? { text: plain.replace('$PWD', '.') } : word;
}

/** Drops the words that only steer the shell. */
function simplified(command: SimpleCommand): SimpleCommand {
  const first = command.words.findIndex((word) => !KEYWORD.test(word.text));
  return { ...command, words: first === -1 ? [] : command.words.slice(first).map(withKnownVariables) };
}

/** A variable's value is unknown here, so it may stand only where it cannot pick a program or a file to change. */
function dynamicRefusal(command: SimpleCommand, judged: Judged, site: CommandSite): string | undefined {
  const at = command.words.findIndex((word) => word.dynamic);
  const [program = '', ...args] = command.words.map((word) => word.text);
  const operandIndex = exactProgram(program)?.operandIndex?.(args) ?? args.length;
  const isInstalled = COMMAND_SUPPORTS.some((support) => support.installedProgram?.(program, placeOf(site)));
  const isData =
    /^(?:echo|printf|exit|test|\[)$/.test(program) ||
    at > operandIndex + 1 ||
    (isInstalled && judged.scripts.length === 0 && judged.purpose.kind !== 'look');
  if (at === -1 || (at > 0 && isData)) return undefined;
  return `\`${clip(command.words[at]?.text ?? '', 60)}\` could stand for anything. Write the value out`;
}

function assignmentRefusal(name: string, value: Word, site: CommandSite): string | undefined {
  const holdsOptions = OPTION_VARIABLES.includes(name);
  const takesUnknownOptions = holdsOptions && value.dynamic && new RegExp(`\\$(?!${name}\\b)`).test(value.text);
  if (!/^\w+$/.test(name) || takesUnknownOptions)
    return `\`${clip(name, 60)}\` could be set to anything. Write the value out`;
  return variableRefusal(name, value.text, site);
}

/** Judges what the shell does before it starts the program: variables and redirections. */
function setupRefusal({ words, assignments, redirects }: SimpleCommand, site: CommandSite): string | undefined {
  const exportedWords = words[0]?.text === 'export' ? words.slice(1) : [];
  const exported = exportedWords.map((word) => {
    const [name = '', ...rest] = word.text.split('=');
    return { name, value: { ...word, text: rest.join('=') } };
  });
  const refusals = [
    ...[...assignments, ...exported].map(({ name, value }) => assignmentRefusal(name, value, site)),
    ...redirects.map(({ operator, target }) => {
      if (target.dynamic || target.glob) return `\`${clip(target.text, 60)}\` could be any file. Write its name out`;
      return pathRefusal(site, target.text, operator.includes('>') ? 'write' : 'read');
    }),
  ];
  return refusals.find(Boolean);
}

function judgeInScript(command: SimpleCommand, site: CommandSite, seen: Seen): Result<Purpose, 'refused'> {
  const setup = setupRefusal(command, site);
  if (setup) return fail('refused', setup);
  const line = command.words.map((word) => word.text).join(' ');
  if (matchesAny(line, SHELL_STATEMENTS) && !command.words[0]?.text.includes(' ')) return ok(LOOK);
  const argv = expandWords(command.words, site.cwd);
  const judged = argv.ok ? judgeCommand(argv.value, site, seen) : argv;
  if (!judged.ok) return judged;
  const dynamic = dynamicRefusal(command, judged.value, site);
  return dynamic ? fail('refused', dynamic) : ok(judged.value.purpose);
}

/** Where the shell may be, as far as the text can tell. */
interface PossibleFolders {
  now: string[];
  /** Every folder that it may have been in so far. */
  visited: string[];
}

function foldersAfterCd(command: SimpleCommand, from: PossibleFolders, site: CommandSite): Result<string[], 'refused'> {
  const target = command.words[1];
  if (!target || target.dynamic || target.glob || target.text.startsWith('-') || from.visited.length > MAX_FOLDERS)
    return fail('refused', `\`${clip(command.source, 60)}\` could lead anywhere. Name one folder`);
  const reached: string[] = [];
  for (const cwd of from.now) {
    const folder = realPath({ ...site, cwd }, target.text);
    if (!folder.ok) return folder;
    reached.push(folder.value);
  }
  return ok(reached);
}

function judgeBody(body: string, site: CommandSite, seen: Seen): Result<Purpose, 'refused'> {
  const parsed = parseCommands(body);
  if (!parsed.ok) return fail('refused', parsed.message);
  const purposes: Purpose[] = [];
  const outer: PossibleFolders[] = [];
  let at: PossibleFolders = { now: [site.cwd], visited: [site.cwd] };
  let previousJoint = '';
  for (const command of parsed.value.map(simplified)) {
    for (let count = 0; count < command.opens; count++) outer.push(at);
    for (const cwd of at.now) {
      const purpose = judgeInScript(command, { ...site, cwd }, seen);
      if (!purpose.ok) return purpose;
      purposes.push(purpose.value);
    }
    if (command.words[0]?.text === 'cd') {
      const reached = foldersAfterCd(command, at, site);
      if (!reached.ok) return reached;
      const visited = [...new Set([...at.visited, ...reached.value])];
      at = { now: previousJoint.startsWith('|') && command.opens === 0 ? visited : reached.value, visited };
    }
    for (let count = 0; count < command.closes; count++) at = outer.pop() ?? at;
    // Only along a chain of && is it sure that an earlier `cd` ran and worked.
    if (command.joint !== '&&' || /^fi\b/.test(command.source)) at = { ...at, now: at.visited };
    previousJoint = command.joint;
  }
  return ok(combinePurposes(purposes));
}

/** Inside a sandbox, the project's own scripts need not be understood. Installing and publishing stay refused. */
function runsUnread({ folder, body }: ShellScript, { policy: { sandbox, paths }, sandboxed }: CommandSite): boolean {
  if (!sandboxed || SCRIPT_SUPPORTS.some((support) => support.fetches(body))) return false;
  return SCRIPT_SUPPORTS.some((support) => {
    const manifest = within(paths.root, join(folder, support.manifest));
    return manifest !== undefined && sandbox?.trusts(manifest, paths.root);
  });
}

/** The script as `sh` text, whichever shell will run it. */
function textToJudge({ body, shell }: ShellScript, site: CommandSite): Result<string, 'refused'> {
  const runsInCmd = SYSTEM.shell === 'cmd' && shell && !(shell.kind === 'chosen' && site.prefersSh);
  if (!runsInCmd) return ok(body);
  const unsafe = unsafeToForward(shell.forwarded);
  if (unsafe) return fail('refused', `cmd.exe could act on \`${clip(unsafe, 60)}\`. Run the script's own command`);
  const text = cmdAsSh(shell.text);
  if (text.ok) return ok([text.value, ...shell.forwarded.map(quote)].join(' '));
  const withSh = shell.kind === 'chosen' ? ', or tell the user that Git for Windows brings an sh for such scripts' : '';
  return fail('refused', `${text.message}. Run the script's programs one by one${withSh}`);
}

function judgeScript(script: ShellScript, site: CommandSite, seen: Seen): Result<Purpose, 'refused'> {
  const key = [script.folder, script.shell?.kind, script.body].join('\0');
  const known = seen.get(key);
  if (known) return ok(known);
  if (seen.size >= MAX_SCRIPTS) return fail('refused', 'it leads to over 1,000 scripts. Run a narrower one');
  seen.set(key, LOOK);
  const text = textToJudge(script, site);
  const judged = text.ok ? judgeBody(text.value, { ...site, cwd: script.folder, script: true }, seen) : text;
  const purpose =
    !judged.ok && runsUnread(script, site)
      ? ok({ kind: kindOfName(script.name.replace(/^(?:pre|post)/, '')) ?? 'script' })
      : judged;
  if (purpose.ok) seen.set(key, purpose.value);
  if (purpose.ok || site.script) return purpose;
  return fail('refused', `in the script "${script.name}" (\`${clip(script.body, 120)}\`), ${purpose.message}`);
}

/** The purpose's `file` comes back absolute. */
function judgeCommand(argv: readonly string[], site: CommandSite, seen: Seen): Result<Judged, 'refused'> {
  const result = admitProgram(argv, site);
  if (!result.ok) return result;
  const { purpose: own, scriptName: name, scripts, args, withoutHooks } = result.value;
  if (own) return ok({ ...result.value, purpose: own.file ? { ...own, file: resolve(site.cwd, own.file) } : own });
  const purposes: Purpose[] = [];
  for (const script of scripts) {
    const purpose = judgeScript(script, site, seen);
    if (!purpose.ok) {
      const canSkipIt = withoutHooks && script.name !== name && !site.script;
      return canSkipIt ? fail('refused', `${purpose.message}. \`${withoutHooks}\` runs it without its hooks`) : purpose;
    }
    purposes.push(purpose.value);
  }
  const inner = combinePurposes(purposes);
  const named = scripts.length > 0 ? kindOfName(name ?? '') : undefined;
  const onlyAsks = inner.kind === 'look' && args.some((arg) => /^--(?:help|version|list\w*)$/.test(arg));
  // A test script that also formats is still the test script; a lint script that fixes is no check.
  const keepsName = named && named !== inner.kind && !onlyAsks && (named !== 'lint' || !inner.rewrites);
  const kind = keepsName ? named : inner.kind;
  return ok({ ...result.value, purpose: kind === 'script' && !keepsName ? inner : { kind } });
}

/**
 * Also gives the variables that the command needs. On Windows package scripts run in cmd.exe, as they do for the user.
 * Those that are written for `sh` get one, where there is one.
 */
export function judgeWithScripts(
  argv: readonly string[],
  site: CommandSite,
): Result<Judged & { env?: Record<string, string> }, 'refused'> {
  const seen: Seen = new Map();
  const judged = judgeCommand(argv, site, seen);
  const hasSingleQuotes = [...seen.keys()].some((key) => key.slice(key.lastIndexOf('\0')).includes("'"));
  const wantsSh = SYSTEM.shell === 'cmd' && seen.size > 0 && (!judged.ok || hasSingleQuotes);
  const sh = wantsSh ? findShell('sh', site.policy.env) : undefined;
  if (!sh) return judged;
  const inSh = judgeCommand(argv, { ...site, prefersSh: true }, new Map());
  if (!inSh.ok) return judged.ok ? judged : inSh;
  const variables = SCRIPT_SUPPORTS.flatMap(({ shellVariable }) => (shellVariable ? [[shellVariable, sh]] : []));
  return ok({ ...inSh.value, env: Object.fromEntries(variables) });
}
