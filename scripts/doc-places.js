/** The reference's table of where rules, skills, commands and roles are read from, out of the lists in `lib/`. */
import { code, table } from './doc-markdown.js';
import { constant, declaration, FILES, found, required } from './doc-source.js';

const RULES = 'prompt-rule-files';

/** The paths in a list of places, with those of the constants that it takes in. */
function rulePaths(name) {
  const [body] = declaration(RULES, name).body.split(/;$/m);
  const items = found(body.replace(/\.\.\.\w+, path/g, 'path'), /(?<=(?:path|replacedBy): ')[^']+|\b[A-Z]+_[A-Z]+\b/g);
  return items.flatMap((item) => (/^[A-Z_]+$/.test(item) ? rulePaths(item) : item));
}

/** The project's folders and the user's, as a file hands them to `setupFolders`. */
function setupFolders(file) {
  const call = /setupFolders\(paths, \[\.\.\.EVERYWHERE, '(.+?)'\], \[\.\.\.EVERYWHERE, '(.+?)'\]\)/.exec(
    FILES.get(file),
  );
  const [, inProject, atHome] = required(call, `the call of setupFolders in lib/${file}.ts`);
  return [inProject, atHome].map((own) => [...constant(file, 'EVERYWHERE'), own]);
}

export function placeTable() {
  const ownSkills = constant('config-agents', 'OWN_SKILL_HOMES').map((home) => `${home}/skills`);
  const places = {
    Rules: [rulePaths('IN_PROJECT'), rulePaths('AT_HOME')],
    Skills: [constant('prompt-skills', 'SKILL_FOLDERS'), ownSkills],
    Commands: setupFolders('prompt-commands'),
    Roles: setupFolders('prompt-roles'),
  };
  const rows = Object.entries(places).map(([kind, lists]) => [kind, ...lists.map(code)]);
  return table(['Kind', 'In the project', 'In your home folder'], rows);
}
