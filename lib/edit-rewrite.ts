/** The bytes for a file written whole, in the BOM, encoding and line ends that it already has. */

import { fail, ok, type Result } from './core-result.ts';
import { checkMostKept } from './edit-abridged.ts';
import { checkComplete } from './edit-placeholder.ts';
import { applySplices, checkWellFormed, lineAt, openSource, type Source, type Splice } from './edit-source.ts';
import { lineEdit, splicesFor } from './edit-splice.ts';
import { isBinary } from './edit-text.ts';

/** `file` is `null` where there is none yet. */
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
  const kept = checkMostKept(edit.oldLines, edit.newLines, 'file');
  if (!kept.ok) return { ...kept, message: `${kept.message} If they are meant to go, delete the file first.` };

  const whole = { start: 0, end: source.text.length };
  // A file with no line end has no convention to keep.
  if (source.starts.length === 1 && source.encoding !== 'unknown')
    return applySplices(source, [{ ...whole, text: wanted }]);
  const splices = splicesFor(source, { ...whole, how: 'line-ends' }, edit);
  const lostAt = firstUndecodedByte(source, splices);
  if (lostAt === undefined) return applySplices(source, splices);
  return fail(
    'encoding',
    `line ${lineAt(source, lostAt)} has bytes that are not valid UTF-8 (shown as \ufffd), which this text ` +
      'would destroy. Use edit_file on the parts that change, or delete the file first to replace it with UTF-8.',
  );
}

/** The offset in the text of the first byte that did not decode and that a splice would replace. */
function firstUndecodedByte(source: Source, splices: readonly Splice[]): number | undefined {
  if (source.encoding !== 'unknown') return undefined;
  for (const { start, end } of splices) {
    const at = source.text.slice(start, end).indexOf('\ufffd');
    if (at >= 0) return start + at;
  }
}
