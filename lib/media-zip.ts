/** Reads and writes the ZIP container of Office files, in memory. */
import { gzipSync, inflateRawSync } from 'node:zlib';
import { errorCode } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { damaged, encrypted, Unreadable } from './media-document-types.ts';

export type Unzip = (name: string) => Buffer | undefined;

const MAX_UNPACKED = 200_000_000;
const [LOCAL, CENTRAL, END] = [0x04034b50, 0x02014b50, 0x06054b50];
const IN_ZIP64 = 0xffffffff;

/** Where each entry's central record is. Only those can be trusted: a streamed entry's own header has no sizes. */
function directory(zip: Buffer): Map<string, number> {
  const end = zip.lastIndexOf('PK\x05\x06', -22, 'latin1');
  if (end < 0) throw damaged('its end is missing');
  let at = zip.readUInt32LE(end + 16);
  if (at === IN_ZIP64) at = Number(zip.readBigUInt64LE(Number(zip.readBigUInt64LE(end - 12)) + 48));
  const records = new Map<string, number>();
  while (zip.readUInt32LE(at) === CENTRAL) {
    const nameEnd = at + 46 + zip.readUInt16LE(at + 28);
    const name = zip.toString('utf8', at + 46, nameEnd);
    records.set(name.replaceAll('\\', '/').toLowerCase(), at);
    at = nameEnd + zip.readUInt16LE(at + 30) + zip.readUInt16LE(at + 32);
  }
  return records;
}

function locate(zip: Buffer, record: number): { size: number; packed: Buffer } {
  let extra = record + 46 + zip.readUInt16LE(record + 28);
  const fields = [24, 20, 42].map((offset) => zip.readUInt32LE(record + offset));
  while (fields.includes(IN_ZIP64) && zip.readUInt16LE(extra) !== 1) extra += 4 + zip.readUInt16LE(extra + 2);
  let wide = 0;
  const [size = 0, length = 0, header = 0] = fields.map((value) =>
    value === IN_ZIP64 ? Number(zip.readBigUInt64LE(extra + 4 + 8 * wide++)) : value,
  );
  const start = header + 30 + zip.readUInt16LE(header + 26) + zip.readUInt16LE(header + 28);
  return { size, packed: zip.subarray(start, start + length) };
}

/** Node 20.12 has no `crc32`, but gzip ends with one. */
const checksum = (bytes: Buffer): Buffer => gzipSync(bytes, { level: 0 }).subarray(-8, -4);

function intact<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw errorCode(error) ? damaged('it cannot be unpacked') : error;
  }
}

/** The cap covers all that is read, so neither false sizes nor many entries over the same bytes get round it. */
export function openZip(zip: Buffer): Unzip {
  const records = intact(() => directory(zip));
  let left = MAX_UNPACKED;
  return (name) =>
    intact(() => {
      const record = records.get(name.toLowerCase());
      if (record === undefined) return undefined;
      if (zip.readUInt16LE(record + 8) & 1) throw encrypted();
      const { size, packed } = locate(zip, record);
      left -= Math.max(size, packed.length);
      if (left < 0)
        throw new Unreadable('too-large', `unpacks to over the limit of ${formatBytes(MAX_UNPACKED)}. Split it up.`);
      const bytes = zip.readUInt16LE(record + 10) ? inflateRawSync(packed, { maxOutputLength: size + 1 }) : packed;
      if (!checksum(bytes).equals(zip.subarray(record + 16, record + 20))) throw damaged(`${name} fails its checksum`);
      return bytes;
    });
}

function words(...values: number[]): Buffer {
  const bytes = Buffer.alloc(values.length * 4);
  for (const [index, value] of values.entries()) bytes.writeUInt32LE(value, index * 4);
  return bytes;
}

/** Names are ASCII. Every entry is dated 1980, so that the same input gives the same bytes. */
export function writeZip(files: Record<string, string | Buffer>): Buffer {
  const [entries, records]: [Buffer[], Buffer[]] = [[], []];
  let at = 0;
  for (const [path, content] of Object.entries(files)) {
    const [name, gzip] = [Buffer.from(path), gzipSync(content)];
    const packed = gzip.subarray(10, -8);
    // Version 2.0, no flags, deflated, the date; then the checksum and the lengths.
    const sizes = words(gzip.readUInt32LE(gzip.length - 8), packed.length, Buffer.byteLength(content), name.length);
    const head = Buffer.concat([Buffer.from([20, 0, 0, 0, 8, 0, 0, 0, 33, 0]), sizes]);
    entries.push(words(LOCAL), head, name, packed);
    records.push(words(CENTRAL), Buffer.from([20, 0]), head, Buffer.alloc(10), words(at), name);
    at += 30 + name.length + packed.length;
  }
  const central = Buffer.concat(records);
  const end = words(END, 0, Object.keys(files).length * 0x10001, central.length, at);
  return Buffer.concat([...entries, central, end, Buffer.alloc(2)]);
}
