import assert from 'node:assert/strict';
import { existsSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'node:test';
import { claimWorkFolder } from '../lib/check-work-folder.ts';
import { isCode, isManifest, isTestFile, isTestSetup } from '../lib/eco-files.ts';
import { openScope } from '../lib/sys-scope.ts';
import { detectTestCommands } from '../lib/verdict-detect.ts';
import { project } from './support/commands.js';
import { folder } from './support/folder.js';

const rows = (text) => text.trim().split(/\s*(?:·|\n)\s*/);
const CMAKE_BUILD = 'cmake -S . -B .acuvo-build && cmake --build .acuvo-build';
const CTEST = `${CMAKE_BUILD} && ctest --test-dir .acuvo-build --output-on-failure`;
const TESTED = 'project(a)\ninclude(CTest)\nadd_test(NAME a COMMAND a)\n';
const RAKEFILE = 'Rake::TestTask.new';

for (const [title, files, changed, expected] of [
  ['CMake beside a Makefile', { 'CMakeLists.txt': TESTED, Makefile: 'test:\n\ttrue\n' }, 'a.cxx', [CTEST]],
  ['a CMake folder in a project', { 'CMakeLists.txt': TESTED, 'b/CMakeLists.txt': 'project(b)' }, 'b/a.hh', [CTEST]],
  ['CMake with no tests', { 'CMakeLists.txt': 'project(a)' }, 'a.c', [CMAKE_BUILD]],
  ['CMake whose tests make runs', { 'CMakeLists.txt': 'project(a)', Makefile: 'test:\n' }, 'a.c', ['make test']],
  ['CMake as a step of a crate', { 'CMakeLists.txt': 'project(a)', 'Cargo.toml': '' }, 'a.c', ['cargo test']],
  ['borrowed CMake code', { 'third_party/z/CMakeLists.txt': TESTED }, 'a.c', []],
  [
    'CMake options that do not turn the tests on',
    { 'CMakeLists.txt': `${TESTED}option(SKIP_TESTS "" OFF)\noption(A_CUDA_TESTS "" OFF)\noption(A_TEST "" ON)` },
    'a.c',
    [CTEST],
  ],
  ['Rake outside the bundle', { Gemfile: '', Rakefile: RAKEFILE, 'test/test_a.rb': '' }, 'a.rb', ['rake test']],
  [
    'Ruby with no Rakefile',
    { Gemfile: '', 'test/a_test.rb': '', 'test/test_helper.rb': '' },
    'a.rb',
    ['bundle exec ruby -Ilib -Itest test/a_test.rb'],
  ],
  ['Minitest specs', { Rakefile: RAKEFILE, 'spec/a_spec.rb': "require 'minitest/autorun'" }, 'a.rb', ['rake test']],
  [
    'Rails',
    { Gemfile: '', 'bin/rails': '', 'config/application.rb': '', 'test/models/a_test.rb': '' },
    'a.rb',
    ['bundle exec rails test'],
  ],
  ['PHPUnit with no settings', { 'composer.json': {}, 'tests/ATest.php': '' }, 'a.php', ['phpunit tests']],
  [
    'Pest',
    { 'composer.json': {}, 'phpunit.xml': '', 'vendor/bin/pest': '', 'vendor/bin/phpunit': '' },
    'a.php',
    ['vendor/bin/pest'],
  ],
  [
    'a long Composer script',
    { 'composer.json': { scripts: { test: ['phpcs', 'phpunit'] } }, 'phpunit.xml.dist': '' },
    'a.php',
    ['phpunit'],
  ],
  ['Deno with no task', { 'deno.json': {}, 'a_test.ts': '' }, 'a.ts', ['deno test --allow-all']],
  [
    'a package that Deno can use too',
    { 'deno.json': {}, 'package.json': { scripts: { test: 'node a.js' } }, 'a.test.ts': '' },
    'a.ts',
    ['npm test'],
  ],
  ['Bun with no script', { 'bun.lock': '', 'a.test.ts': "import 'bun:test';" }, 'a.ts', ['bun test']],
  [
    '.NET with no solution',
    { 'global.json': {}, 'A/A.fsproj': '', 'B/B.fsproj': '<PackageReference Include="xunit"/>' },
    'A/a.fs',
    ['dotnet test B/B.fsproj'],
  ],
  ['.NET with no tests', { 'A.sln': '', 'A/A.csproj': '' }, 'A/a.cs', ['dotnet build A.sln']],
  ['a stray .NET project', { 'tools/A.csproj': '' }, 'a.txt', []],
  ['Maven with no tests', { 'pom.xml': '', 'src/main/java/A.java': '' }, 'src/main/java/A.java', ['mvn test']],
])
  test(`the suite of ${title}`, () => {
    const { policy, steps } = project(files);
    assert.deepEqual(detectTestCommands(policy, [changed]), expected);
    for (const command of expected) assert.ok(steps(command).length > 0);
  });

test('files are known by their names', () => {
  for (const [isKind, yes, no] of [
    [isCode, 'a.cxx · a.hh · a.phpt · a.fs · a.vb · a.rake', 'a.sln · a.json'],
    [
      isTestFile,
      'FooTest.php · a.phpt · test_a.rb · a_unittest.cc · A.Tests/B.fs · ATests.cs',
      'Latest.php · contest.cc',
    ],
    [isManifest, 'A.sln · A.fsproj · deno.json · a.gemspec · CMakeLists.txt · composer.json', 'a.txt'],
    [isTestSetup, 'phpunit.xml.dist · a.runsettings · CMakePresets.json', 'a.xml'],
  ])
    assert.deepEqual([...rows(yes), ...rows(no)].filter(isKind), rows(yes));
});

const { steps, refusal } = project({
  'CMakeLists.txt': '',
  'A.sln': '',
  'build.gradle': '',
  'deno.json': {
    tasks: { test: 'deno test', inline: 'deno eval 1', both: { command: 'deno test', dependencies: ['inline'] } },
  },
  'composer.json': {
    scripts: { test: '@php vendor/bin/phpunit', inline: 'php -r 1', lint: '@inline', 'test:x': '@composer install' },
  },
  'vendor/bin/phpunit': '',
});

test('the new programs are admitted, each with its purpose', () => {
  for (const [kind, commands] of Object.entries({
    test: `ctest -R a -j 2 · cmake --build b --target test · composer test -- --filter a · phpunit -d memory_limit=1G
      php vendor/bin/phpunit · deno task test · deno test -A · dotnet test -c Release -p:CollectCoverage=true`,
    build: 'cmake -B b -DCMAKE_BUILD_TYPE=Debug -D A=1 · cmake --build b --target tests · dotnet build',
    lint: 'php -l a.php · deno check a.ts · deno fmt --check · dotnet format --verify-no-changes',
    script: 'php a.php -r · deno run a.ts · deno lint --fix · dotnet run · cmake -P a.cmake',
    look: 'ctest -N · cmake --version · phpunit --list-suites · composer validate · dotnet --info',
  }))
    for (const command of rows(commands)) assert.equal(steps(command)[0].kind, kind, command);
});

test('what starts another program, or installs, is refused', () => {
  for (const [why, commands] of [
    [
      /can start other code/,
      `cmake -E env a · cmake -C a.cmake . · cmake -DCMAKE_C_COMPILER=a . · cmake -D CMAKE_PROJECT_INCLUDE:PATH=a .
      cmake -DGIT_EXECUTABLE=a . · cmake --build b -- SHELL=a · ctest -S a · ctest --build-and-test a b
      php -d auto_prepend_file=a a.php · php -dextension=a a.php · phpunit -d extension=a
      dotnet build -p:PreBuildEvent=a · dotnet build --property CscToolExe=a · dotnet build -t:A · dotnet test @a`,
    ],
    [/shell code/, "cmake '-DA=b;c' ."],
    [/inline code/, 'php -r 1 · php -nr 1 · composer run inline · composer lint · deno eval 1 · deno task both'],
    [/ahead of the program/, 'php -c a.ini a.php · phpunit --prepend a.php · deno test --preload a.ts'],
    [
      /installs or publishes/,
      `cmake --install b · cmake --build b -t install · ctest -D Experimental · composer install · composer test:x
      php composer.phar require a · deno install · deno run npm:a · dotnet add package a · dotnet tool run a`,
    ],
    [
      /which code runs/,
      'PHPRC=a phpunit · DENO_DIR=a deno test · CXXFLAGS=a cmake . · dotnet test -e DOTNET_STARTUP_HOOKS=a',
    ],
    [/not an allowed subcommand/, 'composer exec a · dotnet exec a.dll'],
    [/daemon/, 'gradle test --daemon'],
  ])
    for (const command of rows(commands)) assert.match(refusal(command), why, command);
});

test('a work folder lasts until its last user ends, and a link in its place is left alone', async () => {
  const path = join(folder(), 'work');
  const scopes = [openScope(), openScope()];
  for (const scope of scopes) claimWorkFolder(path, scope);
  await scopes[0].close();
  assert.ok(existsSync(join(path, '.gitignore')));
  await scopes[1].close();
  assert.ok(!existsSync(path));

  const elsewhere = folder({ kept: '' });
  const scope = openScope();
  symlinkSync(elsewhere, path);
  claimWorkFolder(path, scope);
  await scope.close();
  assert.deepEqual(readdirSync(elsewhere), ['kept']);
});
