/** The reference's tables of limits: `doc-limits.md`, with each `{file.CONSTANT.key unit}` replaced by its value. */
import { readFileSync } from 'node:fs';
import { FLAGS } from '../lib/config-flags.ts';
import { constant, required } from './doc-source.js';

export const TEMPLATE = readFileSync(new URL('doc-limits.md', import.meta.url), 'utf8');

/** Its groups are the file, the constant, the keys below that, and the unit. `--NAME` is a flag's default. */
export const PLACEHOLDER = /\{([a-z-]+)(?:\.([A-Z_]+)((?:\.[\w-]+)*))?(?: (\S+))?\}/g;

const count = (number) => number.toLocaleString('en-US', { maximumFractionDigits: 6 });

/** In the largest of the units that holds it a whole number of times, or else in the smallest. */
function scaled(number, units) {
  const sizes = Object.entries(units);
  const [unit, size] = sizes.find(([, each]) => number % each === 0) ?? sizes.at(-1);
  return `${count(number / size)} ${unit}`;
}

/** Short times stay in seconds, as flags and settings give them. */
const seconds = (number) => scaled(number, number < 600 ? { s: 1 } : { h: 3600, min: 60, s: 1 });

const UNITS = {
  count: (value) => count(Number(value)),
  bytes: (number) => scaled(number, { GB: 1e9, MB: 1e6, kB: 1e3, bytes: 1 }),
  s: seconds,
  ms: (number) => seconds(number / 1000),
  'ms/day': (number) => count(number / 86_400_000),
  '%': (share) => `${count(share * 100)}%`,
  usd: (number) => `$${count(number)}`,
  'usd/1k': (number) => `$${count(number * 1e3)}`,
  'usd/1M': (number) => `$${count(number * 1e6)}`,
  'usd/min': (perSecond) => `$${count(perSecond * 60)}`,
};

function filled(placeholder, file, name, keys, unit = 'count') {
  const below = (object, key) => object[key];
  const value = name ? keys.split('.').slice(1).reduce(below, constant(file, name)) : FLAGS[file.slice(2)].default;
  required(Number.isFinite(Number(value)), `a number for ${placeholder}`);
  return UNITS[unit](value);
}

export const limitTables = () => TEMPLATE.replace(PLACEHOLDER, filled).trim();
