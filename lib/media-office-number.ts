/**
 * Shows a spreadsheet's value as its format does. Where that rounds it, hides it or can be read in two ways, the stored
 * value follows, as in `1,234.57 [=1234.5678]`.
 */
import { anyOf } from './core-glob.ts';
import { type DateSystem, dateFormatter, type FormatToken, isDateFormat } from './media-office-date.ts';
import { digitFormatter, withoutNoise } from './media-office-digits.ts';

export type NumberFormatter = (number: number) => string;

/** One of the parts that `;` divides a format into. */
interface Section {
  tokens: FormatToken[];
  /** Which numbers it is for, if it says so. */
  condition?: ((number: number) => boolean) | undefined;
}

const ISO_DATE = 'yyyy-mm-dd';
/** Dates that follow the reader's locale are shown as ISO dates, and the reader's currency is left out. */
const BUILT_IN_FORMATS: Record<number, string> = {
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  5: '#,##0;(#,##0)',
  6: '#,##0;(#,##0)',
  7: '#,##0.00;(#,##0.00)',
  8: '#,##0.00;(#,##0.00)',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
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
  37: '#,##0;(#,##0)',
  38: '#,##0;(#,##0)',
  39: '#,##0.00;(#,##0.00)',
  40: '#,##0.00;(#,##0.00)',
  41: '#,##0;(#,##0)',
  42: '#,##0;(#,##0)',
  43: '#,##0.00;(#,##0.00)',
  44: '#,##0.00;(#,##0.00)',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
  48: '##0.0E+0',
};
const TOKENS = [
  /"[^"]*"/, // quoted text
  /[\\_*]./, // a character that is escaped, or that sets a space or a filling
  /\[[^\]]*\]/, // a colour, a condition, a currency or an elapsed time
  /general|am\/pm|a\/p|e[+-]/,
  /y+|m+|d+|h+|s+|e+|g+|a{3,}/, // a field of a date or a time
  /./,
];
const TOKEN = new RegExp(anyOf(...TOKENS), 'gisu');
/** Programs other than Excel write a currency's code, such as USD, with no quotes. */
const BARE_CURRENCY = /"[^"]*"|\\.|\[[^\]]*\]|\b([A-Z]{3})\b/g;
const CONDITION = /^\[([<>=]{1,2})\s*(-?[\d.]+(?:e[+-]?\d+)?)\]$/i;
const MAX_FORMAT_CHARS = 255;
const TEXT_SECTION = 3;

/** Empty for the general format. */
export function builtInFormat(id: number): string {
  const isEastAsianDate = (id >= 27 && id <= 36) || (id >= 50 && id <= 58);
  return BUILT_IN_FORMATS[id] ?? (isEastAsianDate ? ISO_DATE : '');
}

function tokenOf(text: string): FormatToken {
  if (text.length === 1) return { code: text.toLowerCase(), literal: text };
  if (text.startsWith('"')) return { code: '', literal: text.slice(1, -1) };
  if (text.startsWith('\\')) return { code: '', literal: text.slice(1) };
  if (text.startsWith('_') || text.startsWith('*')) return { code: '', literal: '' };
  // A currency is like `[$€-407]`, where the number is a locale.
  if (text.startsWith('[')) return { code: text.toLowerCase(), literal: /^\[\$([^\]-]*)/.exec(text)?.[1] ?? '' };
  return { code: text.toLowerCase(), literal: text };
}

function conditionOf(text: string): Section['condition'] {
  const [, comparison, bound] = CONDITION.exec(text) ?? [];
  if (!comparison) return undefined;
  return (number) => {
    if (number === Number(bound)) return comparison.includes('=');
    return comparison.includes(number < Number(bound) ? '<' : '>');
  };
}

function sectionsOf(format: string): Section[] {
  const quoteCurrency = (text: string, code?: string): string => (code && !/^(.)\1\1$/.test(code) ? `"${code}"` : text);
  const quoted = format.slice(0, MAX_FORMAT_CHARS).replace(BARE_CURRENCY, quoteCurrency);
  let section: Section = { tokens: [] };
  const sections = [section];
  for (const text of quoted.match(TOKEN) ?? []) {
    if (text === ';') {
      section = { tokens: [] };
      sections.push(section);
    } else if (CONDITION.test(text)) section.condition = conditionOf(text);
    else section.tokens.push(tokenOf(text));
  }
  return sections;
}

const showsText = ({ tokens }: Section): boolean => tokens.some(({ code }) => code === '@');

/** Without conditions, the sections are for positive numbers, negative ones and zero. */
function sectionFor(number: number, sections: Section[]): number {
  if (sections.some(({ condition }) => condition)) {
    const isForNegatives = (index: number): boolean => index === 1 && sections.length > 2;
    return sections.findIndex(({ condition }, index) => condition?.(number) ?? (number < 0 || !isForNegatives(index)));
  }
  if (number < 0 && sections.length > 1) return 1;
  return number === 0 && sections.length > 2 ? 2 : 0;
}

function sectionFormatter({ tokens, condition }: Section, index: number, system: DateSystem): NumberFormatter {
  const isDate = isDateFormat(tokens) && !tokens.some(({ code }) => code === '#' || code === 'general');
  const showDate = isDate ? dateFormatter(tokens, system) : undefined;
  const showDigits = digitFormatter(tokens);
  const literals = tokens.map(({ literal }) => literal).join('');
  // A section for negative numbers writes its own sign. One that has only a colour for it gets a minus all the same.
  const isForNegatives = condition ? !condition(1) && !condition(Number.MAX_VALUE) : index === 1;
  const hasOwnSign = isForNegatives && /(?<!e)-|[−(]/i.test(literals);
  const hasOwnWords = isForNegatives && !tokens.some(({ code }) => /^[0#?]|general/.test(code)) && !isDate;

  return (number) => {
    const shown = showDate ? showDate(number) : showDigits(Math.abs(number));
    if (!shown) return String(number);
    const roundsToZero = !isDate && !/[1-9]/.test(shown.text);
    const needsSign = number < 0 && !hasOwnSign && !hasOwnWords && !roundsToZero;
    const text = (needsSign ? '-' : '') + shown.text.replace(/ {2,}/g, ' ').trim();
    if (shown.exact === undefined) return text;
    return `${text} [=${showDate ? shown.exact : number}]`.trim();
  };
}

export function numberFormatter(format: string, system: DateSystem): NumberFormatter {
  if (/^(?:general|@|)$/i.test(format)) return (number) => String(withoutNoise(number));
  const sections = sectionsOf(format)
    .slice(0, TEXT_SECTION)
    .filter((section, index) => index === 0 || !showsText(section));
  const formatters = sections.map((section, index) => sectionFormatter(section, index, system));
  return (stored) => {
    const number = withoutNoise(stored);
    return formatters[sectionFor(number, sections)]?.(number) ?? String(number);
  };
}

/** A format such as `"ID-"@` adds to a cell's text. One that would hide the text is passed over. */
export function textFormatter(format: string): (text: string) => string {
  const tokens = sectionsOf(format).findLast(showsText)?.tokens;
  if (!tokens) return (text) => text;
  return (text) => tokens.map(({ code, literal }) => (code === '@' ? text : literal)).join('');
}
