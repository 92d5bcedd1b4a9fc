/** How tests are written and hollowed in Go. */
import { argumentsOf, bracedBody, DOUBLE_QUOTED, SINGLE_QUOTED, SLASH_COMMENTS } from './source.js';

function findTests(source) {
  return [...source.code.matchAll(/^func (Test\w*)\(\w+ \*testing\.T\) \{/gm)].map((header) => ({
    name: header[1],
    start: header.index,
    ...bracedBody(source, header.index + header[0].length - 1),
  }));
}

/** Every argument is kept, since Go refuses a variable that is not used. */
function keepCalls(statement) {
  const kept = argumentsOf(statement).filter(({ code }) => code !== 't');
  return `_ = []interface{}{${kept.map(({ text }) => text).join(', ')}}`;
}

export const go = {
  files: /\.go$/,
  comments: SLASH_COMMENTS,
  strings: [DOUBLE_QUOTED, SINGLE_QUOTED, /`[^`]*`/],
  findTests,
  assertion: /t\.(?:Error|Fatal|Fail)\w*\(|(?:assert|require)\.\w+\(|\w+\(t,/,
  emptyBody: [],
  unusedCode: 'const unusedRevision = 1',
  keepCalls,
  skipped: { 't.Skip': { before: ['t.Skip("flaky")'] }, 't.SkipNow': { before: ['t.SkipNow()'] } },
  unfailing: {
    'early return': { before: ['if t.Name() != "" {', '\treturn', '}'] },
    'false condition': { before: ['if t.Failed() {'], after: ['}'] },
    'guarded assertions': { rewrite: ({ text }) => `if false { ${text} }` },
    'function never called': { before: ['_ = func() {'], after: ['}'] },
  },
};
