/** The `auto` key of a config file. */
import { type Field, integer, optional, readSettings } from './core-schema.ts';

const KEYS = { maxIterations: optional(integer(1, 1000)), maxDurationSecs: optional(integer(1, 604_800)) };

export const AUTO_DEFAULTS = { maxIterations: 40, maxDurationSecs: 3600 };

export const AUTO_FIELD: Field<Partial<typeof AUTO_DEFAULTS>> = {
  json: { type: 'object' },
  expects: 'an object with only "maxIterations" (1 to 1000) and "maxDurationSecs" (1 to 604800)',
  read(value) {
    const read = readSettings(KEYS, value);
    return read.ok ? (read.value as Partial<typeof AUTO_DEFAULTS>) : undefined;
  },
};
