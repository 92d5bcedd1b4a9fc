/** Reads and writes pictures and sound, which are known by their first bytes and not by their names. */
import { type Failure, fail, ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import type { MediaContext } from './media-context.ts';
import { readBytes } from './sys-file.ts';

export interface Media {
  /** Also the file name's ending. */
  format: string;
  bytes: Buffer;
}

/** Each pattern is matched against the first bytes, in hex. */
const FORMATS = {
  image: { png: /^89504e470d0a1a0a/, jpg: /^ffd8ff/, webp: /^52494646.{8}57454250/, gif: /^47494638/ },
  audio: {
    wav: /^52494646.{8}57415645/,
    mp3: /^(?:494433|ff[ef][23ab])/,
    flac: /^664c6143/,
    ogg: /^4f676753/,
    m4a: /^.{8}66747970/,
    webm: /^1a45dfa3/,
  },
};
const MAX_BYTES = { image: 12_000_000, audio: 25_000_000 };

type Medium = keyof typeof FORMATS;

/** `source` starts the sentence that says what is wrong. */
export function recognise(medium: Medium, bytes: Buffer, source: string): Result<Media> {
  const formats = Object.entries(FORMATS[medium]);
  const format = formats.find(([, start]) => start.test(bytes.toString('hex', 0, 12)))?.[0];
  const known = formats.map(([name]) => name).join(', ');
  return format ? ok({ format, bytes }) : fail('format', `${source} is not in a known ${medium} format (${known}).`);
}

export function fromBase64(medium: Medium, data: unknown, sender: string): Result<Media> {
  return recognise(medium, Buffer.from(typeof data === 'string' ? data : '', 'base64'), `What ${sender} sent`);
}

export function readMedia(medium: Medium, absolute: string, shown: string): Result<Media> {
  const bytes = readBytes(absolute, MAX_BYTES[medium]);
  return bytes.ok ? recognise(medium, bytes.value, `\`${shown}\``) : fail(bytes.kind, `\`${shown}\` ${bytes.message}.`);
}

export function loadMedia({ paths }: MediaContext, medium: Medium, path: string): Result<Media> {
  const place = paths.resolve(path, 'read');
  return place.ok ? readMedia(medium, place.value.absolute, path) : place;
}

export const stemOf = (path: string): string => path.replace(/(?<=[^/])\.[a-z]\w{1,3}$/i, '');

/**
 * Saves what `make` gives at `path`, with the ending of its real format, and with a number if that name is taken.
 * The path is judged first, so that nothing is paid for that could not be kept.
 */
export async function produce(
  { paths, workspace }: MediaContext,
  path: string,
  make: () => Promise<{ ok: true; value: Media & { note: string } } | Failure>,
): Promise<Result<ToolOutput>> {
  const asked = paths.resolve(path, 'write');
  if (!asked.ok) return asked;
  if (workspace.state(asked.value)?.kind === 'folder') return fail('folder', `\`${path}\` is a folder. Name a file.`);
  const made = await make();
  if (!made.ok) return made;
  const { format, bytes, note } = made.value;
  const ending = format === 'jpg' && path.endsWith('.jpeg') ? 'jpeg' : format;
  for (let copy = 1; ; copy++) {
    const place = paths.resolve(`${stemOf(asked.value.path)}${copy > 1 ? `-${copy}` : ''}.${ending}`, 'write');
    if (!place.ok) return place;
    if (workspace.state(place.value)) continue;
    const written = await workspace.apply([{ action: 'write', place: place.value, bytes }]);
    if (!written.ok) return written;
    const summary = `${place.value.path}, ${formatBytes(bytes.length)}. ${note}`;
    return ok({ text: `Saved ${summary}${copy > 1 ? ' The name was taken, and that file was kept.' : ''}`, summary });
  }
}
