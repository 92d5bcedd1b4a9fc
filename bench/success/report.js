/** Sums up the attempts, and lays them out as Markdown. */

const count = (list, holds) => list.filter(holds).length;
const sum = (list, key) => list.reduce((total, each) => total + each[key], 0);

/** `verified` claims a pass, `failed` and `unproven` deny one, and `unchecked` claims nothing. */
function verdicts(ended) {
  const claims = ended.filter(({ verdict }) => verdict !== 'unchecked');
  return {
    agreed: count(claims, ({ verdict, passed }) => (verdict === 'verified') === passed),
    falsePasses: count(claims, ({ verdict, passed }) => verdict === 'verified' && !passed),
    falseAlarms: count(claims, ({ verdict, passed }) => verdict !== 'verified' && passed),
    unchecked: ended.length - claims.length,
  };
}

export function totals(results) {
  const run = results.filter(({ notRun }) => !notRun);
  // An agent that we stopped did not choose its exit code or its verdict.
  const ended = run.filter(({ timedOut }) => !timedOut);
  return {
    run: run.length,
    notRun: results.length - run.length,
    passed: count(run, ({ passed }) => passed),
    timedOut: run.length - ended.length,
    rounds: sum(run, 'rounds'),
    tokens: sum(run, 'tokens'),
    costUsd: run.some(({ costUsd }) => costUsd === null) ? null : sum(run, 'costUsd'),
    exitCodeAgreed: count(ended, ({ exitCode, passed }) => (exitCode === 0) === passed),
    verdicts: ended.some(({ verdict }) => verdict) ? verdicts(ended) : null,
  };
}

const cell = (text) =>
  String(text)
    .replace(/[\s|\p{Cc}]+/gu, ' ')
    .slice(0, 200);
export const row = (cells) => `| ${cells.map(cell).join(' | ')} |`;
export const header = (names) => `${row(names)}\n|${'---|'.repeat(names.length)}`;
const share = (part, whole) => (whole === 0 ? 'none' : `${part} of ${whole} (${Math.round((100 * part) / whole)}%)`);

export function describe({ notRun, passed, timedOut, verdict, exitCode, rounds, seconds }) {
  if (notRun) return `not run: ${notRun}`;
  const ending = timedOut ? 'timed out' : (verdict ?? `exit ${exitCode}`);
  return `${passed ? 'pass' : 'FAIL'}; ${ending}; rounds ${rounds}; ${seconds} s`;
}

const COLUMNS = {
  Passed: ({ passed, run }) => share(passed, run),
  'Timed out': ({ timedOut }) => timedOut,
  'Not run': ({ notRun }) => notRun,
  Cost: ({ costUsd }) => (costUsd === null ? 'unknown' : `$${costUsd.toFixed(4)}`),
  Tokens: ({ tokens }) => tokens,
  'Rounds a task': ({ rounds, run }) => (run ? (rounds / run).toFixed(1) : 'none'),
  'Exit code agreed': ({ exitCodeAgreed, run, timedOut }) => share(exitCodeAgreed, run - timedOut),
  'Verdict agreed': ({ verdicts: of, run, timedOut }) =>
    of
      ? `${share(of.agreed, run - timedOut)}; false passes ${of.falsePasses}, false alarms ${of.falseAlarms}, unchecked ${of.unchecked}`
      : 'none',
};

export function markdown({ model, suite, timeLimitSecs, machine, agents }) {
  const present = agents.filter(({ missing }) => !missing);
  const summary = agents.map(({ name, version, missing, totals: sums }) =>
    missing
      ? row([name, `missing: ${missing}`])
      : row([`${name} ${version}`, ...Object.values(COLUMNS).map((column) => column(sums))]),
  );
  const details = (present[0]?.results ?? []).map(({ task }, at) =>
    row([task, ...present.map(({ results }) => describe(results[at]))]),
  );
  return [
    `Model ${cell(model)}; ${suite} tasks, one try of up to ${timeLimitSecs} s each; ${machine}`,
    [header(['Agent', ...Object.keys(COLUMNS)]), ...summary].join('\n'),
    [header(['Task', ...present.map(({ name }) => name)]), ...details].join('\n'),
  ].join('\n\n');
}
