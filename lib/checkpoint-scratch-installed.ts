/** Gives a scratch copy the project's installed dependencies, with all that led back to the live tree re-aimed. */
import { existsSync, lstatSync, mkdirSync, realpathSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { type Copy, copyAll, copyEntry, entriesOf, gather, reaim } from './checkpoint-scratch-files.ts';
import { commandEnv, locateProgram } from './command-env.ts';
import { textOf } from './command-package.ts';
import type { CommandPolicy } from './command-policy.ts';
import type { Env } from './core-env.ts';
import { dig, parseJson } from './core-json.ts';
import { readText } from './sys-file.ts';
import { startProcess } from './sys-process.ts';
import { within } from './workspace-path.ts';

const CACHE = /^(?:\.(?:cache|vite|vite-temp|vitest|tmp|astro)|__pycache__)$/;
/** Folders that hold packages or scripts, in node_modules or a virtualenv. Any other is a package. */
const HOLDER = /^(?:@[^/]+|\.?bin|lib(?:64)?(?:\/(?:python|pypy)[^/]*(?:\/site-packages)?)?)$/;
const EDITABLE = /\.(?:pth|egg-link)$|^_.*\.py$/;
const CARGO_LIMIT = { entries: 50_000, bytes: 2e9 };

function smallText(path: string): string | undefined {
  const text = readText(path, 200_000);
  return text.ok ? text.value : undefined;
}

/** Makes `to` a real folder of links to the packages in `from`. Entries that `to` has already are kept. */
export function lend(copy: Copy, from: string, to: string, under = ''): void {
  mkdirSync(to, { recursive: true });
  const isVirtualenv = existsSync(join(from, under.replace(/[^/]+/g, '..'), 'pyvenv.cfg'));
  for (const entry of entriesOf(from)) {
    const [source, target, path] = [join(from, entry.name), join(to, entry.name), join(under, entry.name)];
    if (CACHE.test(entry.name) || lstatSync(target, { throwIfNoEntry: false })) continue;
    if (entry.isFile()) {
      const text = smallText(source);
      const aimed = text && !text.includes('\0') ? reaim(copy, text) : text;
      // Python finds its virtualenv from where its own program is.
      if (text === undefined && /bin$/.test(under) && !/^python/.test(entry.name)) symlinkSync(source, target);
      else if (aimed === text) copyEntry(copy, source, target);
      else writeFileSync(target, aimed as string, { mode: statSync(source).mode });
    } else if (!entry.isDirectory()) copyEntry(copy, source, target);
    else if (HOLDER.test(path) && (isVirtualenv || /^[@.]/.test(path))) lend(copy, source, target, path);
    else if (!copy.overridden.some((file) => file.startsWith(`${source}/`))) symlinkSync(source, target);
    else if (entry.name === '.pnpm') lend(copy, source, target, path);
    else
      for (const file of gather([source], { entries: Infinity, bytes: Infinity }) ?? [])
        copyEntry(copy, file, target + file.slice(source.length));
  }
}

function packagesIn(folder: string): string[] {
  return entriesOf(folder).flatMap(({ name }) => {
    if (name[0] === '@') return entriesOf(join(folder, name)).map((entry) => `${name}/${entry.name}`);
    return name[0] === '.' ? [] : [name];
  });
}

/** Node runs a linked package from its real place, so what that package imports comes from the live tree. */
export function doubtPackages(copy: Copy, folders: readonly string[]): void {
  const isOwn = (path: string) =>
    existsSync(path) &&
    /^(?!(?:.*\/)?node_modules\/)/.test(within(copy.top, realpathSync.native(path)) ?? 'node_modules/');
  const own = new Set<string>();
  const installed: string[] = [];
  for (const folder of folders) {
    for (const name of packagesIn(folder))
      if (isOwn(join(folder, name))) own.add(name);
      else installed.push(join(folder, name));
    for (const { name } of entriesOf(join(folder, '.pnpm'))) {
      if (/(?:^|@)file\+/.test(name)) copy.doubts.add(`pnpm installed ${name} from the live tree's files.`);
      installed.push(join(folder, '.pnpm', name, 'node_modules', name.replace(/(?<=.)@.*/, '').replace('+', '/')));
    }
  }
  for (const folder of own.size > 0 ? installed : []) {
    const manifest = parseJson(textOf(join(folder, 'package.json')));
    const fields = ['dependencies', 'peerDependencies', 'optionalDependencies'];
    const needed = fields.flatMap((field) => Object.keys(dig(manifest, field) ?? {}));
    for (const name of needed.filter((each) => own.has(each))) {
      const real = realpathSync.native(folder);
      const beside = real.slice(0, real.lastIndexOf('/node_modules/'));
      const nearest = [real, beside].map((at) => join(at, 'node_modules', name)).find(existsSync);
      if (!nearest || isOwn(nearest))
        copy.doubts.add(`The installed package ${dig(manifest, 'name')} loads ${name} from the live tree.`);
    }
  }
}

/**
 * An interpreter outside the project may hold an editable install of it. Then a virtualenv with the same packages
 * stands in for it, which unlike PYTHONPATH also hides the modules that the copy lacks. Returns what `policy.env` needs.
 */
export async function standInPython(copy: Copy, policy: CommandPolicy): Promise<Env> {
  const cwd = policy.paths.root;
  const env = commandEnv(policy, cwd);
  const python = locateProgram('python3', env);
  if (!python) return {};
  const probe = `import sys; print(sys.executable, '%d.%d' % sys.version_info[:2], *sys.path, sep='\\n')`;
  const chunks: Buffer[] = [];
  const onOutput = (chunk: Buffer, stream: string) => stream === 'stdout' && chunks.push(chunk);
  const spec = { argv: [python, '-c', probe], cwd, env, signal: copy.signal, timeoutMs: 20_000, onOutput };
  const { exitCode } = await startProcess(spec).done;
  const [program = '', version = '', ...path] = Buffer.concat(chunks).toString().split('\n');
  const sites = path.filter((folder) => /\/(?:site|dist)-packages$/.test(folder));
  const isLive = (text: string) => reaim(copy, text) !== text;
  const editable = sites.some((site) =>
    entriesOf(site).some(({ name }) => EDITABLE.test(name) && isLive(textOf(join(site, name)))),
  );
  if (exitCode === 0 && !editable && !path.some(isLive)) return {};
  if (exitCode !== 0 || !editable || env.VIRTUAL_ENV?.startsWith(copy.base + copy.top)) {
    copy.doubts.add(`${python} may import the project from the live tree.`);
    return {};
  }
  const home = join(copy.base, '.acuvo-python');
  const bin = join(home, 'bin');
  const real = realpathSync.native(program);
  for (const site of sites) lend(copy, site, join(home, `lib/python${version}/site-packages`));
  writeFileSync(join(home, 'pyvenv.cfg'), `home = ${dirname(real)}\n`);
  mkdirSync(bin);
  for (const name of ['python', 'python3', `python${version}`]) symlinkSync(real, join(bin, name));
  for (const folder of new Set([dirname(program), ...sites.map((site) => join(site, '../../../bin'))]))
    for (const { name } of entriesOf(folder)) {
      const body = /^#!(?:.*python.*|\/bin\/sh\n'''exec'.*\n' ''')\n([\s\S]*)/.exec(
        smallText(join(folder, name)) ?? '',
      );
      if (body && !existsSync(join(bin, name)))
        writeFileSync(join(bin, name), `#!${bin}/python\n${body[1]}`, { mode: 0o755 });
    }
  return { PATH: `${bin}${delimiter}${env.PATH}`, VIRTUAL_ENV: home };
}

/**
 * Seeds the copy's target folder with built dependencies. The project's own crates are always built anew: cargo would
 * take them for fresh, with the live tree's paths compiled in. Returns what `policy.env` needs.
 */
export async function seedCargo(copy: Copy, home: string, env: Env): Promise<Env> {
  const locked = [...textOf(join(home, 'Cargo.lock')).matchAll(/^name = "(.+)"\s+version = .*\s+(source)?/gm)];
  const own = new Set(locked.filter((match) => !match[2]).map((match) => match[1]));
  const fetched = new Set(locked.map((match) => match[1]).filter((name) => !own.has(name)));
  const from = join(env.CARGO_TARGET_DIR ?? join(home, 'target'), 'debug');
  const target = join(copy.base, home, 'target');
  const units = entriesOf(join(from, '.fingerprint')).filter(({ name }) => fetched.has(name.slice(0, -17)));
  const hashes = new Set(units.map(({ name }) => name.slice(-16)));
  const parts = ['.fingerprint', 'build', 'deps'];
  const built = parts
    .flatMap((part) => entriesOf(join(from, part)).map(({ name }) => join(from, part, name)))
    .filter((path) => hashes.has(/-(\w{16})(?:\.|$)/.exec(basename(path))?.[1] ?? ''));
  if (built.length > 0) for (const part of parts) mkdirSync(join(target, 'debug', part), { recursive: true });
  await copyAll(copy, gather(built, { ...CARGO_LIMIT }) ?? [], (path) =>
    join(target, 'debug', path.slice(from.length)),
  );
  // These outrank a config file that names a shared folder.
  return { CARGO_TARGET_DIR: target, CARGO_BUILD_BUILD_DIR: target };
}
