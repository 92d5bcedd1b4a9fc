import assert from 'node:assert/strict';
import test from 'node:test';
import { parseCommandLine } from '../lib/cli-parse.ts';
import { COMMAND_NAMES } from '../lib/config-commands.ts';
import { FLAG_ROWS } from '../lib/config-flags.ts';

const parse = (line) => parseCommandLine(line.split(' '));

test('the rows of the table name only flags and commands that exist', () => {
  for (const [name, { commands, needs, excludes = [] }] of FLAG_ROWS) {
    assert.ok(commands.length > 0 && commands.every((command) => COMMAND_NAMES.includes(command)), name);
    for (const other of [...excludes, ...(needs ? [needs] : [])]) assert.ok(FLAG_ROWS.has(other), `${name}: ${other}`);
  }
});

const ACCEPTED = {
  'fix it --refute --check x --strict': 'task',
  'verify the parser': 'task',
  '--continue verify': 'task',
  'verify --all --sandbox on --json': 'verify',
  'verify --base HEAD --check x --strict --allow-test-changes --command-timeout 9 --report r --dir d': 'verify-base',
  'rewind last --force --dry-run': 'rewind',
  'board done 1 --holder me': 'board',
  'trust --yes': 'trust',
  '--doctor --offline --sandbox on --local --model m': 'doctor',
  '--parallel a b --concurrency 3 --refute': 'parallel',
  '--claim --holder me --auto': 'claim',
  '--tasks t --shard 1/2 --best-of 2': 'tasks',
  '--acp --model m --budget 1 --plan': 'acp',
  'verify --help': 'verify',
};

test('each command line picks its command', () => {
  for (const [line, command] of Object.entries(ACCEPTED)) assert.equal(parse(line).value?.command, command, line);
});

const REFUSED = {
  'verify --refute': '--refute cannot be used with acuvo verify.',
  'verify --base HEAD --best-of 2': '--best-of cannot be used with acuvo verify --base.',
  'verify --base HEAD --model m': '--model cannot be used with acuvo verify --base.',
  'verify --base HEAD --dry-run': '--dry-run cannot be used with acuvo verify --base.',
  'verify --base HEAD --all': '--all and --base cannot be used together.',
  'verify --check x': '--check works with acuvo verify --base, not with acuvo verify alone.',
  'rewind last --yes': '--yes cannot be used with acuvo rewind.',
  'spend --budget 1': '--budget cannot be used with acuvo spend.',
  'leases --plan': '--plan cannot be used with acuvo leases.',
  'completion bash --dir d': '--dir cannot be used with acuvo completion.',
  '--doctor --refute': '--doctor and --refute cannot be used together.',
  '--design a.html --model m': '--design and --model cannot be used together.',
  '--sessions --strict': '--sessions and --strict cannot be used together.',
  '--acp --refute': '--acp and --refute cannot be used together.',
  '--doctor --sessions': '--doctor and --sessions cannot be used together.',
  'task --force': '--force works only with acuvo rewind.',
  'task --base HEAD': '--base works only with acuvo verify.',
  'task --shard 1/2': '--shard works only with --tasks.',
  'task --until-done': '--until-done works only with --budget.',
  'task --auto --plan': '--auto and --plan cannot be used together.',
  'task --doctor': '--doctor takes no task.',
};

test('a flag that the command would ignore is bad usage, and the message names both', () => {
  for (const [line, message] of Object.entries(REFUSED)) assert.equal(parse(line).message, message, line);
});

test('a mistyped or misused subcommand is refused with the nearest line, and is a task after --', () => {
  for (const [line, meant] of Object.entries({
    'rewnd last': 'rewind last',
    'rewnd last src/a.js --force': 'rewind last src/a.js',
    'Rewind lsat': 'rewind last',
    'undo last': 'rewind last',
    'verfy m083': 'verify m083',
    'verify main HEAD': 'verify main',
    'bord add fix the parser': 'board add fix the parser',
    'baord ad x': 'board add x',
    'leases list': 'leases',
    'spend last week': 'spend',
    'spend since 7d': 'spend --since 7d',
    'compeltion zsh': 'completion zsh',
    'resume m083': '--resume m083',
    sesions: '--sessions',
  })) {
    assert.equal(parse(line).message, `Did you mean \`acuvo ${meant}\`? To give that as a task, put -- before it.`);
    assert.equal(parse(`-- ${line}`).value.command, 'task');
  }
  assert.equal(parse('-- verify main').value.command, 'task');
  assert.equal(parse('board add -- -x').value.command, 'board');
});

test('a sentence without quotes is a task, and rewind takes paths', () => {
  for (const line of [
    'verify login works',
    'verify all tests pass',
    'verify src/a.js handles null',
    'rewind the tape',
    'rewind button is broken',
    'undo the last commit',
    'undo last commit',
    'send email',
    'speed up',
    'speed up 3 tests',
    'login fails',
    'help me fix this',
    'tests',
    'verfy the parser',
  ])
    assert.equal(parse(line).value?.command, 'task', line);
  for (const line of ['rewind last a b', 'rewind kqab src', 'rewind 20270101 src lib', 'rewind src/a.js src/b.js'])
    assert.equal(parse(line).value?.command, 'rewind', line);
});
