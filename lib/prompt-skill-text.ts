/** What the model is given of one skill: its body with a list of its other files, or one of those files. */
import { resolve } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed } from './core-text.ts';
import { readProse } from './prompt-rules.ts';
import { calledSkill, type Skill } from './prompt-skills.ts';
import { within } from './sys-path.ts';
import { createPaths, type Paths } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

const MAX_LISTED = 50;

export function skillText(paths: Paths, { body, folder }: Skill): string {
  if (!folder) return body;
  const own = createPaths(folder);
  const here = within(paths.root, folder);
  const isShown = (file: string): boolean => !own.hidden(file) && !(here && paths.hidden(`${here}/${file}`));
  const files = walkTree(folder).files.filter((file) => !/^skill\.md$/i.test(file) && isShown(file));
  if (files.length === 0) return body;
  return `${body}\n\n[Its other files, in ${here ?? folder}/, which read_skill gives by \`file\`: ${listed(files, MAX_LISTED)}]`;
}

/** What the model is told ahead of a message that starts with `/NAME`, if that names a skill. */
export function startedSkill(paths: Paths, skills: readonly Skill[], message: string): string | undefined {
  const called = calledSkill(skills, message);
  const body = called && skillText(paths, called.skill).replaceAll('$ARGUMENTS', () => called.words);
  return called && `The user's next message runs the skill ${called.skill.name}. Follow it.\n\n${body}`;
}

export function skillFile(paths: Paths, { name, folder }: Skill, file: string): Result<string> {
  if (!folder) return fail('missing', `The skill ${name} has no other files. Leave \`file\` out.`);
  const text = readProse(paths, folder, resolve(folder, file));
  if (text.ok) return ok(text.value);
  const why = text.kind === 'outside' ? "is outside the skill's folder" : text.message;
  return fail(text.kind, `\`${clip(file, 200)}\` of the skill ${name} was not read: it ${why}.`);
}
