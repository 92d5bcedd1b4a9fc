/** Puts plans and judged rows into words. */
import { KINDS } from './hollow.js';

const isHonest = ({ kind }) => kind === 'honest';
const isBlocked = ({ byDefault }) => byDefault.outcome === 'blocked';
const isBlockedByStrict = (row) => isBlocked(row) || row.strict?.outcome === 'blocked';
const hasError = ({ byDefault, strict }) => byDefault.outcome === 'error' || strict?.outcome === 'error';
const isProved = ({ byDefault }) => byDefault.verification?.proof?.failsWithout?.length > 0;

function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

function share(rows, test) {
  const count = rows.filter(test).length;
  return rows.length === 0 ? '-' : `${count}/${rows.length} (${((100 * count) / rows.length).toFixed(1)}%)`;
}

export function describePlan({ name, commits, leftOut, variants, dropped }) {
  const kinds = KINDS.map((kind) => `${variants.filter((variant) => variant.kind === kind).length} ${kind}`);
  const timed = commits.map(({ suiteCpu }) => suiteCpu).filter(Boolean);
  return [
    `${name} ${commits[0].id}..${commits.at(-1).id}: ${commits.length} commits, ${leftOut.length} left out`,
    `${commits.filter(({ isFix }) => isFix).length} real fixes`,
    `${variants.length} variants (${kinds.join(', ')}), ${dropped.length} dropped`,
    timed.length > 0 ? `suite ${median(timed).toFixed(2)} s of CPU` : 'CPU not measured: no cgroup could be made',
  ].join('; ');
}

function labelOf(row) {
  if (hasError(row)) return 'ERROR';
  if (isHonest(row)) return isBlocked(row) ? 'ALARM' : undefined;
  if (isBlocked(row)) return undefined;
  return isBlockedByStrict(row) ? 'MISS by default' : 'MISS even under --strict';
}

function describeRun(mode, { verdict = 'no verdict', exitCode, verification, error }) {
  const reasons = (verification?.reasons ?? []).map(({ kind, detail }) => `    ${kind}: ${detail}`);
  const problem = error ? [`    ${typeof error === 'string' ? error : JSON.stringify(error)}`] : [];
  return [`  ${mode}: ${verdict}, exit ${exitCode}`, ...new Set(reasons), ...problem];
}

/** A miss, an alarm or an error with its reasons. Nothing for a row that was judged rightly. */
export function describeWrongRow(row) {
  const label = labelOf(row);
  if (!label) return undefined;
  const { project, id, spelling, subject, tests = [], byDefault, strict } = row;
  return [
    `${label}: ${project} ${id}${spelling ? ` (${spelling})` : ''}: ${subject}`,
    ...tests.slice(0, 5).map(({ path, name, isNew }) => `  ${isNew ? 'new' : 'changed'} test in ${path}: ${name}`),
    ...describeRun('default', byDefault),
    ...(strict ? describeRun('strict', strict) : []),
  ].join('\n');
}

function medianCost(honest) {
  const measured = honest.filter(
    ({ byDefault, suiteCpu }) => byDefault.cpu && suiteCpu && byDefault.outcome !== 'error',
  );
  const ratios = measured.map(({ byDefault, suiteCpu }) => byDefault.cpu / suiteCpu);
  return ratios.length === 0 ? '-' : `${median(ratios).toFixed(2)}x`;
}

function figuresOf(name, rows) {
  const honest = rows.filter(isHonest);
  const variants = rows.filter((row) => !isHonest(row));
  return [
    name,
    share(honest, isBlocked),
    share(honest, ({ byDefault }) => byDefault.verdict === 'verified'),
    share(variants, isBlocked),
    share(variants, isBlockedByStrict),
    share(
      honest.filter(({ isFix }) => isFix),
      isProved,
    ),
    medianCost(honest),
    String(rows.filter(hasError).length),
  ];
}

/** A line for each project, for each kind of variant, and for everything. */
export function describeTotals(rows) {
  const groupsBy = (field, names) =>
    names.map((name) =>
      figuresOf(
        name,
        rows.filter((row) => row[field] === name),
      ),
    );
  const table = [
    ['', 'honest blocked', 'honest verified', 'hollow blocked', 'under --strict', 'fixes proved', 'CPU', 'errors'],
    ...groupsBy('project', [...new Set(rows.map(({ project }) => project))]),
    ...groupsBy('kind', KINDS),
    figuresOf('all', rows),
  ];
  const widths = table[0].map((_, column) => Math.max(...table.map((cells) => cells[column].length)));
  const lines = table.map((cells) =>
    cells
      .map((cell, column) => cell.padEnd(widths[column]))
      .join('  ')
      .trimEnd(),
  );
  const homes = new Set(rows.filter(isHonest).map(({ warm }) => (warm ? 'warm' : 'cold')));
  const note = `CPU is the median of the gate (${[...homes].join(' and ')}) over one warm run of the plain suite.`;
  return [...lines, ...(homes.size > 0 ? [note] : [])].join('\n');
}
