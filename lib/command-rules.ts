/** Each toolchain's ways of running inline code, swapping in another program, installing or publishing. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { argumentsRefusal, type CommandSite } from './command-paths.ts';

export const INSTALLS = 'installs or publishes. Work with what is installed, or tell the user what is missing';
const INLINE = 'runs inline code. Write the code to a file and run that';
const PRELOADS = 'loads code ahead of the program. Import it from the file instead, or put it in a package script';
export const SWAPS = 'can start other code or another program. Leave it out';

type Rule = (args: readonly string[], site: CommandSite) => string | undefined;

function refuse(args: readonly string[], pattern: RegExp, why: string): string | undefined {
  const arg = args.find((candidate) => pattern.test(candidate));
  return arg === undefined ? undefined : `\`${arg.slice(0, 60)}\` ${why}`;
}

function only(verb: string | undefined, allowed: string): string | undefined {
  const verbs = allowed.split(' ');
  if (verb === undefined || verbs.includes(verb)) return undefined;
  if (/^(?:install|uninstall|get|add|remove|update|publish|download|fetch)$/.test(verb))
    return `\`${verb}\` ${INSTALLS}`;
  return `\`${verb}\` is not an allowed subcommand. These are: ${verbs.join(', ')}`;
}

function before(args: readonly string[], marker: string): readonly string[] {
  return args.includes(marker) ? args.slice(0, args.indexOf(marker)) : args;
}

const NODE_SWITCH =
  /=|^(?:-c|--(?:check|test|test-only|watch|no-.*|trace-(?:warnings|deprecation|uncaught|exit)|enable-source-maps|expose-gc|experimental-(?:vm-modules|\w+-types|test-coverage|sqlite)))$/;

/** Where node's own options end. An option not known to stand alone is taken to have a value, so none hides after it. */
export function nodeOperand(args: readonly string[]): number {
  const found = args.findIndex((arg, index) => {
    const previous = args[index - 1] ?? '';
    return previous === '--' || (!arg.startsWith('-') && (!previous.startsWith('-') || NODE_SWITCH.test(previous)));
  });
  return found === -1 ? args.length : found;
}

const node: Rule = (args, site) => {
  const options = args
    .slice(0, nodeOperand(args))
    .map((arg) => arg.replace(/^--[\w-]+/, (f) => f.replaceAll('_', '-')));
  const preload = /^(?:-r|--(?:require|import|(?:experimental-)?loader|env-file[\w-]*|test-global-setup))(?:=|$)/;
  return (
    refuse(options, /^(?:-[epi]+|--eval|--print|--interactive)(?:=|$)|(?:^|=)\s*data:/i, INLINE) ??
    refuse(options, /^--(?:inspect|openssl-config|experimental-(?:default-)?config|snapshot-blob)/, SWAPS) ??
    refuse(options, /^--run(?:=|$)/, 'skips the check of the script. Use `npm run`') ??
    (site.script ? undefined : refuse(options, preload, PRELOADS))
  );
};

/** Where python's own options end, and the module that `-m` names. */
export function pythonTarget(args: readonly string[]): { options: string[]; module?: string; rest: string[] } {
  for (let at = 0; at < args.length; at++) {
    const arg = args[at] as string;
    const attached = /^-[bBdEiIOPqsSuvx]*m(.*)$/s.exec(arg)?.[1];
    const options = args.slice(0, at);
    if (attached) return { options, module: attached, rest: args.slice(at + 1) };
    if (attached === '') return { options, module: args[at + 1] ?? '', rest: args.slice(at + 2) };
    if (!arg.startsWith('-')) return { options, rest: args.slice(at) };
    if (/^(?:-[bBdEiIOPqsSuvx]*[WX]|--check-hash-based-pycs)$/.test(arg)) at++;
  }
  return { options: [...args], rest: [] };
}

const PYTHON_TOOLS =
  'pytest unittest doctest mypy ruff black flake8 isort pylint pyflakes pyright coverage compileall py_compile json.tool django flask uvicorn';

function moduleRefusal(module: string, args: readonly string[], site: CommandSite): string | undefined {
  if (module === 'pip' && /^(?:list|show|freeze|check|--version)$/.test(args[0] ?? '')) return undefined;
  if (/^(?:pip|ensurepip|venv|virtualenv|twine|build|uv|poetry|tox)\b/.test(module)) return `\`${module}\` ${INSTALLS}`;
  if (PYTHON_TOOLS.split(' ').includes(module)) return RULES[module]?.(args, site);
  const stem = module.replaceAll('.', '/');
  const places = ['.', 'src', 'lib'].flatMap((top) => [`${top}/${stem}.py`, `${top}/${stem}/__main__.py`]);
  if (/^\w[\w.]*$/.test(module) && places.some((place) => existsSync(resolve(site.cwd, place)))) return undefined;
  return `\`-m ${module}\` is neither a module of this project nor one of ${PYTHON_TOOLS.replaceAll(' ', ', ')}`;
}

const python3: Rule = (args, site) => {
  const { options, module, rest } = pythonTarget(args);
  return (
    refuse(options, /^-[bBdEIOPqsSuvx]*[ci]/, INLINE) ??
    (module === undefined ? undefined : moduleRefusal(module, rest, site))
  );
};

const go: Rule = (args) => {
  const [verb, next] = args[0] === '-C' ? args.slice(2) : args;
  const swaps = /^--?(?:exec|toolexec|vettool|fixtool|overlay|compiler|gccgoflags)(?:=|$)|-extld|-extar/;
  return (
    refuse(before(args, '-args'), swaps, SWAPS) ??
    (verb === 'env' ? refuse(args, /^--?[wu]/, "changes the user's own settings. Leave it out") : undefined) ??
    (verb === 'run' ? refuse(args, /^[\w.-]+\.\w+\/\S*@/, INSTALLS) : undefined) ??
    (verb === 'mod' ? only(next, 'init tidy verify graph why') : undefined) ??
    (verb === 'tool' ? only(next, 'cover') : undefined) ??
    only(verb, 'test build run vet fmt list doc env version help mod tool')
  );
};

const RUSTC_SWAPS = /^@|^-Z|linker|link[-_]arg|^--(?:sysroot|test-runtool|runtool)/;

const cargo: Rule = (args) => {
  const own = before(args, '--');
  const verb = own.find((arg, index) => !/^[-+]/.test(arg) && !/^(?:--color|--explain)$/.test(own[index - 1] ?? ''));
  return (
    refuse(own, /^--config(?:=|$)|^-[qv]*Z|^\+.*\/|^--open$/, SWAPS) ??
    (verb === 'clippy' ? refuse(args, RUSTC_SWAPS, SWAPS) : undefined) ??
    only(verb, 'test t nextest build b check c run r bench clippy fmt doc tree metadata clean init new version help')
  );
};

const ruby: Rule = (args) => {
  const end = args.findIndex((arg, index) => !arg.startsWith('-') && !/^-\w*[ICE]$/.test(args[index - 1] ?? ''));
  const options = end === -1 ? args : args.slice(0, end);
  return (
    refuse(options, /^-[acdlnpsvwWUy\d]*e/, INLINE) ??
    refuse(options, /^-[acdlnpsvwWUy\d]*r/, PRELOADS) ??
    refuse(options, /^-[acdlnpsvwWUy\d]*[Sx]/, SWAPS)
  );
};

const make: Rule = (args, site) =>
  refuse(args, /^--ev|^-[bBdeikLnpqrRsStvw]*E/, INLINE) ??
  refuse(args, /^(?:install|uninstall|publish|deploy|release)$/, INSTALLS) ??
  // Make pastes a variable into its recipes, which a shell runs.
  refuse(
    args,
    /^(?!-|\w+=[\w./,:=+-]*$).*=/s,
    'could put shell code into a recipe. Use NAME=value, with a plain value',
  ) ??
  args
    .map((arg) => /^(\w+)=(.*)/.exec(arg))
    .reduce<string | undefined>((found, pair) => {
      return found ?? (pair ? variableRefusal(pair[1] as string, pair[2] as string, site) : undefined);
    }, undefined);

const mvn: Rule = (args) =>
  refuse(args, /^(?:install|deploy|site-deploy)$|^(?:install|deploy|release):|^dependency:(?:get|copy)/, INSTALLS) ??
  refuse(args, /^(?:exec:exec|antrun:|groovy:)|^[^-:][^:]*:[^:]+:/, SWAPS) ??
  refuse(args, /^(?:-D|--define=)?(?:jvm|argLine|exec\.executable|maven\.(?:ext\.|compiler\.executable))/, SWAPS);

const gradle: Rule = (args) =>
  refuse(args, /(?:^|:)(?:publish\w*|upload\w*|install|wrapper)$|^--scan$/, INSTALLS) ??
  refuse(args, /^-I|^--init-script|org\.gradle\.(?:jvmargs|java\.home)/, SWAPS);

const git: Rule = (args) => {
  const verb = args.findIndex((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-C');
  const [name = '', ...rest] = verb === -1 ? [] : args.slice(verb);
  const helpers = /^(?:difftool|mergetool|filter-branch|bisect|submodule|hook|credential.*|instaweb|send-email)$/;
  const readsConfig = rest.some((arg) => /^(?:--get.*|--list|-l)$/.test(arg));
  return (
    refuse(verb === -1 ? args : args.slice(0, verb), /^-c|^--(?:config-env|exec-path|git-dir|work-tree)/, SWAPS) ??
    refuse([name], helpers, SWAPS) ??
    refuse(rest, /^--(?:exe|upload-p|receive-p|open-files|ext-diff|config|template)|^ext::/, SWAPS) ??
    refuse(
      rest.map((arg) => `${name} ${arg}`),
      /^(?:rebase -\w*x|grep -\w*O|clone -\w*[uc])/,
      SWAPS,
    ) ??
    (name === 'config' && !readsConfig
      ? '`git config` could name a program for git to start. Only --get works'
      : undefined)
  );
};

const inlineFlags: Rule = (args) =>
  refuse(args.slice(0, nodeOperand(args)), /^(?:-[ep]+|--eval|--print)(?:=|$)/, INLINE);

const RULES: Readonly<Record<string, Rule>> = {
  node,
  tsx: node,
  'ts-node': inlineFlags,
  'babel-node': inlineFlags,
  zx: inlineFlags,
  python3,
  pytest: (args) => refuse(args, /^--(?:tx|pdbcls)(?:=|$)/, SWAPS),
  mypy: (args) => refuse(args, /^--install/, INSTALLS) ?? refuse(args, /^--python-ex/, SWAPS),
  pylint: (args) => refuse(args, /^--init-h/, INLINE),
  coverage: (args, site) => {
    const at = args.findIndex((arg) => arg === '-m' || arg === '--module');
    return args[0] === 'run' && at !== -1 ? moduleRefusal(args[at + 1] ?? '', args.slice(at + 2), site) : undefined;
  },
  go,
  cargo,
  rustc: (args) => refuse(args, RUSTC_SWAPS, SWAPS),
  ruby,
  bundle: (args) => only(args[0] ?? 'install', 'exec list show info check version --version -v'),
  rake: (args) => refuse(args, /^-[a-z]*[eEp]|^--exec/, INLINE) ?? refuse(args, /^(?:install|release)\b/, INSTALLS),
  rails: (args) => only(args[0], 'test routes db:migrate db:test:prepare --version -v'),
  make,
  mvn,
  mvnw: mvn,
  gradle,
  gradlew: gradle,
  git,
  find: (args) => refuse(args, /^-(?:exec|ok)/, SWAPS),
  rg: (args) => refuse(args, /^--(?:pre|hostname-bin)(?:=|$)/, SWAPS),
  sort: (args) => refuse(args, /^--co/, SWAPS),
};

/** Why `program` may not be given these arguments, if it may not. */
export function toolchainRefusal(program: string, args: readonly string[], site: CommandSite): string | undefined {
  return Object.hasOwn(RULES, program) ? RULES[program]?.(args, site) : undefined;
}

const STEERING_VARIABLE = new RegExp(
  `^(?:${[
    'PATH|HOME|SHELL|SHELLOPTS|IFS|BASH\\w*|CDPATH|PS4|PWD|INIT_CWD|(?:LD|DYLD|XDG|ACUVO|GIT|SSH|OPENSSL)_\\w+|GCONV_PATH',
    'EDITOR|VISUAL|\\w*PAGER|BROWSER|\\w+_PROXY|PREFIX|DESTDIR|RIPGREP_\\w+|ESBUILD_BINARY_PATH',
    'NODE|NODE_(?:OPTIONS|TEST_CONTEXT|REPL_\\w+)|(?:NPM|PNPM|YARN|BUN|COREPACK)_\\w+',
    'PYTHON(?:|STARTUP|HOME|INSPECT|BREAKPOINT|USERBASE|EXECUTABLE)|PYTEST_(?:ADDOPTS|PLUGINS)|VIRTUAL_ENV|(?:PIP|PYENV)_\\w+',
    'RUBY(?:OPT|SHELL)|RAKEOPT|(?:BUNDLE|GEM)_\\w+|PERL5\\w+|GO(?:FLAGS|ROOT|ENV|TOOLCHAIN|PROXY|CACHEPROG|AUTH)|GCCGO',
    'CC|CXX|CPP|AS|AR|LD|RM|PKG_CONFIG|CGO_\\w*FLAGS\\w*|\\w*MAKE\\w*|MFLAGS',
    'RUST(?:C|DOC|FMT|UP|FLAGS)\\w*|CARGO(?!_TERM_|_INCREMENTAL)\\w*|_?(?:JAVA|JDK|MAVEN|MVNW|GRADLE)\\w*',
  ].join('|')})$`,
  'i',
);

/** A node option that tunes the runtime and loads nothing. */
export function isTuningOption(option: string): boolean {
  return /^--(?:max[-_]\w+[-_]space[-_]size=\d+|no-[\w-]+|(?:trace|throw|pending)-\w+|enable-source-maps|expose-gc|openssl-legacy-provider|experimental-(?:vm-modules|\w+-types|sqlite)|(?:disable-warning|unhandled-rejections|conditions)=[\w-]+)$/.test(
    option,
  );
}

/** Why `NAME=value` may not be set for a command, if it may not. */
export function variableRefusal(name: string, value: string, site: CommandSite): string | undefined {
  if (name === 'NODE_OPTIONS') {
    const options = value.split(/\s+/).filter(Boolean);
    if (options.every(isTuningOption)) return undefined;
    if (site.script && !/["\\]/.test(value))
      return refuse(options, /data:|^--(?:inspect|openssl-config)/i, SWAPS) ?? argumentsRefusal(site, options);
  }
  if (STEERING_VARIABLE.test(name)) return `setting ${name} can change which code runs. Leave it out`;
  return argumentsRefusal(site, [value]);
}
