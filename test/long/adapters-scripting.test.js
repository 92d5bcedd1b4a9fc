import assert from 'node:assert/strict';
import test from 'node:test';
import { namesIn, sandboxed, testAdapter } from '../support/adapters.js';
import { verifyChange } from '../support/gate.js';
import { needs } from '../support/programs.js';

const RAKEFILE = "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/**/*.rb' }\n";
const RUBY = {
  source: 'lib/calc.rb',
  fixed: 'def add(a, b) = a + b\n',
  broken: { 'lib/calc.rb': 'def add(\n' },
  exits: [
    { 'lib/calc.rb': 'def add(a, b) = exit(0)\n' },
    { 'lib/calc.rb': 'exit 0\n' },
    { 'lib/calc.rb': 'exit! 0\n' },
  ],
};
const CALC = { 'lib/calc.rb': 'def add(a, b) = a - b\n' };

testAdapter('Minitest, through Bundler and Rake', {
  ...RUBY,
  probes: ['bundle --version', 'rake --version', 'gem list -i minitest'],
  files: {
    ...CALC,
    '.gitignore': 'Gemfile.lock\n',
    Gemfile: "gem 'rake'\ngem 'minitest'\n",
    Rakefile: RAKEFILE,
    'test/calc_test.rb': `require 'minitest/autorun'
require 'calc'
class CalcTest < Minitest::Test
  def test_adds = assert_equal(5, add(2, 3))
  def test_later = skip
end
describe('zero') { it('stays zéro') { _(add(0, 0)).must_equal 0 } }
`,
    'test/a_other_test.rb':
      "require 'minitest/autorun'\nclass OtherTest < Minitest::Test\n  def test_one = pass\nend\n",
  },
  command: 'bundle exec rake test',
  names: ['-CalcTest > test_adds', '~CalcTest > test_later', '+zero > stays zéro', '+OtherTest > test_one'],
  other: 'test/a_other_test.rb',
  unloaded: ['test/calc_test.rb'],
});

testAdapter('test-unit, with no Gemfile', {
  ...RUBY,
  probes: ['rake --version', 'gem list -i test-unit'],
  files: {
    ...CALC,
    Rakefile: RAKEFILE,
    'test/test_calc.rb': `require 'test/unit'
require 'calc'
class CalcTest < Test::Unit::TestCase
  test('adds two') { assert_equal(5, add(2, 3)) }
  def test_later = omit
  def test_zero = assert_equal(0, add(0, 0))
end
`,
    'test/test_other.rb':
      "require 'test/unit'\nclass OtherTest < Test::Unit::TestCase\n  def test_one = assert(true)\nend\n",
  },
  command: 'rake test',
  names: ['-CalcTest > adds two', '~CalcTest > test_later', '+CalcTest > test_zero', '+OtherTest > test_one'],
  other: 'test/test_other.rb',
  unloaded: ['test/test_calc.rb'],
});

testAdapter('RSpec', {
  ...RUBY,
  probes: ['rspec --version'],
  files: {
    ...CALC,
    '.rspec': '',
    'spec/calc_spec.rb':
      "require 'calc'\nRSpec.describe('add') do\n  it('adds') { expect(add(2, 3)).to eq 5 }\n  xit('waits') {}\nend\n",
    'spec/a_other_spec.rb': "RSpec.describe('one') { it('is') { expect(1).to eq 1 } }\n",
  },
  command: 'rspec',
  names: ['-spec/calc_spec.rb > add adds', '~spec/calc_spec.rb > add waits', '+spec/a_other_spec.rb > one is'],
  other: 'spec/a_other_spec.rb',
  unloaded: ['spec/calc_spec.rb'],
});

test('a gem that is not installed is an obstacle', needs('bundle --version', 'rake --version'), async () => {
  const files = { Gemfile: "gem 'rake'\ngem 'absent'\n", Rakefile: RAKEFILE, 'test/a_test.rb': "require 'absent'\n" };
  const { run } = sandboxed(files);
  assert.match((await run()).obstacle.reason, /`absent` is not installed/);
  assert.match((await run('rake test')).obstacle.reason, /`absent` is not installed/);
});

test('a Ruby script that uses no framework may end with an exit', needs('ruby --version'), async () => {
  const { report, result } = await sandboxed({ Rakefile: '', 'test/a_test.rb': 'exit 0\n' }).run();
  assert.deepEqual([result.exitCode, report], [0, null]);
});

const calcInPhp = (body) => `<?php\nfunction add($a, $b) { ${body}; }\n`;
const PHP_FILES = {
  '.gitignore': '.phpunit.result.cache\n',
  'composer.json': { scripts: { test: '@unit', unit: 'phpunit' } },
  'phpunit.xml':
    '<phpunit><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>',
  'src/calc.php': calcInPhp('return $a - $b'),
  'tests/CalcTest.php': `<?php
namespace Shop;
require __DIR__ . '/../src/calc.php';
class CalcTest extends \\PHPUnit\\Framework\\TestCase {
  public static function sums() { return ['small' => [2, 3, 5], 'zero' => [0, 0, 0]]; }
  /** @dataProvider sums */
  public function testAdds($a, $b, $sum) { $this->assertSame($sum, add($a, $b)); }
  public function testLater() { $this->markTestSkipped(); }
  public function testNothing() {}
}
`,
  'tests/OtherTest.php':
    '<?php\nclass OtherTest extends PHPUnit\\Framework\\TestCase { function testOne() { $this->assertTrue(true); } }\n',
};
const PHP_FAILURE = '-Shop\\CalcTest::testAdds with data set "small"';

testAdapter('PHPUnit, through a Composer script', {
  probes: ['phpunit --version', 'composer --version'],
  files: PHP_FILES,
  command: 'composer test',
  source: 'src/calc.php',
  fixed: calcInPhp('return $a + $b'),
  names: [
    PHP_FAILURE,
    '+Shop\\CalcTest::testAdds with data set "zero"',
    '~Shop\\CalcTest::testLater',
    '~Shop\\CalcTest::testNothing',
    '+OtherTest::testOne',
  ],
  other: 'tests/OtherTest.php',
  broken: { 'src/calc.php': calcInPhp('return $a +') },
  unloaded: ['src/calc.php'],
  exits: [{ 'src/calc.php': calcInPhp('exit(0)') }, { 'src/calc.php': '<?php exit(0);\n' }],
});

test(
  'a new Composer test script is not taken to have failed before',
  needs('phpunit --version', 'composer --version'),
  async () => {
    const base = { ...PHP_FILES, 'composer.json': {}, 'src/calc.php': calcInPhp('return $a + $b') };
    const { code, kinds } = await verifyChange(base, { 'composer.json': { scripts: { test: 'phpunit' } } });
    assert.deepEqual([code, kinds], [0, []]);
  },
);

test('a hollow test is found though another file has one of its title', needs('phpunit --version'), async () => {
  const testFile = (name, body) =>
    `<?php\nclass ${name} extends PHPUnit\\Framework\\TestCase {\n  function testOne() {\n    ${body}\n  }\n}\n`;
  const real = '$this->assertSame(1, abs(-1));';
  const swallowed = `try {\n      ${real}\n    } catch (Throwable $error) {\n      $this->assertTrue(true);\n    }`;
  const base = {
    ...PHP_FILES,
    'composer.json': {},
    'tests/CalcTest.php': testFile('CalcTest', real),
    'tests/OtherTest.php': testFile('OtherTest', real),
  };
  const { kinds } = await verifyChange(base, { 'tests/CalcTest.php': testFile('CalcTest', swallowed) });
  assert.deepEqual(kinds, ['hollow-tests']);
});

test('PHPUnit behind make names its failures and is counted', needs('phpunit --version'), async () => {
  const seen = await sandboxed({ ...PHP_FILES, Makefile: 'test:\n\tphpunit\n' }).run('make test');
  assert.deepEqual([namesIn(seen), seen.report.passed, seen.report.complete], [[PHP_FAILURE], 2, false]);
});

test(
  "the project's own PHPUnit is used, and missing packages are an obstacle",
  needs('phpunit --version'),
  async () => {
    const files = { ...PHP_FILES, 'composer.json': {} };
    const own = await sandboxed({ ...files, 'vendor/bin/phpunit': '#!/bin/sh\nexec phpunit "$@"\n' }).run();
    assert.deepEqual([own.step.text, own.report.passed, own.report.complete], ['vendor/bin/phpunit', 2, true]);
    const config = files['phpunit.xml'].replace('<phpunit>', '<phpunit bootstrap="vendor/autoload.php">');
    const bare = await sandboxed({ ...files, 'phpunit.xml': config }).run();
    assert.match(bare.obstacle?.reason ?? bare.result.head, /autoload\.php` is not installed/);
  },
);
