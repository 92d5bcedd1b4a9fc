/** What a look at a page found, what of it is the page's own fault, and how it is told. */
import { unescape as decodePercents } from 'node:querystring';
import { oneLine, plural } from './core-text.ts';
import type { Load, Trace } from './page-load.ts';

/** The most explanatory come first. */
const LABELS = {
  hang: 'hangs',
  error: 'script error',
  load: 'failed to load',
  logged: 'console error',
  blank: 'blank page',
  image: 'broken image',
  contrast: 'unreadable text',
  scroll: 'scrolls sideways',
  clipped: 'clipped text',
  overlap: 'overlapping text',
};

export interface Finding {
  kind: keyof typeof LABELS;
  measure?: string | undefined;
  subject: string;
  /** The page does not start. */
  fatal?: boolean;
}

export interface Look {
  findings: Finding[];
  /** Why the look was not whole. With any, an absence of findings proves nothing. */
  limits: string[];
  notes: string[];
  viewports: string[];
  steps?: { lines: string[]; stuck: boolean };
  /** In base64. */
  png?: string | undefined;
}

const MAX_FINDING_CHARS = 480;
/** What this browser withholds from every page. */
const WITHHELD = /NotAllowedError|NotFoundError: Requested device|WebG(?:L|PU)|permissions? (?:denied|policy)/i;

export const shortUrl = (url: string, origin: string): string => decodePercents(url.replace(`${origin}/`, ''));

/**
 * `ours` says that the files came from our own server, which has no API behind it. Where the page was denied
 * something, what may follow from that is not held against it: `starved` of code or data, `unstyled` without its looks.
 */
export function blame({ loads, errors, origin, loaded }: Trace, ours: boolean) {
  const failed = [...loads.values()].filter(({ fault, url }) => fault && !/\/favicon\.\w+$/.test(url));
  const isCall = ({ type, url }: Load): boolean =>
    /Fetch|XHR|EventSource/.test(type) && !/\.\w+(?:\?|$)/.test(url.replace(origin, ''));
  const denied = failed.filter(
    (load) => load.fault === 'blocked' || (ours && (/^40[35]$/.test(load.fault ?? '') || isCall(load))),
  );
  const withheld = errors.find(({ text }) => WITHHELD.test(text));
  const starved =
    !loaded || withheld !== undefined || denied.some(({ type }) => /Script|Fetch|XHR|Socket|Event|Other/.test(type));
  const unstyled =
    !loaded || denied.some(({ type, url }) => /Script|Stylesheet/.test(type) && !/\/\/fonts\./.test(url));
  const own = errors.filter(({ text }) => !starved || /SyntaxError(?!.*JSON)/.test(text));
  const findings: Finding[] = [
    ...own.map(
      ({ text, thrown }): Finding => ({
        kind: thrown ? 'error' : 'logged',
        subject: text.replaceAll(`${origin}/`, ''),
        fatal: thrown,
      }),
    ),
    ...failed
      .filter((load) => !denied.includes(load))
      .map(
        ({ type, fault, url }): Finding => ({
          kind: type === 'Image' ? 'image' : 'load',
          measure: fault,
          subject: shortUrl(url, origin),
          fatal: type === 'Script',
        }),
      ),
  ];
  const needs = [
    ...new Set(denied.map(({ url }) => (url.startsWith(origin) ? shortUrl(url, origin) : new URL(url).host || url))),
  ];
  const limits = [
    needs.length > 0 && `it needs ${oneLine(needs.join(', '), 80)}, which a look cannot reach`,
    withheld && `this browser lacks something that it needs (${oneLine(withheld.text, 60)})`,
    !loaded && 'it never finished loading',
    own.length < errors.length && `${plural(errors.length - own.length, 'error')} may follow from that`,
  ].filter((limit) => typeof limit === 'string');
  return { findings, limits, starved, unstyled };
}

/** In order, and once each. */
export function ranked(findings: readonly Finding[]): Finding[] {
  const once = findings.filter(
    (each, at) => at === findings.findIndex(({ kind, subject }) => kind === each.kind && subject === each.subject),
  );
  return Object.keys(LABELS).flatMap((kind) => once.filter((each) => each.kind === kind));
}

export function findingLine({ kind, measure, subject }: Finding): string {
  return `${LABELS[kind]}${measure ? ` (${measure})` : ''}: ${oneLine(subject, /error|logged/.test(kind) ? 140 : 50)}`;
}

/** Every kind gets a line before any gets a second, so that one common fault cannot hide the rest. */
export function lookLines({ findings, limits, notes, viewports, steps }: Look, room = MAX_FINDING_CHARS): string[] {
  const turn = (finding: Finding): number =>
    findings.indexOf(finding) - findings.findIndex(({ kind }) => kind === finding.kind);
  const fitting = findings.toSorted((a, b) => turn(a) - turn(b)).slice(0, 100);
  while (fitting.map(findingLine).join('').length > room) fitting.pop();
  const lines = findings.filter((each) => fitting.includes(each)).map(findingLine);
  if (lines.length < findings.length) lines.push(`and ${findings.length - lines.length} more`);
  if (limits.length > 0) lines.push(`Could not fully look: ${limits.join('; ')}.`);
  if (lines.length === 0) lines.push(`No defects measured at ${viewports.join(' and ')} width.`);
  return [...(steps?.lines ?? []), ...lines, ...notes];
}
