/** The code tools, which ask a language server, and the check that follows an edit. */
import type { CommandPolicy } from './command-policy.ts';
import { fail, ok, type Result } from './core-result.ts';
import { described, integer, optional, text } from './core-schema.ts';
import { clip } from './core-text.ts';
import { defineTool, type Tool } from './core-tool.ts';
import type { ServedLanguage } from './eco-types-server.ts';
import type { Edit } from './lsp-errors.ts';
import { firstProgram, languagesOf } from './lsp-find.ts';
import type { Question } from './lsp-names.ts';
import type { ToolContext } from './tool-context.ts';
import { missingFile } from './tool-read.ts';

/** Lines to add to the result of a change that has been made. */
export type Review = (edits: readonly Edit[]) => Promise<string[]>;

export interface Code {
  context: ToolContext;
  policy: CommandPolicy;
  /** Those that the project has, and that have a server. */
  languages: ServedLanguage[];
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
    const { answer } = await import('./lsp-ask.ts');
    const result = await answer(language, policy, { kind, path, ...where }, context.signal);
    return result.ok ? ok({ ...result.value, text: clip(result.value.text, context.maxResultChars()) }) : result;
  }
  const file = text('path', 'file_path');
  const column = optional(described('A name on that line, or its column.', text('symbol', 'name', 'character')));
  const onLine = { file, line: integer(1), column };
  const table = [
    { name: 'find_definition', kind: 'definition', about: 'Where a name on this line is defined.', fields: onLine },
    { name: 'find_references', kind: 'references', about: 'Every use of a name on this line.', fields: onLine },
    { name: 'check_types', kind: 'errors', about: "A file's type and syntax errors.", fields: { file } },
    {
      name: 'list_symbols',
      kind: 'symbols',
      about: "A file's classes, functions and so on, with their lines.",
      fields: { file },
    },
  ] as const;
  return table.map(({ name, kind, about, fields }) =>
    defineTool<{ file: typeof file }>({
      name,
      description: about,
      fields,
      group: { name: 'code', about: 'definitions, references, type errors' },
      // A server runs the project's build scripts and plugins.
      effect: 'exec',
      onlyLooks: true,
      title: (args) => `${kind} ${'line' in args ? `at ${args.file}:${args.line}` : `in ${args.file}`}`,
      run: (args) => run(kind, args),
    }),
  );
}

/** `undefined` when the server is not running and an edit may not start it. */
async function typeErrors(
  { context, policy, attended }: Code,
  language: ServedLanguage,
  edits: readonly Edit[],
  waitMs: number,
): Promise<Result<string[]> | undefined> {
  const { serverFor } = await import('./lsp-server.ts');
  const server = serverFor(language, policy);
  const mayStart = !language.slowToStart && (!attended || (await policy.sandbox?.mode()) !== 'off');
  const isUsable = server.session ? server.session.ok : mayStart;
  if (!isUsable) return undefined;
  const { newErrors } = await import('./lsp-errors.ts');
  return newErrors(server, edits, waitMs, context.signal);
}

async function syntaxErrors(unchecked: readonly Edit[], all: readonly Edit[]): Promise<string[]> {
  const lines: string[] = [];
  for (const { path, before, after } of unchecked) {
    if (!after) continue;
    const { syntaxError } = await import('./lsp-syntax.ts');
    const old = before ?? all.find(({ movedTo }) => movedTo === path)?.before ?? null;
    const error = syntaxError(path, old, after);
    if (error) lines.push(error);
  }
  return lines;
}

const isSmallEnough = ({ before, after }: Edit): boolean =>
  Math.max(before?.length ?? 0, after?.length ?? 0) <= MAX_CHECKED_BYTES;

/** Asks the language servers about the edits, and checks the syntax of what no server answered for. */
export function reviewer(code: Code): Review {
  const setting = code.policy.env.ACUVO_EDIT_CHECK_MS ?? '';
  const waitMs = /^\d{1,9}$/.test(setting) ? Number(setting) : WAIT_MS;
  const languages = waitMs > 0 ? code.languages : [];
  return async (all) => {
    let unchecked = all;
    const lines: string[] = [];
    for (const language of languages) {
      const edits = unchecked.filter((edit) => language.sources.test(edit.path) && isSmallEnough(edit));
      const found = edits.length > 0 ? await typeErrors(code, language, edits, waitMs) : undefined;
      if (found?.ok) {
        unchecked = unchecked.filter((edit) => !edits.includes(edit));
        lines.push(...found.value);
      } else if (found) {
        lines.push(`No answer from the ${language.name} server, so types are unchecked: ${found.message}.`);
      }
    }
    return [...lines, ...(await syntaxErrors(unchecked, all))];
  };
}
