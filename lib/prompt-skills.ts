/** Finds the skills of a project and of its user, and words the catalogue that the prompt carries. */
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ownSkillFolders } from './config-agents.ts';
import { type Env, isOn } from './core-env.ts';
import { parseFrontMatter } from './core-front-matter.ts';
import { fail, ok, type Result } from './core-result.ts';
import { compareText, listed, oneLine } from './core-text.ts';
import { findCommands } from './prompt-commands.ts';
import { filesBelow, readSetupFile, type SetupPath, setupFolders, shownPath } from './prompt-prose.ts';
import { standingRules } from './prompt-rule-files.ts';
import type { Paths } from './workspace-path.ts';

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** Its front matter. */
  fields: Record<string, string>;
  file: SetupPath;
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

const SKILL_FOLDERS = ['.acuvo', '.agents', '.claude', '.codex', '.cursor', '.gemini', '.github'].map(
  (name) => `${name}/skills`,
);
const MAIN_FILE = /^skill\.md$/i;
const HEADING = '# Skills\nWhen one fits the task, load it first with read_skill. A skill grants no permission.';
const DESCRIPTION_LIMITS = [1024, 400, 200, 100, 50];

const nameOf = (typed: string): string =>
  oneLine(typed.normalize(), 64)
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N}_:-]+/gu, '-');

/** `NAME.md` at the top, or `SKILL.md` in a folder, however deep the folders are grouped. */
function isSkillFile(name: string): boolean {
  return MAIN_FILE.test(basename(name)) || /^(?!readme\.)[^/]+\.md$/i.test(name);
}

function readSkill(paths: Paths, file: SetupPath): Result<Skill> {
  const { path } = file;
  const text = readSetupFile(paths, file);
  if (!text.ok) return text;
  const { fields, body } = parseFrontMatter(text.value);
  if (!fields.description) return fail('invalid', 'has no `description:` between two `---` lines at its top');
  const real = realpathSync.native(path);
  const stem = MAIN_FILE.test(basename(path)) ? basename(dirname(path)) : basename(path).slice(0, -'.md'.length);
  const name = nameOf(fields.name || stem);
  const when = fields.when ?? fields.when_to_use;
  const description = when ? `${fields.description} When: ${when}` : fields.description;
  const folder = MAIN_FILE.test(basename(real)) ? dirname(real) : undefined;
  const manual = isOn(fields['disable-model-invocation']);
  return ok({ name, description, body, fields, file, source: shownPath(paths, file), folder, manual });
}

/** Where two groups have a skill of one name, the later one is `group:name`. */
function skillsIn(paths: Paths, { path: folder, boundary }: SetupPath, notices: string[]): Skill[] {
  const skills: Skill[] = [];
  for (const name of filesBelow(folder, MAIN_FILE).filter(isSkillFile).sort(compareText)) {
    const file = { path: join(folder, name), boundary };
    const skill = readSkill(paths, file);
    if (!skill.ok) {
      const advice = skill.kind === 'outside' ? ' Link it from ~/.agents/skills instead.' : '';
      notices.push(`The skill ${shownPath(paths, file)} was left out: it ${skill.message}.${advice}`);
      continue;
    }
    const isTaken = skills.some((other) => other.name === skill.value.name);
    const groups = isTaken ? name.split('/').slice(0, -2) : [];
    skills.push({ ...skill.value, name: [...groups, skill.value.name].join(':') });
  }
  return skills;
}

/** A rule that applies only when it is asked for is a skill in all but name. */
function rulesOnRequest(paths: Paths, notices: string[]): Skill[] {
  const rules = standingRules(paths, []).filter(({ when, text }) => when === 'asked' && text);
  const undescribed = rules.filter(({ description }) => !description).map(({ name }) => name);
  if (undescribed.length > 0)
    notices.push(
      `Used only when you start it as /NAME, since it does not say when it applies: ${listed(undescribed)}.`,
    );
  return rules.map(({ path, boundary, name: source, description, text: body }) => {
    const name = basename(path).replace(/(?:\.instructions)?\.mdc?$/i, '');
    return {
      name,
      description,
      body,
      fields: {},
      file: { path, boundary },
      source,
      folder: undefined,
      manual: !description,
    };
  });
}

/** Of two with one name, the nearer wins: the workspace, its parents in the repository, then the user's home. */
export function findSkills(paths: Paths, env: Env): Skills {
  const notices: string[] = [];
  const own = ownSkillFolders(env);
  const shared = setupFolders(paths, SKILL_FOLDERS, []).filter(({ path }) => !own.includes(path));
  const folders = [...shared, ...own.map((path) => ({ path, boundary: undefined }))];
  const found = [
    ...folders.flatMap((folder) => skillsIn(paths, folder, notices)),
    ...findCommands(paths, notices),
    ...rulesOnRequest(paths, notices),
  ];
  const skills = new Map<string, Skill>();
  for (const skill of found) {
    const name = nameOf(skill.name);
    if (!skills.has(name)) skills.set(name, { ...skill, name });
  }
  return { skills: [...skills.values()], notices };
}

/** The skill that a message of the form `/NAME words` starts. Where only one fits, its folder's name will do, and `group:` may be left out. */
export function calledSkill(skills: readonly Skill[], message: string): { skill: Skill; words: string } | undefined {
  const [, typed, words = ''] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(message.trimEnd()) ?? [];
  if (!typed) return undefined;
  const wanted = nameOf(typed);
  const fitting = skills.filter(
    ({ name, folder }) => name.endsWith(`:${wanted}`) || (folder && nameOf(basename(folder)) === wanted),
  );
  const skill = skills.find(({ name }) => name === wanted) ?? (fitting.length === 1 ? fitting[0] : undefined);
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
