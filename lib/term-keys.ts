/** Turns what a terminal sends into keys and pastes, however the reads were split. Time is passed in. */

/** `name` is `text`, `paste`, or a key such as `enter`, `ctrl-a` or `alt-left`. Only the first two have a `text`. */
export interface Key {
  name: string;
  text: string;
}

export interface Decoder {
  /** Gives the keys that are certain. What the next read may change the meaning of is held back. */
  feed(chunk: string, now: number): Key[];
  /** How long to wait for more before calling `flush`; `undefined` when nothing is held back. */
  waitMs(): number | undefined;
  /** Gives up waiting, and gives what was held back. */
  flush(): Key[];
}

const ESC = '\x1b';
const PASTE_START = `${ESC}[200~`;
const PASTE_END = `${ESC}[201~`;

/** One alternative for each thing that becomes a key. */
const TOKEN = new RegExp(
  [
    `${ESC}{1,2}(?:\\[[0-?]*[ -/]*[@-~]|O[A-Z])`, // an escape sequence; a second ESC before it means Alt
    `${ESC}[^${ESC}]`, // Alt with a character
    '\\r\\n', // one line break
    '[^\\0-\\x1f\\x7f]+', // a run of text
    '[^]', // a control character
  ].join('|'),
  'gu',
);
const UNFINISHED_SEQUENCE = new RegExp(`${ESC}(?:\\[[0-?]*[ -/]*|O)?$`);
const MAX_SEQUENCE_CHARS = 32;

/** How long each kind of held-back input waits for more. */
const WAIT_MS = { enterOrTab: 10, escape: 50, sequence: 500, paste: 2000 };
/** Nobody types this many characters with gaps this short. Once a paste has shown a line break, longer gaps count. */
const BURST = { minChars: 3, gapMs: 15, multilineGapMs: 120 };

const KEYS_BY_CODE: Record<number, string> = { 8: 'backspace', 9: 'tab', 13: 'enter', 27: 'escape', 127: 'backspace' };
const KITTY_KEYPAD_ENTER = 57414;
/** Sequences such as `ESC [ A`, by their last letter. */
const KEYS_BY_LETTER: Record<string, string> = {
  A: 'up',
  B: 'down',
  C: 'right',
  D: 'left',
  H: 'home',
  F: 'end',
  M: 'enter',
};
/** Sequences such as `ESC [ 3 ~`, by their number. */
const KEYS_BY_NUMBER: Record<number, string> = {
  1: 'home',
  3: 'delete',
  4: 'end',
  5: 'pageup',
  6: 'pagedown',
  7: 'home',
  8: 'end',
};
const MODIFIER_BITS = { shift: 1, alt: 2, ctrl: 4, meta: 8 };
/** The text that these keys stand for inside a paste. */
const PASTED_TEXT: Record<string, string> = { enter: '\n', 'ctrl-j': '\n', tab: '\t' };

interface Modifiers {
  ctrl: boolean;
  alt: boolean;
  shift: boolean;
}

const namedKey = (name: string): Key => ({ name, text: '' });
const pasteKey = (text: string): Key => ({ name: 'paste', text: text.replace(/\r\n?/g, '\n') });

function modifiersOf(parameter: string): Modifiers {
  const bits = (Number.parseInt(parameter, 10) || 1) - 1;
  return {
    ctrl: Boolean(bits & MODIFIER_BITS.ctrl),
    alt: Boolean(bits & (MODIFIER_BITS.alt | MODIFIER_BITS.meta)),
    shift: Boolean(bits & MODIFIER_BITS.shift),
  };
}

function modifiedKey({ ctrl, alt, shift }: Modifiers, name: string): Key {
  return namedKey(`${ctrl ? 'ctrl-' : ''}${alt ? 'alt-' : ''}${shift ? 'shift-' : ''}${name}`);
}

/** `codes` is up to three code points: the key's own, its shifted one, and that of its place on a US keyboard. */
function codePointKey(codes: string, modifiers: Modifiers): Key {
  const [own, shifted, usLayout] = codes.split(':').map(Number);
  const isShortcut = modifiers.ctrl || modifiers.alt;
  let code = own || 0;
  // Going by the US layout makes Ctrl-C work in any other.
  if (isShortcut) code = usLayout || code;
  else if (modifiers.shift) code = shifted || code;

  const name = code === KITTY_KEYPAD_ENTER ? 'enter' : KEYS_BY_CODE[code];
  if (name) return modifiedKey(modifiers, name);
  // After the surrogates comes the private use area, where kitty numbers its function keys.
  const isCharacter = code >= 32 && code <= 0x10ffff && (code < 0xd800 || code > 0xf8ff);
  if (!isCharacter) return namedKey('');
  const char = String.fromCodePoint(code);
  return isShortcut ? modifiedKey(modifiers, char.toLowerCase()) : { name: 'text', text: char };
}

/** `sequence` is what follows the ESC. */
function sequenceKey(sequence: string): Key {
  const final = sequence.slice(-1);
  const [first = '', second = '', third = ''] = sequence.slice(1, -1).split(';');
  const modifiers = modifiersOf(second);
  if (final === 'Z') return namedKey('shift-tab');
  // The kitty protocol, and then xterm's modifyOtherKeys.
  if (final === 'u') return codePointKey(first, modifiers);
  if (first === '27') return codePointKey(third, modifiers);
  const name = final === '~' ? KEYS_BY_NUMBER[Number(first)] : KEYS_BY_LETTER[final];
  return modifiedKey(modifiers, name ?? '');
}

function keyOf(token: string): Key {
  if (token[0] === ESC && token.length > 1) {
    const rest = token.slice(1);
    if (/^[[O]./.test(rest)) return sequenceKey(rest);
    const { name, text } = keyOf(rest);
    return namedKey(`alt-${text || name}`);
  }
  const code = token.charCodeAt(0);
  const name = KEYS_BY_CODE[code];
  if (name) return namedKey(name);
  if (code < 32) return namedKey(`ctrl-${String.fromCharCode(code + 64).toLowerCase()}`);
  return { name: 'text', text: token };
}

function keysOf(input: string): Key[] {
  return (input.match(TOKEN) ?? []).map(keyOf);
}

/** Joins text, line breaks and tabs into pastes, so that none of them acts as a key. */
function asPaste(keys: readonly Key[]): Key[] {
  const joined: Key[] = [];
  for (const key of keys) {
    const text = key.text || PASTED_TEXT[key.name];
    const last = joined.at(-1);
    if (!text) joined.push(key);
    else if (last?.name === 'paste') last.text += text;
    else joined.push({ name: 'paste', text });
  }
  return joined;
}

/** Reads that came close together. */
interface Burst {
  chars: number;
  /** A read after this time starts a new burst. */
  endsAt: number;
  /** It is a paste, and has had a line break. */
  multiline: boolean;
  /** It is a paste whose last read ended in CR, so an LF that comes next is part of the same line break. */
  afterReturn: boolean;
}

const newBurst = (): Burst => ({ chars: 0, endsAt: 0, multiline: false, afterReturn: false });

export function createDecoder(): Decoder {
  /** The start of an escape sequence, or an Enter or a Tab that may turn out to be inside a paste. */
  let held = '';
  /** The pieces of a marked paste whose end has not come yet. */
  let paste: string[] | undefined;
  let burst = newBurst();

  /** Without markers, only its speed tells a paste from typing. */
  function decodeUnmarked(input: string, now: number): Key[] {
    if (now > burst.endsAt) burst = newBurst();
    const keys = keysOf(burst.afterReturn ? input.replace(/^\n/, '') : input);
    for (const { text } of keys) burst.chars += text.length;
    const firstEnter = keys.findIndex(({ name }) => name === 'enter');
    const textAfterEnter = firstEnter >= 0 && keys.slice(firstEnter).some(({ text }) => text);
    const isPaste = burst.multiline || textAfterEnter || burst.chars >= BURST.minChars;
    if (isPaste && firstEnter >= 0) burst.multiline = true;
    burst.afterReturn = isPaste && input.endsWith('\r');
    burst.endsAt = now + (burst.multiline ? BURST.multilineGapMs : BURST.gapMs);

    // A slow link delivers typing in bursts too, so a Tab that ends a single line is a key unless more follows at once.
    const endsInTab = !burst.multiline && input.endsWith('\t');
    const endsInEnter = keys.at(-1)?.name === 'enter' && input.endsWith('\r');
    const lastKeyIsUncertain = isPaste ? endsInTab : endsInEnter;
    if (lastKeyIsUncertain && !held) {
      held = input.slice(-1);
      keys.pop();
    }
    return isPaste ? asPaste(keys) : keys;
  }

  function endPaste(pieces: readonly string[]): Key[] {
    paste = undefined;
    return [pasteKey(pieces.join(''))];
  }

  function feed(chunk: string, now: number): Key[] {
    const input = held + chunk;
    const marker = paste ? PASTE_END : PASTE_START;
    const markerAt = input.indexOf(marker);
    if (markerAt < 0) {
      held = UNFINISHED_SEQUENCE.exec(input.slice(-MAX_SEQUENCE_CHARS))?.[0] ?? '';
      const complete = input.slice(0, input.length - held.length);
      if (!paste) return decodeUnmarked(complete, now);
      paste.push(complete);
      return [];
    }
    held = '';
    const beforeMarker = input.slice(0, markerAt);
    let keys: Key[];
    if (paste) {
      keys = endPaste([...paste, beforeMarker]);
    } else {
      keys = keysOf(beforeMarker);
      paste = [];
    }
    const laterKeys = feed(input.slice(markerAt + marker.length), now);
    return [...keys, ...laterKeys];
  }

  return {
    feed,
    waitMs() {
      if (paste) return WAIT_MS.paste;
      if (!held) return undefined;
      if (held === ESC) return WAIT_MS.escape;
      return held.startsWith(ESC) ? WAIT_MS.sequence : WAIT_MS.enterOrTab;
    },
    flush() {
      const unfinished = held;
      held = '';
      if (paste) return endPaste(paste);
      // Half of an escape sequence is dropped.
      return unfinished.length === 1 ? [keyOf(unfinished)] : [];
    },
  };
}
