/** Small git repositories, and calls of the git tools in them. */
import { appendFileSync, chmodSync } from 'node:fs';
import { join } from 'node:path';
import { scripted } from './acuvo.js';
import { folder, writeFiles } from './folder.js';
import { git, needs } from './programs.js';

export const GIT = needs('git --version');
export const SANDBOX = needs('git --version', 'bwrap --ro-bind / / --unshare-pid true');

export function repository(files = { 'a.txt': 'one\n' }, { empty = false } = {}) {
  const root = folder(files);
  git(root, 'init');
  appendFileSync(join(root, '.git/config'), '[user]\n\tname = Test\n\temail = test@example.com\n');
  if (!empty) save(root);
  return root;
}

export function save(root, files = {}) {
  writeFiles(root, files);
  git(root, 'add', '-A');
  git(root, 'commit', '-m', 'saved');
}

export function script(root, path, body) {
  writeFiles(root, { [path]: `#!/bin/sh\n${body}\n` });
  chmodSync(join(root, path), 0o755);
  return join(root, path);
}

export const play = (cwd, calls, options) => scripted({}, [{ calls }, 'done'], { cwd, ...options });
export const commit = (...paths) => ['git_commit', { message: 'Change things', paths }];
export const committed = (root) => git(root, 'show', '--name-only', '--format=', '-z').split('\0').filter(Boolean);
export const subject = (root) => git(root, 'log', '-1', '--format=%s').trim();
