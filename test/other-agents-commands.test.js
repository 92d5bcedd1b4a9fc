import assert from 'node:assert/strict';
import test from 'node:test';
import { fillArguments } from '../lib/prompt-arguments.ts';
import { findRole } from '../lib/prompt-roles.ts';
import { calledSkill, findSkills } from '../lib/prompt-skills.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { scripted } from './support/acuvo.js';
import { folder } from './support/folder.js';
import { call } from './support/model-server.js';
import { run } from './support/projects.js';
import { SANDBOX } from './support/repositories.js';

const head = (fields, body = 'Do it.') => `---\n${fields}\n---\n${body}\n`;
const pathsOf = (files, own) => createPaths(folder({ '.git/HEAD': '', ...files }), { env: { HOME: folder(own) } });
function skillsOf(files, own) {
  const paths = pathsOf(files, own);
  return findSkills(paths, paths.settings.env);
}

for (const [body, typed, filled, declared] of [
  ['Fix $ARGUMENTS.', '"a b" $1 $&', 'Fix "a b" $1 $&.'],
  ['$ARGUMENTS[1] then $ARGUMENTS[0]', '"a b" c', 'c then a b'],
  ['$0 to $1', 'a b', 'a to b'],
  ['$1 to $2, not $3', "it's b", "it's to b, not $3"],
  ['$1 costs $1.50 or \\$1', 'a', 'a costs $1.50 or $1'],
  ['$issue on $branch in $HOME', '7', '7 on  in $HOME', 'issue, branch'],
  ['Open $FILE', 'FILE="a b.js"', 'Open a b.js'],
  ['Plan {{args}}', 'a b', 'Plan a b'],
]) {
  test(`${body} with ${typed}`, () => assert.equal(fillArguments(body, typed, declared), filled));
}

for (const [file, text, name] of [
  ['.claude/commands/git/fix.md', 'Mend $ARGUMENTS by @notes.md', 'git:fix'],
  ['.cursor/commands/fix.md', '\ufeffMend $1 by @notes.md\r\n', 'fix'],
  ['.github/prompts/fix.prompt.md', head('description: x', 'Mend $ARGUMENTS by @notes.md'), 'fix'],
  ['.gemini/commands/fix.toml', 'description = "x"\r\nprompt = """\r\nMend {{args}} by @{notes.md}\r\n"""', 'fix'],
]) {
  test(`${file} runs in a one-shot, with the file that it imports`, async () => {
    const { requests } = await scripted({ [file]: text, 'notes.md': 'The notes.' }, ['Done.'], { task: `/${name} 42` });
    assert.match(requests[0].body.messages[1].content, /Mend 42 by .*\n\n## notes\.md\nThe notes\.$/);
  });
}

test("a command's inline commands are left to the model, and its unused fields are named", async () => {
  const files = { '.claude/commands/go.md': head('allowed-tools: Bash(git:*)', 'Status: !`touch made`') };
  const { requests, stderr, read } = await scripted(files, ['Done.'], { task: '/go' });
  assert.match(requests[0].raw, /have not been run/);
  assert.match(stderr, /Not used from \.claude\/commands\/go\.md: allowed-tools\./);
  assert.throws(() => read('made'), /ENOENT/);
});

test('a mistyped command costs nothing, and a task that starts with a route is a task', async () => {
  const files = { '.claude/commands/triage.md': 'Sort.' };
  const slip = await scripted(files, ['Done.'], { task: '/traige 42' });
  assert.deepEqual([slip.code, slip.requests.length], [64, 0]);
  assert.match(slip.stderr, /The nearest is \/triage\./);
  assert.equal((await scripted(files, ['Done.'], { task: '/health returns 500' })).requests.length, 1);
});

test('skills are found however they are grouped, and start by their name or their folder', () => {
  const { skills, notices } = skillsOf(
    {
      '.claude/skills/api/deploy/SKILL.md': head('description: a'),
      '.claude/skills/api/deploy/examples/SKILL.md': head('description: part of another'),
      '.claude/skills/web/deploy/SKILL.md': head('description: b'),
      '.github/skills/pdf/SKILL.md': head('name: PDF Tools\ndescription: c'),
      '.cursor/rules/sql.mdc': head('description: d\nalwaysApply: false'),
    },
    { '.codex/skills/mine/SKILL.md': head('description: e'), '.codex/prompts/draft.md': 'Draft.' },
  );
  assert.deepEqual(
    [skills.map(({ name }) => name), notices],
    [['deploy', 'web:deploy', 'pdf-tools', 'mine', 'draft', 'sql'], []],
  );
  assert.equal(calledSkill(skills, '/pdf now').skill.name, 'pdf-tools');
});

test("a skill of the user's runs its script, and the rest of that agent's folder stays hidden", SANDBOX, async () => {
  const HOME = folder({
    '.claude/skills/count/SKILL.md': head('description: Counts'),
    '.claude/skills/count/count.cjs': 'console.log(6 * 7)',
    '.claude/skills/count/.env': 'A=canary',
    '.claude/history.jsonl': 'canary',
  });
  const skill = `${HOME}/.claude/skills/count`;
  const steps = [`node ${skill}/count.cjs`, `cat ${skill}/.env ${HOME}/.claude/history.jsonl; echo x > ${skill}/new`];
  const { results } = await scripted({ 'package.json': {} }, [...steps.map((step) => run(step)), 'Done.'], {
    env: { HOME },
  });
  assert.match(results[0], /\b42\b/);
  assert.match(results[1], /Read-only file system/);
  assert.doesNotMatch(results[1], /canary/);
});

test("another agent's role has the tools that it would have there", () => {
  const paths = pathsOf({
    '.claude/agents/team/all.md': head('description: x'),
    '.claude/agents/plan.md': head('permissionMode: plan'),
    '.claude/agents/some.md': head('tools: Read, Grep, Bash(git log:*)'),
    '.github/agents/copilot.agent.md': head("tools: ['search/codebase', 'execute']"),
  });
  const toolsOf = (name) => findRole(paths, name).value.tools;
  assert.deepEqual(toolsOf('all').slice(-2), ['write', 'run_command']);
  assert.deepEqual(toolsOf('plan'), ['read', 'git_status', 'git_diff', 'git_log']);
  assert.deepEqual(toolsOf('some'), ['read', 'search_text', 'bash(git log:*)']);
  assert.deepEqual(toolsOf('copilot'), ['read', 'run_command']);
});

test('a role is offered, keeps off the tools that it bars, and says what it cannot have', async () => {
  const role = head('description: finds files\nmodel: sonnet\ndisallowedTools: Write, Bash\nskills: pdf', 'Seek.');
  const steps = [call('delegate', { task: 'find', role: 'finder' }), 'Found.', 'Done.'];
  const { requests, stderr } = await scripted({ '.claude/agents/finder.md': role }, steps);
  assert.match(requests[0].raw, /- finder: finds files/);
  const { model, tools, messages } = requests[1].body;
  const names = tools.map((tool) => tool.function.name);
  assert.deepEqual(
    [model, names.filter((name) => /read_file|write|edit|run_/.test(name))],
    ['scripted', ['read_file']],
  );
  assert.match(messages[0].content, /Seek\./);
  assert.match(stderr, /Not used from \.claude\/agents\/finder\.md: skills\..*asks for the model sonnet/s);
});
