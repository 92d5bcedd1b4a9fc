/**
 * The bash that runs before a shell command. It keeps git truthful under the seal, and hands checks back to be observed.
 * macOS has bash 3.2, with no `BASHPID`, no waits shorter than a second and no extended patterns.
 */
import { quote } from './core-text.ts';

/**
 * `.git` is read-only, so the verbs that change only the working tree get a throw-away copy of the index. So do those
 * that compare it, since a covered file would otherwise look changed. A stash would fail without a word.
 */
const GIT = `
__acuvo_git_needs_index() {
  case " $* " in *" --staged "* | *" --cached "* | *" -S "*) [ "$1" = diff ]; return ;; esac
  case $1 in
    status | diff) [ "\${#__acuvo_covered[@]}" -gt 0 ] ;;
    restore | mv | rm) true ;;
    checkout) [[ " $* " == *" -- "* ]] || { [ -e "$2" ] && ! command git rev-parse -q --verify "$2^{commit}" >/dev/null; } ;;
    *) false ;;
  esac
}
git() {
  local index copy status=0
  [ "\${1-}" != --no-pager ] || shift
  if [ "\${1-}" = stash ] && [[ \${2-} != list && \${2-} != show ]] && index=$(command git rev-parse --git-path index) && [ ! -w "$index" ]; then
    echo "Nothing was stashed or restored: .git is on a read-only file system." >&2
    return 1
  fi
  if [ "$#" -gt 0 ] && __acuvo_git_needs_index "$@" "" && index=$(command git rev-parse --git-path index 2>/dev/null) &&
    [ -f "$index" ] && [ ! -w "$index" ] && copy=$(mktemp -d "\${TMPDIR:-/tmp}/index.XXXXXX") && cp -p "$index" "$copy/index"; then
    [ "\${#__acuvo_covered[@]}" -eq 0 ] ||
      command git --literal-pathspecs ls-files -z -- "\${__acuvo_covered[@]}" 2>/dev/null |
      GIT_INDEX_FILE=$copy/index command git -c core.splitIndex=false update-index -z --skip-worktree --stdin
    GIT_INDEX_FILE=$copy/index command git -c core.splitIndex=false "$@" || status=$?
    rm -rf "$copy"
    return "$status"
  fi
  command git "$@"
}
`;

/**
 * A request goes out on descriptor 63 as fields that each end in NUL: its name, whether both outputs lead to one place,
 * the folder, the counts of arguments and variables, and then those. The first, named `start`, only gives the variables.
 * The answer is in files: `NAME.status` holds an exit code, or `run` if the shell is to run the program itself.
 */
const HAND_BACK = `
exec 63<&3 3<&-
__acuvo_send() {
  local __acuvo_name=$1 __acuvo_joined=$2 __acuvo_each __acuvo_variables=() IFS=$'\\n'
  shift 2
  for __acuvo_each in $(compgen -e); do __acuvo_variables+=("$__acuvo_each=\${!__acuvo_each-}"); done
  printf '%s\\0' "$__acuvo_name" "$__acuvo_joined" "$PWD" "$#" "\${#__acuvo_variables[@]}" "$@" "\${__acuvo_variables[@]}" >&63
}
__acuvo_hand_back() {
  if [ ! -c /dev/fd/0 ]; then command "$@"; return; fi
  __acuvo_count=$((__acuvo_count + 1))
  local __acuvo_process=\${BASHPID:-$(exec "$BASH" -c 'echo "$PPID"')}
  local __acuvo_request=$__acuvo_process-$__acuvo_count __acuvo_same=false __acuvo_status
  [ ! /dev/fd/1 -ef /dev/fd/2 ] || __acuvo_same=true
  __acuvo_send "$__acuvo_request" "$__acuvo_same" "$@"
  until [ -e "$__acuvo_folder/$__acuvo_request.status" ]; do read -r -t "$__acuvo_wait" -u 63 _ || true; done
  read -r __acuvo_status <"$__acuvo_folder/$__acuvo_request.status"
  if [ "$__acuvo_status" = run ]; then command "$@"; return; fi
  cat "$__acuvo_folder/$__acuvo_request.stderr" >&2 || true
  cat "$__acuvo_folder/$__acuvo_request.stdout" 2>/dev/null || true
  return "$__acuvo_status"
}
__acuvo_count=0
__acuvo_wait=0.2
[ "$BASH_VERSINFO" -ge 4 ] || __acuvo_wait=1
__acuvo_send start false
`;

export interface PreludeParts {
  /** The absolute paths of the covered files. Absent outside the seal, where git needs no help. */
  covered: readonly string[] | undefined;
  /** The programs to hand back, and the folder in which the answers appear. */
  programs: readonly string[];
  folder: string;
}

export function preludeText({ covered, programs, folder }: PreludeParts): string {
  const git = covered ? [`__acuvo_covered=(${covered.map(quote).join(' ')})`, GIT] : [];
  const functions = programs.map((name) => `function ${name} { __acuvo_hand_back ${name} "$@"; }`);
  const handBack = programs.length > 0 ? [`__acuvo_folder=${quote(folder)}`, HAND_BACK, ...functions] : [];
  return ['unset BASH_ENV', ...git, ...handBack, ''].join('\n');
}
