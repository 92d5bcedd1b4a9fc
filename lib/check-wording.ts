/** Words a command's output and its ending for the model. */
import { failureExcerpt } from './check-excerpt.ts';
import type { Observation } from './check-observe.ts';
import type { StepResult } from './command-run.ts';
import type { CommandSettings } from './command-settings.ts';
import { formatBytes, formatSeconds } from './core-text.ts';
import { readBytes } from './sys-file.ts';
import { within } from './sys-path.ts';

function ending(result: StepResult, timeoutMs: number): string {
  if (result.ended === 'timeout') return `timed out after ${formatSeconds(timeoutMs)}`;
  if (result.ended === 'aborted') return 'interrupted; it may have run in part';
  return result.ended === 'not-started' ? 'did not start' : `exit ${result.exitCode}`;
}

function hiddenFailures({ spill, head, omittedBytes, exitCode }: StepResult, maxChars: number): string {
  const bytes = spill && exitCode !== 0 ? readBytes(spill, Number.POSITIVE_INFINITY) : undefined;
  if (!bytes?.ok) return '';
  const start = Buffer.byteLength(head);
  const excerpt = failureExcerpt(
    bytes.value.toString('utf8', start, start + omittedBytes),
    head.split('\n').length,
    maxChars,
  );
  return excerpt && `${excerpt}[… the end of the output:]\n`;
}

function outputOf(result: StepResult, { policy, maxChars }: CommandSettings): string {
  if (result.omittedBytes === 0) return `${result.head}${result.tail}`.trimEnd();
  const where = result.spill
    ? `; ${result.spillComplete ? 'all of it' : 'the first part'} is in ${within(policy.paths.root, result.spill)}, for read_file or search_text`
    : '';
  return `${result.head.trimEnd()}\n[… ${formatBytes(result.omittedBytes)} left out${where} …]\n${hiddenFailures(result, maxChars() / 4)}${result.tail.trimEnd()}`;
}

export function wordResult({ result }: Observation, settings: CommandSettings): string {
  return [outputOf(result, settings), `[${ending(result, settings.timeoutMs)}]`].filter(Boolean).join('\n');
}
