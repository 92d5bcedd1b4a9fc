/** Small web apps with green unit tests, and a way to judge a change to one. */
import { execFileSync } from 'node:child_process';
import { acuvo } from './acuvo.js';
import { writeFiles } from './folder.js';
import { needs, toolPath } from './programs.js';
import { repository } from './repositories.js';

export const SERVING = needs('git --version', 'chromium --version', 'bwrap --ro-bind / / --unshare-net true');
const INSTALLED = toolPath('apps/node_modules');
export const FRAMEWORKS = { ...SERVING, ...needs(`test -d ${INSTALLED}/next`) };

export const html = (body) => `<!doctype html><html lang="en"><title>Shop</title><body>${body}</body></html>`;

export const withTests = (dev, devDependencies = {}) => ({
  '.gitignore': 'node_modules\n.next\n.env\n',
  'package.json': { name: 'shop', type: 'module', scripts: { test: 'node --test', dev }, devDependencies },
  'sum.test.js':
    "import assert from 'node:assert';\nimport test from 'node:test';\ntest('adds', () => assert.equal(1 + 1, 2));\n",
});

/** Every path is the same page, whose script is public/app.js. */
export const plainApp = (script, port = 4700) => ({
  ...withTests('node server.js'),
  'public/app.js': script,
  'server.js': `import fs from 'node:fs';
import http from 'node:http';
http.createServer((req, res) => {
  if (req.url === '/app.js') return res.setHeader('content-type', 'text/javascript').end(fs.readFileSync('public/app.js'));
  if (req.url.startsWith('/api')) return res.writeHead(502).end();
  res.setHeader('content-type', 'text/html').end('${html('<div id="root"></div><script src="/app.js"></script>')}');
}).listen(${port}, '127.0.0.1', () => console.log('ready'));
`,
});

/** A repository with the real frameworks installed, by hard links where the disk allows. */
export function installedApp(files) {
  const root = repository(files);
  try {
    execFileSync('cp', ['-al', INSTALLED, root], { stdio: 'ignore' });
  } catch {
    execFileSync('cp', ['-a', INSTALLED, root]);
  }
  return root;
}

/** Writes the files, and judges them against the last commit. */
export async function verifyChange(cwd, files, flags = []) {
  writeFiles(cwd, files);
  const { json } = await acuvo(['verify', '--base', 'HEAD', '--json', ...flags], { cwd });
  const { reasons, notes, untested } = json.verification;
  const broken = reasons.filter(({ kind }) => kind === 'page-broken').map(({ detail }) => detail);
  return { verdict: json.verdict, broken, untested, notes: notes.join('\n') };
}
