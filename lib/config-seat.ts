/** The config keys that name a model to consult: `architect` and `council`. */
import { isObject } from './core-json.ts';
import { type Field, list, optional, readSettings, strayKey, text, type Values } from './core-schema.ts';

const SEAT = { model: text(), baseUrl: optional(text()), apiKeyEnv: optional(text()) };
const MAX_MEMBERS = 8;

export type Seat = Values<typeof SEAT>;

export interface Council {
  members: Seat[];
  chairman: Seat | undefined;
}

export const seat: Field<Seat> = {
  json: {},
  expects: 'a model id, or { "model", "baseUrl", "apiKeyEnv" }',
  stray: (value) => strayKey(SEAT, value),
  read(value) {
    const read = readSettings(SEAT, typeof value === 'string' ? { model: value } : value);
    return read.ok && read.value.model.trim() ? read.value : undefined;
  },
};

const COUNCIL = { members: list(seat), chairman: optional(seat) };

export const council: Field<Council> = {
  json: {},
  expects: `{ "members": [2 to ${MAX_MEMBERS} models], "chairman": a model, if not the main one }, each ${seat.expects}`,
  stray(value) {
    const seats = isObject(value) ? [value.members, value.chairman] : [value];
    return (
      strayKey(COUNCIL, value) ??
      seats
        .flat()
        .map((each) => strayKey(SEAT, each))
        .find(Boolean)
    );
  },
  read(value) {
    const read = readSettings(COUNCIL, isObject(value) ? value : { members: value });
    return read.ok && read.value.members.length > 1 && read.value.members.length <= MAX_MEMBERS
      ? read.value
      : undefined;
  },
};
