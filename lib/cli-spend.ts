/** `acuvo spend`: what the runs in this folder have cost. */
import { openWorkspace } from './agent-setup.ts';
import { readAudit } from './audit-read.ts';
import { periodStart, spendReport, type Total } from './audit-spend.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly, failEarly } from './cli-result.ts';
import { formatUsd } from './core-money.ts';
import { oneLine, plural } from './core-text.ts';

function amount({ usd, estimatedUsd, runs, unknownRuns }: Total): string {
  const known = usd === 0 && unknownRuns > 0 && unknownRuns === runs ? 'unknown' : formatUsd(usd, 4);
  const notes = [
    plural(runs, 'run'),
    estimatedUsd > 0 && `${formatUsd(estimatedUsd, 4)} of it estimated`,
    unknownRuns > 0 && `${unknownRuns} of unknown cost, not included`,
  ];
  return `${known.padEnd(10)} ${notes.filter(Boolean).join(', ')}`;
}

export function spendCommand(cli: Cli): number {
  const { since: typed } = cli.flags;
  const since = typed === undefined ? undefined : periodStart(typed, new Date());
  if (typed !== undefined && !since) {
    return endEarly(cli, {
      reason: 'usage',
      detail: `--since must be a period such as 24h, 7d or 2w, or a past date as YYYY-MM-DD, not "${oneLine(typed, 40)}".`,
    });
  }
  const paths = openWorkspace(cli.flags);
  if (!paths.ok) return failEarly(cli, paths);
  const audit = readAudit(paths.value);
  if (!audit.ok) return failEarly(cli, audit);
  const { lines, problems } = audit.value;
  const report = spendReport(lines, since);

  const width = Math.max(10, ...report.byModel.map(({ model }) => model.length));
  function showTable<Row extends Total>(title: string, rows: Row[], labelOf: (row: Row) => string): void {
    if (rows.length > 0) cli.screen.line(['bold', title]);
    for (const row of rows) cli.screen.line(`  ${labelOf(row).padEnd(width)}  ${amount(row)}`);
  }
  showTable('By day (UTC)', report.byDay, ({ day }) => day);
  showTable('By model', report.byModel, ({ model }) => model);
  cli.screen.line(['bold', 'Total'.padEnd(width + 4)], amount(report.total));
  const notes = [
    report.unfinishedRuns > 0 &&
      `${plural(report.unfinishedRuns, 'run')} killed or still going: counted up to the last reply.`,
    report.logReachesBackTo
      ? `The log reaches back to ${report.logReachesBackTo.slice(0, 16).replace('T', ' ')} UTC.`
      : 'No run has been recorded in this folder.',
  ];
  for (const note of [...notes, ...problems]) if (note) cli.screen.line(['dim', note]);
  return answer(cli, 0, { ...report, problems });
}
