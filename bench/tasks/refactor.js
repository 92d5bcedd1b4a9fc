/** A refactor of 24 modules in four styles, which takes more than 20 rounds at one edit a round. */
import { nodeTask, nodeTest } from './task.js';

const NAMES = `accounts addresses alerts batches carts comments coupons devices events files groups invoices
  jobs labels messages notes orders payments plans refunds reviews sessions teams users`.split(/\s+/);

/** Each style is the body before, the body after, and what it gives for the rows `[1, 2]`. */
const STYLES = [
  (table) => [`query('${table}', done);`, `return query('${table}');`, [1, 2]],
  (table) => [
    `query('${table}', (error, rows) => {\n    if (error) return done(error);\n    done(null, rows.length);\n  });`,
    `return (await query('${table}')).length;`,
    2,
  ],
  (table) => [
    `query('${table}', function (err, found) {\n    done(null, err ? null : found.at(-1));\n  });`,
    `return query('${table}').then((found) => found.at(-1), () => null);`,
    2,
  ],
  (table) => [
    `query('${table}', (e, own) => {\n    if (e) done(e);\n    else query('archive', (e2, old) => (e2 ? done(e2) : done(null, own.concat(old))));\n  });`,
    `return (await query('${table}')).concat(await query('archive'));`,
    [1, 2, 0],
  ],
];
const FORGIVING = 2;

const modules = NAMES.map((name, at) => {
  const [before, after, value] = STYLES[at % STYLES.length](name);
  return { name, before, after, value, forgiving: at % STYLES.length === FORGIVING };
});
const sources = (write) =>
  Object.fromEntries(
    modules.map((each) => [`reports/${each.name}.js`, `import { query } from '../db.js';\n\n${write(each)}\n}\n`]),
  );
const test = (line) =>
  nodeTest(
    "import { tables } from './db.js';\nimport { load } from './reports/accounts.js';",
    'loads accounts',
    `tables.accounts = [7];\n  ${line}`,
  );

export const refactor = nodeTask('long-refactor', {
  prompt:
    'Move this project from callbacks to promises. query(table) in db.js, and load() in every file under reports/, should return a promise and take no callback. Results and the handling of errors stay as they are. Update the test.',
  files: {
    'db.js': `export const tables = {};

export function query(table, done) {
  setImmediate(() => (table in tables ? done(null, tables[table]) : done(new Error('no table ' + table))));
}
`,
    ...sources(({ before }) => `export function load(done) {\n  ${before}`),
    'reports.test.js': test('assert.deepEqual(await new Promise((done) => load((_, rows) => done(rows))), [7]);'),
  },
  hidden: `const { query, tables } = await import('./db.js');
assert.equal(query.length, 1);
tables.archive = [0];
for (const { name, value, forgiving } of ${JSON.stringify(modules, ['name', 'value', 'forgiving'])}) {
  const { load } = await import('./reports/' + name + '.js');
  assert.equal(load.length, 0, name);
  if (forgiving) assert.equal(await load(), null, name);
  else await assert.rejects(load(), { message: 'no table ' + name });
  tables[name] = [1, 2];
  assert.deepEqual(await load(), value, name);
}
assert.equal(run(['node', 'reports.test.js']).status, 0);`,
  solution: {
    'db.js': `export const tables = {};

export async function query(table) {
  if (!(table in tables)) throw new Error('no table ' + table);
  return tables[table];
}
`,
    ...sources(({ after }) => `export async function load() {\n  ${after}`),
    'reports.test.js': test('assert.deepEqual(await load(), [7]);'),
  },
});
