/** The diff of the reviewer's page: each new line with its mark, and each finding under its line. */
import type { Outcome } from './core-outcome.ts';
import { clip, formatCount, plural, shownName } from './core-text.ts';
import { countMarked, MARK_WORDS, MARKS } from './report-facts.ts';
import { html, type Markup, sentence } from './report-markup.ts';
import type { PlacedFinding, Review } from './verdict-review.ts';
import { type DiffLine, type LineMark, type ReviewedFile, ROLE_ORDER } from './verdict-review-diff.ts';
import type { Region } from './verdict-review-locate.ts';

export interface ShownFile extends ReviewedFile {
  id: string;
  /** The lines that fit the page's limits. */
  shownLines: DiffLine[];
  findings: PlacedFinding[];
}

const MAX_FILES = 500;
const MAX_FILE_LINES = 3000;
const MAX_PAGE_LINES = 20_000;
const MAX_LINE_CHARS = 1000;
/** A longer diff of a file that is neither code nor tests, such as a lock file, starts folded. */
const MAX_OPEN_LINES = 60;
const SIGNS = { added: '+', removed: '−', same: '', gap: '' };
const OMISSIONS = { private: 'A credentials file, or one in denyPaths, is not shown.', binary: 'A binary file.' };
const MEANINGS: Readonly<Record<LineMark, string>> = {
  pinned: 'a test noticed each fault that was put in',
  'only-run': 'it ran, but a fault in it passed or none was tried',
  'never-run': 'no passing check ran it',
  'not-watched': 'it is not known whether it ran',
};

const isInNewFile = ({ kind }: DiffLine): boolean => kind === 'added' || kind === 'same';

/** Code comes first, so that it is the last to meet a limit. */
export function shownFiles(review: Review | undefined): ShownFile[] {
  const ordered = (review?.files ?? []).toSorted((a, b) => ROLE_ORDER.indexOf(a.role) - ROLE_ORDER.indexOf(b.role));
  let room = MAX_PAGE_LINES;
  return ordered.slice(0, MAX_FILES).map((file, at) => {
    const shownLines = file.lines.slice(0, Math.min(MAX_FILE_LINES, room));
    room -= shownLines.length;
    const findings = review?.findings.filter(({ path }) => path === file.path) ?? [];
    return { ...file, id: `f${at + 1}`, shownLines, findings };
  });
}

/** A link where the page shows that line or its file, and otherwise its name. */
export function placeLink({ path, line, endLine }: Region, files: readonly ShownFile[]): Markup {
  const name = html`<code>${shownName(path)}:${line}${endLine > line && `-${endLine}`}</code>`;
  const file = files.find((each) => each.path === path);
  if (!file) return name;
  const isShown = file.shownLines.some((each) => isInNewFile(each) && each.number === line);
  return html`<a href="#${file.id}${isShown && `-${line}`}">${name}</a>`;
}

export function findingText({ message, fault, isWaived }: PlacedFinding): Markup {
  if (!fault) return html`${isWaived && 'Waived: '}${sentence(message)}`;
  const { head, was, becomes, tail } = fault;
  if (!becomes)
    return html`The tests still pass without the marked part of <code>${head}<mark>${was}</mark>${tail}</code>`;
  return html`The tests still pass with <code>${head}<mark>${becomes}</mark>${tail}</code> in place of <code>${was}</code>`;
}

function findingRow(finding: PlacedFinding): Markup {
  return html`<p class="finding ${finding.level}"><b>${finding.kind}</b> ${findingText(finding)}</p>\n`;
}

function lineRow(line: DiffLine, { id, findings }: ShownFile): Markup {
  const { kind, number, text, mark } = line;
  if (kind === 'gap') return html`<div class="gap" aria-hidden="true">⋯</div>\n`;
  const here = isInNewFile(line) ? findings.filter((each) => each.line === number && each.kind !== 'never-ran') : [];
  const anchor = isInNewFile(line) && html` id="${id}-${number}"`;
  const cells = [
    html`<span class="number">${isInNewFile(line) && number}</span>`,
    html`<span class="sign">${SIGNS[kind]}</span>`,
    html`<code>${clip(text, MAX_LINE_CHARS)}</code>`,
    mark && html`<span class="mark">${MARK_WORDS[mark]}</span>`,
  ];
  return html`<div class="line ${kind} ${mark}"${anchor}>${cells}</div>\n${here.map(findingRow)}`;
}

function markChip(mark: LineMark, count?: number): Markup {
  return html`<span class="chip ${mark}">${count && `${formatCount(count)} `}${MARK_WORDS[mark]}</span>`;
}

function fileBlock(file: ShownFile): Markup {
  const { id, path, change, role, added, removed, lines, shownLines, omitted, findings } = file;
  const isOpen = findings.length > 0 || (role !== 'other' && change !== 'deleted') || lines.length <= MAX_OPEN_LINES;
  const chips = MARKS.map((mark) => countMarked([file], mark) > 0 && markChip(mark, countMarked([file], mark)));
  const cut = lines.length - shownLines.length;
  const remark = (text: string): Markup => html`<p class="finding quiet">${text}</p>`;
  return html`<details class="file" id="${id}"${isOpen && html` open`}>
<summary><code>${shownName(path)}</code> <span class="quiet">${change !== 'modified' && `${change}, `}+${added} −${removed}</span> ${chips}</summary>
${shownLines.map((line) => lineRow(line, file))}${omitted && remark(OMISSIONS[omitted])}${cut > 0 && remark(`Too long to show: ${plural(cut, 'more line')}.`)}
</details>\n`;
}

function legend(files: readonly ShownFile[], { verdict }: Outcome): Markup | false {
  if (!files.some(({ role }) => role === 'code')) return false;
  const used = MARKS.filter((mark) => countMarked(files, mark) > 0);
  if (used.length === 0) {
    const why = verdict === 'failed' ? 'Lines are marked once the checks pass.' : 'Nothing is known of single lines.';
    return html`<p class="quiet">${why}</p>`;
  }
  return html`<ul class="legend quiet">${used.map((mark) => html`<li>${markChip(mark)} ${MEANINGS[mark]}</li>`)}</ul>`;
}

export function diffSection(files: readonly ShownFile[], outcome: Outcome): Markup {
  const left = outcome.changes.length - files.length;
  const rest = left > 0 && html`<p class="quiet">Too many to show: ${plural(left, 'more file')}.</p>`;
  return html`${legend(files, outcome)}${files.map(fileBlock)}${rest}`;
}
