/** Shows a spreadsheet's number as the date, the time or the duration that its format makes of it. */

export interface DateSystem {
  /** Days are counted from 1904, not from 1900. */
  from1904: boolean;
}

/** One piece of a number format: a code in lower case, or text that is shown as it is. */
export interface FormatToken {
  code: string;
  literal: string;
}

/** What a format shows of a number. */
export interface Shown {
  text: string;
  /** The value in full, where `text` leaves some of it out or can be read in two ways. */
  exact?: string | undefined;
}

interface Moment {
  date: Date;
  elapsedMs: number;
  hasHalfDay: boolean;
}

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const ELAPSED_TIME = /^\[(?:h+|m+|s+)\]$/;
const FIELD = /^(?:y+|e+|m+|d+|h+|s+|a{3,}|\[(?:h+|m+|s+)\])$/;
const HALF_DAYS = ['am/pm', 'a/p'];
const UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000 };
const DAY_MS = 86_400_000;
/** The day number of 1 January 10000. */
const END_OF_DATES = 2_958_466;
/** A smaller number in a format with no date is a duration, and not a day in 1900. */
const LONGEST_DURATION_DAYS = 1000;
const MAX_SECOND_DECIMALS = 3;

export const isDateFormat = (tokens: FormatToken[]): boolean => tokens.some(({ code }) => FIELD.test(code));

function dayZero(days: number, { from1904 }: DateSystem): number {
  if (from1904) return Date.UTC(1904, 0, 1);
  // The 1900 system counts a 29 February 1900 that never was, as day 60.
  return Date.UTC(1899, 11, days < 60 ? 31 : 30);
}

/** `m` is the minute after an hour or beside a second, and otherwise the month. Minutes become `n`. */
function withMinutes(tokens: FormatToken[]): FormatToken[] {
  const fields = tokens.filter(({ code }) => FIELD.test(code));
  return tokens.map((token) => {
    if (!/^mm?$/.test(token.code)) return token;
    const index = fields.indexOf(token);
    const before = fields[index - 1]?.code ?? '';
    const after = fields[index + 1]?.code ?? '';
    const isMinute = /^\[?h/.test(before) || /^\[?s/.test(after) || (before.startsWith('s') && !/^[dy]/.test(after));
    return isMinute ? { code: 'n'.repeat(token.code.length), literal: '' } : token;
  });
}

/** A point and zeros stand for the decimals of a second, and become one token. */
function withDecimals(tokens: FormatToken[]): FormatToken[] {
  const joined: FormatToken[] = [];
  for (const token of tokens) {
    const previous = joined.at(-1);
    if (token.code === '0' && previous?.code.startsWith('.')) previous.code += '0';
    else joined.push({ ...token });
  }
  return joined;
}

/** Nothing if the code is no field. */
function showField(code: string, { date, elapsedMs, hasHalfDay }: Moment): string | undefined {
  const padded = (number: number, width = code.length): string => String(number).padStart(Math.min(width, 2), '0');
  const spelled = (name = ''): string => (code.length > 3 ? name : name.slice(0, 3));
  if (ELAPSED_TIME.test(code))
    return padded(Math.floor(elapsedMs / (UNIT_MS[code.charAt(1)] as number)), code.length - '[]'.length);
  if (HALF_DAYS.includes(code)) return code.toUpperCase().split('/')[date.getUTCHours() < 12 ? 0 : 1];
  if (code.startsWith('.0')) return `.${String(date.getUTCMilliseconds()).padStart(3, '0')}`.slice(0, code.length);
  switch (code[0]) {
    case 'y':
      return String(date.getUTCFullYear()).slice(code.length > 2 ? 0 : -2);
    // An era's name and its year, for which the common year stands.
    case 'g':
      return '';
    case 'e':
      return String(date.getUTCFullYear());
    case 'm':
      if (code.length === 5) return MONTHS[date.getUTCMonth()]?.charAt(0);
      return code.length > 2 ? spelled(MONTHS[date.getUTCMonth()]) : padded(date.getUTCMonth() + 1);
    case 'a':
    case 'd':
      return code.length > 2 ? spelled(WEEKDAYS[date.getUTCDay()]) : padded(date.getUTCDate());
    case 'h':
      return padded(hasHalfDay ? date.getUTCHours() % 12 || 12 : date.getUTCHours());
    case 'n':
      return padded(date.getUTCMinutes());
    case 's':
      return padded(date.getUTCSeconds());
    default:
      return undefined;
  }
}

const isoText = (date: Date): string =>
  date
    .toISOString()
    .replace(/T00:00:00\.000Z$|(?:\.000)?Z$/, '')
    .replace('T', ' ');

function durationText(elapsedMs: number): string {
  const minutesAndSeconds = new Date(elapsedMs).toISOString().slice(13, 19);
  return `${Math.floor(elapsedMs / (UNIT_MS.h as number))}${minutesAndSeconds}`;
}

export function dateFormatter(format: FormatToken[], system: DateSystem): (days: number) => Shown | undefined {
  const tokens = withMinutes(withDecimals(format));
  const place = (pattern: RegExp): number => tokens.findIndex(({ code }) => pattern.test(code));
  const has = (pattern: RegExp): boolean => place(pattern) >= 0;
  const hasDate = has(/^[yemd]/);
  const hasWholeDate = has(/^[ye]/) && has(/^m{1,4}$/) && has(/^dd?$/);
  const hasOpenOrder = has(/^mm?$/) && !(has(/^yyy/) && place(/^y/) < place(/^m/) && place(/^m/) < place(/^dd?$/));
  const hasShortYear = has(/^yy?$/);
  const hasHours = has(/^h/);
  const isElapsed = has(ELAPSED_TIME);
  const hasHalfDay = tokens.some(({ code }) => HALF_DAYS.includes(code));
  const decimals = (tokens[place(/^\.0/)]?.code.length ?? 1) - 1;
  const stepMs = 1000 / 10 ** Math.min(decimals, MAX_SECOND_DECIMALS);

  /** 01/02/03 can be read in several ways, and 29 as a year in two. */
  function isAmbiguous(date: Date): boolean {
    const day = date.getUTCDate();
    if (hasOpenOrder && day <= 12 && day !== date.getUTCMonth() + 1) return true;
    return hasShortYear && (hasOpenOrder || date.getUTCFullYear() < 2000 || date.getUTCFullYear() >= 2050);
  }

  function exactValue({ date, elapsedMs }: Moment): string | undefined {
    if (isElapsed) return undefined;
    if (hasDate) {
      const hidesTime = !hasHours && elapsedMs % DAY_MS !== 0;
      return !hasWholeDate || hidesTime || isAmbiguous(date) ? isoText(date) : undefined;
    }
    if (elapsedMs >= LONGEST_DURATION_DAYS * DAY_MS) return isoText(date);
    return elapsedMs >= (hasHours ? DAY_MS : (UNIT_MS.h as number)) ? durationText(elapsedMs) : undefined;
  }

  return (days) => {
    if (Math.abs(days) >= END_OF_DATES || (days < 0 && hasDate)) return undefined;
    const elapsedMs = Math.round(Math.round(Math.abs(days) * DAY_MS) / stepMs) * stepMs;
    const moment = { date: new Date(dayZero(days, system) + elapsedMs), elapsedMs, hasHalfDay };
    const text = tokens.map(({ code, literal }) => showField(code, moment) ?? literal).join('');
    const exact = exactValue(moment);
    return { text, exact: exact && days < 0 ? `-${exact}` : exact };
  };
}
