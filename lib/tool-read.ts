/** The tools that look: read_file, list_dir, find_files and search_text. */

import { basename } from 'node:path';
import { type Failure, fail, ok } from './core-result.ts';
import { boolean, described, integer, optional, text, unlisted } from './core-schema.ts';
import { plural, shownName } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';
import { about, markSeen, pathField, type ToolContext } from './tool-context.ts';
import type { Place } from './workspace-path.ts';
import { listFolder, walkForModel } from './workspace-walk.ts';

const MAX_LISTED = 400;
const MAX_SEARCH_CHARS = 12_000;
const MAX_NAMED_FILES = 4;
const FOLDER_NAMES = ['dir', 'directory', 'folder', 'dir_path'];
const ENTRY_MARKS = { folder: '/', link: ' (link)', other: ' (special)', file: '' };

/** The title of a call that reads a file. A logged call says nowhere else which file that was. */
export const readTitle = (path: string): string => `read ${path}`;

/** A file's name with no folder or ending, in lower case. */
function stem(path: string): string {
  const withoutEnding = basename(path).replace(/(?<=.)\.\w+$/, '');
  return withoutEnding.toLowerCase();
}

/** A wrong folder or ending is the usual cause, so files of the same name are worth more than "not found". */
export function missingFile({ paths }: ToolContext, place: Place): Failure {
  const wanted = stem(place.path);
  const alike = walkForModel(paths).files.filter((path) => stem(path) === wanted && !paths.hidden(path));
  const hint =
    alike.length > 0 ? `Files with that name: ${alike.slice(0, 5).join(', ')}` : 'Use find_files to look for it.';
  return fail('missing', `\`${place.path}\` does not exist. ${hint}`);
}

function readFile(context: ToolContext): Tool {
  return defineTool({
    name: 'read_file',
    aliases: ['read_lines', 'read_around', 'read'],
    description: 'Read a text file, with line numbers. Long files come in pages.',
    effect: 'read',
    fields: {
      path: pathField(),
      offset: optional(described('first line', { ...integer(0), aliases: ['start_line', 'start'] })),
      limit: optional(integer(0)),
      around: optional(described('jump to this text', text('pattern'))),
    },
    title: ({ path }) => readTitle(path),
    run({ path, offset, limit, around }) {
      const place = context.paths.resolve(path, 'read');
      if (!place.ok) return place;
      const page = context.workspace.page(place.value, {
        offset: offset || undefined,
        limit: limit || undefined,
        around,
        maxChars: context.maxResultChars(),
      });
      if (!page.ok) return page.kind === 'missing' ? missingFile(context, place.value) : about(place.value, page);
      markSeen(context, place.value);
      const { first, last } = page.value;
      return ok({ text: page.value.text, summary: first <= 1 ? plural(last, 'line') : `lines ${first}–${last}` });
    },
  });
}

function listDir({ paths }: ToolContext): Tool {
  return defineTool({
    name: 'list_dir',
    aliases: ['ls', 'list_files', 'list_directory'],
    description: 'List a folder.',
    effect: 'read',
    fields: { path: optional(pathField(...FOLDER_NAMES)) },
    title: ({ path }) => `list ${path ?? '.'}`,
    run({ path }) {
      const place = paths.resolve(path ?? '.', 'read');
      if (!place.ok) return place;
      const entries = listFolder(paths, place.value.path);
      if (!entries.ok) return entries;
      const lines = entries.value
        .slice(0, MAX_LISTED)
        .map((entry) => `${shownName(entry.name)}${ENTRY_MARKS[entry.kind]}${entry.ignored ? ' (ignored)' : ''}`);
      const more = entries.value.length - lines.length;
      if (more > 0) lines.push(`[${more} more; narrow it with find_files]`);
      return ok({
        text: lines.join('\n') || '(empty folder)',
        summary: plural(entries.value.length, 'entry', 'entries'),
      });
    },
  });
}

/** One glob for a folder and a glob in it, which other agents' tools take apart. */
function globUnder(folder = '', glob = ''): string {
  const start = folder.replace(/(?<=.)\/$/, '');
  if (!glob) return folder;
  if (start === '' || start === '.' || glob.startsWith(`${start}/`)) return glob;
  return glob.includes('/') || glob.startsWith('!') ? `${start}/${glob}` : `${start}/**/${glob}`;
}

function searchTools({ paths, maxResultChars, signal }: ToolContext): Tool[] {
  const maxChars = (): number => Math.min(maxResultChars(), MAX_SEARCH_CHARS);
  return [
    defineTool({
      name: 'find_files',
      aliases: ['glob'],
      description: 'Find files by glob, such as src/**/*.ts.',
      effect: 'read',
      fields: { pattern: text('glob', 'query', 'name'), path: unlisted(text(), ...FOLDER_NAMES) },
      title: ({ pattern, path }) => `find ${globUnder(path, pattern)}`,
      async run({ pattern, path }) {
        const { findFiles } = await import('./workspace-search.ts');
        const found = findFiles(paths, globUnder(path, pattern), maxChars());
        return found.ok ? ok({ text: found.value.text, summary: plural(found.value.count, 'file') }) : found;
      },
    }),
    defineTool({
      name: 'search_text',
      aliases: ['grep', 'search'],
      description: 'Search file contents by regular expression.',
      effect: 'read',
      fields: {
        pattern: text('query', 'regex', 'text'),
        glob: optional(described('a glob, folder or file', text('include', 'include_pattern', 'file_pattern'))),
        case_insensitive: optional({ ...boolean(), aliases: ['-i', 'ignore_case', 'insensitive'] }),
        context: optional({ ...integer(0), aliases: ['-C', 'context_lines', 'lines_of_context'] }),
        path: unlisted(text(), ...FOLDER_NAMES, 'file', 'file_path'),
        case_sensitive: unlisted(boolean(), 'match_case'),
        before: unlisted(integer(0), '-B', 'before_context', 'context_before', 'lines_before', 'context_lines_before'),
        after: unlisted(integer(0), '-A', 'after_context', 'context_after', 'lines_after', 'context_lines_after'),
      },
      title({ pattern, path, glob }) {
        const where = globUnder(path, glob);
        return `search ${pattern}${where ? ` in ${where}` : ''}`;
      },
      async run({ pattern, path, glob, context = 0, before = context, after = context, ...cases }) {
        const { searchText } = await import('./workspace-search.ts');
        const anyCase = cases.case_sensitive === undefined ? cases.case_insensitive : !cases.case_sensitive;
        const query = { pattern, glob: globUnder(path, glob), anyCase, context: { before, after } };
        const found = await searchText(paths, query, maxChars(), signal);
        if (!found.ok) return found;
        return ok({ text: found.value.text, summary: plural(found.value.count, 'match', 'matches') });
      },
    }),
  ];
}

export function readTools(context: ToolContext): Tool[] {
  return [readFile(context), listDir(context), ...searchTools(context)];
}

/** The files that a task names, for a run that has no round in which to read them. */
export function namedFiles(context: ToolContext, task: string): string[] {
  const pages: string[] = [];
  for (const name of new Set(task.slice(0, 10_000).match(/[\w@./-]+\.\w+/g))) {
    const place = context.paths.resolve(name, 'read');
    if (!place.ok || pages.length === MAX_NAMED_FILES) continue;
    const page = context.workspace.page(place.value, { maxChars: context.maxResultChars() / 2 });
    if (!page.ok) continue;
    markSeen(context, place.value);
    pages.push(`${place.value.path}, with line numbers:\n${page.value.text}`);
  }
  return pages;
}
