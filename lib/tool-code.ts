/** The code tools, which ask a language server, and the check that follows an edit. */
import type { CommandPolicy } from './command-policy.ts';
import { fail, ok } from './core-result.ts';
import { described, integer, optional, text } from './core-schema.ts';
import { clip } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';
import type { Question } from './lsp-ask.ts';
import type { Edit } from './lsp-errors.ts';
import { firstProgram, type Language, languagesOf } from './lsp-find.ts';
import type { ToolContext } from './tool-context.ts';
import { missingFile } from './tool-read.ts';

/** Lines to add to the result of a change that has been made. */
export type Review = (edits: readonly Edit[]) => Promise<string[]>;

export interface Code {
  context: ToolContext;
  policy: CommandPolicy;
  /** Those that the project has, and that have a server. */
  languages: Language[];
  /** A person is there, who may want a say in what runs. */
  attended: boolean;
}

const WAIT_MS = 1500;
const MAX_CHECKED_BYTES = 2_000_000;

export function codeOf(context: ToolContext, policy: CommandPolicy, mayRun: boolean, attended: boolean): Code {
  const present = mayRun && !policy.scratch ? languagesOf(policy) : [];
  return { context, policy, attended, languages: present.filter((language) => firstProgram(language, policy)) };
}

export function codeTools({ context, policy, languages }: Code): Tool[] {
  if (languages.length === 0) return [];
  async function run(kind: Question['kind'], { file, ...where }: { file: string } & Omit<Question, 'kind' | 'path'>) {
    const place = context.paths.resolve(file, 'read');
    if (!place.ok) return place;
    if (!context.workspace.state(place.value)) return missingFile(context, place.value);
    const { path } = place.value;
    const language = languages.find(({ sources }) => sources.test(path));
    const served = languages.map(({ name }) => name).join(', ');
    if (!language) return fail('no-server', `No server here reads \`${file}\`, only ${served}. Use search_text.`);
    const result = await (await import('./lsp-ask.ts')).answer(
      language,
      policy,
      { kind, path, ...where },
      context.signal,
    );
    return result.ok ? ok({ ...result.value, text: clip(result.value.text, context.maxResultChars()) }) : result;
  }
  const file = text('path', 'file_path');
  const column = optional(described('A name on that line, or its column.', text('symbol', 'name', 'character')));
  const table = [
    ['find_definition', 'definition', 'Where a name on this line is defined.', { file, line: integer(1), column }],
    ['find_references', 'references', 'Every use of a name on this line.', { file, line: integer(1), column }],
    ['check_types', 'errors', "A file's type and syntax errors.", { file }],
    ['list_symbols', 'symbols', "A file's classes, functions and so on, with their lines.", { file }],
  ] as const;
  return table.map(([name, kind, description, fields]) =>
    defineTool<{ file: typeof file }>({
      name,
      description,
      fields,
      group: { name: 'code', about: 'definitions, references, type errors' },
      // A server runs the project's build scripts and plugins.
      effect: 'exec',
      title: (args) => `${kind} ${'line' in args ? `at ${args.file}:${args.line}` : `in ${args.file}`}`,
      run: (args) => run(kind, args),
    }),
  );
}

export function reviewer({ context, policy, languages, attended }: Code): Review {
  const given = policy.env.ACUVO_EDIT_CHECK_MS ?? '';
  const waitMs = /^\d{1,9}$/.test(given) ? Number(given) : WAIT_MS;
  return async (all) => {
    let left = all.filter(
      ({ before, after }) => Math.max(before?.length ?? 0, after?.length ?? 0) <= MAX_CHECKED_BYTES,
    );
    const lines: string[] = [];
    for (const language of waitMs > 0 ? languages : []) {
      const edits = left.filter(({ path }) => language.sources.test(path));
      if (edits.length === 0) continue;
      const server = (await import('./lsp-server.ts')).serverFor(language, policy);
      // rust-analyzer starts by building the dependencies' macros, which is too much for an edit to set off.
      const starts = language.name !== 'Rust' && (!attended || (await policy.sandbox?.mode()) !== 'off');
      if (!(server.session?.ok ?? starts)) continue;
      const found = await (await import('./lsp-errors.ts')).newErrors(server, edits, waitMs, context.signal);
      if (found.ok) left = left.filter((edit) => !edits.includes(edit));
      lines.push(
        ...(found.ok
          ? found.value
          : [`No answer from the ${language.name} server, so types are unchecked: ${found.message}.`]),
      );
    }
    for (const { path, before, after } of left) {
      if (!after || !/\.(?:json|[cm]?js)$/.test(path)) continue;
      const old = before ?? all.find(({ movedTo }) => movedTo === path)?.before ?? null;
      lines.push((await import('./lsp-syntax.ts')).syntaxError(path, old, after) ?? '');
    }
    return lines.filter(Boolean);
  };
}
