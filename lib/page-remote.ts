/** Has the service at RENDER_AUDIT_URL look at a page, on a machine with no browser. */
import { createLog } from './core-event.ts';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Finding, type Look, ranked } from './page-findings.ts';
import { type PageSpec, readAsset, typeOf } from './page-serve.ts';
import { callEndpoint } from './sys-service.ts';

const MAX_CHARS = 10_000_000;
const ASSET = /(?<=<(?:script|link|img)\b[^>]{0,500}\s(?:src|href)=["'])(?![a-z]+:|\/\/|#)[^"'>]+/gi;
const LISTS = [
  ['logged', 'consoleErrors'],
  ['image', 'brokenImages'],
  ['contrast', 'lowContrastText'],
  ['clipped', 'clippedText'],
  ['overlap', 'overlaps'],
] as const;

export async function lookRemotely(spec: PageSpec, path: string, source: string): Promise<Result<Look>> {
  const limits: string[] = [];
  const html = source.replace(ASSET, (link) => {
    const file = readAsset(spec.paths, path, new URL(link, `http://page/${path}`).pathname);
    const whole = file.ok && !/\bfrom\s*["']\.|\bfetch\(|@import/.test(String(file.value.bytes));
    if (!whole) limits.push(`${link}, or what it loads, could not be sent`);
    return file.ok ? `data:${typeOf(file.value.path) ?? ''};base64,${file.value.bytes.toString('base64')}` : link;
  });
  if (html.length > MAX_CHARS) return fail('too-large', 'With its assets the page is over the 10 MB that may be sent.');
  const reply = await callEndpoint({ ...spec, log: createLog(), uploads: undefined }, 'RENDER_AUDIT_URL', { html });
  if (!reply.ok) return reply;
  const at = (...keys: string[]): unknown => dig(reply.value, 'measurement', ...keys);
  const [painted, wide, width] = [at('paintedRatio'), at('scrollWidth'), Number(at('viewport', 'width') ?? 1280)];
  if (typeof painted !== 'number' || typeof wide !== 'number' || !LISTS.every(([, name]) => Array.isArray(at(name))))
    return fail('service', 'The reply from RENDER_AUDIT_URL has an unknown shape.');
  const findings = LISTS.flatMap(([kind, name]) =>
    (at(name) as unknown[]).map((item): Finding => {
      const subject = dig(item, 'text') ?? (typeof item === 'string' ? item : Object.values(item ?? {}).join(' and '));
      return { kind, subject: String(subject), measure: kind === 'contrast' ? `contrast ${dig(item, 'ratio')}:1` : '' };
    }),
  );
  if (painted === 0 && limits.length === 0) findings.push({ kind: 'blank', subject: 'nothing is drawn', fatal: true });
  if (wide > width + 2) findings.push({ kind: 'scroll', measure: `${wide}px in ${width}px`, subject: 'the page' });
  const [notes, png] = [['The page was sent to RENDER_AUDIT_URL.'], String(at('screenshotPngB64') ?? '')];
  return ok({ findings: ranked(findings), limits, notes, viewports: ['desktop'], png });
}
