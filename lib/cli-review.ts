/** What `verify --base` leaves for a reviewer: the files of `--sarif` and `--html`, and annotations under Actions. */
import { lstatSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Cli, showError } from './cli-io.ts';
import { type OutputFile, writeOutput } from './cli-report.ts';
import { dig, parseJson } from './core-json.ts';
import type { Outcome } from './core-outcome.ts';
import { redact } from './core-redact.ts';
import { fail, ok, type Result } from './core-result.ts';
import { secretsOfEnvironment } from './core-secret.ts';
import { htmlReport, PAGE_START } from './report-html.ts';
import { ruleFor } from './report-rules.ts';
import { sarifReport, TOOL_NAME } from './report-sarif.ts';
import { ioFailure, textOf } from './sys-file.ts';
import type { Review } from './verdict-review.ts';

interface ReviewFile extends OutputFile {
  render(outcome: Outcome, review: Review | undefined): string;
}

/** GitHub shows this many of each level for a step. */
const MAX_ANNOTATIONS = 10;

const isOwnSarif = (text: string): boolean => dig(parseJson(text), 'runs', '0', 'tool', 'driver', 'name') === TOOL_NAME;
const isOwnPage = (text: string): boolean => text.startsWith(PAGE_START);

function filesAskedFor({ flags: { sarif, html } }: Cli): ReviewFile[] {
  return [
    ...(sarif ? [{ flag: 'sarif', file: sarif, isOwn: isOwnSarif, render: sarifReport }] : []),
    ...(html ? [{ flag: 'html', file: html, isOwn: isOwnPage, render: htmlReport }] : []),
  ];
}

/** An earlier report would be judged as part of the change, and a killed run would leave its verdict standing. */
export function clearEarlierReports(cli: Cli): Result<void, 'usage'> {
  const outputs = filesAskedFor(cli);
  const names = [...outputs.map(({ file }) => file), cli.flags.report].flatMap((file) => (file ? resolve(file) : []));
  if (new Set(names).size < names.length)
    return fail('usage', '--sarif, --html and --report each need their own file.');
  for (const { flag, file, isOwn } of outputs) {
    try {
      const old = lstatSync(file, { throwIfNoEntry: false });
      if (old?.isDirectory()) return fail('usage', `--${flag} ${file} is a folder. Name a file.`);
      if (old?.isFile() && isOwn(textOf(file))) rmSync(file);
    } catch (error) {
      return fail('usage', `--${flag} ${file} ${ioFailure('written', error).message}.`);
    }
  }
  return ok(undefined);
}

function annotate({ screen, stdout, env }: Cli, { folder, findings }: Review): void {
  const secrets = secretsOfEnvironment(env);
  stdout.endLine();
  for (const level of ['error', 'note'] as const) {
    const ofLevel = findings.filter((finding) => finding.level === level);
    for (const { kind, path, line, endLine, message, isWaived } of ofLevel.slice(0, MAX_ANNOTATIONS)) {
      screen.annotate?.({
        level: level === 'error' ? 'error' : 'notice',
        file: folder + path,
        line,
        endLine,
        title: `${ruleFor(kind).title} (${kind}${isWaived ? ', waived' : ''})`,
        message: redact(message, secrets),
      });
    }
  }
}

function withoutSecrets(outcome: Outcome, { hide }: Review): Outcome {
  return JSON.parse(JSON.stringify(outcome), (_key, value) => (typeof value === 'string' ? hide(value) : value));
}

/** Gives the exit code, which is not 0 if a file could not be written. */
export function deliverReview(cli: Cli, outcome: Outcome, review: Review | undefined): number {
  if (cli.env.GITHUB_ACTIONS && review) annotate(cli, review);
  const shown = review ? withoutSecrets(outcome, review) : outcome;
  let { exitCode } = outcome;
  for (const output of filesAskedFor(cli)) {
    const written = writeOutput(output, output.render(shown, review), cli.stderr);
    if (written.ok) continue;
    showError(cli.stderr, written.message);
    exitCode ||= 1;
  }
  return exitCode;
}
