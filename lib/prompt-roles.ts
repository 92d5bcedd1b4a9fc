/** The roles that a helper can take: the built-in ones, and those that the project and the user keep in files. */

import { basename, join } from 'node:path';
import { atHome } from './config-agents.ts';
import { isOn } from './core-env.ts';
import { parseFrontMatter } from './core-front-matter.ts';
import { fail, ok, type Result } from './core-result.ts';
import { integer } from './core-schema.ts';
import { formatBytes, oneLine } from './core-text.ts';
import { filesBelow, readSetupFile, type SetupPath, setupFolders, shownPath } from './prompt-prose.ts';
import type { Paths } from './workspace-path.ts';

export interface Role {
  description: string;
  prompt: string;
  /** The tools that it asks for, where `read` and `write` stand for every tool with that effect. */
  tools: string[];
  /** Those that it must not have. */
  barred?: string[];
  model?: string | undefined;
  /** It was written for another agent, whose names for models may mean nothing here. */
  foreign?: boolean;
  rounds?: number | undefined;
  /** Says which fields of its file have no effect. */
  notice?: string | undefined;
}

const FOLDER = '.acuvo/agents';
const EVERYWHERE = [FOLDER, '.claude/agents', '.cursor/agents', '.gemini/agents'];
const ENDING = /(?:\.agent)?\.md$/i;
const MAX_FILE_BYTES = 100_000;
const MAX_LISTED = 50;
const UNUSED_FIELDS = ['hooks', 'skills', 'mcpservers', 'mcp-servers', 'memory', 'isolation', 'handoffs'];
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
    multiedit: 'edit_file',
    notebookedit: 'edit_file',
    search: 'read',
    codebase: 'read',
    editfiles: 'write',
    execute: 'run_command',
    shell: 'run_command',
    runcommands: 'run_command',
    web: 'fetch_url',
    fetch: 'fetch_url',
    grep_search: 'search_text',
    list_directory: 'list_dir',
    replace: 'edit_file',
    run_shell_command: 'run_command',
    web_fetch: 'fetch_url',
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

/** `Bash(git log:*)` stays as it is, and so names no tool: all of `run_command` would be more than it asks for. */
function toolsNamed(list: string | undefined): string[] | undefined {
  const names = list?.toLowerCase().match(/(?:\([^)]*\)|[^\s,])+/g);
  // Copilot writes `set/tool`.
  return names?.map(
    (name) => SPELLINGS.get(name) ?? SPELLINGS.get(name.split('/')[0] ?? '') ?? name.replace(/^read\/.*/, 'read'),
  );
}

/** Other agents give a role every tool unless it names some. */
function defaultTools(fields: Record<string, string>, foreign: boolean): string[] {
  if (!foreign) return ['read'];
  return isOn(fields.readonly) || fields.permissionmode === 'plan' ? LOOK : [...LOOK, 'write', 'run_command'];
}

function readRole(paths: Paths, file: SetupPath, foreign: boolean): { name: string; role: Result<Role> } {
  const shown = shownPath(paths, file);
  const stem = basename(file.path).replace(ENDING, '').toLowerCase();
  const text = readSetupFile(paths, file);
  const { fields, body } = parseFrontMatter(text.ok ? text.value : '');
  const name = fields.name?.toLowerCase() || stem;
  const bad = (why: string): ReturnType<typeof readRole> => ({ name, role: fail('bad-role', `\`${shown}\` ${why}.`) });
  if (!text.ok) return bad(text.message);
  if (Buffer.byteLength(text.value) > MAX_FILE_BYTES) return bad(`is over ${formatBytes(MAX_FILE_BYTES)}`);
  if (/^---\s*\n[\w-]+:/.test(body)) return bad('has front matter that is never closed. End it with a line of ---');
  if (!body) return bad("has no prompt. Write the role's instructions below the front matter");
  const rounds = fields.rounds ? integer(1).read(fields.rounds) : integer(1).read(fields.maxturns);
  if (fields.rounds && !rounds)
    return bad(`has rounds: ${oneLine(fields.rounds, 40)}, which is not a whole number above zero`);
  const tools = (fields.tools !== '*' && toolsNamed(fields.tools)) || defaultTools(fields, foreign);
  const barred = toolsNamed(fields.disallowedtools?.replace(/\([^)]*\)/g, '')) ?? [];
  const model = fields.model === 'inherit' ? undefined : fields.model || undefined;
  const unused = UNUSED_FIELDS.filter((field) => fields[field]);
  const notice = unused.length > 0 ? `Not used from ${shown}: ${unused.join(', ')}.` : undefined;
  return {
    name,
    role: ok({ description: fields.description ?? '', prompt: body, tools, barred, model, foreign, rounds, notice }),
  };
}

/** Of two with one name, the nearer wins. One that is broken spoils only its own role. */
function rolesInFiles(paths: Paths): Map<string, Result<Role>> {
  const roles = new Map<string, Result<Role>>();
  const folders = setupFolders(paths, [...EVERYWHERE, '.github/agents'], [...EVERYWHERE, '.copilot/agents']);
  for (const { path: folder, boundary } of folders) {
    const foreign = !/acuvo[\\/]agents$/.test(folder) && folder !== atHome(paths.settings.env ?? {}, FOLDER);
    for (const file of filesBelow(folder).filter((name) => ENDING.test(name) && !/^readme\./i.test(basename(name)))) {
      const { name, role } = readRole(paths, { path: join(folder, file), boundary }, foreign);
      if (!roles.has(name)) roles.set(name, role);
    }
  }
  return roles;
}

/** A file takes the place of the built-in role of its name. */
function rolesOf(paths: Paths): Map<string, Result<Role>> {
  const builtIn = Object.entries(BUILT_IN).map(([name, role]): [string, Result<Role>] => [name, ok(role)]);
  return new Map([...builtIn, ...rolesInFiles(paths)]);
}

/** For the system prompt, so that the model knows of a role before anybody says "delegate". */
export function roleCatalogue(paths: Paths, maxChars: number): string {
  const roles = [...rolesInFiles(paths)].flatMap(([name, role]) => (role.ok ? [{ ...role.value, name }] : []));
  if (roles.length === 0) return '';
  const lines = roles.map(({ name, description }) => `- ${oneLine(name, 60)}: ${oneLine(description, 160)}`).join('\n');
  const list = lines.length <= maxChars ? lines : oneLine(roles.map(({ name }) => name).join(', '), maxChars);
  return `# Roles\nFor delegate, in the tool group team.\n${list}`;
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
