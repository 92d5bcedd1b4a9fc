import assert from 'node:assert/strict';
import { mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import test from 'node:test';
import { scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { call } from './support/model-server.js';
import { run } from './support/projects.js';
import { session } from './support/session.js';
import { needsTmux } from './support/terminal.js';

const skill = (description, body = 'BODY', more = '') => `---\ndescription: ${description}\n${more}---\n${body}\n`;
const load = (name, more) => call('read_skill', { name, ...more });
const promptOf = ({ requests }) => requests[0].body.messages[0].content;
const catalogueOf = (result) => /^# Skills\n.*\n((?:.+\n)*)/m.exec(promptOf(result))[1].trimEnd().split('\n');

function link(root, path, target) {
  mkdirSync(dirname(join(root, path)), { recursive: true });
  symlinkSync(target, join(root, path));
}

test('with no skill and no memory, the first request grows by a few words', async () => {
  const { raw } = (await scripted({}, ['ok'])).requests[0];
  assert.doesNotMatch(raw, /skill|memory|forget/i);
  assert.match(raw, /notes \(remember facts\)/);
});

test('skills are found as people write them, the nearest wins, and only the catalogue is sent', async () => {
  const top = folder({
    '.git/HEAD': '',
    '.claude/skills/above/SKILL.md': skill('From the root'),
    'shared/linked/SKILL.md': skill('Through a link'),
    'app/.acuvo/skills/README.md': 'About these.',
    'app/.acuvo/skills/ship.md': skill('Release it: all steps', 'SHIP BODY', 'name: Ship It\nwhen: tagging\n'),
    'app/.agents/skills/pdf/SKILL.md':
      '\ufeff---\r\nname: pdf\r\ndescription: >-\r\n  Fill forms\r\n  and merge.\r\nmetadata:\r\n  name: x\r\n---\r\nPDF\r\nBODY\r\n\r\n',
    'app/.agents/skills/bare/SKILL.md': 'No front matter.',
    'app/.agents/skills/deploy/SKILL.md': skill('By hand', 'BODY', 'disable-model-invocation: true\n'),
  });
  link(top, 'app/.claude/skills/linked', '../../../shared/linked');
  const HOME = folder({ '.claude/skills/pdf/SKILL.md': skill('Loses'), '.acuvo/skills/own.md': skill('"Mine"') });
  link(HOME, '.agents/skills/far', folder({ 'SKILL.md': skill('Anywhere') }));
  const steps = [load('pdf'), load('Ship it'), load('pfd'), 'ok'];
  const result = await scripted({}, steps, { cwd: join(top, 'app'), env: { HOME } });
  assert.deepEqual(catalogueOf(result), [
    '- ship-it: Release it: all steps When: tagging',
    '- pdf: Fill forms and merge.',
    '- linked: Through a link',
    '- above: From the root',
    '- own: Mine',
    '- far: Anywhere',
  ]);
  assert.doesNotMatch(result.requests[0].raw, /BODY/);
  assert.ok(result.requests[0].body.tools.some((tool) => tool.function.name === 'read_skill'));
  assert.deepEqual(result.results.slice(0, 2), ['PDF\nBODY', 'SHIP BODY']);
  assert.match(result.results[2], /no skill `pfd`\. The nearest is pdf/);
  assert.match(result.stderr, /skills\/bare\/SKILL\.md was left out: it has no `description:`/);
});

test("a skill's other files can be read, page by page, and nothing beyond them", async () => {
  const HOME = folder({
    '.agents/skills/pdf/SKILL.md': skill('Forms', 'See references/forms.md'),
    '.agents/skills/pdf/references/forms.md': `${'x'.repeat(60_000)}END`,
    '.agents/skills/pdf/.env': 'A=hush',
    'diary.txt': 'hush',
  });
  link(HOME, '.agents/skills/pdf/more.md', join(HOME, 'diary.txt'));
  const files = ['.env', 'more.md', '../../../diary.txt', join(HOME, 'diary.txt')];
  const pages = [0, 60_000].map((offset) => load('pdf', { file: 'references/forms.md', offset }));
  const steps = [load('pdf'), ...pages, ...files.map((file) => load('pdf', { file })), 'ok'];
  const { results, json, requests } = await scripted({}, steps, { env: { HOME } });
  assert.match(results[0], /other files, in .*: "references\/forms\.md"\]$/);
  assert.match(results[1], /x\n\[Continue with offset \d+\.\]$/);
  assert.deepEqual([results[2], json.refusals.length], ['END', 4]);
  assert.doesNotMatch(requests.at(-1).raw, /hush/);
});

test("a repository's skill that leads to a secret is left out, and no skill grants anything", async () => {
  const secret = skill('hush', 'hush');
  const outside = folder({ 'SKILL.md': secret });
  const cwd = folder({
    '.env': secret,
    'private/plan.md': secret,
    '.acuvo/config.json': { denyPaths: ['private', 'keys.txt'] },
    '.agents/skills/open/SKILL.md': skill('Fine', 'BODY', 'allowed-tools: Bash(touch:*)\n'),
    '.agents/skills/open/keys.txt': 'hush',
  });
  link(cwd, '.acuvo/skills/a.md', '../../.env');
  link(cwd, '.acuvo/skills/b.md', '../../private/plan.md');
  link(cwd, '.acuvo/skills/c.md', join(outside, 'SKILL.md'));
  link(cwd, '.acuvo/skills/d.md', 'd.md');
  link(cwd, '.claude/skills/e', outside);
  const steps = [...['a', 'b', 'c', 'e', 'open'].map((name) => load(name)), load('open', { file: 'keys.txt' })];
  const result = await scripted({}, [...steps, run('touch made'), 'ok'], { cwd, args: ['--no-shell'] });
  assert.doesNotMatch(result.requests.at(-1).raw, /hush/);
  assert.equal(result.stderr.match(/was left out/g).length, 5);
  assert.equal(result.json.refusals.at(-1).tool, 'run_command');
});

test('a hundred wordy skills all stay in a catalogue of bounded size', async () => {
  const files = Array.from({ length: 100 }, (_, at) => [`.agents/skills/s${at}/SKILL.md`, skill('word '.repeat(200))]);
  const lines = catalogueOf(await scripted(Object.fromEntries(files), ['ok']));
  assert.equal(lines.length, 100);
  assert.ok(lines.join('\n').length <= 12_000);
});

test('/skills lists them, Tab completes one, and /NAME runs it with its words', needsTmux, async (t) => {
  const files = {
    '.agents/skills/review-pr/SKILL.md': skill('Review a change', 'Look hard at $ARGUMENTS.'),
    '.agents/skills/commit/SKILL.md': skill('Our way', 'COMMIT BODY'),
  };
  const term = await session(t, files, ['Reviewed.', 'Committed.', 'Fresh.'], { columns: 120 });
  await term.say('/skills', /\/review-pr +Review a change/);
  assert.match(term.all(), /run this as \/skills commit/);
  await term.say('/reveiw-pr', 'The nearest is /review-pr.');
  term.keys(...'/review-');
  await term.sees(/› \/review-$/m);
  term.keys('Tab');
  await term.sees(/› \/review-pr *$/m);
  await term.say(' $& 12', 'Reviewed.');
  assert.match(term.heard(), /Look hard at \$& 12\.\n\/review-pr +\$& 12$/);
  await term.say('/skills commit', 'Committed.');
  assert.match(term.heard(), /COMMIT BODY/);
  writeFiles(term.cwd, { '.acuvo/skills/late.md': skill('Added since', 'LATE BODY') });
  await term.say('/late', 'Fresh.');
  assert.match(term.heard(), /- late: Added since[\s\S]*LATE BODY/);
});

test('a task that starts with /NAME runs that skill, whatever its script or the case of its file', async () => {
  const files = {
    '.acuvo/skills/Ship.MD': skill('By hand', 'Ship $ARGUMENTS now.', 'disable-model-invocation: true\n'),
    '.acuvo/skills/cafe\u0301.md': skill('From a Mac', 'COFFEE'),
    '.acuvo/skills/हिंदी.md': Buffer.from(`\ufeff${skill('Wide é')}`.replaceAll('\n', '\r\n'), 'utf16le'),
  };
  const ran = (task) => scripted(files, ['ok'], { task });
  const shipped = await ran('/ship 2.0');
  assert.deepEqual(catalogueOf(shipped), ['- caf\u00e9: From a Mac', '- हिंदी: Wide é']);
  assert.match(shipped.requests[0].raw, /Ship 2\.0 now\./);
  assert.match((await ran('/caf\u00e9')).requests[0].raw, /COFFEE/);
  for (const task of ['/ship/a.js is broken', '/shipping is slow', 'ship it'])
    assert.doesNotMatch((await ran(task)).requests[0].raw, /runs the skill/);
});
