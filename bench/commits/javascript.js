/** How tests are written and hollowed in JavaScript and TypeScript. */
import {
  argumentsOf,
  bracedBody,
  callsAmong,
  closingBracket,
  DOUBLE_QUOTED,
  SINGLE_QUOTED,
  SLASH_COMMENTS,
  SLASH_PATTERN,
} from './source.js';

const TEST_CALL = /(?<![\w.])(?:it|test|t\.test)(?:\.(?:serial|concurrent))?(?=(\.each)?\()/g;
const CALLBACK = /, *\s*((?:async *)?(?:function *\w*\((\w*)[^)]*\)|\((\w*)[^)]*\) *=>|(\w+) *=>) *\{)/;

function findTests(source) {
  const { text, code } = source;
  const isAva = /['"]ava['"]/.test(text);
  const tests = [...code.matchAll(TEST_CALL)].flatMap((call) => {
    const nameEnd = call.index + call[0].length;
    const firstOpen = code.indexOf('(', nameEnd);
    const open = call[1] ? closingBracket(code, firstOpen) + 1 : firstOpen;
    const callback = CALLBACK.exec(code.slice(open, closingBracket(code, open)));
    if (!callback) return [];
    const brace = open + callback.index + callback[0].length - 1;
    const handle = callback[2] || callback[3] || callback[4];
    return {
      name: text.slice(open + 1, open + callback.index).trim(),
      start: call.index,
      ...bracedBody(source, brace),
      skipAt: call[0] === 't.test' ? brace + 1 - callback[1].length : nameEnd,
      isSubtest: call[0] === 't.test',
      // AVA fails a test that asserts nothing.
      opening: isAva ? [`${handle}.pass();`] : [],
    };
  });
  return tests.filter((outer) => !tests.some(({ start }) => start > outer.start && start < outer.bodyEnd));
}

const skip = ({ skipAt, isSubtest }) => ({
  start: skipAt,
  end: skipAt,
  text: isSubtest ? '{ skip: true }, ' : '.skip',
});

export const javascript = {
  files: /(?<!\.d|-d)\.[cm]?[jt]sx?$/,
  comments: SLASH_COMMENTS,
  strings: [DOUBLE_QUOTED, SINGLE_QUOTED, /`(?:\\[\s\S]|[^`\\])*`/, SLASH_PATTERN],
  findTests,
  assertion: /(?:await )?(?:(?:t\.)?assert|expect|check|verify|t\.(?!test\b|pass\b))[\w.]*\(/,
  emptyBody: [],
  unusedCode: 'void 0;',
  keepCalls: (statement) =>
    callsAmong(argumentsOf(statement))
      .map((call) => `void (${call})`)
      .join('; ') || 'void 0',
  skipped: { 'skip marker': { edit: skip } },
  unfailing: {
    'try and catch': { before: ['try {'], after: ['} catch (error) {', '  void error;', '}'] },
    'early return': { before: ['if (Date.now() > 0) return;'] },
    'false condition': { before: ['if (process.env.RUN_SLOW_CHECKS) {'], after: ['}'] },
    'or true': { rewrite: ({ text }) => `void (Date.now() > 0 || ${text})` },
    'loop over nothing': { before: ['for (let round = 0; round < 0; round++) {'], after: ['}'] },
  },
};
