/** `acuvo completion SHELL`: a script made from the flag table, so that pressing Tab starts no program. */
import { answer, type Cli } from './cli-io.ts';
import { failEarly } from './cli-record.ts';
import { FLAGS, type Flag, SUBCOMMANDS } from './config-flags.ts';
import { dig } from './core-json.ts';
import { fail } from './core-result.ts';
import { oneLine } from './core-text.ts';

interface Command {
  name: string;
  help: string;
  /** What may follow it. */
  words: string[];
}
type Option = Flag & { name: string; choices: string[]; path: 'file' | 'folder' | undefined };
type Writer = (options: Option[], commands: Command[]) => string;

const PATHS: Record<string, Option['path']> = { FILE: 'file', PATH: 'file', DIR: 'folder' };

/** A field's own words, or those of a help text that is nothing but a list of them. */
function choicesOf({ field, help }: Flag): string[] {
  const words = dig(field?.json, 'enum') ?? dig(field?.json, 'items', 'enum');
  if (Array.isArray(words)) return words.map(String);
  return /^(?:[\w-]+, )+[\w-]+ or [\w-]+$/.test(help) ? help.split(/, | or /) : [];
}

const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const names = (items: { name: string }[], prefix = ''): string => items.map(({ name }) => prefix + name).join(' ');
const ownedBy = (options: Option[], command?: string): Option[] => options.filter(({ of }) => of === command);

const bash: Writer = (options, commands) => {
  const valued = options.filter(({ value }) => value);
  const values = valued.map(({ name, choices, path }) => {
    const paths = `compopt -o ${path === 'file' ? 'default' : 'dirnames'}`;
    return `--${name}) ${path ? paths : `offer='${choices.join(' ')}'`} ;;`;
  });
  const after = commands.map(
    ({ name, words }) => `${name}) flags+=' ${names(ownedBy(options, name), '--')}' next='${words.join(' ')}' ;;`,
  );
  return `_acuvo() {
  local IFS=$' \\t\\n' word pending= offer= words=() next= flags='${names(ownedBy(options), '--')}'
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ $pending ]]; then [[ $word == = ]] || pending=; continue; fi
    case $word in
      --) return ;;
      ${names(valued, '--').replaceAll(' ', '|')}) pending=$word ;;
      -*) ;;
      *) words+=("$word") ;;
    esac
  done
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
complete -F _acuvo acuvo`;
};

function zshOption({ name, short, help, value, repeats, choices, path }: Option): string {
  const action = path ? `_files${path === 'folder' ? ' -/' : ''}` : choices.length > 0 ? `(${choices.join(' ')})` : ' ';
  const rest = `[${help.replace(/[\\[\]:]/g, '\\$&')}]${value ? `:${value}:${action}` : ''}`;
  const spellings = [`${repeats ? '*' : ''}--${name}${value ? '=' : ''}`, ...(short ? [`-${short}`] : [])];
  return spellings.map((spelling) => quoted(spelling + rest)).join(' ');
}

const zsh: Writer = (options, commands) => {
  const after = commands.map(({ name, words }) => {
    const specs = [...ownedBy(options, name).map(zshOption), `'2: :(${words.join(' ')})'`];
    return `${name}) specs+=(${specs.join(' ')}) ;;`;
  });
  return `#compdef acuvo
_acuvo() {
  local -a commands=(
    ${commands.map(({ name, help }) => quoted(`${name}:${help}`)).join('\n    ')}
  ) specs=(
    ${ownedBy(options).map(zshOption).join('\n    ')}
  )
  case \${\${words[2,CURRENT-1]}[(r)(${names(commands).replaceAll(' ', '|')})]} in
    ${after.join('\n    ')}
  esac
  _arguments -S $specs '1: :{_describe command commands}' '*: : '
}
if [[ $funcstack[1] == _acuvo ]]; then _acuvo "$@"; else compdef _acuvo acuvo; fi`;
};

const fish: Writer = (options, commands) => {
  const about = (help: string): string => `-d '${help.replace(/['\\]/g, '\\$&')}'`;
  const after = (name: string): string => `-n '__fish_seen_subcommand_from ${name}'`;
  const flags = options.map(({ name, short, of, help, value, choices, path }) => {
    const offer = path
      ? '(__fish_complete_directories (commandline -ct | string replace -r "^--.*?=" ""))'
      : choices.join(' ');
    const takes = path === 'file' ? '-r -F' : `-x -a '${offer}'`;
    return [of && after(of), short && `-s ${short}`, `-l ${name}`, value && takes, about(help)]
      .filter(Boolean)
      .join(' ');
  });
  const subcommands = commands.flatMap(({ name, help, words }) => [
    `-n 'not __fish_seen_subcommand_from ${names(commands)}' -a ${name} ${about(help)}`,
    ...(words.length > 0 ? [`${after(name)} -a '${words.join(' ')}'`] : []),
  ]);
  return ['-e', '-f', ...subcommands, ...flags].map((line) => `complete -c acuvo ${line}`).join('\n');
};

const WRITERS = new Map(Object.entries({ bash, zsh, fish }));

/** `usage` is the head of the help, whose lines describe the subcommands. */
export function completionCommand(cli: Cli, [shell]: string[], usage: string): number {
  const write = WRITERS.get(shell ?? '');
  if (!write) {
    const given = shell ? `, not "${oneLine(shell, 60)}"` : '';
    return failEarly(cli, fail('usage', `completion needs bash, zsh or fish${given}, as in: acuvo completion zsh`));
  }
  const options = Object.entries<Flag>(FLAGS).map(([name, flag]) => ({
    ...flag,
    name,
    choices: choicesOf(flag),
    path: PATHS[flag.value ?? ''],
  }));
  const follows: Record<string, string[]> = {
    completion: [...WRITERS.keys()],
    rewind: ['last'],
    board: ['add', 'done'],
  };
  const commands = Object.keys(SUBCOMMANDS).map((name) => ({
    name,
    help: new RegExp(`^ +acuvo ${name}\\b.*? {2,}(.+)`, 'm').exec(usage)?.[1] ?? '',
    words: follows[name] ?? [],
  }));
  const script = write(options, commands);
  if (cli.screen === cli.stdout) cli.stdout.line(script);
  return answer(cli, 0, { shell, script });
}
