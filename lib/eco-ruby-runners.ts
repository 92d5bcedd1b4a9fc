/** Makes RSpec list every example, and reads that list. */
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { escapeRegExp } from './core-glob.ts';
import { quote } from './core-text.ts';
import { countsIn, statusOf, takeReportFile, textsIn } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';
import { namesIn } from './sys-file.ts';

const LOG_FILE = 'acuvo-rspec.log';
/** It is there from RSpec's start until its last example has run. */
const RUNNING_FILE = 'acuvo-rspec.running';
// A hook, because naming a formatter would replace the project's own.
const HOOK = `running = File.join(__dir__, '${RUNNING_FILE}')
File.write(running, '') rescue nil
RSpec.configure { |config| config.after(:suite) {
  (File.delete(running) rescue nil) unless $!.is_a?(SystemExit)
  rows = config.reporter.examples.map { |e| "#{e.execution_result.status} #{e.id[/[^\\[]*/]} > #{e.full_description}\\n" }
  File.write(File.join(__dir__, '${LOG_FILE}'), rows.join, mode: 'a') rescue nil } }`;

function prepare({ presets, fullText, reportFolder, env }: CheckCommand): Additions | undefined {
  if (!presets.includes('ruby') && !/\brspec\b/.test(fullText)) return undefined;
  const hook = `${reportFolder}/acuvo-rspec.rb`;
  writeFileSync(hook, HOOK);
  return { env: { SPEC_OPTS: `--require ${quote(hook)} ${env.SPEC_OPTS ?? ''}`.trim() } };
}

function read(tally: Tally, { reportFolder, kind }: ReadContext): ReportReader {
  function readTotals(examples: string, counts: string, errorsOutsideExamples: string): void {
    const log = takeReportFile(join(reportFolder, LOG_FILE));
    for (const [, word = '', name = ''] of log.matchAll(/^(\w+) \.?\/?(.*)/gm)) {
      // An example with no description is named by its line, which an edit moves.
      tally.add(name.replace(/example at \S+$/, '').trim(), statusOf(word));
    }
    const { failed } = countsIn(counts + errorsOutsideExamples);
    tally.close({ ...countsIn(counts, Number(examples)), failed });
  }

  /** After an `exit`, RSpec still prints totals, of the examples that it got to. */
  function end(exitCode: number): void {
    if (exitCode === 0 && kind === 'test' && existsSync(join(reportFolder, RUNNING_FILE))) tally.begun = true;
  }

  return {
    rules: [
      { pattern: /^An error occurred while loading (?:\.\/)?(.*)\.$/, read: (file) => tally.add(file, 'unloaded') },
      { pattern: /^(\d+) examples?, (\d+ failures?(?:, \d+ pending)?)(, \d+ errors? .*)?$/, read: readTotals },
    ],
    end,
  };
}

function isDeclaredButMissing(name: string, folders: readonly string[]): boolean {
  const gemspecs = folders.flatMap(namesIn).filter((file) => file.endsWith('.gemspec'));
  const declaration = new RegExp(`(?:\\bgem|_dependency)[ (]+['"]${escapeRegExp(name.replaceAll('/', '-'))}['"]`);
  return textsIn(folders, ['Gemfile', ...gemspecs]).some((text) => declaration.test(text));
}

/** RSpec. */
export const rspec: Runner = {
  name: 'rspec',
  prepare,
  read,
  obstacles: [
    { missing: 'program', pattern: /^bundler: command not found: (\S+)/ },
    { missing: 'program', pattern: /^Could not find (?:gem ')?(\S+) .*(?:locally installed gems|any of the sources)/ },
    { missing: 'program', pattern: /Could not find (?:gem ')?([\w.-]+).* \(Bundler::GemNotFound\)/ },
    { missing: 'program', pattern: /can't find executable (\S+) for gem/ },
    { missing: 'download', pattern: /is not yet checked out\. Run `bundle install`/ },
    { missing: 'module', pattern: /cannot load such file -- ([\w/-]+)/, isDeclaredButMissing },
  ],
};
