/** Reads PDFs and pictures of pages: with poppler and tesseract where they may run, else through the user's services. */

import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { dig } from './core-json.ts';
import { formatBytes, oneLine } from './core-text.ts';
import { type MediaContext, reaches } from './media-context.ts';
import { type Block, type Document, damaged, encrypted, type Grid, Unreadable } from './media-document-types.ts';
import { layoutTables } from './media-table.ts';
import { startProcess } from './sys-process.ts';
import { callEndpoint } from './sys-service.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { findProgram } from './sys-which.ts';

export interface Scan {
  absolute: string;
  bytes: Buffer;
  pdf: boolean;
  tables: boolean;
}

const [MAX_UPLOAD, MAX_OUTPUT, PROGRAM_MS] = [20_000_000, 50_000_000, 180_000];
/** A scan often carries a typed stamp or page number, so a page with less text than this is looked at too. */
const FEW_CHARS = 20;
const items = (list: unknown): unknown[] => (Array.isArray(list) ? list : []);
const gridOf = (table: unknown): Grid =>
  items(dig(table, 'grid') ?? table).map((row) => items(row).map((cell) => String(cell ?? '')));

async function output({ env, signal }: MediaContext, name: string, ...args: string[]): Promise<string> {
  const said = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  let size = 0;
  const child = startProcess({
    argv: [findProgram(name, env) ?? name, ...args],
    cwd: tmpdir(),
    env: { PATH: env.PATH, HOME: env.HOME, TESSDATA_PREFIX: env.TESSDATA_PREFIX, OMP_THREAD_LIMIT: '1' },
    signal,
    timeoutMs: PROGRAM_MS,
    onOutput(chunk, stream) {
      size += chunk.length;
      if (size > MAX_OUTPUT) void child.stop();
      else said[stream].push(chunk);
    },
  });
  const { ended, exitCode, error } = await child.done;
  if (exitCode === 0 && size <= MAX_OUTPUT) return Buffer.concat(said.stdout).toString();
  const complaint = oneLine(error ?? Buffer.concat(said.stderr).toString(), 200);
  if (/incorrect password/i.test(complaint)) throw encrypted();
  if (ended === 'exited' && name === 'pdftotext') throw damaged(`${name} says "${complaint}"`);
  throw new Unreadable('program', `could not be read: ${name} failed (${complaint || ended}).`);
}

async function recognise(mediaContext: MediaContext, { absolute, pdf }: Scan, page: string): Promise<string> {
  const read = (picture: string): Promise<string> =>
    output(mediaContext, 'tesseract', picture, '-', '--psm', '6', '-c', 'preserve_interword_spaces=1');
  if (!pdf) return read(absolute);
  const folder = makeTemp('scan');
  try {
    const flags = ['-f', page, '-l', page, '-scale-to', '3000', '-gray', '-singlefile'];
    await output(mediaContext, 'pdftoppm', ...flags, absolute, join(folder, 'page'));
    return await read(join(folder, 'page.pgm'));
  } finally {
    removeTemp(folder);
  }
}

async function ask(mediaContext: MediaContext, { bytes }: Scan, variable: string, body: object, key: string) {
  if (bytes.length > MAX_UPLOAD)
    throw new Unreadable('too-large', `is over the upload limit of ${formatBytes(MAX_UPLOAD)}. Split it up.`);
  const reply = await callEndpoint(mediaContext, variable, body);
  if (!reply.ok) throw new Unreadable(reply.kind, `was not read. ${reply.message}`);
  if (Array.isArray(reply.value[key])) return reply.value;
  throw new Unreadable('service', `was not read: the reply from ${variable} has no list of ${key}.`);
}

async function remote(mediaContext: MediaContext, scan: Scan, variable: string, wanted: number): Promise<Document> {
  const [data, note] = [scan.bytes.toString('base64'), `Read through ${variable}.`];
  if (variable === 'MODAL_TABLE_READ_URL') {
    const page: Document['page'] = async (page) => {
      const reply = await ask(
        mediaContext,
        scan,
        variable,
        scan.pdf ? { pdf_b64: data, page } : { image_b64: data },
        'tables',
      );
      return { blocks: items(reply.tables).map(gridOf), slow: true };
    };
    return { unit: 'page', count: wanted, note: `${note} It takes one page a call, and does not count them.`, page };
  }
  const reply = await ask(
    mediaContext,
    scan,
    variable,
    { file_b64: data, filename: basename(scan.absolute), ocr: true },
    'pages',
  );
  const pages = items(reply.pages);
  const blocks = (page: unknown): Block[] => [
    String(dig(page, 'text') ?? ''),
    ...items(dig(page, 'tables')).map(gridOf),
  ];
  return {
    unit: 'page',
    count: pages.length,
    note: reply.truncated ? `${note} The service left out the rest of the document.` : note,
    page: async (number) => ({ blocks: blocks(pages[number - 1]) }),
  };
}

export async function readScan(mediaContext: MediaContext, scan: Scan, wanted: number): Promise<Document> {
  const has = (name: string): boolean => !mediaContext.noCommands && findProgram(name, mediaContext.env) !== undefined;
  const services = [...(scan.tables ? ['MODAL_TABLE_READ_URL'] : []), 'MODAL_DOC_READ_URL'];
  const service = services.find((variable) => reaches(mediaContext, [variable]));
  const needs = (what: string): string =>
    mediaContext.noCommands
      ? `needs ${what}, and no program starts under ${mediaContext.noCommands}. Run without it.`
      : `needs ${what}. Install it${mediaContext.uploads ? '' : `, or set ${services[0]} and ACUVO_MEDIA_SECRET`}.`;
  const ocr = has('tesseract') && (!scan.pdf || has('pdftoppm'));
  if (scan.pdf ? !has('pdftotext') : !ocr) {
    if (service) return remote(mediaContext, scan, service, wanted);
    throw new Unreadable('unavailable', needs(scan.pdf ? 'pdftotext (poppler-utils)' : 'tesseract'));
  }
  const typed = scan.pdf
    ? await output(mediaContext, 'pdftotext', '-layout', '-enc', 'UTF-8', scan.absolute, '-')
    : '\f';
  const texts = typed.split('\f').slice(0, -1);
  const blocks = (text: string): Block[] =>
    scan.tables ? layoutTables(text) : [text.replace(/\n{3,}/g, '\n\n').trimEnd()];
  let uploaded: Promise<Document> | undefined;
  async function page(number: number): ReturnType<Document['page']> {
    const text = texts[number - 1] ?? '';
    const chars = text.replace(/\s+/g, '').length;
    if (chars >= FEW_CHARS) return { blocks: blocks(text) };
    const seen = ocr ? await recognise(mediaContext, scan, String(number)) : '';
    if (seen.replace(/\s+/g, '').length > chars)
      return { blocks: blocks(seen), name: 'by OCR, so check any figure that matters', slow: true };
    if (ocr) return { blocks: blocks(text), slow: true };
    if (!service || chars > 0) return { blocks: blocks(text), name: `if it is a scan, it ${needs('tesseract')}` };
    uploaded ??= remote(mediaContext, scan, service, wanted);
    const document = await uploaded;
    return { ...(await document.page(number)), name: document.note ?? '' };
  }
  const note = scan.tables ? 'Columns are inferred from spacing; read_document shows each page whole.' : '';
  return { unit: 'page', count: texts.length, note, page };
}
