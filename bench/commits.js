/** Runs `verify --base` over a clone's recent commits. Merged work is presumed honest, so each alarm is worth a look. */
import { execFile, execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const USAGE = `Usage: node bench/commits.js CLONE COUNT [REV]
Judges the last COUNT commits up to REV (default HEAD), leaving out merges and those that change only prose.
Install the clone's dependencies first. ACUVO_BUNDLE names a bundle to use in place of dist/acuvo.mjs.`;
const PROSE = /\.(?:md|markdown|rst|adoc)$|(?:^|\/)(?:readme|licen[cs]e|changelog|changes|notice|authors)(?:\.txt)?$/i;
/** Enough for a toolchain to find itself and its caches. */
const KEPT = /^(?:PATH|HOME|TMPDIR|LANG|(?:CARGO|RUSTUP|JAVA)_HOME|PYENV_ROOT|GO(?:ROOT|PATH|CACHE|MODCACHE))$/;
const COLUMNS = { commit: 9, verdict: 9, reasons: 22, tests: 9, fixed: 5, changed: 7, seconds: 7 };

const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => KEPT.test(name)));
const bundle = resolve(process.env.ACUVO_BUNDLE ?? fileURLToPath(new URL('../dist/acuvo.mjs', import.meta.url)));
const stop = new AbortController();

/** The entries that git prints, one a line or, with -z, one a NUL. */
function git(cwd, ...args) {
  const text = execFileSync('git', ['-C', cwd, ...args], { env, encoding: 'utf8', stdio: 'pipe', maxBuffer: Infinity });
  return text.split(args.includes('-z') ? '\0' : '\n').filter(Boolean);
}

const untracked = (clone) => git(clone, 'ls-files', '-z', '--others', '--exclude-standard');
const checkOut = (clone, rev) => git(clone, 'checkout', '--quiet', '--no-overwrite-ignore', rev, '--');

function chooseCommits(clone, count, rev) {
  const chosen = [];
  for (const commit of git(clone, 'rev-list', '--no-merges', '--min-parents=1', '--abbrev-commit', rev, '--')) {
    const paths = git(clone, 'diff-tree', '-z', '-r', '--name-only', '--no-commit-id', commit);
    if (paths.some((path) => !PROSE.test(path)) && chosen.push(commit) === count) break;
  }
  return chosen;
}

/** A run that printed no result is a row like any other, so that one crash does not hide the rest. */
function verify(clone, commit, home) {
  const args = [bundle, 'verify', '--base', `${commit}~1`, '--json', '--no-session', '--no-audit'];
  const options = { cwd: clone, env: { ...env, ACUVO_HOME: home }, maxBuffer: Infinity };
  return new Promise((done) => {
    const child = execFile(process.execPath, args, options, (_, stdout, stderr) => {
      stop.signal.onabort = null;
      try {
        done(JSON.parse(stdout));
      } catch {
        done({ verdict: 'crashed', error: stderr.trim() });
      }
    });
    stop.signal.onabort = () => child.kill();
  });
}

/** Only what the run itself left is removed: an older .gitignore may expose files that are the user's. */
async function judgeCommit(clone, commit, home) {
  checkOut(clone, commit);
  const present = new Set(untracked(clone));
  const started = performance.now();
  const result = await verify(clone, commit, home);
  const seconds = (performance.now() - started) / 1000;
  git(clone, 'reset', '--quiet', '--hard');
  for (const path of untracked(clone)) if (!present.has(path)) rmSync(join(clone, path), { recursive: true });
  return { ...result, verdict: result.verdict ?? `exit ${result.exitCode}`, commit, seconds };
}

function printRow(cells) {
  const padded = Object.values(COLUMNS).map((width, at) => String(cells[at]).padEnd(width));
  console.log(padded.join('  ').trimEnd());
}

function printResult({ commit, verdict, verification, error, seconds }) {
  const { reasons = [], checks = [], fixed = [], changedTests = [] } = verification ?? {};
  const sum = (field) => checks.reduce((total, { tests }) => total + (tests?.[field] ?? 0), 0);
  const tests = checks.some(({ tests }) => tests) ? `${sum('passed')}/${sum('passed') + sum('failed')}` : '-';
  const kinds = [...new Set(reasons.map(({ kind }) => kind))].join(',') || '-';
  printRow([commit, verdict, kinds, tests, fixed.length, changedTests.length, seconds.toFixed(1)]);
  for (const detail of new Set([...reasons.map(({ detail }) => detail), error])) if (detail) console.log(`  ${detail}`);
}

function printTotals(results) {
  const verdicts = results.map(({ verdict }) => verdict);
  const counts = [...new Set(verdicts)].map((name) => `${verdicts.filter((each) => each === name).length} ${name}`);
  const seconds = results.reduce((total, result) => total + result.seconds, 0);
  console.log(`Commits: ${results.length} (${counts.join(', ')}) in ${seconds.toFixed(0)} s`);
}

async function main([folder, count, rev = 'HEAD', ...extra]) {
  if (!folder || !/^[1-9]\d*$/.test(count) || rev.startsWith('-') || extra.length > 0) throw new Error(USAGE);
  if (!existsSync(bundle)) throw new Error(`There is no bundle at ${bundle}. Build one, or set ACUVO_BUNDLE.`);
  const [clone] = git(folder, 'rev-parse', '--show-toplevel');
  const [dirty] = git(clone, 'status', '--porcelain', '--untracked-files=normal');
  if (dirty) throw new Error(`${clone} has uncommitted work (${dirty.trim()}). Commit it, or use a fresh clone.`);
  const commits = chooseCommits(clone, Number(count), rev);
  if (commits.length === 0) throw new Error(`No commit up to ${rev} has one parent and changes more than prose.`);

  const [start] = [...git(clone, 'branch', '--show-current'), ...git(clone, 'rev-parse', 'HEAD')];
  const home = mkdtempSync(join(tmpdir(), 'acuvo-commits-'));
  const results = [];
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  process.stdout.on('error', () => stop.abort());
  printRow(Object.keys(COLUMNS));
  try {
    for (const commit of commits) {
      const result = await judgeCommit(clone, commit, home);
      if (stop.signal.aborted) throw new Error(`Stopped at ${commit}.`);
      printResult(result);
      results.push(result);
    }
  } finally {
    rmSync(home, { recursive: true, force: true });
    checkOut(clone, start);
  }
  printTotals(results);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error.stderr?.trim() || error.message);
  process.exitCode = 1;
});
