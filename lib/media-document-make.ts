/** Turns a page of the workspace into a PDF, a PNG or a PPTX, in the browser or else through the user's service. */
import { isUtf8 } from 'node:buffer';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { formatBytes, listed, plural } from './core-text.ts';
import type { ToolOutput } from './core-tool.ts';
import type { MediaContext } from './media-context.ts';
import { stemOf } from './media-file.ts';
import { type Slide, writePptx } from './media-pptx.ts';
import { type Area, SLIDE_SCRIPT } from './media-pptx-layout.ts';
import { findBrowser } from './page-find.ts';
import { failedLoads, resize } from './page-load.ts';
import { readPage, withPage } from './page-serve.ts';
import type { Tab } from './page-tab.ts';
import { callEndpoint } from './sys-service.ts';

type Format = 'pdf' | 'png' | 'pptx';
type MadeDocument = Result<{ bytes: Buffer; about: string }>;

const MAX_SLIDES = 200;
const MAX_PIXELS = 100_000_000;
const MAX_HTML = 20_000_000;
const PRINT_MS = 180_000;
const SIGNATURES = { pdf: '%PDF', png: '\x89PNG', pptx: 'PK\x03\x04' };
/** In inches, for a page with no `@page` size. */
const PAPER = { a4: { paperWidth: 8.27, paperHeight: 11.69 }, wide: { paperWidth: 40 / 3, paperHeight: 7.5 } };

async function evaluate<Value>(tab: Tab, body: string): Promise<Value> {
  const reply = await tab.send(
    'Runtime.evaluate',
    { expression: `(() => {${body}})()`, returnByValue: true },
    PRINT_MS,
  );
  if (reply.exceptionDetails) throw new Error(`The page could not be measured: ${dig(reply, 'result', 'description')}`);
  return dig(reply, 'result', 'value') as Value;
}

async function print(tab: Tab, options: object): Promise<Buffer> {
  const { data } = await tab.send(
    'Page.printToPDF',
    { printBackground: true, preferCSSPageSize: true, ...options },
    PRINT_MS,
  );
  return Buffer.from(String(data), 'base64');
}

/** Only the browser knows which `@page` rule wins and what `A5 landscape` measures, so it prints a page to say. */
async function fitPaper(tab: Tab): Promise<{ width: number; height: number }> {
  const box = /\/MediaBox \[0 0 ([\d.]+) ([\d.]+)/.exec(
    (await print(tab, { ...PAPER.wide, pageRanges: '1' })).toString('latin1'),
  );
  const size = {
    width: Math.round(Number(box?.[1] ?? 960) / 0.75),
    height: Math.round(Number(box?.[2] ?? 540) / 0.75),
  };
  await resize(tab, size);
  await evaluate(
    tab,
    `for (const sheet of document.styleSheets) try {
    for (const { type, selectorText, style } of sheet.cssRules)
      if (type === CSSRule.PAGE_RULE && !selectorText) document.documentElement.style.padding = style.margin;
  } catch {}
  scrollTo({ left: 0, top: 0, behavior: 'instant' });`,
  );
  return size;
}

async function photograph(tab: Tab, { x, y, width, height }: Area, scale: number): Promise<Buffer> {
  if (!(width >= 1 && height >= 1)) throw new Error('A slide has no size. Give each one a width and a height.');
  if (width * height * scale ** 2 > MAX_PIXELS)
    throw new Error(
      `The page is ${Math.round(width)} by ${Math.round(height)} pixels, too large for one picture. Make a PDF.`,
    );
  const { data } = await tab.send(
    'Page.captureScreenshot',
    { captureBeyondViewport: true, clip: { x, y, width, height, scale } },
    PRINT_MS,
  );
  return Buffer.from(String(data), 'base64');
}

const MAKERS = {
  async pdf(tab: Tab): Promise<MadeDocument> {
    const bytes = await print(tab, PAPER.a4);
    return ok({ bytes, about: plural(bytes.toString('latin1').match(/\/Type \/Page\b/g)?.length ?? 0, 'page') });
  },
  async png(tab: Tab): Promise<MadeDocument> {
    await fitPaper(tab);
    const area = (await tab.send('Page.getLayoutMetrics')).cssContentSize as Area;
    const bytes = await photograph(tab, area, 1);
    return ok({ bytes, about: `${bytes.readUInt32BE(16)} by ${bytes.readUInt32BE(20)} pixels` });
  },
  async pptx(tab: Tab): Promise<MadeDocument> {
    await tab.send('Emulation.setEmulatedMedia', { media: 'print' });
    const paper = await fitPaper(tab);
    const { count, outside, paged } = await evaluate<{ count: number; outside: number; paged: boolean }>(
      tab,
      SLIDE_SCRIPT,
    );
    if (count > MAX_SLIDES)
      return fail('too-large', `The page makes over ${MAX_SLIDES} slides, which is the limit. Split it up.`);
    const slides: Slide[] = [];
    for (let index = 0; index < count; index++) {
      const slide = await evaluate<Omit<Slide, 'picture'>>(tab, `return acuvoSlide(${index})`);
      slides.push({ ...slide, picture: await photograph(tab, slide.area, 1.5) });
    }
    const most = (side: 'width' | 'height'): number => Math.max(...slides.map(({ area }) => area[side]));
    const lost =
      outside > 0
        ? `; ${plural(outside, 'character')} of text outside the sections cannot be edited, and may be missing`
        : '';
    const bytes = writePptx(slides, paged ? paper : { width: most('width'), height: most('height') });
    return ok({ bytes, about: plural(count, 'slide') + lost });
  },
};

async function makeThroughService(mediaContext: MediaContext, path: string, format: Format): Promise<MadeDocument> {
  const page = readPage(mediaContext.paths, path);
  if (!page.ok) return page;
  if (!/\.x?html?$/i.test(page.value.path)) return fail('not-a-page', `\`${path}\` is not a page. Name an .html file.`);
  if (page.value.bytes.length > MAX_HTML) return fail('too-large', `\`${path}\` is over the upload limit of 20 MB.`);
  const reply = await callEndpoint(mediaContext, 'MODAL_PRESS_URL', { html: page.value.bytes.toString(), format });
  if (!reply.ok) return reply;
  const bytes = Buffer.from(String(reply.value.fileB64 ?? reply.value.file_b64 ?? reply.value.data), 'base64');
  return bytes.toString('latin1', 0, 4) === SIGNATURES[format]
    ? ok({ bytes, about: 'made through MODAL_PRESS_URL from the HTML alone, without the files that it links to' })
    : fail('service', `The reply from MODAL_PRESS_URL holds no ${format.toUpperCase()}. Nothing was written.`);
}

async function render(mediaContext: MediaContext, path: string, format: Format): Promise<MadeDocument> {
  const { env, signal, paths, scope, noCommands, uploads } = mediaContext;
  const page = readPage(paths, path);
  if (page.ok && /\.x?html?$/i.test(page.value.path) && !isUtf8(page.value.bytes))
    return fail('encoding', `\`${path}\` is not UTF-8 text. Save it as UTF-8.`);
  if (noCommands || !findBrowser(env)) return makeThroughService(mediaContext, path, format);
  const result = await withPage({ paths, scope, env, signal, path, offline: Boolean(uploads) }, async (tab, trace) => {
    const made = await MAKERS[format](tab);
    const failed = failedLoads(trace);
    const faults = [...failed.map(({ url }) => url.replace(trace.origin, '')), ...trace.errors.map(({ text }) => text)];
    if (made.ok && faults.length > 0) made.value.about += `; these failed in the page: ${listed(faults)}`;
    return made;
  });
  return result.ok ? result.value : result;
}

export async function makeDocument(
  mediaContext: MediaContext,
  path: string,
  format: Format,
  out?: string,
): Promise<Result<ToolOutput>> {
  const place = mediaContext.paths.resolve(out ?? `${stemOf(path)}.${format}`, 'write');
  if (!place.ok) return place;
  const there = mediaContext.workspace.state(place.value);
  if (!place.value.path.toLowerCase().endsWith(`.${format}`) || (there && there.kind !== 'file'))
    return fail(
      'invalid',
      `\`${place.value.path}\` was not written: \`out\` must name a file that ends in .${format}.`,
    );
  const made = await render(mediaContext, path, format);
  if (!made.ok) return made;
  const { bytes, about } = made.value;
  const written = await mediaContext.workspace.apply([{ action: 'write', place: place.value, bytes }]);
  const summary = `${place.value.path}, ${formatBytes(bytes.length)}, ${about}`;
  return written.ok ? ok({ text: `${there ? 'Replaced' : 'Created'} ${summary}.`, summary }) : written;
}
