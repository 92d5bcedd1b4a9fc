import assert from 'node:assert/strict';
import { chmodSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { openRecorder } from '../lib/checkpoint-recorder.ts';
import { createLog } from '../lib/core-event.ts';
import { fail } from '../lib/core-result.ts';
import { batchSince, rewindBatch } from '../lib/mode-auto-rewind.ts';
import { diskWorkspace } from '../lib/workspace-files.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo, treeOf } from './support/acuvo.js';
import {
  auto,
  breakNeg,
  config,
  files,
  fixAdd,
  fixMul,
  green,
  insist,
  oneFault,
  plan,
  solve,
  tick,
  together,
} from './support/auto.js';
import { folder } from './support/folder.js';
import { edit, read, run, write } from './support/projects.js';

const ONE_TURN = config({ auto: { maxIterations: 1 } });
const outcomes = ({ auto }) => auto.batches.map(({ outcome }) => outcome);

test('a batch that keeps failing is rewound alone, and the run goes on; rewind then undoes the rest', async () => {
  const cwd = folder(files);
  const before = treeOf(cwd, ['.acuvo']);
  const first = [together(plan('add', 'mul'), fixAdd, tick(1)), 'Done.'];
  const second = [together(fixMul, breakNeg, write('lib/extra.js', '1;\n'), tick(2)), ...insist];
  const { code, json, notes } = await auto(
    {},
    [...first, ...second, together(read('mul.js'), fixMul, tick(2)), 'Done.'],
    { cwd },
  );
  assert.deepEqual([code, outcomes(json)], [0, ['kept', 'rewound', 'kept']]);
  assert.match(json.auto.batches[1].why, /broke .*negates/);
  assert.match(notes.join('\n'), /Rewound the edits to.*2\. \[todo\] mul/s);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), treeOf(folder(green), ['.acuvo']));
  assert.deepEqual(
    json.changes.map(({ path }) => path),
    ['add.js', 'mul.js'],
  );
  assert.equal((await acuvo(['rewind', json.checkpoint], { cwd })).code, 0);
  assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
});

test('a failing batch is handed back first, and stays once it is put right', async () => {
  const steps = [together(plan('add'), fixAdd, breakNeg, tick(1)), 'Done.', edit('neg.js', '=> a', '=> -a'), 'Done.'];
  const { code, json, notes } = await auto(oneFault, steps);
  assert.match(notes.join('\n'), /This batch of edits fails\. It broke .*negates/);
  assert.deepEqual([code, outcomes(json)], [0, ['kept']]);
});

test('a step that is rewound twice is left for the steps after it', async () => {
  const attempt = [together(read('neg.js'), breakNeg, tick(1)), ...insist];
  const { code, json } = await auto(oneFault, [
    plan('neg', 'add'),
    ...attempt,
    ...attempt,
    together(fixAdd, tick(2)),
    'Done.',
  ]);
  assert.deepEqual([code, json.stoppedBecause, outcomes(json)], [1, 'unfinished', ['rewound', 'rewound', 'kept']]);
});

const REWOUND = {
  'fixes no test': [[edit('add.js', 'a - b', 'b - a')], /fixed no test/],
  'leaves results that cannot be read': [[fixAdd, write('neg.js', 'export const neg = (;\n')], /cannot be read|broke/],
  'ends the runner early': [[fixAdd, edit('mul.js', 'a + b', 'process.exit(0)')], /cannot be read|Fewer tests/],
  'removes a failing test': [
    [fixAdd, edit('calc.test.js', "test('multiplies'", "// test('multiplies'")],
    /Fewer tests ran/,
  ],
  'skips a failing test': [
    [fixAdd, edit('calc.test.js', "test('multiplies'", "test.skip('multiplies'")],
    /Fewer tests ran/,
  ],
};

for (const [name, [edits, why]] of Object.entries(REWOUND)) {
  test(`a batch that ${name} is rewound`, async () => {
    // What a runner reports of a test file that breaks off is part of what is tested here.
    const settings = config({ check: 'node --test', auto: { maxIterations: 1 } });
    const { code, json, cwd } = await auto({ ...files, ...settings }, [
      together(plan('all'), ...edits, tick(1)),
      'Done.',
    ]);
    assert.deepEqual([code, outcomes(json), json.changes], [1, ['rewound'], []]);
    assert.match(json.auto.batches[0].why, why);
    assert.deepEqual(treeOf(cwd, ['.acuvo']), treeOf(folder(files), ['.acuvo']));
  });
}

test('progress cannot be read from a check that names no tests', async () => {
  const project = {
    ...files,
    'check.js': "import './add.js';\nprocess.exit(1);\n",
    ...config({ check: 'node check.js', auto: { maxIterations: 1 } }),
  };
  const { json } = await auto(project, solve);
  assert.deepEqual(outcomes(json), ['rewound']);
  assert.match(json.auto.batches[0].why, /cannot be read/);
});

test('a batch that only adds a file is tested too, by a script that had passed', async () => {
  const runner =
    "import fs from 'node:fs';\nfor (const name of fs.readdirSync('cases')) await import('./cases/' + name);\n";
  const project = {
    'all.mjs': runner,
    'cases/a.mjs': '',
    ...config({ check: 'node all.mjs', auto: { maxIterations: 1 } }),
  };
  const { json } = await auto(project, [write('cases/b.mjs', "throw new Error('no');\n"), 'Done.']);
  assert.deepEqual([outcomes(json), json.changes], [['rewound'], []]);
});

test('knownFailures do not block, and are not given as the task', async () => {
  const { code, json, requests } = await auto({ ...files, ...config({ knownFailures: ['multiplies'] }) }, solve);
  assert.deepEqual([code, json.verdict, json.auto.batches[0].failing], [0, 'verified', []]);
  assert.match(requests[0].body.messages[0].content, /not your task: "multiplies"/);
});

for (const args of [[], ['--no-checkpoint']]) {
  test(`what a command did is rewound with its batch: files, modes, links and folders ${args}`, async () => {
    const script = `import fs from 'node:fs';
fs.rmSync('neg.js');
fs.rmSync('bin', { recursive: true });
fs.rmSync('link');
fs.writeFileSync('link', 'now a file');
fs.mkdirSync('a/b', { recursive: true });
fs.writeFileSync('a/b/c.txt', 'new');
`;
    const cwd = folder({ ...green, ...ONE_TURN, 'tidy.js': script, 'bin/go.sh': 'true\n' });
    chmodSync(join(cwd, 'bin/go.sh'), 0o755);
    symlinkSync('add.js', join(cwd, 'link'));
    const before = treeOf(cwd, ['.acuvo']);
    const { json } = await auto({}, [together(plan('tidy'), run('node tidy.js')), 'Done.'], { cwd, args });
    assert.deepEqual([outcomes(json), json.auto.batches[0].skipped], [['rewound'], []]);
    assert.deepEqual(treeOf(cwd, ['.acuvo']), before);
  });
}

test('a file that the user saved meanwhile is left, and named', async () => {
  const cwd = folder({ ...green, ...ONE_TURN });
  const save = () => {
    writeFileSync(join(cwd, 'extra.js'), '// mine\n');
    return 'Done.';
  };
  const { read, stderr } = await auto({}, [together(plan('neg'), breakNeg, write('extra.js', '1;\n')), save, 'Done.'], {
    cwd,
  });
  assert.deepEqual([read('extra.js'), read('neg.js')], ['// mine\n', files['neg.js']]);
  assert.match(stderr, /Not restored: extra\.js \(someone else changed it too\)/);
});

test('a path that the workspace refuses as leased is skipped and named, and the others are restored', async () => {
  const root = folder({ a: 'old', b: 'old' });
  const disk = diskWorkspace();
  const paths = createPaths(root);
  const recorder = openRecorder({ paths, log: createLog(), id: 'run', task: '', env: {}, keep: false });
  const apply = (ops) => recorder.apply(ops, () => disk.apply(ops));
  await apply(
    ['a', 'b'].map((path) => ({
      action: 'write',
      place: paths.resolve(path, 'inside').value,
      bytes: Buffer.from('new'),
    })),
  );
  const workspace = {
    apply: async (ops) => (ops[0].place.path === 'a' ? fail('leased', '`a` is leased to "two".') : apply(ops)),
  };
  const { skipped } = await rewindBatch(
    { paths, workspace, log: createLog() },
    recorder,
    batchSince(root, recorder, 0),
  );
  recorder.close();
  assert.deepEqual(skipped, [{ path: 'a', why: 'another terminal holds it' }]);
  assert.deepEqual(
    ['a', 'b'].map((path) => readFileSync(join(root, path), 'utf8')),
    ['new', 'old'],
  );
});
