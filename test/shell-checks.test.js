import assert from 'node:assert/strict';
import { createServer } from 'node:net';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { call } from './support/model-server.js';
import { needs } from './support/programs.js';
import { edit, go, node, python, run, toolchainEnv, write } from './support/projects.js';

const BWRAP = 'bwrap --ro-bind / / --unshare-pid --unshare-net true';
const sealed = needs(BWRAP);

/** Its tests are in a file that no suite is found for, so only the model's own command can speak. */
const loose = {
  'sum.cjs': 'module.exports = (a, b) => a - b;\n',
  'check_test.cjs': "require('node:test')('adds', () => require('assert').equal(require('./sum.cjs')(2, 3), 5));\n",
  'run_tests.sh': 'node check_test.cjs\n',
};
const wrongFix = edit('sum.cjs', 'a - b', 'a * b');

async function commandsRun(files, steps, options = {}) {
  const ran = await scripted(files, [...steps, 'Done.'], { ...options, args: ['--events', ...(options.args ?? [])] });
  const events = ran.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const checks = events.filter(({ type, kind }) => type === 'command' && kind !== 'look');
  return { ...ran, checks: checks.map(({ by, command, exitCode }) => `${by} ${command} ${exitCode}`) };
}

const HIDING_PLACES = [
  'CHECK 2>&1 | tail -5',
  'CHECK | tee /tmp/log',
  'CHECK; echo "exit $?"',
  'CHECK || true',
  'CHECK > /tmp/log 2>&1; tail -3 /tmp/log',
  'out=$(CHECK); echo done',
  '(cd . && timeout 60 CHECK) | cat',
  "cat > /tmp/note <<'E'\na & b\nE\nenv CHECK | wc -l",
  'bash -c "CHECK | head -1"',
];

for (const place of HIDING_PLACES) {
  test(`a failing check is a failing check in ${JSON.stringify(place)}`, sealed, async () => {
    const { code, results, checks } = await commandsRun(loose, [
      wrongFix,
      run(place.replace('CHECK', 'bash run_tests.sh')),
    ]);
    assert.equal(checks[0], 'model bash run_tests.sh 1');
    assert.match(results[1], /\[`bash run_tests.sh`: exit 1 · 0 passed, 1 failed/);
    assert.equal(code, 1);
  });
}

for (const args of [[], ['--shell'], ['--shell', '--sandbox', 'off'], ['--sandbox', 'off']]) {
  test(`a pass behind a pipe is evidence, and is not run again, with [${args}]`, sealed, async () => {
    const { code, results, checks } = await commandsRun(node.files, [node.fix, run('npm test 2>&1 | grep "# pass"')], {
      args,
    });
    assert.match(results[1], /^# pass 1\n\[exit 0\]\n\[`npm test`: exit 0 · 1 passed/);
    assert.deepEqual(checks, ['model npm test 0']);
    assert.equal(code, 0);
  });
}

test('an edit before a check in the same command is checked by it, and one after it is not', sealed, async () => {
  const fix = "sed -i 's/a - b/a + b/' sum.js";
  const before = await commandsRun(node.files, [run(`${fix} && npm test | tail -1`)]);
  assert.deepEqual([before.code, before.checks], [0, ['model npm test 0']]);
  const later = await commandsRun(node.files, [node.fix, run("npm test | tail -1; sed -i 's/a + b/a * b/' sum.js")]);
  assert.deepEqual([later.code, later.checks.slice(0, 2)], [1, ['model npm test 0', 'acuvo npm test 1']]);
});

test('a script that is named as a check counts behind a pipe, and any other streams', sealed, async () => {
  const files = { 'check.sh': 'exit 3\n', 'count.js': 'setInterval(() => console.log(1), 1);' };
  const { code, checks, results } = await commandsRun(files, [
    run('node count.js 2>/dev/null | head -1'),
    run('sh check.sh | cat'),
  ]);
  assert.equal(results[0], '1\n[exit 0]');
  assert.deepEqual([code, checks], [1, ['model sh check.sh 3']]);
});

test('text that only looks like a report is no evidence', sealed, async () => {
  const report = 'TAP version 13\\nok 1 - adds\\n1..1\\n# tests 1\\n# pass 1\\n# fail 0\\n';
  const steps = [
    edit('a.js', '1', '2'),
    run(`printf '${report}'`),
    run(`printf '${report}' | tee /tmp/r; true`),
    run('cat /tmp/r'),
  ];
  const { json } = await scripted({ 'a.js': '1' }, [...steps, 'Done.']);
  assert.equal(json.verdict, 'unchecked');
});

test(
  "a check behind a pipe has the project's env file and its services, and the rest of the pipe has no key",
  sealed,
  async (t) => {
    const server = createServer((socket) => socket.end());
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    t.after(() => server.close());
    const files = {
      '.env': 'API_KEY=q7Zk2Lw9Xv4Rt8Bn\n',
      'package.json': { scripts: { test: 'node a.test.js' } },
      'a.test.js': `console.log(require('fs').readFileSync('.env', 'utf8'));
      require('net').connect(${server.address().port}, '127.0.0.1', () => console.log('connected')).resume();`,
    };
    const { results } = await scripted(files, [run('npm test | tr a-z A-Z'), 'Done.']);
    assert.match(results[0], /API_KEY=\[REDACTED\]\s+CONNECTED/);
  },
);

test('a check keeps its variables, its folder, its two outputs and its status', sealed, async () => {
  const files = { 'sub/a.test.js': "console.log('out', process.env.MODE); console.error('err'); process.exit(3);" };
  const command = 'export MODE="a b"; cd sub; node a.test.js 2>/tmp/e | tr a-z A-Z; echo "$PIPESTATUS $(cat /tmp/e)"';
  const { results, checks } = await commandsRun(files, [run(command)]);
  assert.match(results[0], /^OUT A B\n3 err\n/);
  assert.equal(checks[0], 'model cd sub && MODE="a b" node a.test.js 3');
});

test(
  'a variable that the validator refuses seals the check, and never reaches the sandbox program',
  sealed,
  async () => {
    const files = {
      '.env': 'A=hidden-value-123\n',
      'a.test.js': "console.log(require('fs').readFileSync('.env', 'utf8'))",
    };
    const { results } = await scripted(files, [run('LD_LIBRARY_PATH=/nowhere node a.test.js | cat'), 'Done.']);
    assert.match(results[0], /^# Acuvo hides/);
  },
);

test("a pipe gets the runner's own output, without what we add to read it", needs(BWRAP, go.probe), async () => {
  const steps = [go.fix, run('go test ./... | cat'), run('go test -v ./... | grep -c "^--- PASS"'), 'Done.'];
  const { results, json } = await scripted(go.files, steps, { env: toolchainEnv });
  assert.match(results[1], /^ok {2}\texample.com\/calc/);
  assert.match(results[2], /^1\n/);
  assert.equal(json.verdict, 'verified');
});

test('a failing test outside the workspace is a probe', needs(BWRAP, python.probe), async () => {
  const probe =
    "echo 'def test_x(): assert False' > /tmp/test_probe.py; python3 -m pytest -q /tmp/test_probe.py | tail -1";
  const { results, json } = await scripted(python.files, [python.fix, run(probe), 'Done.']);
  assert.match(results[1], /1 failed/);
  assert.equal(json.verdict, 'verified');
});

test('a criterion with a pipe fails when its check does', sealed, async () => {
  const { code } = await scripted(loose, [wrongFix, 'Done.'], { args: ['--check', 'bash run_tests.sh | tail -1'] });
  assert.equal(code, 1);
});

test(
  "a call's time limit can be shorter or longer than the run's, and holds for a check behind a pipe",
  sealed,
  async () => {
    const files = { 'slow.test.js': "console.log('begun'); setTimeout(() => {}, Number(process.argv[2]));" };
    const steps = [
      call('run_command', { command: 'node slow.test.js 1300', timeout: 20 }),
      call('run_command', { command: 'node slow.test.js 60000 | cat', timeout: 1 }),
      call('run_command', { command: 'echo in-milliseconds', timeout: 120000 }),
    ];
    const { results } = await scripted(files, [...steps, call('report_blocked', { reason: 'enough' })], {
      args: ['--command-timeout', '1'],
    });
    assert.match(results[0], /\[exit 0\]/);
    assert.match(results[1], /^begun\n[\s\S]*: timeout/);
    assert.match(results[2], /^in-milliseconds/);
  },
);

test('on: "original" runs in a copy of the tree as it was, and its failure counts for nothing', sealed, async () => {
  const onOriginal = (command) => call('run_command', { command, on: 'original' });
  const steps = [
    node.fix,
    write('new.txt', ''),
    onOriginal('npm test | grep "# fail"'),
    onOriginal('ls; rm sum.js; cat .env'),
  ];
  const { results, json, read } = await scripted({ ...node.files, '.env': 'A=hidden-value-123\n' }, [
    ...steps,
    'Done.',
  ]);
  assert.match(results[2], /^# fail 1/);
  assert.match(results[3], /^package.json\nsum.js\nsum.test.js\n# Acuvo hides/);
  assert.match(read('sum.js'), /a \+ b/);
  assert.equal(json.verdict, 'verified');
});

test('on: "original_code" runs the new tests against the original code', sealed, async () => {
  const added = write('new.test.js', node.files['sum.test.js'].replace('adds', 'is new'));
  const steps = [node.fix, added, call('run_command', { command: 'node --test new.test.js', on: 'original_code' })];
  const { results, json } = await scripted(node.files, [...steps, 'Done.']);
  assert.match(results[2], /not ok 1 - is new/);
  assert.equal(json.verdict, 'verified');
});

test('a folder that is given beside the command holds for all of it', sealed, async () => {
  const steps = ['sub', 'missing'].map((workdir) => call('run_command', { command: 'ls; ls', workdir }));
  const { results } = await scripted({ 'sub/a.txt': '' }, [...steps, 'Done.']);
  assert.equal(results[0], 'a.txt\na.txt\n[exit 0]');
  assert.doesNotMatch(results[1], /sub/);
});

test('a compile into a file outside the workspace is a probe', needs(BWRAP, 'gcc --version'), async () => {
  const { checks, code } = await commandsRun({ 'a.c': 'int one(void) { return 1; }\n' }, [run('gcc a.c -o /tmp/a')]);
  assert.deepEqual(checks, []);
  assert.equal(code, 0);
});

test('builds that have gone stale are run again in their first order', needs(BWRAP, 'gcc --version'), async () => {
  const { checks, code } = await commandsRun({ 'a.c': 'int main(void) { return 1; }\n' }, [
    edit('a.c', '1', '0'),
    run('gcc -c a.c'),
    run('gcc a.o -o a'),
    run('rm a.o a'),
  ]);
  assert.deepEqual(checks.slice(2), ['acuvo gcc -c a.c 0', 'acuvo gcc a.o -o a 0']);
  assert.equal(code, 0);
});

test('a check that runs out of time behind a pipe says how to give it more', sealed, async () => {
  const files = { 'slow_test.cjs': 'setInterval(() => {}, 1000);\n' };
  const { results } = await commandsRun(files, [run('node slow_test.cjs | tail')], {
    args: ['--command-timeout', '2'],
  });
  assert.match(results[0], /timeout[\s\S]*run it again with a larger `timeout`/);
});

test('the test program that a makefile only builds is run', needs(BWRAP, 'gcc --version', 'make -v'), async () => {
  const files = {
    Makefile: 'all: sum-test\n\nsum-test: sum.c\n\t$(CC) -o sum-test sum.c\n',
    'sum.c': 'int sum(int a, int b) { return a - b; }\nint main(void) { return sum(2, 3) != 5; }\n',
  };
  const codeAfter = async (body) => (await commandsRun(files, [edit('sum.c', 'a - b', body), run('make')])).code;
  assert.deepEqual([await codeAfter('a + b'), await codeAfter('a * b')], [0, 1]);
});
