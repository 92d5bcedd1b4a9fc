/** Writes the package's type declarations: the options from the table of flags, and the rest from the source's own types. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

/** The files whose types other programs may meet. No two of them declare the same name. */
const TYPE_FILES = ['run-public', 'core-outcome', 'core-event', 'core-check', 'core-model', 'core-env', 'core-json'];
/** A top-level type with its comment, as the formatter lays it out: every line but the first and last is indented. */
const DECLARATION = /^(\/\*\*(?:(?!\*\/)[\s\S])*\*\/\n)?(?:export )?((?:interface|type) (\w+).*\n(?:(?:[ }].*)?\n)*)/gm;
const COMMENT = /\/\*\*[\s\S]*?\*\//g;

const FUNCTIONS = `/** Does a task, and gives the object that \`acuvo --json\` prints. */
export function run(options: RunOptions): Promise<Outcome>;

/** Judges the working tree against a git ref, and gives the object that \`acuvo verify --base REF --json\` prints. */
export function verify(options: VerifyOptions): Promise<Outcome>;
/** Runs the checks of a past run again. Gives an \`Outcome\` if there is none to check, or if it is stopped. */
export function verify(options?: RecheckOptions): Promise<Recheck | Outcome>;
`;

/** Each interface of options: the command whose flags it has, and its fields that are no flags. */
const OPTIONS = [
  {
    name: 'RunOptions',
    command: 'task',
    own: '/** May be left out with `continue`, `resume` or `issue`. */\n  task?: string;',
  },
  { name: 'VerifyOptions', command: 'verify-base', required: 'base' },
  {
    name: 'RecheckOptions',
    command: 'verify',
    own: "/** A run's id. The default is the latest verified run. */\n  id?: string;",
  },
];

async function importSource(root, contents) {
  const stdin = { contents, resolveDir: join(root, 'lib') };
  const { outputFiles } = await build({ stdin, bundle: true, platform: 'node', format: 'esm', write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}

function typeOfSchema(schema) {
  if (schema.enum) return schema.enum.map((word) => `'${word}'`).join(' | ');
  if (schema.type === 'array') return `${typeOfSchema(schema.items)} | readonly (${typeOfSchema(schema.items)})[]`;
  return schema.type === 'integer' ? 'number' : 'string';
}

function typeOfFlag({ field, value }) {
  if (!field) return 'boolean';
  return value === 'USD' ? 'number | string' : typeOfSchema(field.json);
}

function optionsInterface({ name, command, own, required }, { optionName, optionRows }) {
  const fields = optionRows(command).map(([flagName, flag]) => {
    const type = flagName === required ? `: ${typeOfFlag(flag)}` : `?: ${typeOfFlag(flag)} | undefined`;
    return `/** \`--${flagName}\`: ${flag.help} */\n  ${optionName(flagName)}${type};`;
  });
  const body = [...(own ? [own] : []), ...fields].join('\n  ');
  return `export interface ${name} extends CallOptions {\n  ${body}\n}\n`;
}

function sourceTypes(root) {
  const source = TYPE_FILES.map((name) => readFileSync(join(root, 'lib', `${name}.ts`), 'utf8')).join('\n');
  const matches = [...source.matchAll(DECLARATION)];
  return new Map(matches.map(([, comment = '', code, name]) => [name, `${comment}export ${code.trimEnd()}\n`]));
}

/** The declarations of the types that `text` names, and of those that they name in turn. */
function typesNeededBy(text, known) {
  const namesIn = (code) => code.replace(COMMENT, '').match(/\b[A-Z]\w+/g) ?? [];
  const needed = new Set(namesIn(text));
  // A set's loop also visits what is added during it.
  for (const name of needed) {
    for (const next of namesIn(known.get(name) ?? '')) needed.add(next);
  }
  return [...needed].flatMap((name) => known.get(name) ?? []);
}

export async function declarations(root) {
  const table = await importSource(root, "export { optionName, optionRows } from './config-flags.ts';");
  const api = [FUNCTIONS, ...OPTIONS.map((each) => optionsInterface(each, table))];
  const heading = '// The types of acuvo.mjs. They are built from the source by `npm run bundle`.\n';
  const text = [heading, ...api, ...typesNeededBy(api.join(''), sourceTypes(root))].join('\n');
  // This type is made from a list, and the declarations hold no values.
  const { UNPROVEN_KINDS } = await importSource(root, "export { UNPROVEN_KINDS } from './core-check.ts';");
  return text.replace(' (typeof UNPROVEN_KINDS)[number]', UNPROVEN_KINDS.map((kind) => `\n  | '${kind}'`).join(''));
}
