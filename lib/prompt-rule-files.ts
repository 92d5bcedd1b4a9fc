/** The one table of where agents keep rules, and what each file says about when it applies. */
import { basename, dirname, join } from 'node:path';
import { atHome, CLAUDE_MANAGED_FOLDER } from './config-agents.ts';
import { isOn } from './core-env.ts';
import { parseFrontMatter } from './core-front-matter.ts';
import { withoutComments } from './prompt-imports.ts';
import { filesBelow, readSetupFile, type SetupPath, shownPath } from './prompt-prose.ts';
import { textOf } from './sys-file.ts';
import { foldersUpToRepository } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { isPresent, type Paths, realHome } from './workspace-path.ts';

/** Always, when it is asked for, or once a file that matches one of the globs is touched. */
type When = 'always' | 'asked' | string[];
type Fields = Record<string, string>;

export interface Rule extends SetupPath {
  name: string;
  text: string;
  description: string;
  when: When;
  /** Where its globs start. */
  folder: string;
  /** It is one of many, or often a copy of the main rules. When room is short it is only named, and cuts no other. */
  yields: boolean;
}

interface Place {
  path: string;
  /** Makes `path` a folder, and picks its files. */
  files?: RegExp;
  /** Reads a file's front matter. Without it the whole file is the rule, and always applies. */
  when?(fields: Fields): When;
  replacedBy?: string;
  yields?: true;
}

/** A comma that is not between braces. */
const GLOB_SEPARATOR = /,(?![^{}]*\})/;
const EVERY_FILE = /^\*\*(?:\/\*)?$|^\*$/;

function whenMatching(list: string | undefined, otherwise: When): When {
  const globs = (list ?? '')
    .split(GLOB_SEPARATOR)
    .map((glob) => glob.replace(/^[\s"']+|[\s"']+$/g, '').replace(/["']?,\s*["']?/g, ','))
    .filter(Boolean);
  if (globs.some((glob) => EVERY_FILE.test(glob))) return 'always';
  return globs.length > 0 ? globs : otherwise;
}

const CLAUDE_RULES: Place = {
  path: '.claude/rules',
  files: /\.md$/i,
  when: (fields) => whenMatching(fields.paths ?? fields.globs, 'always'),
};
const COPILOT_RULES: Place = {
  path: '.github/instructions',
  files: /\.instructions\.md$/i,
  when: (fields) =>
    /(?:coding|cloud)-agent/.test(fields.excludeagent ?? '') ? 'asked' : whenMatching(fields.applyto, 'asked'),
  yields: true,
};
const CLAUDE_FILES: Place[] = [{ path: 'CLAUDE.md' }, { path: 'CLAUDE.local.md' }];
const IN_PROJECT: Place[] = [
  { path: 'AGENTS.md', replacedBy: 'AGENTS.override.md' },
  { path: '.claude/CLAUDE.md' },
  { ...CLAUDE_RULES, yields: true },
  ...CLAUDE_FILES,
  { path: 'GEMINI.md', yields: true },
  { path: '.github/copilot-instructions.md', yields: true },
  COPILOT_RULES,
  { path: '.cursorrules', yields: true },
  {
    path: '.cursor/rules',
    files: /\.mdc?$/i,
    when: (fields) => (isOn(fields.alwaysapply) ? 'always' : whenMatching(fields.globs, 'asked')),
    yields: true,
  },
  { path: 'ACUVO.md' },
];
const AT_HOME: Place[] = [
  { path: '.agents/AGENTS.md' },
  { path: '.config/agents/AGENTS.md' },
  { path: '.codex/AGENTS.md', replacedBy: '.codex/AGENTS.override.md' },
  { path: '.claude/CLAUDE.md' },
  CLAUDE_RULES,
  { path: '.gemini/GEMINI.md' },
  { path: '.copilot/copilot-instructions.md' },
  { ...COPILOT_RULES, path: '.copilot/instructions' },
  { path: '.acuvo/AGENTS.md' },
  { path: '.acuvo/ACUVO.md' },
];

/** Where rules are looked for, and what holds for all that are found there. */
interface Site extends Pick<Rule, 'folder' | 'boundary'> {
  locate(path: string): string;
}

function filesAt({ path, files, replacedBy }: Place, { locate }: Site): string[] {
  if (replacedBy && textOf(locate(replacedBy)).trim()) return [locate(replacedBy)];
  const located = locate(path);
  if (!isPresent(located)) return [];
  if (!files) return [located];
  return filesBelow(located).flatMap((file) => (files.test(file) ? [join(located, file)] : []));
}

function readRules(paths: Paths, places: readonly Place[], site: Site, notices: string[]): Rule[] {
  const { folder, boundary } = site;
  return places.flatMap((place) =>
    filesAt(place, site).flatMap((path): Rule[] => {
      const name = shownPath(paths, { path, boundary });
      const read = readSetupFile(paths, { path, boundary });
      if (!read.ok) {
        notices.push(`${name} was not read: it ${read.message}.`);
        return [];
      }
      const { fields, body } = place.when ? parseFrontMatter(read.value) : { fields: {} as Fields, body: read.value };
      const when = place.when?.(fields) ?? 'always';
      const about = { description: fields.description ?? '', yields: place.yields ?? false };
      return [{ path, boundary, name, folder, when, text: withoutComments(body), ...about }];
    }),
  );
}

const siteIn = (folder: string, boundary: string | undefined): Site => ({
  folder,
  boundary,
  locate: (path) => join(folder, path),
});

/** The rules that one folder of the project keeps. */
export function rulesIn(paths: Paths, folder: string, notices: string[]): Rule[] {
  return readRules(paths, IN_PROJECT, siteIn(folder, foldersUpToRepository(paths.root).at(-1)), notices);
}

/** Claude Code also reads above the repository. Outside the home folder, anybody may have put a file there. */
function rulesAbove(paths: Paths, repository: string, home: string, notices: string[]): Rule[] {
  const rules: Rule[] = [];
  for (let below = repository; basename(below) !== ''; below = dirname(below)) {
    const folder = dirname(below);
    const site = siteIn(folder, folder === home ? undefined : folder);
    if (within(home, folder) !== undefined) rules.unshift(...readRules(paths, CLAUDE_FILES, site, notices));
    else {
      for (const file of CLAUDE_FILES.flatMap((place) => filesAt(place, site)))
        notices.push(`${file} was not read: it lies outside the repository and your home folder.`);
    }
  }
  return rules;
}

/** From the widest to the nearest: the user's own, then those from the repository's root down to the workspace. */
export function standingRules(paths: Paths, notices: string[]): Rule[] {
  const { env } = paths.settings;
  const folders = foldersUpToRepository(paths.root).reverse();
  const repository = folders[0] ?? paths.root;
  const inProject = folders.flatMap((folder) => rulesIn(paths, folder, notices));
  if (!env) return inProject;
  const ownSite: Site = { folder: repository, boundary: undefined, locate: (path) => atHome(env, path) };
  return [
    ...readRules(paths, CLAUDE_FILES, siteIn(CLAUDE_MANAGED_FOLDER, undefined), notices),
    ...readRules(paths, AT_HOME, ownSite, notices),
    ...rulesAbove(paths, repository, realHome(env), notices),
    ...inProject,
  ];
}
