/** The `auto` key of a config file. */
import { type Field, integer, optional, readSettings, strayKey } from './core-schema.ts';

const HIGHEST = { maxIterations: 1000, maxDurationSecs: 604_800 };
const KEYS = {
  maxIterations: optional(integer(1, HIGHEST.maxIterations)),
  maxDurationSecs: optional(integer(1, HIGHEST.maxDurationSecs)),
};

const DEFAULTS = { maxIterations: 40, maxDurationSecs: 3600 };

export type AutoLimits = typeof DEFAULTS;

export const AUTO_FIELD: Field<Partial<AutoLimits>> = {
  json: { type: 'object' },
  expects: `an object with only "maxIterations" (1 to ${HIGHEST.maxIterations}) and "maxDurationSecs" (1 to ${HIGHEST.maxDurationSecs})`,
  stray: (value) => strayKey(KEYS, value),
  read(value) {
    const read = readSettings(KEYS, value);
    return read.ok ? (read.value as Partial<AutoLimits>) : undefined;
  },
};

/** Where both files set a limit, the lower one holds. */
export function autoLimits(...files: (Partial<AutoLimits> | undefined)[]): AutoLimits {
  const limit = (key: keyof AutoLimits): number => {
    const given = files.flatMap((file) => file?.[key] ?? []);
    return given.length > 0 ? Math.min(...given) : DEFAULTS[key];
  };
  return { maxIterations: limit('maxIterations'), maxDurationSecs: limit('maxDurationSecs') };
}
