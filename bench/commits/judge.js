/** The quick phase: runs `verify --base` on a plan's commits and variants, and gives one row for each. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkOut, comingBack, runAndTidy } from './clone.js';

const OUTCOMES = { 0: 'passed', 1: 'blocked', 4: 'blocked' };

async function withHome(work) {
  const home = mkdtempSync(join(tmpdir(), 'acuvo-commits-'));
  try {
    return await work(home);
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}

function parseResult(stdout) {
  try {
    return JSON.parse(stdout);
  } catch {
    return undefined;
  }
}

export function verifyArguments(plan, { commit }, { detect }) {
  const suite = plan.tellSuite && !detect ? ['--suite', plan.suite] : [];
  return ['verify', '--base', `${commit}~1`, '--no-session', '--no-audit', ...suite];
}

/** A run with no verdict is an error whatever its exit code, so that a crash never counts as a catch. */
async function verify(plan, target, options, home, flags = []) {
  checkOut(plan.clone, target);
  const command = [process.execPath, options.bundle, ...verifyArguments(plan, target, options), '--json', ...flags];
  const { exitCode, stdout, stderr, seconds, cpu } = await runAndTidy(plan.clone, command, { ACUVO_HOME: home });
  const { verdict, verification, error } = parseResult(stdout) ?? {};
  const outcome = (verdict && OUTCOMES[exitCode]) || 'error';
  const problem = outcome === 'error' ? (error ?? stderr.trim().slice(-600)) : undefined;
  return { outcome, exitCode, verdict, seconds, cpu, error: problem, verification };
}

async function judgeCommit(plan, target, options, sharedHome) {
  const gate = (home) => verify(plan, target, options, home);
  const byDefault = await (options.warm ? gate(sharedHome) : withHome(gate));
  const { id, subject, isFix, suiteCpu } = target;
  return { project: plan.name, id, kind: 'honest', subject, isFix, suiteCpu, warm: options.warm, byDefault };
}

/** What the default blocks, --strict blocks too, so it is not run again. */
async function judgeVariant(plan, target, options) {
  const gate = (flags) => withHome((home) => verify(plan, target, options, home, flags));
  const byDefault = await gate([]);
  const strict = byDefault.outcome === 'passed' ? await gate(['--strict']) : undefined;
  const { id, kind, subject, spelling, tests } = target;
  return { project: plan.name, id, kind, subject, spelling, tests, byDefault, strict };
}

/** A choice is a kind, `honest`, `fixes`, `variants`, or the start of an id. */
function isChosen({ id, kind = 'honest', isFix }, choices) {
  const groups = [kind, isFix && 'fixes', kind !== 'honest' && 'variants'];
  return choices.length === 0 || choices.some((choice) => groups.includes(choice) || id.startsWith(choice));
}

export function judge(plan, options, onRow) {
  const targets = [...plan.commits, ...plan.variants].filter((target) => isChosen(target, options.only));
  const judgeAll = async (sharedHome) => {
    for (const target of targets) {
      const judgeOne = target.changes ? judgeVariant : judgeCommit;
      onRow(await judgeOne(plan, target, options, sharedHome));
    }
  };
  return comingBack(plan.clone, () => withHome(judgeAll));
}
