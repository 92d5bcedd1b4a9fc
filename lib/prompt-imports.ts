/** Follows the `@path` imports of a rules file or a command. A repository's cannot leave it, nor reach a secret. */

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { oneLine } from './core-text.ts';
import { isFolder, readSetupFile, type SetupPath, shownPath } from './prompt-prose.ts';
import { userHome } from './sys-folders.ts';
import { within } from './sys-path.ts';
import { onAnotherShare } from './sys-platform-paths.ts';
import type { Paths } from './workspace-path.ts';

/** A file's text, under the name that the model is given for it. */
export interface Section {
  name: string;
  text: string;
}

const MAX_HOPS = 5;
const MAX_IMPORTS = 100;
const FENCED = /^[ \t]*(?<fence>`{3,}|~{3,})[^\n]*\n[\s\S]*?(?:^[ \t]*\k<fence>[`~]*[ \t]*$|(?![\s\S]))/;
const CODE_SPAN = /(?<ticks>`{1,3})[^`\n]+\k<ticks>/;
/** It holds no second opening, so that one that is never closed is given up early. */
const COMMENT = /^ {0,3}<!--(?:(?!<!--)[\s\S]){0,20000}?-->[ \t]*\n?/;
const CODE_OR_COMMENT = new RegExp([FENCED, CODE_SPAN, COMMENT].map(({ source }) => source).join('|'), 'gm');
/** `@path`, or Gemini's `@{path}`. */
const IMPORT = /(?<=^|[\s(*_])@(?:\{([^}\n]{1,500})\}|((?:\\ |\S){1,500}))/g;
const CLOSING_PUNCTUATION = /[.,;:!?)*_'"]+$/;
/** Unlike `@param` or `@types/node`, this was surely meant as a file. */
const PLAINLY_A_PATH = /^(?:~|\.\.?)\/|\.(?:mdc?|txt)$/i;

/** Comments are for people. Those in code stay. */
export function withoutComments(text: string): string {
  return text.replace(CODE_OR_COMMENT, (found) => (found.trimStart().startsWith('<!--') ? '' : found)).trim();
}

function typedImports(text: string): string[] {
  const found = [...text.replace(CODE_OR_COMMENT, ' ').matchAll(IMPORT)];
  const typed = found.map(
    ([, braced, bare = '']) => braced ?? bare.replace(/#.*/, '').replace(CLOSING_PUNCTUATION, ''),
  );
  return [...new Set(typed.map((path) => path.replaceAll('\\ ', ' ')))].filter(Boolean);
}

/** What `text`, which is that of `file`, imports at any depth. A path starts at its file, or else at `fallback`. */
export function importsOf(paths: Paths, file: SetupPath, text: string, fallback: string, notices: string[]): Section[] {
  const { boundary } = file;
  const home = userHome(paths.settings.env ?? {});
  const sections: Section[] = [];
  const visited = new Set([file.path]);

  function locate(typed: string, from: string): string | undefined {
    const fromHome = typed.replace(/^~(?=\/)/, () => home);
    return [resolve(dirname(from), fromHome), resolve(fallback, fromHome)]
      .filter((path) => !onAnotherShare(paths.root, path))
      .find((path) => existsSync(path));
  }

  function follow(from: string, fromText: string, hops: number): void {
    for (const typed of typedImports(fromText)) {
      const leaveOut = (why: string): void => {
        const importer = shownPath(paths, { path: from, boundary });
        notices.push(`@${oneLine(typed)} in ${importer} was not read: it ${why}.`);
      };
      const path = locate(typed, from);
      if (!path && PLAINLY_A_PATH.test(typed)) leaveOut('does not exist');
      if (!path || visited.has(path) || isFolder(path)) continue;
      visited.add(path);
      if (boundary && within(boundary, path) === undefined) leaveOut('lies outside the project');
      else if (hops > MAX_HOPS || sections.length >= MAX_IMPORTS) leaveOut('comes after too many other imports');
      else {
        const read = readSetupFile(paths, { path, boundary });
        if (!read.ok) leaveOut(read.message);
        else take(path, read.value, hops);
      }
    }
  }

  function take(path: string, imported: string, hops: number): void {
    const isProse = /\.(?:mdc?|markdown|txt)$|\/[^./]+$/i.test(path);
    sections.push({ name: shownPath(paths, { path, boundary }), text: isProse ? withoutComments(imported) : imported });
    if (isProse) follow(path, imported, hops + 1);
  }

  follow(file.path, text, 1);
  return sections;
}
