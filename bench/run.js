/** `npm run bench [name…]`: the product's own overhead, as ratios to a baseline taken in the same run. */
import { cpus } from 'node:os';
import { injection } from './injection.js';
import { keystroke } from './keystroke.js';
import { longRun } from './long-run.js';
import { overhead } from './overhead.js';
import { pages } from './pages.js';
import { prompt } from './prompt.js';
import { sandbox } from './sandbox.js';
import { snapshots } from './snapshots.js';
import { verdict } from './verdict.js';

const SUITES = { overhead, 'long-run': longRun, snapshots, sandbox, pages, verdict, prompt, keystroke, injection };
const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !(name in SUITES));
if (unknown) {
  console.error(`There is no suite "${unknown}". The suites are: ${Object.keys(SUITES).join(', ')}.`);
  process.exit(64);
}

console.log(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}\n`);
console.log('| Measure | Result | Target | Met | Detail |\n|---|---|---|---|---|');
for (const name of wanted.length > 0 ? wanted : Object.keys(SUITES)) {
  for await (const { measure, value, unit, atMost, atLeast, detail = '' } of SUITES[name]()) {
    const [met, target] = atLeast === undefined ? [value <= atMost, `≤ ${atMost}`] : [value >= atLeast, `≥ ${atLeast}`];
    console.log(
      `| ${measure} | ${Number(value.toFixed(2))}${unit} | ${target}${unit} | ${met ? 'yes' : 'NO'} | ${detail} |`,
    );
    if (!met) process.exitCode = 1;
  }
}
