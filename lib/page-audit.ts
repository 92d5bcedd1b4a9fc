/// <reference lib="dom" />
/** Measures a rendered page from inside it. These functions are sent as source, and abstain wherever they are unsure. */

type Colour = [red: number, green: number, blue: number, alpha: number];
type Box = { left: number; top: number; right: number; bottom: number };
/** A text node that shows. `chain` is its element and that one's ancestors, and `lines` the parts that are not cut off. */
type Run = { text: string; chain: Element[]; lines: Box[]; cut: number };
/** Remembers styles and colours, which are slow to ask for. */
type Eye = ReturnType<typeof openEye>;

export interface Measured {
  kind: 'image' | 'contrast' | 'scroll' | 'clipped' | 'overlap';
  measure: string;
  subject: string;
}

function openEye() {
  const pen = new OffscreenCanvas(1, 1).getContext('2d', {
    willReadFrequently: true,
  }) as OffscreenCanvasRenderingContext2D;
  const memo =
    <Key, Value>(make: (key: Key) => Value, known = new Map<Key, Value>()) =>
    (key: Key) =>
      (known.has(key) ? known : known.set(key, make(key))).get(key) as Value;
  const style = memo((element: Element) => getComputedStyle(element));
  const colour = memo((css: string) => {
    pen.reset();
    pen.fillStyle = css;
    pen.fillRect(0, 0, 1, 1);
    return [...pen.getImageData(0, 0, 1, 1).data].map((value, at) => (at === 3 ? value / 255 : value)) as Colour;
  });
  const uses = (names: string) =>
    memo((element: Element) =>
      names.split(' ').some((name) => !/^(?:none|normal|auto|0px|)$/.test(style(element).getPropertyValue(name))),
    );
  const paints = (css: CSSStyleDeclaration) => css.backgroundImage !== 'none' || colour(css.backgroundColor)[3] > 0;
  // A box drawn by ::before or ::after has no place that can be asked for. A thin one is only a rule.
  const layered = memo((element: Element) =>
    ['::before', '::after']
      .map((name) => getComputedStyle(element, name))
      .some(
        (css) =>
          css.content !== 'none' &&
          /absolute|fixed/.test(css.position) &&
          paints(css) &&
          Number.parseFloat(css.height) > 8,
      ),
  );
  const box = memo((element: Element) => element.getBoundingClientRect());
  const masked = uses('clip clip-path mask-image');
  const moved = uses('transform translate rotate scale');
  const blended = uses('filter backdrop-filter mix-blend-mode');
  const haloed = uses('text-shadow -webkit-text-stroke-width');
  return { style, colour, box, paints, layered, masked, moved, blended, haloed };
}

function everything(root: Document | ShadowRoot = document): Element[] {
  return [...root.querySelectorAll('*')].flatMap((each) =>
    each.shadowRoot ? [each, ...everything(each.shadowRoot)] : each,
  );
}

function chainOf(node: Element | Text): Element[] {
  const parent = node.assignedSlot ?? node.parentElement ?? (node.parentNode as ShadowRoot).host;
  return parent ? [parent, ...chainOf(parent)] : [];
}

function common(a: Box, b: Box): Box | undefined {
  const [left, right] = [Math.max(a.left, b.left), Math.min(a.right, b.right)];
  const [top, bottom] = [Math.max(a.top, b.top), Math.min(a.bottom, b.bottom)];
  return right - left > 2 && bottom - top > 2 ? { left, top, right, bottom } : undefined;
}

/** What a form control shows is in no text node. */
function textIn(element: Element): string {
  if (element instanceof HTMLSelectElement)
    return element.matches('[multiple], [size]') ? '' : (element.selectedOptions[0]?.text ?? '');
  const { type, value } = element as HTMLInputElement;
  if (!element.matches('input, textarea') || /checkbox|radio|range|color|file|image/.test(type)) return '';
  return type === 'password'
    ? value && type
    : value.trim() || (/submit|reset/.test(type) && !element.hasAttribute('value') ? type : '');
}

function runOf(node: Text | Element, eye: Eye): Run {
  const range = new Range();
  range.selectNode(node);
  const chain = node instanceof Text ? chainOf(node) : [node, ...chainOf(node)];
  let lines: Box[] = [...(node instanceof Text ? range : node).getClientRects()].filter(
    ({ right, bottom }) => (right > -scrollX || document.dir === 'rtl') && bottom > -scrollY,
  );
  const ALL = { left: -1e9, right: 1e9, top: -1e9, bottom: 1e9 };
  let [cut, meant, escaping] = [0, false, ''];
  for (const element of chain) {
    const { position, overflowX, overflowY, textOverflow, webkitLineClamp, display } = eye.style(element);
    if (eye.masked(element)) lines = [];
    if (escaping && !eye.moved(element) && (escaping === 'fixed' || position === 'static')) continue;
    escaping = /absolute|fixed/.test(position) ? position : '';
    meant ||=
      eye.moved(element) ||
      /auto|scroll/.test(overflowX) ||
      /carousel|slide|swipe|ticker|collaps|clamp|truncat/i.test(element.getAttribute('class') ?? '');
    if (/^(?:inline|contents)$/.test(display) || overflowX + overflowY === 'visiblevisible') continue;
    // The overflow of html and body belongs to the window.
    const isWindow = element.matches('html, body');
    if (isWindow && !/hidden|clip/.test(overflowX)) continue;
    meant ||= textOverflow !== 'clip' || webkitLineClamp !== 'none' || eye.layered(element);
    const { left, right } =
      overflowX === 'visible' ? ALL : isWindow ? { left: 0, right: innerWidth } : eye.box(element);
    const { top, bottom } = overflowY === 'visible' || isWindow ? ALL : eye.box(element);
    for (const line of meant ? [] : lines) {
      const beyond = /auto|scroll/.test(overflowY) ? 0 : Math.max(line.bottom - bottom, top - line.top);
      // The top and bottom of a line's box hold no ink.
      const inked = beyond > (line.bottom - line.top) * 0.35 ? beyond : 0;
      cut = Math.max(cut, line.right - right, left - line.left, inked);
    }
    lines = lines.flatMap((line) => common(line, { left, right, top, bottom }) ?? []);
    meant ||= /auto|scroll/.test(overflowY);
  }
  return { text: node instanceof Text ? node.data.trim() : textIn(node), chain, lines, cut };
}

function contrastOf(
  { chain, lines: [line] }: Run,
  eye: Eye,
  canvas: Colour,
  painters: () => Element[],
): string | undefined {
  const over = (top: Colour, under: Colour): Colour => {
    const alpha = top[3] + under[3] * (1 - top[3]);
    const mix = (at: 0 | 1 | 2) => (top[at] * top[3] + under[at] * under[3] * (1 - top[3])) / (alpha || 1);
    return [mix(0), mix(1), mix(2), alpha];
  };
  const light = (colour: Colour): number => {
    const [red = 0, green = 0, blue = 0] = over(colour, canvas).map((value) =>
      value <= 10.3 ? value / 3294.6 : ((value / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  };
  const own = chain[0] as Element;
  const { webkitTextFillColor, fontSize, fontWeight } = eye.style(own);
  let [ink, paper]: [Colour, Colour] = [eye.colour(webkitTextFillColor), [0, 0, 0, 0]];
  if (!line || ink[3] === 0 || own instanceof SVGElement || eye.haloed(own)) return undefined;
  const behind: Element[] = [];
  for (const element of chain) {
    const { backgroundColor, opacity } = eye.style(element);
    if (paper[3] < 1 || opacity !== '1') behind.push(element);
    const covers = /^(?:html|body)$/.test(element.localName) || common(eye.box(element), line);
    const fade = (colour: Colour) =>
      (covers ? over(colour, eye.colour(backgroundColor)) : colour).map((value, at) =>
        at === 3 ? value * Number(opacity) : value,
      ) as Colour;
    [ink, paper] = [fade(ink), fade(paper)];
  }
  const ratio = Math.max(light(ink) / light(paper), light(paper) / light(ink));
  const needs = Number.parseFloat(fontSize) >= (Number(fontWeight) >= 700 ? 18.6 : 24) ? 3 : 4.5;
  if (ratio >= needs - 0.02) return undefined;
  const unsure =
    chain.some(
      (element) =>
        eye.blended(element) ||
        element.matches(':disabled, [aria-disabled=true], .disabled, [inert], label:has(:disabled), :disabled + label'),
    ) ||
    behind.some(
      (element) =>
        eye.layered(element) ||
        /url|gradient|inset/.test(eye.style(element).backgroundImage + eye.style(element).boxShadow),
    ) ||
    painters().some(
      (other) =>
        !chain.includes(other) && common(eye.box(other), line) && chainOf(other).includes(behind.at(-1) as Element),
    );
  return unsure ? undefined : `contrast ${Math.min(ratio, needs - 0.1).toFixed(1)}:1, needs ${needs}`;
}

function overlapsIn(runs: Run[], eye: Eye): Measured[] {
  const apart = (element: Element): boolean => {
    const css = eye.style(element);
    return (
      eye.paints(css) ||
      eye.layered(element) ||
      /fixed|sticky/.test(css.position) ||
      Number(css.opacity) < 0.5 ||
      eye.colour(css.color)[3] < 0.5 ||
      !/^(?:none|matrix\(1, 0, 0, 1,)/.test(css.transform) ||
      css.rotate !== 'none'
    );
  };
  const inked = ({ left, right, top, bottom }: Box) => ({
    left,
    right,
    top: top + (bottom - top) / 4,
    bottom: bottom - (bottom - top) / 4,
  });
  const lines = runs.flatMap((run) => run.lines.map((line) => ({ ...inked(line), run }))).sort((a, b) => a.top - b.top);
  const found: Measured[] = [];
  for (const [at, a] of lines.entries()) {
    for (let next = at + 1, b = lines[next]; b && b.top < a.bottom && found.length < 50; b = lines[++next]) {
      const [one, other, shared] = [a.run, b.run, common(a, b)];
      if (!shared || shared.right - shared.left < 6 || one.text === other.text) continue;
      // Text on a layer of its own, such as a menu or a watermark, is meant to lie over the rest.
      const unshared = [...one.chain, ...other.chain].filter(
        (at) => !one.chain.includes(at) || !other.chain.includes(at),
      );
      if (unshared.some(apart)) continue;
      const subject = `"${one.text.slice(0, 20)}" and "${other.text.slice(0, 20)}"`;
      found.push({ kind: 'overlap', measure: `${Math.round(shared.right - shared.left)}px`, subject });
    }
  }
  return found;
}

function sidewaysScroll(visible: Element[], runs: Run[], eye: Eye): Measured[] {
  const { scrollWidth } = document.scrollingElement ?? document.documentElement;
  const locked = [document.documentElement, document.body].some(
    (each) => each && /hidden|clip/.test(eye.style(each).overflowX),
  );
  if (locked || scrollWidth <= innerWidth + 2) return [];
  const past = ({ left, right }: Box): number =>
    Math.max(right + scrollX - innerWidth, document.dir === 'rtl' ? -left : 0);
  const boxes = visible.map((element) => ({ by: past(eye.box(element)), element }));
  const texts = runs.flatMap(({ lines, chain }) =>
    lines.map((line) => ({ by: past(line), element: chain[0] as Element })),
  );
  const contained = (element: Element) =>
    chainOf(element)
      .slice(0, -2)
      .some((each) => eye.style(each).overflowX !== 'visible');
  const [widest] = [...boxes, ...texts]
    .filter(({ by, element }) => by > 0 && !contained(element) && eye.style(element).position !== 'fixed')
    .sort((a, b) => b.by - a.by);
  const { localName, id, classList } = widest?.element ?? document.documentElement;
  const subject = localName + (id ? `#${id}` : classList[0] ? `.${classList[0]}` : '');
  return [{ kind: 'scroll', measure: `${scrollWidth}px in ${innerWidth}px`, subject }];
}

function audit() {
  const moving = new Set<unknown>();
  for (const animation of document.getAnimations()) {
    const end = animation.effect?.getComputedTiming().endTime;
    if (Number.isFinite(end) && animation.playbackRate !== 0) animation.finish();
    else moving.add((animation.effect as KeyframeEffect).target);
  }
  const eye = openEye();
  const visible = everything().filter((each) => each.checkVisibility({ checkOpacity: true, checkVisibilityCSS: true }));
  const nodes = visible.flatMap((element) =>
    element.matches('details:not([open])') ? [] : [...element.childNodes, ...(element.shadowRoot?.childNodes ?? [])],
  );
  const shown = nodes
    .flatMap((node) => (node instanceof Text && /[\p{L}\p{N}]/u.test(node.data) ? runOf(node, eye) : []))
    .filter(({ lines }) => lines.length > 0);
  const counts = ({ chain }: Run) => !chain.some((each) => moving.has(each) || each.ariaHidden === 'true');
  const runs = shown.filter(counts);
  const controls = visible.filter((each) => textIn(each) && eye.style(each).fontSize !== '0px');
  const scheme = `${eye.style(document.documentElement).colorScheme} ${document.querySelector<HTMLMetaElement>('meta[name=color-scheme]')?.content}`;
  const canvas = eye.colour(/dark/.test(scheme) && !/light/.test(scheme) ? '#121212' : 'white');
  let painters: Element[] | undefined;
  const painting = () =>
    (painters ??= visible.filter(
      (each) =>
        each.matches('img, svg, canvas, video, iframe, object') || eye.paints(eye.style(each)) || eye.layered(each),
    ));
  const found = [...sidewaysScroll(visible, runs, eye), ...overlapsIn(runs, eye)];
  for (const { complete, naturalWidth, currentSrc: subject } of visible.filter(
    (each) => each instanceof HTMLImageElement,
  ))
    if (complete && subject && !naturalWidth) found.push({ kind: 'image', measure: 'not a picture', subject });
  for (const run of [...runs, ...controls.map((each) => ({ ...runOf(each, eye), cut: 0 })).filter(counts)]) {
    const measure = contrastOf(run, eye, canvas, painting);
    if (measure) found.push({ kind: 'contrast', measure, subject: run.text });
    if (run.cut > 4) found.push({ kind: 'clipped', measure: `${Math.round(run.cut)}px cut off`, subject: run.text });
  }
  const empty =
    shown.length === 0 &&
    !visible.some((each) => each.matches('img, svg, canvas, video, iframe') && eye.box(each).top > innerHeight);
  return { found, empty, responsive: document.querySelector('meta[name=viewport i][content*=device-width]') !== null };
}

export async function isOneColour(png: string): Promise<boolean> {
  const picture = await createImageBitmap(new Blob([Uint8Array.from(atob(png), (char) => char.charCodeAt(0))]));
  const pen = new OffscreenCanvas(picture.width, picture.height).getContext('2d') as OffscreenCanvasRenderingContext2D;
  pen.drawImage(picture, 0, 0);
  return new Uint32Array(pen.getImageData(0, 0, picture.width, picture.height).data.buffer).every(
    (pixel, _, all) => pixel === all[0],
  );
}

const PARTS = [openEye, everything, chainOf, common, textIn, runOf, contrastOf, overlapsIn, sidewaysScroll];
export const AUDIT = { main: audit, helpers: PARTS };
