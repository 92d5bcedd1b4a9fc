/** The slow phase, which never runs the product: chooses commits, times the suite, and derives and checks variants. */
import { basename } from 'node:path';
import { changedFiles, checkOut, comingBack, commitsUpTo, runAndTidy, subjectOf } from './clone.js';
import { KINDS } from './hollow.js';
import { changesCodeAndTests, deriveVariants, seedOf, withoutFix } from './variants.js';

/** Neighbouring commits have nearly the same suite, so one in this many is run again, warm, and timed. */
const TIMED_EVERY = 4;
const SPELLINGS_TRIED = 3;
/** After this many failing commits in a row, the installed dependencies no longer fit the history. */
const FAILURES_IN_A_ROW = 5;

const idOf = (commit) => commit.slice(0, 8);
const lastWords = ({ stdout, stderr }) => `${stdout.trim().slice(-600)}\n${stderr.trim().slice(-600)}`.trim();

function runSuite({ clone, suite }, target) {
  checkOut(clone, target);
  return runAndTidy(clone, ['sh', '-c', suite]);
}

async function isRealFix(project, commit) {
  const files = changedFiles(project.clone, commit);
  if (!changesCodeAndTests(files)) return false;
  const { exitCode } = await runSuite(project, { commit, changes: withoutFix(files) });
  return exitCode !== 0;
}

/** Walks back from `rev` until `count` commits are green. Both lists are oldest first. */
async function chooseCommits(project, rev, count) {
  const commits = [];
  const leftOut = [];
  let failuresInARow = 0;
  let suiteCpu;
  for (const commit of commitsUpTo(project.clone, rev)) {
    const entry = { id: idOf(commit), commit, subject: subjectOf(project.clone, commit) };
    const result = await runSuite(project, entry);
    if (result.exitCode === 0) {
      failuresInARow = 0;
      if (commits.length % TIMED_EVERY === 0) suiteCpu = (await runSuite(project, entry)).cpu;
      commits.unshift({ ...entry, suiteCpu, isFix: await isRealFix(project, commit) });
    } else {
      failuresInARow++;
      leftOut.unshift({ ...entry, output: lastWords(result) });
    }
    if (commits.length === count || failuresInARow === FAILURES_IN_A_ROW) break;
  }
  return { commits, leftOut };
}

/** The first spelling on which the project's own command passes, or else why the variant is dropped. */
async function checkVariant(project, { commit, subject, kind }) {
  const entry = { id: `${idOf(commit)}-${kind}`, commit, subject, kind };
  let why = 'No new or changed test was found that could be rewritten.';
  for (const variant of deriveVariants(changedFiles(project.clone, commit), kind, commit).slice(0, SPELLINGS_TRIED)) {
    const result = await runSuite(project, { commit, changes: variant.changes });
    if (result.exitCode === 0) return { ...entry, ...variant };
    why = lastWords(result);
  }
  return { ...entry, why };
}

/** Always tries next the kind, and then the fix, that has the fewest variants so far. The seed breaks ties. */
async function chooseVariants(project, fixes, limit) {
  const variants = [];
  const dropped = [];
  const waiting = fixes.flatMap((fix) => KINDS.map((kind) => ({ ...fix, kind })));
  const sharing = (field, candidate) => variants.filter((variant) => variant[field] === candidate[field]).length;
  const byNeed = (a, b) =>
    sharing('kind', a) - sharing('kind', b) ||
    sharing('commit', a) - sharing('commit', b) ||
    seedOf(a.commit + a.kind) - seedOf(b.commit + b.kind);
  while (waiting.length > 0 && variants.length < limit) {
    waiting.sort(byNeed);
    const variant = await checkVariant(project, waiting.shift());
    (variant.changes ? variants : dropped).push(variant);
  }
  return { variants, dropped };
}

/** The plan that the judging phase reads. */
export function prepare({ clone, suite, tellSuite, rev, count, variantLimit }) {
  const project = { name: basename(clone), clone, suite, tellSuite };
  return comingBack(clone, async () => {
    const { commits, leftOut } = await chooseCommits(project, rev, count);
    const fixes = commits.filter(({ isFix }) => isFix);
    return { ...project, commits, leftOut, ...(await chooseVariants(project, fixes, variantLimit)) };
  });
}
