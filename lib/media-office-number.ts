/** Shows a spreadsheet's number through its format, where the format changes what the number means. */

export type NumberFormatter = (number: number) => string;

export interface DateSystem {
  /** Days are counted from 1904, not from 1900. */
  from1904: boolean;
}

const ISO_DATE = 'yyyy-mm-dd';
/** Formats 14 and 22 follow the reader's locale, so they are shown as ISO dates. */
const BUILT_IN_FORMATS: Record<number, string> = {
  9: '0%',
  10: '0.00%',
  14: ISO_DATE,
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: `${ISO_DATE} h:mm`,
  32: 'h:mm',
  33: 'h:mm:ss',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
};
const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const TOKENS = [
  /"[^"]*"/, // quoted text
  /[\\_*]./, // a character that is escaped, or that sets a space or a filling
  /\[[^\]]*\]/, // a colour, a condition, a locale or an elapsed time
  /general|am\/pm/,
  /y+|m+|d+|h+|s+/, // a field of a date or a time
  /\.0+/, // decimals
  /./,
];
const TOKEN = new RegExp(TOKENS.map(({ source }) => source).join('|'), 'gis');
const ELAPSED_TIME = /^\[(?:h+|m+|s+)\]$/i;
const ELAPSED_UNIT_MS: Record<string, number> = { h: 3_600_000, m: 60_000, s: 1000 };
const DAY_MS = 86_400_000;
/** The day number of 1 January 10000. */
const END_OF_DATES = 2_958_466;
const MAX_FORMAT_CHARS = 255;
const MAX_DECIMALS = 30;

/** Empty for a format that leaves the meaning of a number alone. */
export function builtInFormat(id: number): string {
  const isEastAsianDate = (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return BUILT_IN_FORMATS[id] ?? (isEastAsianDate ? ISO_DATE : '');
}

/** A spreadsheet keeps 15 digits; the rest is binary noise. */
const withoutNoise = (number: number): number => Number(number.toPrecision(15));

function dayZero(days: number, { from1904 }: DateSystem): number {
  if (from1904) return Date.UTC(1904, 0, 1);
  // The 1900 system counts a 29 February 1900 that never was, as day 60.
  return Date.UTC(1899, 11, days < 60 ? 31 : 30);
}

/** `m` is the minute after an hour or before a second, and otherwise the month. */
function meansMinutes(codes: string[], index: number): boolean {
  const isField = (code: string): boolean => /^\[?[ymdhs]/.test(code);
  const before = codes.slice(0, index).findLast(isField) ?? '';
  const after = codes.slice(index + 1).find(isField) ?? '';
  return /^\[?h/.test(before) || after.startsWith('s');
}

/** The text of the field at `index` of the lower-case `codes`, or nothing if that code is no field. */
function showField(codes: string[], index: number, date: Date, elapsedMs: number): string | undefined {
  const code = codes[index] as string;
  const padded = (number: number, width = code.length): string => String(number).padStart(Math.min(width, 2), '0');
  const spelled = (name = ''): string => (code.length > 3 ? name : name.slice(0, 3));
  if (ELAPSED_TIME.test(code)) {
    const unitMs = ELAPSED_UNIT_MS[code.charAt(1)] as number;
    return padded(Math.floor(elapsedMs / unitMs), code.length - '[]'.length);
  }
  if (code === 'am/pm') return date.getUTCHours() < 12 ? 'AM' : 'PM';
  if (code.startsWith('.0')) return (date.getUTCMilliseconds() / 1000).toFixed(code.length - 1).slice(1);
  switch (code[0]) {
    case 'y':
      return String(date.getUTCFullYear()).slice(code.length > 2 ? 0 : -2);
    case 'm':
      if (code.length > 2) return spelled(MONTHS[date.getUTCMonth()]);
      return padded(meansMinutes(codes, index) ? date.getUTCMinutes() : date.getUTCMonth() + 1);
    case 'd':
      return code.length > 2 ? spelled(WEEKDAYS[date.getUTCDay()]) : padded(date.getUTCDate());
    case 'h':
      return padded(codes.includes('am/pm') ? date.getUTCHours() % 12 || 12 : date.getUTCHours());
    case 's':
      return padded(date.getUTCSeconds());
    default:
      return undefined;
  }
}

/** Brackets, spacing and filling show nothing, and quotes and escapes only what they hold. */
const showLiteral = (token: string): string => token.replace(/^\[.*|^[_*].|^\\|"/g, '');

function showDate(days: number, tokens: string[], system: DateSystem): string {
  const codes = tokens.map((token) => token.toLowerCase());
  const decimalsOfSecond = (codes.find((code) => code.startsWith('.0'))?.length ?? 1) - 1;
  const stepMs = 1000 / 10 ** decimalsOfSecond;
  const elapsedMs = Math.round((days * DAY_MS) / stepMs) * stepMs;
  const date = new Date(dayZero(days, system) + elapsedMs);
  return tokens.map((token, index) => showField(codes, index, date, elapsedMs) ?? showLiteral(token)).join('');
}

function showPercentage(number: number, decimals: number): string {
  const rounded = Math.sign(number) * Math.round(withoutNoise(Math.abs(number) * 10 ** (decimals + 2)));
  return `${(rounded / 10 ** decimals).toFixed(decimals)}%`;
}

/** Dates, times, percentages and leading zeros follow the format. Any other number keeps all of its digits. */
export function numberFormatter(format: string, system: DateSystem): NumberFormatter {
  const allTokens: string[] = format.slice(0, MAX_FORMAT_CHARS).match(TOKEN) ?? [];
  // What follows a `;` is for negative numbers, zero and text.
  const tokens = allTokens.includes(';') ? allTokens.slice(0, allTokens.indexOf(';')) : allTokens;
  if (tokens.some((token) => /^[ymdhs]/i.test(token) || ELAPSED_TIME.test(token)))
    return (number) => (number >= 0 && number < END_OF_DATES ? showDate(number, tokens, system) : String(number));
  if (tokens.includes('%')) {
    const zeros = /\.(0*)/.exec(tokens.join(''))?.[1] ?? '';
    return (number) => showPercentage(number, Math.min(MAX_DECIMALS, zeros.length));
  }
  const width = /^0+$/.test(format) ? tokens.length : 0;
  return (number) => String(withoutNoise(number)).padStart(Number.isInteger(number) && number >= 0 ? width : 0, '0');
}
