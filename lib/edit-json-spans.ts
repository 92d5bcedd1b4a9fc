/** Finds where the values of a JSON text stand, for edits that leave every other byte alone. */

/** Where a value stands in the text, and under which key if it is in an object. */
export interface Span {
  key: string;
  /** Where its key starts; in a list, the same as `start`. */
  keyStart: number;
  start: number;
  end: number;
}

/** The offset after the string that opens at `start`. A regex would run out of stack on a large picture. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** The values directly in the list or the object that opens at `start`. The text is valid JSON. */
export function membersOf(text: string, start: number): Span[] {
  const members: Span[] = [];
  const token = /[[\]{}",:]|[^\s[\]{}",:]+/g;
  token.lastIndex = start + 1;
  let member: Span | undefined;
  let key = '';
  let keyStart: number | undefined;
  for (let depth = 0; ; ) {
    const { 0: found, index } = token.exec(text) as RegExpExecArray;
    if (found === '"') token.lastIndex = endOfString(text, index);
    if (depth === 0 && ',]}'.includes(found)) {
      if (member) members.push(member);
      if (found !== ',') return members;
      member = undefined;
    } else if (depth === 0 && found === ':') {
      key = JSON.parse(text.slice(member?.start, member?.end));
      keyStart = member?.start;
      member = undefined;
    } else {
      if ('[{'.includes(found)) depth++;
      if (']}'.includes(found)) depth--;
      const from = member?.start ?? index;
      member = { key, keyStart: keyStart ?? from, start: from, end: token.lastIndex };
    }
  }
}
