/** The reference's tables of what a user types: commands, flags, slash commands and keys. */
import { SLASH_COMMANDS } from '../lib/cli-slash.ts';
import { COMMAND_NAMES, commandRow } from '../lib/config-commands.ts';
import { FLAG_ROWS, flagSummary } from '../lib/config-flags.ts';
import { FLAG_GROUPS, usagesOf } from '../lib/config-help.ts';
import { code, subsection, table } from './doc-markdown.js';
import { commented, declaration, described, FILES, found, required } from './doc-source.js';

export function commandTable() {
  const rows = COMMAND_NAMES.flatMap(usagesOf).map(({ form, about }) => [code(`acuvo ${form}`.trim()), about]);
  return table(['Command', 'Does'], rows);
}

function shortTitle(command) {
  const { word, action, flag } = commandRow(command);
  return [word, action, flag && `--${flag}`].filter(Boolean).join(' ') || command;
}

/** Names the commands that take a flag or, if they are fewer, those that do not. */
function takers({ commands }) {
  const others = COMMAND_NAMES.filter((name) => !commands.includes(name));
  if (others.length === 0) return 'all';
  if (others.length < commands.length) return `all but ${others.map(shortTitle).join(', ')}`;
  return commands.map(shortTitle).join(', ');
}

function flagRow(name) {
  const flag = FLAG_ROWS.get(name);
  const { form, about } = flagSummary(name);
  const rivals = [...FLAG_ROWS].filter(
    ([other, row]) => row.excludes?.includes(name) || flag.excludes?.includes(other),
  );
  const rules = [
    flag.field?.json.type === 'integer' && flag.field.expects,
    flag.repeats && 'repeats',
    flag.needs && `needs ${code(`--${flag.needs}`)}`,
    rivals.length > 0 && `not with ${code(rivals.map(([other]) => `--${other}`))}`,
    flag.commandLineOnly && 'not in the library',
  ];
  return [code(form), about, rules.filter(Boolean).join('; '), takers(flag)];
}

export const flagTables = () =>
  Object.entries(FLAG_GROUPS).map(([heading, names]) =>
    subsection(heading, table(['Flag', 'Meaning', 'Rules', 'Commands'], names.map(flagRow))),
  );

const DURING_A_TURN = { always: 'answers at once', alone: 'answers at once, if alone' };

export function slashTable() {
  const rows = Object.entries(SLASH_COMMANDS).map(([name, { takes, about, aliases = [], atOnce }]) => [
    code([takes ? `/${name} ${takes}` : `/${name}`, ...aliases.map((alias) => `/${alias}`)]),
    about,
    DURING_A_TURN[atOnce] ?? 'waits',
  ]);
  return table(['Command', 'Meaning', 'During a turn'], rows);
}

/** The keys that a session acts on before its editor does. */
const SESSION_KEYS = {
  enter: 'Sends. During a turn, the message steers the next round. After a `\\`, it adds a line.',
  tab: 'Completes a `/command` or an `@path`.',
  'shift-tab': 'Goes through the modes: plan, ask and auto.',
  escape: 'Interrupts the turn, or closes a list.',
  'ctrl-c': 'Interrupts the turn; otherwise clears the message; twice on an empty one, leaves.',
  'ctrl-d': 'On an empty message between turns, leaves.',
  'ctrl-o': 'Opens results in full.',
  'ctrl-r': 'Searches earlier messages. Again for an older match, Enter to edit it, Esc to cancel.',
  'ctrl-g': 'Opens the message in `$VISUAL` or `$EDITOR`.',
  'ctrl-l': 'Scrolls everything out of sight, and keeps scrollback.',
  'ctrl-z': 'Suspends until `fg`. A command that is running goes on.',
};
const NOT_KEYS = ['text', 'paste'];

const keyTitles = (names) => code(names.map((name) => name.replace(/\b[a-z]/g, (letter) => letter.toUpperCase())));

function editorKeys() {
  return commented(declaration('term-editor', 'BINDINGS').body, /\{\s+keys: \[(.*?)\],/)
    .map(({ name, about }) => ({ keys: found(name, /'(.+?)'/g), about }))
    .filter(({ keys }) => !NOT_KEYS.includes(keys[0]));
}

export function keyTable() {
  const editing = editorKeys();
  const tested = found(FILES.get('ui-terminal-full') + FILES.get('term-prompt'), /key\.name === '([\w-]+)'/g);
  const own = tested.filter((key) => !NOT_KEYS.includes(key) && !editing.some(({ keys }) => keys[0] === key));
  const rowMoves = found(declaration('term-dialog', 'ROW_MOVES').body, /([\w-]+)'?: -?1/g);
  return table(
    ['Key', 'Does'],
    [
      ...described(SESSION_KEYS, own, 'doc-commands.js').map(([key, about]) => [keyTitles([key]), about]),
      [keyTitles(rowMoves.filter((key) => !(key in SESSION_KEYS))), 'Move by row, then through earlier messages.'],
      ...editing.map(({ keys, about }) => [keyTitles(keys), required(about, `a doc comment on the key ${keys[0]}`)]),
    ],
  );
}
