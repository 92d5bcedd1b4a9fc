import assert from 'node:assert/strict';
import test from 'node:test';
import { scripted, treeOf } from '../support/acuvo.js';
import { namesIn, sandboxed, testAdapter } from '../support/adapters.js';
import { needs } from '../support/programs.js';
import { edit } from '../support/projects.js';

const HEAD = 'cmake_minimum_required(VERSION 3.20)\n';
const calc = (body) => `#include <stdlib.h>\nint add(int a, int b) { ${body}; }\n`;

testAdapter('CTest, with GoogleTest', {
  probes: ['cmake --version', 'test -d /usr/include/gtest'],
  files: {
    Makefile: 'test:\n\tcd build && ctest\n',
    'CMakeLists.txt': `${HEAD}project(shop CXX)
option(SHOP_BUILD_TESTS "Build the tests" OFF)
if(SHOP_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  file(GLOB cases tests/*.cc)
  add_executable(unit calc.cc \${cases})
  target_link_libraries(unit GTest::gtest_main)
  add_test(NAME unit COMMAND unit)
  add_test(NAME Calc.Later COMMAND unit --gtest_filter=Calc.Later)
  add_test(NAME "plain one" COMMAND true)
  add_test(NAME off COMMAND true)
  set_tests_properties(off PROPERTIES DISABLED ON)
endif()
`,
    'calc.cc': calc('return a - b'),
    'tests/calc.cc': `#include <gtest/gtest.h>
int add(int, int);
TEST(Calc, Adds) { puts("not ok 1 - printed\\n1..1"); EXPECT_EQ(add(2, 3), 5); }
TEST(Calc, Later) { GTEST_SKIP(); }
`,
    'tests/other.cc': '#include <gtest/gtest.h>\nTEST(Other, One) {}\n',
  },
  command:
    'cmake -S . -B .acuvo-build -DSHOP_BUILD_TESTS=ON && cmake --build .acuvo-build && ctest --test-dir .acuvo-build --output-on-failure',
  source: 'calc.cc',
  fixed: calc('return a + b'),
  names: ['-unit > Calc.Adds', '~unit > Calc.Later', '+unit > Other.One', '~Calc.Later', '+plain one', '~off'],
  other: 'tests/other.cc',
  broken: { 'calc.cc': calc('return a +') },
  unloaded: ['calc.cc'],
  exits: [{ 'calc.cc': calc('exit(0)') }],
});

const LIBRARY = {
  'CMakeLists.txt': `${HEAD}project(shop C)\nadd_library(calc calc.c)\n`,
  'calc.c': calc('return a - b'),
  'build/CMakeCache.txt': 'CMAKE_BUILD_TYPE:STRING=Release\n',
};

test('with no tests the build is the check, and it leaves the tree as it was', needs('cmake --version'), async () => {
  const sound = await scripted(LIBRARY, [edit('calc.c', 'a - b', 'a + b'), 'Done.']);
  assert.deepEqual([sound.code, sound.json.verification.checks.length], [0, 2], sound.stderr);
  assert.deepEqual(Object.keys(treeOf(sound.cwd, ['.acuvo', 'build'])), ['CMakeLists.txt', 'calc.c']);
  assert.equal(sound.read('build/CMakeCache.txt'), LIBRARY['build/CMakeCache.txt']);
  const broken = await scripted(LIBRARY, [edit('calc.c', 'a - b', 'a +'), ...Array(5).fill('Done.')]);
  assert.equal(broken.code, 1, broken.stderr);
});

test('a missing library is an obstacle, and a missing function is not', needs('cmake --version'), async () => {
  const needy = await sandboxed({
    'CMakeLists.txt': `${HEAD}project(shop NONE)\nfind_package(Absent REQUIRED)\n`,
  }).run();
  assert.match(needy.obstacle.reason, /`Absent` is not installed/);
  const unlinked = await sandboxed({
    'CMakeLists.txt': `${HEAD}project(shop C)\nadd_executable(main main.c)\n`,
    'main.c': 'int add(void);\nint main(void) { return add(); }\n',
  }).run();
  assert.deepEqual([namesIn(unlinked), unlinked.obstacle], [['!linking'], null]);
});

const guardedBy = (condition) => ({
  'CMakeLists.txt': `${HEAD}project(shop C)
include(CTest)
add_library(calc calc.c)
if(${condition})
  add_executable(unit unit.c calc.c)
  add_test(NAME adds COMMAND unit)
endif()
`,
  'calc.c': calc('return a + b'),
  'unit.c': 'int add(int, int);\nint main(void) { return add(2, 3) != 5; }\n',
});
const breakIt = [edit('calc.c', 'a + b', 'a * b'), ...Array(5).fill('Done.')];

test('tests behind a switch that is never declared are run', needs('cmake --version'), async () => {
  const { json } = await scripted(guardedBy('ENABLE_TESTS'), breakIt);
  assert.equal(json.verdict, 'failed');
});

test('a project that declares tests is not verified by running none', needs('cmake --version'), async () => {
  const { json } = await scripted(guardedBy('DEVELOPER_MODE'), breakIt);
  assert.deepEqual([json.verdict, json.verification.reasons[0].kind], ['unproven', 'no-tests']);
});

test('a project that only includes CTest is checked by its build', needs('cmake --version'), async () => {
  const files = { ...LIBRARY, 'CMakeLists.txt': `${LIBRARY['CMakeLists.txt']}include(CTest)\n` };
  const { json } = await scripted(files, [edit('calc.c', 'a - b', 'a + b'), 'Done.']);
  assert.equal(json.verdict, 'verified');
});
