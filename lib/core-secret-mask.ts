/** Replaces known secrets in a text, in one pass however many there are. The text may come in pieces. */
import { type GuessableSecret, isPassedWord, isSecretName, MIN_SECRET_CHARS, type Secret } from './core-secret.ts';

export const REDACTED = '[redacted]';

/** This much of a secret's start is hidden even where the rest was cut off. */
const MIN_CUT_CHARS = 24;
/** How much text before a value is looked at for its name. */
const CONTEXT_CHARS = 120;
const HASH_MASK = 0xffff;

const NAME_BEFORE = /([\w.-]+)\\?["']?[ \t]*(?:=>?|:)[ \t]*\\?["'`]?$/;
const URL_USER_BEFORE = /:\/\/[^\s/:@]*:$/;
const ALPHANUMERIC = /[A-Za-z\d]/;
const PART_OF_NAME_BEFORE = /[\w/\\.@-]$/;
const PART_OF_NAME_AFTER = /^(?:[\w/@-]|\.\w|\\[^"n])/;

const textOf = (secret: Secret): string => (typeof secret === 'string' ? secret : secret.value);

/** Each step pushes an older character out, so the hash is always that of the last four. */
const nextHash = (hash: number, code: number): number => ((hash << 4) ^ code) & HASH_MASK;

function hashOfStart(value: string): number {
  let hash = 0;
  for (let at = 0; at < MIN_SECRET_CHARS; at++) hash = nextHash(hash, value.charCodeAt(at));
  return hash;
}

function isHiddenAt({ name, value, hidden }: GuessableSecret, text: string, start: number): boolean {
  const after = text.slice(start + value.length, start + value.length + 2);
  const lead = text.slice(Math.max(0, start - CONTEXT_CHARS), start);
  if (hidden === 'passed') return !ALPHANUMERIC.test(lead.slice(-1)) && !ALPHANUMERIC.test(after.slice(0, 1));
  if (after.startsWith('@')) return URL_USER_BEFORE.test(lead);
  if (PART_OF_NAME_AFTER.test(after) || PART_OF_NAME_BEFORE.test(lead.slice(-1))) return false;
  if (hidden === 'alone') return true;
  const given = /[=:>]/.test(lead.slice(-6)) ? NAME_BEFORE.exec(lead)?.[1] : undefined;
  return given !== undefined && (given === name || isSecretName(given));
}

function sharedLength(value: string, text: string, start: number): number {
  let length = 0;
  while (length < value.length && value[length] === text[start + length]) length++;
  return length;
}

/** How many characters at `start` are to be hidden, which may be none. `undecided` if the text ends too soon to say. */
function hiddenLength(candidates: Secret[], text: string, start: number, isLast: boolean): number | 'undecided' {
  let longest = 0;
  for (const secret of candidates) {
    const value = textOf(secret);
    const length = sharedLength(value, text, start);
    const isWhole = length === value.length;
    const following = text.slice(start + length, start + length + 2);
    if (typeof secret === 'string') {
      if (!isLast && !isWhole && following === '') return 'undecided';
      if (isWhole || (length >= MIN_CUT_CHARS && !value.includes('://'))) longest = Math.max(longest, length);
    } else {
      if (!isLast && (following === '' || (isWhole && /^[.\\]$/.test(following)))) return 'undecided';
      if (isWhole && isHiddenAt(secret, text, start)) longest = Math.max(longest, length);
    }
  }
  return longest;
}

/** Where in a text some secrets may start. */
interface Finder {
  nextCandidate(text: string, from: number): number;
  candidatesAt(text: string, start: number): Secret[];
  /** Where the text ends in too little of a secret for `nextCandidate`, or else its length. */
  shortStartAtEnd(text: string, from: number): number;
}

type Masker = (piece: string, isLast: boolean) => string;

function finderByHash(secrets: readonly Secret[]): Finder | undefined {
  const byHash = new Map<number, Secret[]>();
  const isKnownHash = new Uint8Array(HASH_MASK + 1);
  const shortStarts = new Set<string>();
  for (const secret of secrets) {
    const value = textOf(secret);
    if (value.length < MIN_SECRET_CHARS) continue;
    const hash = hashOfStart(value);
    isKnownHash[hash] = 1;
    byHash.set(hash, [...(byHash.get(hash) ?? []), secret]);
    for (let length = 1; length < MIN_SECRET_CHARS; length++) shortStarts.add(value.slice(0, length));
  }
  if (byHash.size === 0) return undefined;

  /** The first place from `from` on where a secret may start, or -1. */
  function nextCandidate(text: string, from: number): number {
    let hash = 0;
    for (let at = from; at < text.length; at++) {
      hash = nextHash(hash, text.charCodeAt(at));
      if (isKnownHash[hash] === 1 && at - from >= MIN_SECRET_CHARS - 1) return at - MIN_SECRET_CHARS + 1;
    }
    return -1;
  }

  function shortStartAtEnd(text: string, from: number): number {
    let at = Math.max(from, text.length - MIN_SECRET_CHARS + 1);
    while (at < text.length && !shortStarts.has(text.slice(at))) at++;
    return at;
  }

  const candidatesAt = (text: string, start: number): Secret[] =>
    byHash.get(hashOfStart(text.slice(start, start + MIN_SECRET_CHARS))) ?? [];
  return { nextCandidate, candidatesAt, shortStartAtEnd };
}

/** For passed values that are too short for the hash. */
function finderByFirstCharacter(secrets: readonly Secret[]): Finder | undefined {
  const tiny = secrets.filter(isPassedWord).filter(({ value }) => value.length < MIN_SECRET_CHARS);
  if (tiny.length === 0) return undefined;
  const firsts = new Set(tiny.map(({ value }) => value[0]));
  return {
    nextCandidate(text, from) {
      for (let at = from; at < text.length; at++) if (firsts.has(text[at])) return at;
      return -1;
    },
    candidatesAt: () => tiny,
    shortStartAtEnd: (text) => text.length,
  };
}

function maskerFor({ nextCandidate, candidatesAt, shortStartAtEnd }: Finder): Masker {
  let context = '';
  let held = '';
  return (piece, isLast) => {
    // Joined, not added: a string made by `+` is slower to read by character.
    const text = [context, held, piece].join('');
    let masked = '';
    let done = context.length;
    let start = nextCandidate(text, done);
    while (start !== -1) {
      const length = hiddenLength(candidatesAt(text, start), text, start, isLast);
      if (length === 'undecided') break;
      if (length > 0) {
        masked += text.slice(done, start) + REDACTED;
        done = start + length;
      }
      start = nextCandidate(text, Math.max(done, start + 1));
    }
    let end = start;
    if (end === -1) end = isLast ? text.length : shortStartAtEnd(text, done);
    context = text.slice(Math.max(0, end - CONTEXT_CHARS), end);
    held = text.slice(end);
    return masked + text.slice(done, end);
  };
}

/** What a later piece could make into a secret is held back until then, or until a piece that `isLast`. */
export function createMasker(secrets: readonly Secret[]): Masker {
  const finders = [finderByHash(secrets), finderByFirstCharacter(secrets)];
  const maskers = finders.flatMap((finder) => (finder ? maskerFor(finder) : []));
  return (piece, isLast) => maskers.reduce((text, masker) => masker(text, isLast), piece);
}

export function mask(text: string, secrets: readonly Secret[]): string {
  return secrets.length === 0 ? text : createMasker(secrets)(text, true);
}
