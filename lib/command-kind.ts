/** Says what a command is for from its words alone. The run's exit code rests on this, so doubt never makes a `test`. */
import { basename } from 'node:path';
import { nodeOperand, pythonTarget } from './command-rules.ts';
import type { CommandKind } from './core-check.ts';

export interface Purpose {
  kind: CommandKind;
  /** The file that it runs, as the command names it. */
  file?: string | undefined;
  /** It changes source files, as a formatter does, so no name can make it a check. */
  rewrites?: true;
}

const anyOf = (names: string): RegExp => new RegExp(`^(?:${names.replaceAll(' ', '|')})$`);

const TEST_RUNNERS = anyOf(
  'jest vitest _?mocha ava tap tape uvu jasmine qunit karma borp bnt lab playwright cypress pytest unittest doctest rspec ctest phpunit bats',
);
const COMPILERS = anyOf(
  'esbuild rollup webpack tsup tsdown babel swc unbuild microbundle rustc gcc g\\+\\+ cc clang clang\\+\\+ javac cmake ninja compileall py_compile',
);
const LINTERS = anyOf(
  'eslint oxlint xo standard stylelint jshint biome tsd publint attw knip markdownlint(?:-cli2)? svelte-check mypy pyright pylint pyflakes flake8 ruff rubocop golangci-lint staticcheck shellcheck',
);
const FORMATTERS = anyOf('prettier dprint black isort rustfmt gofmt');
/** Their exit codes say nothing about the work, even where they change files. */
const UTILITIES = anyOf(
  'ls cat head tail wc grep egrep rg find fd tree git gh pwd echo printf which type file stat du df diff cmp sort uniq cut tr sed awk jq tee date sleep true false : exit test \\[ cd export set source \\. env printenv ps kill curl wget mkdir rmdir rm mv cp ln touch chmod tar rimraf del del-cli mkdirp shx pip3?',
);
const RUNTIMES = anyOf('node tsx ts-node babel-node bun deno');
const BUILD_TOOLS = anyOf('make rake rails mvnw? gradlew? dotnet swift mix');
const FRAMEWORKS = anyOf('vite next nuxt astro ng nest parcel react-scripts turbo nx lerna django flask');
const MANAGERS = anyOf('npm pnpm yarn');

const TEST_FILE =
  /(?:^|\/)(?:(?:run[-_]?)?tests?(?:[-_.][^/]*)?|[^/]*[-_.](?:test|spec))\.(?:[cm]?[jt]sx?|py|rb|sh)$|(?:^|\/)(?:tests?|__tests__)\/[^/]+\.(?:[cm]?[jt]sx?|py|rb)$/;
const ASKS = /^(?:--version|--help|-h)$/;
/** For these `-v` asks for more output; for the rest, for the version. */
const VERBOSE_V = anyOf('pytest unittest mypy flake8 pylint');
const LISTS =
  /^--?(?:list|listTests|list-tests|collect-only|co|fixtures|markers|setup-(?:only|plan)|showConfig|print-config|dry-run)(?:=|$)/;
const FIXES = /^(?:--fix(?:-only)?|--write|--apply(?:-unsafe)?|--auto-?correct(?:-all)?)$/;
const CHECKS = /^(?:--check(?:-only)?|check|--list-different|--diff)$/;
const REWRITES: Purpose = { kind: 'script', rewrites: true };

/** What a script, target or task of this name is for by convention, where there is one. */
export function kindOfName(name: string): CommandKind | undefined {
  const words = name.split(/[^A-Za-z0-9]+|(?=[A-Z])/).map((word) => word.toLowerCase());
  const has = (names: string): boolean => words.some((word) => anyOf(names).test(word));
  if (has('fix write watch update apply')) return 'script';
  if (/^(?:tests?|specs?|unit|e2e)$/.test(words[0] ?? '')) return 'test';
  if (/^(?:build|compile|bundle|assemble|package)$/.test(words[0] ?? '')) return 'build';
  if (has('lint typecheck vet clippy checkstyle') || (has('check') && has('types? format fmt style spotless')))
    return 'lint';
  return undefined;
}

/** What several commands amount to when all must pass. One with side effects makes the whole unsafe to repeat. */
export function combine(purposes: readonly Purpose[]): Purpose {
  const order: CommandKind[] = ['script', 'test', 'build', 'lint'];
  const found = order.map((kind) => purposes.findLast((purpose) => purpose.kind === kind));
  return purposes.find((purpose) => purpose.rewrites) ?? found.find(Boolean) ?? { kind: 'look' };
}

function fileRun(file: string | undefined, args: readonly string[] = []): Purpose {
  if (file === undefined) return { kind: 'look' };
  const tests = TEST_FILE.test(file) || (basename(file) === 'manage.py' && args[0] === 'test');
  return { kind: tests ? 'test' : 'script', file };
}

function runtimePurpose(args: readonly string[]): Purpose {
  const named = args.findIndex(
    (arg, at) => /^[^-].*\.[cm]?[jt]sx?$/.test(arg) && !/^(?:-r|--(?:req|imp|.*loader))/.test(args[at - 1] ?? ''),
  );
  const at = Math.min(nodeOperand(args), named === -1 ? args.length : named);
  const options = args.slice(0, at);
  if (options.some((option) => /^(?:-v|--version|-h|--help|-[ep]+|--eval|--print)$/.test(option)))
    return { kind: 'look' };
  if (options.includes('--test')) return { kind: 'test' };
  if (options.includes('--check') || options.includes('-c')) return { kind: 'lint' };
  const tool = /node_modules\/(?:\.bin\/)?([\w-]+)/.exec(args[at] ?? '')?.[1];
  return tool ? purposeOf([tool === 'typescript' ? 'tsc' : tool, ...args.slice(at + 1)]) : fileRun(args[at]);
}

function pythonPurpose(args: readonly string[]): Purpose {
  const { options, module, rest } = pythonTarget(args);
  if (options.some((option) => /^(?:-c|-V+|--version|-h|--help)$/.test(option))) return { kind: 'look' };
  if (module === undefined) return fileRun(rest[0], rest.slice(1));
  if (module === 'json.tool') return { kind: 'look' };
  const tool = [TEST_RUNNERS, COMPILERS, LINTERS, FORMATTERS, /^(?:pip|coverage|django)$/].some((set) =>
    set.test(module),
  );
  return tool ? purposeOf([module, ...rest]) : fileRun(`${module.replaceAll('.', '/')}.py`);
}

function formatterPurpose(program: string, args: readonly string[]): Purpose {
  // gofmt lists or prints what differs, and exits 0 either way.
  if (program === 'gofmt') return args.includes('-w') ? REWRITES : { kind: 'look' };
  if (args.some((arg) => CHECKS.test(arg) || (program === 'prettier' && /^-[cl]$/.test(arg)))) return { kind: 'lint' };
  return program === 'prettier' && !args.includes('-w') ? { kind: 'look' } : REWRITES;
}

function goOrCargoPurpose(args: readonly string[]): Purpose {
  const [verb = '', ...rest] = args.filter(
    (arg, at) => !/^[-+]/.test(arg) && !/^(?:-C|--color)$/.test(args[at - 1] ?? ''),
  );
  if (/^(?:test|t|nextest)$/.test(verb))
    return { kind: args.includes('--no-run') || args.includes('-c') ? 'build' : 'test' };
  if (/^(?:build|b|doc)$/.test(verb)) return { kind: verb === 'doc' ? 'look' : 'build' };
  if (/^(?:vet|check|c|clippy)$/.test(verb)) return { kind: 'lint' };
  if (verb === 'fmt') return formatterPurpose(verb, args);
  return /^(?:run|r|bench)$/.test(verb)
    ? { kind: 'script', file: rest.find((arg) => arg.endsWith('.go')) }
    : { kind: 'look' };
}

function targetPurpose(program: string, args: readonly string[]): Purpose {
  const valued = /^(?:-[CfjpPx]|-pl|--(?:tests|directory|file|exclude-task))$/;
  const targets = args.filter(
    (arg, at) =>
      /^[^-=][^=]*$/.test(arg) && !(valued.test(args[at - 1] ?? '') && (args[at - 1] !== '-j' || /^\d+$/.test(arg))),
  );
  if (args.some((arg) => /^(?:-n|-v|-T|--just-print|--tasks)$/.test(arg))) return { kind: 'look' };
  if (targets.length === 0) return { kind: program === 'make' ? 'build' : program === 'rake' ? 'test' : 'look' };
  const skips = args.some(
    (arg, at) => /^-D(?:skipTests|maven\.test\.skip)(?:=true)?$/.test(arg) || (arg === '-x' && args[at + 1] === 'test'),
  );
  const kinds = targets.map((target): CommandKind => {
    const name = program.startsWith('gradle') ? target.replace(/.*:/, '') : target;
    if (/^(?:clean|help|tasks|routes|dependencies|dependency:.*|help:.*)$/.test(name)) return 'look';
    if (/^(?:all|classes|jar|test-compile|testClasses)$/.test(name)) return 'build';
    return /^(?:check|verify|[a-z]+Test)$/.test(name) ? 'test' : (kindOfName(name) ?? 'script');
  });
  return combine(kinds.map((kind) => ({ kind: skips && kind === 'test' ? 'build' : kind })));
}

export function purposeOf(argv: readonly string[]): Purpose {
  const [path = '', ...args] = argv;
  const program = basename(path);
  const words = args.filter((arg) => !arg.startsWith('-'));
  if (program === 'bun' || program === 'deno') {
    if (args[0] === 'test' || args[0] === 'build') return { kind: args[0] };
    if (args[0] === 'run') return runtimePurpose(args.slice(1));
  }
  if (RUNTIMES.test(program)) return runtimePurpose(args);
  if (/^python[\d.]*$/.test(program)) return pythonPurpose(args);
  if (/^(?:ruby|(?:ba|z)?sh)$/.test(program))
    return args[0] === '-c' && program === 'ruby'
      ? { kind: 'lint' }
      : fileRun(words.find((word) => /\.(?:rb|sh)$/.test(word)));
  if (/^(?:npx|bunx)$/.test(program)) return purposeOf(args.slice(Math.max(0, args.indexOf(words[0] ?? ''))));
  if (/^(?:bundle exec|(?:uv|poetry|pipenv) run)$/.test(`${program} ${args[0]}`)) return purposeOf(args.slice(1));
  if (program === 'timeout' || program === 'time') return purposeOf(args.slice(program === 'time' ? 0 : 1));
  if (program === 'coverage' && args[0] === 'run') return pythonPurpose(args.slice(1));
  if (UTILITIES.test(program) || /^(?:|coverage|bundle)$/.test(program)) return { kind: 'look' };
  // `cargo run -- --help` asks the project's own program, not the toolchain.
  const own = words[0] === 'run' && /^(?:go|cargo)$/.test(program) ? [] : args;
  const version = args.length === 1 && (args[0] === '-V' || (args[0] === '-v' && !VERBOSE_V.test(program)));
  if (version || own.some((arg) => ASKS.test(arg) || LISTS.test(arg))) return { kind: 'look' };
  if (args.some((arg) => FIXES.test(arg)) || (program === 'rubocop' && /^-[aA]$/m.test(args.join('\n'))))
    return REWRITES;
  if (program === 'go' || program === 'cargo') return goOrCargoPurpose(args);
  if (FORMATTERS.test(program) || (program === 'ruff' && words[0] === 'format')) return formatterPurpose(program, args);
  if (/^(?:vue-)?tsc$/.test(program)) {
    if (args.some((arg) => /^(?:-v|--init)$/.test(arg))) return { kind: 'look' };
    return { kind: args.some((arg) => /^--noemit$/i.test(arg)) ? 'lint' : 'build' };
  }
  if (TEST_RUNNERS.test(program)) return { kind: /^(?:list|install|init)$/.test(words[0] ?? '') ? 'look' : 'test' };
  if (COMPILERS.test(program)) return { kind: 'build' };
  if (LINTERS.test(program)) return { kind: 'lint' };
  if (BUILD_TOOLS.test(program)) return targetPurpose(program, args);
  if (FRAMEWORKS.test(program) || MANAGERS.test(program)) {
    const name = words[words[0] === 'run' ? 1 : 0] ?? '';
    return { kind: kindOfName(name) ?? (MANAGERS.test(program) && words[0] !== 'run' ? 'look' : 'script') };
  }
  return path.includes('/') ? fileRun(path) : { kind: 'script' };
}
