/** Turns HTML into Markdown-like text in one pass. Whatever is left unclosed runs to the end, so nothing is scanned twice. */
interface Tag {
  name: string;
  closes: boolean;
  attributes: string;
}

/** Links grow when they are made absolute, so the text needs a bound of its own. */
const MAX_CHARS = 10_000_000;
/** What these hold is not markup, and is left out. */
const RAW_TEXT = /^(?:script|style|textarea|noscript|iframe)$/;
const DROPPED = /^(?:nav|footer|svg|template|button|select|dialog)$/;
/** Only elements that must be closed can be dropped for an attribute. */
const CONTAINER = /^(?:div|span|ul|a|aside|header|section|form)$/;
const NOT_CONTENT = /\srole=["']?(?:navigation|banner|search|contentinfo)|\saria-hidden=["']?true/i;
const PARAGRAPH = /^(?:p|h[1-6]|pre|table|blockquote|dl|hr|title|section|article)$/;
const LINE = /^(?:div|br|li|[uo]l|tr|d[td]|summary|header|figcaption)$/;
const ENTITIES: Record<string, string> = {
  amp: '&',
  lt: '<',
  gt: '>',
  quot: '"',
  apos: "'",
  nbsp: '\u00a0',
  ndash: '–',
  mdash: '—',
  hellip: '…',
  lsquo: '‘',
  rsquo: '’',
  ldquo: '“',
  rdquo: '”',
  laquo: '«',
  raquo: '»',
  copy: '©',
  reg: '®',
  trade: '™',
  times: '×',
  minus: '−',
  plusmn: '±',
  le: '≤',
  ge: '≥',
  ne: '≠',
  larr: '←',
  rarr: '→',
  middot: '·',
  bull: '•',
  deg: '°',
  sect: '§',
  para: '¶',
  euro: '€',
  eacute: 'é',
  egrave: 'è',
  agrave: 'à',
  auml: 'ä',
  ouml: 'ö',
  uuml: 'ü',
  szlig: 'ß',
};
const MAX_LIST_INDENT = 8;
/** The groups are a closing tag's slash and the name. A comment or a declaration has neither. */
const MARKUP_START = /<(?:(\/?)([a-z][^\s/>]*)|!(?=--)|[!?])/gi;
const QUOTED_VALUE_OR_TAG_END = /=\s*(?:"[^"]*"?|'[^']*'?)|>/g;

/** The text so far. Breaks and marks wait for the next words, so that empty elements leave nothing behind. */
interface Output {
  text: string;
  /** The space or line breaks to put before the next words. */
  gap: string;
  /** What opens the next words, such as `## `, `- ` or `[`. */
  marks: string;
  /** Where the open link leads. */
  link: string;
  /** For each open list, the number of its next item, or 0 if it has bullets. */
  lists: number[];
  /** What the open `pre` element holds so far. */
  preformatted: string | undefined;
  reachedMain: boolean;
}

function decode(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]{2,8}));/gi, (whole, digits?: string, name = '') => {
    if (!digits) return Object.hasOwn(ENTITIES, name) ? (ENTITIES[name] as string) : whole;
    const codePoint = Number(`0${digits}`);
    return codePoint <= 0x10ffff ? String.fromCodePoint(codePoint) : whole;
  });
}

function* tokens(html: string): Generator<string | Tag> {
  let position = 0;
  const skipPast = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = position;
    const match = pattern.exec(html);
    position = match ? pattern.lastIndex : html.length;
    return match;
  };
  while (position < html.length) {
    const textStart = position;
    const markup = skipPast(MARKUP_START);
    yield html.slice(textStart, markup?.index);
    const name = markup?.[2]?.toLowerCase();
    if (!name) {
      skipPast(html.startsWith('--', position) ? /-->/g : />/g);
      continue;
    }
    const closes = markup?.[1] === '/';
    const attributesStart = position;
    let passed = skipPast(QUOTED_VALUE_OR_TAG_END);
    while (passed && passed[0] !== '>') passed = skipPast(QUOTED_VALUE_OR_TAG_END);
    if (RAW_TEXT.test(name) && !closes) skipPast(new RegExp(`</${name}[^>]*>?`, 'gi'));
    else yield { name, closes, attributes: html.slice(attributesStart, position - 1) };
  }
}

/** The tokens outside menus, footers and the like. */
function* contentTokens(html: string): Generator<string | Tag> {
  let droppedName = '';
  let droppedDepth = 0;
  for (const token of tokens(html)) {
    if (typeof token !== 'string' && !token.attributes.endsWith('/')) {
      const { name, closes, attributes } = token;
      const isDropped = DROPPED.test(name) || (CONTAINER.test(name) && NOT_CONTENT.test(attributes));
      if (droppedDepth === 0) droppedName = isDropped && !closes ? name : '';
      if (name === droppedName) droppedDepth += closes ? -1 : 1;
    }
    if (droppedDepth === 0) yield token;
  }
}

/** Empty unless it leads to another web page. */
function linkOf({ attributes }: Tag, base: URL): string {
  const match = /\shref\s*=\s*(?:"([^"]*)|'([^']*)|(\S+))/i.exec(attributes);
  if (!match) return '';
  const href = decode(match.slice(1).join(''));
  if (href.startsWith('#') || !URL.canParse(href, base.href)) return '';
  const url = new URL(href, base).href;
  return url.startsWith('http') ? url : '';
}

function write(output: Output, words: string): void {
  output.text += output.gap + output.marks + words;
  output.gap = '';
  output.marks = '';
}

function addText(output: Output, text: string): void {
  if (output.preformatted !== undefined) {
    output.preformatted += text;
    return;
  }
  const words = text.replace(/\s+/g, ' ');
  if (words.startsWith(' ')) output.gap ||= ' ';
  if (words.trim()) write(output, words.trim());
  if (words.endsWith(' ')) output.gap ||= ' ';
}

function openMark(output: Output, opening: string): void {
  if (!output.marks.includes(opening)) output.marks += opening;
}

/** A mark that no words followed is withdrawn. */
function closeMark(output: Output, opening: string, closing: string): void {
  if (output.marks.endsWith(opening)) output.marks = output.marks.slice(0, -opening.length);
  else output.text += closing;
}

function addLinkTag(output: Output, tag: Tag, base: URL): void {
  const link = tag.closes ? '' : linkOf(tag, base);
  if (link) openMark(output, '[');
  else if (output.link) closeMark(output, '[', `](${output.link})`);
  output.link = link;
}

function addPreTag(output: Output, { closes }: Tag): void {
  const code = output.preformatted ?? '';
  const fence = code.includes('```') ? '~~~~' : '```';
  if (code.trim()) write(output, `${fence}\n${code.replace(/^\n/, '').trimEnd()}\n${fence}`);
  output.preformatted = closes ? undefined : '';
  output.gap = '\n\n';
}

function startListItem(output: Output): void {
  const { lists } = output;
  const number = lists.at(-1);
  if (number) lists[lists.length - 1] = number + 1;
  const indent = '  '.repeat(Math.min(MAX_LIST_INDENT, Math.max(0, lists.length - 1)));
  output.marks = number ? `${indent}${number}. ` : `${indent}- `;
}

function addBlockTag(output: Output, { name, closes }: Tag): void {
  const isParagraphInList = name === 'p' && output.lists.length > 0;
  if (LINE.test(name) || isParagraphInList) {
    if (output.gap !== '\n\n') output.gap = '\n';
  } else if (PARAGRAPH.test(name)) {
    output.gap = '\n\n';
  }

  if (/^h[1-6]$/.test(name)) {
    output.marks = closes ? '' : `${'#'.repeat(Number(name[1]))} `;
  } else if (name === 'td' || name === 'th') {
    if (!closes && !output.gap.includes('\n')) output.text += ' |';
    output.gap ||= ' ';
  } else if (name === 'ul' || name === 'ol') {
    if (closes) output.lists.pop();
    else output.lists.push(name === 'ol' ? 1 : 0);
  } else if (name === 'li') {
    if (closes) output.marks = '';
    else startListItem(output);
  }
}

/** Of what comes before the main part, only the first line is kept, which is the title. */
function startMain(output: Output): void {
  output.text = output.text.trimStart().split('\n', 1).join('');
  output.gap = '\n\n';
  output.reachedMain = true;
}

function addTag(output: Output, tag: Tag, base: URL): void {
  const { name, closes, attributes } = tag;
  if (name === 'pre') addPreTag(output, tag);
  else if (output.preformatted !== undefined) {
    if (name === 'br' || (name === 'div' && closes)) output.preformatted += '\n';
  } else if (!output.reachedMain && (name === 'main' || /\srole=["']?main/.test(attributes))) startMain(output);
  else if (name === 'a') addLinkTag(output, tag, base);
  else if (name === 'code' && closes) closeMark(output, '`', '`');
  else if (name === 'code') openMark(output, '`');
  else addBlockTag(output, tag);
}

export function readableText(html: string, base: URL): string {
  const output: Output = {
    text: '',
    gap: '',
    marks: '',
    link: '',
    lists: [],
    preformatted: undefined,
    reachedMain: false,
  };
  // Some sites put each line of a listing in a `code` of its own. The last tag ends a `pre` that was left open.
  const source = `${html.replaceAll('</code><code', '</code>\n<code')}</pre>`;
  for (const token of contentTokens(source)) {
    if (output.text.length > MAX_CHARS) break;
    if (typeof token === 'string') addText(output, decode(token));
    else addTag(output, token, base);
  }
  return output.text.trim();
}
