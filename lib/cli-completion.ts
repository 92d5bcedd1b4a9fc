/** `acuvo completion SHELL`: a script made from the flag table, so that pressing Tab starts no program. */
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-result.ts';
import { commandRow, SUBCOMMANDS } from './config-commands.ts';
import { FLAG_ROWS, type Flag } from './config-flags.ts';
import { dig } from './core-json.ts';
import { fail } from './core-result.ts';
import { oneLine } from './core-text.ts';

interface Subcommand {
  name: string;
  help: string;
  /** What may follow it. */
  words: readonly string[];
}

interface Option extends Flag {
  name: string;
  choices: readonly string[];
  path: 'file' | 'folder' | undefined;
  /** The subcommands that take it. An empty word stands for a line that has none. */
  after: string[];
}

type ScriptWriter = (options: Option[], commands: Subcommand[]) => string;

const PATH_KINDS: Record<string, Option['path']> = { FILE: 'file', PATH: 'file', DIR: 'folder' };

function choicesOf({ field, choices }: Flag): readonly string[] {
  const words = choices ?? dig(field?.json, 'enum') ?? dig(field?.json, 'items', 'enum');
  return Array.isArray(words) ? words.map(String) : [];
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const names = (items: readonly { name: string }[], prefix = ''): string =>
  items.map(({ name }) => prefix + name).join(' ');
const offeredAfter = (options: Option[], subcommand = ''): Option[] =>
  options.filter(({ after }) => after.includes(subcommand));

const bash: ScriptWriter = (options, commands) => {
  const valued = options.filter(({ value }) => value);
  const values = valued.map(({ name, choices, path }) => {
    const paths = `compopt -o ${path === 'file' ? 'default' : 'dirnames'} 2>/dev/null`;
    return `--${name}) ${path ? paths : `offer='${choices.join(' ')}'`} ;;`;
  });
  const after = commands.map(
    ({ name, words }) => `${name}) flags='${names(offeredAfter(options, name), '--')}' next='${words.join(' ')}' ;;`,
  );
  return `_acuvo() {
  local IFS=$' \\t\\n' word pending= offer= words=() next= flags='${names(offeredAfter(options), '--')}'
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $pending ]]; then [[ $word == = ]] || pending=; continue; fi
    case $word in
      --) return ;;
      ${names(valued, '--').replaceAll(' ', '|')}) pending=$word ;;
      -*) ;;
      *) words+=("$word") ;;
    esac
  done
  # Bash 3.2 does not split words at an equals sign.
  word=\${COMP_WORDS[COMP_CWORD]}
  [[ $word != --*=* ]] || pending=\${word%%=*}
  case \${words[0]-} in
    '') next='${names(commands)}' ;;
    ${after.join('\n    ')}
  esac
  case $pending in
    ${values.join('\n    ')}
    *) if [[ $2 == -* ]]; then offer=$flags; elif ((\${#words[@]} < 2)); then offer=$next; fi ;;
  esac
  COMPREPLY=($(compgen -W "$offer" -- "$2"))
}
# Bash 3.2 has no compopt, so there file names are offered wherever nothing else is.
if type compopt >/dev/null 2>&1; then complete -F _acuvo acuvo; else complete -o default -F _acuvo acuvo; fi`;
};

function zshAction({ choices, path }: Option): string {
  if (path) return path === 'folder' ? '_files -/' : '_files';
  return choices.length > 0 ? `(${choices.join(' ')})` : ' ';
}

function zshOption(option: Option): string {
  const { name, short, help, value, repeats } = option;
  const action = zshAction(option);
  const rest = `[${help.replace(/[\\[\]:]/g, '\\$&')}]${value ? `:${value}:${action}` : ''}`;
  const spellings = [`${repeats ? '*' : ''}--${name}${value ? '=' : ''}`, ...(short ? [`-${short}`] : [])];
  return spellings.map((spelling) => quoted(spelling + rest)).join(' ');
}

const zsh: ScriptWriter = (options, commands) => {
  const after = commands.map(({ name, words }) => {
    const specs = [...offeredAfter(options, name).map(zshOption), `'2: :(${words.join(' ')})'`];
    return `${name}) specs=(${specs.join(' ')}) ;;`;
  });
  return `#compdef acuvo
_acuvo() {
  local -a commands=(
    ${commands.map(({ name, help }) => quoted(`${name}:${help}`)).join('\n    ')}
  ) specs=(
    ${offeredAfter(options).map(zshOption).join('\n    ')}
  )
  case \${\${words[2,CURRENT-1]}[(r)(${names(commands).replaceAll(' ', '|')})]} in
    ${after.join('\n    ')}
  esac
  _arguments -S $specs '1: :{_describe command commands}' '*: : '
}
if [[ $funcstack[1] == _acuvo ]]; then _acuvo "$@"; else compdef _acuvo acuvo; fi`;
};

const fish: ScriptWriter = (options, commands) => {
  const about = (help: string): string => `-d '${help.replace(/['\\]/g, '\\$&')}'`;
  const whenSeen = (words: string): string => `-n '__fish_seen_subcommand_from ${words}'`;
  function condition(after: string[]): string {
    if (!after.includes('')) return whenSeen(after.join(' '));
    const others = commands.filter(({ name }) => !after.includes(name));
    return others.length > 0 ? `-n 'not __fish_seen_subcommand_from ${names(others)}'` : '';
  }
  const flags = options.map(({ name, short, after, help, value, choices, path }) => {
    const offer = path
      ? '(__fish_complete_directories (commandline -ct | string replace -r "^--.*?=" ""))'
      : choices.join(' ');
    const takes = path === 'file' ? '-r -F' : `-x -a '${offer}'`;
    return [condition(after), short && `-s ${short}`, `-l ${name}`, value && takes, about(help)]
      .filter(Boolean)
      .join(' ');
  });
  const subcommands = commands.flatMap(({ name, help, words }) => [
    `-n 'not __fish_seen_subcommand_from ${names(commands)}' -a ${name} ${about(help)}`,
    ...(words.length > 0 ? [`${whenSeen(name)} -a '${words.join(' ')}'`] : []),
  ]);
  return ['-e', '-f', ...subcommands, ...flags].map((line) => `complete -c acuvo ${line}`).join('\n');
};

const WRITERS = new Map(Object.entries({ bash, zsh, fish }));

export function completionCommand(cli: Cli, [shell]: string[]): number {
  const write = WRITERS.get(shell ?? '');
  if (!write) {
    const given = shell ? `, not "${oneLine(shell, 60)}"` : '';
    return failEarly(cli, fail('usage', `completion needs bash, zsh or fish${given}, as in: acuvo completion zsh`));
  }
  const options = [...FLAG_ROWS].map(([name, flag]) => ({
    ...flag,
    name,
    choices: choicesOf(flag),
    path: PATH_KINDS[flag.value ?? ''],
    after: [...new Set(flag.commands.map((command) => commandRow(command).word ?? ''))],
  }));
  const commands = SUBCOMMANDS.map((name) => {
    const { usage, next = [] } = commandRow(name);
    return { name, help: usage?.about ?? '', words: next };
  });
  const script = write(options, commands);
  if (cli.screen === cli.stdout) cli.stdout.line(script);
  return answer(cli, 0, { shell, script });
}
