/**
 * Records what real test runners print, for test/test-results.test.js. Usage, with the runners on PATH:
 *   node --import ./test/support/register.js scripts/record-runners.js TOOLS [part of a case's name]…
 * TOOLS is a folder with node_modules (jest, vitest, mocha, tape, tap), node22/bin, node24/bin and python38/bin.
 */
import { existsSync, readdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readResults } from '../lib/check-read.ts';
import { runStep } from '../lib/command-run.ts';
import { loadRunners } from '../lib/eco-patterns.ts';
import { CASES } from '../test/fixtures/runners/projects.js';
import { project } from '../test/support/commands.js';
import { folder } from '../test/support/folder.js';

const runners = await loadRunners();

const [tools, ...wanted] = process.argv.slice(2).map((arg, at) => (at === 0 ? resolve(arg) : arg));
const KEPT = ['PATH', 'HOME', 'JAVA_HOME', 'MAVEN_OPTS'];

/** Report files as text, without the parts that describe the machine. */
function reportsIn(dir, shownAs) {
  const names = existsSync(dir) ? readdirSync(dir).filter((name) => !/\.(?:rb|txt)$/.test(name)) : [];
  const read = (name) =>
    readFileSync(join(dir, name), 'utf8').replace(/<properties>.*<\/properties>| hostname=".*?"/gs, '');
  return names.map((name) => [`${shownAs}/${name}`, read(name)]);
}

for (const [name, [files, command]] of Object.entries(CASES)) {
  if (wanted.length > 0 && !wanted.some((part) => name.includes(part))) continue;
  const env = Object.fromEntries(KEPT.map((key) => [key, process.env[key]]));
  env.PATH = `${join(tools, name.split('-')[0], 'bin')}:${env.PATH}`;
  const { root, policy, steps } = project(files, { env, shell: true });
  const modules = realpathSync(join(tools, 'node_modules'));
  if (/^(?:jest|vitest|mocha|tape?)-/.test(name)) symlinkSync(modules, join(root, 'node_modules'));
  const reports = folder();
  const { step } = readResults(steps(command)[0], policy, reports, runners);
  const limits = { timeoutMs: 300_000, secrets: [], maxChars: 1e6, spillFile: () => undefined };
  const { head, exitCode } = await runStep(step, { policy, signal: new AbortController().signal, ...limits });
  const surefire = 'target/surefire-reports';
  const written = [...reportsIn(reports, '/reports'), ...reportsIn(join(root, surefire), `/project/${surefire}`)];
  const text = JSON.stringify({ exitCode, output: head.split('\n'), files: Object.fromEntries(written) }, null, 1)
    .replaceAll(reports, '/reports')
    .replaceAll(root, '/project')
    .replace(
      new RegExp(`(?:(?:\\.\\./)+|/)[\\w/]*?(?:${modules.slice(1)}|${modules.split('/').slice(-3).join('/')})`, 'g'),
      'node_modules',
    )
    .replaceAll(tools, '/tools')
    .replaceAll(`${env.HOME}/`, '/home/user/');
  writeFileSync(new URL(`../test/fixtures/runners/${name}.json`, import.meta.url), `${text}\n`);
  console.log(`${name}: exit ${exitCode}`);
}
