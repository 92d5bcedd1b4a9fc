/** What the model is told, once, of a page that works but shows defects. */
import { wholeSession } from './core-event.ts';
import { redact } from './core-redact.ts';
import { findingLine, type Look, lookLines } from './page-findings.ts';
import type { Case, Objection } from './verdict-case.ts';

/** `name` is the page's file or route. What the model has read in a look of its own is left out. */
export function pageAdvice(name: string, look: Look, { settings: { log, secrets } }: Case): Objection[] {
  const heard = wholeSession(log).flatMap((event) =>
    event.type === 'tool-result' || event.type === 'user' ? event.text : [],
  );
  const findings = look.findings.filter((finding) => {
    const line = redact(findingLine(finding), secrets);
    return !heard.some((text) => text.includes(line));
  });
  if (findings.length === 0) return [];
  const lines = lookLines({ findings, limits: [], notes: [], viewports: look.viewports });
  return [{ kind: 'page', text: redact(`\`${name}\` works in a browser, but shows:\n${lines.join('\n')}`, secrets) }];
}

/** The model is told once, so all pages go into one message. */
export function withPagesJoined(advice: Objection[]): Objection[] {
  const pages = advice.filter(({ kind }) => kind === 'page').map(({ text }) => text);
  if (pages.length === 0) return advice;
  const ways = 'This does not fail the run. Mend what your work caused and is not meant, then finish.';
  return [...advice.filter(({ kind }) => kind !== 'page'), { kind: 'page', text: [...pages, ways].join('\n\n') }];
}
