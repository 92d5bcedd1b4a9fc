/** Judges a command together with every package script that it would run. A real shell runs those, so more syntax passes. */
import { resolve } from 'node:path';
import { combine, kindOfName, type Purpose } from './command-kind.ts';
import type { PackageScript } from './command-package.ts';
import { parseCommands, type SimpleCommand, type Word } from './command-parse.ts';
import { type CommandSite, expandWords, localProgram, pathRefusal, resolveFrom } from './command-paths.ts';
import { type Admitted, admitProgram } from './command-program.ts';
import { nodeOperand, variableRefusal } from './command-rules.ts';
import { fail, ok, type Result } from './core-result.ts';
import { clip } from './core-text.ts';
import { within } from './sys-path.ts';

export type Judged = Admitted & { purpose: Purpose };

/** The scripts judged so far. It ends a cycle, and keeps scripts that share scripts from multiplying the work. */
type Seen = Map<string, Purpose>;

const MAX_SCRIPTS = 1000;
const MAX_FOLDERS = 20;
const LOOK: Purpose = { kind: 'look' };
const KEYWORD = /^(?:if|then|elif|else|fi)$/;

/** Drops the words that only steer the shell, and fills in variables that cannot be assigned to and so are certain. */
function simplified(command: SimpleCommand): SimpleCommand {
  const first = command.words.findIndex((word) => !KEYWORD.test(word.text));
  const settle = (word: Word, at?: number): Word => {
    if (!word.dynamic) return word;
    const plain = word.text.replace(/^\$\{(\w+)\}/, '$$$1');
    if (at === 0 && /^\$(?:NODE|npm_node_execpath)$/.test(plain)) return { text: 'node' };
    if (at === 0 && plain === '$npm_execpath') return { text: 'npm' };
    return /^\$PWD(?:\/[\w./-]*)?$/.test(plain) ? { text: plain.replace('$PWD', '.') } : word;
  };
  return { ...command, words: first === -1 ? [] : command.words.slice(first).map(settle) };
}

/** A variable's value is unknown here, so it may stand only where it cannot pick a program or a file to change. */
function dynamicRefusal(command: SimpleCommand, judged: Judged, site: CommandSite): string | undefined {
  const at = command.words.findIndex((word) => word.dynamic);
  const [program = '', ...args] = command.words.map((word) => word.text);
  const isData =
    /^(?:echo|printf|exit|test|\[)$/.test(program) ||
    (program === 'node' && at > nodeOperand(args) + 1) ||
    (localProgram(program, site) && judged.scripts.length === 0 && judged.purpose.kind !== 'look');
  if (at === -1 || (at > 0 && isData)) return undefined;
  return `\`${clip(command.words[at]?.text ?? '', 60)}\` could stand for anything. Write the value out`;
}

function setupRefusal(command: SimpleCommand, site: CommandSite): string | undefined {
  const exported = command.words[0]?.text === 'export' ? command.words.slice(1) : [];
  const assignments = [
    ...command.assignments,
    ...exported.map(
      (word) => [word.text.split('=')[0] as string, { ...word, text: word.text.replace(/^[^=]*=?/, '') }] as const,
    ),
  ];
  const refusals = [
    ...assignments.map(([name, value]) =>
      !/^\w+$/.test(name) || (value.dynamic && name === 'NODE_OPTIONS' && /\$(?!NODE_OPTIONS\b)/.test(value.text))
        ? `\`${clip(name, 60)}\` could be set to anything. Write the value out`
        : variableRefusal(name, value.text, site),
    ),
    ...command.redirects.map(({ operator, target }) => {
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
  if (
    /^(?:(?:export|cd)(?: .*)?|set(?: [-+][eux]+| -[eux]*o pipefail)+|)$/s.test(line) &&
    !command.words[0]?.text.includes(' ')
  )
    return ok(LOOK);
  const argv = expandWords(command.words, site.cwd);
  const judged = argv.ok ? judgeCommand(argv.value, site, seen) : argv;
  if (!judged.ok) return judged;
  const dynamic = dynamicRefusal(command, judged.value, site);
  return dynamic ? fail('refused', dynamic) : ok(judged.value.purpose);
}

/** Where the shell may be, as far as the text can tell. */
interface Whereabouts {
  now: string[];
  /** Every folder that it may have been in so far. */
  visited: string[];
}

function foldersAfterCd(command: SimpleCommand, from: Whereabouts, site: CommandSite): Result<string[], 'refused'> {
  const target = command.words[1];
  if (!target || target.dynamic || target.glob || target.text.startsWith('-') || from.visited.length > MAX_FOLDERS)
    return fail('refused', `\`${clip(command.source, 60)}\` could lead anywhere. Name one folder`);
  const reached: string[] = [];
  for (const cwd of from.now) {
    const place = resolveFrom({ ...site, cwd }, target.text, 'read');
    if (!place.ok) return fail('refused', place.message.replace(/\.$/, ''));
    reached.push(place.value.absolute);
  }
  return ok(reached);
}

function judgeBody(body: string, site: CommandSite, seen: Seen): Result<Purpose, 'refused'> {
  const parsed = parseCommands(body);
  if (!parsed.ok) return fail('refused', parsed.message);
  const purposes: Purpose[] = [];
  const outer: Whereabouts[] = [];
  let at: Whereabouts = { now: [site.cwd], visited: [site.cwd] };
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
  return ok(combine(purposes));
}

const FETCHES = /\b(?:npm|pnpm|yarn|bun) +(?:install|i|ci|add|publish|exec|dlx|link|audit)\b|\bnpx [^&|;]*\w@/;

/** Inside a sandbox, the project's own scripts need not be understood. Installing and publishing stay refused. */
function runsUnread({ folder, body }: PackageScript, { policy: { sandbox, paths } }: CommandSite): boolean {
  const manifest = within(paths.root, resolve(folder, 'package.json'));
  return manifest !== undefined && !FETCHES.test(body) && (sandbox?.trusts(manifest, paths.root) ?? false);
}

function judgeScript(script: PackageScript, site: CommandSite, seen: Seen): Result<Purpose, 'refused'> {
  const key = `${script.folder}\0${script.body}`;
  const known = seen.get(key);
  if (known) return ok(known);
  if (seen.size >= MAX_SCRIPTS) return fail('refused', 'it leads to over 1,000 scripts. Run a narrower one');
  seen.set(key, LOOK);
  const judged = judgeBody(script.body, { ...site, cwd: script.folder, script: true }, seen);
  const purpose =
    !judged.ok && runsUnread(script, site)
      ? ok({ kind: kindOfName(script.name.replace(/^(?:pre|post)/, '')) ?? 'script' })
      : judged;
  if (purpose.ok) seen.set(key, purpose.value);
  if (purpose.ok || site.script) return purpose;
  return fail('refused', `in the script "${script.name}" (\`${clip(script.body, 120)}\`), ${purpose.message}`);
}

/** The purpose's `file` comes back absolute. */
export function judgeCommand(
  argv: readonly string[],
  site: CommandSite,
  seen: Seen = new Map(),
): Result<Judged, 'refused'> {
  const result = admitProgram(argv, site);
  if (!result.ok) return result;
  const { purpose: own, name, scripts, args } = result.value;
  if (own) return ok({ ...result.value, purpose: own.file ? { ...own, file: resolve(site.cwd, own.file) } : own });
  const purposes: Purpose[] = [];
  for (const script of scripts) {
    const purpose = judgeScript(script, site, seen);
    if (!purpose.ok) {
      const inHook = argv[0] === 'npm' && script.name !== name && !site.script;
      const way = `\`npm run ${name} --ignore-scripts\` runs it without its hooks`;
      return inHook ? fail('refused', `${purpose.message}. ${way}`) : purpose;
    }
    purposes.push(purpose.value);
  }
  const inner = combine(purposes);
  const named = scripts.length > 0 ? kindOfName(name ?? '') : undefined;
  const onlyAsks = inner.kind === 'look' && args.some((arg) => /^--(?:help|version|list\w*)$/.test(arg));
  // A test script that also formats is still the test script; a lint script that fixes is no check.
  const keepsName = named && named !== inner.kind && !onlyAsks && (named !== 'lint' || !inner.rewrites);
  const kind = keepsName ? named : inner.kind;
  return ok({ ...result.value, purpose: kind === 'script' && !keepsName ? inner : { kind } });
}
