/** Shows a number through the digit codes of a spreadsheet's format: as a decimal, with an exponent, or as a fraction. */
import type { FormatToken, Shown } from './media-office-date.ts';

/** Is given a number's size, without its sign. */
type DigitFormatter = (size: number) => Shown;

/** What each code for a digit shows where the number has none. */
const FILLERS: ReadonlyMap<string, string> = new Map(Object.entries({ '0': '0', '#': '', '?': ' ' }));
const MAX_DENOMINATOR_DIGITS = 5;

const isDigit = (token: FormatToken | undefined): boolean => FILLERS.has(token?.code ?? '');
const literalText = (tokens: FormatToken[]): string => tokens.map(({ literal }) => literal).join('');

/** A spreadsheet keeps 15 digits; the rest is binary noise. */
export const withoutNoise = (number: number): number =>
  Number.isSafeInteger(number) ? number : Number(number.toPrecision(15));

/** Moves the point by text, since 1.005 times 100 is less than 100.5 in binary. */
function shifted(number: number, places: number): number {
  if (places === 0) return number;
  const [mantissa, exponent] = number.toExponential(14).split('e');
  return Number(`${mantissa}e${Number(exponent) + places}`);
}

/** `String` alone would write a huge number with an exponent. */
function digitsOf(integer: number): string {
  if (Number.isSafeInteger(integer)) return String(integer);
  const [mantissa = '', exponent] = integer.toExponential().split('e');
  return mantissa.replace('.', '').padEnd(Number(exponent) + 1, '0');
}

/** The digits on each side of the point, with no zeros at the outer ends. */
function roundedDigits(size: number, decimals: number): { whole: string; fraction: string; isExact: boolean } {
  const scaled = shifted(size, decimals);
  const digits = digitsOf(Math.round(scaled)).padStart(decimals, '0');
  const point = digits.length - decimals;
  return {
    whole: digits.slice(0, point).replace(/^0+/, ''),
    fraction: digits.slice(point).replace(/0+$/, ''),
    isExact: Number.isInteger(scaled),
  };
}

/** Fills the codes from the right. The first one takes all the digits that are left. */
function fillWhole(tokens: FormatToken[], digits: string, inThousands = false): string {
  const first = tokens.findIndex(isDigit);
  const waiting = [...digits];
  let text = '';
  let written = 0;
  function write(digit: string): void {
    if (inThousands && written > 0 && written % 3 === 0 && digit.trim()) text = `,${text}`;
    text = digit + text;
    written++;
  }
  for (let index = tokens.length - 1; index >= 0; index--) {
    const { code, literal } = tokens[index] as FormatToken;
    const filler = FILLERS.get(code);
    if (filler === undefined) text = literal + text;
    else write(waiting.pop() ?? filler);
    while (index === first && waiting.length > 0) write(waiting.pop() as string);
  }
  return first < 0 ? text + digits : text;
}

function fillFraction(tokens: FormatToken[], digits: string): string {
  const waiting = [...digits];
  return tokens
    .map((token) => (isDigit(token) ? (waiting.shift() ?? FILLERS.get(token.code)) : token.literal))
    .join('');
}

/** A comma between digits groups them in thousands, and each one after the digits divides by a thousand. */
function readCommas(format: FormatToken[]): { tokens: FormatToken[]; inThousands: boolean; divisions: number } {
  const tokens: FormatToken[] = [];
  let inThousands = false;
  let divisions = 0;
  for (const [index, token] of format.entries()) {
    const followsDigits = isDigit(tokens.at(-1)) || tokens.at(-1)?.code === '.';
    if (token.code !== ',' || !followsDigits) tokens.push(token);
    else if (isDigit(format[index + 1])) inThousands = true;
    else divisions++;
  }
  return { tokens, inThousands, divisions };
}

function decimalFormatter(format: FormatToken[]): DigitFormatter {
  const { tokens, inThousands, divisions } = readCommas(format);
  const point = tokens.findIndex(({ code }) => code === '.');
  const before = point < 0 ? tokens : tokens.slice(0, point);
  const after = point < 0 ? [] : tokens.slice(point + 1);
  const decimals = after.filter(isDigit).length;
  const places = 2 * tokens.filter(({ code }) => code === '%').length - 3 * divisions;
  return (size) => {
    const { whole, fraction, isExact } = roundedDigits(shifted(size, places), decimals);
    const text = fillWhole(before, whole, inThousands) + (point < 0 ? '' : `.${fillFraction(after, fraction)}`);
    const isWhole = isExact && (divisions === 0 || size === 0) && /\d/.test(text);
    return { text, exact: isWhole ? undefined : String(size) };
  };
}

function scientificFormatter(tokens: FormatToken[], mark: number): DigitFormatter {
  const mantissa = tokens.slice(0, mark);
  const showMantissa = decimalFormatter(mantissa);
  const point = mantissa.findIndex(({ code }) => code === '.');
  const wholeDigits = mantissa.slice(0, point < 0 ? mark : point).filter(isDigit).length;
  const decimals = mantissa.filter(isDigit).length - wholeDigits;
  // With several digits before the point, the exponent is a multiple of their count.
  const step = Math.max(1, wholeDigits);
  const [letter, plus] = tokens[mark]?.literal ?? '';
  return (size) => {
    let exponent = Math.floor(Number(size.toExponential().split('e')[1]) / step) * step;
    if (roundedDigits(shifted(size, -exponent), decimals).whole.length > step) exponent += step;
    const { text, exact } = showMantissa(shifted(size, -exponent));
    const sign = exponent < 0 ? '-' : plus?.replace('-', '');
    const power = fillWhole(tokens.slice(mark + 1), String(Math.abs(exponent)));
    return { text: `${text}${letter}${sign}${power}`, exact: exact && String(size) };
  };
}

function nearestDenominator(size: number, largest: number): number {
  const error = (denominator: number): number => Math.abs(size - Math.round(size * denominator) / denominator);
  let best = 1;
  for (let denominator = 2; denominator <= largest && error(best) > 0; denominator++)
    if (error(denominator) < error(best)) best = denominator;
  return best;
}

/** `above` ends with the numerator, and `below` starts with the denominator. */
function fractionFormatter(above: FormatToken[], below: FormatToken[]): DigitFormatter {
  const numeratorStart = above.findLastIndex((token) => !isDigit(token)) + 1;
  const lead = above.slice(0, numeratorStart);
  const hasWhole = lead.some(isDigit);
  const prefix = literalText(hasWhole ? lead.slice(0, lead.findIndex(isDigit)) : lead);
  const [, written = '', suffix] = /^([\d#?]*)(.*)/s.exec(literalText(below)) ?? [];
  const stated = Number(written);
  const largest = 10 ** Math.min(written.length, MAX_DENOMINATOR_DIGITS) - 1;
  return (size) => {
    const denominator = stated || nearestDenominator(size, largest);
    const parts = Math.round(size * denominator);
    const whole = hasWhole ? Math.floor(parts / denominator) : 0;
    const numerator = parts - whole * denominator;
    const fraction = numerator > 0 ? `${numerator}/${denominator}` : '';
    const text = whole > 0 ? `${whole} ${fraction}`.trim() : fraction || '0';
    const isExact = withoutNoise(parts / denominator) === size;
    return { text: prefix + text + suffix, exact: isExact ? undefined : String(size) };
  };
}

export function digitFormatter(tokens: FormatToken[]): DigitFormatter {
  if (tokens.some(({ code }) => code === 'general' || code === '@')) {
    const pieces = tokens.map(({ code, literal }) => (code === 'general' || code === '@' ? undefined : literal));
    return (size) => ({ text: pieces.map((piece) => piece ?? String(size)).join('') });
  }
  if (!tokens.some(isDigit)) return (size) => ({ text: literalText(tokens), exact: String(size) });
  const mark = tokens.findIndex(({ code }) => code === 'e+' || code === 'e-');
  if (mark >= 0) return scientificFormatter(tokens, mark);
  const slash = tokens.findIndex(({ code }) => code === '/');
  const numeratorEnd = tokens.slice(0, Math.max(0, slash)).findLastIndex(isDigit) + 1;
  const denominatorStart = tokens.findIndex(({ code }, index) => index > slash && /^[1-9#?0]$/.test(code));
  // With a second slash, as in 00/00/00, the digits are a code. With a point, as in 0.0/10, they are a decimal.
  const isFraction =
    numeratorEnd > 0 && denominatorStart > 0 && tokens.filter(({ code }) => code === '/' || code === '.').length === 1;
  if (!isFraction) return decimalFormatter(tokens);
  return fractionFormatter(tokens.slice(0, numeratorEnd), tokens.slice(denominatorStart));
}
