/** Builds small documents by hand, and reads them as the tools do. */
import assert from 'node:assert/strict';
import { readDocument } from '../../lib/media-document.ts';
import { writeZip } from '../../lib/media-zip.ts';

/** Reads bytes that are in no file, so nothing is kept for a later call. */
export function read(path, bytes, options = {}) {
  const context = { env: {}, scope: { once: (make) => make() }, workspace: { state: () => undefined } };
  const load = () => ({ ok: true, value: Buffer.from(bytes) });
  return readDocument(context, { path, absolute: `/${path}` }, load, { tables: false, room: 50_000, ...options });
}

/** Without the first and the last line, which frame every result. */
export async function linesOf(...args) {
  const result = await read(...args);
  assert.ok(result.ok, result.message);
  return result.value.text.split('\n').slice(1, -1);
}

/** A link's id and its type are both the key. */
function links(targets) {
  const each = Object.entries(targets).map(
    ([type, to]) => `<Relationship Id="${type}" Type="x/${type}" Target="${to}"/>`,
  );
  return `<Relationships>${each.join('')}</Relationships>`;
}

/** Every part is named after its type, and can reach every other by that name. */
export function office(main, parts = {}) {
  const targets = Object.fromEntries(Object.keys(parts).map((type) => [type, `${type}.xml`]));
  const list = links({ ...targets, hyperlink: 'https://example.org/terms' });
  const files = { '_rels/.rels': links({ officeDocument: '/main.xml' }), '_rels/main.xml.rels': list };
  for (const [type, xml] of Object.entries(parts)) {
    files[`${type}.xml`] = xml;
    files[`_rels/${type}.xml.rels`] = list;
  }
  return writeZip({ ...files, 'main.xml': main });
}

export function workbook(sheet, parts = {}, settings = '') {
  const book = `<workbook><sheets><sheet name="S" r:id="worksheet"/></sheets>${settings}</workbook>`;
  return office(book, { worksheet: `<worksheet>${sheet}</worksheet>`, ...parts });
}

/** One page with the given drawing commands. `/H` is Helvetica. */
export function pdf(content) {
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    '<</Type/Pages/Kids[3 0 R]/Count 1>>',
    '<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</H 5 0 R>>>>>>',
    `<</Length ${content.length}>>stream\n${content}\nendstream`,
    '<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>',
  ];
  // Poppler finds the objects without a table of them.
  const body = objects.map((object, index) => `${index + 1} 0 obj\n${object}\nendobj\n`).join('');
  return `%PDF-1.4\n${body}trailer\n<</Root 1 0 R>>\n%%EOF\n`;
}
