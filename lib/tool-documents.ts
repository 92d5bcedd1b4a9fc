/** `read_document`, `read_table` and `make_document`. What they do is loaded on first use. */
import type { Result } from './core-result.ts';
import { integer, oneOf, optional, text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';
import { type MediaContext, reaches } from './media-context.ts';
import type { Reading } from './media-document-open.ts';
import { findBrowser } from './page-find.ts';
import { about, pathField, type ToolContext } from './tool-context.ts';
import { MEDIA_GROUP } from './tool-media.ts';
import { PAGE_GROUP } from './tool-page.ts';
import { missingFile } from './tool-read.ts';
import type { Place } from './workspace-path.ts';

function makeTool(mediaContext: MediaContext): Tool {
  return defineTool({
    name: 'make_document',
    description: 'Turn an HTML file into a PDF, PNG or PPTX. @page sets the size; each <section> is a slide.',
    group: PAGE_GROUP,
    effect: 'write',
    fields: { path: pathField(), format: oneOf('pdf', 'png', 'pptx'), out: optional(text()) },
    title: ({ path, format }) => `make a ${format} of ${path}`,
    run: async ({ path, format, out }) =>
      (await import('./media-document-make.ts')).makeDocument(mediaContext, path, format, out),
  });
}

export function documentTools(context: ToolContext, mediaContext: MediaContext): Tool[] {
  function load(place: Place): Result<Buffer> {
    const bytes = context.workspace.read(place);
    if (bytes.ok) return bytes;
    return bytes.kind === 'missing' ? missingFile(context, place) : about(place, bytes);
  }
  async function read(path: string, reading: Omit<Reading, 'room'>) {
    const place = context.paths.resolve(path, 'read');
    if (!place.ok) return place;
    const { readDocument } = await import('./media-document.ts');
    return readDocument(mediaContext, place.value, () => load(place.value), {
      ...reading,
      room: context.maxResultChars(),
    });
  }
  const fields = { path: pathField(), page: optional(integer(1)), offset: optional(integer(0)) };
  const prints =
    (!mediaContext.noCommands && findBrowser(mediaContext.env)) || reaches(mediaContext, ['MODAL_PRESS_URL']);
  return [
    ...(prints ? [makeTool(mediaContext)] : []),
    defineTool({
      name: 'read_document',
      description: 'Read a PDF, DOCX, XLSX, PPTX or scan as text, from a page, sheet or slide on.',
      group: MEDIA_GROUP,
      effect: 'read',
      fields,
      title: ({ path }) => `read ${path}`,
      run: ({ path, ...rest }) => read(path, { ...rest, tables: false }),
    }),
    defineTool({
      name: 'read_table',
      description: 'Read only the tables of such a document, or a CSV.',
      group: MEDIA_GROUP,
      effect: 'read',
      fields: {
        ...fields,
        delimiter: optional(oneOf('comma', 'semicolon', 'tab', 'pipe')),
        encoding: optional(text()),
      },
      title: ({ path }) => `read the tables of ${path}`,
      run: ({ path, ...rest }) => read(path, { ...rest, tables: true }),
    }),
  ];
}
