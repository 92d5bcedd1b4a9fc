/** What a look at a page found, what of it is the page's own fault, and how it is told. */
import { unescape as decodePercents } from 'node:querystring';
import { oneLine, plural } from './core-text.ts';
import type { Box } from './page-audit-dom.ts';
import { failedLoads, type Load, type Trace } from './page-load.ts';

/** The most explanatory come first. */
const LABELS = {
  hang: 'hangs',
  error: 'script error',
  load: 'failed to load',
  logged: 'console error',
  blank: 'blank page',
  spinner: 'still loading',
  unstyled: 'styles missing',
  canvas: 'empty canvas',
  leftover: 'leftover of code',
  covered: 'covered',
  unreachable: 'out of reach',
  collapsed: 'collapsed',
  image: 'broken image',
  distorted: 'distorted picture',
  contrast: 'unreadable text',
  scroll: 'scrolls sideways',
  clipped: 'clipped text',
  overlap: 'overlapping text',
  spill: 'spills out of its box',
  tiny: 'tiny control',
  unnamed: 'control with no name',
  focus: 'shows no focus',
};

export type ViewName = 'desktop' | 'dark' | 'tablet' | 'phone';

export interface Finding {
  kind: keyof typeof LABELS;
  measure?: string | undefined;
  subject: string;
  /** The page does not start. */
  fatal?: boolean;
  /** The text has less contrast than it should, but can be read. */
  isLegible?: boolean;
  /** Where it was measured, if it is something that shows. */
  view?: ViewName;
  box?: Box;
}

export interface StepReport {
  /** One for each step that was tried. */
  lines: string[];
  /** The last of them could not be taken. */
  stuck: boolean;
}

export interface Look {
  findings: Finding[];
  /** Why the look was not whole. With any, an absence of findings proves nothing. */
  limits: string[];
  notes: string[];
  viewports: string[];
  steps?: StepReport | undefined;
  /** Nothing is drawn, whoever's fault that is. */
  blank?: boolean;
  /** In base64. */
  png?: string | undefined;
}

/** What went wrong as a page loaded. What may follow from something that we denied it is not held against it. */
export interface LoadReview {
  findings: Finding[];
  limits: string[];
  /** The page did not get all of its code or data. */
  lacksCodeOrData: boolean;
  /** It did not get all that decides how it looks. */
  lacksStyles: boolean;
}

const MAX_FINDING_CHARS = 480;
const MAX_FINDING_LINES = 100;
/** Errors about what this browser gives no page: devices, permissions and 3D graphics. */
const WITHHELD = /NotAllowedError|NotFoundError: Requested device|WebG(?:L|PU)|permissions? (?:denied|policy)/i;

export const shortUrl = (url: string, origin: string): string => decodePercents(url.replace(`${origin}/`, ''));

/** A request by a script to a path with no file ending. */
function isApiCall({ type, url }: Load, origin: string): boolean {
  return /Fetch|XHR|EventSource/.test(type) && !/\.\w+(?:\?|$)/.test(url.replace(origin, ''));
}

function errorFinding({ text, thrown }: Trace['errors'][number], origin: string): Finding {
  return { kind: thrown ? 'error' : 'logged', subject: text.replaceAll(`${origin}/`, ''), fatal: thrown };
}

function loadFinding({ type, fault, url }: Load, origin: string): Finding {
  const kind = type === 'Image' ? 'image' : 'load';
  return { kind, measure: fault, subject: shortUrl(url, origin), fatal: type === 'Script' };
}

/** `servedByUs` says that the files came from our own server, which has no API behind it. */
export function reviewLoad(trace: Trace, servedByUs: boolean): LoadReview {
  const { errors, origin, loaded } = trace;
  const isDenied = (load: Load): boolean =>
    load.fault === 'blocked' ||
    (servedByUs && (load.fault === '403' || load.fault === '405' || isApiCall(load, origin)));
  const failed = failedLoads(trace);
  const denied = failed.filter(isDenied);
  const withheld = errors.find(({ text }) => WITHHELD.test(text));
  const lacksCodeOrData =
    !loaded || withheld !== undefined || denied.some(({ type }) => /Script|Fetch|XHR|Socket|Event|Other/.test(type));
  const lacksStyles =
    !loaded || denied.some(({ type, url }) => /Script|Stylesheet/.test(type) && !url.includes('//fonts.'));
  // Bad syntax in a script cannot come from anything that is missing.
  const ownErrors = errors.filter(({ text }) => !lacksCodeOrData || /SyntaxError(?!.*JSON)/.test(text));
  const findings = [
    ...ownErrors.filter(({ thrown, isData }) => thrown || !isData).map((error) => errorFinding(error, origin)),
    ...failed.filter((load) => !isDenied(load)).map((load) => loadFinding(load, origin)),
  ];

  const limits: string[] = [];
  const needs = new Set(
    denied.map(({ url }) => (url.startsWith(origin) ? shortUrl(url, origin) : new URL(url).host || url)),
  );
  const excusedCount = errors.length - ownErrors.length;
  if (needs.size > 0) limits.push(`it needs ${oneLine([...needs].join(', '), 80)}, which a look cannot reach`);
  if (withheld) limits.push(`this browser lacks something that it needs (${oneLine(withheld.text, 60)})`);
  if (!loaded) limits.push('it never finished loading');
  if (excusedCount > 0) limits.push(`${plural(excusedCount, 'error')} may follow from that`);
  return { findings, limits, lacksCodeOrData, lacksStyles };
}

/** In the order of their kinds, with text that is only faint at the end, and once each. */
export function ranked(findings: readonly Finding[]): Finding[] {
  const distinct = findings.filter(
    (each, index) =>
      index === findings.findIndex(({ kind, subject }) => kind === each.kind && subject === each.subject),
  );
  const ordered = Object.keys(LABELS).flatMap((kind) => distinct.filter((each) => each.kind === kind));
  return [...ordered.filter(({ isLegible }) => !isLegible), ...ordered.filter(({ isLegible }) => isLegible)];
}

export function findingLine({ kind, measure, subject, isLegible }: Finding): string {
  const name = isLegible ? 'faint text' : LABELS[kind];
  const label = measure ? `${name} (${measure})` : name;
  const maxChars = kind === 'error' || kind === 'logged' ? 140 : 50;
  return `${label}: ${oneLine(subject, maxChars)}`;
}

/** Every kind gets a line before any gets a second, so that one common fault cannot hide the rest. */
export function lookLines({ findings, limits, notes, viewports, steps }: Look, maxChars = MAX_FINDING_CHARS): string[] {
  const placeInKind = (finding: Finding): number =>
    findings.filter(({ kind }) => kind === finding.kind).indexOf(finding);
  const fitting = findings.toSorted((a, b) => placeInKind(a) - placeInKind(b)).slice(0, MAX_FINDING_LINES);
  while (fitting.map(findingLine).join('').length > maxChars) fitting.pop();
  const lines = findings.filter((each) => fitting.includes(each)).map(findingLine);
  if (lines.length < findings.length) lines.push(`and ${findings.length - lines.length} more`);
  if (limits.length > 0) lines.push(`Could not fully look: ${limits.join('; ')}.`);
  if (lines.length === 0)
    lines.push(`No defects measured at ${viewports.join(', ').replace(/, (?=\w+$)/, ' and ')} width.`);
  return [...(steps?.lines ?? []), ...lines, ...notes];
}
