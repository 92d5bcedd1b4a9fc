/** Has the service at RENDER_AUDIT_URL look at a page, on a machine with no browser. */
import { createLog } from './core-event.ts';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { type Finding, type Look, ranked } from './page-findings.ts';
import { mediaTypeOf, type PageSpec, readAsset } from './page-serve.ts';
import { callEndpoint } from './sys-service.ts';

const MAX_CHARS = 10_000_000;
/** The address of a script, a style sheet or a picture that lies beside the page. */
const LOCAL_ASSET = /(?<=<(?:script|link|img)\b[^>]{0,500}\s(?:src|href)=["'])(?![a-z]+:|\/\/|#)[^"'>]+/gi;
const LOADS_OTHER_FILES = /\bfrom\s*["']\.|\bfetch\(|@import/;
/** The lists in the service's measurement. */
const LISTS: { kind: Finding['kind']; field: string }[] = [
  { kind: 'logged', field: 'consoleErrors' },
  { kind: 'image', field: 'brokenImages' },
  { kind: 'contrast', field: 'lowContrastText' },
  { kind: 'clipped', field: 'clippedText' },
  { kind: 'overlap', field: 'overlaps' },
];

/** The service takes one file, so assets travel inside it as data URLs. */
function inlineAssets({ paths }: PageSpec, path: string, source: string): { html: string; limits: string[] } {
  const limits: string[] = [];
  const html = source.replace(LOCAL_ASSET, (link) => {
    const file = readAsset(paths, path, new URL(link, `http://page/${path}`).pathname);
    if (!file.ok || LOADS_OTHER_FILES.test(file.value.bytes.toString()))
      limits.push(`${link}, or what it loads, could not be sent`);
    return file.ok ? `data:${mediaTypeOf(file.value.path) ?? ''};base64,${file.value.bytes.toString('base64')}` : link;
  });
  return { html, limits };
}

function findingOf(kind: Finding['kind'], item: unknown): Finding {
  const subject = typeof item === 'string' ? item : (dig(item, 'text') ?? Object.values(item ?? {}).join(' and '));
  return { kind, subject: String(subject), measure: kind === 'contrast' ? `contrast ${dig(item, 'ratio')}:1` : '' };
}

export async function lookRemotely(spec: PageSpec, path: string, source: string): Promise<Result<Look>> {
  const { html, limits } = inlineAssets(spec, path, source);
  if (html.length > MAX_CHARS) return fail('too-large', 'With its assets the page is over the 10 MB that may be sent.');
  const reply = await callEndpoint({ ...spec, log: createLog(), uploads: undefined }, 'RENDER_AUDIT_URL', { html });
  if (!reply.ok) return reply;
  const measured = (...keys: string[]): unknown => dig(reply.value, 'measurement', ...keys);
  const paintedRatio = measured('paintedRatio');
  const scrollWidth = measured('scrollWidth');
  const hasLists = LISTS.every(({ field }) => Array.isArray(measured(field)));
  if (typeof paintedRatio !== 'number' || typeof scrollWidth !== 'number' || !hasLists)
    return fail('service', 'The reply from RENDER_AUDIT_URL has an unknown shape.');

  const findings = LISTS.flatMap(({ kind, field }) =>
    (measured(field) as unknown[]).map((item) => findingOf(kind, item)),
  );
  if (paintedRatio === 0 && limits.length === 0)
    findings.push({ kind: 'blank', subject: 'nothing is drawn', fatal: true });
  const width = Number(measured('viewport', 'width') ?? 1280);
  if (scrollWidth > width + 2)
    findings.push({ kind: 'scroll', measure: `${scrollWidth}px in ${width}px`, subject: 'the page' });
  return ok({
    findings: ranked(findings),
    limits,
    notes: ['The page was sent to RENDER_AUDIT_URL.'],
    viewports: ['desktop'],
    png: String(measured('screenshotPngB64') ?? ''),
  });
}
