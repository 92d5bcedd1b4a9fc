/** The programs that belong to no adapter: shells, system utilities, git, and the tools of other languages. */
import { basename, resolve } from 'node:path';
import { matchesAny } from './core-glob.ts';
import {
  COMPILER,
  LINTER,
  LOOK,
  operandsOf,
  purposeOfFile,
  rowsFor,
  TASK_RUNNER,
  TEST_RUNNER,
  UTILITY,
} from './eco-purposes.ts';
import { INSTALLS, refuseMatch, STARTS_OTHER_CODE, unlessRefused } from './eco-refusals.ts';
import type { Admission, CommandSupport, Program, Validator } from './eco-types-commands.ts';

const LAUNCHERS = [
  /^(?:r?ba|da|a|z|m?k|t?c|fi|ya)?sh$/, // Unix shells
  /^(?:nu|pwsh|powershell|cmd|busybox)$/, // other shells
  /^(?:wsl|[cw]script|mshta|rundll32|runas|forfiles|conhost|powershell_ise)$/, // Windows' own
  /^(?:sudo|doas|su|chroot)$/, // as another user, or under another root
  /^(?:env|nohup|nice|setsid|stdbuf|time|timeout)$/, // with other settings
  /^(?:xargs|parallel|watch)$/, // many times over
  /^(?:eval|exec|command|source)$/, // a shell's own words
];

/** A shell, or a program whose job is to start another. Admitting one would admit everything. */
export function isLauncher(program: string): boolean {
  const name = basename(program).toLowerCase();
  const withoutSuffix = name.replace(/\.(?:com|exe|bat|cmd)$|(?<![-\d.])[-\d.]+$/, '');
  return matchesAny(withoutSuffix, LAUNCHERS);
}

// What scripts commonly use, and that can start nothing.
const TOUCHES_NO_FILE = /^(?:echo|printf|true|false|:|exit|sleep|pwd|date)$/;
const READS_FILES = /^(?:test|\[|ls|cat|head|tail|wc|grep|diff|cmp|sort|uniq|cut|tr)$/;
const WRITES_FILES = /^(?:rm|rmdir|mkdir|cp|mv|touch|chmod|tee)$/;

function writesRefusal(written: readonly string[], args: readonly string[], validator: Validator): string | undefined {
  return validator.argumentsRefusal(args) ?? written.map((path) => validator.pathRefusal(path, 'write')).find(Boolean);
}

/** For a program that removes each of its operands, with all that is in it. */
export function removalRefusal(name: string, args: readonly string[], validator: Validator): string | undefined {
  const operands = operandsOf(args);
  if (operands.some((path) => resolve(validator.cwd, path) === validator.root))
    return `\`${name}\` would remove the whole workspace. Name what to remove`;
  return writesRefusal(operands, args, validator);
}

/** Why a system utility that changes files may not change these. Nothing for any other program. */
export function fileWriterRefusal(name: string, args: readonly string[], validator: Validator): string | undefined {
  if (!WRITES_FILES.test(name)) return undefined;
  if (name === 'rm' || name === 'rmdir') return removalRefusal(name, args, validator);
  const operands = operandsOf(args);
  return writesRefusal(name === 'cp' ? operands.slice(-1) : operands, args, validator);
}

/** Admits a utility inside a script, unless there is a `refusal`. */
export function admitUtility(name: string, args: readonly string[], refusal: string | undefined): Admission {
  return unlessRefused(refusal, { shown: [name], start: [name], args, purpose: LOOK, scripts: [] });
}

function admitScriptUtility([name = '', ...args]: readonly string[], validator: Validator): Admission | undefined {
  if (!validator.inScript) return undefined;
  if (TOUCHES_NO_FILE.test(name)) return admitUtility(name, args, undefined);
  if (WRITES_FILES.test(name)) return admitUtility(name, args, fileWriterRefusal(name, args, validator));
  if (!READS_FILES.test(name)) return undefined;
  return admitUtility(name, args, PROGRAMS[name]?.refuse?.(args, validator) ?? validator.argumentsRefusal(args));
}

const GIT_GLOBAL_OPTIONS = /^-c|^--(?:config-env|exec-path|git-dir|work-tree)/;
const GIT_HELPER_VERBS =
  /^(?:difftool|mergetool|filter-branch|bisect|submodule|hook|credential.*|instaweb|send-email)$/;
const GIT_VERB_OPTIONS = /^--(?:exe|upload-p|receive-p|open-files|ext-diff|config|template)|^ext::/;
/** A verb with a short option that names a program. */
const GIT_SHORT_OPTIONS = /^(?:rebase -\w*x|grep -\w*O|clone -\w*[uc])/;

function gitRefusal(args: readonly string[]): string | undefined {
  const verbIndex = args.findIndex((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-C');
  const globalOptions = verbIndex === -1 ? args : args.slice(0, verbIndex);
  const [verb = '', ...rest] = args.slice(globalOptions.length);
  const eachWithVerb = rest.map((arg) => `${verb} ${arg}`);
  const refusal =
    refuseMatch(globalOptions, GIT_GLOBAL_OPTIONS, STARTS_OTHER_CODE) ??
    refuseMatch([verb], GIT_HELPER_VERBS, STARTS_OTHER_CODE) ??
    refuseMatch(rest, GIT_VERB_OPTIONS, STARTS_OTHER_CODE) ??
    refuseMatch(eachWithVerb, GIT_SHORT_OPTIONS, STARTS_OTHER_CODE);
  if (refusal) return refusal;
  const writesConfig = verb === 'config' && !rest.some((arg) => /^(?:--get.*|--list|-l)$/.test(arg));
  return writesConfig ? '`git config` could name a program for git to start. Only --get works' : undefined;
}

const SHELL: Program = {
  purpose: (args) => purposeOfFile(operandsOf(args).find((word) => /\.(?:rb|sh)$/.test(word))),
  judgesCommonOptions: true,
};

/** What `env` would start, after its options and assignments. */
function commandAfterEnv(args: readonly string[]): string[] {
  const start = args.findIndex((arg, at) => !/^-|=/.test(arg) && args[at - 1] !== '-u');
  return start === -1 ? [] : args.slice(start);
}

const PROGRAMS: Readonly<Record<string, Program>> = {
  ...rowsFor('sh bash zsh', SHELL),
  time: { purpose: (args, purposeOf) => purposeOf(args), judgesCommonOptions: true },
  timeout: { purpose: (args, purposeOf) => purposeOf(args.slice(1)), judgesCommonOptions: true },
  env: { purpose: (args, purposeOf) => purposeOf(commandAfterEnv(args)), judgesCommonOptions: true },

  ...rowsFor('ls cat head tail wc grep egrep fd tree which type file stat du df diff cmp', UTILITY),
  ...rowsFor('uniq cut tr sed awk jq tee mkdir rmdir rm mv cp ln touch chmod tar', UTILITY),
  ...rowsFor('pwd echo printf date sleep true false : exit test [ cd export set source . printenv', UTILITY),
  ...rowsFor('gh ps kill curl wget', UTILITY),
  git: { ...UTILITY, refuse: gitRefusal },
  find: { ...UTILITY, refuse: (args) => refuseMatch(args, /^-(?:exec|ok)/, STARTS_OTHER_CODE) },
  rg: { ...UTILITY, refuse: (args) => refuseMatch(args, /^--(?:pre|hostname-bin)(?:=|$)/, STARTS_OTHER_CODE) },
  sort: { ...UTILITY, refuse: (args) => refuseMatch(args, /^--co/, STARTS_OTHER_CODE) },

  ...rowsFor('bats prove', TEST_RUNNER),
  ...rowsFor('gcc g++ cc clang clang++ ninja', COMPILER),
  ...rowsFor('swift mix', TASK_RUNNER),
  shellcheck: LINTER,
};

const HOW_TO_ALLOW = 'For anything else, the user can add it to ACUVO_ALLOW_COMMANDS, or pass --shell';

export const otherCommands: CommandSupport = {
  presets: [],
  programs: PROGRAMS,
  admitByName: admitScriptUtility,
  alternatives: [
    { programs: /^(?:cat|type|head|tail|less|more|nl|wc)$/, advice: 'Use read_file' },
    { programs: /^(?:ls|dir|tree|pwd|stat)$/, advice: 'Use list_dir; commands start in the workspace root' },
    { programs: /^(?:e?grep|rg|ag|findstr)$/, advice: 'Use search_text' },
    { programs: /^(?:find|fd)$/, advice: 'Use find_files' },
    { programs: /^(?:rm|rmdir|unlink|del)$/, advice: 'Use delete_file' },
    { programs: /^mv$/, advice: 'Use move_file' },
    { programs: /^(?:mkdir|touch|cp|tee|echo|printf)$/, advice: 'Use write_file, which also creates folders' },
    { programs: /^(?:sed|awk|patch)$/, advice: 'Use read_file and edit_file' },
    { programs: /^git$/, advice: `Use git_status, git_diff, git_log, git_commit or git_branch. ${HOW_TO_ALLOW}` },
    { programs: /^(?:curl|wget)$/, advice: `Use fetch_url, or call_endpoint for a started process. ${HOW_TO_ALLOW}` },
    { programs: /^chmod$/, advice: 'Run the file through its interpreter' },
    { programs: /^(?:export|set)$/, advice: 'Put VAR=value in front of the command' },
    { programs: /^(?:apt(?:-get)?|brew)$/, advice: `It ${INSTALLS}` },
  ],
  steeringVariables: [
    /^(?:PATH|HOME|PWD|XDG_\w+)$/i, // where programs and their settings are found
    /^(?:PATHEXT|COMSPEC|SYSTEMROOT|WINDIR|NoDefaultCurrentDirectoryInExePath|MSYS\w*)$/i, // the same on Windows
    /^(?:USERPROFILE|HOMEDRIVE|HOMEPATH|(?:LOCAL)?APPDATA|PROGRAMDATA)$/i,
    /^(?:SHELL|SHELLOPTS|IFS|BASH\w*|CDPATH|PS4)$/i, // the shell
    /^(?:(?:LD|DYLD|OPENSSL)_\w+|GCONV_PATH)$/i, // libraries that are loaded
    /^(?:EDITOR|VISUAL|\w*PAGER|BROWSER)$/i, // programs that others start
    /^(?:ACUVO|GIT|SSH|RIPGREP)_\w+$/i, // our own settings, and those of the utilities
    /^\w+_PROXY$/i, // where requests go
    /^PERL5\w+$/i, // Perl
    /^(?:CC|CXX|CPP|AS|AR|LD|PKG_CONFIG)$/i, // the C toolchain
  ],
  droppedVariables: [
    /^ACUVO_(?!TREE_)/, // ours, but for the marks by which a process tree is found
    /^GITHUB_(?:STEP_SUMMARY|ENV|PATH|OUTPUT|STATE)$/, // files that steer the later steps of a workflow
    /^(?:OLDPWD|CDPATH|BASH_ENV)$/, // the shell
    /^(?:CLICOLOR_FORCE|FORCE_COLOR|COLORTERM)$/, // colour
    /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|CONFIG_(?:COUNT|PARAMETERS|KEY_.*|VALUE_.*))$/, // left by a git hook
  ],
};
