/**
 * Time and memory at ten times the usual size, against the usual size. Each run must show that it did the work.
 * Start-up is in both figures, so a quadratic cost misses the target once it is a tenth of start-up at the usual size.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { newRunId } from '../lib/core-run-id.ts';
import { bundlePath } from '../test/support/acuvo.js';
import { folder } from '../test/support/folder.js';
import { call } from '../test/support/model-server.js';
import { git } from '../test/support/programs.js';
import { edit, read, run } from '../test/support/projects.js';
import { median, node, product, repeats } from './measure.js';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const line = (number) => `export const value${number} = "some text that makes a line of ordinary length";\n`;
const sources = (count) =>
  Object.fromEntries(times(count, (n) => [`f${n}.txt`, `${times(60, line).join('')}end ${n}\n`]));

/** A run of `steps`, each a call with a text that its result must hold. */
async function played(cwd, steps, args = []) {
  const script = [...steps.map(([step]) => step), 'Done.'];
  const ran = await product(cwd, script, { args: ['--max-rounds', '64', ...args], memory: true });
  for (const [index, [, wanted]] of steps.entries()) {
    const { content } = ran.requests[index + 1].body.messages.findLast(({ role }) => role === 'tool');
    if (!content.includes(wanted)) throw new Error(`step ${index + 1} did not show "${wanted}": ${content}`);
  }
  return ran;
}

async function answered(cwd, args, holds) {
  const ran = await node([bundlePath, ...args, '--json'], { cwd, memory: true });
  if (ran.code !== 0 || !holds(JSON.parse(ran.stdout))) throw new Error(`${args[0]} gave: ${ran.stdout.slice(0, 300)}`);
  return ran;
}

/** Each run has something to change: the first turns `mark0` into `mark1`, and the next turns that into `mark2`. */
const remark = (path, turn) => [edit(path, `mark${turn}`, `mark${turn + 1}`), `Edited ${path}`];

function files(count) {
  const path = (n) => `p${Math.floor(n / 1000)}/m${Math.floor(n / 100)}/f${n}.js`;
  const cwd = folder({ ...Object.fromEntries(times(count, (n) => [path(n), line(n)])), 'z.txt': 'mark0\n' });
  for (const command of ['init', 'add .', '-c gc.auto=0 commit --quiet -m files']) git(cwd, ...command.split(' '));
  const last = count - 1;
  return (turn) =>
    played(cwd, [
      [call('find_files', { pattern: `**/f${last}.js` }), path(last)],
      [call('search_text', { pattern: `value${last} ` }), path(last)],
      remark('z.txt', turn),
      [run('node --version'), process.version],
    ]);
}

function fileSize(megabytes) {
  const cwd = folder({ 'big.txt': `${times((megabytes * 1e6) / line(10_000).length, line).join('')}mark0\n` });
  return (turn) =>
    played(cwd, [
      [call('search_text', { pattern: '^mark' }), `mark${turn}`],
      [call('read_file', { path: 'big.txt', around: 'mark' }), `mark${turn}`],
      remark('big.txt', turn),
    ]);
}

function output(lines) {
  const cwd = folder({ 'print.js': `console.log(${JSON.stringify(line(0))}.repeat(${lines}) + 'the end');\n` });
  return () => played(cwd, [[run('node print.js'), 'the end']]);
}

const reads = (count) => times(count, (n) => [read(`f${n}.txt`), `end ${n}`]);

function rounds(count) {
  const cwd = folder(sources(60));
  return () => played(cwd, reads(count));
}

/** What a real run of 20 reads left in a store, and `copy`, which gives that text for a run `minutes` earlier. */
async function recorded(store) {
  const cwd = folder(sources(20));
  await played(cwd, reads(20));
  const path = join(cwd, '.acuvo', store);
  const text = readFileSync(join(path, readdirSync(path)[0]), 'utf8');
  const { id, at } = JSON.parse(text.split('\n')[0]);
  return (minutes) => {
    const date = new Date(Date.parse(at) - minutes * 60_000);
    const own = newRunId(date);
    return {
      id: own,
      day: date.toISOString().slice(0, 10),
      text: text.replaceAll(id, own).replaceAll(at, date.toISOString()),
    };
  };
}

async function sessions(count) {
  const copies = times(count, await recorded('sessions'));
  const cwd = folder(Object.fromEntries(copies.map(({ id, text }) => [`.acuvo/sessions/${id}.jsonl`, text])));
  const isWhole = (json) => json.sessions.filter((session) => session.rounds === 21).length === count;
  return () => answered(cwd, ['--sessions'], isWhole);
}

async function turns(count) {
  const copies = times(count, await recorded('sessions')).reverse();
  const stored = { [`.acuvo/sessions/${copies[0].id}.jsonl`]: copies.map(({ text }) => text).join('') };
  return async () => {
    const ran = await played(folder({ ...sources(20), ...stored }), [], ['--continue']);
    const { messages } = ran.requests.at(-1).body;
    if (!messages.some(({ role }) => role === 'tool')) throw new Error('the session was not continued');
    return ran;
  };
}

async function auditLines(count) {
  const days = {};
  for (const { day, text } of times(count, await recorded('audit'))) {
    const path = `.acuvo/audit/${day}.jsonl`;
    days[path] = (days[path] ?? '') + text;
  }
  const cwd = folder(days);
  return () => answered(cwd, ['spend'], ({ total }) => total.runs === count);
}

const CASES = [
  ['files: find, search, edit, run', 2000, files],
  ['MB in a file: search, read, edit', 2, fileSize],
  ['lines that a command prints', 10_000, output],
  ['rounds of reading 4 kB', 6, rounds],
  ['sessions: `--sessions`', 20, sessions],
  ['turns of 20 reads in a session: `--continue`', 10, turns],
  ['audit lines: `spend`', 5000, auditLines],
];

export async function* scaling() {
  for (const [name, usual, prepare] of CASES) {
    const sizes = [await prepare(usual), await prepare(10 * usual)];
    const pairs = [];
    for (let turn = 0; turn <= repeats(3); turn++) pairs.push([await sizes[0](turn), await sizes[1](turn)]);
    for (const [what, key, unit] of [
      ['time', 'ms', 'ms'],
      ['memory', 'peakMb', 'MB'],
    ]) {
      const [small, large] = [0, 1].map((side) => median(pairs.slice(1).map((pair) => pair[side][key])));
      yield {
        measure: `${10 * usual} against ${usual} ${name}; ${what}`,
        value: large / small,
        unit: '×',
        atMost: 10,
        detail: `${large.toFixed(0)} ${unit} against ${small.toFixed(0)} ${unit}`,
      };
    }
  }
}
