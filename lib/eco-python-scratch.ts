/** Keeps Python in a scratch copy from importing the project from the live tree. */

import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import type { Env } from './core-env.ts';
import { poetryIdOf, poetryVirtualenv } from './eco-python-poetry.ts';
import { activeVirtualenv } from './eco-python-virtualenv.ts';
import type { PackageLayout, ScratchCommands, ScratchCopy, ScratchSupport } from './eco-types-scratch.ts';
import { namesIn, readBytes, readText, textOf } from './sys-file.ts';
import { linkOrStandIn } from './sys-link.ts';
import { removeWhole } from './sys-locked.ts';
import { fileTraits, withSlashes } from './sys-platform-paths.ts';

interface Interpreter {
  executable: string;
  /** As in `3.12`. */
  version: string;
  /** Its folders of installed packages. */
  sites: string[];
}

const VIRTUALENV: PackageLayout = {
  containers: /^(?:bin|Scripts|Lib(?:\/site-packages)?|lib(?:64)?(?:\/(?:python|pypy)[^/]*(?:\/site-packages)?)?)$/,
  // Python finds its virtualenv from where its program is, so a link would lead it to the live one.
  neverLinked: /^python/,
};
/** The files by which an editable install points at its source. */
const EDITABLE = /\.(?:pth|egg-link)$|^_.*\.py$/s;
/** The second form is what pip writes when the interpreter's path is long or has a space. */
const SHEBANG = /^#!(?:.*python.*|\/bin\/sh\n'''exec'.*\n' ''')/;
const PROBE = `import sys; print(sys.executable, '%d.%d' % sys.version_info[:2], *sys.path, sep='\\n')`;
const LAUNCHER_LINE = /#![^\0\r\n]+(?=[\r\n]+PK)/g;
const MAX_LAUNCHER_BYTES = 1_000_000;
const MAX_SCRIPT_BYTES = 100_000;

function installsLiveTree(copy: ScratchCopy, site: string): boolean {
  return namesIn(site).some((name) => EDITABLE.test(name) && copy.namesLiveTree(textOf(join(site, name))));
}

/** On Windows a script is a program, then `#!` and its interpreter on a line, and then a zip archive. */
function redirectLauncher(copy: ScratchCopy, live: string, name: string): void {
  const path = copy.counterpart(join(live, 'Scripts', name));
  const bytes = readBytes(path, MAX_LAUNCHER_BYTES);
  if (!bytes.ok || !copy.namesLiveTree(bytes.value.toString())) return;
  const redirect = (line: string): string =>
    Buffer.from(copy.redirect(Buffer.from(line, 'latin1').toString())).toString('latin1');
  const redirected = Buffer.from(bytes.value.toString('latin1').replace(LAUNCHER_LINE, redirect), 'latin1');
  // It may be a link to the live one.
  removeWhole(path);
  writeFileSync(path, redirected);
  const isStillLive = copy.namesLiveTree(redirected.toString());
  if (isStillLive && installsLiveTree(copy, join(live, 'Lib/site-packages')))
    copy.doubts.add(`${name} starts the Python of ${live}, which imports the project from the live tree.`);
}

function copyVirtualenv(copy: ScratchCopy, live: string): void {
  const own = copy.counterpart(live);
  copy.linkPackages(live, own, VIRTUALENV);
  const launchers = namesIn(join(own, 'Scripts')).filter((name) => name.endsWith('.exe'));
  for (const name of launchers) redirectLauncher(copy, live, name);
}

/** Copies the Python scripts in `folder` to `bin`, to be run by the interpreter there. */
function copyScripts(folder: string, bin: string): void {
  for (const name of namesIn(folder)) {
    const script = readText(join(folder, name), MAX_SCRIPT_BYTES);
    if (!script.ok || !SHEBANG.test(script.value) || existsSync(join(bin, name))) continue;
    writeFileSync(join(bin, name), script.value.replace(SHEBANG, `#!${bin}/python`), { mode: 0o755 });
  }
}

/** Makes a virtualenv in `home` with the interpreter's packages, aimed at the copy. */
function makeVirtualenv(copy: ScratchCopy, home: string, { executable, version, sites }: Interpreter): void {
  const bin = join(home, 'bin');
  const realExecutable = realpathSync.native(executable);
  for (const site of sites) copy.linkPackages(site, join(home, `lib/python${version}/site-packages`));
  writeFileSync(join(home, 'pyvenv.cfg'), `home = ${dirname(realExecutable)}\n`);
  mkdirSync(bin);
  for (const name of ['python', 'python3', `python${version}`]) symlinkSync(realExecutable, join(bin, name));
  const scriptFolders = new Set([dirname(executable), ...sites.map((site) => join(site, '../../../bin'))]);
  for (const folder of scriptFolders) copyScripts(folder, bin);
}

/** Poetry names a virtualenv after its project's path, so each gets a counterpart in `folder`. Gives the live ones. */
function copyPoetryVirtualenvs(copy: ScratchCopy, folder: string, liveEnv: Env): string[] {
  const projects = copy.paths.filter((path) => basename(path) === 'pyproject.toml').map((path) => dirname(path));
  return projects.flatMap((project) => {
    const live = poetryVirtualenv(project, liveEnv);
    const executable = `${live}/bin/python`;
    if (!live || !existsSync(executable)) return [];
    const version = live.slice(live.lastIndexOf('-py') + '-py'.length);
    const name = basename(live).replace(poetryIdOf(project), poetryIdOf(copy.counterpart(project)));
    const sites = namesIn(join(live, 'lib')).map((python) => join(live, 'lib', python, 'site-packages'));
    makeVirtualenv(copy, join(folder, name), { executable, version, sites });
    // It says whether the system's packages are seen too.
    writeFileSync(join(folder, name, 'pyvenv.cfg'), textOf(join(live, 'pyvenv.cfg')));
    return live;
  });
}

/** Stands a virtualenv in for an outside Python with an editable install. PYTHONPATH could not hide a removed module. */
async function standInForOutsidePython(copy: ScratchCopy, commands: ScratchCommands): Promise<Env> {
  const hasPython = [...copy.paths, ...copy.overridden].some((path) => path.endsWith('.py'));
  const python = hasPython ? commands.locate(fileTraits().hasSymlinks ? 'python3' : 'python') : undefined;
  if (!python) return {};
  const env = commands.env();
  const { exitCode, stdout } = await commands.run([python, '-c', PROBE]);
  const [executable = '', version = '', ...searchPath] = stdout.split(/\r?\n/);
  const sites = searchPath.filter((folder) => /\/(?:site|dist)-packages$/.test(withSlashes(folder)));
  const isEditable = sites.some((site) => installsLiveTree(copy, site));
  const usesCopiedVirtualenv = env.VIRTUAL_ENV?.startsWith(copy.counterpart(copy.top));
  // The stand-in is made of links to the interpreter.
  const canStandIn = !usesCopiedVirtualenv && fileTraits().hasSymlinks;
  const reachesLiveTree = isEditable ? !canStandIn : copy.namesLiveTree(searchPath.join('\n'));
  if (exitCode !== 0 || reachesLiveTree) copy.doubts.add(`${python} may import the project from the live tree.`);
  if (!isEditable || !canStandIn) return {};
  const home = join(copy.base, '.python');
  makeVirtualenv(copy, home, { executable, version, sites });
  return { PATH: `${home}/bin${delimiter}${env.PATH}`, VIRTUAL_ENV: home };
}

async function environment(copy: ScratchCopy, commands: ScratchCommands): Promise<Env> {
  const { liveEnv, liveFolders } = commands;
  const poetryFolder = join(copy.base, '.poetry');
  const copied = copyPoetryVirtualenvs(copy, poetryFolder, liveEnv);
  const active = activeVirtualenv({ env: liveEnv, folders: liveFolders });
  const isServed = active !== undefined && active !== liveEnv.VIRTUAL_ENV && copied.includes(active);
  return {
    // The copy's packages are links to the live ones, which a sync would remove.
    UV_NO_SYNC: '1',
    ...(copied.length > 0 ? { POETRY_VIRTUALENVS_PATH: poetryFolder } : {}),
    ...(isServed ? {} : await standInForOutsidePython(copy, commands)),
  };
}

export const scratch: ScratchSupport = {
  placeIgnored(copy, path, has) {
    if (has('pyvenv.cfg')) copyVirtualenv(copy, path);
    else if (has('conda-meta')) linkOrStandIn(path, copy.counterpart(path));
    else return false;
    return true;
  },
  environment,
};
