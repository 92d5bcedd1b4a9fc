/** Tries a page as a person would, with real input events, and says what each step changed. */
import { setTimeout as sleep } from 'node:timers/promises';
import { dig } from './core-json.ts';
import { fail, ok, type Result } from './core-result.ts';
import { listed, oneLine } from './core-text.ts';
import { type StepReport, shortUrl } from './page-findings.ts';
import { failedLoads, type Load, navigate, settle, type Trace } from './page-load.ts';
import { FIELD_VALUES, LOCATE, type Point, SCROLL_PAGE, VISIBLE_LINES } from './page-steps-dom.ts';
import { inPage, type Tab } from './page-tab.ts';

export interface PageStep {
  /** The step as it was written, for the report. */
  source: string;
  verb: string;
  /** What follows the verb: a target, a text, a key or a time. */
  argument: string;
  /** The field to type into, or the place to drag to. */
  destination: string;
}

/** Why a step could not be taken, if it could not. */
type Obstacle = string | undefined;

interface Key {
  key: string;
  code?: string;
  windowsVirtualKeyCode?: number;
  /** What it types. */
  text: string;
}

/** What is known of the page before a step. */
interface PageState {
  lines: string[];
  values: string[];
  errorCount: number;
  loads: Set<Load>;
}

const MAX_STEPS = 30;
const MAX_WAIT_MS = 10_000;
const POLL_MS = 50;
const OPENED_TAB_MS = 3000;
const WORDS = `("[^"]*"|'[^']*'|.+)`;
/** The groups are the verb, the argument and the destination. */
const FORMS = [
  `(type|select) ${WORDS} in(?:to)? ${WORDS}`,
  `(drag) ${WORDS} (?:on)?to ${WORDS}`,
  `(click|dblclick|hover|check|uncheck|scroll|type|press|wait)(?: on| for| to)? ${WORDS}`,
  '(reload|scroll)(?: the)?(?: page)?',
].map((form) => new RegExp(`^${form}$`, 'is'));
const FORMS_IN_WORDS =
  'click X, dblclick X, hover X, check X, uncheck X, type "text" into X, select "option" in X, press KEY, ' +
  'drag X to Y, scroll down, scroll to X, reload, or wait MS';
const SCROLL_DIRECTION = /^(?:the )?(up|down|top|bottom|) ?(?:by )?(-?\d*)(?:px)?$/;
const CLICKS: Record<string, number> = { click: 1, check: 1, uncheck: 1, dblclick: 2 };
/** The shares of the way at which the pointer is seen. A drop needs two moves over its target. */
const DRAG_PROGRESS = [0.2, 0.6, 0.99, 1];
const NAMED_KEYS: { name: string; keyCode: number; alias?: string; key?: string; text?: string }[] = [
  { name: 'Backspace', keyCode: 8 },
  { name: 'Tab', keyCode: 9 },
  { name: 'Enter', keyCode: 13, text: '\r' },
  { name: 'Escape', keyCode: 27, alias: 'esc' },
  { name: 'Space', keyCode: 32, alias: ' ', key: ' ', text: ' ' },
  { name: 'PageUp', keyCode: 33 },
  { name: 'PageDown', keyCode: 34 },
  { name: 'End', keyCode: 35 },
  { name: 'Home', keyCode: 36 },
  { name: 'ArrowLeft', keyCode: 37, alias: 'left' },
  { name: 'ArrowUp', keyCode: 38, alias: 'up' },
  { name: 'ArrowRight', keyCode: 39, alias: 'right' },
  { name: 'ArrowDown', keyCode: 40, alias: 'down' },
  { name: 'Delete', keyCode: 46 },
];
const SHIFT_BIT = 8;
const MODIFIERS = [
  { name: /^alt/i, bit: 1 },
  { name: /^c(?:on)?tro?l/i, bit: 2 },
  { name: /^(?:meta|cmd)/i, bit: 4 },
  { name: /^shift/i, bit: SHIFT_BIT },
];

const unquoted = (words: string): string => words.replace(/^(["'])(.*)\1$/s, '$2');

export function parseSteps(sources: readonly string[]): Result<PageStep[], 'invalid'> {
  if (sources.length > MAX_STEPS) return fail('invalid', `One look takes at most ${MAX_STEPS} steps.`);
  const steps: PageStep[] = [];
  for (const written of sources) {
    const source = oneLine(written, 60);
    const match = FORMS.map((form) => form.exec(written.trim())).find(Boolean);
    if (!match)
      return fail('invalid', `\`${source}\` is not a step. Write ${FORMS_IN_WORDS}. X is visible text or a selector.`);
    const [, verb = '', argument = '', destination = ''] = match;
    steps.push({ source, verb: verb.toLowerCase(), argument: unquoted(argument), destination: unquoted(destination) });
  }
  return ok(steps);
}

function keyOf(given: string): Key | undefined {
  const named = NAMED_KEYS.find(({ name, alias }) => [name.toLowerCase(), alias].includes(given.toLowerCase()));
  if (named) {
    const { name, keyCode, key = name, text = '' } = named;
    return { key, code: name, windowsVirtualKeyCode: keyCode, text };
  }
  if ([...given].length !== 1) return undefined;
  if (!/\w/.test(given)) return { key: given, text: given };
  const upper = given.toUpperCase();
  const code = /\d/.test(given) ? `Digit${given}` : `Key${upper}`;
  return { key: given, code, windowsVirtualKeyCode: upper.charCodeAt(0), text: given };
}

/** `chord` is like `a`, `Enter` or `Ctrl+Shift+z`. */
async function press(tab: Tab, chord: string): Promise<Obstacle> {
  const held = chord.split(/\+(?=.)/);
  const key = keyOf(held.pop() ?? '');
  if (!key) return `the keys are single characters and ${NAMED_KEYS.map(({ name }) => name).join(', ')}`;
  let modifiers = 0;
  for (const { name, bit } of MODIFIERS) {
    if (held.some((each) => name.test(each))) modifiers += bit;
  }
  const text = modifiers === 0 || modifiers === SHIFT_BIT ? key.text : '';
  for (const type of ['keyDown', 'keyUp']) await tab.send('Input.dispatchKeyEvent', { type, ...key, modifiers, text });
  return undefined;
}

/** With no destination, the text goes where the focus is. No text clears the field. */
async function fill(tab: Tab, { verb, argument, destination }: PageStep): Promise<Obstacle> {
  if (destination) {
    const { point, obstacle } = await inPage(tab, LOCATE, destination, verb, argument);
    if (!point) return obstacle;
  }
  if (!argument) return press(tab, 'Delete');
  for (const char of argument) await press(tab, char === '\n' ? 'Enter' : char);
  return undefined;
}

/** `what` is a time, or a target that is to appear. */
async function wait(tab: Tab, what: string): Promise<Obstacle> {
  const [, count, unit] = /^([\d.]+) ?(m?s)?/.exec(what) ?? [];
  const askedMs = Number(count ?? MAX_WAIT_MS) * (unit === 's' ? 1000 : 1);
  const deadline = Date.now() + Math.min(MAX_WAIT_MS, askedMs);
  while (Date.now() < deadline) {
    // A wait for a time asks the page too, since asking is what notices an abort.
    const { point } = await inPage(tab, LOCATE, what, 'wait', '');
    if (point && !count) return undefined;
    await sleep(POLL_MS);
  }
  return count ? undefined : 'it did not appear';
}

async function scroll(tab: Tab, where: string): Promise<Obstacle> {
  const [isDirection, direction = '', pixels] = SCROLL_DIRECTION.exec(where.toLowerCase()) ?? [];
  if (isDirection === undefined) return (await inPage(tab, LOCATE, where, 'scroll', '')).obstacle;
  await inPage(tab, SCROLL_PAGE, direction, Number(pixels));
  return undefined;
}

function mouse(tab: Tab, type: string, point: Point, { clickCount = 0, held = false } = {}): Promise<unknown> {
  const button = clickCount > 0 || held ? 'left' : 'none';
  return tab.send('Input.dispatchMouseEvent', { type, ...point, clickCount, buttons: Number(held), button });
}

async function drag(tab: Tab, from: Point, destination: string): Promise<Obstacle> {
  await mouse(tab, 'mousePressed', from, { clickCount: 1, held: true });
  const { point: to, obstacle } = await inPage(tab, LOCATE, destination, 'drag', '');
  if (!to) return obstacle;
  for (const share of DRAG_PROGRESS) {
    const point = { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share };
    await mouse(tab, 'mouseMoved', point, { held: true });
  }
  await mouse(tab, 'mouseReleased', to, { clickCount: 1 });
  return undefined;
}

async function useMouse(tab: Tab, { verb, argument, destination }: PageStep): Promise<Obstacle> {
  const { point, obstacle } = await inPage(tab, LOCATE, argument, verb, '');
  if (!point) return obstacle;
  await mouse(tab, 'mouseMoved', point);
  if (verb === 'drag') return drag(tab, point, destination);
  for (let clickCount = 1; clickCount <= (CLICKS[verb] ?? 0); clickCount++) {
    await mouse(tab, 'mousePressed', point, { clickCount, held: true });
    await mouse(tab, 'mouseReleased', point, { clickCount });
  }
  return undefined;
}

async function take(tab: Tab, trace: Trace, step: PageStep): Promise<Obstacle> {
  switch (step.verb) {
    case 'press':
      return press(tab, step.argument);
    case 'type':
    case 'select':
      return fill(tab, step);
    case 'wait':
      return wait(tab, step.argument);
    case 'scroll':
      return scroll(tab, step.argument);
    case 'reload':
      await navigate(tab, trace, 'Page.reload');
      return undefined;
    default:
      return useMouse(tab, step);
  }
}

/** The browser's own error page is not the user's, so a link that leads there is followed back. */
async function goBack(tab: Tab, trace: Trace): Promise<void> {
  const { entries, currentIndex } = await tab.send('Page.getNavigationHistory');
  // The first entry is the blank page with which the tab opened.
  const entryId = (entries as { id: number }[])[Math.max(1, Number(currentIndex) - 1)]?.id;
  await navigate(tab, trace, 'Page.navigateToHistoryEntry', { entryId });
  await settle(tab, trace);
}

/** A new tab is not followed, so the site is asked whether its address leads anywhere. */
async function tryOpenedUrls(tab: Tab, trace: Trace): Promise<void> {
  for (const url of trace.opened.filter((each) => each.startsWith(`${trace.origin}/`))) {
    const params = { frameId: tab.id, url, options: { disableCache: true, includeCredentials: true } };
    const reply = await tab.send('Network.loadNetworkResource', params, OPENED_TAB_MS).catch(() => undefined);
    const status = Number(dig(reply, 'resource', 'httpStatusCode'));
    if (status >= 400) trace.loads.set(url, { url, type: 'Document', fault: String(status), done: true });
  }
}

/** Each of `others` cancels one equal line. */
function linesNotIn(lines: string[], others: string[]): string[] {
  const unmatched = [...others];
  const rest: string[] = [];
  for (const line of lines) {
    const index = unmatched.indexOf(line);
    if (index < 0) rest.push(line);
    else unmatched.splice(index, 1);
  }
  return rest;
}

/** What had failed before is left out, unless it answers the step: a dead link, or a request that the server turned down. */
function newFailures(trace: Trace, known: Set<Load>, wentBack: boolean): string[] {
  const { origin } = trace;
  const answersStep = ({ type, fault }: Load): boolean =>
    fault === 'blocked' ? type === 'Document' && wentBack : /Document|Fetch|XHR/.test(type);
  const failedBefore = ({ url, fault }: Load): boolean =>
    [...known].some((old) => old.url === url && old.fault === fault);
  const failures = failedLoads(trace)
    .filter((load) => !known.has(load))
    .filter((load) => answersStep(load) || !failedBefore(load))
    .map(({ fault, url }) => `${fault === 'blocked' ? 'out of reach' : fault}: ${shortUrl(url, origin)}`);
  return [...new Set(failures)];
}

/** An error from the first load comes again with each load, and is not the step's doing. */
function newErrors({ errors }: Trace, knownCount: number): string[] {
  const fromLoad = errors.filter(({ step }) => step === undefined).map(({ text }) => text);
  return errors.slice(knownCount).flatMap(({ text }) => (fromLoad.includes(text) ? [] : text));
}

/** Waits for the page to come to rest. The tabs and dialogs that it reports are taken out of the trace. */
async function describeChanges(tab: Tab, trace: Trace, before: PageState): Promise<string> {
  await settle(tab, trace);
  const wentBack = trace.showsErrorPage;
  if (wentBack) await goBack(tab, trace);
  await tryOpenedUrls(tab, trace);
  const failures = newFailures(trace, before.loads, wentBack);
  const lines = await inPage(tab, VISIBLE_LINES);
  const changes = [
    { label: wentBack ? 'went back after' : 'could not load', texts: failures },
    { label: 'opens a tab at', texts: trace.opened.map((url) => shortUrl(url, trace.origin)) },
    { label: 'shows', texts: linesNotIn(lines, before.lines) },
    { label: 'gone', texts: linesNotIn(before.lines, lines) },
    { label: 'dialog', texts: trace.dialogs },
    { label: 'error', texts: newErrors(trace, before.errorCount) },
  ];
  trace.opened = [];
  trace.dialogs = [];
  const described = changes
    .filter(({ texts }) => texts.length > 0)
    .map(({ label, texts }) => `${label} ${listed(texts.map((text) => oneLine(text, 50)))}`);
  if (described.length > 0) return described.join('; ');
  const values = linesNotIn(await inPage(tab, FIELD_VALUES), before.values);
  if (values.length > 0) return `a field now holds ${listed(values.map((value) => oneLine(value, 50)))}`;
  return before.lines.join() === lines.join() ? 'no text changed' : 'the text changed order';
}

/** The first step that cannot be taken ends them. */
export async function runSteps(tab: Tab, trace: Trace, steps: readonly PageStep[]): Promise<StepReport> {
  const lines: string[] = [];
  for (const [index, step] of steps.entries()) {
    trace.step = index;
    const before: PageState = {
      lines: await inPage(tab, VISIBLE_LINES),
      values: await inPage(tab, FIELD_VALUES),
      errorCount: trace.errors.length,
      loads: new Set(trace.loads.values()),
    };
    const obstacle = await take(tab, trace, step);
    if (obstacle) return { lines: [...lines, `${step.source}: not done, ${obstacle}`], stuck: true };
    lines.push(`${step.source}: ${await describeChanges(tab, trace, before)}`);
  }
  return { lines, stuck: false };
}
