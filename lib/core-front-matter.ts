/** Reads the `key: value` block that opens a Markdown file, as people write it rather than as YAML defines it. */

/** From a line of `---` to a line of `---` or `...`. */
const BLOCK = /^\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;
/** A key, the rest of its line, and the lines below that are indented, blank, comments or items. */
const ENTRY = /^["']?([\w-]+)["']?[ \t]*:(.*)((?:\n(?:[ \t#].*|- .*|(?=\n)))*)/gm;

// Each of these three is a whole value, which a comment may follow.
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')(?:\s+#.*)?$/;
const BRACKETED_LIST = /^\[([^[\]]*)\](?:\s+#.*)?$/;
/** `>` joins the lines below into one, and `|` keeps them apart. */
const BLOCK_STYLE = /^([>|])[+\-\d]{0,2}(?:\s+#.*)?$/;

/** YAML writers escape whatever is not ASCII. */
const ESCAPE = /\\(["\\n ]|x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4}|U000[\dA-Fa-f]{5})/g;

/** `code` is what follows the backslash. */
function escapedCharacter(code: string): string {
  if (code.length > 1) return String.fromCodePoint(Number.parseInt(code.slice(1), 16));
  return code === 'n' ? '\n' : code;
}

function unquote(value: string): string {
  const [, double, single] = QUOTED.exec(value) ?? [];
  if (double !== undefined) return double.replace(ESCAPE, (_, code: string) => escapedCharacter(code));
  if (single !== undefined) return single.replaceAll("''", "'");
  // A comment needs a space after its mark: `#12` is far more often an issue's number.
  return value.replace(/(?:^|\s)# .*/, '').trim();
}

/** The lines, less the indentation of the first that is not blank. */
function outdented(lines: readonly string[]): string {
  const width = lines.find((line) => line.trim())?.search(/\S/) ?? 0;
  const indent = new RegExp(`^[ \\t]{0,${width}}`);
  return lines
    .map((line) => line.trimEnd().replace(indent, ''))
    .join('\n')
    .trim();
}

/** The items of a list in either form, or else the one value. They may still be quoted. */
function itemsOf(first: string, filled: readonly string[]): string[] {
  if (!unquote(first) && filled[0]?.startsWith('- ')) return filled.map((line) => line.replace(/^- /, ''));
  let text = [first, ...filled].join('\n').trim();
  // Between double quotes, a backslash at the end of a line joins it to the next with no space.
  if (text.startsWith('"')) text = text.replace(/(\\\\)|\\\n/g, '$1');
  text = text.replaceAll('\n', ' ');
  return BRACKETED_LIST.exec(text)?.[1]?.split(',') ?? [text];
}

/** `first` is the rest of the key's own line, and `below` the lines that continue it. */
function readValue(first: string, below: string): string {
  const lines = below.split('\n').filter((line) => !line.startsWith('#'));
  const filled = lines.map((line) => line.trim()).filter(Boolean);
  const style = BLOCK_STYLE.exec(first)?.[1];
  if (style === '>') return filled.join(' ');
  if (style === '|') return outdented(lines);
  const values = itemsOf(first, filled).map((item) => unquote(item.trim()));
  return values.filter(Boolean).join(', ');
}

/** Keys are lower-cased, and a list's items are joined by `, `. With no closed block, the whole text is the body. */
export function parseFrontMatter(text: string): { fields: Record<string, string>; body: string } {
  const plain = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const [block = '', head = ''] = BLOCK.exec(plain) ?? [];
  const indent = /^([ \t]*)[^\s#]/m.exec(head)?.[1] ?? '';
  const unindented = head.replace(new RegExp(`^${indent}`, 'gm'), '');
  const entries = [...unindented.matchAll(ENTRY)].map(([, key = '', first = '', below = '']) => [
    key.toLowerCase(),
    readValue(first.trim(), below),
  ]);
  return { fields: Object.fromEntries(entries), body: plain.slice(block.length).trim() };
}
