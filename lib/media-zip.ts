/** Reads and writes the ZIP container of Office files, in memory. */
import { createGunzip, gunzipSync, gzipSync } from 'node:zlib';
import { errorCode } from './core-result.ts';
import { formatBytes } from './core-text.ts';
import { damaged, encrypted, Unreadable } from './media-document-types.ts';

/** Entries are named in any letter case. Reading one that is missing or fails its checksum throws. */
export interface Archive {
  has(name: string): boolean;
  read(name: string): Buffer;
  /** For an entry that is too large to hold. */
  stream(name: string): AsyncIterable<Buffer>;
}

interface Entry {
  size: number;
  packed: Buffer;
  checksum: number;
  isStored: boolean;
}

/** How many bytes an archive may unpack to, for each way to read it. */
const MAX_UNPACKED = { read: 200_000_000, stream: 1_000_000_000 };
const STREAM_CHUNK_BYTES = 32_768;
/** The header before an entry's data: its signature, the offsets of its fields, and its length up to the name. */
const LOCAL = { signature: 0x04034b50, nameLength: 26, extraLength: 28, fixedLength: 30 };
/** The same for an entry's record in the directory. */
const CENTRAL = {
  signature: 0x02014b50,
  flags: 8,
  method: 10,
  checksum: 16,
  packedSize: 20,
  size: 24,
  nameLength: 28,
  extraLength: 30,
  commentLength: 32,
  localStart: 42,
  fixedLength: 46,
};
/** The record that ends the archive. */
const END = { signature: 0x06054b50, directoryStart: 16, fixedLength: 22 };
/** A field that holds `marker` has its real value elsewhere, in 64 bits. */
const ZIP64 = { marker: 0xffffffff, extraId: 1, pointerBeforeEnd: 12, directoryStart: 48 };
const ENCRYPTED_FLAG = 1;
const DEFLATED = 8;
/** ZIP 2.0. */
const VERSION = 20;
/** 1 January 1980, the first day that the format has. */
const FIRST_DATE = 33;
/** gzip is a header, the deflated bytes, and a trailer that starts with their CRC-32. */
const GZIP = { headerLength: 10, trailerLength: 8 };
const GZIP_HEADER = Buffer.from('1f8b08000000000000ff', 'hex');

function littleEndian(bytesEach: number, values: number[]): Buffer {
  const bytes = Buffer.alloc(values.length * bytesEach);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * bytesEach, bytesEach);
  return bytes;
}

const uint16 = (...values: number[]): Buffer => littleEndian(2, values);
const uint32 = (...values: number[]): Buffer => littleEndian(4, values);
const readUInt64 = (zip: Buffer, offset: number): number => Number(zip.readBigUInt64LE(offset));

/** Node 20.12 has no `crc32`, but gzip ends with one. */
const checksumIn = (gzip: Buffer): number => gzip.readUInt32LE(gzip.length - GZIP.trailerLength);

function directoryStart(zip: Buffer): number {
  const end = zip.lastIndexOf(uint32(END.signature), -END.fixedLength);
  if (end < 0) throw damaged('its end is missing');
  const start = zip.readUInt32LE(end + END.directoryStart);
  if (start !== ZIP64.marker) return start;
  const wideEnd = readUInt64(zip, end - ZIP64.pointerBeforeEnd);
  return readUInt64(zip, wideEnd + ZIP64.directoryStart);
}

/** Where each entry's central record is. Only those can be trusted: a streamed entry's own header has no sizes. */
function readDirectory(zip: Buffer): Map<string, number> {
  const records = new Map<string, number>();
  let record = directoryStart(zip);
  while (zip.readUInt32LE(record) === CENTRAL.signature) {
    const nameStart = record + CENTRAL.fixedLength;
    const nameEnd = nameStart + zip.readUInt16LE(record + CENTRAL.nameLength);
    const name = zip.toString('utf8', nameStart, nameEnd);
    records.set(name.replaceAll('\\', '/').toLowerCase(), record);
    record =
      nameEnd + zip.readUInt16LE(record + CENTRAL.extraLength) + zip.readUInt16LE(record + CENTRAL.commentLength);
  }
  return records;
}

/** Where a record's 64-bit values start. Each extra field is an id, a length and that many bytes. */
function wideValuesStart(zip: Buffer, record: number): number {
  let extra = record + CENTRAL.fixedLength + zip.readUInt16LE(record + CENTRAL.nameLength);
  while (zip.readUInt16LE(extra) !== ZIP64.extraId) extra += 4 + zip.readUInt16LE(extra + 2);
  return extra + 4;
}

function readEntry(zip: Buffer, record: number): Entry {
  if (zip.readUInt16LE(record + CENTRAL.flags) & ENCRYPTED_FLAG) throw encrypted();
  let wideCount = 0;
  // The 64-bit values are stored in the order in which they are asked for below.
  const readField = (offset: number): number => {
    const value = zip.readUInt32LE(record + offset);
    if (value !== ZIP64.marker) return value;
    const wide = readUInt64(zip, wideValuesStart(zip, record) + 8 * wideCount);
    wideCount++;
    return wide;
  };
  const size = readField(CENTRAL.size);
  const packedSize = readField(CENTRAL.packedSize);
  const local = readField(CENTRAL.localStart);
  const nameLength = zip.readUInt16LE(local + LOCAL.nameLength);
  const extraLength = zip.readUInt16LE(local + LOCAL.extraLength);
  const start = local + LOCAL.fixedLength + nameLength + extraLength;
  return {
    size,
    packed: zip.subarray(start, start + packedSize),
    checksum: zip.readUInt32LE(record + CENTRAL.checksum),
    isStored: zip.readUInt16LE(record + CENTRAL.method) === 0,
  };
}

/** The entry as the pieces of a gzip file, so that zlib checks its size and checksum while it unpacks. */
function asGzip({ size, packed, checksum, isStored }: Entry): Buffer[] {
  const deflated = isStored ? gzipSync(packed, { level: 0 }).subarray(GZIP.headerLength, -GZIP.trailerLength) : packed;
  return [GZIP_HEADER, deflated, uint32(checksum, size)];
}

/** An error from Node, for a read past the end or for data that does not inflate, means a damaged file. */
const asDamage = (error: unknown): unknown => (errorCode(error) ? damaged('it cannot be unpacked') : error);

function orDamaged<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw asDamage(error);
  }
}

async function* unpackInChunks(entry: Entry): AsyncIterable<Buffer> {
  const gunzip = createGunzip({ chunkSize: STREAM_CHUNK_BYTES });
  for (const piece of asGzip(entry)) gunzip.write(piece);
  gunzip.end();
  let size = 0;
  try {
    for await (const chunk of gunzip) {
      size += chunk.length;
      if (size > entry.size) throw damaged('a part is longer than it says');
      yield chunk;
    }
  } catch (error) {
    throw asDamage(error);
  }
}

/** The caps cover all that is read, so neither false sizes nor many entries over the same bytes get round them. */
export function openZip(zip: Buffer): Archive {
  const records = orDamaged(() => readDirectory(zip));
  const unpacked = { read: 0, stream: 0 };
  function admit(name: string, way: keyof typeof MAX_UNPACKED): Entry {
    const record = records.get(name.toLowerCase());
    if (record === undefined) throw damaged(`its part ${name} is missing`);
    const entry = orDamaged(() => readEntry(zip, record));
    unpacked[way] += Math.max(entry.size, entry.packed.length);
    if (unpacked[way] <= MAX_UNPACKED[way]) return entry;
    throw new Unreadable('too-large', `unpacks to over the limit of ${formatBytes(MAX_UNPACKED[way])}. Split it up.`);
  }
  return {
    has: (name) => records.has(name.toLowerCase()),
    read(name) {
      const entry = admit(name, 'read');
      return orDamaged(() => gunzipSync(Buffer.concat(asGzip(entry)), { maxOutputLength: entry.size + 1 }));
    },
    stream: (name) => unpackInChunks(admit(name, 'stream')),
  };
}

/** Names are ASCII. Every entry is dated 1980, so that the same input gives the same bytes. */
export function writeZip(files: Record<string, string | Buffer>): Buffer {
  const entries: Buffer[] = [];
  const records: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of Object.entries(files)) {
    const name = Buffer.from(path);
    const gzip = gzipSync(content);
    const packed = gzip.subarray(GZIP.headerLength, -GZIP.trailerLength);
    // The zeros are the flags, the time of day and the length of the extra fields.
    const sharedFields = Buffer.concat([
      uint16(VERSION, 0, DEFLATED, 0, FIRST_DATE),
      uint32(checksumIn(gzip), packed.length, Buffer.byteLength(content)),
      uint16(name.length, 0),
    ]);
    entries.push(uint32(LOCAL.signature), sharedFields, name, packed);
    const noCommentOrAttributes = Buffer.alloc(CENTRAL.localStart - CENTRAL.commentLength);
    records.push(uint32(CENTRAL.signature), uint16(VERSION), sharedFields, noCommentOrAttributes, uint32(offset), name);
    offset += LOCAL.fixedLength + name.length + packed.length;
  }
  const directory = Buffer.concat(records);
  const count = Object.keys(files).length;
  // The zeros are two disk numbers and the length of a comment.
  const end = [uint32(END.signature), uint16(0, 0, count, count), uint32(directory.length, offset), uint16(0)];
  return Buffer.concat([...entries, directory, ...end]);
}
