/// <reference lib="dom" />
/** The parts of a step that run inside the page. They travel there as source, so constants live inside them. */
// biome-ignore-all lint/performance/useDomNodeTextContent: only the text that a person sees counts.

export interface Point {
  x: number;
  y: number;
}

/** With a `point`, the step needs input there. With an `obstacle`, it cannot be taken. With neither, it is done. */
export interface Located {
  point?: Point;
  obstacle?: string;
}

/** Any element. The properties of an input are read from all, and are undefined on those that lack them. */
type Target = HTMLInputElement;

function normalise(text: unknown): string {
  return String(text ?? '')
    .replace(/\s+/g, ' ')
    .trim()
    .toLowerCase();
}

function visibleMatches(selector: string): Target[] {
  return [...document.querySelectorAll<Target>(selector)].filter((each) =>
    each.checkVisibility({ checkVisibilityCSS: true }),
  );
}

/** What a person might call the element. */
function namesOf(element: Target): string[] {
  const { innerText, ariaLabel, placeholder, title, alt, labels, name, type } = element;
  const buttonLabel = type === 'submit' || type === 'button' ? element.value : '';
  return [innerText, ariaLabel, placeholder, title, alt, labels?.[0]?.innerText, name, buttonLabel].map(normalise);
}

/** A whole name beats a part of one, and a control beats any other element. */
function findTarget(description: string, controls: Target[]): Target | undefined {
  const wanted = normalise(description);
  const innermost = (all: Target[]): Target | undefined =>
    all.find((each) => !all.some((other) => other !== each && each.contains(other)));
  const isNamed = (element: Target): boolean => namesOf(element).includes(wanted);
  const isPartlyNamed = (element: Target): boolean => namesOf(element).some((name) => name.includes(wanted));
  const selected = CSS.supports(`selector(${description})`) ? visibleMatches(description)[0] : undefined;
  return (
    innermost(controls.filter(isNamed)) ??
    selected ??
    innermost(visibleMatches('body *').filter(isNamed)) ??
    innermost(controls.filter(isPartlyNamed)) ??
    innermost(visibleMatches('body *').filter(isPartlyNamed))
  );
}

/** Readies a field for typing, or sets the value of one whose picker lies outside the page. */
function enterField(field: Target, value: string, point: Point): Located {
  field.focus();
  if (!/select|date|time|month|week|color|range/.test(field.type)) {
    document.execCommand('selectAll');
    return field.matches(':read-write') ? { point } : { obstacle: 'it takes no text' };
  }
  const option = [...field.querySelectorAll('option')].find(({ text }) => normalise(text) === normalise(value));
  const chosen = option?.value ?? value;
  field.value = chosen;
  for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true }));
  return field.value === chosen ? {} : { obstacle: 'it does not take that value' };
}

/** Brings the target into view and gives its middle. `value` is what is to be typed or selected. */
function locate(description: string, verb: string, value: string): Located {
  const FIELDS = 'input, textarea, select, [contenteditable]';
  const CHECKBOXES = '[type=checkbox], [type=radio], [aria-checked]';
  const fills = verb === 'type' || verb === 'select';
  const checks = verb === 'check' || verb === 'uncheck';
  let controlSelector = `a, button, summary, [role], ${FIELDS}`;
  if (fills) controlSelector = FIELDS;
  if (checks) controlSelector = CHECKBOXES;
  const controls = visibleMatches(controlSelector);
  let element = findTarget(description, controls);
  if (!element) {
    const offered = controls.slice(0, 8).map((each) => namesOf(each).find(Boolean)?.slice(0, 20) ?? each.localName);
    return { obstacle: `nothing visible matches. The controls are: ${offered.join(', ') || 'none'}` };
  }
  if (checks) {
    // A box is often named only by the text of its row, and may be hidden behind its label.
    const nearby = element.closest('label')?.control ?? element.closest('li, tr')?.querySelector(CHECKBOXES);
    const box = (element.matches(CHECKBOXES) ? element : nearby) as Target | null | undefined;
    if (!box?.matches(CHECKBOXES)) return { obstacle: 'it is not a checkbox' };
    const isChecked = box.checked ?? box.ariaChecked === 'true';
    if (isChecked === (verb === 'check')) return {};
    if (box.checkVisibility({ checkVisibilityCSS: true }) || box.disabled) element = box;
  }
  element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  if (verb === 'scroll') return {};
  if (element.disabled) return { obstacle: 'it is disabled' };
  const { left, top, width, height } = element.getClientRects()[0] ?? element.getBoundingClientRect();
  const point = { x: left + width / 2, y: top + height / 2 };
  const topmost = document.elementFromPoint(point.x, point.y);
  if (topmost && !element.contains(topmost) && !topmost.contains(element) && !topmost.closest('label'))
    return { obstacle: `it is covered by ${topmost.localName}${topmost.id && `#${topmost.id}`}` };
  if (!fills) return { point };
  return element.matches(FIELDS) ? enterField(element, value, point) : { obstacle: 'it is not a field' };
}

export const LOCATE = { main: locate, helpers: [normalise, visibleMatches, namesOf, findTarget, enterField] };

/** Moves the window, or else the largest part of the page that scrolls. With no `pixels`, it moves a screenful. */
export function scrollPage(direction: string, pixels: number): void {
  const parts = [...document.querySelectorAll('body, body *')]
    .filter((each) => /auto|scroll/.test(getComputedStyle(each).overflowY))
    .sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth);
  const part = [document.scrollingElement, ...parts].find((each) => each && each.scrollHeight > each.clientHeight);
  if (!part) return;
  const distance = /top|bottom/.test(direction) ? part.scrollHeight : pixels || part.clientHeight;
  part.scrollBy({ top: /up|top/.test(direction) ? -distance : distance, behavior: 'instant' });
}

export function visibleLines(): string[] {
  const lines = (document.body?.innerText ?? '').split('\n');
  return lines.map((line) => line.trim()).filter(Boolean);
}
