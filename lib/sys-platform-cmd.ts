/**
 * Reads a line as cmd.exe would, and writes it as the `sh` text that does the same, so that one validator judges both.
 * It takes only plain commands, and refuses whatever the two shells could split differently.
 */
import { fail, ok, type Result } from './core-result.ts';

type Translated = Result<string, 'syntax'>;

/** A joint, a redirection with its target, a word, or a character that fits none of them. */
const TOKEN =
  /(&&|\|\||[&|])|((?:(?<!\S)[12])?>&[12](?![^\s&|]))|((?:(?<!\S)[12])?>>?|<) *([^ \t&|<>]*)|((?:"[^"]*"|[^ \t"&|<>])+)|(\S)/g;

/** In cmd.exe quotes do not keep all of these from acting, or `sh` gives them a meaning that cmd.exe lacks. */
const REFUSED_ANYWHERE = [
  /[^\t -~\u00a1-\uffff]/, // line breaks and other control characters
  /%\w*/,
  /`|\$[\w{(@*#?$!-]\w*/,
  /\\"|(?<=\S)""|""(?=\S)/, // the program would count the quotes in another way than the shell
];
const REFUSED_UNQUOTED = /[\^();]|^[#~]/;
/** Single quotes are plain characters to cmd.exe, which matters little around one simple word. */
const HARMLESS_SINGLE_QUOTES = /^[^']*(?:'[^'"\\]*'[^']*)*$/;

/** cmd.exe does these itself, whatever program of that name is installed. */
const BUILT_INS = new Set(
  `assoc break call cd chdir cls color copy date del dir dpath echo endlocal erase exit for ftype goto if keys md mkdir
  mklink move path pause popd prompt pushd rd rem ren rename rmdir set setlocal shift start time title type ver verify
  vol`.split(/\s+/),
);
const PROGRAM = /^(?:(?:\.\\)?node_modules\\\.bin\\)?\w[\w.-]*$/i;
/** What scripts for `sh` rely on, and Windows lacks or has with another meaning. */
const UNIX_WORDS = new Set(
  `true false export then fi test printf sleep pwd ls cat head tail wc grep diff cmp sort uniq cut tr rm cp mv touch chmod
  tee`.split(/\s+/),
);
const PLAIN_TARGET = /^[\w.\\/-]+$/;

const differs = (text: string): Translated =>
  fail('syntax', `${JSON.stringify(text)} cannot be checked for cmd.exe, which would run this`);

/** Wildcards stay bare. cmd.exe leaves them to the program, which may well expand them. */
function shWord(word: string): string {
  return word.replace(/"[^"]*"|\\/g, (piece) => piece.replaceAll('\\', '\\\\'));
}

/** `set NAME=value` takes all the rest of the command as the value. */
function assignment(args: readonly string[]): Translated {
  const [, name, value = ''] = /^"?(\w+)=([^"']*)"?$/.exec(args.join(' ')) ?? [];
  return name ? ok(`export ${name}='${value}'`) : differs(['set', ...args].join(' '));
}

function shCommand([typed = '', ...args]: readonly string[]): Translated {
  const name = typed.toLowerCase();
  if (name === 'set') return assignment(args);
  const isKnownBuiltIn = name === 'echo' || name === 'exit' || (name === 'cd' && args.length === 1);
  const isOwnProgram = PROGRAM.test(name) && !BUILT_INS.has(name.split('.')[0] ?? '') && !UNIX_WORDS.has(name);
  if (!isKnownBuiltIn && !isOwnProgram) return differs(typed);
  return ok([name.replaceAll('\\', '/'), ...args.map(shWord)].join(' '));
}

function wordRefusal(word: string): string | undefined {
  const unquoted = word.replace(/"[^"]*"/g, '"');
  return REFUSED_UNQUOTED.exec(unquoted)?.[0] ?? (HARMLESS_SINGLE_QUOTES.test(unquoted) ? undefined : "'");
}

export function cmdAsSh(line: string): Translated {
  const refused = REFUSED_ANYWHERE.map((pattern) => pattern.exec(line)?.[0]).find(Boolean);
  if (refused) return differs(refused);
  const commands = [{ words: [] as string[], redirects: [] as string[], joint: '' }];
  for (const [whole, joint, merge, operator, target = '', word] of line.matchAll(TOKEN)) {
    const command = commands.at(-1) as (typeof commands)[number];
    const refusal = word && wordRefusal(word);
    if (refusal) return differs(refusal);
    if (joint) {
      command.joint = joint === '&' ? ';' : joint;
      commands.push({ words: [], redirects: [], joint: '' });
    } else if (word) command.words.push(word);
    else if (merge) command.redirects.push(merge);
    else if (!operator || !PLAIN_TARGET.test(target)) return differs(whole);
    else command.redirects.push(operator + (/^nul$/i.test(target) ? '/dev/null' : target.replaceAll('\\', '/')));
  }
  const pieces: string[] = [];
  for (const { words, redirects, joint } of commands) {
    const command = shCommand(words);
    if (!command.ok) return line.trim() === '' ? ok('') : command;
    pieces.push(command.value, ...redirects, joint);
  }
  return ok(pieces.filter(Boolean).join(' '));
}

/**
 * The first of these that could become a command when a package manager adds it to a script. npm escapes them for the
 * script's first program, and not for the last, which gets them.
 */
export function unsafeToForward(args: readonly string[]): string | undefined {
  return args.find((arg) => /["%^&|<>\r\n]/.test(arg));
}
