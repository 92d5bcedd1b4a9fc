/** The bytes for a file written whole, in the BOM, encoding and line ends that it already has. */
import { fail, ok, type Result } from './core-result.ts';
import { checkComplete } from './edit-placeholder.ts';
import { applySplices, checkWellFormed, lineAt, openSource } from './edit-source.ts';
import { lineEdit, splicesFor } from './edit-splice.ts';
import { isBinary } from './edit-text.ts';

export function rewriteText(file: Buffer | null, text: string): Result<Buffer, 'placeholder' | 'encoding'> {
  const formed = checkWellFormed(text);
  if (!formed.ok) return formed;
  if (!file) return ok(Buffer.from(text));
  if (isBinary(file)) {
    return fail('encoding', 'it is a binary file, which text would destroy. To replace it, delete it first.');
  }
  const source = openSource(file);
  const wanted = source.bom.length > 0 ? text.replace(/^\ufeff/, '') : text;
  const edit = lineEdit(source.text, wanted);
  const complete = checkComplete(edit.oldLines, edit.newLines);
  if (!complete.ok) return complete;

  const whole = { start: 0, end: source.text.length };
  const unknown = source.encoding === 'unknown';
  // A file with no line end has no convention to keep.
  const asTyped = source.starts.length === 1 && !unknown;
  const splices = asTyped ? [{ ...whole, text: wanted }] : splicesFor(source, { ...whole, how: 'line-ends' }, edit);
  for (const { start, end } of unknown ? splices : []) {
    const lost = source.text.slice(start, end).indexOf('\ufffd');
    if (lost < 0) continue;
    return fail(
      'encoding',
      `line ${lineAt(source, start + lost)} has bytes that are not valid UTF-8 (shown as \ufffd), which this text ` +
        'would destroy. Use edit_file on the parts that change, or delete the file first to replace it with UTF-8.',
    );
  }
  return applySplices(source, splices);
}
