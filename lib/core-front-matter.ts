/** Reads the `key: value` block that opens a Markdown file, as people write it rather than as YAML defines it. */

const BLOCK = /^\s*---[ \t]*\n((?:.*\n)*?)(?:---|\.\.\.)[ \t]*(?:\n|$)/;
/** A key, the rest of its line, and the lines below that are indented, blank, comments or items. */
const ENTRY = /^["']?([\w-]+)["']?[ \t]*:(.*)((?:\n(?:[ \t#].*|- .*|(?=\n)))*)/gm;

/** YAML writers escape whatever is not ASCII. */
const ESCAPE = /\\(["\\n ]|x[\dA-Fa-f]{2}|u[\dA-Fa-f]{4}|U000[\dA-Fa-f]{5})/g;

function unquote(value: string): string {
  const [, double, single] = /^(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')(?:\s+#.*)?$/.exec(value) ?? [];
  const unescaped = double?.replace(ESCAPE, (_, mark: string) =>
    mark.length > 1 ? String.fromCodePoint(Number.parseInt(mark.slice(1), 16)) : mark === 'n' ? '\n' : mark,
  );
  // `#12` is far more often an issue's number than a comment.
  return unescaped ?? single?.replaceAll("''", "'") ?? value.replace(/(?:^|\s)# .*/, '').trim();
}

function readValue(first: string, below: string): string {
  const lines = below.split('\n').filter((line) => !line.startsWith('#'));
  const filled = lines.map((line) => line.trim()).filter(Boolean);
  const style = /^([>|])[+\-\d]{0,2}(?:\s+#.*)?$/.exec(first)?.[1];
  if (style === '>') return filled.join(' ');
  if (style === '|') {
    const indent = lines.find((line) => line.trim())?.search(/\S/) ?? 0;
    const outdent = new RegExp(`^[ \\t]{0,${indent}}`);
    return lines
      .map((line) => line.trimEnd().replace(outdent, ''))
      .join('\n')
      .trim();
  }
  const joined = [first, ...filled].join('\n').trim();
  // Between double quotes, a backslash at the end of a line joins it to the next with no space.
  const whole = (joined[0] === '"' ? joined.replace(/(\\\\)|\\\n/g, '$1') : joined).replaceAll('\n', ' ');
  const items =
    !unquote(first) && filled[0]?.startsWith('- ')
      ? filled.map((line) => line.replace(/^- /, ''))
      : /^\[([^[\]]*)\](?:\s+#.*)?$/.exec(whole)?.[1]?.split(',');
  const values = (items ?? [whole]).map((item) => unquote(item.trim()));
  return values.filter(Boolean).join(', ');
}

/** Keys are lower-cased, and a list's items are joined by `, `. With no closed block, the whole text is the body. */
export function parseFrontMatter(text: string): { fields: Record<string, string>; body: string } {
  const plain = text.replace(/^\ufeff/, '').replace(/\r\n?/g, '\n');
  const [block = '', head = ''] = BLOCK.exec(plain) ?? [];
  const indent = /^([ \t]*)[^\s#]/m.exec(head)?.[1] ?? '';
  const entries = [...head.replace(new RegExp(`^${indent}`, 'gm'), '').matchAll(ENTRY)].map(
    ([, key = '', first = '', below = '']) => [key.toLowerCase(), readValue(first.trim(), below)],
  );
  return { fields: Object.fromEntries(entries), body: plain.slice(block.length).trim() };
}
