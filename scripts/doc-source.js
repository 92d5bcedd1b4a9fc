/** Reads what `lib/` keeps to itself: constants, types and doc comments. It relies on the formatter's layout. */
import { readdirSync, readFileSync } from 'node:fs';
import { runInNewContext } from 'node:vm';

const lib = new URL('../lib/', import.meta.url);

/** Each file's text, by its name without `.ts`. */
export const FILES = new Map(
  readdirSync(lib).map((name) => [name.replace(/\.ts$/, ''), readFileSync(new URL(name, lib), 'utf8')]),
);
export const source = [...FILES.values()].join('\n');

/** A doc comment. Its group is the inside. */
export const COMMENT = String.raw`/\*\*((?:(?!\*/)[^])*)\*/`;

export function required(value, what) {
  if (!value) throw new Error(`The reference needs ${what}.`);
  return value;
}

/** The first group of each match, once each. */
export const found = (within, pattern) => [
  ...new Set([...within.matchAll(pattern)].map((match) => match[1] ?? match[0])),
];

/** The first group of `pattern`, without the separators of a number. */
export function inSource(pattern) {
  return required(pattern.exec(source)?.[1], `a match of ${pattern} in lib/`).replace(/(?<=\d)_(?=\d)/g, '');
}

function importedFrom(file, name) {
  return new RegExp(`^import [^;]*\\b${name}\\b[^;]*from './([\\w-]+)\\.ts'`, 'm').exec(FILES.get(file))?.[1];
}

/** The value of a file's constant. It may be made of literals and other such constants. */
export function constant(file, name) {
  const home = importedFrom(file, name);
  if (home) return constant(home, name);
  const declared = new RegExp(`^ *(?:export )?const ${name}(?::[^=]+)? = ([^]*?)(?: as const)?;$`, 'm');
  const expression = required(declared.exec(FILES.get(file) ?? '')?.[1], `the constant ${name} in lib/${file}.ts`);
  const others = found(expression.replace(/'.*?'|\/\/.*/g, ''), /\b[A-Z][A-Z_]+\b/g);
  return runInNewContext(`(${expression})`, Object.fromEntries(others.map((other) => [other, constant(file, other)])));
}

/** A doc comment's inside, on one line. */
export const sentence = (inside = '') =>
  inside
    .replace(/^\s*\*/gm, '')
    .replace(/\s+/g, ' ')
    .trim();

/** Each match of `pattern` that starts a line, with its first group and the doc comment above it, if there is one. */
export function commented(text, pattern) {
  const matches = text.matchAll(new RegExp(`(?:${COMMENT}\\s*)?^ *${pattern.source}`, 'gm'));
  return Array.from(matches, ([, inside, name]) => ({ name, about: sentence(inside) }));
}

/** The type or constant that a file calls `name`, be it its own or imported. */
export function declaration(file, name) {
  const text = FILES.get(file);
  const start = `^(?:export )?(?:(interface) ${name}\\b(.*)\\{\\n([^]*?)^\\}|(?:type|const) ${name}\\b.*=([^]*?)^(?=\\n))`;
  const own = new RegExp(`(?:${COMMENT}\\n)?${start}`, 'm').exec(text);
  if (own) {
    const [, comment, isInterface, heading = '', fields, value] = own;
    return { file, comment, isInterface, base: /extends (\w+)/.exec(heading)?.[1], body: fields ?? value };
  }
  const home = importedFrom(file, name);
  return home && declaration(home, name);
}

/** The strings of a union or a list, each with its doc comment. */
export function choices(file, name) {
  const all = commented(declaration(file, name).body, /(?:\| )?'([\w-]+)'/);
  return all.map((each) => ({ ...each, about: required(each.about, `a doc comment on '${each.name}' in ${name}`) }));
}

/** The lines "- `name`: meaning" of a comment. */
export const bullets = (text) =>
  Array.from(text.matchAll(/\* - `([\w-]+)`: (.*)/g), ([, name, about]) => ({ name, about }));

/** The outermost fields in the text between an object type's braces. `type` is as written. */
export function fieldsIn(body) {
  const [indent] = /^ */.exec(body);
  const field = `^${indent}'?([\\w-]+)'?(\\?)?:(.*;|[^]*?^${indent}\\}.*;)$`;
  return Array.from(body.matchAll(new RegExp(`(?:${COMMENT}\\n)?${field}`, 'gm')), (match) => {
    const [, inside, name, optional = '', type] = match;
    return { name, optional, type: type.trim().slice(0, -1), about: sentence(inside) };
  });
}

/** An interface's fields, those of its base first. Each has the file in which its type is written. */
export function fieldsOf(file, name) {
  const declared = declaration(file, name);
  const inherited = declared.base ? fieldsOf(declared.file, declared.base) : [];
  return [...inherited, ...fieldsIn(declared.body).map((field) => ({ ...field, file: declared.file }))];
}

/** The meanings as rows, provided that they are of exactly the names that the code has. */
export function described(meanings, names, script) {
  const odd = [...new Set([...Object.keys(meanings), ...names])].filter(
    (name) => name in meanings !== names.includes(name),
  );
  if (odd.length > 0) throw new Error(`lib/ and scripts/${script} differ on: ${odd.join(', ')}.`);
  return Object.entries(meanings);
}
