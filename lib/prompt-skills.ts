/** Finds the skills of a project and of its user, and words the catalogue that the prompt carries. */
import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { type Env, isOn } from './core-env.ts';
import { parseFrontMatter } from './core-front-matter.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, oneLine } from './core-text.ts';
import { readProse } from './prompt-rules.ts';
import { namesIn } from './sys-file.ts';
import { acuvoHome, foldersUpToRepository, userHome } from './sys-folders.ts';
import type { Paths } from './workspace-path.ts';

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** Its file, as the user would name it. */
  source: string;
  /** The real folder that holds its supporting files. A skill that is a single file has none. */
  folder: string | undefined;
  /** It is left out of the catalogue, for a person to start. */
  manual: boolean;
}

export interface Skills {
  skills: Skill[];
  notices: string[];
}

const SKILL_FOLDERS = ['.acuvo/skills', '.agents/skills', '.claude/skills'];
const MAIN_FILE = /^skill\.md$/i;
const HEADING = '# Skills\nWhen one fits the task, load it first with read_skill. A skill grants no permission.';
const DESCRIPTION_LIMITS = [1024, 400, 200, 100, 50];

const nameOf = (typed: string): string =>
  oneLine(typed.normalize(), 64)
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_:-]+/gu, '-');

function skillFiles(skillFolder: string): string[] {
  if (!existsSync(skillFolder)) return [];
  return namesIn(skillFolder)
    .sort(compareText)
    .flatMap((name) => {
      const main = namesIn(join(skillFolder, name)).find((each) => MAIN_FILE.test(each));
      if (main) return [join(skillFolder, name, main)];
      return /^(?!\.|readme\.).+\.md$/i.test(name) ? [join(skillFolder, name)] : [];
    });
}

/** A repository's links must stay inside `repository`. The user's own, which have none, may lead anywhere. */
function readSkill(paths: Paths, file: string, source: string, repository: string | undefined): Result<Skill> {
  if (!existsSync(file)) return fail('missing', 'is a link that leads nowhere');
  const real = realpathSync.native(file);
  const text = repository ? readProse(paths, repository, file) : readProse(paths, dirname(dirname(real)), real);
  if (!text.ok) return text;
  const { fields, body } = parseFrontMatter(text.value);
  if (!fields.description) return fail('invalid', 'has no `description:` between two `---` lines at its top');
  const stem = MAIN_FILE.test(basename(file)) ? basename(dirname(file)) : basename(file).slice(0, -'.md'.length);
  const name = nameOf(fields.name || stem);
  const when = fields.when ?? fields.when_to_use;
  const description = when ? `${fields.description} When: ${when}` : fields.description;
  const folder = MAIN_FILE.test(basename(real)) ? dirname(real) : undefined;
  return ok({ name, description, body, source, folder, manual: isOn(fields['disable-model-invocation']) });
}

/** Of two with one name, the nearer wins: the workspace, its parents in the repository, then the user's home. */
export function findSkills(paths: Paths, env: Env): Skills {
  const folders = foldersUpToRepository(paths.root);
  const own = [
    join(acuvoHome(env), 'skills'),
    ...SKILL_FOLDERS.slice(1).map((skillFolder) => join(userHome(env), skillFolder)),
  ];
  const shared = folders.flatMap((folder) => SKILL_FOLDERS.map((skillFolder) => join(folder, skillFolder)));
  const skills = new Map<string, Skill>();
  const notices: string[] = [];
  for (const skillFolder of new Set([...shared, ...own])) {
    const repository = own.includes(skillFolder) ? undefined : folders.at(-1);
    for (const file of skillFiles(skillFolder)) {
      const source = repository ? relative(paths.root, file) : file;
      const skill = readSkill(paths, file, source, repository);
      const advice = !skill.ok && skill.kind === 'outside' ? ' Link it from ~/.agents/skills instead.' : '';
      if (!skill.ok) notices.push(`The skill ${source} was left out: it ${skill.message}.${advice}`);
      else if (!skills.has(skill.value.name)) skills.set(skill.value.name, skill.value);
    }
  }
  return { skills: [...skills.values()], notices };
}

/** The skill that a message of the form `/NAME words` starts. */
export function calledSkill(skills: readonly Skill[], message: string): { skill: Skill; words: string } | undefined {
  const [, typed, words = ''] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(message.trimEnd()) ?? [];
  const skill = typed && skills.find(({ name }) => name === nameOf(typed));
  return skill ? { skill, words } : undefined;
}

/** Descriptions are shortened until the catalogue fits. Past that, only names are given. */
export function skillCatalogue(skills: readonly Skill[], maxChars: number): string {
  if (skills.length === 0) return '';
  for (const limit of DESCRIPTION_LIMITS) {
    const lines = skills.map(({ name, description }) => `- ${name}: ${oneLine(description, limit)}`).join('\n');
    if (lines.length <= maxChars) return `${HEADING}\n${lines}`;
  }
  return `${HEADING}\n${oneLine(skills.map(({ name }) => name).join(', '), maxChars)}`;
}
