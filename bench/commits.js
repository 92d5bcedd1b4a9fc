/**
 * Measures `verify --base` on a project's history: merged commits should pass, and hollow variants of its fixes should not.
 * A real fix is a commit whose tests fail on its parent's code. A variant has the parent's code with one unused statement,
 * and the fix's tests skipped, emptied or made unable to fail. It counts only if the project's own command passes on it.
 *
 * Besides the six that the manual marks so, these twelve were used in development, and cannot serve as unseen projects:
 * caarlos0/env, alecthomas/kong, unjs/defu, typicode/json-server, micromatch/picomatch,
 * css-modules/postcss-modules-local-by-default, Masterminds/html5-php, PyCQA/pyflakes, andialbrecht/sqlparse, ruby/ipaddr,
 * rust-lang/rustc-demangle and linebender/svgtypes.
 */
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { checkOut, openClone } from './commits/clone.js';
import { judge, verifyArguments } from './commits/judge.js';
import { prepare } from './commits/prepare.js';
import { describePlan, describeTotals, describeWrongRow } from './commits/report.js';
import { stop } from './commits/run.js';

const USAGE = `Usage: node bench/commits.js COMMAND

prepare CLONE PLAN.json --suite CMD [--rev REV] [--count 12] [--variants 7] [--tell-suite]
  Takes the last commits up to REV on which CMD, the project's own test command, passes, leaving out merges and prose.
  Derives hollow variants of the real fixes among them. Install the clone's dependencies first.
  With --tell-suite, the gate will be given CMD in place of the suite that it detects.
judge PLAN.json [--out ROWS.jsonl] [--only CHOICE,...] [--warm] [--detect]
  Runs the gate, and prints each alarm and miss. ACUVO_BUNDLE names a bundle to use in place of dist/acuvo.mjs.
  A choice is the start of an id, or one of: honest, fixes, variants, skipped, emptied, unfailing.
  --warm shares one ACUVO_HOME among the honest commits, oldest first. --detect undoes --tell-suite.
total ROWS.jsonl... [--reasons]
  Adds up several projects' rows.
show PLAN.json [ID]
  Lists a plan, or leaves one commit or variant checked out.

CPU time needs Linux, and the right to make a cgroup (version 2) under one's own: be root, or use
systemd-run --user --scope.`;

const OPTIONS = {
  suite: { type: 'string' },
  rev: { type: 'string', default: 'HEAD' },
  count: { type: 'string', default: '12' },
  variants: { type: 'string', default: '7' },
  'tell-suite': { type: 'boolean', default: false },
  out: { type: 'string' },
  only: { type: 'string', default: '' },
  warm: { type: 'boolean', default: false },
  detect: { type: 'boolean', default: false },
  reasons: { type: 'boolean', default: false },
};

const bundle = resolve(process.env.ACUVO_BUNDLE ?? fileURLToPath(new URL('../dist/acuvo.mjs', import.meta.url)));
const readPlan = (path) => JSON.parse(readFileSync(path, 'utf8'));

function save(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function printIfWrong(row) {
  const text = describeWrongRow(row);
  if (text) console.log(text);
}

async function prepareCommand([folder, planPath], { suite, rev, count, variants, 'tell-suite': tellSuite }) {
  const areCounts = /^[1-9]\d*$/.test(count) && /^\d+$/.test(variants);
  if (!planPath || !suite || !areCounts || rev.startsWith('-')) throw new Error(USAGE);
  const clone = openClone(folder);
  const plan = await prepare({ clone, suite, tellSuite, rev, count: Number(count), variantLimit: Number(variants) });
  const failure = plan.leftOut.at(-1)?.output ?? '';
  if (plan.commits.length === 0) throw new Error(`The suite passed on no commit up to ${rev}.\n${failure}`);
  save(planPath, JSON.stringify(plan, null, 1));
  console.log(describePlan(plan));
}

async function judgeCommand([planPath], { out, only, warm, detect }) {
  if (!existsSync(bundle)) throw new Error(`There is no bundle at ${bundle}. Build one, or set ACUVO_BUNDLE.`);
  const plan = readPlan(planPath);
  openClone(plan.clone);
  if (out) save(out, '');
  const rows = [];
  await judge(plan, { bundle, only: only.split(',').filter(Boolean), warm, detect }, (row) => {
    rows.push(row);
    if (out) appendFileSync(out, `${JSON.stringify(row)}\n`);
    printIfWrong(row);
  });
  console.log(rows.length > 0 ? describeTotals(rows) : `Nothing in ${plan.name} matches ${only}.`);
}

function totalCommand(paths, { reasons }) {
  const lines = paths.flatMap((path) => readFileSync(path, 'utf8').split('\n').filter(Boolean));
  const rows = lines.map((line) => JSON.parse(line));
  if (reasons) rows.forEach(printIfWrong);
  console.log(describeTotals(rows));
}

function listPlan(plan) {
  for (const { id, isFix, subject } of plan.commits) console.log(`${id} ${isFix ? 'fix' : '   '} ${subject}`);
  for (const { id, spelling } of plan.variants) console.log(`${id} (${spelling})`);
  console.log(describePlan(plan));
}

function showCommand([planPath, id], options) {
  const plan = readPlan(planPath);
  if (!id) return listPlan(plan);
  const target = [...plan.commits, ...plan.variants].find((each) => each.id.startsWith(id));
  if (!target) throw new Error(`${plan.name} has no commit or variant ${id}.`);
  checkOut(openClone(plan.clone), target);
  const words = verifyArguments(plan, target, options).map((word) => (word.includes(' ') ? `'${word}'` : word));
  console.log(`${target.id} is checked out in ${plan.clone}. To judge it there: acuvo ${words.join(' ')}`);
}

const COMMANDS = new Map([
  ['prepare', { act: prepareCommand, mostOperands: 2 }],
  ['judge', { act: judgeCommand, mostOperands: 1 }],
  ['total', { act: totalCommand, mostOperands: Infinity }],
  ['show', { act: showCommand, mostOperands: 2 }],
]);

async function main() {
  const { positionals, values } = parseArgs({ options: OPTIONS, allowPositionals: true });
  const [name, ...operands] = positionals;
  const command = COMMANDS.get(name);
  if (!command || operands.length === 0 || operands.length > command.mostOperands) throw new Error(USAGE);
  const halt = () => stop.abort(new Error('Stopped.'));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, halt);
  process.stdout.on('error', halt);
  await command.act(operands, values);
}

main().catch((error) => {
  console.error(error.stderr?.toString().trim() || error.message);
  process.exitCode = 1;
});
