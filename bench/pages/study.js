/**
 * Looks at real pages and saves a picture of each finding, so that each can be labelled true or false.
 * Usage: study.js PAGES OUT [LIST]. Each folder in PAGES is a site. LIST names pages, one `site/page.html` a line;
 * without it, every page is looked at. Start it with `node --import ./test/support/register.js`.
 *
 * A finding is false if what it says is not so, or if the page evidently means it. Tokens are estimated from bytes.
 * For the manual's figure, 111 pages were drawn at random before the run, up to 11 from each source, from those that need
 * no outside script or style sheet other than fonts. They were served unbuilt, on loopback, to Chromium 156; three did not
 * answer in time. The measures were developed on about 400 other pages, some by the authors of MDN, jQuery UI and Click.
 *
 * - GitHub: desandro/masonry 3b0883c, edwardtufte/tufte-css 957e9c6, florinpop17/10-projects-10-hours 183140c,
 *   he-is-talha/html-css-javascript-games e3b46da, kevquirk/simple.css 4524389, mdn/learning-area ca1ff0b,
 *   sahandghavidel/HTML-CSS-JavaScript-projects-for-beginners 9178903, thinkswell/javascript-mini-projects 9021458,
 *   tobiasahlin/SpinKit 742a712.
 * - npm: dygraphs, jquery-ui-dist, jstree, lightbox2.
 * - Debian: debian-policy, lighttpd, and the manuals of Bash, Click, CMake, gettext, libxml2, PostgreSQL, Python, SDL and Zsh.
 */
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { estimateTokens } from '../../lib/core-text.ts';
import { findingLine, lookLines, reviewLoad } from '../../lib/page-findings.ts';
import { inspect } from '../../lib/page-look.ts';
import { withPage } from '../../lib/page-serve.ts';
import { showView } from '../../lib/page-survey.ts';
import { inPage } from '../../lib/page-tab.ts';
import { openScope } from '../../lib/sys-scope.ts';
import { createPaths } from '../../lib/workspace-path.ts';
import { median } from '../measure.js';

/** Looks overlap, since each spends most of its time waiting. */
const AT_ONCE = 3;
const [pagesFolder, outFolder, listFile] = process.argv.slice(2);
const scope = openScope();

/** Runs in the page. Scrolls to the box, focuses what is there if asked to, and gives how far it scrolled. */
function bringIntoView({ left, top, right, bottom }, wantsFocus) {
  scrollTo({ top: top < innerHeight - 40 ? 0 : top - innerHeight / 2, behavior: 'instant' });
  const there = document.elementFromPoint((left + right) / 2, (top + bottom) / 2 - scrollY);
  document.activeElement?.blur();
  if (wantsFocus) there?.closest('a, button, input, select, summary, [tabindex]')?.focus({ focusVisible: true });
  return scrollY;
}

/** Gives the findings, each with the file of its screenshot and its box in that. Those on one screen share a file. */
async function photograph(tab, trace, findings, name) {
  const isInFirstPicture = ({ box, view, kind }) =>
    !box || (view === 'desktop' && kind !== 'focus' && box.bottom < 800);
  const pictured = findings.filter(isInFirstPicture).map((each) => ({ ...each, picture: `${name}.png` }));
  const others = findings.filter((each) => !isInFirstPicture(each));
  for (const view of new Set(others.map((each) => each.view))) {
    await showView(tab, trace, view);
    let screen;
    for (const finding of others.filter((each) => each.view === view).sort((a, b) => a.box.top - b.box.top)) {
      const { box, kind } = finding;
      if (!screen || kind === 'focus' || box.top > screen.top + 760) {
        const top = await inPage(tab, { main: bringIntoView }, box, kind === 'focus');
        const { data } = await tab.send('Page.captureScreenshot', { optimizeForSpeed: true });
        screen = { top, picture: `${name}-${pictured.length}.png` };
        writeFileSync(join(outFolder, screen.picture), data, 'base64');
      }
      const inPicture = { ...box, top: box.top - screen.top, bottom: box.bottom - screen.top };
      pictured.push({ ...finding, box: inPicture, picture: screen.picture });
    }
  }
  return pictured.map((each) => ({ ...each, line: findingLine(each) }));
}

async function study(page) {
  const [site, ...rest] = page.split('/');
  const name = page.replaceAll(/\W/g, '_');
  const paths = createPaths(join(pagesFolder, site));
  const spec = { paths, path: rest.join('/'), scope, env: process.env, signal: new AbortController().signal };
  const studied = await withPage(spec, async (tab, trace) => {
    const look = await inspect(tab, trace, spec, readFileSync(join(pagesFolder, page), 'utf8'));
    writeFileSync(join(outFolder, `${name}.png`), look.png, 'base64');
    const tokens = estimateTokens(`${lookLines(look).join('\n')}\n[.acuvo/pages/00000000.png]`);
    const isMeasured = !reviewLoad(trace, true).lacksStyles;
    return { tokens, isMeasured, limits: look.limits, findings: await photograph(tab, trace, look.findings, name) };
  });
  const result = { page, ...(studied.ok ? studied.value : { failure: studied.message }) };
  writeFileSync(join(outFolder, `${name}.json`), JSON.stringify(result, null, 2));
  return result;
}

const waiting = listFile
  ? readFileSync(listFile, 'utf8').trim().split(/\r?\n/)
  : readdirSync(pagesFolder, { recursive: true }).filter((path) => /\/.*\.html?$/.test(path));
const results = [];
mkdirSync(outFolder, { recursive: true });
await Promise.all(
  Array.from({ length: AT_ONCE }, async () => {
    while (waiting.length > 0) results.push(await study(waiting.shift()));
  }),
);
await scope.close();
const seen = results.filter(({ isMeasured }) => isMeasured);
const accused = seen.filter(({ findings }) => findings.length > 0);
console.log(`${seen.length} of ${results.length} pages seen, ${accused.length} with findings`);
console.log(`median tokens: ${median(seen.map(({ tokens }) => tokens))}`);
