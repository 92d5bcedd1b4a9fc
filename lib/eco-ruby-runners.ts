/** Makes RSpec list every example, and reads that list. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { quote } from './core-text.ts';
import { countsIn, statusOf, takeReportFile } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const LOG_FILE = 'acuvo-rspec.log';
// A hook, because naming a formatter would replace the project's own.
const HOOK = `RSpec.configure { |config| config.after(:suite) {
  rows = config.reporter.examples.map { |e| "#{e.execution_result.status} #{e.id[/[^\\[]*/]} > #{e.full_description}\\n" }
  File.write(File.join(__dir__, '${LOG_FILE}'), rows.join, mode: 'a') rescue nil } }`;

function prepare({ presets, fullText, reportFolder, env }: CheckCommand): Additions | undefined {
  if (!presets.includes('ruby') && !/\brspec\b/.test(fullText)) return undefined;
  const hook = `${reportFolder}/acuvo-rspec.rb`;
  writeFileSync(hook, HOOK);
  return { env: { SPEC_OPTS: `--require ${quote(hook)} ${env.SPEC_OPTS ?? ''}`.trim() } };
}

function read(tally: Tally, { reportFolder }: ReadContext): ReportReader {
  function readTotals(examples: string, counts: string, errorsOutsideExamples: string): void {
    const log = takeReportFile(join(reportFolder, LOG_FILE));
    for (const [, word = '', name = ''] of log.matchAll(/^(\w+) \.?\/?(.*)/gm)) {
      // An example with no description is named by its line, which an edit moves.
      tally.add(name.replace(/example at \S+$/, '').trim(), statusOf(word));
    }
    const { failed } = countsIn(counts + errorsOutsideExamples);
    tally.close({ ...countsIn(counts, Number(examples)), failed });
  }

  return {
    rules: [
      { pattern: /^An error occurred while loading (?:\.\/)?(.*)\.$/, read: (file) => tally.add(file, 'unloaded') },
      { pattern: /^(\d+) examples?, (\d+ failures?(?:, \d+ pending)?)(, \d+ errors? .*)?$/, read: readTotals },
    ],
  };
}

export const rspec: Runner = {
  name: 'rspec',
  prepare,
  read,
  obstacles: [
    { missing: 'program', pattern: /^bundler: command not found: (\S+)/ },
    { missing: 'program', pattern: /^Could not find (?:gem ')?(\S+) .*(?:locally installed gems|any of the sources)/ },
  ],
};
