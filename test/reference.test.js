import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import test from 'node:test';
import { EXIT_CODES } from '../lib/config-help.ts';
import { UNPROVEN_KINDS } from '../lib/core-check.ts';
import { exitCodeOfStop } from '../lib/core-exit.ts';
import { ECOSYSTEMS } from '../lib/eco-table.ts';
import { outcomeOfStop } from '../lib/run-stop.ts';
import { namesMatching } from '../scripts/doc-ecosystems.js';
import { PLACEHOLDER, TEMPLATE } from '../scripts/doc-limits.js';
import { choices, constant, FILES, found, source } from '../scripts/doc-source.js';
import { pages } from '../scripts/doc-tables.js';
import { INNER_LIMITS } from './support/inner-limits.js';

const generated = await pages();
const [reference, ecosystems] = generated.map(({ text }) => text);
const withoutRow = (names, page = reference) => names.filter((name) => !page.includes(`\n| \`${name}`));

test('the reference matches the code; run `npm run docs` if not', () => {
  for (const { path, text } of generated) assert.equal(readFileSync(path, 'utf8'), text);
});

test('a constant named like a limit is in scripts/doc-limits.md, or else in test/support/inner-limits.js', () => {
  const LIKE_A_LIMIT = /(?:^|_)(?:MAX|LIMIT|LONGEST|KEPT|MS|SECONDS|MINUTES|DAYS)(?:_|$)/;
  const NUMERIC = /^(?:export )?const ([A-Z_]+)(?::[^=\n]+)? = (?:\d|\{ \w+: \d|[A-Z_]+ [*+])/gm;
  const inCode = [...FILES].flatMap(([file, text]) =>
    found(text, NUMERIC).flatMap((name) => (LIKE_A_LIMIT.test(name) ? `${file}.${name}` : [])),
  );
  const shown = Array.from(TEMPLATE.matchAll(PLACEHOLDER), ([, file, name]) => `${file}.${name}`);
  const inner = Object.entries(INNER_LIMITS).flatMap(([file, names]) =>
    names.split(' ').map((name) => `${file}.${name}`),
  );
  assert.ok(inCode.length > 200);
  const unlisted = inCode.filter((name) => !shown.includes(name) && !inner.includes(name));
  const stale = inner.filter((name) => shown.includes(name) || !inCode.includes(name));
  assert.deepEqual({ unlisted, stale }, { unlisted: [], stale: [] });
});

test('no limit is typed into its table by hand', () => {
  const limits = found(TEMPLATE.replace(PLACEHOLDER, ''), /^\|.*?\|(.*?)\|/gm);
  assert.ok(limits.length > 50);
  assert.deepEqual(
    limits.filter((limit) => /\d/.test(limit)),
    [],
  );
});

test('a constant that a file keeps to itself is read as the file would', () => {
  assert.equal(constant('sys-process', 'TERMINATED'), 143);
  assert.throws(() => constant('sys-process', 'NOT_THERE'), /NOT_THERE in lib\/sys-process\.ts/);
});

test('every kind of reason, exit code, event and tool that the code names has a row', () => {
  const failures = found(source, /(?:\bfailed\(\s*|kind: (?='[\w-]+',\s+verdict))'([\w-]+)'/g);
  const stops = choices('core-event', 'StopReason').map(({ name }) => name);
  const events = found(source, /\blog\.add\(\{\s+type: '([\w-]+)'/g);
  const toolFiles = [...FILES].filter(([file]) => file.startsWith('tool-')).map(([, text]) => text);
  const tools = found(toolFiles.join('\n'), /\bname: '(\w+)',\s+description/g);
  for (const names of [failures, UNPROVEN_KINDS, stops, events, tools]) {
    assert.ok(names.length > 5);
    assert.deepEqual(withoutRow(names), []);
  }
  for (const reason of stops) assert.ok(exitCodeOfStop({ reason }) in EXIT_CODES, reason);
});

test("every field of a run's result has a row", () => {
  const result = outcomeOfStop({ reason: 'usage', detail: '' });
  const pathsIn = (object, prefix) =>
    Object.entries(object).flatMap(([key, value]) => {
      const isObject = value?.constructor === Object;
      return [`${prefix}${key}\``, ...(isObject ? pathsIn(value, `${prefix}${key}.`) : [])];
    });
  const paths = pathsIn(result, '');
  assert.ok(paths.includes('verification.proof.hollow`'));
  assert.deepEqual(withoutRow(paths), []);
});

test('every runner and preset has a row, and each marker that is shown is one', async () => {
  for (const { commands, tests } of ECOSYSTEMS) {
    const names = [...(await tests.runners()), ...commands.presets].map(({ name }) => name);
    assert.deepEqual(withoutRow(names, ecosystems), []);
    for (const marker of [...commands.presets.map((preset) => preset.marker), ...(tests.suites.markers ?? [])]) {
      for (const name of namesMatching(marker)) assert.match(name.replace('*', 'any'), marker);
    }
  }
  assert.deepEqual(namesMatching(/.\.slnx?$|^(?:GNUm|[Mm])akefile$/).sort(), [
    '*.sln',
    '*.slnx',
    'GNUmakefile',
    'Makefile',
    'makefile',
  ]);
});
