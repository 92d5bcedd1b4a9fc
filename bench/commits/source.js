/** Reads source text just well enough to find brackets, blocks and statements, in any language. */

const OPENERS = '([{';
const CLOSERS = ')]}';

export const DOUBLE_QUOTED = /"(?:\\[\s\S]|[^"\\])*"/;
export const SINGLE_QUOTED = /'(?:\\[\s\S]|[^'\\])*'/;
export const SLASH_COMMENTS = [/\/\/.*/, /\/\*[\s\S]*?\*\//];
/** A slash opens a pattern only where a value is due. */
export const SLASH_PATTERN = /(?<=[(,=:[!&|?{;~] *)\/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\[\n])+\//;

/**
 * The text at the same length, with comments as spaces and strings as quote marks. A line break inside a string goes
 * too, so every line of the mask is a line of code.
 */
export function mask(text, { comments, strings }) {
  const anyOf = (patterns) => patterns.map((pattern) => pattern.source).join('|');
  const hidden = new RegExp(`(?<comment>${anyOf(comments)})|${anyOf(strings)}`, 'g');
  return text.replace(hidden, (found, ...rest) =>
    rest.at(-1).comment ? found.replace(/[^\n]/g, ' ') : '"'.repeat(found.length),
  );
}

/** The first place from `start`, outside any bracket opened since, that closes a bracket or that `isEnd` accepts. */
function scan(code, start, isEnd) {
  let depth = 0;
  for (let at = start; at < code.length; at++) {
    if (depth === 0 && (CLOSERS.includes(code[at]) || isEnd(at))) return at;
    if (OPENERS.includes(code[at])) depth++;
    if (CLOSERS.includes(code[at])) depth--;
  }
  return code.length;
}

export const closingBracket = (code, open) => scan(code, open + 1, () => false);
export const lineStart = (code, at) => code.lastIndexOf('\n', at - 1) + 1;
export const indentAt = (code, at) => /^[ \t]*/.exec(code.slice(lineStart(code, at)))[0];

/** Where the statement at `start` ends, before its semicolon or line break. */
export function statementEnd(code, start) {
  const goesOn = (at) => /[,.\\=+&|] *$/.test(code.slice(start, at)) || /^\s*\./.test(code.slice(at));
  return scan(code, start, (at) => code[at] === ';' || (code[at] === '\n' && !goesOn(at)));
}

/** The pieces between `start` and `end`, cut at each separator that is outside brackets. */
export function split({ text, code }, start, end, separator = /^,/) {
  const pieces = [];
  const bounded = code.slice(0, end);
  const separatorAt = (at) => separator.exec(bounded.slice(at, at + 12))?.[0];
  for (let from = start; from < end; ) {
    const to = scan(bounded, from, separatorAt);
    const first = from + bounded.slice(from, to).search(/\S|$/);
    const last = from + bounded.slice(from, to).trimEnd().length;
    if (first < last) pieces.push({ text: text.slice(first, last), code: code.slice(first, last) });
    from = to + (separatorAt(to)?.length ?? 1);
  }
  return pieces;
}

/** The arguments in a statement's first round brackets. */
export function argumentsOf(statement) {
  const open = statement.code.indexOf('(');
  return open === -1 ? [] : split(statement, open + 1, closingBracket(statement.code, open));
}

/** The text of those pieces that call something there and then, which a function passed as a value does not. */
export function callsAmong(pieces) {
  const isFunction = (code) => /^(?:async|function|fn|lambda|proc)\b|^(?:\([^)]*\)|\w+) *=>|^\||^->/.test(code);
  return pieces.filter(({ code }) => /\w[(.]/.test(code) && !isFunction(code)).map(({ text }) => text);
}

/** The end of the last line after `headerEnd` that is indented deeper than `indent`, brackets allowed for. */
export function indentedBlockEnd(code, headerEnd, indent) {
  const isOutside = (at) => {
    const nextIndent = code[at] === '\n' ? /^([ \t]*)\S/.exec(code.slice(at + 1))?.[1] : undefined;
    return nextIndent !== undefined && nextIndent.length <= indent.length;
  };
  return code.slice(0, scan(code, headerEnd, isOutside)).trimEnd().length;
}

/** The body between the brace at `open` and its partner, less the space at its end. */
export function bracedBody({ text, code }, open) {
  const inside = text.slice(open + 1, closingBracket(code, open));
  return { bodyStart: open + 1, bodyEnd: open + 1 + inside.trimEnd().length };
}

/** Applies edits of the form { start, end, text } that do not overlap. */
export function applyEdits(text, edits) {
  const lastFirst = edits.toSorted((a, b) => b.start - a.start);
  return lastFirst.reduce((result, edit) => result.slice(0, edit.start) + edit.text + result.slice(edit.end), text);
}
