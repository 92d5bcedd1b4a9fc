/** A file as it was at some earlier time. */
import { ok, type Result } from './core-result.ts';

/** `null` stands for a path that did not exist. */
export type FileVersion =
  { kind: 'file'; mode: number; read(): Result<Buffer> } | { kind: 'link'; target: string } | null;

/** By root-relative path. */
export type FileVersions = ReadonlyMap<string, FileVersion>;

/** A larger file is not copied, so it has no version. */
export const MAX_FILE_BYTES = 100_000_000;

/** For a throw-away copy. It may be started, in case the file that it replaces could be. */
export function textVersion(text: string): FileVersion {
  return { kind: 'file', mode: 0o755, read: () => ok(Buffer.from(text)) };
}

/** `undefined` for anything but a file whose bytes can still be read. */
export function savedBytes(version: FileVersion | undefined): Buffer | undefined {
  const bytes = version?.kind === 'file' ? version.read() : undefined;
  return bytes?.ok ? bytes.value : undefined;
}
