/** Tries a page as a person would, with real input events, and says what each step changed. */
// biome-ignore-all lint/performance/useDomNodeTextContent: only the text that a person sees counts.
import { setTimeout as sleep } from 'node:timers/promises';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine } from './core-text.ts';
import { shortUrl } from './page-findings.ts';
import { navigate, settle, type Trace } from './page-load.ts';
import { inPage, type Tab } from './page-tab.ts';

export type Step = { source: string; verb: string; first: string; second: string };

const [MAX_STEPS, MAX_WAIT_MS] = [30, 10_000];
const PART = `("[^"]*"|'[^']*'|.+)`;
const FORMS = [
  `(type|select) ${PART} in(?:to)? ${PART}`,
  `(drag) ${PART} (?:on)?to ${PART}`,
  `(click|dblclick|hover|check|uncheck|scroll|type|press|wait)(?: on| for| to)? ${PART}`,
  '(reload|scroll)(?: the)?(?: page)?',
];
const KEYS = {
  Backspace: 8,
  Tab: 9,
  Enter: 13,
  Escape: 27,
  Space: 32,
  PageUp: 33,
  PageDown: 34,
  End: 35,
  Home: 36,
  ArrowLeft: 37,
  ArrowUp: 38,
  ArrowRight: 39,
  ArrowDown: 40,
  Delete: 46,
};

export function parseSteps(sources: readonly string[]): Result<Step[], 'invalid'> {
  if (sources.length > MAX_STEPS) return fail('invalid', `One look takes at most ${MAX_STEPS} steps.`);
  const steps = sources.map((source) => {
    const match = FORMS.map((form) => new RegExp(`^${form}$`, 'is').exec(source.trim())).find(Boolean) ?? [];
    const [, verb = '', first = '', second = ''] = [...match].map((part) => part.replace(/^(["'])(.*)\1$/s, '$2'));
    return { source: oneLine(source, 60), verb: verb.toLowerCase(), first, second };
  });
  const wrong = steps.find(({ verb }) => !verb);
  const forms =
    'click X, dblclick X, hover X, check X, uncheck X, type "text" into X, select "option" in X, press KEY, drag X to Y, scroll down, scroll to X, reload, or wait MS';
  return wrong
    ? fail('invalid', `\`${wrong.source}\` is not a step. Write ${forms}. X is visible text or a selector.`)
    : ok(steps);
}

/** Runs in the page. Gives the middle of the target, or why it cannot be used. */
function locate(target: string, verb: string, value: string): { x: number; y: number } | string {
  const fold = (text: unknown) =>
    String(text ?? '')
      .replace(/\s+/g, ' ')
      .trim()
      .toLowerCase();
  const fields = 'input, textarea, select, [contenteditable]';
  const visible = (selector: string) =>
    [...document.querySelectorAll<HTMLInputElement>(selector)].filter((each) =>
      each.checkVisibility({ checkVisibilityCSS: true }),
    );
  const names = (each: HTMLInputElement) =>
    [
      each.innerText,
      each.ariaLabel,
      each.placeholder,
      each.title,
      each.alt,
      each.labels?.[0]?.innerText,
      each.name,
      each.type === 'submit' || each.type === 'button' ? each.value : '',
    ].map(fold);
  const boxes = '[type=checkbox], [type=radio], [aria-checked]';
  const kinds = { type: fields, select: fields, check: boxes, uncheck: boxes }[verb];
  const controls = visible(kinds ?? `a, button, summary, [role], ${fields}`);
  const innermost = (all: HTMLInputElement[]) =>
    all.find((each) => !all.some((other) => other !== each && each.contains(other)));
  const named = (all: HTMLInputElement[]) => innermost(all.filter((each) => names(each).includes(fold(target))));
  const partly = (all: HTMLInputElement[]) =>
    innermost(all.filter((each) => names(each).some((name) => name.includes(fold(target)))));
  const selected = CSS.supports(`selector(${target})`) ? visible(target)[0] : undefined;
  let element =
    named(controls) ?? selected ?? named(visible('body *')) ?? partly(controls) ?? partly(visible('body *'));
  const offered = controls.slice(0, 8).map((each) => names(each).find(Boolean)?.slice(0, 20) ?? each.localName);
  if (!element) return `nothing visible matches. The controls are: ${offered.join(', ') || 'none'}`;
  if (kinds === boxes) {
    // A box is often named only by the text of its row, and may be hidden behind its label.
    const row = element.closest('label')?.control ?? element.closest('li, tr')?.querySelector(boxes);
    const box = (element.matches(boxes) ? element : row) as HTMLInputElement | null | undefined;
    if (!box?.matches(boxes)) return 'it is not a checkbox';
    if ((box.checked ?? box.ariaChecked === 'true') === (verb === 'check')) return '';
    if (box.checkVisibility({ checkVisibilityCSS: true }) || box.disabled) element = box;
  }
  element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const { left, top, width, height } = element.getClientRects()[0] ?? element.getBoundingClientRect();
  const [x, y] = [left + width / 2, top + height / 2];
  const hit = document.elementFromPoint(x, y);
  if (verb === 'scroll') return '';
  if (element.disabled) return 'it is disabled';
  if (hit && !element.contains(hit) && !hit.contains(element) && !hit.closest('label'))
    return `it is covered by ${hit.localName}${hit.id && `#${hit.id}`}`;
  if (verb !== 'type' && verb !== 'select') return { x, y };
  if (!element.matches(fields)) return 'it is not a field';
  element.focus();
  // These fields take their value from a picker, which lies outside the page.
  if (!/select|date|time|month|week|color|range/.test(element.type)) {
    document.execCommand('selectAll');
    return element.matches(':read-write') ? { x, y } : 'it takes no text';
  }
  const chosen = [...element.querySelectorAll('option')].find(({ text }) => fold(text) === fold(value))?.value ?? value;
  element.value = chosen;
  for (const type of ['input', 'change']) element.dispatchEvent(new Event(type, { bubbles: true }));
  return element.value === chosen ? '' : 'it does not take that value';
}

/** Runs in the page. Moves the window, or else the largest part of the page that scrolls. */
function scrollPage(way: string, pixels: number): string {
  const parts = [...document.querySelectorAll('body, body *')]
    .filter((each) => /auto|scroll/.test(getComputedStyle(each).overflowY))
    .sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth);
  const part = [document.scrollingElement, ...parts].find((each) => each && each.scrollHeight > each.clientHeight);
  const by = /top|bottom/.test(way) ? part?.scrollHeight : pixels || part?.clientHeight;
  part?.scrollBy({ top: (by ?? 0) * (/up|top/.test(way) ? -1 : 1), behavior: 'instant' });
  return '';
}

function visibleLines(): string[] {
  return (document.body?.innerText ?? '')
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);
}

async function press(tab: Tab, chord: string): Promise<string> {
  const held = chord.split(/\+(?=.)/);
  const given = held.pop()?.replace(/^ $/, 'Space') ?? '';
  const modifiers = [/^alt/i, /^c(?:on)?tro?l/i, /^(?:meta|cmd)/i, /^shift/i].reduce(
    (sum, name, bit) => sum + (held.some((each) => name.test(each)) ? 2 ** bit : 0),
    0,
  );
  const known = Object.entries(KEYS).find(([name]) =>
    [name, name.replace(/Arrow|ape/, '')].some((each) => each.toLowerCase() === given.toLowerCase()),
  );
  if (!known && [...given].length !== 1) return `the keys are single characters and ${Object.keys(KEYS).join(', ')}`;
  const upper = given.toUpperCase();
  const [code, windowsVirtualKeyCode] =
    known ?? (/\w/.test(given) ? [`${/\d/.test(given) ? 'Digit' : 'Key'}${upper}`, upper.charCodeAt(0)] : []);
  const key = known?.[0].replace('Space', ' ') ?? given;
  const text = modifiers % 8 > 0 ? '' : key === 'Enter' ? '\r' : known && key !== ' ' ? '' : key;
  for (const type of ['keyDown', 'keyUp'])
    await tab.send('Input.dispatchKeyEvent', { type, key, code, windowsVirtualKeyCode, modifiers, text });
  return '';
}

/** Gives why the step could not be taken, or nothing. */
async function take(tab: Tab, trace: Trace, { verb, first, second }: Step): Promise<string> {
  if (verb === 'press') return press(tab, first);
  if (verb === 'reload') return navigate(tab, trace, 'Page.reload').then(() => '');
  const way = verb === 'scroll' && /^(?:the )?(up|down|top|bottom|) ?(?:by )?(-?\d*)(?:px)?$/.exec(first.toLowerCase());
  if (way) return inPage(tab, { main: scrollPage }, way[1] ?? '', Number(way[2]));
  if (verb === 'wait') {
    const [, count, unit] = /^([\d.]+) ?(m?s)?/.exec(first) ?? [];
    const end = Date.now() + Math.min(MAX_WAIT_MS, Number(count ?? MAX_WAIT_MS) * (unit === 's' ? 1000 : 1));
    for (; Date.now() < end; await sleep(50))
      if (typeof (await inPage(tab, { main: locate }, first, verb, '')) !== 'string' && !count) return '';
    return count ? '' : 'it did not appear';
  }
  const typing = verb === 'type' || verb === 'select';
  const from =
    typing && !second ? { x: 0, y: 0 } : await inPage(tab, { main: locate }, typing ? second : first, verb, first);
  if (typeof from === 'string') return from;
  const mouse = (type: string, at: object, clickCount = 0, buttons = 0) =>
    tab.send('Input.dispatchMouseEvent', {
      type,
      ...at,
      clickCount,
      buttons,
      button: clickCount || buttons ? 'left' : 'none',
    });
  if (typing) for (const char of first || ['Delete']) await press(tab, char === '\n' ? 'Enter' : char);
  else await mouse('mouseMoved', from);
  for (let count = 1; count <= ({ click: 1, check: 1, uncheck: 1, drag: 1, dblclick: 2 }[verb] ?? 0); count++) {
    await mouse('mousePressed', from, count, 1);
    const to = verb === 'drag' ? await inPage(tab, { main: locate }, second, verb, '') : from;
    if (typeof to === 'string') return to;
    for (const part of verb === 'drag' ? [0.2, 0.6, 0.99, 1] : [])
      await mouse('mouseMoved', { x: from.x + (to.x - from.x) * part, y: from.y + (to.y - from.y) * part }, 0, 1);
    await mouse('mouseReleased', to, count);
  }
  return '';
}

/** The browser's own error page is not the user's, so a link that leads there is followed back. */
async function goBack(tab: Tab, trace: Trace): Promise<void> {
  const { entries, currentIndex } = await tab.send('Page.getNavigationHistory');
  const entryId = (entries as { id: number }[])[Math.max(1, Number(currentIndex) - 1)]?.id;
  await navigate(tab, trace, 'Page.navigateToHistoryEntry', { entryId });
  await settle(tab, trace);
}

/** A new tab is not followed, so the site is asked whether its address leads anywhere. */
async function tryOpened(tab: Tab, trace: Trace): Promise<void> {
  for (const url of trace.opened.filter((each) => each.startsWith(`${trace.origin}/`))) {
    const params = { frameId: tab.id, url, options: { disableCache: true, includeCredentials: true } };
    const reply = await tab.send('Network.loadNetworkResource', params, 3000).catch(() => undefined);
    const status = Number(dig(reply, 'resource', 'httpStatusCode'));
    if (status >= 400) trace.loads.set(url, { url, type: 'Document', fault: String(status), done: true });
  }
}

/** One line for each step. The first that cannot be taken ends them. */
export async function runSteps(
  tab: Tab,
  trace: Trace,
  steps: readonly Step[],
): Promise<{ lines: string[]; stuck: boolean }> {
  const lines: string[] = [];
  const less = (all: string[], others: string[]) =>
    all.filter((line) => !others.includes(line) || !others.splice(others.indexOf(line), 1));
  for (const step of steps) {
    const [before, errors] = [await inPage(tab, { main: visibleLines }), trace.errors.length];
    const known = new Set(trace.loads.values());
    const obstacle = await take(tab, trace, step);
    if (obstacle) return { lines: [...lines, `${step.source}: not done, ${obstacle}`], stuck: true };
    await settle(tab, trace);
    const { lost } = trace;
    if (lost) await goBack(tab, trace);
    await tryOpened(tab, trace);
    const faults = [...trace.loads.values()].flatMap((load) =>
      load.fault && !known.has(load) && !load.url.endsWith('/favicon.ico')
        ? `${load.fault.replace('blocked', 'out of reach')}: ${shortUrl(load.url, trace.origin)}`
        : [],
    );
    const after = await inPage(tab, { main: visibleLines });
    const raised = trace.errors.slice(errors).map(({ text }) => text);
    const changes = {
      [lost ? 'went back after' : 'could not load']: [...new Set(faults)],
      'opens a tab at': trace.opened.splice(0).map((url) => shortUrl(url, trace.origin)),
      shows: less(after, [...before]),
      gone: less(before, [...after]),
      dialog: trace.dialogs.splice(0),
      error: raised,
    };
    const told = Object.entries(changes).flatMap(([name, texts]) =>
      texts.length > 0 ? `${name} ${listed(texts.map((text) => oneLine(text, 50)))}` : [],
    );
    lines.push(
      `${step.source}: ${told.join('; ') || (`${before}` === `${after}` ? 'no text changed' : 'the text changed order')}`,
    );
  }
  return { lines, stuck: false };
}
