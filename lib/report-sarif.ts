/** `--sarif`: the findings as SARIF 2.1.0, with all that GitHub's code scanning requires. */
import { createHash } from 'node:crypto';
import type { Outcome } from './core-outcome.ts';
import { clip } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { ruleFor } from './report-rules.ts';
import type { PlacedFinding, Review } from './verdict-review.ts';

export const TOOL_NAME = 'Acuvo Code';

/** GitHub keeps no more. */
const MAX_RESULTS = 5000;
const MAX_MESSAGE_CHARS = 4000;

/** In a message, `[text](target)` is a link and `{0}` is a placeholder. */
const plainMessage = (text: string): { text: string } => ({
  text: clip(text, MAX_MESSAGE_CHARS)
    .replace(/[\\[\]]/g, '\\$&')
    .replace(/[{}]/g, '$&$&'),
});

const uriOf = (path: string): string => path.split('/').map(encodeURIComponent).join('/');

function describeRule(id: string): object {
  const { title, help } = ruleFor(id);
  return {
    id,
    shortDescription: { text: title },
    fullDescription: { text: `${title}. ${help}` },
    help: { text: help },
  };
}

function resultsOf({ folder, findings }: Review, ruleIds: readonly string[]): object[] {
  const counts = new Map<string, number>();
  /** It holds no line number, so a finding keeps it when lines above it move. */
  function fingerprintOf({ kind, path, code }: PlacedFinding): string {
    const hash = createHash('sha256').update(`${kind}\0${path}\0${code}`).digest('hex').slice(0, 16);
    const count = (counts.get(hash) ?? 0) + 1;
    counts.set(hash, count);
    return `${hash}:${count}`;
  }
  return findings.slice(0, MAX_RESULTS).map((finding) => {
    const { kind, level, message, path, line, endLine, endColumn, isWaived } = finding;
    const artifactLocation = { uri: uriOf(folder + path), uriBaseId: '%SRCROOT%' };
    const region = { startLine: line, startColumn: 1, endLine, endColumn };
    return {
      ruleId: kind,
      ruleIndex: ruleIds.indexOf(kind),
      level,
      message: plainMessage(isWaived ? `Waived: ${message}` : message),
      locations: [{ physicalLocation: { artifactLocation, region } }],
      partialFingerprints: { primaryLocationLineHash: fingerprintOf(finding) },
      suppressions: isWaived ? [{ kind: 'external', justification: `--waive ${kind}` }] : [],
    };
  });
}

/** With no review, the run is marked as failed, so that its empty list is not taken for a clean one. */
export function sarifReport({ verdict, exitCode, error, stoppedBecause }: Outcome, review: Review | undefined): string {
  const ruleIds = [...new Set(review?.findings.map(({ kind }) => kind))];
  const executionSuccessful = review !== undefined || stoppedBecause === 'nothing-to-do';
  const problems = executionSuccessful ? [] : [{ level: 'error', message: plainMessage(error ?? 'It was stopped.') }];
  const run = {
    tool: { driver: { name: TOOL_NAME, semanticVersion: VERSION, rules: ruleIds.map(describeRule) } },
    invocations: [{ executionSuccessful, exitCode, toolExecutionNotifications: problems }],
    columnKind: 'utf16CodeUnits',
    results: review ? resultsOf(review, ruleIds) : [],
    properties: { verdict },
  };
  const log = { $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] };
  return `${JSON.stringify(log, null, 2)}\n`;
}
