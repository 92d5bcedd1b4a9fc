/**
 * Writes the profile for macOS's sandbox, which can only allow and deny: it mounts nothing and has no network of its own.
 * Of the rules for one operation the last that matches wins, but a rule for `file-write-unlink` beats any for `file-write*`.
 * The kernel matches the name that a file has on disk, in whatever case it was asked for.
 */
import { dirname } from 'node:path';
import type { SandboxPaths } from './command-sandbox-paths.ts';
import { within } from './sys-path.ts';
import { macSpellings } from './sys-platform-mac.ts';

export interface SeatbeltSettings {
  /** The private folder that TMPDIR names. */
  temp: string;
  /** `loopback` is every port of this machine. A list is the only loopback ports that may be called. */
  network: 'open' | 'loopback' | readonly number[];
  /** Under the seal, what was in /tmp before the run's first sealed command. It belongs to other programs. */
  foreign?: readonly string[] | undefined;
  /** The covered files can be listed. To other commands they seem absent, which a program that loads one takes better. */
  listsCovered?: boolean | undefined;
}

/** One rule may come to 64 kB at most, once it is compiled. */
const FILTERS_PER_RULE = 40;
/** With more than this in /tmp, a sealed command gets none of it. */
const MAX_FOREIGN = 300;

const TMP = '/private/tmp';
/** Java and Apple's own tools use this folder whatever TMPDIR says. */
const USER_TEMP = '/private/var/folders/[^/]+/[^/]+/T';
const TOP_OF_TEMP = new RegExp(`^(?:${TMP}|${USER_TEMP})/[^/]+`);
const pattern = (source: string): string => `(regex #"^${source}")`;

const TEMP_FOLDERS = [`(subpath "${TMP}")`, pattern(`${USER_TEMP}(/|$)`)];
/** What bash 3.2's here-documents, `mktemp` and the stubs in /usr/bin for git and the compilers cannot do without. */
const SYSTEM_TEMP_FILES = [
  `(literal "${TMP}")`,
  pattern(`${TMP}/sh-(thd|np)`),
  pattern(`${USER_TEMP}/(tmp[.]|xcrun_db|sh-np|hsperfdata_)`),
];
/** Scratch copies, the seal's files and the browser's profile, of this run and of others. */
const OUR_TEMP_FOLDERS = [pattern(`${TMP}/acuvo-`), pattern(`${USER_TEMP}/acuvo-`)];
/** Those of launchd, terminals and editors, which start programs or sign on request. */
const DESKTOP_SOCKETS = [
  pattern(`${TMP}/(com[.]apple[.]launchd|tmux-|ssh-|gpg-|dbus-|u?screens?|emacs|nvim|vscode-|[.]X11-unix)`),
  pattern('/private/var/run/com[.]apple[.]launchd'),
  pattern(`${USER_TEMP}/`),
];
/** Through this a JVM attaches to itself, as Mockito does. */
const JVM_SOCKET = pattern(`${USER_TEMP}/[.]java_pid`);

/** Users and groups, logs, the temp folder's name, fonts and file watching. None starts a program. */
const SERVICES = [
  ...['system.opendirectoryd.libinfo', 'system.opendirectoryd.membership', 'bsd.dirhelper', 'logd', 'system.logger'],
  ...['system.notification_center', 'PowerManagement.control', 'fonts', 'FontObjectsServer', 'FSEvents'],
];
/** Certificates, name servers and proxies. */
const NETWORK_SERVICES = [
  ...['SecurityServer', 'trustd.agent', 'ocspd', 'networkd'],
  ...['SystemConfiguration.DNSConfiguration', 'SystemConfiguration.configd'],
];
const PREFERENCE_SERVICES = ['cfprefsd.daemon', 'cfprefsd.agent'];
const DEVICES = ['null', 'zero', 'random', 'urandom', 'tty', 'ptmx', 'dtracehelper', 'stdout', 'stderr'];

const BASE_RULES = [
  '(version 1)',
  '(deny default)',
  '(allow process-fork process-exec)',
  '(deny process-info*)',
  '(allow process-info* signal mach-priv-task-port (target same-sandbox))',
  '(allow ipc-posix-sem ipc-posix-shm pseudo-tty system-socket iokit-get-properties)',
  '(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))',
  '(allow sysctl-read)',
  // The arguments and the environment of other processes.
  '(deny sysctl-read (sysctl-name-prefix "kern.procargs"))',
  // V8 and the JVM ask about the processor in a way that counts as writing.
  '(allow sysctl-write (sysctl-name "kern.tcsm_enable") (sysctl-name "kern.grade_cputype"))',
  // F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file that is open only for reading.
  '(deny system-fcntl (fcntl-command 80 110))',
  `(allow file-write* file-ioctl ${DEVICES.map((name) => `(literal "/dev/${name}")`).join(' ')} (subpath "/dev/fd"))`,
  // Only the terminals that it has opened itself.
  `(allow file-write* file-ioctl (require-all ${pattern('/dev/ttys')} (extension "com.apple.sandbox.pty")))`,
  '(allow file-read*)',
];

/** No path is written into the rules. Each is a parameter, so that no name can be read as a rule. */
class Profile {
  readonly #rules = [...BASE_RULES];
  readonly #parameters = new Map<string, string>();

  /** `literal` is the path alone, and `subpath` also all that is in it. */
  paths(kind: 'literal' | 'subpath', paths: readonly string[]): string[] {
    return [...new Set(paths.flatMap(macSpellings))].map((path) => {
      if (!this.#parameters.has(path)) this.#parameters.set(path, `P${this.#parameters.size}`);
      return `(${kind} (param "${this.#parameters.get(path)}"))`;
    });
  }

  always(rule: string): void {
    this.#rules.push(`(${rule})`);
  }

  /** With no filters there is no rule, since a bare one would match everything. */
  where(rule: string, filters: readonly string[]): void {
    for (let from = 0; from < filters.length; from += FILTERS_PER_RULE)
      this.always(`${rule} ${filters.slice(from, from + FILTERS_PER_RULE).join(' ')}`);
  }

  under(rule: string, paths: readonly string[] = []): void {
    this.where(rule, this.paths('subpath', paths));
  }

  toArguments(): string[] {
    const definitions = [...this.#parameters].map(([path, name]) => `-D${name}=${path}`);
    return ['-p', this.#rules.join('\n'), ...definitions, '--'];
  }
}

const pathsOf = (entries: readonly { path: string }[] = []): string[] => entries.map(({ path }) => path);
const services = (names: readonly string[]): string[] => names.map((name) => `(global-name "com.apple.${name}")`);
const callsTo = (filters: readonly string[]): string[] => filters.map((filter) => `(remote unix-socket ${filter})`);

function withParents(path: string): string[] {
  return dirname(path) === path ? [] : [path, ...withParents(dirname(path))];
}

/** The system's temp folders are shared. What the run needs of them, such as its workspace, can only be read. */
function addTempRules(profile: Profile, { needed }: SandboxPaths, { foreign }: SeatbeltSettings): void {
  const closesAll = foreign !== undefined && foreign.length > MAX_FOREIGN;
  if (!foreign) profile.where('allow file-write*', TEMP_FOLDERS);
  else if (closesAll) profile.where('deny file-read*', [pattern(`${TMP}/`)]);
  else profile.under('allow file-write*', [TMP]);
  if (foreign) profile.where('deny file-read*', [pattern(`${USER_TEMP}/`)]);
  profile.where('allow file-read* file-write*', SYSTEM_TEMP_FILES);
  if (!closesAll) profile.under('deny file-read* file-write*', foreign);
  profile.where('deny file-read* file-write*', OUR_TEMP_FOLDERS);
  const shown = needed.flatMap(macSpellings).flatMap((path) => TOP_OF_TEMP.exec(path)?.[0] ?? []);
  profile.under('allow file-read*', shown);
  profile.under('deny file-write*', shown);
}

/** The order is that of bubblewrap's mounts. */
function addFileRules(profile: Profile, paths: SandboxPaths, { temp, listsCovered }: SeatbeltSettings): void {
  const { veils = [], safeguarded, revealed, readOnly } = paths;
  const writable = [temp, ...paths.writable];
  const covered = pathsOf(paths.covered);
  const hidden = [...pathsOf(paths.hidden), ...covered];
  for (const { path, kept } of veils) {
    profile.under('deny file-read* file-write*', [path]);
    profile.under('allow file-read*', kept);
  }
  profile.under('allow file-read* file-write*', writable);
  profile.under('deny file-write*', safeguarded?.readOnly);
  profile.under('allow file-write*', [...(safeguarded?.caches ?? []), ...(paths.emptied ?? [])]);
  profile.under('allow file-read*', readOnly);
  profile.under('deny file-write*', readOnly);
  profile.under('deny file-read* file-write*', hidden);
  profile.under('allow file-read*', revealed?.folders);
  profile.under('deny file-write*', revealed?.folders);
  profile.under('deny file-read*', pathsOf(revealed?.hidden));
  // Resolving a path asks about each folder on the way.
  profile.always('allow file-read-metadata (vnode-type DIRECTORY)');
  if (listsCovered) profile.under('allow file-read-metadata', covered);

  // A rule stays with the name. So no folder may be renamed around what is guarded, or be swapped for a link.
  const guardedParents = [...readOnly, ...hidden].map(dirname);
  const pinned = [...writable, ...guardedParents, ...(paths.pinned ?? [])].flatMap(withParents);
  const mayBeWritten = (path: string): boolean =>
    TOP_OF_TEMP.test(path) || writable.some((top) => within(top, path) !== undefined);
  profile.where('deny file-write-unlink', profile.paths('literal', pinned.filter(mayBeWritten)));
}

function addNetworkRules(profile: Profile, paths: SandboxPaths, { temp, network }: SeatbeltSettings): void {
  if (network === 'open') {
    profile.always('allow network-bind network-inbound network-outbound');
    profile.where('allow mach-lookup', services(NETWORK_SERVICES));
    profile.where('deny network-outbound', callsTo([...DESKTOP_SOCKETS, ...OUR_TEMP_FOLDERS]));
  } else {
    // `localhost` would leave out the address that a JVM binds to.
    profile.always('allow network-bind network-inbound (local ip "*:*")');
    const places = profile.paths('subpath', [temp, ...paths.writable]);
    const sockets = [...places, JVM_SOCKET].map((filter) => `(local unix-socket ${filter})`);
    profile.where('allow network-bind network-inbound', sockets);
    const ports = (network === 'loopback' ? ['*'] : network).map((port) => `(remote ip "localhost:${port}")`);
    profile.where('allow network-outbound', ports);
  }
  // Under the seal, a socket in the workspace may be another program's, such as a database's.
  const isSealed = typeof network !== 'string';
  const own = isSealed ? profile.paths('subpath', [temp]) : profile.paths('subpath', [temp, ...paths.writable]);
  profile.where('allow network-outbound', callsTo(isSealed ? own : [...own, JVM_SOCKET]));
  profile.where('deny network-outbound', callsTo(profile.paths('subpath', pathsOf(paths.hidden))));
}

/** What stands between `sandbox-exec` and the command. */
export function seatbeltArguments(paths: SandboxPaths, settings: SeatbeltSettings): string[] {
  const profile = new Profile();
  profile.where('allow mach-lookup', services(SERVICES));
  // Preferences come from files in the home folder, which the seal hides.
  if (!settings.foreign) {
    profile.always('allow user-preference-read');
    profile.where('allow mach-lookup', services(PREFERENCE_SERVICES));
  }
  addTempRules(profile, paths, settings);
  addFileRules(profile, paths, settings);
  addNetworkRules(profile, paths, settings);
  return profile.toArguments();
}
