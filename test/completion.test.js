import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { COMMANDS, SUBCOMMANDS } from '../lib/config-commands.ts';
import { FLAGS } from '../lib/config-flags.ts';
import { acuvo, bundlePath, scripted } from './support/acuvo.js';
import { folder, writeFiles } from './support/folder.js';
import { needs } from './support/programs.js';
import { inTerminal } from './support/terminal.js';

const cwd = folder({ 'page one.html': '', 'pack/a.js': '', 'verify/a.js': '' });
const general = Object.keys(FLAGS).filter((name) => FLAGS[name].commands.some((each) => !COMMANDS[each].word));
const scriptFor = async (shell) => (await acuvo(['completion', shell])).stdout;

/** What is typed after `acuvo`, and what its last word becomes. Undefined where nothing may be offered. */
const CASES = [
  ['veri', 'verify'],
  ['--dir pack rew', 'rewind'],
  ['--max-r', '--max-rounds'],
  ['--sandbox offl', 'offline'],
  ['--sandbox=offl', '--sandbox=offline'],
  ['--provider ant', 'anthropic'],
  ['--engine acuvo-face --engine acuvo-vo', 'acuvo-voice'],
  ['completion z', 'zsh'],
  ['rewind --forc', '--force'],
  ['--forc', undefined],
  ['verify --stri', '--strict'],
  ['verify --refu', undefined],
  ['--dir pa', 'pack/'],
  ['--dir=pa', '--dir=pack/'],
  ['"a task" --design pag', 'page one.html'],
  ['--model pa', undefined],
  ['--model veri', undefined],
  ['pag', undefined],
];

async function pressTab(command, env) {
  const term = await inTerminal({ command }, { cwd, env, columns: 200, rows: 150 });
  await term.sees('ready>');
  for (const [at, [typed, wanted]] of CASES.entries()) {
    term.type(`acuvo ${typed}\t@${at}@`);
    await term.sees(`@${at}@`);
    const line = term.screen().split('\n').at(-1).replace(`@${at}@`, '').replace('\\ ', ' ').replace(/[ =]$/, '');
    assert.equal(line, `ready> acuvo ${wanted ? typed.replace(/\S+$/, wanted) : typed}`);
    term.keys('C-u');
  }
  for (const [typed, all] of [
    ['--', general.map((name) => `--${name}`)],
    ['', SUBCOMMANDS],
  ]) {
    term.type(`\x15\x0cacuvo ${typed}\t`);
    await term.until(() => all.every((word) => term.screen().split(/\s+/).includes(word)), all);
  }
  term.close();
}

test('Tab in bash', needs('tmux -V', 'bash --version'), async () => {
  const rc = `PS1='ready> '; bind 'set show-all-if-ambiguous on'; bind 'set completion-query-items 0'\n${await scriptFor('bash')}`;
  await pressTab(['bash', '--rcfile', join(folder({ rc }), 'rc')]);
});

for (const how of ['eval', 'fpath']) {
  test(`Tab in zsh, loaded through ${how}`, needs('tmux -V', 'zsh --version'), async () => {
    const home = folder({ 'functions/_acuvo': await scriptFor('zsh') });
    const init = 'autoload compinit; compinit -u -D';
    const load = how === 'eval' ? `${init}; eval "$(<~/functions/_acuvo)"` : `fpath+=~/functions; ${init}`;
    writeFiles(home, { '.zshrc': `${load}; bindkey -e; unsetopt auto_remove_slash; LISTMAX=999; PS1='ready> '` });
    await pressTab(['zsh', '-d'], { HOME: home });
  });
}

test('completion in fish', needs('fish --version'), async () => {
  const home = folder({ 'acuvo.fish': await scriptFor('fish') });
  symlinkSync(bundlePath, join(home, 'acuvo'));
  const env = { PATH: `${home}:${process.env.PATH}`, HOME: home };
  const offered = (typed) =>
    execFileSync('fish', ['-N', '-c', 'source ~/acuvo.fish; complete -C $argv[1]', `acuvo ${typed}`], { cwd, env })
      .toString()
      .split('\n')
      .filter(Boolean);
  const words = (typed) => offered(typed).map((line) => line.split('\t')[0]);
  for (const [typed, wanted] of CASES) assert.deepEqual(words(typed), wanted ? [wanted] : [], typed);
  assert.deepEqual(words('--').sort(), general.map((name) => `--${name}`).sort());
  assert.deepEqual(words('').sort(), SUBCOMMANDS.toSorted());
  assert.ok(offered('--bud').includes(`--budget\t${FLAGS.budget.help}`));
  assert.deepEqual(offered('spen'), ['spend\twhat the runs here have cost']);
});

test('a missing or unknown shell is a usage error, and a sentence is a task', async () => {
  for (const rest of [[], ['powershell'], ['constructor'], ['bash', 'zsh']]) {
    const { code, stdout, stderr } = await acuvo(['completion', ...rest]);
    assert.deepEqual([code, stdout], [64, '']);
    assert.match(stderr, /needs bash, zsh or fish|Did you mean `acuvo completion bash`/);
  }
  const run = await scripted({}, ['Done.'], { task: 'completion of the parser' });
  assert.deepEqual([run.json.task, run.requests.length], ['completion of the parser', 1]);
  assert.equal(`${(await acuvo(['completion', 'fish', '--json'])).json.script}\n`, await scriptFor('fish'));
});
