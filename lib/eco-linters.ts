/** The linters, formatters and type checkers that a project has set up, known by the files at its root. */

interface Linter {
  name: string;
  /** The name of a file of its own. */
  file?: RegExp;
  /** How one of the `SHARED_FILES` names it. */
  mention?: RegExp;
  /** A build tool fetches and starts it, so there is no program to look for. */
  isPlugin?: true;
}

/** Where a project's package managers put its programs, without putting them on PATH. */
export const PROGRAM_FOLDERS = ['node_modules/.bin', 'vendor/bin', 'bin'];

const SHARED_FILES =
  /^(?:package\.json|pyproject\.toml|setup\.cfg|tox\.ini|composer\.json|Cargo\.toml|Gemfile|pom\.xml|build\.gradle(?:\.kts)?)$/;

const LINTERS: readonly Linter[] = [
  { name: 'eslint', file: /^(?:\.eslintrc|eslint\.config\.)/, mention: /"eslint(?:Config)?"\s*:/ },
  { name: 'biome', file: /^biome\.jsonc?$/, mention: /"@biomejs\/biome"\s*:/ },
  { name: 'oxlint', file: /^\.oxlintrc/, mention: /"oxlint"\s*:/ },
  { name: 'xo', mention: /"xo"\s*:/ },
  { name: 'standard', mention: /"standard"\s*:\s*"[\^~\d]/ },
  { name: 'prettier', file: /^(?:\.prettierrc|prettier\.config\.)/, mention: /"prettier"\s*:/ },
  { name: 'stylelint', file: /^(?:\.stylelintrc|stylelint\.config\.)/, mention: /"stylelint"\s*:/ },
  { name: 'tsc', file: /^tsconfig\.json$/ },
  { name: 'deno lint', file: /^deno\.jsonc?$/ },
  { name: 'ruff', file: /^\.?ruff\.toml$/, mention: /^\[tool\.ruff\b|"ruff(?:"|\s*[=>~]=)/m },
  { name: 'flake8', file: /^\.flake8$/, mention: /^\[(?:tool\.)?flake8\]/m },
  { name: 'pylint', file: /^\.?pylintrc/, mention: /^\[(?:tool\.)?pylint\b/m },
  { name: 'black', mention: /^\[tool\.black\]/m },
  { name: 'isort', file: /^\.isort\.cfg$/, mention: /^\[(?:tool[.:])?isort\]/m },
  { name: 'mypy', file: /^\.?mypy\.ini$/, mention: /^\[(?:tool\.)?mypy\]/m },
  { name: 'pyright', file: /^pyrightconfig\.json$/, mention: /^\[tool\.pyright\]/m },
  { name: 'golangci-lint', file: /^\.golangci\./ },
  { name: 'go vet', file: /^go\.mod$/ },
  { name: 'cargo clippy', file: /^\.?clippy\.toml$/, mention: /^\[(?:workspace\.)?lints\.clippy\]/m },
  { name: 'cargo fmt', file: /^\.?rustfmt\.toml$/ },
  { name: 'rubocop', file: /^\.rubocop\.yml$/, mention: /^\s*gem ["']rubocop["']/m },
  { name: 'standardrb', file: /^\.standard\.yml$/ },
  { name: 'phpstan', file: /^phpstan\./, mention: /"phpstan\/phpstan"/ },
  { name: 'psalm', file: /^psalm\.xml/ },
  { name: 'phpcs', file: /^\.?phpcs\.xml/ },
  { name: 'php-cs-fixer', file: /^\.php-cs-fixer\./ },
  { name: 'checkstyle', mention: /\bcheckstyle\b/, isPlugin: true },
  { name: 'spotless', mention: /\bspotless\b/, isPlugin: true },
  { name: 'clang-tidy', file: /^\.clang-tidy$/ },
  { name: 'clang-format', file: /^\.clang-format$/ },
  { name: 'shellcheck', file: /^\.shellcheckrc$/ },
  { name: 'pre-commit', file: /^\.pre-commit-config\.ya?ml$/ },
];

/** `names` are those of a folder's files, and `read` gives the text of one. */
export function lintersAmong(
  names: readonly string[],
  read: (name: string) => string,
  isInstalled: (program: string) => boolean,
): string[] {
  const shared = names.filter((name) => SHARED_FILES.test(name)).map(read);
  const isSetUp = ({ file, mention }: Linter): boolean =>
    names.some((name) => file?.test(name)) || shared.some((text) => mention?.test(text));
  const canRun = ({ name, isPlugin }: Linter): boolean => isPlugin ?? isInstalled(name.split(' ')[0] ?? '');
  return LINTERS.filter((linter) => isSetUp(linter) && canRun(linter)).map(({ name }) => name);
}
