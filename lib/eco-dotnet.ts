/** The adapter for .NET: C#, F# and Visual Basic. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { quote } from './core-text.ts';
import { BUILD, LINT, LOOK, REWRITE, SCRIPT, TEST, valuesOf } from './eco-purposes.ts';
import { argumentsBefore, INSTALLS, refuseMatch, refuseOtherVerbs, STARTS_OTHER_CODE } from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type {
  CommandEnvironment,
  CommandStart,
  CommandSupport,
  Purpose,
  UserFolders,
  Validator,
} from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';
import { namesIn } from './sys-file.ts';
import { userHome } from './sys-folders.ts';

const PROJECT = /.\.(?:cs|fs|vb)proj$/;
const SOLUTION = /.\.slnx?$/;
const MARKER = /.\.(?:slnx?|(?:cs|fs|vb)proj)$|^(?:global\.json|Directory\.Build\.props)$/;
const PUBLIC_TYPE = /^[ \t]*public (?:[a-z]+ ){0,3}?(?:class|interface|struct|enum|record(?: class| struct)?) (\w+)/gm;

const isBesideProject = (path: string): boolean => namesIn(dirname(path)).some((name) => PROJECT.test(name));

const scratch: ScratchSupport = {
  holdsMembers: (folder) => namesIn(folder).some((name) => SOLUTION.test(name)),
  // The build goes by the files' times, and what it restored has the live tree's paths in it.
  leftOut: ({ paths }) => paths.filter((path) => basename(path) === 'obj' && isBesideProject(path)),
  placeIgnored: (_copy, path) => basename(path) === 'bin' && isBesideProject(path),
  settings: [PROJECT, /\.(?:props|targets)$/],
};

const project: ProjectSupport = {
  generated: {
    caches: ['.vs'],
    bulky: ['obj'],
    buildTrees: ['obj', 'Debug', 'Release'],
    rebuildable: ['testresults'],
    byproducts: [/\.(?:dll|pdb|trx)$/],
  },
  outline: outlineBy(['cs'], PUBLIC_TYPE),
  scratch: () => scratch,
  source: async () => (await import('./eco-dotnet-source.ts')).source,
};

const CODE_OPTIONS = [
  /^@/, // more options, from a file
  /^(?:--?|\/)(?:l|logger|dl|distributedlogger):.*(?:\.dll|,)/i, // a logger of MSBuild's
  /^--(?:test-adapter-path|source|configfile)(?:[=:]|$)/,
];
const TARGET_OPTION = /^(?:--?|\/)(?:t|target)(?:[=:]|$)/i;
const PROPERTY_OPTION = /^(?:--?|\/)(?:p|property)(?:[=:](.*))?$/is;
/** Many properties name a program, a command or a file to import, so only switches and plain settings may be given. */
const PLAIN_PROPERTY = /^(?:\w+=(?:true|false)|(?:Configuration|Platform|TargetFramework|Version|NoWarn)=[\w.-]+)$/i;

function environmentRefusal(args: readonly string[], validator: Validator): string | undefined {
  const settings = args.flatMap((arg, index) =>
    /^(?:-e|--environment)$/.test(args[index - 1] ?? '')
      ? arg
      : (/^(?:-e|--environment)[=:](.*)/s.exec(arg)?.[1] ?? []),
  );
  const refusals = settings.map((setting) => {
    const [name = '', ...value] = setting.split('=');
    return validator.variableRefusal(name, value.join('='));
  });
  return refusals.find(Boolean);
}

function dotnetRefusal(args: readonly string[], validator: Validator): string | undefined {
  const own = argumentsBefore(args, '--');
  const steering = valuesOf(PROPERTY_OPTION, own).filter((property) => !PLAIN_PROPERTY.test(property));
  return (
    refuseMatch(own.slice(0, 1), /^(?:tool|nuget|pack|package|workload|new)$/, INSTALLS) ??
    refuseOtherVerbs(own[0], 'test build run restore clean format list --version --info --list-sdks') ??
    refuseMatch(own, [...CODE_OPTIONS, TARGET_OPTION], STARTS_OTHER_CODE) ??
    refuseMatch(steering, /^/, STARTS_OTHER_CODE) ??
    // After `dotnet test --` come run settings.
    refuseMatch(
      args,
      /^RunConfiguration\.(?:DotnetHostPath|TestAdaptersPaths|EnvironmentVariables)/i,
      STARTS_OTHER_CODE,
    ) ??
    environmentRefusal(own, validator)
  );
}

function dotnetPurpose([verb = '', ...args]: readonly string[]): Purpose {
  if (verb === 'format') return args.includes('--verify-no-changes') ? LINT : REWRITE;
  if (verb === 'test') return TEST;
  if (verb === 'build') return BUILD;
  return verb === 'run' ? SCRIPT : LOOK;
}

/** Stands in for the home folder where .NET has never run, since its first run writes there. */
const firstRunHome = (home: string): string => join(home, '.cache/acuvo-dotnet');

function caches({ env, home }: UserFolders): string[] {
  return [env.NUGET_PACKAGES || join(home, '.nuget/packages'), join(home, '.local/share/NuGet'), firstRunHome(home)];
}

function environment({ program, env }: CommandStart): CommandEnvironment {
  if (basename(program) !== 'dotnet') return { variables: {} };
  const home = userHome(env);
  const hasSettings = env.DOTNET_CLI_HOME !== undefined || existsSync(join(home, '.nuget/NuGet/NuGet.Config'));
  const ownHome = {
    DOTNET_CLI_HOME: firstRunHome(home),
    NUGET_PACKAGES: env.NUGET_PACKAGES || join(home, '.nuget/packages'),
  };
  return {
    variables: {
      ...(hasSettings ? {} : ownHome),
      DOTNET_CLI_TELEMETRY_OPTOUT: '1',
      DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE: 'true',
      DOTNET_CLI_UI_LANGUAGE: 'en',
      DOTNET_NOLOGO: '1',
      DOTNET_GENERATE_ASPNET_CERTIFICATE: 'false',
      // A build server would outlive the command, or be one that runs outside the sandbox.
      MSBUILDDISABLENODEREUSE: '1',
      UseSharedCompilation: 'false',
    },
  };
}

const commands: CommandSupport = {
  presets: [{ name: 'dotnet', marker: MARKER, programs: ['dotnet'], caches }],
  programs: {
    dotnet: { purpose: dotnetPurpose, refuse: dotnetRefusal, judgesCommonOptions: (args) => args[0] === 'run' },
  },
  steeringVariables: [
    /^(?:DOTNET_(?!ENVIRONMENT$)|CORECLR_|COMPlus_|MSBUILD|NUGET_|VSTEST_)\w*$/i,
    // MSBuild takes every variable as a property.
    /^(?:Custom(?:Before|After)\w+|\w+Tool(?:Exe|Path)|(?:Pre|Post)BuildEvent|Directory\w+Path)$/i,
  ],
  environment,
};

const TEST_PROJECT = /Microsoft\.NET\.Test\.Sdk|<IsTestProject>true|\b(?:xunit|[nt]unit|mstest)\b/i;

function commandFor(file: string, hasTests: boolean): string {
  return `dotnet ${hasTests ? 'test' : 'build'} ${quote(file.replace(/^[-@]/, './$&'))}`;
}

// A solution answers for the projects under it. Without one the root does, since tests lie beside their code.
/** `dotnet test` on the solution, else on each test project; with no tests, `dotnet build`. */
function findSuites(place: SuitePlace): string[] {
  const holdsTests = (file: string): boolean => /\bTests?\b/i.test(file) || TEST_PROJECT.test(place.read(file));
  const projects = place.filesMatching(PROJECT);
  const solutions = place.filesMatching(SOLUTION).filter((file) => !file.includes('/'));
  if (solutions.length > 0) {
    const [widest = ''] = solutions.sort((a, b) => place.read(b).length - place.read(a).length);
    return [commandFor(widest, projects.some(holdsTests))];
  }
  if (!namesIn(place.path).some((name) => MARKER.test(name))) return [];
  const testProjects = projects.filter(holdsTests);
  const wanted = testProjects.length > 0 ? testProjects : projects;
  return wanted.map((file) => commandFor(file, testProjects.length > 0));
}

const tests: TestSupport = {
  files: {
    source: [/\.(?:cs|fs|fsi|fsx|vb|razor|cshtml)$/i],
    manifest: [PROJECT, SOLUTION, /^Directory\.(?:Build|Packages)\.(?:props|targets)$/],
    test: [/Tests?\.(?:cs|fs|vb)$/],
    testFolder: [/\.(?:Unit|Integration|Functional)?Tests?$/],
    setup: [/\.runsettings$/, /^xunit\.runner\.json$/],
  },
  suites: { find: findSuites, markers: [SOLUTION], alsoCovers: [PROJECT, SOLUTION, /\.(?:props|targets)$/] },
  async runners() {
    const { dotnetTest } = await import('./eco-dotnet-runners.ts');
    return [dotnetTest];
  },
  patterns: { testImport: [/^(?:using|open) (?:Xunit|NUnit\.Framework|Microsoft\.VisualStudio\.TestTools)\b/m] },
  mentions: { withArguments: ['dotnet'], inProse: [/dotnet test/] },
};

export const dotnet: Ecosystem = { name: 'dotnet', project, commands, tests };
