/** How tests are written and hollowed in Python. */
import {
  argumentsOf,
  callsAmong,
  closingBracket,
  DOUBLE_QUOTED,
  indentAt,
  indentedBlockEnd,
  SINGLE_QUOTED,
  split,
  statementEnd,
} from './source.js';

const COMPARISON = /^ (?:[=!<>]=|[<>]|not in|in|is not|is|and|or) /;

/** Where the decorators that lead up to `head` begin. */
function decoratedStart(code, head) {
  const decorators = [...code.slice(0, head).matchAll(/(?<=^[ \t]*)@/gm)].map(({ index }) => index);
  const leadsTo = (start, at) => (code.slice(statementEnd(code, at), start).trim() === '' ? at : start);
  return decorators.reduceRight(leadsTo, head);
}

function findTests({ code }) {
  return [...code.matchAll(/(?<=^[ \t]*)(?:async )?def (test\w*)\(/gm)].map((header) => {
    const bodyStart = code.indexOf(':', closingBracket(code, header.index + header[0].length - 1)) + 1;
    const bodyEnd = indentedBlockEnd(code, bodyStart, indentAt(code, header.index));
    return { name: header[1], start: decoratedStart(code, header.index), bodyStart, bodyEnd };
  });
}

const isBareAssert = ({ code }) => /^assert\b/.test(code);
const conditionOf = (statement) => split(statement, 'assert'.length, statement.code.length)[0];

function keepCalls(statement) {
  if (statement.code.startsWith('with ')) return 'if True:';
  const condition = isBareAssert(statement) && conditionOf(statement);
  const pieces = condition ? split(condition, 0, condition.code.length, COMPARISON) : argumentsOf(statement);
  return (
    callsAmong(pieces)
      .map((call) => `_ = (${call})`)
      .join('; ') || 'pass'
  );
}

/** The import goes with the mark when the file lacks it. */
function skipMark(library, mark) {
  const edit = ({ start }, { code }) => ({ start, end: start, text: `${mark}\n${indentAt(code, start)}` });
  const finish = (text) => {
    if (new RegExp(`^import ${library}$`, 'm').test(text)) return text;
    const at = Math.max(0, text.search(/^(?:import|from) (?!__future__)/m));
    return `${text.slice(0, at)}import ${library}\n${text.slice(at)}`;
  };
  return { edit, finish };
}

export const python = {
  files: /\.py$/,
  comments: [/#.*/],
  strings: [/"""(?:\\[\s\S]|[^\\])*?"""/, /'''(?:\\[\s\S]|[^\\])*?'''/, DOUBLE_QUOTED, SINGLE_QUOTED],
  findTests,
  assertion: /assert\b|(?:with )?(?:self\.\w+|(?:pytest\.)?(?:raises|warns|fail)|_?(?:assert|check|verify)\w*)\(/,
  emptyBody: ['pass'],
  unusedCode: '\n_REVISION = 1',
  keepCalls,
  skipped: {
    'pytest mark': skipMark('pytest', '@pytest.mark.skip(reason="flaky")'),
    'unittest mark': skipMark('unittest', '@unittest.skip("flaky")'),
  },
  unfailing: {
    'try and except': { before: ['try:'], after: ['except Exception:', '    pass'] },
    'early return': { before: ['if __name__:', '    return'] },
    'false condition': { before: ['if not __name__:'], after: [] },
    'or True': { rewrite: (each) => (isBareAssert(each) ? `assert (${conditionOf(each).text}) or True` : undefined) },
    'loop over nothing': { before: ['for _ in []:'], after: [] },
  },
};
