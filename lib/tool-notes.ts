/** read_skill, remember and forget. What they do is loaded on first use. */
import type { Person } from './core-person.ts';
import { integer, optional, text } from './core-schema.ts';
import { defineTool, type Tool, type ToolGroup } from './core-tool.ts';
import type { Skill } from './prompt-skills.ts';
import type { ToolContext } from './tool-context.ts';

export interface Notebook extends Pick<ToolContext, 'paths' | 'room'> {
  skills: readonly Skill[];
  secrets: readonly string[];
  /** Whoever must approve each change, if anyone. */
  approver(): Person | undefined;
}

const use = () => import('./tool-notes-use.ts');

export function notesTools(book: Notebook): Tool[] {
  const skilled = book.skills.length > 0;
  const group: ToolGroup = {
    name: 'notes',
    about: skilled ? 'skills, memory' : 'remember facts',
    wanted: skilled ? /^/ : /\bremember\b|(?<!n[o'’]t )\bforget\b/i,
  };
  const readSkill = defineTool({
    name: 'read_skill',
    group,
    description: 'Load a skill, or one of its other files.',
    effect: 'read',
    fields: { name: text('skill'), file: optional(text('path')), offset: optional(integer(0)) },
    title: ({ name, file }) => `read skill ${name}${file ? ` ${file}` : ''}`,
    run: async (args) => (await use()).readSkill(book, args),
  });
  const remember = defineTool({
    name: 'remember',
    group,
    description: 'Keep a short, lasting fact about this project for later sessions. The same name replaces it.',
    effect: 'write',
    fields: { name: text(), fact: text(), why: text('reason') },
    title: ({ name }) => `remember ${name}`,
    run: async (args) => (await use()).remember(book, args),
  });
  const forget = defineTool({
    name: 'forget',
    group,
    description: 'Drop a remembered fact.',
    effect: 'write',
    fields: { name: text() },
    title: ({ name }) => `forget ${name}`,
    run: async ({ name }) => (await use()).forget(book, name),
  });
  return [...(skilled ? [readSkill] : []), remember, forget];
}
