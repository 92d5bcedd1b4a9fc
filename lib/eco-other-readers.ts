/** The utilities and git verbs that only read, and the arguments with which each would write or start a program. */
import { operandsOf } from './eco-purposes.ts';

interface Reader {
  /** The letters of the short options that are refused. */
  letters?: string;
  /** The long options that are refused. A program may take any start of such a name for the whole. */
  options?: readonly string[];
  /** Any other argument that is refused. */
  refuse?(args: readonly string[]): string | undefined;
  /** Whether it would show what is in files that no argument names. */
  searches?(args: readonly string[]): boolean;
  /** The option that keeps a search out of files of this name. */
  exclude?(name: string): string;
  /** The arguments that are patterns or programs of its own, and so no paths. */
  patterns?(args: readonly string[]): string[];
}

/** What one reading command amounts to. */
export interface Reading {
  /** The command, with whatever keeps it from starting the programs that a config file names. */
  argv: string[];
  /** The arguments that could name a file. */
  paths: string[];
  /** It shows what is in files that no argument names. */
  searches: boolean;
  exclude: Reader['exclude'];
}

const SED_ADDRESS = String.raw`(?:\d+|\$|/[^/\\[]*/|\+\d+)`;
const SED_PRINT = new RegExp(`^(?:${SED_ADDRESS}(?:,${SED_ADDRESS})?!?[pdq=];? *)+$`);
const SED_SUBSTITUTION = /^s\/[^/\n]*(?<!\\)\/[^/\n]*(?<!\\)\/[gip]*$/;
const FIND_ACTION = /^-(?:exec|ok|delete|fprint|fls|files0)/;
const GREP_VALUE_OPTION = /^-[ABCm]$/;

const hasLetter = (args: readonly string[], letters: string): string | undefined =>
  args.find((arg) => /^-[^-]/.test(arg) && [...letters].some((letter) => arg.includes(letter)));

function hasOption(args: readonly string[], options: readonly string[]): string | undefined {
  return args.find((arg) => {
    const name = /^--([^=]+)/.exec(arg)?.[1];
    return name !== undefined && options.some((option) => option.startsWith(name));
  });
}

const firstOperand = (args: readonly string[]): string[] => operandsOf(args).slice(0, 1);

/** With `-e` or `-f`, the first operand is a file like the others. */
function grepPatterns(args: readonly string[]): string[] {
  if (hasLetter(args, 'ef') ?? hasOption(args, ['regexp', 'file']))
    return args.filter((_, at) => args[at - 1] === '-e');
  return firstOperand(args.filter((_, at) => !GREP_VALUE_OPTION.test(args[at - 1] ?? '')));
}

function sedRefusal(args: readonly string[]): string | undefined {
  const option = args.find((arg) => arg.startsWith('-') && !/^-[nEr]+$/.test(arg));
  const [script = ''] = firstOperand(args);
  // A bracket may hold a slash, which would move the end of the pattern.
  const isSubstitution = SED_SUBSTITUTION.test(script) && !/\[[^\]]*(?:\/|$)/.test(script);
  return option ?? (SED_PRINT.test(script) || isSubstitution ? undefined : script);
}

const GREP: Reader = {
  // With `-S`, BSD's follows links as GNU's does with `-R`.
  letters: 'RSd',
  options: ['dereference-recursive', 'directories'],
  searches: (args) => Boolean(hasLetter(args, 'r') ?? hasOption(args, ['recursive'])),
  exclude: (name) => `--exclude=${name}`,
  patterns: grepPatterns,
};
const NAMES_NO_FILE: Reader = { patterns: (args) => [...args] };

const UTILITIES: Readonly<Record<string, Reader>> = {
  ...Object.fromEntries('ls cat head tail nl tac cut paste comm cmp stat od'.split(' ').map((name) => [name, {}])),
  ...Object.fromEntries('echo pwd true which tr basename dirname'.split(' ').map((name) => [name, NAMES_NO_FILE])),
  grep: GREP,
  egrep: GREP,
  fgrep: GREP,
  rg: {
    letters: 'Lz',
    options: ['pre', 'hostname-bin', 'follow', 'search-zip'],
    searches: () => true,
    exclude: (name) => `--glob=!${name}`,
    patterns: (args) => (args.includes('--files') ? [] : grepPatterns(args)),
  },
  wc: { options: ['files0-from'] },
  du: { options: ['files0-from'] },
  sort: { letters: 'oT', options: ['output', 'compress-program', 'temporary-directory', 'files0-from'] },
  // A second operand is the file to write.
  uniq: { refuse: (args) => args.filter((arg) => arg === '-' || !arg.startsWith('-'))[1] },
  find: { refuse: (args) => args.find((arg) => FIND_ACTION.test(arg)) },
  tree: { letters: 'oR' },
  file: { letters: 'Cfz', options: ['compile', 'files-from', 'uncompress'] },
  diff: { letters: 'rl', options: ['recursive', 'paginate'] },
  sed: { refuse: sedRefusal, patterns: firstOperand },
  jq: { letters: 'fL', options: ['from-file'], patterns: firstOperand },
};

/** Its listing form takes only these options. With any other, or with a name, it makes or removes something. */
function onlyLists(allowed: RegExp): Reader {
  return { refuse: (args) => args.find((arg) => !allowed.test(arg)) };
}

function onlyVerbs(...verbs: string[]): Reader {
  return { refuse: ([verb = '']) => (verbs.includes(verb) ? undefined : verb || 'no verb') };
}

const showsPatches = (args: readonly string[]): boolean =>
  Boolean(hasLetter(args, 'puUcL') ?? hasOption(args, ['patch', 'unified', 'cc', 'word-diff', 'color-words']));
const GIT_DIFF_OPTIONS = ['output', 'ext-diff', 'textconv', 'no-index', 'show-signature'];
const GIT_DIFF: Reader = { options: GIT_DIFF_OPTIONS, searches: () => true };

const GIT_VERBS: Readonly<Record<string, Reader>> = {
  ...Object.fromEntries(
    'ls-files ls-tree rev-parse describe merge-base check-ignore'.split(' ').map((name) => [name, {}]),
  ),
  status: { searches: (args) => Boolean(hasLetter(args, 'v') ?? hasOption(args, ['verbose'])) },
  log: { options: GIT_DIFF_OPTIONS, searches: showsPatches },
  shortlog: { options: GIT_DIFF_OPTIONS },
  'rev-list': { options: GIT_DIFF_OPTIONS },
  diff: GIT_DIFF,
  show: GIT_DIFF,
  blame: { options: GIT_DIFF_OPTIONS },
  grep: {
    letters: 'O',
    options: ['open-files-in-pager', 'textconv', 'no-index', 'no-exclude-standard'],
    searches: () => true,
    patterns: grepPatterns,
  },
  branch: onlyLists(/^(?:-[arv]+|--(?:all|list|remotes|show-current|verbose|no-color|sort=.*))$/),
  tag: onlyLists(/^(?:-l|-n\d*|--list|--sort=.*)$/),
  remote: onlyLists(/^$/),
  stash: { ...onlyVerbs('list'), options: GIT_DIFF_OPTIONS, searches: showsPatches },
};
/** These would start the programs that the repository's settings name for a diff. */
const GIT_DIFF_VERBS = ['log', 'diff', 'show'];

const rowOf = (table: Readonly<Record<string, Reader>>, name = ''): Reader | undefined =>
  Object.hasOwn(table, name) ? table[name] : undefined;

/** `undefined` for a program that is no reader, and a text for a reader that is given something that it may not be. */
export function readingOf(argv: readonly string[]): Reading | string | undefined {
  const isGit = argv[0] === 'git';
  const words = isGit ? argv.filter((word, at) => at !== 1 || word !== '--no-pager') : argv;
  const start = words.slice(0, isGit ? 2 : 1);
  const args = words.slice(start.length);
  const reader = isGit ? rowOf(GIT_VERBS, start[1]) : rowOf(UTILITIES, start[0]);
  if (!reader) return undefined;
  const refused =
    hasLetter(args, reader.letters ?? '') ?? hasOption(args, reader.options ?? []) ?? reader.refuse?.(args);
  if (refused !== undefined)
    return `with \`${refused}\`, \`${start.join(' ')}\` could write, start a program or read too much. Leave it out`;
  const safeguards = isGit && GIT_DIFF_VERBS.includes(start[1] ?? '') ? ['--no-ext-diff', '--no-textconv'] : [];
  const paths = [...args];
  for (const pattern of reader.patterns?.(args) ?? []) paths.splice(paths.indexOf(pattern), 1);
  return {
    argv: [...start, ...safeguards, ...args],
    paths,
    searches: reader.searches?.(args) ?? false,
    exclude: reader.exclude,
  };
}

/** The verbs that always write to `.git`. */
export const GIT_WRITERS = 'add am checkout cherry-pick commit fetch merge pull rebase reset revert switch'.split(' ');
