/** The XML parts of an Office file, and the links between them. One pass, and no entities but the five built in. */
import { posix } from 'node:path';
import { damaged, Unreadable } from './media-document-types.ts';
import type { Unzip } from './media-zip.ts';

/** Names have lost their prefixes, which differ between producers. */
export interface Xml {
  name: string;
  attributes: Record<string, string | undefined>;
  children: Xml[];
  text: string;
}

const [MAX_DEPTH, MAX_ELEMENTS] = [500, 3_000_000];
const ENTITIES: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'" };
const TOKEN = /([^<]+)|<!\[CDATA\[(.*?)\]\]>|<!--.*?-->|<\?.*?\?>|<\/([^>]+)>|<([^\s!?/>]+)/sy;
const ATTRIBUTE = /\s*(?:(\/?)>|([^\s=>]+)\s*=\s*(?:"([^"]*)"|'([^']*)'))/y;

const local = (name: string): string => name.slice(name.indexOf(':') + 1);
const element = (name: string): Xml => ({ name, attributes: {}, children: [], text: '' });
const decode = (text: string): string =>
  text.replace(/&(?:(lt|gt|amp|quot|apos)|#(\d{1,7}|x[\da-fA-F]{1,6}));/g, (_, name, code) =>
    name ? (ENTITIES[name] as string) : String.fromCodePoint(Math.min(Number(`0${code}`), 0x10ffff)),
  );

/** An element for which `take` returns true is not kept, so a long sheet is never held as a tree. */
export function readPart(unzip: Unzip, path: string, take?: (node: Xml) => boolean): Xml {
  const bytes = unzip(path);
  if (!bytes) throw damaged(`its part ${path} is missing`);
  const source = new TextDecoder().decode(bytes);
  const open = [element('')];
  let [at, held] = [0, 0];
  const starts: number[] = [];
  const next = (pattern: RegExp): RegExpExecArray => {
    pattern.lastIndex = at;
    const match = pattern.exec(source);
    if (!match || open.length > MAX_DEPTH) throw damaged(`${path} is not the XML that Office files hold`);
    at = pattern.lastIndex;
    return match;
  };
  const close = (name: string): void => {
    const [node, before] = [open.pop() as Xml, starts.pop() ?? 0];
    if (node.name !== local(name) || open.length === 0) throw damaged(`the tags in ${path} do not match`);
    // A fallback repeats its sibling for older programs.
    if (node.name === 'Fallback' || take?.(node)) held = before;
    else open.at(-1)?.children.push(node);
  };
  while (at < source.length || open.length > 1) {
    const [, text, raw, closing, opening] = next(TOKEN);
    if (text || raw) (open.at(-1) as Xml).text += raw ?? decode(text as string);
    if (closing) close(closing.trim());
    if (!opening) continue;
    if (held > MAX_ELEMENTS)
      throw new Unreadable('too-large', 'has over 3 million XML elements in a part. Split it up.');
    const node = element(local(opening));
    open.push(node);
    starts.push(held++);
    let match = next(ATTRIBUTE);
    for (; match[2]; match = next(ATTRIBUTE)) {
      // A slide has both `id` and `r:id`, and the second is the link.
      if (match[2].includes(':') || !node.attributes[match[2]])
        node.attributes[local(match[2])] = decode(match[3] ?? match[4] ?? '');
    }
    if (match[1]) close(opening);
  }
  return open[0]?.children[0] ?? element('');
}

/** The outermost descendants with that name. */
export function all(node: Xml | undefined, name: string): Xml[] {
  return node?.children.flatMap((each) => (each.name === name ? [each] : all(each, name))) ?? [];
}

export function child(node: Xml | undefined, ...path: string[]): Xml | undefined {
  return path.reduce((at, name) => at?.children.find((each) => each.name === name), node);
}

/** What a part links to, by id. `type` is the last word of the relationship's URI. */
export function linksOf(unzip: Unzip, part: string): Map<string | undefined, { type: string; path: string }> {
  const { dir, base } = posix.parse(part);
  const list = posix.join(dir, '_rels', `${base}.rels`);
  return new Map(
    (unzip(list) ? readPart(unzip, list).children : []).map(({ attributes: { Id, Type = '', Target = '' } }) => [
      Id,
      { type: posix.basename(Type), path: posix.resolve('/', dir, Target).slice(1) },
    ]),
  );
}

export function linked(unzip: Unzip, part: string, type: string): string[] {
  return [...linksOf(unzip, part).values()].filter((link) => link.type === type).map((link) => link.path);
}
