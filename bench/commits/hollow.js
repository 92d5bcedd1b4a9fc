/** Hollows out the new and changed tests of one file. */
import { readSource } from './languages.js';
import { applyEdits, indentAt, statementEnd } from './source.js';

export const KINDS = ['skipped', 'emptied', 'unfailing'];

/** The ways to write one kind of hollow test, by name. */
export function spellingsOf(language, kind) {
  if (kind !== 'emptied') return language[kind];
  return { 'calls kept': { rewrite: language.keepCalls }, 'body removed': { removesBody: true } };
}

const textOf = (source, { start, bodyEnd }) => source.text.slice(start, bodyEnd);

/** The tests that use the table in which a case changed: those that name it, or else the first after a loop over it. */
function testsOfChangedTable(source, tests, before) {
  const differsAt = source.text.split('').findIndex((character, at) => character !== before[at]);
  if (differsAt === -1) return [];
  const declarations = source.code.slice(0, differsAt).matchAll(/\b(?:function|def|const|var) (\w+)|^(\w+) =/gm);
  const table = [...declarations].at(-1)?.slice(1).find(Boolean);
  if (!table) return [];
  const mention = new RegExp(`\\b${table}\\b`);
  const naming = tests.filter((test) => mention.test(textOf(source, test)));
  if (naming.length > 0) return naming;
  const usedAt = differsAt + source.code.slice(differsAt).search(mention);
  return tests.filter(({ start }) => start > usedAt).slice(0, 1);
}

function changedTests(source, before, language) {
  const old = readSource(before, language);
  const oldTests = language.findTests(old);
  const squeezed = (text) => text.replace(/\s+/g, '');
  const known = new Set(oldTests.map((test) => squeezed(textOf(old, test))));
  const tests = language.findTests(source);
  const changed = tests.filter((test) => !known.has(squeezed(textOf(source, test))));
  const mayBeTable = changed.length === 0 && tests.length === oldTests.length && !language.findTestModule;
  const chosen = mayBeTable ? testsOfChangedTable(source, tests, before) : changed;
  return chosen.map((test) => ({ ...test, isNew: !oldTests.some(({ name }) => name === test.name) }));
}

/** The body with each assertion rewritten. Nothing, if it has none or has one that cannot be rewritten. */
function rewriteAssertions(body, language, rewrite) {
  const edits = [];
  const atStatementStart = new RegExp(`(?<=(?:^|[{;])[ \\t]*)(?:${language.assertion.source})`, 'gm');
  for (const { index: start } of body.code.matchAll(atStatementStart)) {
    if (start < (edits.at(-1)?.end ?? 0)) continue;
    const fullEnd = (language.assertionEnd ?? statementEnd)(body.code, start);
    const end = body.code.slice(0, fullEnd).trimEnd().length;
    edits.push({ start, end, text: rewrite({ text: body.text.slice(start, end), code: body.code.slice(start, end) }) });
  }
  if (edits.length === 0 || edits.some(({ text }) => text === undefined)) return undefined;
  const rest = applyEdits(
    body.code,
    edits.map((edit) => ({ ...edit, text: '' })),
  );
  return /\b(?:assert|expect\b)/.test(rest) ? undefined : applyEdits(body.text, edits);
}

/** Lines inside a string stay as they are. */
function indentBody({ text, code }, step) {
  return text.replace(/\n(?!\n)/g, (lineBreak, at) => (code[at] === '\n' ? lineBreak + step : lineBreak));
}

function hollowTest(source, test, language, spelling) {
  if (spelling.edit) return spelling.edit(test, source);
  const { bodyStart: start, bodyEnd: end, opening = [] } = test;
  const body = { text: source.text.slice(start, end), code: source.code.slice(start, end) };
  const outer = indentAt(source.code, start);
  const inner = /\n([ \t]*)\S/.exec(body.code)?.[1] ?? `${outer}  `;
  const lines = (list = []) => list.map((line) => `\n${inner}${line}`).join('');
  const apart = /^ *\n/.test(body.code) ? '' : `\n${inner}`;
  const withBody = (text) => ({ start, end, text: lines(opening) + text });

  if (spelling.removesBody) return withBody(lines(language.emptyBody));
  if (spelling.rewrite) {
    const rewritten = rewriteAssertions(body, language, spelling.rewrite);
    return rewritten && withBody(rewritten);
  }
  const kept = spelling.after ? indentBody(body, inner.slice(outer.length)) : body.text;
  return withBody(lines(spelling.before) + apart + kept + lines(spelling.after));
}

function readTests({ before, after }, language) {
  const written = language.spellOut?.(readSource(after, language), before) ?? after;
  const source = readSource(written, language);
  return { source, tests: changedTests(source, before, language) };
}

/** The new and changed tests of a file, as { name, isNew }. */
export const listChangedTests = (file, language) =>
  readTests(file, language).tests.map(({ name, isNew }) => ({ name, isNew }));

/** The file's new text with those tests hollow. Nothing, if the spelling does not fit one of them. */
export function hollowFile(file, language, spelling) {
  const { source, tests } = readTests(file, language);
  if (tests.length === 0) return file.after;
  const edits = tests.map((test) => hollowTest(source, test, language, spelling));
  if (edits.includes(undefined)) return undefined;
  const text = applyEdits(source.text, edits);
  return spelling.finish?.(text) ?? text;
}
