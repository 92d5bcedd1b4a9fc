/** The reference's tables of `--json` and `--events`, from the types that the code is checked against. */
import { commandTitle } from '../lib/config-commands.ts';
import { code, subsection, table } from './doc-markdown.js';
import { bullets, COMMENT, commented, declaration, fieldsIn, fieldsOf, found, required } from './doc-source.js';

const HEAD = ['Field', 'Type', 'Meaning'];
const IN_EVERY_ANSWER = ['v', 'ok', 'exitCode'];
/** Types whose values have a table of their own. */
const LISTED_ELSEWHERE = { StopReason: 'stop reason', Verdict: 'verdict' };
const TYPE_NAME = /\b[A-Z][a-z]\w*\b(?!<)/g;

const isObject = (file, name) => declaration(file, name)?.isInterface;

/** As the JSON shows it: without the names of our own types. */
function plainType({ file, type }) {
  const plain = (name) => {
    if (name in LISTED_ELSEWHERE) return LISTED_ELSEWHERE[name];
    return isObject(file, name) ? 'object' : declaration(file, name).body.trim().slice(0, -1);
  };
  return type
    .replace(/ \| undefined/g, '')
    .replace(TYPE_NAME, plain)
    .replaceAll("'", '"');
}

/** `shownAt` holds the path under which each type's fields stand, so that none is shown twice. */
function fieldRows(fields, prefix, shownAt) {
  return fields.flatMap((field) => {
    const path = prefix + field.name;
    const about = required(field.about, `a doc comment on ${path} in lib/${field.file}.ts`);
    const row = (meaning) => [code(path + field.optional), code(plainType(field)), meaning];
    const inner = found(field.type, TYPE_NAME).find((name) => isObject(field.file, name));
    if (!inner) return [row(about)];
    if (shownAt.has(inner)) return [row(`${about} Fields as in ${code(shownAt.get(inner))}.`)];
    const innerPath = field.type.includes('[]') ? `${path}[]` : path;
    shownAt.set(inner, innerPath);
    return [row(about), ...fieldRows(fieldsOf(field.file, inner), `${innerPath}.`, shownAt)];
  });
}

const fieldTable = (fields) => table(HEAD, fieldRows(fields, '', new Map()));

export const resultTable = () => fieldTable(fieldsOf('core-outcome', 'Outcome'));

export function answerTables() {
  const own = (type) => fieldsOf('cli-answers', type).filter(({ name }) => !IN_EVERY_ANSWER.includes(name));
  const tableOf = (heading, type) => subsection(heading, fieldTable(own(type)));
  return [
    `A command's object has ${code(IN_EVERY_ANSWER)} too. One that cannot start gives a run's result.`,
    ...fieldsOf('cli-answers', 'Answers').map(({ name, type }) => tableOf(code(commandTitle(name)), type)),
    tableOf('A login or logout that fails', 'AccountFailure'),
    subsection(
      'Several tasks',
      "The result is the worst task's, with costs, rounds and changes summed, and these fields.",
      fieldTable(fieldsOf('cli-answers', 'BatchResult')),
    ),
    subsection('Each task of `--tasks`', fieldTable(fieldsOf('cli-answers', 'ShardFields'))),
    subsection('Each task under `--branch`', fieldTable(fieldsOf('cli-answers', 'BranchFields'))),
    subsection('The tool `verify` of `acuvo mcp serve`', fieldTable(fieldsOf('cli-answers', 'ServedVerdict'))),
    subsection("A hook's input", fieldTable(fieldsOf('hook-user-run', 'HookInput'))),
  ];
}

/** The names of an event's fields. Its type is an object, a name, or both joined by `&`. */
function eventFields(type, events) {
  const [, base, inside = ''] = /^([^{]*)(?:\{(.*)\})?$/s.exec(type);
  const fields = inside.replace(new RegExp(COMMENT, 'g'), '').replace(/\{.*?\}|\[.*?\]/g, '');
  const own = found(fields, /(\w+\??):/g);
  const otherEvent = /EventFields\['(.+?)'\]/.exec(base)?.[1];
  if (otherEvent) return [...eventFields(events.find(({ name }) => name === otherEvent).type, events), ...own];
  const [named] = found(base, TYPE_NAME);
  const inherited = named ? fieldsOf('core-event', named).map(({ name, optional }) => name + optional) : [];
  return [...new Set([...inherited, ...own])];
}

export function eventTable() {
  const events = fieldsIn(declaration('core-event', 'EventFields').body);
  const stored = events.map(({ name, type, about }) => [
    code(name),
    required(about, `a doc comment on the event ${name}`),
    code(eventFields(type, events)),
    'yes',
  ]);
  const stream = declaration('core-event', 'StreamEvent').body;
  const pieces = bullets(stream).map(({ name, about }) => [code(name), about, code('text'), 'no']);
  const signals = commented(stream, /\| \{ (type: .*) \}/).map(({ name: inside, about }) => {
    const [, ...fields] = found(inside, /(\w+\??):/g);
    return [code(found(inside, /'(.+?)'/g)), about, code(fields), 'no'];
  });
  const last = [code('result'), "A run's last line, with the `--json` object.", code('result'), 'no'];
  return table(
    ['`type`', 'Meaning', 'Fields besides `v` and `type`', 'Stored'],
    [...stored, ...pieces, ...signals, last],
  );
}
