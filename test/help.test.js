import assert from 'node:assert/strict';
import test from 'node:test';
import { helpText } from '../lib/cli-help.ts';
import { parseCommandLine } from '../lib/cli-parse.ts';
import { COMMAND_NAMES, commandRow, SUBCOMMANDS } from '../lib/config-commands.ts';
import { FLAG_ROWS } from '../lib/config-flags.ts';
import { COMMAND_HELP, FLAG_GROUPS, withVariants } from '../lib/config-help.ts';
import { acuvo } from './support/acuvo.js';

const wordsOf = (line) => Array.from(line.matchAll(/"(.*?)"|\S+/g), ([word, quoted]) => quoted ?? word);
const flagsListed = (text) => Array.from(text.matchAll(/^ {2}(?:-\w, )?--([\w-]+)/gm), ([, name]) => name);

function helpFor(line) {
  const { command, flags, words } = parseCommandLine(wordsOf(line)).value;
  assert.ok(flags.help, line);
  return helpText(command, flags, words).value;
}

test('the first help fits 50 lines, and no help is wider than 80 columns', () => {
  assert.ok(helpFor('--help').split('\n').length <= 50);
  const lines = ['', 'all', ...COMMAND_NAMES].flatMap((topic) => helpFor(`--help ${topic}`).split('\n'));
  assert.deepEqual(
    lines.filter((line) => line.length > 80),
    [],
  );
});

test('every flag is in exactly one of FLAG_GROUPS in config-help.ts, and so in the whole help', () => {
  const all = [...FLAG_ROWS.keys()].sort();
  assert.deepEqual(Object.values(FLAG_GROUPS).flat().sort(), all);
  assert.deepEqual(flagsListed(helpFor('--help all')).sort(), all);
});

test('a subcommand has one help however it is asked for, with its usage, its own flags and an example', () => {
  for (const name of SUBCOMMANDS) {
    const text = helpFor(`${name} --help`);
    for (const line of [`help ${name}`, `--help ${name}`, `${name} -h`]) assert.equal(helpFor(line), text);
    assert.match(text, new RegExp(`^Usage:\n {2}acuvo ${name}\\b.*Examples?:\n {2}acuvo ${name}\\b`, 's'));
    assert.ok(helpFor('--help all').includes(`  acuvo ${name}`));
    const commands = withVariants(name);
    const unlisted = ['help', 'version', ...commands.map((each) => commandRow(each).flag)];
    const taken = [...FLAG_ROWS].filter(([, flag]) => commands.some((each) => flag.commands.includes(each)));
    const expected = taken.map(([flag]) => flag).filter((flag) => !unlisted.includes(flag));
    assert.deepEqual(flagsListed(text).sort(), expected.sort(), name);
  }
});

test('a command that a flag or a second word picks has its help too, even where a needed flag is missing', () => {
  assert.match(helpFor('--claim --help'), /^Usage:\n {2}acuvo --claim/);
  assert.equal(helpFor('help doctor'), helpFor('--doctor --help'));
  assert.match(helpFor('help mcp serve'), /^Usage:\n {2}acuvo mcp serve/);
  assert.equal(helpFor('--help --all'), helpFor('help all'));
  for (const line of ['help', '"fix the parser" --help']) assert.equal(helpFor(line), helpFor('--help'));
});

test('each example is a valid call of its command', () => {
  for (const name of COMMAND_NAMES) {
    const parsed = parseCommandLine(wordsOf(COMMAND_HELP[name].example));
    assert.equal(parsed.value?.command, name === 'session' ? 'task' : name, parsed.message);
  }
});

test('a task that starts with "help" stays a task', () => {
  for (const line of ['help me fix this', '"help verify"', 'help "the parser"', '-- help verify', '-c help']) {
    const { command, flags } = parseCommandLine(wordsOf(line)).value;
    assert.deepEqual([command, flags.help], ['task', undefined], line);
  }
});

test('the shipped file prints a help as text or JSON, and names the nearest topic to a mistyped one', async () => {
  assert.equal((await acuvo(['help', 'rewind'])).stdout, `${helpFor('help rewind')}\n`);
  assert.equal(JSON.parse((await acuvo(['--help', '--json'])).stdout).help, helpFor('--help'));
  const mistyped = await acuvo(['help', 'verfy']);
  assert.equal(mistyped.code, 64);
  assert.match(mistyped.stderr, /no help on "verfy"\. The nearest is verify\./);
});
