/** Turns what an MCP server sends into text and pictures. */
import { isDeepStrictEqual } from 'node:util';
import { dig, isObject, parseJson } from './core-json.ts';
import { formatBytes } from './core-text.ts';
import { decodeUtf8 } from './sys-file.ts';

export interface Content {
  text: string;
  /** Data URLs. */
  images: string[];
}

const PICTURE_TYPE = /^image\/(?:png|jpeg|webp|gif)$/;
/** In base64, as providers count it. */
const MAX_PICTURE_CHARS = 5_000_000;

const bodyOf = (part: unknown): unknown => dig(part, 'resource') ?? part;

/** Servers send text files as bytes too. */
function textIn(body: unknown): unknown {
  const blob = dig(body, 'blob');
  if (typeof blob !== 'string') return dig(body, 'text');
  const decoded = decodeUtf8(Buffer.from(blob, 'base64'));
  return decoded.ok ? decoded.value : undefined;
}

function partText(part: unknown): string {
  const body = bodyOf(part);
  const text = textIn(body);
  const uri = dig(body, 'uri');
  const data = dig(body, 'data') ?? dig(body, 'blob');
  if (typeof text === 'string') return uri ? `[${uri}]\n${text}` : text;
  const size = typeof data === 'string' && `${formatBytes(Buffer.byteLength(data, 'base64'))}, not shown`;
  return `[${[dig(part, 'type'), uri, dig(body, 'mimeType'), size].filter(Boolean).join(', ')}]`;
}

function pictureIn(part: unknown): string | undefined {
  const body = bodyOf(part);
  const type = String(dig(body, 'mimeType'));
  const data = dig(body, 'data') ?? dig(body, 'blob');
  if (!PICTURE_TYPE.test(type) || typeof data !== 'string' || data.length > MAX_PICTURE_CHARS) return undefined;
  return `data:${type};base64,${Buffer.from(data, 'base64').toString('base64')}`;
}

/** For a model that `sees`, pictures are given as such. Otherwise they are only named. */
export function contentOf(parts: readonly unknown[], sees: boolean): Content {
  const pictures = parts.map((part) => (sees ? pictureIn(part) : undefined));
  const texts = parts.map((part, at) => (pictures[at] ? '[a picture, attached]' : partText(part)));
  return { text: texts.join('\n'), images: pictures.filter((picture) => picture !== undefined) };
}

/** The official SDKs repeat the data as text: whole, or without the one key that they wrap it in, or item by item. */
function isRepeated(structured: unknown, parts: readonly unknown[]): boolean {
  const texts = parts.map((part) => dig(part, 'text')).filter((text) => typeof text === 'string');
  const says = (text: string | undefined, value: unknown): boolean =>
    text !== undefined && (text === value || isDeepStrictEqual(parseJson(text), value));
  const values = isObject(structured) ? Object.values(structured) : [];
  const [wrapped] = values.length === 1 ? values : [structured];
  if (texts.some((text) => says(text, structured) || says(text, wrapped))) return true;
  if (!Array.isArray(wrapped) || wrapped.length === 0) return false;
  return isDeepStrictEqual(wrapped, parts) || wrapped.every((item, at) => says(texts[at], item));
}

export function resultText(result: unknown): string {
  const parts = [dig(result, 'content') ?? []].flat();
  const structured = dig(result, 'structuredContent') ?? undefined;
  const data = structured === undefined || isRepeated(structured, parts) ? [] : [JSON.stringify(structured)];
  return [...parts.map(partText), ...data].join('\n');
}
