/** The one XML reader. It makes one pass, refuses a DOCTYPE, and knows no entities but the five built in. */
import { anyOf } from './core-glob.ts';

/** Names have lost their prefixes, which differ between producers. */
export interface Xml {
  name: string;
  attributes: Record<string, string | undefined>;
  children: Xml[];
  /** The text directly inside it. */
  text: string;
}

/** `root` is the document's outermost element, or one with no name if there is none. */
export type ParsedXml = { root: Xml } | { fault: XmlFault };
export type XmlFault = 'malformed' | 'mismatched-tags' | 'too-large';

/** Takes a document in pieces, which may be cut anywhere. */
export interface XmlReader {
  write(piece: string): void;
  end(): ParsedXml;
}

/** Is shown each element as it closes. One for which it gives true is not kept, so a long list is never held whole. */
export type ElementConsumer = (element: Xml) => boolean;

const MAX_DEPTH = 500;
const MAX_KEPT_ELEMENTS = 3_000_000;
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };
const TOKENS = [
  /([^<]+)/, // text
  /<!\[CDATA\[(.*?)\]\]>/, // text with no escapes
  /<!--.*?-->/, // a comment
  /<\?.*?\?>/, // a declaration
  /<\/([^>]+)>/, // a closing tag
  /<([^\s!?/>]+)/, // an opening tag, up to its attributes
];
const TOKEN = new RegExp(anyOf(...TOKENS), 'sy');
const ATTRIBUTE_OR_TAG_END = /\s*(?:(\/?)>|([^\s=>]+)\s*=\s*(?:"([^"]*)"|'([^']*)'))/y;

const withoutPrefix = (name: string): string => name.slice(name.indexOf(':') + 1);
const emptyElement = (name: string): Xml => ({ name, attributes: {}, children: [], text: '' });

function decode(text: string): string {
  if (!text.includes('&')) return text;
  return text.replace(/&(?:(lt|gt|amp|quot|apos)|#(\d{1,7}|x[\da-fA-F]{1,6}));/g, (_, name, code) =>
    name ? (ENTITIES[name] as string) : String.fromCodePoint(Math.min(Number(`0${code}`), 0x10ffff)),
  );
}

/** What closed before a fault has been shown to `consume` all the same, so a file that was cut short can be read. */
export function xmlReader(consume?: ElementConsumer): XmlReader {
  const top = emptyElement('');
  /** The elements that are not closed yet, each with the count of those that were kept before it. */
  const open: { element: Xml; keptBefore: number }[] = [];
  const innermost = (): Xml => open.at(-1)?.element ?? top;
  /** What has been written and not read yet starts at `position`. */
  let source = '';
  let position = 0;
  /** A long token is tried again only once the source has doubled, which keeps the work linear. */
  let lengthToAwait = 0;
  let fault: XmlFault | undefined;
  let kept = 0;

  function next(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = position;
    const match = pattern.exec(source);
    if (match) position = pattern.lastIndex;
    return match;
  }

  /** Says how the tag ends, or nothing if it is malformed. */
  function readAttributes({ attributes }: Xml): 'open' | 'self-closing' | undefined {
    for (let match = next(ATTRIBUTE_OR_TAG_END); match; match = next(ATTRIBUTE_OR_TAG_END)) {
      const [, slash, name, doubleQuoted, singleQuoted] = match;
      if (!name) return slash ? 'self-closing' : 'open';
      // Of `id` and `r:id` on one element, the one with the prefix wins.
      const wins = name.includes(':') || !attributes[name];
      if (wins) attributes[withoutPrefix(name)] = decode(doubleQuoted ?? singleQuoted ?? '');
    }
    return undefined;
  }

  function closeInnermost(): void {
    const closed = open.pop();
    if (!closed) return;
    const consumed = consume?.(closed.element);
    if (consumed) kept = closed.keptBefore;
    else innermost().children.push(closed.element);
  }

  function openElement(name: string): XmlFault | undefined {
    if (kept > MAX_KEPT_ELEMENTS) return 'too-large';
    const element = emptyElement(withoutPrefix(name));
    open.push({ element, keptBefore: kept });
    kept++;
    const ending = readAttributes(element);
    if (!ending || open.length >= MAX_DEPTH) return 'malformed';
    if (ending === 'self-closing') closeInnermost();
    return undefined;
  }

  /** Reads the tokens that start before `end`, and stops at one that is not whole. */
  function readUpTo(end: number): void {
    while (position < end && !fault) {
      const token = next(TOKEN);
      if (!token) break;
      const [, escapedText, rawText, closingName, openingName] = token;
      if (escapedText) innermost().text += decode(escapedText);
      else if (rawText) innermost().text += rawText;
      else if (openingName) fault = openElement(openingName);
      else if (closingName && open.at(-1)?.element.name === withoutPrefix(closingName.trim())) closeInnermost();
      else if (closingName) fault = 'mismatched-tags';
    }
    source = source.slice(position);
    position = 0;
  }

  return {
    write(piece) {
      if (fault) return;
      source += piece;
      if (source.length < lengthToAwait) return;
      // The last tag may go on in the next piece.
      readUpTo(source.lastIndexOf('<'));
      lengthToAwait = 2 * source.length;
    },
    end() {
      readUpTo(source.length);
      if (source || open.length > 0) fault ??= 'malformed';
      return fault ? { fault } : { root: top.children[0] ?? emptyElement('') };
    },
  };
}

export function parseXml(source: string, consume?: ElementConsumer): ParsedXml {
  const reader = xmlReader(consume);
  reader.write(source);
  return reader.end();
}

/** The outermost descendants with that name. */
export function descendants(node: Xml | undefined, name: string): Xml[] {
  return node?.children.flatMap((each) => (each.name === name ? [each] : descendants(each, name))) ?? [];
}

/** Follows the first child with each name in turn. */
export function child(node: Xml | undefined, ...path: string[]): Xml | undefined {
  return path.reduce((parent, name) => parent?.children.find((each) => each.name === name), node);
}

export function childrenNamed(node: Xml | undefined, name: string): Xml[] {
  return node?.children.filter((each) => each.name === name) ?? [];
}
