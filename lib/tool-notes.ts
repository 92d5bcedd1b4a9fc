/** read_skill, remember and forget. What they do is loaded on first use. */

import type { Person } from './core-person.ts';
import { integer, optional, text } from './core-schema.ts';
import type { Secret } from './core-secret.ts';
import { defineTool, type Tool, type ToolGroup } from './core-tool.ts';
import type { Skill } from './prompt-skills.ts';
import type { ToolContext } from './tool-context.ts';

export interface NotesContext extends Pick<ToolContext, 'paths' | 'maxResultChars'> {
  skills: readonly Skill[];
  /** Values that must never be stored in a fact. */
  secrets: readonly Secret[];
  /** Whoever must approve each change, if anyone. */
  approver(): Person | undefined;
}

const ANY_TASK = /^/;
/** "Don't forget to…" is not about the memory. */
const ABOUT_MEMORY = /\bremember\b|(?<!n[o'’]t )\bforget\b/i;

export function notesTools(context: NotesContext): Tool[] {
  const hasSkills = context.skills.length > 0;
  const group: ToolGroup = {
    name: 'notes',
    about: hasSkills ? 'skills, memory' : 'remember facts',
    wanted: hasSkills ? ANY_TASK : ABOUT_MEMORY,
  };
  const readSkillTool = defineTool({
    name: 'read_skill',
    group,
    description: 'Load a skill, or one of its other files.',
    effect: 'read',
    capability: 'skills',
    fields: { name: text('skill'), file: optional(text('path')), offset: optional(integer(0)) },
    title: ({ name, file }) => `read skill ${name}${file ? ` ${file}` : ''}`,
    async run(args) {
      const { readSkill } = await import('./tool-notes-use.ts');
      return readSkill(context, args);
    },
  });
  const rememberTool = defineTool({
    name: 'remember',
    group,
    description: 'Keep a short, lasting fact about this project for later sessions. The same name replaces it.',
    effect: 'write',
    capability: 'memory',
    fields: { name: text(), fact: text(), why: text('reason') },
    title: ({ name }) => `remember ${name}`,
    async run(args) {
      const { remember } = await import('./tool-notes-use.ts');
      return remember(context, args);
    },
  });
  const forgetTool = defineTool({
    name: 'forget',
    group,
    description: 'Drop a remembered fact.',
    effect: 'write',
    capability: 'memory',
    fields: { name: text() },
    title: ({ name }) => `forget ${name}`,
    async run({ name }) {
      const { forget } = await import('./tool-notes-use.ts');
      return forget(context, name);
    },
  });
  return [...(hasSkills ? [readSkillTool] : []), rememberTool, forgetTool];
}
