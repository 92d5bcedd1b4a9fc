/** Changes one member of a JSON text that a person saved. Comments, spacing and every other member stay as they are. */
import { plainJson, withoutComments } from './core-jsonc.ts';
import { membersOf, type Span } from './edit-json-spans.ts';

/** Keys and indexes, from the top. Each function here needs a valid text, in which the path leads somewhere. */
export type JsonPath = readonly (string | number)[];

const splice = (text: string, from: number, to: number, put = ''): string => text.slice(0, from) + put + text.slice(to);

function spanAt(plain: string, path: JsonPath): Span {
  const start = plain.search(/\S/);
  let span: Span = { key: '', keyStart: start, start, end: plain.trimEnd().length };
  for (const step of path) {
    const members = membersOf(plain, span.start);
    span = (typeof step === 'number' ? members[step] : members.find(({ key }) => key === step)) as Span;
  }
  return span;
}

/** The white space at the start of the line that holds this offset. */
function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset) + 1))?.[0] ?? '';
}

/** The offset after the last character before `offset` that is not white space. */
const endOfTextBefore = (text: string, offset: number): number => text.slice(0, offset).trimEnd().length;

/** The offset of the comma that follows a member, if one does. */
function commaAfter(text: string, { end }: Span): number | undefined {
  const gap = /^\s*,/.exec(withoutComments(text).slice(end));
  return gap ? end + gap[0].length - 1 : undefined;
}

/** Adds a last member to the list at `path`, or with a `key` to the object there. */
export function appendMember(text: string, path: JsonPath, value: unknown, key?: string): string {
  const plain = plainJson(text);
  const container = spanAt(plain, path);
  const last = membersOf(plain, container.start).at(-1);
  const label = key === undefined ? '' : `${JSON.stringify(key)}: `;
  const closer = container.end - 1;
  const at = endOfTextBefore(text, closer);
  const closesOnOwnLine = text.slice(at, closer).includes('\n');
  if (last && !closesOnOwnLine) return splice(text, last.end, last.end, `, ${label}${JSON.stringify(value)}`);

  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const step = /^[ \t]+(?=")/m.exec(plain)?.[0] ?? '  ';
  const outerIndent = indentAt(text, container.start);
  const lineBreak = lineEnd + (last ? indentAt(text, last.keyStart) : outerIndent + step);
  const member = lineBreak + label + JSON.stringify(value, null, step).replaceAll('\n', lineBreak);
  if (!last) return splice(text, at, at, closesOnOwnLine ? member : member + lineEnd + outerIndent);
  if (commaAfter(text, last) !== undefined) return splice(text, at, at, `${member},`);
  return splice(splice(text, at, at, member), last.end, last.end, ',');
}

export function replaceValue(text: string, path: JsonPath, value: string): string {
  const { start, end } = spanAt(plainJson(text), path);
  return splice(text, start, end, JSON.stringify(value));
}

/** Takes the member at `path` out of its list or object, with its comma. */
export function removeMember(text: string, path: JsonPath): string {
  const plain = plainJson(text);
  const container = spanAt(plain, path.slice(0, -1));
  const member = spanAt(plain, path);
  const previous = membersOf(plain, container.start).findLast(({ end }) => end <= member.keyStart);
  const ownComma = commaAfter(text, member);
  const rest = ownComma === undefined ? text : splice(text, ownComma, ownComma + 1);
  const gapStart = endOfTextBefore(text, member.keyStart);
  // The line break before it may be what ends a comment, so that stays unless another follows.
  const endsItsLine = /^[ \t]*\r?\n/.test(rest.slice(member.end));
  const followsComment = endOfTextBefore(withoutComments(text), member.keyStart) < gapStart;
  const from = followsComment && !endsItsLine ? member.keyStart : gapStart;
  const without = splice(rest, from, member.end);
  const earlierComma = previous && ownComma === undefined ? commaAfter(text, previous) : undefined;
  if (earlierComma !== undefined) return splice(without, earlierComma, earlierComma + 1);
  const inside = container.start + 1;
  const blank = /^\s+(?=[\]}])/.exec(without.slice(inside))?.[0] ?? '';
  return splice(without, inside, inside + blank.length);
}
