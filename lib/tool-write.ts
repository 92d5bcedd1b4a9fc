/** The tools that change files: edit_file, write_file, delete_file, move_file and apply_patch. Their work is in tool-change. */
import { isObject } from './core-json.ts';
import { boolean, optional, text } from './core-schema.ts';
import { defineTool, type Tool } from './core-tool.ts';
import type { Review } from './tool-code.ts';
import { pathField, type ToolContext } from './tool-context.ts';

const change = () => import('./tool-change.ts');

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
      run: async (args) =>
        (await change()).editFile(context, args.path, args.old_string, args.new_string, args.replace_all ?? false),
    }),
    defineTool({
      name: 'write_file',
      aliases: ['write', 'create_file'],
      description: 'Create a file, with its folders, or replace all of one.',
      effect: 'write',
      fields: { path: pathField(), content: text('contents', 'text', 'file_text') },
      adapt(given) {
        const structured =
          /\.json$/.test(String(given.path)) && (isObject(given.content) || Array.isArray(given.content));
        return structured ? { ...given, content: `${JSON.stringify(given.content, null, 2)}\n` } : given;
      },
      title: ({ path }) => `write ${path}`,
      run: async ({ path, content }) => (await change()).writeFile(context, path, content),
    }),
    defineTool({
      name: 'delete_file',
      aliases: ['remove_file'],
      description: 'Delete a file.',
      effect: 'write',
      fields: { path: pathField() },
      title: ({ path }) => `delete ${path}`,
      run: async ({ path }) => (await change()).deleteFile(context, path),
    }),
    defineTool({
      name: 'move_file',
      aliases: ['rename_file'],
      description: 'Move or rename a file.',
      effect: 'write',
      fields: { from: text('source', 'src', 'old_path', 'path'), to: text('destination', 'dest', 'new_path') },
      title: ({ from, to }) => `move ${from} → ${to}`,
      run: async ({ from, to }) => (await change()).moveFile(context, from, to),
    }),
    defineTool({
      name: 'apply_patch',
      group: { name: 'patch', about: 'change several files in one step' },
      description:
        'Apply a patch, all or nothing:\n*** Begin Patch\n*** Update File: a.js\n@@ optional line above the change\n context\n-old\n+new\n*** Add File: b.js\n+line\n*** Delete File: c.js\n*** End Patch\n"*** Move to: d.js" may follow Update File.',
      effect: 'write',
      fields: { patch: text('input', 'diff') },
      title: ({ patch }) =>
        `patch ${[...patch.matchAll(/^\*\*\* \w+ File: *(.+)/gm)].map((match) => match[1]).join(', ')}`,
      run: async ({ patch }) => (await change()).applyPatch(context, patch),
    }),
  ];
}
