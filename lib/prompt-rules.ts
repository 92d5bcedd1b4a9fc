/** Gathers the instructions that a project keeps for agents, from the repository root down to the workspace. */
import { join, relative, sep } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { decodeText, encodingOf, isBinary } from './edit-text.ts';
import { decodeUtf8, readBytes } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { createPaths, isDeniedAbove, isPresent, type Paths } from './workspace-path.ts';

const NAMES = ['AGENTS.md', 'CLAUDE.md', 'ACUVO.md'];
const MAX_FILE_BYTES = 10_000_000;
const CUT_MARK = '\n[The rest of this file was cut.]';

interface Section {
  name: string;
  text: string;
}

/** A text file that is bound for the model. It must lie in `repository`, and be nothing that the model may not read. */
export function readProse(paths: Paths, repository: string, file: string): Result<string> {
  const place = (repository === paths.root ? paths : createPaths(repository)).resolve(file, 'read');
  if (!place.ok && place.kind === 'outside') return fail(place.kind, 'is a link that leads outside the project');
  if (!place.ok && place.kind === 'bad-path') return fail(place.kind, 'is a link that leads nowhere');
  const isHidden = (absolute: string) => {
    const path = within(paths.root, absolute);
    return path === undefined ? isDeniedAbove(paths, absolute) : paths.hidden(path);
  };
  if (!place.ok || isHidden(file) || isHidden(place.value.absolute))
    return fail('denied', 'is, or leads to, a credentials file or one listed in denyPaths');
  const bytes = readBytes(place.value.absolute, MAX_FILE_BYTES);
  if (!bytes.ok) return bytes;
  if (isBinary(bytes.value)) return fail('binary', 'is not text');
  const text = encodingOf(bytes.value) === 'utf-8' ? decodeUtf8(bytes.value) : ok(decodeText(bytes.value));
  if (!text.ok) return text;
  return ok(text.value.replaceAll('\r\n', '\n').trim());
}

/** Short files stay whole and long ones share the rest, so a long file at the root cannot push out the nearest one. */
function fit(sections: Section[], maxBytes: number, notices: string[]): string {
  const sizeOf = (section: Section) => Buffer.byteLength(section.text) + 2;
  let room = maxBytes;
  for (const [index, section] of sections.toSorted((a, b) => sizeOf(a) - sizeOf(b)).entries()) {
    const share = Math.floor(room / (sections.length - index));
    if (sizeOf(section) > share) {
      const bytes = Buffer.from(section.text).subarray(0, Math.max(0, share - CUT_MARK.length - 2));
      // Streaming holds back a character that the cut has split.
      const kept = new TextDecoder().decode(bytes, { stream: true });
      section.text = kept && kept + CUT_MARK;
      notices.push(`${section.name} was cut: project rules may take ${formatBytes(maxBytes)} in all. Shorten it.`);
    }
    room -= sizeOf(section);
  }
  return sections.flatMap((section) => section.text || []).join('\n\n');
}

/** A file that cannot be used gives a notice, never an error. */
export function projectRules(paths: Paths, maxBytes: number): { text: string; notices: string[] } {
  const folders = foldersUpToRepository(paths.root).reverse();
  const sections: Section[] = [];
  const notices: string[] = [];
  const seen = new Set(['']);
  for (const file of folders.flatMap((folder) => NAMES.map((name) => join(folder, name))).filter(isPresent)) {
    const name = relative(paths.root, file).replaceAll(sep, '/');
    const rules = readProse(paths, folders[0] ?? paths.root, file);
    if (!rules.ok) notices.push(`${name} was not read: it ${rules.message}.`);
    else if (!seen.has(rules.value)) {
      seen.add(rules.value);
      sections.push({ name, text: `## ${name}\n${rules.value}` });
    }
  }
  return { text: fit(sections, maxBytes, notices), notices };
}
