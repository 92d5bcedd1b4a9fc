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

/** An open shadow root, or the document of a frame of the same origin. */
function innerRootOf(element: Element): ShadowRoot | Document | null | undefined {
  return element.shadowRoot ?? (element as HTMLIFrameElement).contentDocument;
}

/** With those in shadow roots, and in frames that show. */
function deepElements(root: Document | ShadowRoot): Element[] {
  return [...root.querySelectorAll('*')].flatMap((element) => {
    const inner = element.shadowRoot || element.checkVisibility() ? innerRootOf(element) : null;
    return inner ? [element, ...deepElements(inner)] : element;
  });
}

/** Whether `inner` is `outer` or is drawn inside it, through slots, shadow roots and frames. */
function holds(outer: Node, inner: Node | null | undefined): boolean {
  if (!inner || inner === outer) return inner === outer;
  const parent = (inner as Element).assignedSlot ?? inner.parentNode ?? (inner as ShadowRoot).host;
  return holds(outer, parent ?? (inner as Document).defaultView?.frameElement);
}

function visibleMatches(selector: string): Target[] {
  const isShown = (element: Element): boolean => element.checkVisibility({ checkVisibilityCSS: true });
  return deepElements(document).filter((each) => each.matches(selector) && isShown(each)) as Target[];
}

/** Where the content of a frame begins, in the window that holds the frame. */
function cornerOf(frame: Element): Point {
  const { left, top } = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  return {
    x: left + frame.clientLeft + Number.parseFloat(paddingLeft),
    y: top + frame.clientTop + Number.parseFloat(paddingTop),
  };
}

/** A point of the element's own window, as the tab sees it. */
function inTab(element: Element, point: Point): Point {
  const frame = element.ownerDocument.defaultView?.frameElement;
  if (!frame) return point;
  const corner = cornerOf(frame);
  return inTab(frame, { x: point.x + corner.x, y: point.y + corner.y });
}

function topmostAt(root: Document | ShadowRoot, point: Point): Element | null {
  const element = root.elementFromPoint(point.x, point.y);
  const inner = element && innerRootOf(element);
  if (!element || !inner || inner === root) return element;
  const corner = element.shadowRoot ? { x: 0, y: 0 } : cornerOf(element);
  // A shadow root may answer with an element outside it, which must not be entered again.
  if (element.getRootNode() !== root) return element;
  return topmostAt(inner, { x: point.x - corner.x, y: point.y - corner.y }) ?? element;
}

/** What a person might call the element. */
function namesOf(element: Target): string[] {
  const { innerText, ariaLabel, placeholder, title, alt, labels, name, type } = element;
  const buttonLabel = type === 'submit' || type === 'button' ? element.value : '';
  const slotted = [...element.querySelectorAll('slot')].flatMap((slot) => slot.assignedNodes({ flatten: true }));
  const slottedText = slotted.map((node) => node.textContent).join(' ');
  const ownText =
    element.shadowRoot && [...element.shadowRoot.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
  const shadowText = ownText?.map((node) => node.textContent).join(' ');
  return [
    innerText,
    slottedText,
    shadowText,
    ariaLabel,
    placeholder,
    title,
    alt,
    labels?.[0]?.innerText,
    name,
    buttonLabel,
  ].map(normalise);
}

/** A whole name beats a part of one, and a control beats any other element. */
function findTarget(description: string, controls: Target[]): Target | undefined {
  const wanted = normalise(description);
  const innermost = (all: Target[]): Target | undefined =>
    all.find((each) => !all.some((other) => other !== each && holds(each, other)));
  const isNamed = (element: Target): boolean => namesOf(element).includes(wanted);
  const isPartlyNamed = (element: Target): boolean => namesOf(element).some((name) => name.includes(wanted));
  const content = (): Target[] => visibleMatches(':not(html, body)');
  const selected = CSS.supports(`selector(${description})`) ? visibleMatches(description)[0] : undefined;
  return (
    innermost(controls.filter(isNamed)) ??
    selected ??
    innermost(content().filter(isNamed)) ??
    innermost(controls.filter(isPartlyNamed)) ??
    innermost(content().filter(isPartlyNamed))
  );
}

/** Readies a field for typing, or sets the value of one whose picker lies outside the page. */
function enterField(field: Target, value: string, point: Point): Located {
  field.focus();
  if (!/select|date|time|month|week|color|range/.test(field.type)) {
    field.ownerDocument.execCommand('selectAll');
    return field.matches(':read-write') ? { point } : { obstacle: 'it takes no text' };
  }
  const option = [...field.querySelectorAll('option')].find(({ text }) => normalise(text) === normalise(value));
  const chosen = option?.value ?? value;
  field.value = chosen;
  for (const type of ['input', 'change']) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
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
  const point = inTab(element, { x: left + width / 2, y: top + height / 2 });
  const topmost = topmostAt(document, point);
  if (topmost && !holds(element, topmost) && !holds(topmost, element) && !topmost.closest('label'))
    return { obstacle: `it is covered by ${topmost.localName}${topmost.id && `#${topmost.id}`}` };
  if (!fills) return { point };
  // A custom element often carries the name, and keeps the field itself in its shadow root.
  const field = element.matches(FIELDS) ? element : element.shadowRoot?.querySelector<Target>(FIELDS);
  return field ? enterField(field, value, point) : { obstacle: 'it is not a field' };
}

export const LOCATE = {
  main: locate,
  helpers: [
    normalise,
    innerRootOf,
    deepElements,
    holds,
    cornerOf,
    inTab,
    topmostAt,
    visibleMatches,
    namesOf,
    findTarget,
    enterField,
  ],
};

/** Moves the window, or else the largest part of the page that scrolls. With no `pixels`, it moves a screenful. */
function scrollPage(direction: string, pixels: number): void {
  const parts = deepElements(document)
    .filter(
      (each) => each === each.ownerDocument.scrollingElement || /auto|scroll/.test(getComputedStyle(each).overflowY),
    )
    .sort((a, b) => b.clientHeight * b.clientWidth - a.clientHeight * a.clientWidth);
  const part = [document.scrollingElement, ...parts].find((each) => each && each.scrollHeight > each.clientHeight);
  if (!part) return;
  const distance = /top|bottom/.test(direction) ? part.scrollHeight : pixels || part.clientHeight;
  part.scrollBy({ top: /up|top/.test(direction) ? -distance : distance, behavior: 'instant' });
}

/** `innerText` stops at a shadow root or a frame, so the text of each is added. */
function visibleLines(): string[] {
  const isDrawn = (element: Element): boolean =>
    element.checkVisibility() || getComputedStyle(element).display === 'contents';
  const textOf = (node: Node): string => {
    if (node.nodeType === Node.TEXT_NODE) return node.textContent ?? '';
    return node.nodeType === Node.ELEMENT_NODE && isDrawn(node as Element) ? ((node as Target).innerText ?? '') : '';
  };
  const texts = [document.body?.innerText ?? ''];
  for (const element of deepElements(document)) {
    const root = innerRootOf(element);
    if (!root || !isDrawn(element)) continue;
    texts.push(...('body' in root ? [root.body?.innerText ?? ''] : [...root.childNodes].map(textOf)));
  }
  const lines = texts.join('\n').split('\n');
  return lines.map((line) => line.trim()).filter(Boolean);
}

/** What each visible field holds. A password is given as the dots that a person sees. */
function fieldValues(): string[] {
  const fields = visibleMatches(
    'textarea, select, input:not([type=checkbox], [type=radio], [type=submit], [type=button])',
  );
  return fields.map((field) => {
    if (field.type === 'password') return '•'.repeat(field.value.length);
    return field.matches('select') ? (field.querySelector('option:checked')?.textContent ?? '') : field.value;
  });
}

export const FIELD_VALUES = { main: fieldValues, helpers: [innerRootOf, deepElements, visibleMatches] };
export const SCROLL_PAGE = { main: scrollPage, helpers: [innerRootOf, deepElements] };
export const VISIBLE_LINES = { main: visibleLines, helpers: [innerRootOf, deepElements] };
