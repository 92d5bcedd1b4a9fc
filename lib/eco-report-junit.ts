/** Takes JUnit XML from any runner that no adapter reads: from a folder that a variable names, or from the usual places. */
import { lstatSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { junitCases, readReportFile } from './eco-report.ts';
import type { Additions, CheckCommand, ReadContext, ReportReader, Runner, Tally } from './eco-types-runner.ts';

const FOLDER = 'junit';
const USUAL_PLACES = [
  '{junit*,TEST-*,report,results,test-results,test-report}.xml',
  '{test-results,test-reports,reports,junit}/**/*.xml',
  '{build,target,out}/{test-results,test-reports,junit}/**/*.xml',
  '{build,target,out,coverage}/{junit*,report}.xml',
  '_build/test/lib/*/*junit*.xml',
];
/** A file's time can lag the clock by this much. */
const CLOCK_SLACK_MS = 2000;
const END_OF_REPORT = /(?:<\/testsuites?>|<testsuites?\b[^<]*\/>)\s*(?:<!--[^>]*-->\s*)?$/;
const END_CHARS = 2000;

/** When each report in a usual place was last written, by its absolute path. */
function reportTimes({ glob, cwd }: CheckCommand): Map<string, number> {
  const paths = USUAL_PLACES.flatMap((pattern) => glob(pattern, cwd)).map((path) => join(cwd, path));
  return new Map(paths.map((path) => [path, lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0]));
}

const mayRunTests = ({ kind }: CheckCommand): boolean => kind === 'test' || kind === 'script';

function prepare(check: CheckCommand): Additions | undefined {
  if (!mayRunTests(check)) return undefined;
  const folder = join(check.reportFolder, FOLDER);
  mkdirSync(folder, { recursive: true });
  return { env: { ACUVO_JUNIT_DIR: folder } };
}

function addReport(tally: Tally, xml: string): void {
  for (const { className, name, status } of junitCases(xml))
    tally.add(className && className !== name ? `${className} > ${name}` : name, status);
  tally.begun = true;
  if (END_OF_REPORT.test(xml.slice(-END_CHARS))) tally.close();
  else tally.abandon();
}

function read(tally: Tally, context: ReadContext): ReportReader {
  if (!mayRunTests(context)) return { rules: [] };
  const startedAt = Date.now() - CLOCK_SLACK_MS;
  const timesBefore = reportTimes(context);

  function freshReports(): string[] {
    const fresh = [...reportTimes(context)].filter(
      ([path, time]) => time >= startedAt && time !== timesBefore.get(path),
    );
    return fresh.map(([path]) => path);
  }

  function lastResort(): void {
    const folder = join(context.reportFolder, FOLDER);
    const handedOver = context.glob('**/*.xml', folder).map((path) => join(folder, path));
    for (const path of handedOver.length > 0 ? handedOver : freshReports()) {
      const xml = readReportFile(path);
      if (xml.includes('<testsuite')) addReport(tally, xml);
    }
  }

  return { rules: [], lastResort };
}

/** JUnit XML from any runner, where no other has reported. */
export const junit: Runner = { name: 'junit', prepare, read };
