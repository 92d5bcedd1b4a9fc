/** What a Python package depends on, and the checks that it has besides its tests. */
import { quote } from './core-text.ts';
import type { PackageSupport } from './eco-types-packages.ts';
import type { SuitePlace } from './eco-types-tests.ts';

/** A list of what the package cannot do without, in pyproject.toml or setup.py. */
const REQUIRED_LIST = /^\s*(?:dependencies|install_requires) *= *\[((?:"[^"]*"|'[^']*'|[^\]])*)\]/m;
const POETRY_TABLE = /^\[tool\.poetry\.dependencies\]\n((?:(?!\[).*\n?)*)/m;
/** A name and its version. One with a marker after `;` may be for another platform. */
const REQUIREMENT = /^([A-Za-z][\w.-]*)(?:\[[^\]]*\])? *([<>=~!][^;#]*)?(?:#.*)?$/;
const PRINT_MISSING = `import sys, importlib.metadata as metadata
for name in sys.argv[1:]:
    try: metadata.distribution(name)
    except metadata.PackageNotFoundError: print(name)`;

function requirementsIn(fileName: string, text: string): string[] {
  if (/^requirements.*\.txt$/.test(fileName)) return text.split(/\r?\n/);
  if (fileName !== 'pyproject.toml' && fileName !== 'setup.py') return [];
  const quoted = (REQUIRED_LIST.exec(text)?.[1] ?? '').match(/"[^"]*"|'[^']*'/g) ?? [];
  const poetry = (POETRY_TABLE.exec(text)?.[1] ?? '')
    .split('\n')
    .filter((line) => !/^python\b|optional|markers/.test(line));
  return [...quoted.map((each) => each.slice(1, -1)), ...poetry];
}

function declared(fileName: string, text: string): Map<string, string> {
  const matches = requirementsIn(fileName, text).map((line) => REQUIREMENT.exec(line.trim()));
  return new Map(matches.flatMap((match) => (match ? [[match[1] ?? '', match[2]?.trim() ?? '']] : [])));
}

function typeChecks(place: SuitePlace): string[] {
  const settings = place.read('pyproject.toml', 'setup.cfg', 'mypy.ini', '.mypy.ini');
  if (!/^\[(?:tool\.)?mypy\]/m.test(settings) || !place.locate('mypy')) return [];
  return [/^(?:files|packages) *=/m.test(settings) ? 'mypy' : 'mypy .'];
}

export const packages: PackageSupport = {
  packageName: /^\[(?:project|tool\.poetry)\][^[]*?^name *= *["']([^"']+)/m,
  typeChecks,
  commandForTest: (_place, file) => (file.endsWith('.py') ? `python3 -m pytest ${quote(file)}` : undefined),
  dependencies: {
    lockFile: /^(?:uv|poetry|pdm|Pipfile)\.lock$/,
    declared,
    async missing(names, _place, run) {
      const printed = await run(['python3', '-c', PRINT_MISSING, ...names]);
      return names.filter((name) => printed.split('\n').includes(name));
    },
  },
};
