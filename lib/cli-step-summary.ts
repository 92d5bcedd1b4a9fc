/** Under GitHub Actions, adds a command's verdicts to the step summary. */
import { appendFileSync } from 'node:fs';
import type { Cli } from './cli-io.ts';
import { dig, listOf } from './core-json.ts';
import type { Outcome } from './core-outcome.ts';
import { redact } from './core-redact.ts';
import { errorMessage } from './core-result.ts';
import { secretsOfEnvironment } from './core-secret.ts';
import { clip, codeBlock, oneLine } from './core-text.ts';
import { factsTable } from './report-table.ts';
import { plainText, printable, type Span } from './term-output.ts';
import { showSummary } from './ui-summary.ts';

/** GitHub drops a summary of more than 1 MiB. */
const MAX_CHARS = 100_000;

/** Markdown reads nothing inside a fence, and this one is longer than any that the text could close it with. */
export function fenced(text: string): string {
  const body = clip(printable(text), MAX_CHARS).replace(/`{20,}/g, (run) => `${run.slice(0, 19)}…`);
  return codeBlock(body, 'text');
}

/** Undefined for a result that judges nothing, such as a list of sessions. */
function verdictText(cli: Cli, result: unknown): string | undefined {
  if (dig(result, 'holds') !== undefined) {
    const line = (check: unknown): string =>
      dig(check, 'passed') ? `✔ ${dig(check, 'command')}` : `✘ ${dig(check, 'why')}`;
    return listOf(dig(result, 'checks')).map(line).join('\n');
  }
  if (!dig(result, 'verification')) return undefined;
  const tasks = listOf(dig(result, 'tasks')).flatMap((run) => verdictText(cli, run) ?? []);
  if (tasks.length > 0) return tasks.join('\n\n');
  const outcome = result as Outcome;
  const lines = [oneLine(outcome.task ?? '', 300)];
  function line(...spans: Span[]): void {
    lines.push(plainText(spans));
  }
  // A checkpoint goes with the runner's disk.
  showSummary({ ...cli.screen, line }, { ...outcome, checkpoint: null });
  if (outcome.verdict === null && outcome.error) lines.push(outcome.error);
  return lines.join('\n').trim();
}

export function writeStepSummary(cli: Cli, file: string, exitCode: number): void {
  const text = verdictText(cli, cli.result);
  if (text === undefined) return;
  const secrets = secretsOfEnvironment(cli.env);
  const verdict = dig(cli.result, 'verdict') ?? (exitCode === 0 ? 'done' : 'stopped');
  const hide = (shown: string): string => redact(cli.review?.hide(shown) ?? shown, secrets);
  let body = fenced(hide(text));
  if (cli.review) {
    const table = factsTable(cli.result as Outcome, cli.review, hide);
    body = `${table}\n\n<details><summary>As the log has it</summary>\n\n${body}\n\n</details>`;
  }
  try {
    appendFileSync(file, `\n### Acuvo Code: ${verdict} (exit ${exitCode})\n\n${body}\n`);
  } catch (error) {
    cli.stderr.line(['yellow', 'acuvo: '], `The step summary was not written: ${errorMessage(error)}`);
  }
}
