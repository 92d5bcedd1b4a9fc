/** Turns HTML into Markdown-like text in one pass. Whatever is left unclosed runs to the end, so nothing is scanned twice. */
interface Tag {
  name: string;
  closes: boolean;
  attributes: string;
}

/** Links grow when they are made absolute, so the text needs a bound of its own. */
const MAX_CHARS = 10_000_000;
const RAW = /^(?:script|style|textarea|noscript|iframe)$/;
const DROPPED = /^(?:nav|footer|svg|template|button|select|dialog)$/;
/** Only elements that must be closed can be dropped for an attribute. */
const CONTAINER = /^(?:div|span|ul|a|aside|header|section|form)$/;
const CHROME = /\srole=["']?(?:navigation|banner|search|contentinfo)|\saria-hidden=["']?true/i;
const PARAGRAPH = /^(?:p|h[1-6]|pre|table|blockquote|dl|hr|title|section|article)$/;
const LINE = /^(?:div|br|li|[uo]l|tr|d[td]|summary|header|figcaption)$/;
const ENTITIES = `amp& lt< gt> quot" apos' nbsp\u00a0 ndash– mdash— hellip… lsquo‘ rsquo’ ldquo“ rdquo” laquo« raquo» copy© reg® trade™
  times× minus− plusmn± le≤ ge≥ ne≠ larr← rarr→ middot· bull• deg° sect§ para¶ euro€ eacuteé egraveè agraveà aumlä oumlö uumlü szligß`;

function decode(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]{2,8}));/gi, (whole, number?: string, name?: string) => {
    if (number) return Number(`0${number}`) <= 0x10ffff ? String.fromCodePoint(Number(`0${number}`)) : whole;
    return new RegExp(`\\b${name}([^a-z])`).exec(ENTITIES)?.[1] ?? whole;
  });
}

function* tokens(html: string): Generator<string | Tag> {
  let at = 0;
  const advance = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(html);
    at = match ? pattern.lastIndex : html.length;
    return match;
  };
  while (at < html.length) {
    const [from, start] = [at, advance(/<(?:(\/?)([a-z][^\s/>]*)|!(?=--)|[!?])/gi)];
    yield html.slice(from, start?.index);
    const [inside, name] = [at, start?.[2]?.toLowerCase()];
    if (!name) advance(html.startsWith('--', at) ? /-->/g : />/g);
    else {
      while (advance(/=\s*(?:"[^"]*"?|'[^']*'?)|(>)/g)?.[0].startsWith('='));
      if (RAW.test(name) && !start?.[1]) advance(new RegExp(`</${name}[^>]*>?`, 'gi'));
      else yield { name, closes: start?.[1] === '/', attributes: html.slice(inside, at - 1) };
    }
  }
}

function* content(html: string): Generator<string | Tag> {
  let [dropping, depth] = ['', 0];
  for (const token of tokens(html)) {
    if (typeof token !== 'string' && !token.attributes.endsWith('/')) {
      const { name, closes, attributes } = token;
      const isChrome = DROPPED.test(name) || (CONTAINER.test(name) && CHROME.test(attributes));
      if (depth === 0) dropping = isChrome && !closes ? name : '';
      if (name === dropping) depth += closes ? -1 : 1;
    }
    if (depth === 0) yield token;
  }
}

function linkOf({ attributes }: Tag, base: URL): string {
  const href = decode(/\shref\s*=\s*(?:"([^"]*)|'([^']*)|(\S+))/i.exec(attributes)?.slice(1).join('') ?? '#');
  const url = !href.startsWith('#') && URL.canParse(href, base.href) ? new URL(href, base).href : '';
  return url.startsWith('http') ? url : '';
}

export function readableText(html: string, base: URL): string {
  // Breaks and marks wait for text, so that empty elements leave nothing behind.
  let [text, gap, marks, link, inPre] = ['', '', '', '', false];
  const lists: number[] = [];
  const write = (words: string): void => {
    text += gap + marks + words;
    [gap, marks] = ['', ''];
  };
  function inline(tag: Tag): void {
    const { name, closes } = tag;
    const target = name === 'a' && !closes ? linkOf(tag, base) : '';
    const [open, close] = name === 'code' ? ['`', '`'] : ['[', `](${link})`];
    if (name === 'code' ? !closes : target) marks += marks.includes(open) ? '' : open;
    else if (name === 'code' || link)
      [text, marks] = marks.endsWith(open) ? [text, marks.slice(0, -1)] : [text + close, marks];
    if (name === 'a') link = target;
  }
  function block({ name, closes }: Tag): void {
    const breaks = PARAGRAPH.test(name) && !(lists.length > 0 && name === 'p') ? '\n\n' : '\n';
    if (PARAGRAPH.test(name) || LINE.test(name)) gap = gap === '\n\n' ? gap : breaks;
    if (/^h[1-6]$/.test(name)) marks = closes ? '' : `${'#'.repeat(Number(name[1]))} `;
    if (/^t[dh]$/.test(name) && !closes && !gap.includes('\n')) text += ' |';
    if (/^t[dh]$/.test(name)) gap ||= ' ';
    if (/^[uo]l$/.test(name)) closes ? lists.pop() : lists.push(name === 'ol' ? 1 : 0);
    if (name !== 'li') return;
    const number = lists.at(-1);
    if (number && !closes) lists[lists.length - 1] = number + 1;
    marks = closes ? '' : `${'  '.repeat(Math.min(8, Math.max(0, lists.length - 1)))}${number ? `${number}.` : '-'} `;
  }
  let [code, inMain] = ['', false];
  for (const token of content(`${html.replaceAll('</code><code', '</code>\n<code')}</pre>`)) {
    if (text.length > MAX_CHARS) break;
    if (typeof token === 'string' && inPre) code += decode(token);
    else if (typeof token === 'string') {
      const words = decode(token).replace(/\s+/g, ' ');
      if (words.startsWith(' ')) gap ||= ' ';
      if (words.trim()) write(words.trim());
      if (words.endsWith(' ')) gap ||= ' ';
    } else if (token.name === 'pre') {
      const fence = code.includes('```') ? '~~~~' : '```';
      if (code.trim()) write(`${fence}\n${code.replace(/^\n/, '').trimEnd()}\n${fence}`);
      [code, inPre, gap] = ['', !token.closes, '\n\n'];
    } else if (inPre) code += token.name === 'br' || (token.name === 'div' && token.closes) ? '\n' : '';
    else if (!inMain && (token.name === 'main' || /\srole=["']?main/.test(token.attributes)))
      // Of what comes before the main part, only the title is kept.
      [text, gap, inMain] = [text.trimStart().split('\n', 1).join(''), '\n\n', true];
    else if (token.name === 'a' || token.name === 'code') inline(token);
    else block(token);
  }
  return text.trim();
}
