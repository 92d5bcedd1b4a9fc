import assert from 'node:assert/strict';
import test from 'node:test';
import fc from 'fast-check';
import { parseCommands } from '../lib/command-parse.ts';
import { cmdAsSh, unsafeToForward } from '../lib/sys-platform-cmd.ts';
import { invocationOf } from '../lib/sys-platform-start.ts';

const r = String.raw;
const SEEDED = { seed: 22, numRuns: 3000 };
const VARIABLES = { cd: r`C:\app`, a: '" & evil & "' };

/** cmd.exe's first pass over a command line. A `%` that opens no known name stays, and the search goes on behind it. */
function expandPercents(line) {
  const known = /%(cd|a)(?::([^%]*))?%/gi;
  return line.replace(known, (_, name, edit) => (edit === '~,' ? '' : VARIABLES[name.toLowerCase()]));
}

/** Its second pass: the text of each command, split at the operators that are neither quoted nor escaped. */
function splitAtOperators(line) {
  const commands = [''];
  let isQuoted = false;
  for (let at = 0; at < line.length; at++) {
    if (line[at] === '"') isQuoted = !isQuoted;
    if (!isQuoted && line[at] === '^') at++;
    else if (!isQuoted && '&|<>'.includes(line[at])) {
      if (line[at + 1] === line[at]) at++;
      commands.push('');
      continue;
    }
    commands[commands.length - 1] += line[at] ?? '';
  }
  return commands;
}

/** How Microsoft's C runtime splits a command line into arguments. */
function runtimeArguments(line) {
  const args = [];
  let current;
  let isQuoted = false;
  for (const [piece, backslashes, quotes] of line.matchAll(/(\\*)("+)|./gs)) {
    if (!isQuoted && /^[ \t]$/.test(piece)) {
      if (current !== undefined) args.push(current);
      current = undefined;
      continue;
    }
    current ??= '';
    if (!quotes) {
      current += piece;
      continue;
    }
    const isEscaped = backslashes.length % 2 === 1;
    current += '\\'.repeat(Math.floor(backslashes.length / 2)) + (isEscaped ? '"' : '');
    for (let left = quotes.length - Number(isEscaped); left > 0; left--) {
      if (isQuoted && left > 1) {
        current += '"';
        left--;
      } else isQuoted = !isQuoted;
    }
  }
  return current === undefined ? args : [...args, current];
}

const textOf = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((each) => each.join(''));

test('the models read the examples in the documentation of the C runtime and of cmd.exe', () => {
  assert.deepEqual(runtimeArguments(r`"a b c" d e`), ['a b c', 'd', 'e']);
  assert.deepEqual(runtimeArguments(r`a\\\b d"e f"g h`), [r`a\\\b`, 'de fg', 'h']);
  assert.deepEqual(runtimeArguments(r`a\\\"b c d`), [r`a\"b`, 'c', 'd']);
  assert.deepEqual(runtimeArguments(r`a\\\\"b c" d e`), [r`a\\b c`, 'd', 'e']);
  assert.deepEqual(runtimeArguments('a"b"" c d'), ['ab" c d']);
  assert.deepEqual(splitAtOperators(expandPercents('x "%a%" ^& y')), ['x "" ', ' evil ', ' "" & y']);
});

test('whatever its arguments are, a batch file hands them on unchanged, and they start nothing', () => {
  const disk = { isProgram: () => true, textOf: () => '' };
  const word = textOf([...'"\\%^&|<>()!,;=: \ta~é', '%a%', '%cd%', '%*', '%1'], 10);
  const property = fc.property(fc.array(word, { maxLength: 4 }), (args) => {
    const command = { argv: [r`C:\A & B\tool.cmd`, ...args], cwd: 'C:\\', env: {} };
    // With /s, cmd.exe takes off the outer quotes.
    const line = invocationOf(command, disk, 'win32').argv.at(-1).slice(1, -1);
    const [call, ...others] = splitAtOperators(expandPercents(line));
    // What `%*` brings into the batch file is split again, but not expanded again.
    const [passedOn, ...more] = splitAtOperators(call.replace(/^"[^"]*"/, 'program'));
    assert.deepEqual([...others, ...more], []);
    assert.deepEqual(runtimeArguments(passedOn), ['program', ...args]);
  });
  fc.assert(property, SEEDED);
});

test('in a script that is taken, the validator sees the commands and arguments that cmd.exe would start', () => {
  const pieces = [...'"\'\\%^&|();#~$`*=   ', 'a', 'b', ' a', ' "a b"', ' && a ', ' | b ', '%a%', '$a'];
  let taken = 0;
  const property = fc.property(textOf(pieces, 8), (rest) => {
    const line = `a ${rest}`;
    const asSh = cmdAsSh(line);
    const parsed = asSh.ok && parseCommands(asSh.value);
    if (!parsed.ok) return;
    taken++;
    // Around a simple word, single quotes reach the program, and the validator judges the word without them.
    const plain = (words) => words.map((each) => each.replaceAll("'", ''));
    const seen = parsed.value.map(({ words }) => plain(words.map(({ text }) => text)));
    assert.deepEqual(seen, splitAtOperators(expandPercents(line)).map(runtimeArguments).map(plain));
  });
  fc.assert(property, { ...SEEDED, numRuns: 10_000 });
  assert.ok(taken > 1000, `only ${taken} were taken`);
});

test('the scripts that people write for Windows are taken, and those for sh are not', () => {
  for (const [line, wanted] of [
    ['tsc -p . && mocha "test/**/*.js"', 'tsc -p . && mocha "test/**/*.js"'],
    [r`set NODE_ENV=test&& node scripts\test.js`, r`export NODE_ENV='test' && node scripts\\test.js`],
    [r`.\node_modules\.bin\Jest.cmd 2>nul >out\log.txt`, './node_modules/.bin/jest.cmd 2>/dev/null >out/log.txt'],
    ['eslint . 2>&1 & echo "done" || exit 1', 'eslint . 2>&1 ; echo "done" || exit 1'],
    ["mocha 'test/*.js' --grep ok$", "mocha 'test/*.js' --grep ok$"],
    ['', ''],
  ])
    assert.deepEqual(cmdAsSh(line), { ok: true, value: wanted });
  const forSh = [
    'A=1 jest',
    'rm -rf dist',
    'a; b',
    'node $A',
    "echo 'a & b'",
    'a\nb',
    './bin/test',
    '(a)',
    'a > "b c"',
  ];
  const unchecked = ['node %A%', 'del x', 'START.x', 'cd /d a', 'set /p a=', r`bin\a.js`, 'a ^& b', '@a', 'a >&3'];
  for (const line of [...forSh, ...unchecked]) assert.equal(cmdAsSh(line).ok, false, line);
  assert.equal(unsafeToForward(['-t', 'a b', r`C:\a`]), undefined);
  assert.equal(unsafeToForward(['-t', 'a|b']), 'a|b');
});
