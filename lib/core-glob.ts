/** Makes regular expressions: from a glob over `/`-separated paths, from plain text, and from a table of alternatives. */

export interface GlobOptions {
  /** `{a,b}` means either, unless this is `false`. It is for .gitignore, where braces are ordinary characters. */
  braces?: boolean;
  ignoreCase?: boolean;
  /** `[id]` and `{a,b}` also match their own text, since folders are given such names. */
  literalToo?: boolean;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\/]/g, '\\$&');
}

/** The source of a pattern that matches any of these, the earlier first. Their own flags are dropped. */
export function anyOf(...patterns: readonly (RegExp | string)[]): string {
  const sources = patterns.map((pattern) => (typeof pattern === 'string' ? pattern : pattern.source));
  return `(?:${sources.join('|')})`;
}

/** The pieces of a glob. At each place, the first that fits is taken. */
const TOKEN_KINDS = [
  /\\(?<escaped>.)/, // \*
  /(?<=^|\/)(?<anyDepth>\*{2,}(?:\/\*{2,})*)(?<slash>\/|$)/, // ** as a whole name
  /(?<stars>\*+)/,
  /\[(?<characters>[!^]?\]?(?:\\.|[^\]\\])*)\]/, // [a-z]
  /\{(?<choices>[^{}]*,[^{}]*)\}/, // {a,b}
  /./,
];
const TOKEN = new RegExp(anyOf(...TOKEN_KINDS), 'gs');

/** Text of a fixed length that stays within one name, up to the next star. */
const FIXED_UP_TO_STAR = /^((?:[^*/{[\\]|\\[^/]|\[[^\]*/\\]{2,}\])+)\*/;

/** `body` is what stands between the brackets. `undefined` if it is no valid class, as `z-a` is not. */
function classSource(body: string): string | undefined {
  const negated = /^[!^]/.test(body);
  // In a glob, `\d` is the letter d, and a leading `]` is a member.
  const members = body
    .slice(negated ? 1 : 0)
    .replace(/\\(?=\w)/g, '')
    .replace(/^\]/, '\\]');
  try {
    return new RegExp(`(?!/)[${negated ? '^' : ''}${members}]`).source;
  } catch {
    return undefined;
  }
}

/** `following` is the rest of the glob. */
function starSource(following: string, options: GlobOptions): string {
  // Between two stars the first fit is as good as any, and trying the others takes exponential time.
  const between = FIXED_UP_TO_STAR.exec(following)?.[1];
  return between ? `(?:(?!${globSource(between, options)})[^/])*` : '[^/]*';
}

function choicesSource(choices: string, options: GlobOptions): string {
  const parts = choices.split(',').map((part) => globSource(part, options));
  return options.braces === false ? `\\{${parts.join(',')}\\}` : `(?:${parts.join('|')})`;
}

function orLiteral(source: string, text: string, { literalToo }: GlobOptions): string {
  return literalToo ? `(?:${source}|${escapeRegExp(text)})` : source;
}

function globSource(glob: string, options: GlobOptions): string {
  let source = '';
  for (const token of glob.matchAll(TOKEN)) {
    const text = token[0];
    const { escaped, anyDepth, slash, stars, characters, choices } = token.groups ?? {};
    if (escaped) source += escapeRegExp(escaped);
    else if (anyDepth) source += slash ? '(?:.*/)?' : '.*';
    else if (stars) source += starSource(glob.slice(token.index + stars.length), options);
    else if (text === '?') source += '[^/]';
    else if (characters) source += orLiteral(classSource(characters) ?? escapeRegExp(text), text, options);
    else if (choices) source += orLiteral(choicesSource(choices, options), text, options);
    else source += escapeRegExp(text);
  }
  return source;
}

/** `*` and `?` stay inside one name, `**` crosses folders, and the whole path must match. */
export function globToRegExp(glob: string, options: GlobOptions = {}): RegExp {
  return new RegExp(`^${globSource(glob, options)}$`, options.ignoreCase ? 'si' : 's');
}

/** Matches as people expect of a path list: a bare name matches at any depth, and a folder covers all inside it. */
export function pathMatcher(patterns: readonly string[], given: GlobOptions = {}): (path: string) => boolean {
  const options = { ...given, literalToo: true };
  const expressions = patterns.flatMap((pattern) => {
    const trimmed = pattern.normalize().replace(/\/+$/, '');
    const glob = trimmed.includes('/') ? trimmed.replace(/^\.?\//, '') : `**/${trimmed}`;
    return [globToRegExp(glob, options), globToRegExp(`${glob}/**`, options)];
  });
  // macOS opens either form of `é` as the same name.
  return (path) => expressions.some((expression) => expression.test(path.normalize()));
}

/** For names that are not paths: `*` stands for any text, slashes included. */
export function wildcard(pattern: string, flags = ''): RegExp {
  return new RegExp(`^${pattern.split('*').map(escapeRegExp).join('.*')}$`, flags);
}

export function matchesAny(text: string, patterns: readonly RegExp[] = []): boolean {
  return patterns.some((pattern) => pattern.test(text));
}

/** The match of the sticky `pattern` that starts at `at`. */
export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
