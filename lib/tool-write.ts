/** The tools that change files: edit_file, write_file, delete_file, move_file and apply_patch. Their work is in tool-change. */
import { isObject } from './core-json.ts';
import { boolean, optional, text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';
import type { Review } from './tool-code.ts';
import { pathField, type ToolContext } from './tool-context.ts';

export function writeTools(files: ToolContext, review?: Review): Tool[] {
  const context = { ...files, review };
  return [
    defineTool({
      name: 'edit_file',
      aliases: ['edit', 'str_replace'],
      description: 'Replace old_string, which must match in exactly one place unless replace_all.',
      effect: 'write',
      fields: {
        path: pathField(),
        old_string: text('old_str', 'old_text', 'old'),
        new_string: text('new_str', 'new_text', 'new'),
        replace_all: optional(boolean()),
      },
      title: ({ path }) => `edit ${path}`,
      async run({ path, old_string: oldText, new_string: newText, replace_all: replaceAll = false }) {
        const { editFile } = await import('./tool-change.ts');
        return editFile(context, path, { oldText, newText, replaceAll });
      },
    }),
    defineTool({
      name: 'write_file',
      aliases: ['write', 'create_file'],
      description: 'Create a file, with its folders, or replace all of one.',
      effect: 'write',
      fields: { path: pathField(), content: text('contents', 'text', 'file_text') },
      // A model may send the value of a JSON file in place of its text.
      adapt(given) {
        const structured =
          /\.(?:json|ipynb)$/.test(String(given.path)) && (isObject(given.content) || Array.isArray(given.content));
        return structured ? { ...given, content: `${JSON.stringify(given.content, null, 2)}\n` } : given;
      },
      title: ({ path }) => `write ${path}`,
      async run({ path, content }) {
        const { writeFile } = await import('./tool-change.ts');
        return writeFile(context, path, content);
      },
    }),
    defineTool({
      name: 'delete_file',
      aliases: ['remove_file'],
      description: 'Delete a file.',
      effect: 'write',
      fields: { path: pathField() },
      title: ({ path }) => `delete ${path}`,
      async run({ path }) {
        const { deleteFile } = await import('./tool-change.ts');
        return deleteFile(context, path);
      },
    }),
    defineTool({
      name: 'move_file',
      aliases: ['rename_file'],
      description: 'Move or rename a file.',
      effect: 'write',
      fields: { from: text('source', 'src', 'old_path', 'path'), to: text('destination', 'dest', 'new_path') },
      title: ({ from, to }) => `move ${from} → ${to}`,
      async run({ from, to }) {
        const { moveFile } = await import('./tool-change.ts');
        return moveFile(context, from, to);
      },
    }),
    defineTool({
      name: 'apply_patch',
      group: { name: 'patch', about: 'change several files in one step' },
      description:
        'Apply a patch, all or nothing:\n*** Begin Patch\n*** Update File: a.js\n@@ optional line above the change\n context\n-old\n+new\n*** Add File: b.js\n+line\n*** Delete File: c.js\n*** End Patch\n"*** Move to: d.js" may follow Update File.',
      effect: 'write',
      fields: { patch: text('input', 'diff') },
      title({ patch }) {
        const headings = [...patch.matchAll(/^\*\*\* \w+ File: *(.+)/gm)];
        return `patch ${headings.map((heading) => heading[1]).join(', ')}`;
      },
      async run({ patch }) {
        const { applyPatch } = await import('./tool-change.ts');
        return applyPatch(context, patch);
      },
    }),
  ];
}
