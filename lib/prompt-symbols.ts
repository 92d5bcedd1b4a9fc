/** Picks out the names that a source file offers to others, by the look of its lines and without parsing it. */

/**
 * In each expression the first group is one name and the second a list of them. Repeats are bounded or anchored to
 * the start of a line, so no file can make one slow.
 */
const SCRIPT =
  /^(?:export (?:(?:default|declare|abstract|async) )*(?:function[ *]+|(?:const enum|class|const|let|var|interface|type|enum|namespace|default|\* as) )|(?:module\.)?exports\.|module\.exports = (?:async )?(?:function |class )?)(?!(?:function|class|async|new|require|extends|exports)\b)([\w$]+)|^(?:export (?:type |const )?|module\.exports = )\{([^}]{0,2000})/gm;
const PYTHON = /^(?:async def|def|class) ([A-Za-z]\w*)/gm;
const GO = /^(?:func (?:\([^)\n]{0,200}\) )?|type |var |const )([A-Z]\w*)/gm;
const RUST =
  /^[ \t]*pub(?:\(crate\))? (?:(?:async|unsafe|const|extern "C") )*(?:fn|struct|enum|trait|type|const|static(?: mut)?|mod|union) (\w+)/gm;
const JAVA = /^[ \t]*public (?:[a-z-]+ ){0,4}?(?:class |@?interface |enum |record |[^=(\n]{1,120} (?=\w+\())(\w+)/gm;
const RUBY = /^[ \t]*(?:class|module|def) (?:self\.)?(?!initialize\b)([A-Za-z][\w:]*[?!]?)/gm;

const LANGUAGES: Record<string, RegExp> = {
  js: SCRIPT,
  jsx: SCRIPT,
  mjs: SCRIPT,
  cjs: SCRIPT,
  ts: SCRIPT,
  tsx: SCRIPT,
  mts: SCRIPT,
  cts: SCRIPT,
  py: PYTHON,
  go: GO,
  rs: RUST,
  java: JAVA,
  rb: RUBY,
};

function languageOf(name: string): RegExp | undefined {
  const extension = /\.(\w+)$/.exec(name)?.[1] ?? '';
  return Object.hasOwn(LANGUAGES, extension) ? LANGUAGES[extension] : undefined;
}

export function hasSymbols(name: string): boolean {
  return languageOf(name) !== undefined;
}

/** The outward names in `a, b as c, d: e, f() {`. A list is read no further than its first nested bracket. */
function namesInList(list: string): string[] {
  const [flat = ''] = list.replace(/\/\/.*|\/\*[\s\S]*?\*\//g, '').split(/[{(['"`]/, 1);
  return flat.split(',').flatMap((item) => /^(?:type |async )?(?:[\w$]+ as )?([\w$]+)/.exec(item.trim())?.[1] ?? []);
}

/** In the order of the file, each once. */
export function exportedSymbols(name: string, text: string): string[] {
  const language = languageOf(name);
  const names = new Set<string>();
  for (const [, one, list] of language ? text.matchAll(language) : []) {
    for (const found of one ? [one] : namesInList(list ?? '')) names.add(found);
  }
  return [...names].filter((found) => found.length <= 60 && found !== 'default' && found !== '__esModule');
}
