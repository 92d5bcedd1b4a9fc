/** Finds the JSON value in a model's answer, which may put it in a fence or among words, and checks it. */
import type { OutputSchema } from './config-schema.ts';
import { canonical, misfits, typeOf } from './config-schema-check.ts';
import { parseJson } from './core-json.ts';
import { plainJson } from './core-jsonc.ts';
import { clip } from './core-text.ts';

export type Reading = { fits: true; value: unknown } | { fits: false; problems: string[] };

interface Candidate {
  /** Valid JSON. */
  json: string;
  value: unknown;
}

const FENCED = /^[ \t]*(`{3,}|~{3,})[ \t]*(\w*)[^\n]*\n([\s\S]*?)^[ \t]*\1[ \t]*\r?$/gim;
const STRING = /"(?:[^"\\\n]|\\.)*"/.source;
/** A bracket that opens data, and not a remark or a link. */
const OPENING = /\{\s*["}]|\[\s*(?:["[\]{\d-]|true|false|null)/.source;
const MAX_DEPTH = 100;

const unfit = (problem: string): Reading => ({ fits: false, problems: [problem] });

function parsed(text: string): Candidate[] {
  const json = plainJson(text);
  const value = parseJson(json);
  return value === undefined ? [] : [{ json, value }];
}

/** Where the bracket at `start` is closed, or the end of the text. */
function endOfBrackets(text: string, start: number): number {
  const tokens = new RegExp(`${STRING}|([{[])|([}\\]])`, 'g');
  tokens.lastIndex = start;
  let depth = 0;
  for (const { 1: opens, 2: closes, index } of text.matchAll(tokens)) {
    if (opens) depth++;
    if (closes) depth--;
    if (depth === 0) return index + 1;
  }
  return text.length;
}

/** Only the outermost: a part of a broken value is no answer. */
function bracketedSpans(text: string): string[] {
  const opening = new RegExp(OPENING, 'g');
  const spans: string[] = [];
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    opening.lastIndex = endOfBrackets(text, found.index);
    spans.push(text.slice(found.index, opening.lastIndex));
  }
  return spans;
}

/** What would make the value differ from its text, or too deep to check. */
function unreadable({ json }: Candidate): string | undefined {
  let depth = 0;
  for (const [token] of json.matchAll(new RegExp(`${STRING}|-?\\d[\\d.eE+-]*|[{}[\\]]`, 'g'))) {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (depth > MAX_DEPTH) return `The JSON is nested over ${MAX_DEPTH} deep`;
    const number = Number(token);
    const isRounded = /^-?\d+$/.test(token) && !Number.isSafeInteger(number) && String(number) !== token;
    if (isRounded || Math.abs(number) === Infinity)
      return `The number ${clip(token, 60)} is too large to be kept exactly`;
  }
  return undefined;
}

function check(schema: OutputSchema, candidate: Candidate): Reading {
  const fault = unreadable(candidate);
  const problems = fault ? [fault] : misfits(schema, candidate.value);
  return problems.length === 0 ? { fits: true, value: candidate.value } : { fits: false, problems };
}

/** A value that fits may be only an example or a draft. So it counts if no other fits, and none of its type follows it. */
function choose(schema: OutputSchema, candidates: readonly Candidate[]): Reading | undefined {
  const checked = candidates.map((candidate) => ({ ...candidate, reading: check(schema, candidate) }));
  const fitting = checked.filter(({ reading }) => reading.fits);
  const [first] = fitting;
  if (!first) return checked.toSorted((a, b) => a.json.length - b.json.length).at(-1)?.reading;
  if (fitting.some(({ value }) => canonical(value) !== canonical(first.value)))
    return unfit('The reply holds several JSON values, and it is not clear which is the answer');
  return checked.findLast(({ value }) => typeOf(value) === typeOf(first.value))?.reading;
}

export function readAnswer(schema: OutputSchema, answer: string): Reading {
  const [whole] = parsed(answer.trim());
  if (whole) return check(schema, whole);
  const fences = [...answer.matchAll(FENCED)].filter(([, , language = '']) => /^(?:json.?)?$/i.test(language));
  const inFences = choose(
    schema,
    fences.flatMap(([, , , body = '']) => parsed(body)),
  );
  if (inFences) return inFences;
  const spans = bracketedSpans(answer);
  const none = spans.length > 0 ? 'The JSON is not valid, or not complete' : 'The reply holds no JSON value';
  return choose(schema, spans.flatMap(parsed)) ?? unfit(none);
}
