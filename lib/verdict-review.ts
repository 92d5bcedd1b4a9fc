/** An examined change as a reviewer wants it: each finding on its line, and each changed line with its evidence. */

import type { Findings, Reason } from './core-check.ts';
import { memoize } from './core-memo.ts';
import { foreignToProject, type Secret } from './core-secret.ts';
import { mask } from './core-secret-mask.ts';
import { clip, listed } from './core-text.ts';
import { loadSourceSyntaxes } from './eco-patterns.ts';
import { repositoryRoot } from './sys-folders.ts';
import { pathFrom } from './sys-path.ts';
import { type Screenshot, type Survivor, unproven } from './verdict-case.ts';
import type { ChangedPath } from './verdict-changes.ts';
import type { Examination } from './verdict-conclude.ts';
import type { Rules } from './verdict-criteria.ts';
import { unmetLevel } from './verdict-require.ts';
import { type ReviewedFile, reviewFile } from './verdict-review-diff.ts';
import { openLocator, type Region } from './verdict-review-locate.ts';
import { type Paths, readableText } from './workspace-path.ts';

export interface PlacedFinding extends Region {
  /** A reason's kind, `mutant-survived` or `never-ran`. */
  kind: string;
  /** An `error` stands in the way of the merge. A `note` does not. */
  level: 'error' | 'note';
  message: string;
  /** The detail of the reason that it stands for, if it does. */
  reason?: string;
  isWaived?: true;
  /** The line of a mutant. */
  fault?: Omit<Survivor, 'path' | 'line'>;
  /** Its first line, without indentation. */
  code: string;
  /** After the last character of `endLine`, from 1. */
  endColumn: number;
}

type Finding = Omit<PlacedFinding, 'code' | 'endColumn'>;

export interface Review {
  /** The workspace, from the repository's root. It ends in `/`, or is empty. Other paths start at the workspace. */
  folder: string;
  files: ReviewedFile[];
  /** Errors come first. */
  findings: PlacedFinding[];
  screenshots: Screenshot[];
  /** What the failing checks printed. */
  failureOutput: string;
  /** Takes the project's secrets out of any other text. Those above have none. */
  hide(text: string): string;
}

const CHARS_AROUND_FAULT = 80;
const MAX_FAULT_CHARS = 160;
const MAX_CHANGED_TESTS = 50;

/** Each run of changed lines that never ran. A new comment or blank line does not end one. */
function unrunRegions({ path, lines }: ReviewedFile): Region[] {
  const regions: Region[] = [];
  let open: Region | undefined;
  for (const { kind, number, mark } of lines) {
    if (mark === 'never-run' && open) open.endLine = number;
    else if (mark === 'never-run') {
      open = { path, line: number, endLine: number };
      regions.push(open);
    } else if (mark || kind === 'same' || kind === 'gap') open = undefined;
  }
  return regions;
}

function unrunNote(region: Region): Finding {
  const message = `No passing check ran ${region.line === region.endLine ? 'this line' : 'these lines'}.`;
  return { ...region, kind: 'never-ran', level: 'note', message };
}

function survivorNote({ path, line, ...parts }: Survivor, hide: (text: string) => string): Finding {
  const wholeHead = hide(parts.head);
  const head = wholeHead.length > CHARS_AROUND_FAULT ? `…${wholeHead.slice(-CHARS_AROUND_FAULT)}` : wholeHead;
  const fault = {
    head,
    was: clip(hide(parts.was), MAX_FAULT_CHARS),
    becomes: clip(hide(parts.becomes), MAX_FAULT_CHARS),
    tail: clip(hide(parts.tail), CHARS_AROUND_FAULT),
  };
  const edit = fault.becomes ? `\`${fault.was}\` becomes \`${fault.becomes}\`` : `\`${fault.was}\` is dropped`;
  const message = `The tests still pass if ${edit}: ${head}${fault.becomes}${fault.tail}`;
  return { path, line, endLine: line, kind: 'mutant-survived', level: 'note', message, fault };
}

/** A mutant on a line that never ran says no more than that line's own note. */
function gapsIn(files: readonly ReviewedFile[], { exhibits }: Examination, hide: (text: string) => string): Finding[] {
  const unrun = files.flatMap(unrunRegions);
  const shownPaths = new Set(files.flatMap(({ path, omitted }) => (omitted ? [] : path)));
  const isUnrun = ({ path, line }: Survivor): boolean =>
    unrun.some((region) => region.path === path && region.line <= line && line <= region.endLine);
  const survivors = exhibits.survivors.filter((each) => shownPaths.has(each.path) && !isUnrun(each));
  return [...unrun.map(unrunNote), ...survivors.map((each) => survivorNote(each, hide))];
}

/** Without `--strict` these do not change the verdict, and they are what a reviewer most needs to read. */
function unmentionedTestChanges({ changedTests, reasons, waived = [] }: Findings): Reason[] {
  const mentioned = [...reasons, ...waived].flatMap(({ tests }) => tests ?? []);
  return changedTests
    .filter((name) => !mentioned.includes(name))
    .slice(0, MAX_CHANGED_TESTS)
    .map((name) => unproven('tests-changed', `${listed([name])} had to be changed to pass.`, { tests: [name] }));
}

function withCode(findings: readonly Finding[], paths: Paths, hide: (text: string) => string): PlacedFinding[] {
  const linesOf = memoize((path: string) => readableText(paths, path).split(/\r?\n/));
  return findings.map((finding) => {
    const lines = linesOf(finding.path);
    const code = lines[finding.line - 1]?.trim() ?? '';
    const endColumn = (lines[finding.endLine - 1]?.length ?? 0) + 1;
    return { ...finding, message: hide(finding.message), code, endColumn };
  });
}

function folderInRepository(root: string): string {
  const folder = pathFrom(repositoryRoot(root) ?? root, root);
  return folder && `${folder}/`;
}

export async function reviewOf(
  examination: Examination,
  changed: readonly ChangedPath[],
  { paths, secrets, rules }: { paths: Paths; secrets: readonly Secret[]; rules: Rules },
): Promise<Review> {
  const hidden = foreignToProject(secrets);
  const hide = (text: string): string => mask(text, hidden);
  const syntaxes = await loadSourceSyntaxes();
  const files = changed.map((change) => reviewFile(change, { examination, paths, syntaxes, hide }));
  const failureOutput = examination.objection?.output ?? '';
  const locate = await openLocator(files, paths, failureOutput);
  const placed = (reason: Reason, standing: Pick<PlacedFinding, 'level' | 'isWaived'>): Finding[] =>
    locate(reason).map(({ test, ...region }) => {
      const { kind, detail, tests = [] } = reason;
      const message = test && tests.length > 1 ? `This test: ${test}\n${detail}` : detail;
      return { ...region, ...standing, kind, message, reason: hide(detail) };
    });
  const { reasons: found, waived = [] } = examination.findings;
  const reasons = found.length > 0 ? found : unmetLevel(rules.require, examination.findings);
  const findings = [
    ...reasons.flatMap((reason) => placed(reason, { level: 'error' })),
    ...waived.flatMap((reason) => placed(reason, { level: 'note', isWaived: true })),
    ...unmentionedTestChanges(examination.findings).flatMap((reason) => placed(reason, { level: 'note' })),
    ...gapsIn(files, examination, hide),
  ];
  return {
    folder: folderInRepository(paths.root),
    files,
    findings: withCode(findings, paths, hide),
    screenshots: examination.exhibits.screenshots,
    failureOutput: hide(failureOutput),
    hide,
  };
}
