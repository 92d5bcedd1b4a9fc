/** The config keys that name a model to consult: `architect` and `council`. */
import { isObject } from './core-json.ts';
import { type Field, list, optional, readSettings, strayKey, text, type Values } from './core-schema.ts';

const ADVISER = { model: text(), baseUrl: optional(text()), apiKeyEnv: optional(text()) };
const MAX_MEMBERS = 8;

export type AdviserSettings = Values<typeof ADVISER>;

export interface Council {
  members: AdviserSettings[];
  chairman: AdviserSettings | undefined;
}

export const adviserField: Field<AdviserSettings> = {
  json: {},
  expects: 'a model id, or { "model", "baseUrl", "apiKeyEnv" }',
  stray: (value) => strayKey(ADVISER, value),
  read(value) {
    const read = readSettings(ADVISER, typeof value === 'string' ? { model: value } : value);
    return read.ok && read.value.model.trim() ? read.value : undefined;
  },
};

const COUNCIL = { members: list(adviserField), chairman: optional(adviserField) };

export const council: Field<Council> = {
  json: {},
  expects: `{ "members": [2 to ${MAX_MEMBERS} models], "chairman": a model, if not the main one }, each ${adviserField.expects}`,
  stray(value) {
    const advisers = isObject(value) ? [value.members, value.chairman] : [value];
    return (
      strayKey(COUNCIL, value) ??
      advisers
        .flat()
        .map((each) => strayKey(ADVISER, each))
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
