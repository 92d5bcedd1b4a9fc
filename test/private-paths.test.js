import assert from 'node:assert/strict';
import { join } from 'node:path';
import test from 'node:test';
import { updateSecrets } from '../lib/agent-secrets.ts';
import { loadSetup } from '../lib/agent-setup.ts';
import { sandboxPaths } from '../lib/command-sandbox-paths.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { walkForModel, walkTree } from '../lib/workspace-walk.ts';
import { folder } from './support/folder.js';

const words = (text) => text.trim().split(/\s+/);
const empty = (names) => Object.fromEntries(words(names).map((name) => [name, '']));

async function setupIn(t, dir, HOME = folder()) {
  const scope = openScope();
  t.after(() => scope.close());
  return loadSetup({ dir }, { HOME }, scope);
}

test('credential files and their copies are hidden, and their look-alikes are not', () => {
  const { hidden } = createPaths(folder());
  const secret = words(`
    terraform.tfstate.backup terraform.tfstate.1700000000.backup id_rsa.old id_ed25519~ a/site.key.bak .npmrc.orig
    credentials(1).json credentials-old.json .credentials.json.swp #.netrc# prod.env.2024-01-31 .dev.vars .flaskenv
    .streamlit/secrets.toml config/secrets.yml client_secret_12.json .kube/config.bak .docker/config.json .zsh_history
    .secrets/db.txt api.env.eu .acuvo/undone/a a/.acuvo/sessions/b
  `);
  const plain = words(`
    id_rsa.pub src/env.ts jest.env.js src/credentials/index.ts locales/en/auth.json chart/templates/secrets.yaml
    .docker/Dockerfile docs/secrets.md key history.json notes.old
  `);
  assert.deepEqual(secret.filter(hidden), secret);
  assert.deepEqual(plain.filter(hidden), []);
});

test("at home, tools' logins are refused, and other hidden files are searched only when named", () => {
  const HOME = folder(empty('.bashrc .config/nvim/init.lua notes/a.md notes/.b'));
  const paths = createPaths(HOME, { env: { HOME } });
  const logins = words('.config/gcloud/a.db .newtool/oauth_token.json .local/share/x/credentials .codex/auth.json');
  assert.deepEqual(logins.filter(paths.hidden), logins);
  assert.deepEqual(words('.bashrc .config/nvim/lua/auth.lua notes/tokens.json').filter(paths.hidden), []);
  assert.deepEqual(walkForModel(paths).files, ['notes/.b', 'notes/a.md']);
  assert.deepEqual(walkForModel(paths, '.config').files, ['.config/nvim/init.lua']);
  assert.equal(createPaths(join(HOME, '.config'), { env: { HOME } }).hidden('rclone/rclone.conf'), true);
});

test("the model's walks honour git's global ignore file, and undo's do not", () => {
  const root = folder({ '.gitignore': '!kept.mine', ...empty('.git/HEAD a.mine kept.mine sub/b.mine sub/c.other') });
  const homes = [
    [{ '.config/git/ignore': '*.mine' }],
    [{ 'xdg/git/ignore': '*.mine' }, (home) => ({ XDG_CONFIG_HOME: join(home, 'xdg') })],
    [
      {
        '.gitconfig': '[Core]\r\n\texcludesFile = "~/my rules" ; why\r\n',
        'my rules': '*.mine',
        '.config/git/ignore': '*',
      },
    ],
    [{ '.gitconfig': '[include]\npath = more', more: '[core] excludesfile=~/rules', rules: '*.mine' }],
    [{ '.gitconfig': '[includeIf "gitdir:/"]\npath = ~/more', more: '[core]\nexcludesfile=~/rules', rules: '*.mine' }],
  ];
  for (const [files, more] of homes) {
    const HOME = folder(files);
    const env = { HOME, ...more?.(HOME) };
    assert.deepEqual(walkTree(root, '', env).files, ['.gitignore', 'kept.mine', 'sub/c.other']);
    assert.deepEqual(walkTree(join(root, 'sub'), '', env).files, ['c.other']);
  }
  assert.equal(walkTree(root).files.length, 5);
});

test('brackets and braces match their own text as well as what they stand for', () => {
  const denyPaths = ['app/[id]/key[0-9].ts', 'app/[[...slug]]', '{a,b}'];
  const names = ['app/[id]/key1.ts', 'app/i/key1.ts', 'app/[[...slug]]/page.ts', '{a,b}/x', 'b/x'];
  const { hidden } = createPaths(folder(), { denyPaths });
  assert.deepEqual([...names, 'app/[id]/page.ts'].filter(hidden), names);
});

test("the lists of the folders above, and the user's, hold in a subfolder", async (t) => {
  const denyPaths = ['notes', 'apps/*/private', '{apps/web/a.txt,x}', '**/web/gen/*.js', 'apps/api/b.txt', '/top'];
  const top = folder({
    '.acuvo/config.json': { denyPaths, readOnlyPaths: ['apps/web/spec'], sandbox: 'offline' },
    ...empty('.git/HEAD top/a apps/api/b.txt apps/web/private/a notes/inner/a'),
    ...empty('.acuvo/sessions/a .acuvo/undone/a apps/api/.acuvo/checkpoints/a'),
  });
  const HOME = folder({ '.acuvo/config.json': { denyPaths: ['apps/web/mine', '~/diary/*.md'] }, 'diary/a.md': '' });
  const { paths, policy, offline } = (await setupIn(t, join(top, 'apps/web'), HOME)).value;
  const denied = words('src/notes/a private/a a.txt gen/a.js mine');
  assert.deepEqual([...denied, 'b.txt', 'top/a', 'spec/a'].filter(paths.hidden), denied);
  assert.equal(paths.resolve('spec/a', 'write').kind, 'read-only');
  assert.equal(offline, true);

  const hidden = sandboxPaths({ argv: ['node'], cwd: top }, paths, policy, []).hidden.map(({ path }) => path);
  const beside = words(
    'top notes apps/api/b.txt apps/web/private .acuvo/sessions .acuvo/undone apps/api/.acuvo/checkpoints',
  );
  for (const path of [...beside.map((each) => join(top, each)), join(HOME, 'diary/a.md')])
    assert.ok(hidden.includes(path), path);

  const inside = (await setupIn(t, join(top, 'notes/inner'))).value;
  assert.equal(inside.paths.resolve('a', 'read').kind, 'denied');
  const covered = sandboxPaths({ argv: ['node'], cwd: top }, inside.paths, inside.policy, []).hidden;
  assert.ok(covered.some(({ path }) => path === join(top, 'notes/inner/a')));
  assert.match(inside.notices.join(), /whole workspace lies in denyPaths/);
});

test('a config above that cannot be read, or a key that is there twice, stops the run', async (t) => {
  const top = folder({ '.acuvo/config.json': '{ "denyPaths": ["a"],\n"auto": {}, "denyPaths": [] }', 'sub/a': '' });
  for (const dir of [top, join(top, 'sub')])
    assert.match((await setupIn(t, dir)).message, /config\.json has "denyPaths" a second time, on line 2/);
});

test('an entry that is plainly mistyped gets a message, and a sound one gets none', async (t) => {
  const slips = [
    [['secrets', 'secrets'], /is there twice/],
    [['secerts'], /does not protect `secrets`/],
    [['config/prod.yaml'], /does not protect `config\/prod\.yml`/],
    [['!secrets/a'], /no exceptions/],
    [['^secrets/.*$'], /regular expression/],
    [['app/[id/a'], /not closed/],
    [['a.txt, secrets'], /several paths/],
    [[' '], /is empty/],
    [['secrets/', '*.{pem,key}', 'config/prod.yml', 'not-yet-there', '.env', 'app/[id]', '$HOME/diary'], /^$/],
  ];
  for (const [denyPaths, message] of slips) {
    const dir = folder({ '.acuvo/config.json': { denyPaths }, ...empty('secrets/a config/prod.yml venv/a') });
    const { notices, paths } = (await setupIn(t, dir)).value;
    assert.match(notices.join(), message);
    if (denyPaths[0].includes(',')) assert.equal(paths.hidden('secrets/a'), true);
  }
});

test("at home, any program's settings are closed, but not a shell's or an editor's", () => {
  const HOME = folder(empty('.dbt/profiles.yml'));
  const { hidden } = createPaths(HOME, { env: { HOME } });
  const closed = words('.dbt/profiles.yml .config/pip/pip.conf .nuget/NuGet/NuGet.Config .msmtprc .newtool/a.toml.bak');
  assert.deepEqual(closed.filter(hidden), closed);
  const open = words('.zshrc .vimrc .tmux.conf .config .config/Code/User/settings.json .local/bin/a.sh work/a.json');
  assert.deepEqual(open.filter(hidden), []);
  assert.equal(createPaths(join(HOME, '.dbt'), { env: { HOME } }).hidden('profiles.yml'), false);
});

test("a package's own lists hold from the repository's root, and a broken config closes its package", async (t) => {
  const top = folder({
    'api/.acuvo/config.json': { denyPaths: ['secrets', '/a.txt'], readOnlyPaths: ['spec/'] },
    'web/.acuvo/config.json': '{ "denyPaths": [',
    ...empty('api/secrets/a api/spec/a'),
  });
  const setup = (await setupIn(t, top)).value;
  const notices = [];
  updateSecrets(setup, { add: ({ text }) => notices.push(text) });
  const { paths, policy } = setup;
  const denied = words('api/secrets/a api/src/secrets/a api/a.txt web/a');
  assert.deepEqual([...denied, 'secrets/a', 'api/src/a.txt'].filter(paths.hidden), denied);
  assert.equal(paths.resolve('api/spec/a', 'write').kind, 'read-only');
  assert.match(notices.join(), /no tool opens web\//);
  const { hidden } = sandboxPaths({ argv: ['node'], cwd: top }, paths, policy, []);
  assert.ok(hidden.some(({ path }) => path === join(top, 'api/secrets')));
});
