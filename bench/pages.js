/**
 * What a look finds and what it costs. The peers are read from the npm project that BENCH_PEERS names.
 * They are `axe-core`, for contrast, `@playwright/mcp`, for tokens, and the packages listed in pages/sound.js.
 */
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { estimateTokens } from '../lib/core-text.ts';
import { findBrowser } from '../lib/page-find.ts';
import { findingLine, lookLines } from '../lib/page-findings.ts';
import { lookAt } from '../lib/page-look.ts';
import { withPage } from '../lib/page-serve.ts';
import { openScope } from '../lib/sys-scope.ts';
import { createPaths } from '../lib/workspace-path.ts';
import { acuvo } from '../test/support/acuvo.js';
import { folder } from '../test/support/folder.js';
import { median, paired } from './measure.js';
import { PLANTED } from './pages/planted.js';
import { openPlaywright } from './pages/playwright.js';
import { PROSE, page } from './pages/shell.js';
import { REAL, SOUND } from './pages/sound.js';

const peer = (path) => resolve(process.env.BENCH_PEERS ?? '.', path);
const AXE = peer('node_modules/axe-core/axe.min.js');
const PLAYWRIGHT = peer('node_modules/@playwright/mcp/cli.js');
const env = { PATH: process.env.PATH, HOME: folder() };
const scope = openScope();
const specOf = (root, path) => ({
  paths: createPaths(root),
  path,
  scope,
  env,
  signal: new AbortController().signal,
  offline: true,
});
const written = (html, files) => specOf(folder({ 'index.html': html, ...files }), 'index.html');
const names = (cases) => cases.map(({ name }) => name).join(', ');
const has = (kind) => (each) => each.findings.some((finding) => finding.kind === kind);

/** The text of each element whose contrast axe-core rejects, at desktop width. */
async function axeRejects(spec) {
  const run = `axe.run({ runOnly: ['color-contrast'], elementRef: true })
    .then(({ violations }) => violations.flatMap(({ nodes }) => nodes.map(({ element }) => element.textContent)))`;
  const params = { expression: `${readFileSync(AXE, 'utf8')};${run}`, awaitPromise: true, returnByValue: true };
  // Apart from the page's globals, some of which break axe-core.
  const ran = await withPage(spec, async (tab) => {
    const frameId = (await tab.send('Page.getFrameTree')).frameTree.frame.id;
    const { executionContextId: contextId } = await tab.send('Page.createIsolatedWorld', { frameId });
    return tab.send('Runtime.evaluate', { ...params, contextId }, 300_000);
  });
  return ran.value?.result.value ?? [];
}

async function examine(cases) {
  for (const each of cases) {
    const look = await lookAt(each.spec);
    if (!look.ok) throw new Error(`${each.name}: ${look.message}`);
    Object.assign(each, look.value, {
      tokens: estimateTokens(`${lookLines(look.value).join('\n')}\n[.acuvo/pages/00000000.png]`),
    });
    each.axe = each.kind === 'contrast' && existsSync(AXE) ? await axeRejects(each.spec) : [];
  }
  return cases;
}

function* accuracy(planted, sound) {
  const missed = planted.filter((each) => !has(each.kind)(each));
  const found = 100 - (100 * missed.length) / planted.length;
  yield {
    measure: `Planted defects found, of ${planted.length}`,
    value: found,
    unit: '%',
    atLeast: 95,
    detail: missed.length > 0 ? `missed: ${names(missed)}` : '',
  };
  const accused = sound.flatMap(({ name, findings }) => findings.map((finding) => `${name}: ${findingLine(finding)}`));
  yield {
    measure: `False accusations, on ${sound.length} written pages`,
    value: accused.length,
    unit: '',
    atMost: 0,
    detail: accused.join('; '),
  };
  const faint = planted.filter(({ kind }) => kind === 'contrast');
  const unseen = faint.filter(({ axe }) => axe.length === 0);
  yield {
    measure: `Contrast defects found, of ${faint.length}, against axe-core`,
    value: existsSync(AXE) ? faint.filter(has('contrast')).length : Number.NaN,
    unit: '',
    atLeast: faint.length - unseen.length,
    detail: existsSync(AXE)
      ? `axe-core, at desktop width, did not reject: ${names(unseen)}`
      : 'axe-core is not installed',
  };
}

async function* tokens(all, compared) {
  const counts = all.map((each) => each.tokens);
  yield {
    measure: 'Tokens in a look, at most',
    value: Math.max(...counts),
    unit: '',
    atMost: 200,
    detail: `median ${median(counts)}, estimated from bytes`,
  };
  const measure = 'Tokens, against the cheaper of Playwright MCP’s snapshot and screenshot';
  if (!existsSync(PLAYWRIGHT))
    return yield { measure, value: Number.NaN, unit: '×', atMost: 0.1, detail: '@playwright/mcp is not installed' };
  const playwright = await openPlaywright(PLAYWRIGHT, findBrowser(env));
  const theirs = [];
  for (const { spec } of compared)
    theirs.push(await playwright.look(pathToFileURL(join(spec.paths.root, spec.path)).href));
  playwright.close();
  const ours = median(compared.map((each) => each.tokens));
  const snapshot = median(theirs.map((each) => estimateTokens(each.snapshot)));
  const picture = median(theirs.map((each) => each.pictureTokens));
  const detail = `medians on ${compared.length} real pages: ${ours}, snapshot ${snapshot}, screenshot ${picture.toFixed(0)}`;
  yield { measure, value: ours / Math.min(snapshot, picture), unit: '×', atMost: 0.1, detail };
}

async function* speed() {
  const spec = written(page(`<p>${PROSE}</p>`.repeat(20)));
  const cwd = spec.paths.root;
  const timed = (work) => async () => {
    const started = performance.now();
    await work();
    return performance.now() - started;
  };
  const flags = `--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync
    --disable-component-update --window-size=1280,800 --screenshot ${process.getuid() === 0 ? '--no-sandbox' : ''}`;
  const bare = timed(() =>
    execFileSync(findBrowser(env), [...flags.trim().split(/\s+/), `--user-data-dir=${folder()}`, 'index.html'], {
      cwd,
      env,
      stdio: 'ignore',
    }),
  );
  const first = timed(() => acuvo(['--design', 'index.html'], { cwd, env }));
  yield {
    measure: 'A first look, against a bare screenshot',
    atMost: 1.5,
    ...(await paired(first, bare, { runs: 7 })),
  };
  yield {
    measure: 'A later look, against the same',
    atMost: 0.33,
    ...(await paired(
      timed(() => lookAt(spec)),
      bare,
      { runs: 7 },
    )),
  };
}

export async function* pages() {
  const installed = REAL.filter(([, root, path]) => existsSync(join(peer(root), path)));
  const planted = await examine(
    PLANTED.map(([name, kind, html, files]) => ({ name, kind, spec: written(html, files) })),
  );
  const sound = await examine(SOUND.map(([name, html, files]) => ({ name, spec: written(html, files) })));
  const real = await examine(installed.map(([name, root, path]) => ({ name, spec: specOf(peer(root), path) })));
  yield* accuracy(planted, sound);
  yield* tokens([...planted, ...sound, ...real], real);
  yield* speed();
  await scope.close();
}
