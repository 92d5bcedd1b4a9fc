/** The roles that a helper can take: the built-in ones, and the project's own in `.acuvo/agents/*.md`. */
import { join } from 'node:path';
import { parseFrontMatter } from './core-front-matter.ts';
import { fail, ok, type Result } from './core-result.ts';
import { integer } from './core-schema.ts';
import { compareText, oneLine } from './core-text.ts';
import { namesIn, readUtf8 } from './sys-file.ts';
import type { Paths } from './workspace-path.ts';

export interface Role {
  description: string;
  prompt: string;
  /** The tools that it asks for, where `read` and `write` stand for every tool with that effect. */
  tools: string[];
  model?: string | undefined;
  rounds?: number | undefined;
}

const FOLDER = '.acuvo/agents';
const MAX_FILE_BYTES = 100_000;
const MAX_LISTED = 50;
export const LOOK = ['read', 'git_status', 'git_diff', 'git_log'];
/** As role files that were written for other agents spell them. */
const SPELLINGS = new Map(
  Object.entries({
    grep: 'search_text',
    glob: 'find_files',
    ls: 'list_dir',
    edit: 'edit_file',
    bash: 'run_command',
    webfetch: 'fetch_url',
  }),
);

const READER: Role = { description: '', prompt: 'Find what is asked for by reading the project.', tools: ['read'] };
const BUILT_IN: Record<string, Role> = {
  reviewer: {
    description: 'reads code or a diff and reports faults',
    prompt:
      'Review the code for faults: wrong results, broken callers, missed requirements. Give the worst first, and leave out matters of taste.',
    tools: LOOK,
  },
  tester: {
    description: 'runs tests and explains what fails; edits nothing',
    prompt: 'Run the tests that bear on the task. Report each command, its result, and the cause of each failure.',
    tools: [...LOOK, 'run_command'],
  },
  implementer: {
    description: 'edits files and runs commands',
    prompt:
      'Make the smallest sound change that does the task, and check it if you can. Never change tests or given data to get a pass.',
    tools: [...LOOK, 'write', 'run_command'],
  },
};

function readRole(paths: Paths, file: string): { name: string; role: Result<Role> } {
  const shown = `${FOLDER}/${file}`;
  const stem = file.slice(0, -'.md'.length).toLowerCase();
  const place = paths.resolve(shown, 'read');
  if (!place.ok) return { name: stem, role: place };
  const text = readUtf8(place.value.absolute, MAX_FILE_BYTES);
  const { fields, body } = parseFrontMatter(text.ok ? text.value : '');
  const name = fields.name?.toLowerCase() || stem;
  const bad = (why: string): ReturnType<typeof readRole> => ({ name, role: fail('bad-role', `\`${shown}\` ${why}.`) });
  if (!text.ok) return bad(text.message);
  if (/^---\s*\n[\w-]+:/.test(body)) return bad('has front matter that is never closed. End it with a line of ---');
  if (!body) return bad("has no prompt. Write the role's instructions below the front matter");
  const rounds = fields.rounds ? integer(1).read(fields.rounds) : undefined;
  if (fields.rounds && !rounds)
    return bad(`has rounds: ${oneLine(fields.rounds, 40)}, which is not a whole number above zero`);
  const tools = (fields.tools?.toLowerCase().match(/[^\s,]+/g) ?? ['read']).map((tool) => SPELLINGS.get(tool) ?? tool);
  const model = fields.model === 'inherit' ? undefined : fields.model || undefined;
  return { name, role: ok({ description: fields.description ?? '', prompt: body, tools, model, rounds }) };
}

/** A file takes the place of the built-in role of its name. One that is broken spoils only its own role. */
function rolesOf(paths: Paths): Map<string, Result<Role>> {
  const files = namesIn(join(paths.root, FOLDER)).filter((file) => /^[^.].*\.md$/i.test(file));
  const roles = new Map<string, Result<Role>>();
  for (const [name, role] of Object.entries(BUILT_IN)) roles.set(name, ok(role));
  for (const file of files.sort(compareText)) {
    const { name, role } = readRole(paths, file);
    roles.set(name, role);
  }
  return roles;
}

export function describeRoles(paths: Paths): string {
  const roles = [...rolesOf(paths)];
  const lines = roles
    .slice(0, MAX_LISTED)
    .map(
      ([name, role]) =>
        `- ${oneLine(name, 60)}: ${oneLine(role.ok ? role.value.description : `unusable: ${role.message}`, 240)}`,
    );
  const more = roles.length > MAX_LISTED ? [`and ${roles.length - MAX_LISTED} more in ${FOLDER}/`] : [];
  return ['The roles are:', ...lines, ...more].join('\n');
}

export function findRole(paths: Paths, name: string | undefined): Result<Role> {
  if (!name?.trim()) return ok(READER);
  return (
    rolesOf(paths).get(name.trim().toLowerCase()) ??
    fail('unknown-role', `There is no role \`${oneLine(name, 60)}\`. ${describeRoles(paths)}`)
  );
}
