/** What the model is given of one skill: its body with a list of its other files, or one of those files. */
import { resolve } from 'node:path';
import { fail, ok, type Result } from './core-result.ts';
import { clip, listed } from './core-text.ts';
import { fillArguments } from './prompt-arguments.ts';
import { importsOf } from './prompt-imports.ts';
import { readProse } from './prompt-prose.ts';
import { fitRules, MAX_RULES_BYTES } from './prompt-rules.ts';
import { calledSkill, type Skill } from './prompt-skills.ts';
import { within } from './sys-path.ts';
import { createPaths, type Paths } from './workspace-path.ts';
import { walkTree } from './workspace-walk.ts';

const MAX_LISTED = 50;

/** Other agents run !`command` or !{command}, and put its output in that place. */
const INLINE_COMMAND = /(?:^|\s)!(?:`[^`\n]+`|\{[^}\n]+\})|^```!/m;
const RUN_THEM = '[The commands marked with ! above have not been run. Run them yourself first, for their output.]';
const UNUSED_FIELDS = ['allowed-tools', 'disallowed-tools', 'tools', 'model', 'context', 'agent', 'hooks'];

export function skillText(paths: Paths, skill: Skill): string {
  const { folder } = skill;
  const filled = skill.body
    .replace(/\$\{CLAUDE_SKILL_DIR\}|\{baseDir\}/g, (whole) =>
      folder ? (within(paths.root, folder) ?? folder) || '.' : whole,
    )
    .replace(/\$\{CLAUDE_PROJECT_DIR\}/g, '.');
  const body = INLINE_COMMAND.test(filled) ? `${filled}\n\n${RUN_THEM}` : filled;
  if (!folder) return body;
  const own = createPaths(folder);
  const here = within(paths.root, folder);
  const isShown = (file: string): boolean => !own.hidden(file) && !(here && paths.hidden(`${here}/${file}`));
  const files = walkTree(folder).files.filter((file) => !/^skill\.md$/i.test(file) && isShown(file));
  if (files.length === 0) return body;
  return `${body}\n\n[Its other files, in ${here ?? folder}/, which read_skill gives by \`file\`${here ? '' : ', and a command runs by their full path'}: ${listed(files, MAX_LISTED)}]`;
}

/** What the model is told ahead of a message that starts with `/NAME`, if that names a skill. */
export function startedSkill(
  paths: Paths,
  skills: readonly Skill[],
  message: string,
  notices: string[],
): string | undefined {
  const called = calledSkill(skills, message);
  if (!called) return undefined;
  const { skill, words } = called;
  const unused = UNUSED_FIELDS.filter((field) => skill.fields[field]);
  if (unused.length > 0) notices.push(`Not used from ${skill.source}: ${unused.join(', ')}.`);
  const imports = importsOf(paths, skill.file, skill.body, paths.root, notices);
  const imported = fitRules(
    imports.map((section) => ({ ...section, yields: false })),
    MAX_RULES_BYTES,
    notices,
  );
  const body = fillArguments(skillText(paths, skill), words, skill.fields.arguments);
  return [`The user's next message runs the skill ${skill.name}. Follow it.`, body, imported]
    .filter(Boolean)
    .join('\n\n');
}

export function skillFile(paths: Paths, { name, folder }: Skill, file: string): Result<string> {
  if (!folder) return fail('missing', `The skill ${name} has no other files. Leave \`file\` out.`);
  const text = readProse(paths, folder, resolve(folder, file));
  if (text.ok) return ok(text.value);
  const why = text.kind === 'outside' ? "is outside the skill's folder" : text.message;
  return fail(text.kind, `\`${clip(file, 200)}\` of the skill ${name} was not read: it ${why}.`);
}
