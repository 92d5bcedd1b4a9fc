/** Turns what a terminal sends into keys and pastes, however the reads were split. Time is passed in. */

/** `name` is `text`, `paste`, or a key such as `enter`, `ctrl-a` or `alt-left`. Only the first two have a `text`. */
export interface Key {
  name: string;
  text: string;
}

export interface Decoder {
  feed(chunk: string, now: number): Key[];
  /** How long to wait for more before calling `flush`; `undefined` when nothing is held back. */
  patience(): number | undefined;
  flush(): Key[];
}

const ESC = '\x1b';
const [PASTE_START, PASTE_END] = [`${ESC}[200~`, `${ESC}[201~`];
const TOKEN = new RegExp(
  `${ESC}{1,2}(?:\\[[0-?]*[ -/]*[@-~]|O[A-Z])|${ESC}[^${ESC}]|\\r\\n|[^\\0-\\x1f\\x7f]+|[^]`,
  'gu',
);
const UNFINISHED = new RegExp(`${ESC}(?:\\[[0-?]*[ -/]*|O)?$`);
const WAIT_MS = { lastKey: 10, escape: 50, sequence: 500, paste: 2000 };
/** Nobody types this many characters with gaps this short. Once a paste has shown a line break, longer gaps count. */
const BURST = { length: 3, gapMs: 15, linesGapMs: 120 };

const CODES: Record<string, string> = { 8: 'backspace', 9: 'tab', 13: 'enter', 27: 'escape', 127: 'backspace' };
const KEYPAD_ENTER = 57414;
const FINALS: Record<string, string> = { A: 'up', B: 'down', C: 'right', D: 'left', H: 'home', F: 'end', M: 'enter' };
const TILDES = ['', 'home', '', 'delete', 'end', 'pageup', 'pagedown', 'home', 'end'];
const PASTED: Record<string, string> = { enter: '\n', 'ctrl-j': '\n', tab: '\t' };

const named = (name: string): Key => ({ name, text: '' });
const pasted = (text: string): Key => ({ name: 'paste', text: text.replace(/\r\n?/g, '\n') });

/** xterm's sequences, its modifyOtherKeys, and the kitty protocol. */
function sequenceKey(body: string): Key {
  const final = body.slice(-1);
  const [first = '', modifiers = '', third] = body.slice(1, -1).split(';');
  const bits = (Number.parseInt(modifiers, 10) || 1) - 1;
  const held = `${bits & 4 ? 'ctrl-' : ''}${bits & 10 ? 'alt-' : ''}${bits & 1 ? 'shift-' : ''}`;
  if (final === 'Z') return named('shift-tab');
  if (final !== 'u' && first !== '27') return named(held + ((final === '~' ? TILDES[+first] : FINALS[final]) ?? ''));
  // The third code is the key's place on a US keyboard, which makes Ctrl-C work in any layout.
  const [own, shifted, base] = (final === 'u' ? first : (third ?? '')).split(':').map(Number);
  const code = (bits & 14 ? base : bits & 1 && shifted) || own || 0;
  if (CODES[code] || code === KEYPAD_ENTER) return named(held + (CODES[code] ?? 'enter'));
  if (code < 32 || code > 0x10ffff || (code >= 0xd800 && code <= 0xf8ff)) return named('');
  const char = String.fromCodePoint(code);
  return bits & 14 ? named(held + char.toLowerCase()) : { name: 'text', text: char };
}

function keyOf(token: string): Key {
  const code = token.charCodeAt(0);
  if (token[0] === ESC && token.length > 1) {
    if (/^.[[O]./.test(token)) return sequenceKey(token.slice(1));
    const { name, text } = keyOf(token.slice(1));
    return named(`alt-${text || name}`);
  }
  if (CODES[code]) return named(CODES[code]);
  return code < 32 ? named(`ctrl-${String.fromCharCode(code + 64).toLowerCase()}`) : { name: 'text', text: token };
}

/** Joins text, line breaks and tabs into pastes, so that none of them acts as a key. */
function asPaste(keys: readonly Key[]): Key[] {
  const joined: Key[] = [];
  for (const key of keys) {
    const [text, last] = [key.text || PASTED[key.name], joined.at(-1)];
    if (text && last?.name === 'paste') last.text += text;
    else joined.push(text ? { name: 'paste', text } : key);
  }
  return joined;
}

const keysOf = (text: string): Key[] => (text.match(TOKEN) ?? []).map(keyOf);

export function createDecoder(): Decoder {
  let held = '';
  let paste: string[] | undefined;
  let burst = { length: 0, until: 0, lines: false, afterReturn: false };

  /** Without markers, only its speed tells a paste from typing. */
  function unmarked(input: string, now: number): Key[] {
    if (now > burst.until) burst = { length: 0, until: 0, lines: false, afterReturn: false };
    const keys = keysOf(burst.afterReturn ? input.replace(/^\n/, '') : input);
    const firstBreak = keys.findIndex(({ name }) => name === 'enter');
    for (const { text } of keys) burst.length += text.length;
    const goesOn = firstBreak >= 0 && keys.slice(firstBreak).some(({ text }) => text);
    const isPaste = burst.lines || goesOn || burst.length >= BURST.length;
    burst.lines ||= isPaste && firstBreak >= 0;
    burst.afterReturn = isPaste && input.endsWith('\r');
    burst.until = now + (burst.lines ? BURST.linesGapMs : BURST.gapMs);
    // A slow link delivers typing in bursts too, so a Tab that ends a single line is a key unless more follows at once.
    const endsInTab = !burst.lines && input.endsWith('\t');
    const endsInEnter = keys.at(-1)?.name === 'enter' && input.endsWith('\r');
    const waits = !held && (isPaste ? endsInTab : endsInEnter);
    if (waits) held = input.slice(-1);
    const ready = waits ? keys.slice(0, -1) : keys;
    return isPaste ? asPaste(ready) : ready;
  }

  function feed(chunk: string, now: number): Key[] {
    const input = held + chunk;
    const marker = paste ? PASTE_END : PASTE_START;
    const at = input.indexOf(marker);
    held = at < 0 ? (UNFINISHED.exec(input.slice(-32))?.[0] ?? '') : '';
    const body = input.slice(0, at < 0 ? input.length - held.length : at);
    paste?.push(body);
    if (at < 0) return paste ? [] : unmarked(body, now);
    const keys = paste ? [pasted(paste.join(''))] : keysOf(body);
    paste = paste ? undefined : [];
    return [...keys, ...feed(input.slice(at + marker.length), now)];
  }

  return {
    feed,
    patience() {
      if (paste) return WAIT_MS.paste;
      if (held) return held[0] !== ESC ? WAIT_MS.lastKey : held === ESC ? WAIT_MS.escape : WAIT_MS.sequence;
    },
    flush() {
      const keys = paste ? [pasted(paste.join(''))] : held.length === 1 ? [keyOf(held)] : [];
      [held, paste] = ['', undefined];
      return keys;
    },
  };
}
