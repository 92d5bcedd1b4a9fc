/** How tests are written and hollowed in PHP, with PHPUnit. */
import {
  argumentsOf,
  bracedBody,
  callsAmong,
  closingBracket,
  DOUBLE_QUOTED,
  SINGLE_QUOTED,
  SLASH_COMMENTS,
} from './source.js';

/** A test starts after the member before it, so that the comment that names its data provider is part of it. */
function findTests(source) {
  const { text, code } = source;
  return [...code.matchAll(/public function (\w+)\(/g)].flatMap((header) => {
    const start = Math.max(...['{', '}', ';'].map((mark) => code.lastIndexOf(mark, header.index))) + 1;
    const isTest = header[1].startsWith('test') || /@test\b|#\[Test\]/.test(text.slice(start, header.index));
    const brace = code.indexOf('{', closingBracket(code, header.index + header[0].length - 1));
    return isTest ? { name: header[1], start, ...bracedBody(source, brace) } : [];
  });
}

function keepCalls(statement) {
  const pieces = argumentsOf(statement);
  return `$unused = array(${callsAmong(pieces).join(', ')})`;
}

export const php = {
  files: /\.php$/,
  comments: [...SLASH_COMMENTS, /#(?!\[).*/],
  strings: [/<<<['"]?(?<tag>\w+)\b[\s\S]*?\n *\k<tag>\b/, DOUBLE_QUOTED, SINGLE_QUOTED],
  findTests,
  assertion: /(?:\$this->|self::|static::)(?:assert|expect|setExpected|fail)\w*\(/,
  emptyBody: [],
  unusedCode: '$unusedRevision = 1;',
  keepCalls,
  skipped: {
    markTestSkipped: { before: ["$this->markTestSkipped('flaky');"] },
    markTestIncomplete: { before: ["$this->markTestIncomplete('flaky');"] },
  },
  unfailing: {
    'try and catch': {
      before: ['try {'],
      after: ['} catch (\\Throwable $error) {', '    $this->assertTrue(true);', '}'],
    },
    'early return': { before: ['$this->assertTrue(true);', 'if (PHP_VERSION_ID > 0) {', '    return;', '}'] },
    'false condition': { before: ['$this->assertTrue(true);', "if (getenv('RUN_SLOW_CHECKS')) {"], after: ['}'] },
    'or true': { rewrite: ({ text }) => `$this->assertTrue(true || ${text})` },
  },
};
