/**
 * What an ecosystem tells: which of its programs may run, and what they are for. Only `presets` and `programs` are
 * required. A refusal is a sentence without its full stop, which names the rule and says what to do instead.
 */
import type { CommandKind } from './core-check.ts';
import type { Env } from './core-env.ts';
import type { Result } from './core-result.ts';

export interface CommandSupport {
  /** The groups of programs that a project can turn on. */
  presets: readonly Preset[];
  /** How each program is judged, by its name. A row allows nothing by itself: that takes a preset. */
  programs: Readonly<Record<string, Program>>;
  /** Where its presets come when all are listed, lowest first. Without it, they come last. */
  listOrder?: number;
  /** Programs that need no preset, and whether `--doctor` lists each or also complains when it is missing. */
  alwaysAllowed?: readonly { name: string; doctor?: 'listed' | 'required' }[];
  /** What to do in place of a program that is not allowed. */
  alternatives?: readonly { programs: RegExp; advice: string }[];
  /** How a project's own program is run, as an example for someone who tried to start a binary. */
  runExample?: string;
  /** Finds an install in the text of a command. None may run in the background. */
  installText?: RegExp;
  /** Variables that can change which code runs, so that a command may not set them. */
  steeringVariables?: readonly RegExp[];
  /** Variables left by whatever started us, which a command must not inherit. */
  droppedVariables?: readonly RegExp[];
  /** Set where there is no network, so that a download fails at once and is not tried for minutes. */
  offlineVariables?: Readonly<Record<string, string>>;
  /** Folders at the workspace's root whose links lead to what a sandboxed command must still see. */
  linkFolders?: readonly string[];
  /** For an ecosystem whose manifests hold shell scripts. */
  scripts?: ScriptSupport;
  /** For an ecosystem whose installs ACUVO_ALLOW_INSTALL admits. */
  installer?: Installer;

  /** The program of this name that the project's packages installed, as an absolute path. */
  installedProgram?(name: string, place: CommandPlace): string | undefined;
  /** May take over a program named without a path. `refusal` is why it is not allowed otherwise, if it is not. */
  admitByName?(argv: readonly string[], validator: Validator, refusal: string | undefined): Admission | undefined;
  /** May take over a program named by its path. */
  admitByPath?(absolute: string, args: readonly string[], validator: Validator): Admission | undefined;
  /** Whether this file is the project's own copy of a toolchain's program, to be judged by its name. */
  isToolchainCopy?(absolute: string, validator: Validator): boolean;
  /** Reads a shell statement that activates a toolchain. Success means that it is active already, and is left out. */
  readActivation?(words: readonly string[], place: CommandPlace): Refusable<undefined> | undefined;
  /** May take over `NAME=value` in front of a command, ahead of `steeringVariables`. */
  admitVariable?(name: string, value: string, validator: Validator): Refusable<undefined> | undefined;
  /** The other files that an interpreter would try, when it is told to run this absolute path. */
  entryFiles?(absolute: string): string[];
  /** What every command gets, whichever ecosystem it belongs to. */
  environment?(start: CommandStart): CommandEnvironment;
  /** The absolute paths at which the user's logins are stored. The sandbox hides them. */
  credentials?(user: UserFolders): string[];
  /** What the tools of a package write above the workspace, at the top of its monorepo. The sandbox allows that. */
  sharedOutputs?(workspace: NestedWorkspace): SharedOutput[];
  /** Folders in another checkout that its tools insist on writing to. The sandbox lays an empty one over each. */
  borrowedCaches?(workspace: NestedWorkspace): string[];
}

export interface Preset {
  /** As the user writes it in .acuvo/commands.json. */
  name: string;
  /** A file name that turns it on, in the workspace or in a folder above it within the repository. */
  marker: RegExp;
  /** A file name that turns it on only in the workspace's own folder. */
  localMarker?: RegExp;
  /**
   * With this, a marker that the run creates, or one in the command's own subfolder, turns it on too. Commands then get
   * these variables, which must keep the toolchain from fetching anything.
   */
  whenMarkedLater?: Env;
  /** The first is the one that it cannot do without. `./name` is a wrapper script that the project brings. */
  programs: readonly string[];
  /** Where the toolchain keeps what it can make or fetch again, writable in the sandbox. Never programs or settings. */
  caches?(user: UserFolders): (string | undefined)[];
  /** A program that needs those caches even while the preset is off. */
  cachesAlsoFor?: string;
}

export interface Program {
  /**
   * What these arguments ask of it. The run's exit code rests on this, so doubt never makes a `test`. Options that
   * mean the same everywhere, such as `--help` and `--fix`, have been dealt with. `purposeOf` judges another command.
   */
  purpose(args: readonly string[], purposeOf: PurposeOf): Purpose;
  /** Why it may not be given these arguments, if it may not. Paths among them are checked anyway. */
  refuse?(args: readonly string[], validator: Validator): string | undefined;
  /** Takes over the admission of an allowed program that starts others. `undefined` leaves it to `refuse`. */
  admit?(args: readonly string[], validator: Validator): Admission | undefined;
  /** `purpose` is asked about `--help` and `--fix` too, as when they may be meant for a program that this one runs. */
  judgesCommonOptions?: true | ((args: readonly string[]) => boolean);
  /** Writable in the sandbox only where the user has allowed this program by name, or a shell. */
  caches?(user: UserFolders): string[];
  /** `-v` alone asks it for more output, not for its version. */
  verboseV?: true;
  /** Names that are replaced by this one. */
  aliases?: readonly string[];
  /** Names of other versions, which are allowed wherever this one is. */
  versionedNames?: RegExp;
  /** Names that are judged by this row too, but that it does not allow. */
  similarNames?: RegExp;
  /** The program that is started where there is none of this name. */
  fallback?: string;
  /** Its names on Windows, in order of preference. */
  windowsNames?: readonly string[];
  /** What to try when it is not installed. */
  whenMissing?: string;
  /** `./x` and `x` mean different things to it. */
  keepsDotSlash?: true;
  /** Its arguments name env files, which a script may load for its own program. */
  loadsEnvFiles?: true;
  /** The command that runs a file whose `#!` line names this program. `file` is relative to the current folder. */
  commandForScript?(file: string): string[];
  /** The index of the file that it runs. What comes after that cannot steer it. */
  operandIndex?(args: readonly string[]): number;
}

export interface Purpose {
  kind: CommandKind;
  /** The file that it runs, as the command names it. */
  file?: string | undefined;
  /** It changes source files, as a formatter does, so no name can make it a check. */
  rewrites?: true;
}

export type PurposeOf = (argv: readonly string[]) => Purpose;
export type Refusable<Value> = Result<Value, 'refused'>;
export type Admission = Refusable<Admitted>;

export interface ProgramCall {
  /** The canonical words for the program. They stand in front of `args` in the command's text. */
  shown: readonly string[];
  /** What is started in their place. */
  start: readonly string[];
  args: readonly string[];
}

export interface Admitted extends ProgramCall {
  /** Absent where `scripts` decide it. */
  purpose?: Purpose;
  /** Shell text that the program will run in turn, and that must be judged too. */
  scripts: readonly ShellScript[];
  /** The name that the scripts were asked for by. Those of other names are its hooks. */
  scriptName?: string;
  /** How to run the script without its hooks, for when one of them is refused. */
  withoutHooks?: string;
}

export interface ShellScript {
  name: string;
  /** With the forwarded arguments appended, as the shell will see it. */
  body: string;
  /** Where it runs. Absolute. */
  folder: string;
  /** Absent for text that is read as `sh` on every system. */
  shell?:
    | {
        /** `chosen` is the one that we name through `ScriptSupport.shellVariable`. `system` is cmd.exe on Windows. */
        kind: 'chosen' | 'system';
        /** The two parts of `body`, before any quoting. */
        text: string;
        forwarded: readonly string[];
      }
    | undefined;
}

export interface ScriptSupport {
  /** The name of the file that holds a folder's scripts. */
  manifest: string;
  /** The variable that names the shell for them. */
  shellVariable?: string;
  /** A text that differs between two versions of the manifest exactly when their scripts do. */
  fingerprint(manifestText: string): string | undefined;
  /** Whether a script looks as if it installs or publishes. Such a one never runs unread, even in a sandbox. */
  fetches(body: string): boolean;
  /** Variables that name a program inside a script and cannot be assigned to, with that program. */
  programVariables: Readonly<Record<string, string>>;
  /** Variables that hold a program's options, so that a script may build them from no other variable. */
  optionVariables: readonly string[];
}

export interface Installer {
  /** Whether these words ask for an install. */
  handles(words: readonly string[]): boolean;
  /** The canonical words of an install that it handles, and what to start for it. */
  plan(words: readonly string[]): Refusable<{ shown: string[]; argv: string[] }>;
  /** Why nothing may be installed in the project as it is now, if nothing may. */
  projectRefusal(validator: Validator): string | undefined;
  /** The user's own settings, which other commands are not shown. `privateFolder` is for copies of their files. */
  environment(env: Env, privateFolder: string): Record<string, string>;
  /** Call it before the install. What it gives says afterwards what was saved. */
  watch(place: CommandPlace): () => string;
}

/** Where a command is to run. All paths are absolute. */
export interface CommandPlace {
  /** The workspace. */
  root: string;
  cwd: string;
  /** `cwd` and its parents up to the repository's root, nearest first. */
  folders: readonly string[];
  /** The user's real environment. */
  env: Env;
}

/** What the validator lends an adapter while it judges a command. Relative paths start from `cwd`. */
export interface Validator extends CommandPlace {
  /** The command is part of a script, which a real shell will run. */
  inScript: boolean;
  /** The user has allowed a real shell, which gets whatever is refused. */
  shell: boolean;
  /** The same validator in another folder. */
  at(cwd: string): Validator;
  /** Where a path that may be read really leads. */
  realPath(path: string): Refusable<string>;
  /** The paths that match, relative to `folder`. None for a glob that is too costly. */
  expandGlob(glob: string, folder: string): string[];
  pathRefusal(path: string, access: 'read' | 'write'): string | undefined;
  /** Looks for paths that may not be read in each argument. */
  argumentsRefusal(args: readonly string[]): string | undefined;
  variableRefusal(name: string, value: string): string | undefined;
  /** Says that this preset is off, if it is. */
  presetRefusal(preset: string): string | undefined;
  /** Judges another command from the start. */
  admit(argv: readonly string[]): Admission;
  /** Judges the arguments of a program that may run, by the row for the last of its `shown` words. */
  admitArguments(call: ProgramCall): Admission;
}

export interface CommandStart extends CommandPlace {
  /** As the command names it. Empty when the environment is for no command in particular. */
  program: string;
  /** The user has allowed a real shell, so the command may not have been validated. */
  shell: boolean;
  /** The programs that ACUVO_ALLOW_COMMANDS admits. */
  allowed: readonly string[];
}

export interface CommandEnvironment {
  /** These outrank what is inherited, and `undefined` removes one. */
  variables: Env;
  /** Folders that go in front of PATH. */
  pathFolders?: readonly string[];
}

export interface UserFolders {
  env: Env;
  home: string;
  /** The platform's folder for caches, such as ~/.cache. */
  cache: string;
}

export interface NestedWorkspace {
  root: string;
  /** The folders above it, outermost first. */
  parents: readonly string[];
  /** The names of the presets that are on. */
  presets: readonly string[];
}

export interface SharedOutput {
  /** Absolute. It need not exist yet. */
  path: string;
  kind: 'file' | 'folder';
}
