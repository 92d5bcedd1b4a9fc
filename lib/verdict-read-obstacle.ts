/** Tells a suite that cannot start on this machine from one that the project's own code breaks. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from './command-package.ts';
import { dig, parseJson } from './core-json.ts';

export interface Obstacle {
  reason: string;
  fix: string;
}

/** `$1` in the texts is the pattern's group. A test, where there is one, must agree that the machine is at fault. */
type Sign = [pattern: RegExp, reason: string, fix: string, test?: (name: string, folders: string[]) => boolean];

const PYTHON_MANIFESTS =
  'pyproject.toml setup.py setup.cfg Pipfile requirements.txt requirements-dev.txt requirements-test.txt';
const DISTRIBUTIONS: Record<string, string> = {
  PIL: 'pillow',
  bs4: 'beautifulsoup4',
  cv2: 'opencv-python',
  sklearn: 'scikit-learn',
};

function isNodeDependency(name: string, folders: string[]): boolean {
  const manifests = folders.map((folder) => parseJson(textOf(join(folder, 'package.json'))));
  const declared = manifests.some(
    (manifest) => dig(manifest, 'dependencies', name) ?? dig(manifest, 'devDependencies', name),
  );
  return declared && !folders.some((folder) => existsSync(join(folder, 'node_modules', name)));
}

function isPythonDependency(name: string, folders: string[]): boolean {
  const inEach = (names: string): string[] => folders.flatMap((at) => names.split(' ').map((file) => join(at, file)));
  if (inEach(`${name} ${name}.py src/${name} src/${name}.py`).some(existsSync)) return false;
  const spelled = Object.hasOwn(DISTRIBUTIONS, name) ? DISTRIBUTIONS[name] : name.replaceAll('_', '[-_]');
  const listed = new RegExp(`(?:^\\s*|(?<!name ?= ?)["'])(?:py|python-)?${spelled}\\s*(?:[<>=~![;"']|$)`, 'im');
  return name === 'pytest' || inEach(PYTHON_MANIFESTS).some((file) => listed.test(textOf(file)));
}

export const NOT_INSTALLED: Obstacle = {
  reason: '`$1` is not installed',
  fix: "Install the project's dependencies, or put `$1` on PATH",
};
const MISSING = [NOT_INSTALLED.reason, NOT_INSTALLED.fix] as const;
const OFFLINE = ['a dependency could not be downloaded', "Fetch the project's dependencies while online"] as const;
const SIGNS: Sign[] = [
  [
    /^(?:\S*\/)?(?:\w*sh|make(?:\[\d+\])?|env|pyenv|bundler): (?:(?:line )?\d+: )?['‘]?([\w.+-]+)['’]?: (?:(?:command )?not found|No such file or directory)$/,
    ...MISSING,
  ],
  [
    /^(?:bundler: command not found: |npm (?:error|ERR!) npx canceled due to missing packages.*?\[")(@?[\w./-]+)/,
    ...MISSING,
  ],
  [/^\S*python[\d.]*: No module named (pytest|coverage|tox|nox|mypy|ruff|flake8|pylint|black)$/, ...MISSING],
  [/^error: linker `(\S+)` not found/, ...MISSING],
  [
    /(?:Cannot find (?:module|package)|Failed to resolve import) ['"]((?:@[\w.-]+\/)?\w[\w.-]*)/,
    'the dependency `$1` is not installed',
    "Install the project's dependencies, as with `npm install`",
    isNodeDependency,
  ],
  [
    /ModuleNotFoundError: No module named '(\w+)'/,
    'the dependency `$1` is not installed',
    "Install the project's Python requirements",
    isPythonDependency,
  ],
  [
    /: error: unrecognized arguments: (--cov|-n)\b/,
    'the pytest plugin behind `$1` is not installed',
    "Install the project's Python requirements",
  ],
  [
    /^Run `bundle install` to install missing gems|\(Bundler::GemNotFound\)$/,
    'some gems are not installed',
    'Run `bundle install`',
  ],
  [
    /^(?:npm (?:error|ERR!) Missing script: |make: \*\*\* No rule to make target )['"`]([\w:-]+)['"](?!, needed)/,
    'the project has no `$1` script or target',
    'Add it, or set "check" in .acuvo/config.json',
  ],
  [/^(?:go: |\S+\.go:\d+:\d+: ).*(?:dial tcp|proxyconnect|lookup disabled|toolchain not available)/, ...OFFLINE],
  [
    /^error: failed to (?:download|fetch)|^ +failed to download from|^\[ERROR\] .*(?:Could not transfer artifact|in offline mode)|Network access disabled by the environment/,
    ...OFFLINE,
  ],
  [
    /^go: \S+ requires (go >= [\d.]+)|^error: (rustc [\d.]+) is not supported|^(?:ERROR: |The )(JAVA_HOME) /,
    'the toolchain does not suit the project ($1)',
    'Install the version that the project asks for',
  ],
];

export function naming({ reason, fix }: Obstacle, name: string): Obstacle {
  return { reason: reason.replaceAll('$1', () => name), fix: fix.replaceAll('$1', () => name) };
}

/** Gives the obstacle that a line shows. Each name is looked up on disk once, and only so many of them. */
export function obstacleFinder(folders: string[]): (line: string) => Obstacle | null {
  const asked = new Set<string>();
  return (line) => {
    for (const [pattern, reason, fix, test] of SIGNS) {
      const name = pattern.exec(line)?.slice(1).join('');
      if (name === undefined || (test && (asked.has(name) || asked.size > 100))) continue;
      asked.add(name);
      if (!test || test(name, folders)) return naming({ reason, fix }, name);
    }
    return null;
  };
}
