import assert from 'node:assert/strict';
import { getEventListeners } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { autoLimits } from '../lib/config-auto.ts';
import { addConsent } from '../lib/config-consent.ts';
import { createLog } from '../lib/core-event.ts';
import { autoBars, confineJob } from '../lib/mode-auto-confine.ts';
import { askTool } from '../lib/tool-ask.ts';
import { mcpGroups } from '../lib/tool-mcp.ts';
import { notesTools } from '../lib/tool-notes.ts';
import { createToolbox } from '../lib/turn-toolbox.ts';
import { acuvo, scripted, start, until } from './support/acuvo.js';
import { auto, config, files, fixAdd, fixMul, green, oneFault, plan, solve, tick, together } from './support/auto.js';
import { folder, writeFiles } from './support/folder.js';
import { call, modelServer } from './support/model-server.js';
import { git } from './support/programs.js';
import { edit, run, write } from './support/projects.js';

const TWO_STEPS = [together(plan('add', 'mul'), fixAdd, tick(1)), 'CLAIM', together(fixMul, tick(2)), 'CLAIM'];

test('it names its check, works through the list turn by turn, and ends verified', async () => {
  const withScript = { 'package.json': { type: 'module', scripts: { test: 'node --test' } }, '.acuvo/config.json': {} };
  const { code, json, stderr, notes } = await auto({ ...files, ...withScript }, TWO_STEPS);
  assert.deepEqual([code, json.verdict, json.auto.iterations, json.auto.kept], [0, 'verified', 2, 2]);
  assert.match(stderr, /tested with `npm test`.*check npm test.*edit add\.js/s);
  assert.match(notes[0], /unattended.*multiplies.*plan_start/s);
  assert.match(notes.join('\n'), /Go on with step 2/);
});

test('a model with no task list is asked for one, although the check passes', async () => {
  const { code, json, requests } = await auto(oneFault, [fixAdd, 'Done.', together(plan('add'), tick(1)), 'Done.']);
  assert.match(requests[2].body.messages.at(-1).content, /no task list yet/);
  assert.deepEqual([code, json.auto.iterations], [0, 2]);
});

test('a list that is ticked off proves nothing: three turns that change nothing end the run', async () => {
  const { code, json, notes } = await auto(oneFault, [together(plan('add'), tick(1)), 'All done.']);
  assert.deepEqual([code, json.verdict, json.stoppedBecause, json.auto.iterations], [1, 'failed', 'stuck', 4]);
  assert.match(notes.at(-1), /not verified/);
});

test('three turns that fail end the run, with the cause', async () => {
  const refuse = (_, res) => void res.writeHead(400).end('{"error":{"message":"REJECTED"}}');
  const { code, json } = await auto(oneFault, [refuse]);
  assert.deepEqual([code, json.auto.iterations], [1, 3]);
  assert.match(json.error, /Three turns in a row.*REJECTED/s);
});

test('a turn that runs out of rounds is followed by another', async () => {
  const { code, json } = await auto(oneFault, [plan('add'), fixAdd, tick(1), 'Done.'], { args: ['--max-rounds', '2'] });
  assert.deepEqual([code, json.auto.iterations], [0, 2]);
});

test('a blocked step is passed over, and fails the run at the end', async () => {
  const steps = [plan('ask', 'add'), call('report_blocked', { reason: 'No key.' }), together(fixAdd, tick(2)), 'Done.'];
  const { code, json } = await auto(oneFault, steps);
  assert.deepEqual([code, json.stoppedBecause, json.auto.kept], [1, 'unfinished', 1]);
  assert.deepEqual(
    json.auto.steps.map(({ state }) => state),
    ['blocked', 'done'],
  );
});

test('a finished list with work that no test reaches is unproven', async () => {
  const steps = [together(plan('new'), write('div.js', 'export const div = 1;\n'), tick(1)), 'CLAIM'];
  const { code, json, stderr } = await auto(green, steps);
  assert.deepEqual([code, json.auto.stoppedBecause], [4, 'stuck']);
  assert.doesNotMatch(stderr.slice(stderr.indexOf('Stopped after')), /CLAIM/);
});

test('a goal that needs only prose ends when its list is done', async () => {
  const { code, json } = await auto(green, [together(plan('docs'), write('README.md', '# Calc\n'), tick(1)), 'Done.']);
  assert.deepEqual([code, json.auto.iterations], [0, 1]);
});

test('with no check it exits 2, and asks no model', async () => {
  const { code, stderr, requests, cwd } = await auto({ 'a.js': '' }, ['Done.']);
  assert.deepEqual([code, requests.length, existsSync(join(cwd, '.acuvo'))], [2, 0, false]);
  assert.match(stderr, /acuvo: .*no check.*--check/);
  const refused = await auto({ 'a.js': '', ...config({ check: 'sh test.sh' }) }, ['Done.'], { args: ['--no-shell'] });
  assert.deepEqual([refused.code, refused.requests.length], [2, 0]);
  assert.match(refused.json.error, /no check that it can use.*sh test\.sh/s);
  assert.match((await auto(files, [], { args: ['--max-rounds', '1'] })).json.error, /--max-rounds 1/);
});

test('--check is the check of a project with no tests', async () => {
  const check = "import { add } from './add.js';\nif (add(2, 3) !== 5) throw new Error('wrong');\n";
  const project = { 'package.json': { type: 'module' }, 'add.js': files['add.js'], 'check.js': check };
  const { code, json } = await auto(project, solve, { args: ['--check', 'node check.js'] });
  assert.deepEqual([code, json.auto.checks], [0, ['node check.js']]);
});

test('flags that need a person, a shell or no commands are refused', async () => {
  for (const flag of [['--plan'], ['--shell'], ['--dry-run'], ['--no-run']]) {
    const { code, stderr } = await acuvo(['--auto', ...flag, 'goal']);
    assert.equal(code, 64);
    assert.ok(stderr.includes('--auto') && stderr.includes(flag[0]), stderr);
  }
});

test('one budget covers every turn', async () => {
  const usage = { prompt_tokens: 1, completion_tokens: 1, cost: 2 };
  const steps = [{ ...TWO_STEPS[0], usage }, { text: 'Done.', usage }, ...TWO_STEPS.slice(2)];
  const { code, json, requests } = await auto(files, steps);
  assert.deepEqual([code, json.stoppedBecause, json.auto.kept, requests.length], [1, 'budget', 1, 2]);
});

test("auto.maxIterations ends the run, and so does the administrator's limit on rounds", async () => {
  const { code, json } = await auto({ ...files, ...config({ auto: { maxIterations: 1 } }) }, TWO_STEPS);
  assert.deepEqual([code, json.stoppedBecause, json.rounds], [1, 'iteration-cap', 2]);
  const capped = await auto(files, TWO_STEPS, { env: { ACUVO_HOME: folder({ 'policy.json': { maxRounds: 2 } }) } });
  assert.deepEqual([capped.json.stoppedBecause, capped.json.rounds], ['round-cap', 2]);
});

test('the limits default to 40 turns and an hour, the lower of two holds, and a wrong one is named', async () => {
  assert.deepEqual(autoLimits(undefined, {}), { maxIterations: 40, maxDurationSecs: 3600 });
  const both = autoLimits({ maxIterations: 5 }, { maxIterations: 90, maxDurationSecs: 7200 });
  assert.deepEqual(both, { maxIterations: 5, maxDurationSecs: 7200 });
  const { code, json } = await auto({ ...files, ...config({ auto: { maxIteration: 1 } }) }, []);
  assert.equal(code, 2);
  assert.match(json.error, /config\.json.*auto.*maxIterations/s);
});

test('the time limit stops a request or a command in flight', async () => {
  const project = { 'ok.js': '', 'hang.js': 'setInterval(() => {}, 1000);\n' };
  const args = ['--timeout', '600', '--command-timeout', '600'];
  const runs = ['node ok.js', 'node hang.js'].map((check) =>
    auto({ ...project, ...config({ check, auto: { maxDurationSecs: 2 } }) }, [() => {}], { args }),
  );
  for (const { code, json } of await Promise.all(runs)) {
    assert.deepEqual([code, json.stoppedBecause], [1, 'time-limit']);
    assert.ok(json.auto.iterations <= 1);
  }
});

test('commits, pushes, background processes and the REPL are hidden and refused, and the shell is sealed', async () => {
  const barred = together(
    call('git_commit', { message: 'm', paths: ['add.js'] }),
    call('git_push'),
    call('start_process', { command: 'node add.js' }),
    call('repl', { code: '1' }),
  );
  const opened = together(...['git', 'web', 'process', 'js'].map((group) => call('open_tools', { group })));
  const cwd = folder({ ...oneFault, '.env': 'A=1\n' });
  git(cwd, 'init');
  const env = {
    ACUVO_HOME: folder({ 'config.json': { shell: true } }),
    ACUVO_ALLOW_PUSH: '1',
    ACUVO_ALLOW_COMMANDS: 'git',
  };
  const commands = together(run('cat .env'), run('git commit --allow-empty -m x'));
  const { code, json, requests } = await auto({}, [opened, barred, commands, ...solve], { cwd, env });
  const offered = requests.at(-1).body.tools.map((tool) => tool.function.name);
  assert.deepEqual(
    offered.filter((name) => /^git_|process|repl|fetch/.test(name)),
    ['git_status', 'git_diff', 'git_log', 'fetch_url'],
  );
  assert.deepEqual(
    json.refusals.map(({ tool }) => tool),
    ['open_tools', 'open_tools', 'git_commit', 'git_push', 'start_process', 'repl'],
  );
  for (const { error } of json.refusals.slice(2, 6)) assert.match(error, /--auto/);
  assert.match(requests[3].raw, /Acuvo hides env.*\.git is read-only/);
  assert.equal(code, 0);
});

test('MCP tools, memory and questions are barred, and skills are not', () => {
  const mcpServers = [{ name: 'db', root: '/project', way: { ok: true } }];
  const servers = mcpGroups({ mcpServers, paths: { root: '/project' } }, {});
  const toolbox = createToolbox([...notesTools({ skills: [{}] }), askTool()], createLog(), autoBars, { late: servers });
  assert.match(toolbox.find('mcp__db__query').message, /was not run: --auto /);
  for (const name of ['remember', 'forget', 'ask_user']) assert.match(autoBars(toolbox.find(name).value), /^--auto /);
  assert.equal(autoBars(toolbox.find('read_skill').value), undefined);
});

test('neither the time limit nor a listener outlives the run', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const { signal } = new AbortController();
  const setup = { limits: { auto: { maxDurationSecs: 60 } }, policy: { allowed: [] } };
  const ended = confineJob({ setup, log: createLog(), signal });
  ended.log.add({ type: 'stop', reason: 'done', detail: '' });
  assert.deepEqual(getEventListeners(signal, 'abort'), []);
  const running = confineJob({ setup, log: createLog(), signal });
  t.mock.timers.tick(60_000);
  assert.deepEqual([ended.signal.aborted, running.signal.reason.reason], [false, 'time-limit']);
});

test('a command that was approved in a session is not approved here', async () => {
  const cwd = folder(oneFault);
  const env = { ACUVO_HOME: folder() };
  const command = 'echo 1 > made.txt';
  assert.ok(addConsent('approvals.json', cwd, [command], env).ok);
  const { json } = await auto({}, [run(command), ...solve], { cwd, env, args: ['--no-shell'] });
  assert.deepEqual([json.refusals.length, existsSync(join(cwd, 'made.txt'))], [1, false]);
  assert.equal(
    (await scripted({}, [run(command), 'Done.'], { cwd, env, args: ['--no-shell'] })).read('made.txt'),
    '1\n',
  );
});

test('a final check that fails is handed back as the next turn', async () => {
  const lint =
    "import { readFileSync } from 'node:fs';\nif (/TODO/.test(readFileSync('neg.js', 'utf8'))) throw new Error('LEFTOVER');\n";
  const project = {
    ...oneFault,
    'neg.js': `// TODO\n${files['neg.js']}`,
    'lint.js': lint,
    ...config({ finalChecks: ['node lint.js'] }),
  };
  const { code, json, notes } = await auto(project, [...solve, edit('neg.js', '// TODO\n', ''), 'Done.']);
  assert.match(notes.join('\n'), /not verified.*LEFTOVER/s);
  assert.deepEqual([code, json.auto.finalChecks], [0, [{ command: 'node lint.js', passed: true, warnings: 0 }]]);
});

async function started(project, steps, args, options) {
  const server = await modelServer(steps);
  const cwd = folder(project);
  const flags = ['--base-url', server.url, '--model', 'scripted', '--budget', '5'];
  const { child, done } = start([...flags, ...args, 'goal'], { cwd, ...options });
  const report = () => JSON.parse(readFileSync(join(cwd, 'out/report.json'), 'utf8'));
  return { child, cwd, report, requests: server.requests, done: done.finally(server.close) };
}

test('with no terminal, stdout holds the notice and nothing that the model said', async () => {
  const project = {
    ...files,
    'data/fixed.txt': 'kept\n',
    'touch.js': "import { writeFileSync } from 'node:fs';\nwriteFileSync('data/fixed.txt', 'x');\n",
    'lint.js': "console.log('add.js:1:1: warning: short name');\n",
    ...config({ finalChecks: ['node lint.js'], readOnlyPaths: ['data'] }),
  };
  const { done } = await started(project, [run('node touch.js'), ...TWO_STEPS], ['--auto', '--sandbox', 'off']);
  const { code, stdout, stderr } = await done;
  assert.equal(code, 0);
  for (const line of [
    /Stopped after 2 turns: the task list is done/,
    /Kept the edits to "add\.js"\. Fixed "adds"\. Still failing: "multiplies"/,
    /Final check `node lint\.js`: passed, 1 warning\./,
    /Read-only files touched: "data\/fixed\.txt/,
    /add\.js +\+1 [-−]1/,
    /VERIFIED/,
  ])
    assert.match(stdout, line);
  assert.doesNotMatch(stdout, /CLAIM|edit add\.js/);
  assert.match(stderr, /edit add\.js.*CLAIM/s);
});

const TERMINAL = ['python3', '-c', 'import pty, sys; pty.spawn(["sh", "-c", \'"$@" 2>err.txt\', "sh", *sys.argv[1:]])'];

test('in a terminal progress stays on stdout, unless --headless', async () => {
  const shown = async (args) => (await (await started(oneFault, solve, args, { wrap: TERMINAL })).done).stdout;
  assert.match(await shown(['--auto']), /edit add\.js.*Stopped after/s);
  const headless = await shown(['--auto', '--headless']);
  assert.match(headless, /Stopped after/);
  assert.doesNotMatch(headless, /edit add\.js/);
});

test('in a terminal, --auto with no goal asks for one and opens no session', async () => {
  const cwd = folder(files);
  await acuvo(['--auto'], { cwd, wrap: TERMINAL });
  assert.match(readFileSync(join(cwd, 'err.txt'), 'utf8'), /Give a task/);
});

test('approval of each edit is neither asked for nor dropped', async () => {
  const options = { wrap: TERMINAL, env: { ACUVO_APPROVE: 'always' } };
  const { done, cwd, requests } = await started(oneFault, solve, ['--auto'], options);
  await done;
  assert.equal(requests.length, 0);
  assert.match(readFileSync(join(cwd, 'err.txt'), 'utf8'), /--auto asks nothing\. Add --yes/);
});

test('steering that arrives while a batch is tested reaches the model', async () => {
  const check =
    "import fs from 'node:fs';\nif (fs.existsSync('new.js')) {\n  fs.writeFileSync('waiting', '');\n  while (!fs.existsSync('go')) await new Promise((wake) => setTimeout(wake, 20));\n}\n";
  const project = { 'check.mjs': check, ...config({ check: 'node check.mjs', auto: { maxIterations: 1 } }) };
  const { done, cwd, requests } = await started(project, [write('new.js', '1;\n'), 'Done.'], ['--auto']);
  await until(() => existsSync(join(cwd, 'waiting')));
  writeFiles(cwd, { '.acuvo/steer.txt': 'USE TABS', go: '' });
  await done;
  assert.match(requests.at(-1).raw, /USE TABS/);
});

test('--report holds what --json prints, for any run and any ending', async () => {
  for (const args of [[], ['--auto'], ['--no-such-flag']]) {
    const { json, read } = await scripted({}, ['Hello.'], { args: ['--report', 'out/report.json', ...args] });
    assert.deepEqual(JSON.parse(read('out/report.json')), json);
  }
});

test('a report that cannot be written is refused before anything is spent', async () => {
  const { code, json, requests } = await auto({ ...files, 'out/a': '' }, solve, { args: ['--report', 'out'] });
  assert.deepEqual([code, requests.length], [64, 0]);
  assert.match(json.error, /--report out is not a regular file/);
});

for (const [signal, exitCode] of [
  ['SIGINT', 130],
  ['SIGTERM', 143],
]) {
  test(`${signal} leaves the report and the notice, which names the edits that were not tested`, async () => {
    const { child, done, report, requests } = await started(
      oneFault,
      [fixAdd, () => {}],
      ['--auto', '--report', 'out/report.json'],
    );
    await until(() => requests.length === 2);
    child.kill(signal);
    const { code, stdout } = await done;
    assert.deepEqual([code, report().exitCode, report().changes[0].path], [exitCode, exitCode, 'add.js']);
    assert.match(stdout, /not tested, and are left in place: "add\.js/);
  });
}

test("a killed run does not leave an earlier run's success in the report", async () => {
  const project = { 'out/report.json': { ok: true } };
  const { child, done, report, requests } = await started(project, [() => {}], ['--report', 'out/report.json']);
  await until(() => requests.length === 1);
  child.kill('SIGKILL');
  await done;
  assert.equal(report().ok, false);
});
