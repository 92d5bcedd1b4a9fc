/** Turns a glob into a regular expression over `/`-separated paths. */

export interface GlobOptions {
  /** `{a,b}` means either. Off for .gitignore, where braces are ordinary characters. */
  braces?: boolean;
  ignoreCase?: boolean;
}

export function escapeRegExp(text: string): string {
  return text.replace(/[.*+?^${}()|[\]\\/]/g, '\\$&');
}

function classSource(body: string): string | undefined {
  const negated = /^[!^]/.test(body);
  const source = `(?!/)[${negated ? '^' : ''}${body
    .slice(negated ? 1 : 0)
    .replace(/\\(?=\w)/g, '')
    .replace(/^\]/, '\\]')}]`;
  try {
    return new RegExp(source).source;
  } catch {
    return undefined;
  }
}

function globSource(glob: string, braces: boolean): string {
  const token =
    /\\(.)|(?<=^|\/)(\*{2,}(?:\/\*{2,})*)(\/|$)|(\*+)|\[([!^]?\]?(?:\\.|[^\]\\])*)\]|\{([^{}]*,[^{}]*)\}|./gs;
  return glob.replace(token, (whole, escaped, deep, slash, star, chars, choices, at) => {
    if (escaped) return escapeRegExp(escaped);
    if (deep) return slash ? '(?:.*/)?' : '.*';
    if (star) {
      // Between two stars the first fit is as good as any, and trying the others takes exponential time.
      const between = /^((?:[^*/{[\\]|\\[^/]|\[[^\]*/\\]{2,}\])+)\*/.exec(glob.slice(at + star.length))?.[1];
      return between ? `(?:(?!${globSource(between, braces)})[^/])*` : '[^/]*';
    }
    if (whole === '?') return '[^/]';
    if (chars) return classSource(chars) ?? escapeRegExp(whole);
    if (choices) {
      const parts = (choices as string).split(',').map((part) => globSource(part, braces));
      return braces ? `(?:${parts.join('|')})` : `\\{${parts.join(',')}\\}`;
    }
    return escapeRegExp(whole);
  });
}

/** `*` and `?` stay inside one name, `**` crosses folders, and the whole path must match. */
export function globToRegExp(glob: string, options: GlobOptions = {}): RegExp {
  return new RegExp(`^${globSource(glob, options.braces ?? true)}$`, options.ignoreCase ? 'si' : 's');
}

/** Matches as people expect of a path list: a bare name matches at any depth, and a folder covers all inside it. */
export function pathMatcher(patterns: readonly string[], options: GlobOptions = {}): (path: string) => boolean {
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
