/** Minitest and test-unit. Projects restyle what they print, so a hook inside Ruby lists the tests instead. */
import { writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { readRowLogs } from './eco-report-rows.ts';
import type { Additions, CheckCommand, Runner } from './eco-types-runner.ts';

const HOOK_NAME = 'acuvo_tests';
const LOG_SUFFIX = '.ruby-rows';
/** It loads no library, since Bundler has yet to choose their versions. It waits until a framework's class is defined. */
const HOOK = String.raw`module AcuvoTests
  LOG = File.join(__dir__, "#{Process.pid}-#{Time.now.to_f}${LOG_SUFFIX}")
  PID = Process.pid
  FOLDER = File.join(Dir.pwd, '')
  TEST_FILE = %r{(?:\A|/)(?:test_[^/]*|[^/]*_(?:test|spec))\.rb\z}
  @rows = []
  @state = :idle

  class << self
    def save(last_line = nil)
      rows = @rows.sort_by { |_, name| name }.map { |status, name| "#{status} #{name.sub(/ > test_\d{4}_/, ' > ')}" }
      lines = [@runner, *rows, *last_line].map { |line| line.to_s.b.tr("\r\n", ' ') }
      File.binwrite(LOG, lines.join("\n")) if Process.pid == PID
    rescue SystemCallError
      nil
    end

    def loaded(runner)
      return unless @state == :idle
      @runner = runner
      save
    end

    # False for a run inside another, which is some test's own business.
    def start(runner)
      return false if @state == :running
      @runner = runner
      @state = :running
      # What the tests start is not the suite.
      ENV['RUBYOPT'] = ENV['RUBYOPT'].sub(/-r\S*${HOOK_NAME} ?/, '') if ENV['RUBYOPT']
      true
    end

    def record(status, suite, name)
      @rows << [status, "#{suite} > #{name}".scrub]
    end

    def finish
      @state = :finished
      save(@exit_while_loading ? nil : 'end')
    end

    # Minitest runs even after an exit among the files, but only the tests that were loaded by then.
    def raised(error)
      @exit_while_loading = true if @state == :idle && error.is_a?(SystemExit) && test_file_behind(error)
    end

    def test_file_behind(error)
      places = [error, error.cause].compact.flat_map { |each| [*each.backtrace&.reverse, each.message] }
      paths = places.map { |place| File.expand_path(place.to_s.scrub[/\A[^:\0~]*/]) }
      paths.find { |path| path.start_with?(FOLDER) && path =~ TEST_FILE && path !~ /_helper\.rb\z|\/gems\// }
    end

    def leave(error)
      return if Process.pid != PID || @state == :finished
      return save if @state == :running
      file = error && !defined?(::RSpec::Core) && test_file_behind(error)
      is_plain_script = @runner.nil? && file == File.expand_path($0)
      return discard if !file || is_plain_script
      return save if error.is_a?(SystemExit) && error.success?
      @rows << ['unloaded', file.delete_prefix(FOLDER)]
      save('end')
    end

    def discard
      File.delete(LOG) if File.exist?(LOG)
    end
  end

  module MinitestReporter
    def start(*)
      @acuvo_listens = AcuvoTests.start('minitest')
      super
    end

    def record(result)
      status = result.skipped? ? 'skipped' : result.passed? ? 'passed' : 'failed'
      AcuvoTests.record(status, result.respond_to?(:klass) ? result.klass : result.class, result.name) if @acuvo_listens
      super
    end

    def report(*)
      AcuvoTests.finish if @acuvo_listens
      super
    end
  end

  module TestUnitMediator
    STATUSES = { 'Omission' => 'skipped', 'Pending' => 'skipped', 'Failure' => 'failed', 'Error' => 'failed' }

    def run(*)
      return super unless AcuvoTests.start('test-unit')
      faults = Hash.new { |all, name| all[name] = [] }
      add_listener(::Test::Unit::TestResult::FAULT) do |fault|
        faults[fault.test_name] << STATUSES[fault.class.name.split('::').last]
      end
      add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) do |test|
        status = faults.delete(test.name)&.compact&.min || 'passed'
        AcuvoTests.record(status, test.class.name, test.local_name.sub(/\Atest: /, ''))
      end
      result = super
      AcuvoTests.finish
      result
    end
  end

  HOOKS = {
    'Minitest::CompositeReporter' => ['minitest', MinitestReporter],
    'Test::Unit::UI::TestRunnerMediator' => ['test-unit', TestUnitMediator],
    'Test::Unit::TestCase' => ['test-unit', nil],
  }
  name_of = Module.instance_method(:name)
  TracePoint.trace(:end) do |point|
    runner, hook = HOOKS[name_of.bind(point.self).call]
    point.self.prepend(hook) if hook
    loaded(runner) if runner
  end
  TracePoint.trace(:raise) { |point| raised(point.raised_exception) }
  at_exit { leave($!) }
end
`;

function prepare({ presets, kind, reportFolder, env }: CheckCommand): Additions | undefined {
  if (!presets.includes('ruby') || kind !== 'test') return undefined;
  const hook = join(reportFolder, HOOK_NAME);
  writeFileSync(`${hook}.rb`, HOOK);
  const optionsWith = (library: string): string => `-r${library} ${env.RUBYOPT ?? ''}`.trim();
  if (!/\s/.test(hook)) return { env: { RUBYOPT: optionsWith(hook) } };
  // RUBYOPT has no quoting.
  const folders = [reportFolder, env.RUBYLIB].filter(Boolean);
  return { env: { RUBYOPT: optionsWith(HOOK_NAME), RUBYLIB: folders.join(delimiter) } };
}

/** Minitest and test-unit, while the `ruby` preset is on. */
export const rubyUnit: Runner = {
  name: 'ruby',
  prepare,
  read: (tally, { reportFolder }) => ({ rules: [], end: () => readRowLogs(tally, reportFolder, LOG_SUFFIX) }),
};
