/** Finds the commands that people have saved for their agents. Each is a skill that only a person starts. */
import { join } from 'node:path';
import { parseFrontMatter } from './core-front-matter.ts';
import { parseJson } from './core-json.ts';
import { oneLine } from './core-text.ts';
import { filesBelow, readSetupFile, setupFolders, shownPath } from './prompt-prose.ts';
import type { Skill } from './prompt-skills.ts';
import type { Paths } from './workspace-path.ts';

const EVERYWHERE = ['.acuvo/commands', '.claude/commands', '.cursor/commands', '.gemini/commands'];
const ENDING = /(?:\.prompt)?\.md$|\.toml$/i;
const README = /(?:^|\/)readme\.md$/i;
/** A key and one of TOML's four kinds of string. */
const TOML_ENTRY =
  /^[^\S\n]*(\w+)[^\S\n]*=[^\S\n]*(?:'''\n?(.*?)'''|'([^'\n]*)'|"""\n?((?:\\.|[^\\])*?)"""(?!")|"((?:\\.|[^"\\\n])*)")/gms;
const TOML_ESCAPE = /\\(?:[ \t]*\n\s*|u[\dA-Fa-f]{4}|.)/g;

function unescaped(text: string): string {
  return text.replace(TOML_ESCAPE, (code) => (code.includes('\n') ? '' : String(parseJson(`"${code}"`) ?? code)));
}

/** Gemini's commands are TOML files with a `prompt` and a `description`. */
function parseToml(text: string): ReturnType<typeof parseFrontMatter> {
  const fields: Record<string, string> = {};
  for (const [, key = '', longLiteral, literal, long, short = ''] of text.matchAll(TOML_ENTRY))
    fields[key] = longLiteral ?? literal ?? unescaped(long ?? short);
  return { fields, body: fields.prompt?.trim() ?? '' };
}

/** The nearest first. `git/commit.md` is named `git:commit`. */
export function findCommands(paths: Paths, notices: string[]): Skill[] {
  const folders = setupFolders(paths, [...EVERYWHERE, '.github/prompts'], [...EVERYWHERE, '.codex/prompts']);
  return folders.flatMap(({ path: folder, boundary }) =>
    filesBelow(folder).flatMap((name): Skill[] => {
      if (!ENDING.test(name) || README.test(name)) return [];
      const file = { path: join(folder, name), boundary };
      const source = shownPath(paths, file);
      const text = readSetupFile(paths, file);
      const parse = /\.toml$/i.test(name) ? parseToml : parseFrontMatter;
      const { fields, body } = parse(text.ok ? text.value : '');
      if (!body) {
        notices.push(`The command ${source} was left out: it ${text.ok ? 'has no prompt' : text.message}.`);
        return [];
      }
      const description = fields.description || oneLine(body.split('\n')[0]?.replace(/^#+/, '') ?? '');
      const command = { name: name.replace(ENDING, '').replaceAll('/', ':'), description, body, fields };
      return [{ ...command, file, source, folder: undefined, manual: true }];
    }),
  );
}
