/** Shows a spreadsheet's number through its format, where the format changes what the number means. */

/** Formats 14 and 22 follow the reader's locale, as do the East Asian ones, so they are shown as ISO dates. */
export function builtInFormat(id: number): string {
  const common = 'd-mmm-yy|d-mmm|mmm-yy|h:mm AM/PM|h:mm:ss AM/PM|h:mm|h:mm:ss|yyyy-mm-dd h:mm'.split('|')[id - 15];
  const others = { 9: '0%', 10: '0.00%', 32: 'h:mm', 33: 'h:mm:ss', 45: 'mm:ss', 46: '[h]:mm:ss', 47: 'mm:ss.0' }[id];
  return common ?? others ?? (id === 14 || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? 'yyyy-mm-dd' : '');
}

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const DAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const TOKEN = /"[^"]*"|[\\_*].|\[[^\]]*\]|general|am\/pm|y+|m+|d+|h+|s+|\.0+|./gis;
const DAY_MS = 86_400_000;

/** A spreadsheet keeps 15 digits; the rest is binary noise. */
const plain = (number: number): number => Number(number.toPrecision(15));

function showDate(serial: number, tokens: string[], from1904: boolean): string {
  const codes = tokens.map((token) => token.toLowerCase());
  const step = 1000 / 10 ** ((codes.find((code) => code.startsWith('.0'))?.length ?? 1) - 1);
  const ms = Math.round((serial * DAY_MS) / step) * step;
  // The 1900 system counts a 29 February 1900 that never was.
  const date = new Date(ms + (from1904 ? Date.UTC(1904, 0, 1) : Date.UTC(1899, 11, serial < 60 ? 31 : 30)));
  const isField = (code: string): boolean => /^\[?[ymdhs]/.test(code);
  const shown = codes.map((code, at) => {
    const pad = (number: number, width = code.length): string => String(number).padStart(Math.min(width, 2), '0');
    const word = (name = ''): string => (code.length > 3 ? name : name.slice(0, 3));
    const elapsed = /^\[(h+|m+|s+)\]$/.test(code) && { h: 3_600_000, m: 60_000, s: 1000 }[code[1] as string];
    if (elapsed) return pad(Math.floor(ms / elapsed), code.length - 2);
    if (code === 'am/pm') return date.getUTCHours() < 12 ? 'AM' : 'PM';
    if (code.startsWith('.0')) return (date.getUTCMilliseconds() / 1000).toFixed(code.length - 1).slice(1);
    if (code[0] === 'y') return String(date.getUTCFullYear()).slice(code.length > 2 ? 0 : -2);
    if (code[0] === 'd') return code.length > 2 ? word(DAYS[date.getUTCDay()]) : pad(date.getUTCDate());
    if (code[0] === 'h') return pad(codes.includes('am/pm') ? date.getUTCHours() % 12 || 12 : date.getUTCHours());
    if (code[0] === 's') return pad(date.getUTCSeconds());
    if (code[0] !== 'm') return (tokens[at] as string).replace(/^\[.*|^[_*].|^\\|"/g, '');
    if (code.length > 2) return word(MONTHS[date.getUTCMonth()]);
    const minutes =
      /^\[?h/.test(codes.slice(0, at).findLast(isField) ?? '') || codes.slice(at + 1).find(isField)?.[0] === 's';
    return pad(minutes ? date.getUTCMinutes() : date.getUTCMonth() + 1);
  });
  return shown.join('');
}

/** Dates, times, percentages and leading zeros follow the format. Any other number keeps all of its digits. */
export function numberFormatter(format: string, from1904: boolean): (number: number) => string {
  const every: string[] = format.slice(0, 255).match(TOKEN) ?? [];
  const tokens = every.includes(';') ? every.slice(0, every.indexOf(';')) : every;
  if (tokens.some((token) => /^(?:[ymdhs]|\[(?:h+|m+|s+)\])/i.test(token)))
    return (number) => (number >= 0 && number < 2_958_466 ? showDate(number, tokens, from1904) : String(number));
  const decimals = Math.min(30, /\.(0*)/.exec(tokens.join(''))?.[1]?.length ?? 0);
  if (tokens.includes('%'))
    return (number) => {
      const rounded = Math.sign(number) * Math.round(plain(Math.abs(number) * 10 ** (decimals + 2)));
      return `${(rounded / 10 ** decimals).toFixed(decimals)}%`;
    };
  const width = /^0+$/.test(format) ? tokens.length : 0;
  return (number) => String(plain(number)).padStart(Number.isInteger(number) && number >= 0 ? width : 0, '0');
}
