/** The adapter for Go. */
import { delimiter, join } from 'node:path';
import { isWorthBuilding } from './eco-compiled-suite.ts';
import { asksToFix, BUILD, formatterPurpose, LINT, LINTER, LOOK, operandsOf, REWRITE, TEST } from './eco-purposes.ts';
import { argumentsBefore, INSTALLS, refuseMatch, refuseOtherVerbs, STARTS_OTHER_CODE } from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type { CommandSupport, Purpose, UserFolders } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';

const project: ProjectSupport = {
  // What `go test -c` builds.
  generated: { byproducts: [/\.test$/] },
  landmark: 'go.mod',
  outline: outlineBy(['go'], /^(?:func (?:\([^)\n]{0,200}\) )?|type |var |const )([A-Z]\w*)/gm),
  languageServer: {
    name: 'Go',
    preset: 'go',
    sources: /\.go$/,
    settings: /(?:^|\/)go\.(?:mod|sum|work)$/,
    languageId: () => 'go',
    install: 'go install golang.org/x/tools/gopls@latest, and put it on PATH',
    *programs({ locate }) {
      for (const path of locate('gopls')) yield { name: 'gopls', argv: [path], options: { pullDiagnostics: true } };
    },
    env: (temp) => ({ GOPROXY: 'off', GOPLSCACHE: temp }),
    keywords: { declaring: ['func', 'type', 'var', 'const'], other: [] },
  },
  scratch: async () => (await import('./eco-go-scratch.ts')).scratch,
  packages: { packageName: /^module +(\S+)/m },
  source: async () => (await import('./eco-go-source.ts')).source,
};

const OPTIONS_THAT_NAME_A_PROGRAM = [
  /^--?(?:exec|toolexec|vettool|fixtool|overlay|compiler|gccgoflags)(?:=|$)/,
  /-extld|-extar/, // inside -ldflags
];

function verbRefusal(args: readonly string[]): string | undefined {
  const [verb, next] = args[0] === '-C' ? args.slice(2) : args;
  if (verb === 'env') return refuseMatch(args, /^--?[wu]/, "changes the user's own settings. Leave it out");
  if (verb === 'run') return refuseMatch(args, /^[\w.-]+\.\w+\/\S*@/, INSTALLS);
  if (verb === 'mod') return refuseOtherVerbs(next, 'init tidy verify graph why');
  if (verb === 'tool') return refuseOtherVerbs(next, 'cover');
  return refuseOtherVerbs(verb, 'test build run vet fmt list doc env version help mod tool');
}

function goRefusal(args: readonly string[]): string | undefined {
  const own = argumentsBefore(args, '-args');
  return refuseMatch(own, OPTIONS_THAT_NAME_A_PROGRAM, STARTS_OTHER_CODE) ?? verbRefusal(args);
}

function goPurpose(args: readonly string[]): Purpose {
  const [verb, ...rest] = args.filter((arg, index) => !arg.startsWith('-') && args[index - 1] !== '-C');
  if (asksToFix(args)) return REWRITE;
  if (verb === 'test') return args.includes('-c') ? BUILD : TEST;
  if (verb === 'build') return BUILD;
  if (verb === 'vet') return LINT;
  if (verb === 'fmt') return formatterPurpose(args);
  if (verb === 'run') return { kind: 'script', file: rest.find((arg) => arg.endsWith('.go')) };
  return LOOK;
}

function caches({ env, home, cache }: UserFolders): string[] {
  const gopath = env.GOPATH?.split(delimiter)[0] || join(home, 'go');
  return [
    env.GOCACHE || join(cache, 'go-build'),
    env.GOMODCACHE || join(gopath, 'pkg/mod'),
    join(gopath, 'pkg/sumdb'),
    join(cache, 'golangci-lint'),
    join(cache, 'staticcheck'),
  ];
}

const commands: CommandSupport = {
  listOrder: 2,
  presets: [
    {
      name: 'go',
      marker: /^go\.(?:mod|work)$/,
      programs: ['go', 'gofmt', 'golangci-lint', 'staticcheck'],
      whenMarkedLater: { GOPROXY: 'off', GONOPROXY: 'none' },
      caches,
    },
  ],
  programs: {
    go: {
      purpose: goPurpose,
      refuse: goRefusal,
      // `go run . --help` asks the project's own program.
      judgesCommonOptions: (args) => operandsOf(args)[0] === 'run',
      keepsDotSlash: true,
    },
    // It lists or prints what differs, and exits 0 either way.
    gofmt: { purpose: (args) => (args.includes('-w') ? REWRITE : LOOK) },
    'golangci-lint': { ...LINTER, keepsDotSlash: true },
    staticcheck: { ...LINTER, keepsDotSlash: true },
  },
  runExample: 'go run',
  steeringVariables: [/^GO(?:FLAGS|ROOT|ENV|TOOLCHAIN|PROXY|CACHEPROG|AUTH)$/i, /^(?:GCCGO|CGO_\w*FLAGS\w*)$/i],
};

/** `go test ./...`. */
function findSuites(place: SuitePlace): string[] {
  const holdsTests = (file: string): boolean => file.endsWith('_test.go');
  return isWorthBuilding(place, { manifest: 'go.mod', source: /\.go$/, holdsTests }) ? ['go test ./...'] : [];
}

const tests: TestSupport = {
  files: { source: [/\.go$/i], manifest: [/^go\.mod$/], lock: [/^go\.sum$/] },
  suites: { find: findSuites, alsoCovers: [/go\.(?:mod|sum)$/] },
  async runners() {
    const { goTest } = await import('./eco-go-runners.ts');
    return [goTest];
  },
  async reach() {
    const { goLanguage } = await import('./eco-go-reach.ts');
    return goLanguage;
  },
  patterns: {
    testAwareCode: [/\btesting\.Testing\(\)/],
    mistyped: [/no Go files/i],
    buildsWithoutTests: [/\bgo test/],
    updatesSnapshots: [/\bgo test.* --?update(?: |$)/],
  },
  spelling: { sameRun: [{ from: / -count=1(?= |$)/g, to: '' }] },
  mentions: { withArguments: ['go'], inProse: [/go test \.\/\.\.\./] },
};

export const go: Ecosystem = { name: 'go', project, commands, tests };
