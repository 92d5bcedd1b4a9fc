/** Says when the sandbox or the seal probably caused a failure, and what to do instead. */
import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { type CommandPolicy, type Launch, SCRATCH_FOLDER } from './command-policy.ts';
import { veilsFor } from './command-sandbox-paths.ts';
import { gitHoldsDeniedFiles } from './command-seal.ts';
import { isVeiled } from './command-seal-paths.ts';
import { escapeRegExp, matchesAny } from './core-glob.ts';
import { isBulky } from './eco-generated.ts';
import { textOf } from './sys-file.ts';
import { userHome } from './sys-folders.ts';
import { expandHome } from './sys-path.ts';
import { SYSTEM } from './sys-platform.ts';
import { credentialFiles } from './workspace-credentials.ts';
import { deniedByRules } from './workspace-listed.ts';

const BLOCKED_WRITE = /\bEROFS\b|read-only file system|\bEBUSY\b|resource busy|readonly database/i;
const BLOCKED_READ = [
  /(?:ENOENT|EACCES|No such file|Permission denied|Cannot connect).*(?:\.ssh|\.aws|\.config\/gh|\.kube|\.netrc|docker\.sock)/i,
  /authentication agent/i,
];
const NO_NETWORK = [
  /\b(?:ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b/i,
  /network is unreachable|connection refused|(?:failed to|couldn't|could not) connect/i,
  /failure in name resolution|could not resolve|unable to resolve|dns error|no such host|UnknownHost/i,
];

/** macOS's sandbox refuses a read, a write and a connection with the same error. */
const isDeniedBySandbox = (output: string): boolean =>
  SYSTEM.sandboxOnlyDenies && /\bEPERM\b|operation not permitted/i.test(output);
const isConnectionDeniedBySandbox = (output: string): boolean =>
  output.split('\n').some((line) => isDeniedBySandbox(line) && /connect|urlopen|dial |socket/i.test(line));

/** A sentence on a failure that the sandbox probably caused. */
export function sandboxHint(output: string, offline: boolean): string | undefined {
  const lacksNetwork = offline && isConnectionDeniedBySandbox(output);
  if (BLOCKED_WRITE.test(output) || (isDeniedBySandbox(output) && !lacksNetwork))
    return 'The sandbox probably caused this: commands can write only to the workspace and the temp folder, and not to .git, .acuvo or readOnlyPaths. The user can lift it with --sandbox off.';
  if (matchesAny(output, BLOCKED_READ))
    return "The sandbox probably caused this: it hides the user's credentials and the Docker and ssh-agent sockets. The user can lift it with --sandbox off.";
  return lacksNetwork || (offline && matchesAny(output, NO_NETWORK))
    ? 'The sandbox probably caused this: under --sandbox offline there is no network.'
    : undefined;
}

export interface Attempted {
  step: Launch & { text: string };
  output: string;
  failed: boolean;
}

const BY_SEAL = 'The seal probably caused this:';
const READ_ONLY_HINT = `${BY_SEAL} what a rewind could not bring back is read-only: ignored data, installed packages, env files, and all outside the workspace but ${SCRATCH_FOLDER}. Write to ${SCRATCH_FOLDER} or to a new path.`;
const BLOCKED_GIT =
  /(?:\.git\b|\.lock\b|\bindex\b|\bobject\b).*read-only file system|unable to (?:create|write) .*(?:index|object)/i;
/** These can be told to fail in silence. */
const FETCHES = /\b(?:curl|wget)\b/;
const FETCHES_FROM_AFAR = /\b(?:curl|wget)\b[^|;&\n]*https?:\/\/(?!localhost|127\.0\.0\.1|\[::1\])/;
const NOT_FOUND = /no such file|ENOENT|not found|cannot (?:find|access|open)|does not exist/i;
const PATH_WORD = /(?:~|\.\.|\$HOME|(?<![\w.~-]))\/[\w./@+-]+/g;
const VARIABLE_NAME = /^\s*(?:export\s+)?([A-Z_][A-Z\d_]{3,})\s*=/gm;
const MAX_PATHS_TRIED = 50;

/** A hidden file that the failure names, itself or by one of its variables. */
function hiddenFileHint({ step, output, failed }: Attempted, { paths, scope }: CommandPolicy): string | undefined {
  if (!failed) return undefined;
  const files = credentialFiles(paths, scope);
  const isNamed = (path: string): boolean =>
    new RegExp(`(?<![\\w.])${escapeRegExp(basename(path))}(?![\\w-]|\\.\\w)`).test(`${step.text}\n${output}`) ||
    Array.from(textOf(path).matchAll(VARIABLE_NAME)).some(([, name = '']) => output.includes(name));
  const named = files.find(isNamed);
  if (!named) return undefined;
  const who = step.access ? 'sealed commands' : 'a script that you wrote';
  return `${BY_SEAL} ${basename(named)}, like every env and credential file, is hidden from ${who}. The project's own tests and scripts see it, when they are run as plain commands.`;
}

function denyRuleHint({ step, output, failed }: Attempted, { paths }: CommandPolicy): string | undefined {
  const isRefused = /permission denied|EACCES/i.test(output) || isDeniedBySandbox(output);
  if (!failed || !(NOT_FOUND.test(output) || isRefused)) return undefined;
  const names = deniedByRules(paths).map((path) => basename(path));
  const named = names.find((name) => step.text.includes(name) || output.includes(name) || isBulky(name));
  return (
    named &&
    `${BY_SEAL} a deny rule in Claude Code's settings hides ${named} from your own commands. Work without it. A build or a test that needs it is to be run as a plain command.`
  );
}

function namesVeiledPath({ step, output }: Attempted, policy: CommandPolicy): boolean {
  if (!NOT_FOUND.test(output) && !isDeniedBySandbox(output)) return false;
  const veils = veilsFor(policy.paths, policy);
  const words = [...new Set(`${step.text}\n${output}`.match(PATH_WORD))].slice(0, MAX_PATHS_TRIED);
  return words
    .map((word) => resolve(step.cwd, expandHome(word.replace(/^\$HOME/, '~'), userHome(policy.env))))
    .some((path) => isVeiled(path, veils) && existsSync(path));
}

/** As `sandboxHint`, for a sealed command or the model's own script. A pipe may have hidden that it `failed`. */
export async function sealHint(attempted: Attempted, policy: CommandPolicy): Promise<string | undefined> {
  const { step, output, failed } = attempted;
  if (!step.access) return hiddenFileHint(attempted, policy) ?? denyRuleHint(attempted, policy);
  if (/not a git repository/.test(output) && (await gitHoldsDeniedFiles(policy.paths, policy)))
    return `${BY_SEAL} git holds files that denyPaths hides, so its history is closed to the shell. Use git_status, git_diff and git_log.`;
  const ofRule = denyRuleHint(attempted, policy);
  if (ofRule) return ofRule;
  if (namesVeiledPath(attempted, policy))
    return `${BY_SEAL} other projects and the user's own files are hidden. Only this repository, the system and its toolchains can be seen.`;
  if (isDeniedBySandbox(output) && /unable to access '.*\.git\/config'/.test(output))
    return `${BY_SEAL} git's settings hold a login, so git is closed to the shell. Use git_status, git_diff and git_log.`;
  // What a reading command prints is what it has read, however much that looks like an error.
  if (step.readsOnly) return hiddenFileHint(attempted, policy);
  if (BLOCKED_GIT.test(output))
    return `${BY_SEAL} .git is read-only. Commit with git_commit, and branch with git_branch. In place of git stash, run the command with on: "original", or on: "original_code" to keep your new tests.`;
  if (BLOCKED_WRITE.test(output)) return READ_ONLY_HINT;
  const lacksNetwork =
    matchesAny(output, NO_NETWORK) ||
    isConnectionDeniedBySandbox(output) ||
    (failed && FETCHES.test(step.text)) ||
    FETCHES_FROM_AFAR.test(step.text);
  if (lacksNetwork && step.access === 'sealed')
    return `${BY_SEAL} there is no network, but for the servers that start_process has started. Use fetch_url for the web, and call_endpoint or curl for such a server. A toolchain's own command has the network when it is run alone. Installs are the user's to allow.`;
  return hiddenFileHint(attempted, policy) ?? (isDeniedBySandbox(output) ? READ_ONLY_HINT : undefined);
}
