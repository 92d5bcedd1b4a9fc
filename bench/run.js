/** `npm run bench [name…]`: the product's own overhead, as ratios to a baseline taken in the same run. */
import { cpus } from 'node:os';
import { injection } from './injection.js';
import { keystroke } from './keystroke.js';
import { longRun } from './long-run.js';
import { overhead } from './overhead.js';
import { overnight } from './overnight.js';
import { pages } from './pages.js';
import { hooks, peers } from './peers.js';
import { prompt } from './prompt.js';
import { sandbox } from './sandbox.js';
import { scaling } from './scaling.js';
import { scratch } from './scratch.js';
import { snapshots } from './snapshots.js';
import { verdict } from './verdict.js';

const SUITES = {
  overhead,
  'long-run': longRun,
  snapshots,
  scratch,
  sandbox,
  pages,
  verdict,
  prompt,
  keystroke,
  injection,
  scaling,
  overnight,
  peers,
  hooks,
};
const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !(name in SUITES));
if (unknown) {
  console.error(`There is no suite "${unknown}". The suites are: ${Object.keys(SUITES).join(', ')}.`);
  process.exit(64);
}

const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);

function printTable([head, ...rows]) {
  console.log();
  for (const cells of [head, head.map(() => '---'), ...rows]) printRow(cells);
}

function printResult({ measure, value, unit, atMost, atLeast, detail = '' }) {
  const [met, target] = atLeast === undefined ? [value <= atMost, `≤ ${atMost}`] : [value >= atLeast, `≥ ${atLeast}`];
  printRow([measure, `${Number(value.toFixed(2))}${unit}`, `${target}${unit}`, met ? 'yes' : 'NO', detail]);
  if (!met) process.exitCode = 1;
}

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}`);
printTable([['Measure', 'Result', 'Target', 'Met', 'Detail']]);
// A suite yields results that have a target, and may yield a table of its own, which follows them all.
const tables = [];
for (const name of wanted.length > 0 ? wanted : Object.keys(SUITES)) {
  for await (const result of SUITES[name]()) {
    if (result.table) tables.push(result.table);
    else printResult(result);
  }
}
for (const table of tables) printTable(table);
