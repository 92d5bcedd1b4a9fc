/** The reference's tables of the GitHub Action, from `action.yml`. It relies on that file's layout. */
import { readFileSync } from 'node:fs';
import { code, table } from './doc-markdown.js';
import { required } from './doc-source.js';

const action = readFileSync(new URL('../action.yml', import.meta.url), 'utf8');

function entriesUnder(heading) {
  const section = required(new RegExp(`^${heading}:\n((?: .*\n)+)`, 'm').exec(action)?.[1], `${heading} in action.yml`);
  return Array.from(section.matchAll(/^ {2}([\w-]+):\n((?: {4}.*\n)+)/gm), ([, name, fields]) => ({
    name,
    about: required(/description: (.*)/.exec(fields)?.[1], `a description of ${name} in action.yml`),
    usual: /default: (?!"")(.*)/.exec(fields)?.[1],
  }));
}

export function actionTables() {
  const inputs = entriesUnder('inputs').map(({ name, about, usual }) => [code(name), about, code(usual)]);
  const outputs = entriesUnder('outputs').map(({ name, about }) => [code(name), about]);
  return [table(['Input', 'Meaning', 'Default'], inputs), table(['Output', 'Holds'], outputs)];
}
