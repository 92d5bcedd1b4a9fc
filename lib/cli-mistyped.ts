/** Tells a subcommand that was mistyped or misused from a task that was typed without quotes. */
import { type CommandName, commandRow, SUBCOMMANDS } from './config-commands.ts';
import { editDistance, oneLine } from './core-text.ts';

export const AS_A_TASK = 'To give that as a task, put -- before it.';

/** Flags that people type without their dashes. */
const FLAGS_TYPED_AS_WORDS = 'doctor sessions help version continue resume replay login logout whoami'.split(' ');
/** What other programs call a subcommand. */
const SYNONYMS = new Map<string, CommandName>([
  ['undo', 'rewind'],
  ['rollback', 'rewind'],
  ['checkpoints', 'rewind'],
]);
/** Words that are one slip from a subcommand, and with which a task may well begin. */
const ORDINARY_WORDS = 'send speed map mvp cmp rust engine lease broad states stats remind undo rollback'.split(' ');
/** Words that people give to a command, whether or not it takes them. */
const ARGUMENT_WORDS = 'last latest all list ls show main master head today week month folder repo'.split(' ');
const ARTICLES = ['the', 'a', 'an', 'my', 'our'];
const LONGEST_MISTYPED_WORD = 16;
/** In a name of this length or more, two letters may be wrong. */
const LONG_NAME = 10;
/** How long the last part of a run's id is. It may hold no digit. */
const ID_SUFFIX_LENGTH = 4;

const sortedLetters = (word: string): string => [...word].sort().join('');
const isPlainWord = (word: string): boolean => /^\p{L}[\p{L}' -]*[,.?!:]?$/u.test(word);
const isIdOrNumber = (word: string): boolean => /^(?:\d[\da-z-]*|(?=.*\d)[\da-z]{4})$/.test(word);
const isArgument = (word: string): boolean => ARGUMENT_WORDS.includes(word.toLowerCase()) || isIdOrNumber(word);

/** True of the name itself too. */
function isSlipFor(name: string, typed: string): boolean {
  if (typed.length > LONGEST_MISTYPED_WORD) return false;
  const word = typed.toLowerCase();
  const distance = editDistance(name, word);
  if (distance <= 2 && sortedLetters(name) === sortedLetters(word)) return true;
  const isRecognisable = name[0] === word[0] || name.slice(1) === word;
  return isRecognisable && distance <= (name.length >= LONG_NAME ? 2 : 1);
}

/** The subcommand's own word, such as `add` or `last`, that this one stands for. */
function actionMeant(name: CommandName, word = ''): string | undefined {
  return commandRow(name).next?.find((action) => isSlipFor(action, word));
}

/** Whether the words after a subcommand's name go on as a sentence does, and not as its arguments would. */
export function readsAsSentence(name: CommandName, rest: readonly string[]): boolean {
  const [first = '', ...others] = rest;
  if (others.length === 0 || commandRow(name).next?.includes(first)) return false;
  if (ARTICLES.includes(first)) return true;
  if (others.length === 1 && (rest.some(isArgument) || actionMeant(name, first))) return false;
  if (!commandRow(name).takesPaths) return rest.some(isPlainWord);
  const mayBeId = isIdOrNumber(first) || first.length === ID_SUFFIX_LENGTH;
  if (mayBeId) return others.some((word) => ARTICLES.includes(word));
  return rest.filter(isPlainWord).length > 1;
}

function flagMeant([first = '', ...rest]: readonly string[]): string | undefined {
  const [second = ''] = rest;
  if (rest.length === 0) {
    const flag = FLAGS_TYPED_AS_WORDS.find((name) => isSlipFor(name, first));
    return flag && `--${flag}`;
  }
  if (rest.length > 1) return undefined;
  if ((first === 'resume' || first === 'replay') && isIdOrNumber(second)) return `--${first} ${second}`;
  return first === 'resume' && second === 'last' ? '--continue' : undefined;
}

/** The nearest command line that the subcommand takes. */
function corrected(name: CommandName, rest: readonly string[]): string {
  const [first = '', ...others] = rest;
  const { maxWords = 0, takesPaths } = commandRow(name);
  if (name === 'spend' && /^\d/.test(rest.at(-1) ?? '')) return `spend --since ${rest.at(-1)}`;
  const words = rest.length > 0 ? [actionMeant(name, first) ?? first, ...others] : [];
  return [name, ...(takesPaths ? words : words.slice(0, maxWords))].join(' ');
}

/** Nothing, or an id or the subcommand's own word with only the likes of paths after it. */
function areOnlyArguments(name: CommandName, [first, ...others]: readonly string[]): boolean {
  if (first === undefined) return true;
  return (isIdOrNumber(first) || actionMeant(name, first) === first) && !others.some(isPlainWord);
}

function commandMeant(words: readonly string[]): string | undefined {
  const [first = '', ...rest] = words;
  const [second = ''] = rest;
  const hyphenated = SUBCOMMANDS.find((name) => name === `${first}-${second}`);
  if (hyphenated && rest.length <= 2) return corrected(hyphenated, rest.slice(1));
  const name = SYNONYMS.get(first) ?? SUBCOMMANDS.find((each) => isSlipFor(each, first));
  if (!name) return flagMeant(words);
  const isOrdinary = ORDINARY_WORDS.includes(first.toLowerCase());
  const isCommand = isOrdinary ? areOnlyArguments(name, rest) : !readsAsSentence(name, rest);
  return isCommand ? corrected(name, rest) : undefined;
}

/** The refusal for words that were surely meant as a command, and would otherwise be paid for as a task. */
export function mistypedCommand(words: readonly string[]): string | undefined {
  const meant = commandMeant(words);
  return meant && `Did you mean \`acuvo ${oneLine(meant, 200)}\`? ${AS_A_TASK}`;
}
