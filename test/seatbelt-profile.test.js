import assert from 'node:assert/strict';
import test from 'node:test';
import fc from 'fast-check';
import { seatbeltArguments } from '../lib/command-seatbelt.ts';
import { profileOf } from './support/seatbelt.cjs';

const HOME = '/Users/ada';
const ROOT = `${HOME}/code/app`;
const TEMP = '/private/tmp/acuvo-tmp-abcdef';
const USER_TEMP = '/private/var/folders/zz/abc123/T';
const file = (path) => ({ path, folder: false });
const PATHS = {
  writable: [`${HOME}/.npm/_cacache`, ROOT],
  readOnly: [`${ROOT}/.git`, `${ROOT}/spec/golden`],
  hidden: [`${HOME}/.ssh`, `${HOME}/.claude`, `${ROOT}/config/private/key`, '/private/var/run/docker.sock'].map(file),
  revealed: { folders: [`${HOME}/.claude/skills`], hidden: [file(`${HOME}/.claude/skills/a/.env`)] },
  needed: [ROOT, '/tmp/tools/bin'],
};
const SEALED_PATHS = {
  ...PATHS,
  readOnly: [...PATHS.readOnly, `${USER_TEMP}/acuvo-seal-abcdef`],
  covered: [{ path: `${ROOT}/api/.env` }],
  veils: [
    { path: HOME, kept: [`${HOME}/code`, `${HOME}/.nvm`, `${HOME}/.ssh`] },
    { path: `${HOME}/code`, kept: [ROOT] },
  ],
  safeguarded: { readOnly: [`${ROOT}/var/data`, `${ROOT}/node_modules`], caches: [`${ROOT}/node_modules/.cache`] },
  pinned: [ROOT, `${ROOT}/var`],
};
const SEAL = { network: [3000], foreign: ['/private/tmp/theirs'] };
const profile = (paths, settings) => profileOf(seatbeltArguments(paths, { temp: TEMP, network: 'open', ...settings }));

/** `table` has, for each path, what may be done with it: `r`ead, `w`rite, and `m`ove or remove. */
function assertAccess(allows, table) {
  const operations = { r: 'file-read-data', w: 'file-write-data', m: 'file-write-unlink' };
  const access = (path) => [...'rwm'].filter((letter) => allows(operations[letter], path)).join('');
  assert.deepEqual(Object.fromEntries(Object.keys(table).map((path) => [path, access(path)])), table);
}

const FOR_EVERY_COMMAND = {
  [`${ROOT}/src/a.js`]: 'rwm',
  [`${ROOT}/src`]: 'rwm',
  [`${ROOT}/.gitignore`]: 'rwm',
  [`${HOME}/.npm/_cacache/a`]: 'rwm',
  [`${TEMP}/a`]: 'rwm',
  '/usr/local/bin/node': 'r',
  '/dev/ttys001': 'r',
  [`${ROOT}/.git/hooks/pre-commit`]: 'r',
  [`${ROOT}/spec/golden/a`]: 'r',
  [`${HOME}/.ssh/id_ed25519`]: '',
  [`${ROOT}/config/private/key`]: '',
  [`${HOME}/.claude/history`]: '',
  [`${HOME}/.claude/skills/a/run.sh`]: 'r',
  [`${HOME}/.claude/skills/a/.env`]: '',
  // None of these can be renamed, or swapped for a link.
  [ROOT]: 'rw',
  [TEMP]: 'rw',
  [`${HOME}/.npm/_cacache`]: 'rw',
  [`${ROOT}/config`]: 'rw',
  [`${ROOT}/config/private`]: 'rw',
  [`${ROOT}/spec`]: 'rw',
  // The shared temp folders.
  '/private/tmp/new.txt': 'rwm',
  '/private/tmp/tools/bin/node': 'r',
  '/private/tmp/acuvo-tmp-others/a': '',
  [`${USER_TEMP}/acuvo-scratch-abcdef/.env`]: '',
  [`${USER_TEMP}/tmp.AbCdEf`]: 'rwm',
  [`${USER_TEMP}/xcrun_db`]: 'rwm',
};

test('an ordinary command reaches what the manual says', () => {
  assertAccess(profile(PATHS), {
    ...FOR_EVERY_COMMAND,
    [`${HOME}/.zshrc`]: 'r',
    [`${ROOT}-other/a`]: 'r',
    [`${ROOT}/api/.env`]: 'rwm',
    [`${USER_TEMP}/mockitoboot1.jar`]: 'rwm',
  });
});

test('a sealed command sees no env file or other project, and cannot change what a rewind would not bring back', () => {
  const allows = profile(SEALED_PATHS, SEAL);
  assertAccess(allows, {
    ...FOR_EVERY_COMMAND,
    [HOME]: '',
    [`${HOME}/Documents/tax.pdf`]: '',
    [`${HOME}/code/other/a.js`]: '',
    [`${HOME}/.nvm/node`]: 'r',
    [`${ROOT}/api/.env`]: '',
    [`${ROOT}/api`]: 'rw',
    [`${ROOT}/var/data/db`]: 'r',
    [`${ROOT}/var`]: 'rw',
    [`${ROOT}/node_modules/a/index.js`]: 'r',
    [`${ROOT}/node_modules/.cache/a`]: 'rwm',
    '/private/tmp/theirs/a': '',
    [`${USER_TEMP}/theirs`]: '',
    [`${USER_TEMP}/acuvo-seal-abcdef/prelude`]: 'r',
  });
  assert.ok(allows('file-read-metadata', { path: HOME, 'vnode-type': 'DIRECTORY' }));
  assert.ok(!allows('file-read-metadata', `${ROOT}/api/.env`));
  assert.ok(profile(SEALED_PATHS, { ...SEAL, listsCovered: true })('file-read-metadata', `${ROOT}/api/.env`));
});

test('a crowded /tmp is closed to a sealed command, but for here-documents', () => {
  const foreign = Array.from({ length: 5000 }, (_, index) => `/private/tmp/${index}`);
  assertAccess(profile(SEALED_PATHS, { ...SEAL, foreign }), {
    '/private/tmp/4999': '',
    '/private/tmp/sh-thd-123': 'rwm',
    [`${TEMP}/a`]: 'rwm',
  });
});

test('a copy in the temp folder cannot write to the workspace, even one in /tmp', () => {
  const copy = `${USER_TEMP}/acuvo-scratch-abcdef/app`;
  assertAccess(profile({ writable: [copy], readOnly: [], hidden: [], needed: ['/private/tmp/app', copy] }), {
    [`${copy}/a.js`]: 'rwm',
    [`${copy}-neighbour/a.js`]: 'r',
    '/private/tmp/app/a.js': 'r',
  });
});

test('the network is open, this machine only, or the offered ports only', () => {
  const targets = {
    web: { host: '192.0.2.1', port: 3000 },
    database: { host: '127.0.0.1', port: 5432 },
    offered: { host: '127.0.0.1', port: 3000 },
    names: '/private/var/run/mDNSResponder',
    databaseSocket: '/private/tmp/.s.PGSQL.5432',
    workspaceSocket: `${ROOT}/db.sock`,
    ownSocket: `${TEMP}/listener`,
    jvm: `${USER_TEMP}/.java_pid12`,
    docker: '/private/var/run/docker.sock',
    agent: '/private/tmp/com.apple.launchd.abc/Listeners',
    tmux: '/private/tmp/tmux-501/default',
    editor: `${USER_TEMP}/vscode-git-1.sock`,
  };
  const reached = (allows) => Object.keys(targets).filter((name) => allows('network-outbound', targets[name]));
  assert.equal(
    reached(profile(PATHS)).join(' '),
    'web database offered names databaseSocket workspaceSocket ownSocket jvm',
  );
  assert.equal(
    reached(profile(PATHS, { network: 'loopback' })).join(' '),
    'database offered workspaceSocket ownSocket jvm',
  );
  assert.equal(reached(profile(SEALED_PATHS, SEAL)).join(' '), 'offered ownSocket');
  assert.equal(reached(profile(SEALED_PATHS, { ...SEAL, network: [] })).join(' '), 'ownSocket');
  assert.ok(profile(SEALED_PATHS, SEAL)('network-inbound', targets.offered));
});

test('other processes, apps and services are out of reach', () => {
  const allows = profile(PATHS);
  for (const operation of ['signal', 'process-info-pidinfo']) {
    assert.ok(allows(operation, { target: 'same-sandbox' }));
    assert.ok(!allows(operation, { target: 'others' }));
  }
  for (const operation of ['lsopen', 'appleevent-send', 'job-creation']) assert.ok(!allows(operation));
  assert.ok(!allows('mach-lookup', { 'global-name': 'com.apple.pasteboard.1' }));
  assert.ok(!allows('sysctl-read', { 'sysctl-name': 'kern.procargs2.1' }));
  assert.ok(allows('sysctl-read', { 'sysctl-name': 'hw.ncpu' }));
  const certificates = { 'global-name': 'com.apple.trustd.agent' };
  assert.ok(allows('mach-lookup', certificates));
  assert.ok(!profile(SEALED_PATHS, SEAL)('mach-lookup', certificates));
});

test('a rule holds for both forms of an accent, and behind /private', () => {
  const hidden = [`${ROOT}/caf\u00e9/key`, `${ROOT}/the\u0301`, '/var/db/key', '/etc/key'].map(file);
  assertAccess(profile({ ...PATHS, hidden }), {
    [`${ROOT}/cafe\u0301/key`]: '',
    [`${ROOT}/cafe\u0301`]: 'rw',
    [`${ROOT}/th\u00e9`]: '',
    '/private/var/db/key': '',
    '/private/etc/key': '',
  });
});

test('no name changes the text of the rules', () => {
  const piece = fc.constantFrom('"', '\\', ')', '(allow default)', '\n', ';', '#', '=', ' ', '-D', 'a', '.*');
  const argumentsFor = (name) =>
    seatbeltArguments({ ...PATHS, hidden: [file(`${ROOT}/${name}`)] }, { temp: TEMP, network: 'open' });
  const holds = (pieces) => {
    const name = pieces.join('');
    assert.equal(argumentsFor(name)[1], argumentsFor('plain')[1]);
    assertAccess(profileOf(argumentsFor(name)), { [`${ROOT}/${name}`]: '', [`${ROOT}/${name}x`]: 'rwm' });
  };
  fc.assert(fc.property(fc.array(piece, { minLength: 1 }), holds), { seed: 1, numRuns: 50 });
});

test("the most paths that the sandbox takes fit macOS's limits on a rule and on a command line", () => {
  const hidden = Array.from({ length: 1000 }, (_, index) => file(`${ROOT}/${'folder/'.repeat(10)}${index}/key`));
  const args = seatbeltArguments({ ...PATHS, hidden }, { temp: TEMP, network: 'open' });
  assert.ok(args.join(' ').length < 512 * 1024);
  // A path has 1,024 bytes at most.
  for (const rule of args[1].split('\n')) assert.ok(rule.split('(param').length * 1024 < 65_535);
  assert.ok(!profileOf(args)('file-read-data', hidden.at(-1).path));
});
