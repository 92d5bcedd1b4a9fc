/** The adapter for Ruby. */

import { basename, dirname, join } from 'node:path';
import { ok } from './core-result.ts';
import { quote } from './core-text.ts';
import {
  LINT,
  LOOK,
  operandsOf,
  purposeOfFile,
  purposeOfTargets,
  REWRITE,
  TASK_RUNNER,
  TEST,
  TEST_RUNNER,
} from './eco-purposes.ts';
import {
  INSTALLS,
  PRELOADS,
  RUNS_INLINE_CODE,
  refuseMatch,
  refuseOtherVerbs,
  STARTS_OTHER_CODE,
} from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type { Admission, CommandSupport, Purpose, Validator } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';

/** Its groups are the name and the rest of the line. */
const GEM = /^\s*gem[ (]+['"]([\w.-]+)['"](.*)/gm;

function declaredGems(fileName: string, text: string): Map<string, string> {
  const gems = fileName === 'Gemfile' ? [...text.matchAll(GEM)] : [];
  return new Map(gems.map(([, name = '', version = '']) => [name, version.trim()]));
}

const project: ProjectSupport = {
  generated: { caches: ['.sass-cache'], vendored: ['bundle'] },
  landmark: 'gemfile',
  outline: outlineBy(['rb'], /^[ \t]*(?:class|module|def) (?:self\.)?(?!initialize\b)([A-Za-z][\w:]*[?!]?)/gm),
  packages: { dependencies: { lockFile: /^Gemfile\.lock$/, declared: declaredGems } },
  source: async () => (await import('./eco-ruby-source.ts')).source,
};

const PRESET_PROGRAMS = ['ruby', 'bundle', 'rake', 'rspec', 'rubocop', 'rails'];

/** Short options can be run together, as in `-we`, so each pattern passes over those that take no value. */
function rubyRefusal(args: readonly string[]): string | undefined {
  const end = args.findIndex((arg, index) => !arg.startsWith('-') && !/^-\w*[ICE]$/.test(args[index - 1] ?? ''));
  const options = end === -1 ? args : args.slice(0, end);
  return (
    refuseMatch(options, /^-[acdlnpsvwWUy\d]*e/, RUNS_INLINE_CODE) ??
    refuseMatch(options, /^-[acdlnpsvwWUy\d]*r/, PRELOADS) ??
    refuseMatch(options, /^-[acdlnpsvwWUy\d]*[Sx]/, STARTS_OTHER_CODE)
  );
}

function rubyPurpose(args: readonly string[]): Purpose {
  if (args[0] === '-c') return LINT;
  return purposeOfFile(operandsOf(args).find((word) => /\.(?:rb|sh)$/.test(word)));
}

/** A binstub, such as bin/rails, is judged as the program that it stands for. */
function commandForScript(file: string): string[] {
  const name = basename(file);
  return dirname(file) === 'bin' && PRESET_PROGRAMS.includes(name) ? ['bundle', 'exec', name] : ['ruby', file];
}

function admitBundleExec([verb, ...command]: readonly string[], validator: Validator): Admission | undefined {
  if (verb !== 'exec') return undefined;
  const inner = validator.admit(command);
  if (!inner.ok) return inner;
  const { shown, start } = inner.value;
  return ok({ ...inner.value, shown: ['bundle', 'exec', ...shown], start: ['bundle', 'exec', ...start] });
}

const commands: CommandSupport = {
  listOrder: 4,
  presets: [
    {
      name: 'ruby',
      marker: /^(?:Gemfile|Rakefile|\.rspec|.+\.gemspec)$/,
      localMarker: /\.rb$/,
      whenMarkedLater: {},
      programs: PRESET_PROGRAMS,
    },
  ],
  programs: {
    ruby: { purpose: rubyPurpose, refuse: rubyRefusal, judgesCommonOptions: true, commandForScript },
    bundle: {
      purpose: (args, purposeOf) => (args[0] === 'exec' ? purposeOf(args.slice(1)) : LOOK),
      // With no verb, it installs.
      refuse: (args) => refuseOtherVerbs(args[0] ?? 'install', 'exec list show info check version --version -v'),
      admit: admitBundleExec,
      judgesCommonOptions: true,
    },
    rake: {
      purpose: (args) => purposeOfTargets(args, { byDefault: TEST }),
      refuse: (args) =>
        refuseMatch(args, /^-[a-z]*[eEp]|^--exec/, RUNS_INLINE_CODE) ??
        refuseMatch(args, /^(?:install|release)\b/, INSTALLS),
    },
    rails: {
      ...TASK_RUNNER,
      refuse: (args) => refuseOtherVerbs(args[0], 'test routes db:migrate db:test:prepare --version -v'),
    },
    rspec: TEST_RUNNER,
    rubocop: { purpose: (args) => (args.includes('-a') || args.includes('-A') ? REWRITE : LINT) },
  },
  alternatives: [{ programs: /^gem$/, advice: `It ${INSTALLS}` }],
  steeringVariables: [/^(?:RUBY(?:OPT|SHELL)|RAKEOPT|(?:BUNDLE|GEM)_\w+)$/i],
  credentials: ({ home }) => [join(home, '.gem/credentials')],
};

const UNIT_TEST = /^(?:test\/(?:.*\/)?)?(?:test_(?!helper\.)[^/]*|[^/]*_test)\.rb$/;
const RAKEFILES = ['Rakefile', 'rakefile', 'Rakefile.rb'];
const DEFINES_TEST_TASK = /TestTask\b|\btask[ (]+(?::test\b|test:|['"]test['"])|\bHoe\.spec\b/;

function unitTestCommands(place: SuitePlace, files: readonly string[]): string[] {
  if (files.length === 0) return [];
  const bundled = place.has('Gemfile') ? 'bundle exec ' : '';
  if (place.has('bin/rails') && place.has('config/application.rb')) return [`${bundled}rails test`];
  if (!DEFINES_TEST_TASK.test(place.read(...RAKEFILES)))
    return files.map((file) => `${bundled}ruby -Ilib -Itest ${quote(file)}`);
  // Bundler starts only the programs of the gems that the project lists.
  const gems = place.read('Gemfile', 'Gemfile.lock', ...place.filesMatching(/^[^/]+\.gemspec$/));
  return [/\b(?:rake|hoe)\b/.test(gems) ? `${bundled}rake test` : 'rake test'];
}

/** `rspec`, `rails test` or `rake test`, through Bundler where there is a Gemfile; else `ruby` on each test file. */
function findSuites(place: SuitePlace): string[] {
  const specs = place.filesMatching(/^spec\/.*_spec\.rb$/);
  const specsUseMinitest =
    !place.has('.rspec') && /minitest\/(?:autorun|spec)/.test(place.read('spec/spec_helper.rb', ...specs.slice(0, 1)));
  const unitTests = [...place.filesMatching(UNIT_TEST), ...(specsUseMinitest ? specs : [])];
  const rspec = place.has('Gemfile') ? 'bundle exec rspec' : 'rspec';
  return [...(specs.length > 0 && !specsUseMinitest ? [rspec] : []), ...unitTestCommands(place, unitTests)];
}

const tests: TestSupport = {
  files: {
    source: [/\.(?:rb|rake|erb)$/i],
    manifest: [/^Gemfile$/, /.\.gemspec$/],
    setup: [/^[Rr]akefile(?:\.rb)?$/],
  },
  suites: { find: findSuites, markers: [/^Gemfile$/, /^\.rspec$/, /^Rakefile$/, /.\.gemspec$/] },
  async runners() {
    const { rspec } = await import('./eco-ruby-runners.ts');
    const { rubyUnit } = await import('./eco-ruby-runners-unit.ts');
    return [rspec, rubyUnit];
  },
  patterns: {
    testImport: [/^require ['"](?:minitest\/autorun|test\/unit)['"]/m],
    testAwareCode: [/\bdefined\?[ (]+(?:::)?(?:Minitest|RSpec|Test::Unit)\b/],
  },
  mentions: { withArguments: ['rspec', 'rake', 'bundle'] },
};

export const ruby: Ecosystem = { name: 'ruby', project, commands, tests };
