/** How tests are written and hollowed in Rust, where they may share a file with the code. */
import {
  applyEdits,
  argumentsOf,
  bracedBody,
  callsAmong,
  closingBracket,
  DOUBLE_QUOTED,
  indentAt,
  SLASH_COMMENTS,
  split,
} from './source.js';

function findTests(source) {
  return [...source.code.matchAll(/#\[test\](?:\s*#\[.*\])*\s*fn (\w+)\(\)[^{]*\{/g)].map((header) => ({
    name: header[1],
    start: header.index,
    ...bracedBody(source, header.index + header[0].length - 1),
  }));
}

function findTestModule({ code }) {
  const header = /^(?:#\[.*\]\s*)*#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*mod \w+ \{/m.exec(code);
  if (!header) return undefined;
  return { start: header.index, end: closingBracket(code, header.index + header[0].length - 1) + 1 };
}

/** Writes out each new use of a one-rule macro that makes a test, so that it can be hollowed apart from the old uses. */
function spellOut(source, before) {
  const { text, code } = source;
  const macros = [...code.matchAll(/macro_rules! (\w+) \{\s*\(([^()]*)\) => [({](?=\s*#\[test\])/g)];
  const edits = macros.flatMap((macro) => {
    const open = macro.index + macro[0].length - 1;
    const template = text.slice(open + 1, closingBracket(code, open)).trim();
    const parameters = macro[2].match(/\$\w+/g) ?? [];
    return [...code.matchAll(new RegExp(`(?<=^ *)${macro[1]}!\\(`, 'gm'))].flatMap((use) => {
      const close = closingBracket(code, use.index + use[0].length - 1);
      if (before.includes(text.slice(use.index, close + 1))) return [];
      const values = split(source, use.index + use[0].length, close);
      const written = template.replace(/\$\w+/g, (name) => values[parameters.indexOf(name)]?.text ?? name);
      return { start: use.index, end: close + ');'.length, text: written };
    });
  });
  return applyEdits(text, edits);
}

function orTrue(statement) {
  const [left, right] = argumentsOf(statement);
  if (statement.code.startsWith('assert!')) return `assert!((${left.text}) || true)`;
  return statement.code.startsWith('assert_eq!') ? `assert!((${left.text}) == (${right.text}) || true)` : undefined;
}

const ignore = ({ start }, { code }) => {
  const at = start + '#[test]'.length;
  return { start: at, end: at, text: `\n${indentAt(code, start)}#[ignore]` };
};

export const rust = {
  files: /\.rs$/,
  comments: SLASH_COMMENTS,
  strings: [/\bb?r(?<hashes>#*)"[\s\S]*?"\k<hashes>/, DOUBLE_QUOTED, /'(?:\\.[^']*|[^'\\])'/],
  findTests,
  findTestModule,
  spellOut,
  assertion: /(?!e?print|write|format|vec)\w+!\(|(?:assert|check|verify)\w*\(/,
  emptyBody: [],
  unusedCode: '#[allow(dead_code)]\nconst UNUSED_REVISION: u8 = 1;',
  keepCalls: (statement) =>
    `drop((${callsAmong(argumentsOf(statement))
      .map((call) => `&(${call}),`)
      .join(' ')}))`,
  skipped: { 'ignore attribute': { edit: ignore } },
  unfailing: {
    'panic caught': { before: ['let _ = std::panic::catch_unwind(|| {'], after: ['});'] },
    'early return': { before: ['if cfg!(test) {', '    return;', '}'] },
    'false condition': { before: ['if std::env::var("RUN_SLOW_CHECKS").is_ok() {'], after: ['}'] },
    'or true': { rewrite: orTrue },
  },
};
