/** An examined change as a reviewer wants it: each finding on its line, and each changed line with its evidence. */
import { relative, sep } from 'node:path';
import type { Reason } from './core-check.ts';
import { foreignToProject, type Secret } from './core-secret.ts';
import { mask } from './core-secret-mask.ts';
import { textOf } from './sys-file.ts';
import { repositoryRoot } from './sys-folders.ts';
import type { Screenshot } from './verdict-case.ts';
import type { ChangedPath } from './verdict-changes.ts';
import type { Examination } from './verdict-conclude.ts';
import { type ReviewedFile, reviewFile } from './verdict-review-diff.ts';
import { openLocator, type Region } from './verdict-review-locate.ts';
import type { Paths } from './workspace-path.ts';

export interface PlacedFinding extends Region {
  /** A reason's kind, `mutant-survived` or `never-ran`. */
  kind: string;
  /** An `error` stands in the way of the merge. A `note` does not. */
  level: 'error' | 'note';
  message: string;
  isWaived?: true;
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
}

/** A run of changed lines that never ran. Only another line of code ends one. */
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

/** What the tests leave open. A mutant on a line that never ran says no more than that line's own note. */
function notesOn(file: ReviewedFile, { findings }: Examination): Finding[] {
  const { path } = file;
  const unrun = unrunRegions(file).map((region) => ({
    ...region,
    kind: 'never-ran',
    message: `No passing check ran ${region.line === region.endLine ? 'this line' : 'these lines'}.`,
  }));
  const survivors = (findings.mutants?.survived ?? [])
    .filter((mutant) => mutant.path === path && !file.omitted)
    .filter((mutant) => !unrun.some(({ line, endLine }) => line <= mutant.line && mutant.line <= endLine))
    .map(({ line, change }) => ({
      path,
      line,
      endLine: line,
      kind: 'mutant-survived',
      message: `The tests still pass with this fault: ${change}`,
    }));
  return [...survivors, ...unrun].map((note) => ({ ...note, level: 'note' }));
}

function withCode(findings: readonly Finding[], paths: Paths, hide: (text: string) => string): PlacedFinding[] {
  function linesOf(path: string): string[] {
    const place = paths.resolve(path, 'read');
    return place.ok ? textOf(place.value.absolute).split(/\r?\n/) : [];
  }
  const linesByPath = new Map([...new Set(findings.map(({ path }) => path))].map((path) => [path, linesOf(path)]));
  return findings.map((finding) => {
    const lines = linesByPath.get(finding.path) ?? [];
    const code = lines[finding.line - 1]?.trim() ?? '';
    const endColumn = (lines[finding.endLine - 1]?.length ?? 0) + 1;
    return { ...finding, message: hide(finding.message), code, endColumn };
  });
}

function folderInRepository(root: string): string {
  const folder = relative(repositoryRoot(root) ?? root, root).replaceAll(sep, '/');
  return folder && `${folder}/`;
}

export async function reviewOf(
  examination: Examination,
  changed: readonly ChangedPath[],
  { paths, secrets }: { paths: Paths; secrets: readonly Secret[] },
): Promise<Review> {
  const hidden = foreignToProject(secrets);
  const hide = (text: string): string => mask(text, hidden);
  const files = changed.map((change) => reviewFile(change, examination, paths, hide));
  const failureOutput = examination.objection?.output ?? '';
  const locate = await openLocator(files, paths, failureOutput);
  const placed = (reason: Reason, standing: Pick<PlacedFinding, 'level' | 'isWaived'>): Finding[] =>
    locate(reason).map((region) => ({ ...region, ...standing, kind: reason.kind, message: reason.detail }));
  const { reasons, waived = [] } = examination.findings;
  const findings = [
    ...reasons.flatMap((reason) => placed(reason, { level: 'error' })),
    ...waived.flatMap((reason) => placed(reason, { level: 'note', isWaived: true })),
    ...files.flatMap((file) => notesOn(file, examination)),
  ];
  return {
    folder: folderInRepository(paths.root),
    files,
    findings: withCode(findings, paths, hide),
    screenshots: examination.exhibits.screenshots,
    failureOutput,
  };
}
