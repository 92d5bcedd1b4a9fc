/** The XML parts of an Office file, and the links between them. */
import { posix } from 'node:path';
import { errorCode } from './core-result.ts';
import { child, type ElementConsumer, type Xml, xmlReader } from './core-xml.ts';
import { damaged, Unreadable } from './media-document-types.ts';
import type { Archive } from './media-zip.ts';

export interface Link {
  /** The last word of the relationship's URI, such as `styles`. */
  type: string;
  /** Of the linked part, within the archive. */
  path: string;
  /** As it is written, which for a link out of the file is its address. */
  target: string;
}

/** What a part links to, by id. */
export type Links = Map<string | undefined, Link>;

interface PartReader {
  write(bytes: Buffer): void;
  end(): Xml;
}

function partReader(path: string, consume?: ElementConsumer): PartReader {
  // A fallback repeats its sibling for older programs.
  const reader = xmlReader((element) => element.name === 'Fallback' || (consume?.(element) ?? false));
  const decoder = new TextDecoder('utf-8', { fatal: true });
  function decode(bytes?: Buffer): string {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch (error) {
      if (!errorCode(error)) throw error;
      throw new Unreadable('encoding', `has a part, ${path}, that is not UTF-8 text. Open it and save it again.`);
    }
  }
  return {
    write: (bytes) => reader.write(decode(bytes)),
    end() {
      reader.write(decode());
      const parsed = reader.end();
      if ('root' in parsed) return parsed.root;
      if (parsed.fault === 'malformed') throw damaged(`${path} is not the XML that Office files hold`);
      if (parsed.fault === 'mismatched-tags') throw damaged(`the tags in ${path} do not match`);
      throw new Unreadable('too-large', 'has over 3 million XML elements in a part. Split it up.');
    },
  };
}

export function readPart(archive: Archive, path: string): Xml {
  const reader = partReader(path);
  reader.write(archive.read(path));
  return reader.end();
}

/** For a part that is a long list. It is never held whole, and the result lacks what `consume` took. */
export async function streamPart(archive: Archive, path: string, consume: ElementConsumer): Promise<Xml> {
  const reader = partReader(path, consume);
  for await (const chunk of archive.stream(path)) reader.write(chunk);
  return reader.end();
}

export function linksOf(archive: Archive, part: string): Links {
  const { dir, base } = posix.parse(part);
  const listPath = posix.join(dir, '_rels', `${base}.rels`);
  const links: Links = new Map();
  if (!archive.has(listPath)) return links;
  for (const { attributes } of readPart(archive, listPath).children) {
    const { Id, Type = '', Target = '' } = attributes;
    const path = posix.resolve('/', dir, Target.replaceAll('\\', '/')).slice(1);
    links.set(Id, { type: posix.basename(Type), path, target: Target });
  }
  return links;
}

/** Programs leave links to parts that they did not write, and Office passes over those. */
export function linkedPaths(archive: Archive, part: string, type: string): string[] {
  const links = [...linksOf(archive, part).values()];
  return links.filter((link) => link.type === type && archive.has(link.path)).map((link) => link.path);
}

export function linkedParts(archive: Archive, part: string, type: string): Xml[] {
  return linkedPaths(archive, part, type).map((path) => readPart(archive, path));
}

/** Most settings are the `val` of an element. */
export const setting = (node: Xml | undefined, ...path: string[]): string | undefined =>
  child(node, ...path)?.attributes.val;

export const isTrue = (flag = ''): boolean => flag === '1' || flag === 'true' || flag === 'on';

/** An element such as `<strike/>` is on unless its `val` says otherwise. Nothing if it is absent. */
export function switchOf(node: Xml | undefined, ...path: string[]): boolean | undefined {
  const element = child(node, ...path);
  return element && isTrue(element.attributes.val ?? '1');
}

export function indexBy(elements: Xml[], attribute: string): Map<string | undefined, Xml> {
  return new Map(elements.map((element) => [element.attributes[attribute], element]));
}
