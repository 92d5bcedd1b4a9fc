/** The XML parts of an Office file, and the links between them. */
import { posix } from 'node:path';
import { type ElementConsumer, parseXml, type Xml } from './core-xml.ts';
import { damaged, Unreadable } from './media-document-types.ts';
import type { Unzip } from './media-zip.ts';

interface Link {
  /** The last word of the relationship's URI, such as `styles`. */
  type: string;
  /** Of the linked part, within the archive. */
  path: string;
}

export function readPart(unzip: Unzip, path: string, consume?: ElementConsumer): Xml {
  const bytes = unzip(path);
  if (!bytes) throw damaged(`its part ${path} is missing`);
  // A fallback repeats its sibling for older programs.
  const consumeOrDrop: ElementConsumer = (element) => element.name === 'Fallback' || (consume?.(element) ?? false);
  const parsed = parseXml(new TextDecoder().decode(bytes), consumeOrDrop);
  if ('root' in parsed) return parsed.root;
  if (parsed.fault === 'malformed') throw damaged(`${path} is not the XML that Office files hold`);
  if (parsed.fault === 'mismatched-tags') throw damaged(`the tags in ${path} do not match`);
  throw new Unreadable('too-large', 'has over 3 million XML elements in a part. Split it up.');
}

/** What a part links to, by id. */
export function linksOf(unzip: Unzip, part: string): Map<string | undefined, Link> {
  const { dir, base } = posix.parse(part);
  const listPath = posix.join(dir, '_rels', `${base}.rels`);
  const links = new Map<string | undefined, Link>();
  if (!unzip(listPath)) return links;
  for (const { attributes } of readPart(unzip, listPath).children) {
    const { Id, Type = '', Target = '' } = attributes;
    links.set(Id, { type: posix.basename(Type), path: posix.resolve('/', dir, Target).slice(1) });
  }
  return links;
}

export function linkedPaths(unzip: Unzip, part: string, type: string): string[] {
  return [...linksOf(unzip, part).values()].filter((link) => link.type === type).map((link) => link.path);
}
