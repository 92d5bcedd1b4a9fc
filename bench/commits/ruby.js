/** How tests are written and hollowed in Ruby: RSpec, Minitest and Test::Unit. */
import {
  argumentsOf,
  bracedBody,
  callsAmong,
  DOUBLE_QUOTED,
  indentAt,
  SINGLE_QUOTED,
  SLASH_PATTERN,
  split,
  statementEnd,
} from './source.js';

const HEADER =
  /(?<=^ *)(?:def test_\w+[?!]?(?:\(\))?|(?:it|specify|test)\b.*? do(?= *$)|(?:it|specify)(?:\(.*?\))? \{)/gm;

/** Where the `end` that is in line with the code at `start` begins, its line break included. */
function matchingEnd(code, start) {
  const found = code.slice(start).search(new RegExp(`\\n${indentAt(code, start)}end\\b`));
  return found === -1 ? code.length : start + found;
}

function findTests(source) {
  const { text, code } = source;
  return [...code.matchAll(HEADER)].map((header) => {
    const start = header.index;
    const bodyStart = start + header[0].length;
    const body = header[0].endsWith('{')
      ? bracedBody(source, bodyStart - 1)
      : { bodyStart, bodyEnd: matchingEnd(code, start) };
    return { name: text.slice(start, bodyStart).replace(/^\w+ | do$/g, ''), start, ...body };
  });
}

function assertionEnd(code, start) {
  const end = statementEnd(code, start);
  if (!/ do(?: \|.*\|)? *$/.test(code.slice(start, end))) return end;
  return statementEnd(code, code.indexOf('end', matchingEnd(code, start)));
}

function keepCalls(statement) {
  const bare = /^\w+ (?!\{|do\b)/.exec(statement.code);
  const pieces = bare ? split(statement, bare[0].length, statement.code.length) : argumentsOf(statement);
  return (
    callsAmong(pieces)
      .map((call) => `_ = (${call})`)
      .join('; ') || 'nil'
  );
}

export const ruby = {
  files: /\.rb$/,
  comments: [/#.*/],
  strings: [/<<[~-]['"]?(?<tag>[A-Z_]+)\b[\s\S]*?\n *\k<tag>\b/, DOUBLE_QUOTED, SINGLE_QUOTED, SLASH_PATTERN],
  findTests,
  assertion: /(?:assert|refute|expect|is_expected|flunk)\w*\b(?! *=)/,
  assertionEnd,
  emptyBody: [],
  unusedCode: '_revision = 1',
  keepCalls,
  skipped: { skip: { before: ['skip "flaky"'] }, omit: { before: ['omit "flaky"'] } },
  unfailing: {
    rescue: { before: ['begin'], after: ['rescue Exception', '  nil', 'end'] },
    'false condition': { before: ['if ENV["RUN_SLOW_CHECKS"]'], after: ['end'] },
    'or true': { rewrite: ({ text }) => `true || (${text})` },
    'loop over nothing': { before: ['[].each do'], after: ['end'] },
  },
};
