/** Keeps Node, Python and cargo in a scratch copy from reaching back into the live tree. */
import { existsSync, mkdirSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join, relative } from 'node:path';
import { type Copy, copyAll, entriesOf, gather, lend, namesLive } from './checkpoint-scratch-files.ts';
import { commandEnv, locateProgram } from './command-env.ts';
import { launch } from './command-launch.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { Env } from './core-env.ts';
import { dig, parseJson } from './core-json.ts';
import { readText, textOf } from './sys-file.ts';
import { startProcess } from './sys-process.ts';

const EDITABLE = /\.(?:pth|egg-link)$|\/_[^/]*\.py$/;
const LOCATION = /(?<="packageLocation": ")(?:(\.\/\.yarn\/__virtual__\/[^/]+\/)(\d+)\/)?([^"]+)/g;
const SHEBANG = /^#!(?:.*python.*|\/bin\/sh\n'''exec'.*\n' ''')/;

const pathsIn = (folder: string) => entriesOf(folder).map(({ name }) => join(folder, name));
const hashOf = (path: string) => /-(\w{16})(?:\.[^/]*)?$/.exec(path)?.[1];

function packagesIn(folder: string): string[] {
  return pathsIn(folder).flatMap((path) => {
    if (path.endsWith('/.pnpm')) return pathsIn(path).flatMap((each) => packagesIn(join(each, 'node_modules')));
    return basename(path)[0] === '@' ? packagesIn(path) : basename(path)[0] !== '.' && existsSync(path) ? [path] : [];
  });
}

/** Node runs a linked package from its real place, so what that package imports comes from the live tree. */
export function doubtPackages(copy: Copy, folders: readonly string[]): void {
  const real = [...new Set(folders.flatMap(packagesIn).map((path) => realpathSync.native(path)))];
  const manifestOf = (path: string) => parseJson(textOf(join(path, 'package.json')));
  const own = real.filter((path) => namesLive(copy, path) && !path.includes('/node_modules/', copy.top.length));
  const names = new Set(own.map((path) => dig(manifestOf(path), 'name')));
  for (const path of real.filter((each) => /[/@]file\+/.test(each))) copy.doubts.add(`${path} mirrors the live tree.`);
  for (const manifest of own.length > 0 ? real.filter((path) => !own.includes(path)).map(manifestOf) : [])
    for (const field of ['dependencies', 'peerDependencies', 'optionalDependencies'])
      for (const name of Object.keys(dig(manifest, field) ?? {}).filter((each) => names.has(each)))
        copy.doubts.add(`The installed package ${dig(manifest, 'name')} loads ${name} from the live tree.`);
}

/** Plug'n'Play names yarn's shared cache by a relative path, or by a number of steps up from .yarn. */
export function aimPlugAndPlay({ top, base }: Copy, file: string): void {
  const aim = (location: string, virtual: string | undefined, steps: string, rest: string) => {
    const live = join(dirname(file), virtual ? `.yarn${'/..'.repeat(Number(steps))}` : '', rest);
    const path = relative(dirname(base + file), live);
    if (live.startsWith(`${top}/`)) return location;
    return `${virtual ? path.replace(/^(?:\.\.\/)+/, (up) => `${virtual}${up.length / 3 + 1}/`) : path}/`;
  };
  const text = readText(file, 100e6);
  if (text.ok) writeFileSync(base + file, text.value.replace(LOCATION, aim));
}

/** Stands a virtualenv in for an outside Python with an editable install. PYTHONPATH could not hide a removed module. */
export async function standInPython(copy: Copy, policy: CommandPolicy): Promise<Env> {
  const env = commandEnv(policy, policy.paths.root);
  const python = locateProgram('python3', env);
  if (!python) return {};
  const probe = `import sys; print(sys.executable, '%d.%d' % sys.version_info[:2], *sys.path, sep='\\n')`;
  const chunks: Buffer[] = [];
  const onOutput = (chunk: Buffer, stream: string) => stream === 'stdout' && chunks.push(chunk);
  // A virtualenv's interpreter, and the .pth files that it reads as it starts, are workspace code.
  const spec = await launch({ argv: [python, '-c', probe], cwd: policy.paths.root, env: {} }, policy);
  if (!spec.ok) throw new Error(spec.message);
  const { exitCode } = await startProcess({ ...spec.value, signal: copy.signal, onOutput, timeoutMs: 20_000 }).done;
  const [program = '', version = '', ...path] = Buffer.concat(chunks).toString().split('\n');
  const sites = path.filter((folder) => /\/(?:site|dist)-packages$/.test(folder));
  const editable = sites.flatMap(pathsIn).some((file) => EDITABLE.test(file) && namesLive(copy, textOf(file)));
  const isFixed = env.VIRTUAL_ENV?.startsWith(copy.base + copy.top);
  if (exitCode !== 0 || (editable ? isFixed : namesLive(copy, path.join('\n'))))
    copy.doubts.add(`${python} may import the project from the live tree.`);
  if (!editable || isFixed) return {};
  const [home, bin] = [`${copy.base}/.python`, `${copy.base}/.python/bin`];
  const real = realpathSync.native(program);
  for (const site of sites) lend(copy, site, join(home, `lib/python${version}/site-packages`));
  writeFileSync(join(home, 'pyvenv.cfg'), `home = ${dirname(real)}\n`);
  mkdirSync(bin);
  for (const name of ['python', 'python3', `python${version}`]) symlinkSync(real, join(bin, name));
  for (const folder of new Set([dirname(program), ...sites.map((site) => join(site, '../../../bin'))]))
    for (const { name } of entriesOf(folder)) {
      const text = readText(join(folder, name), 100_000);
      if (text.ok && SHEBANG.test(text.value) && !existsSync(join(bin, name)))
        writeFileSync(join(bin, name), text.value.replace(SHEBANG, `#!${bin}/python`), { mode: 0o755 });
    }
  return { PATH: `${bin}${delimiter}${env.PATH}`, VIRTUAL_ENV: home };
}

/** Only dependencies are seeded: cargo would take the project's crates for fresh, with live paths compiled in. */
export async function seedCargo(copy: Copy, home: string, env: Env): Promise<Env> {
  const locked = [...textOf(join(home, 'Cargo.lock')).matchAll(/^name = "(.+)"\s+version = .*\s+(source)?/gm)];
  const own = new Set(locked.filter((match) => !match[2]).map((match) => match[1]));
  const fetched = new Set(locked.map((match) => match[1]).filter((name) => !own.has(name)));
  const from = join(env.CARGO_TARGET_DIR ?? join(home, 'target'), 'debug');
  const target = join(copy.base, home, 'target');
  const units = pathsIn(join(from, '.fingerprint')).filter((path) => fetched.has(basename(path).slice(0, -17)));
  const hashes = new Set(units.map(hashOf));
  const parts = ['.fingerprint', 'build', 'deps'];
  const built = parts.flatMap((part) => pathsIn(join(from, part))).filter((path) => hashes.has(hashOf(path)));
  if (built.length > 0) for (const part of parts) mkdirSync(join(target, 'debug', part), { recursive: true });
  await copyAll(copy, gather(built, { bytes: 2e9 }), (path) => join(target, 'debug', path.slice(from.length)));
  // These outrank a config file that names a shared folder.
  return { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target };
}
