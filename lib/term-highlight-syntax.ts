/** How comments, strings and keywords are written, in the languages that a reply's code blocks may name. */

export interface Syntax {
  /** The names that may follow a Markdown fence. */
  names: string;
  /** What starts a comment that ends with its line. */
  lineComment?: string;
  /** Comments and strings that may go on over several lines: how each opens and closes. */
  blocks: readonly Block[];
  /** Matches the language's own words. */
  keyword: RegExp;
  ignoresCase?: true;
}

export interface Block {
  open: string;
  close: string;
  kind: 'comment' | 'string';
}

const anyWord = (...groups: string[]): RegExp =>
  new RegExp(`(?<![\\w.$-])(?:${groups.join(' ').replaceAll(' ', '|')})\\b`);

const COMMON_WORDS = [
  'break case continue do else for if in match return switch while', // control flow
  'async await yield catch finally throw try', // suspension and errors
  'class export import',
];
const STARRED_COMMENT: Block = { open: '/*', close: '*/', kind: 'comment' };
const MARKUP_COMMENT: Block = { open: '<!--', close: '-->', kind: 'comment' };
const longString = (mark: string): Block => ({ open: mark, close: mark, kind: 'string' });

export const SYNTAXES: readonly Syntax[] = [
  {
    names:
      'js jsx cjs mjs javascript ts tsx mts cts typescript go golang rust rs java c h cpp c++ cs csharp kotlin kt swift php dart scala zig',
    lineComment: '//',
    blocks: [STARRED_COMMENT, longString('`')],
    keyword: anyWord(
      ...COMMON_WORDS,
      'const enum fn fun func function impl interface let mut new struct trait type val var void', // declarations
      'abstract extends final implements private protected pub public readonly static', // modifiers
      'as default defer from instanceof mod namespace of package range typeof use using',
    ),
  },
  {
    names: 'py python python3 rb ruby ex elixir perl r',
    lineComment: '#',
    blocks: [longString('"""'), longString("'''")],
    keyword: anyWord(
      ...COMMON_WORDS,
      'and as assert begin def elif elsif end except from is lambda module not or pass raise rescue unless with',
    ),
  },
  {
    names: 'sh bash zsh shell console fish make makefile dockerfile',
    lineComment: '#',
    blocks: [],
    keyword: anyWord(
      'case do done elif else esac export fi for function if in then while',
      'FROM RUN COPY CMD ENV WORKDIR',
    ),
  },
  {
    names: 'json jsonc json5 jsonl',
    lineComment: '//',
    blocks: [STARRED_COMMENT],
    keyword: /"(?:\\.|[^"\\])*"(?=\s*:)/,
  },
  {
    names: 'yaml yml toml ini env dotenv',
    lineComment: '#',
    blocks: [],
    keyword: /(?<=^[\s-]*)[\w.-]+(?=:(?: |$)| ?=)|^\[.*\]$/,
  },
  { names: 'css scss less', blocks: [STARRED_COMMENT], keyword: /@[\w-]+|(?<![\w.#-])[a-z-]+(?=: )/ },
  { names: 'html xml svg vue svelte astro', blocks: [MARKUP_COMMENT], keyword: /<\/?[\w:.-]+|\/?>/ },
  {
    names: 'sql psql sqlite mysql',
    lineComment: '--',
    blocks: [STARRED_COMMENT],
    ignoresCase: true,
    keyword: anyWord(
      'select from where join left inner on group order by having limit as and or not in is',
      'insert into values update set delete create alter drop add table index primary key references default',
    ),
  },
];
