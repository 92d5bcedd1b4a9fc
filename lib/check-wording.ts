/** Words a command's output and its ending for the model. */
import type { Observation } from './check-observe.ts';
import type { StepResult } from './command-run.ts';
import type { CommandSettings } from './command-settings.ts';
import { clip, formatBytes, formatSeconds } from './core-text.ts';
import { readBytes } from './sys-file.ts';
import { within } from './sys-path.ts';

const FAILURE =
  /^\s*(?:not ok\b|--- FAIL|FAIL(?:ED)?\b|ERROR\b|[✖✗×●] |E {2,}\w|error\b|panic:|\w*(?:Error|Exception)\b)|\bpanicked at\b|: error\b/;
const CONTEXT_LINES = 6;

/** The failures in the part that was left out, so that reading them costs no round. It starts at line `firstLine`. */
function failureExcerpt(omitted: string, firstLine: number, maxChars: number): string {
  const lines = omitted.split('\n');
  let excerpt = '';
  for (let at = 0; at < lines.length; at++) {
    if (!FAILURE.test((lines[at] as string).slice(0, 200))) continue;
    const part = lines.slice(at, at + CONTEXT_LINES).map((line) => clip(line, 200));
    const entry = `[line ${firstLine + at}]\n${part.join('\n')}\n`;
    if (excerpt.length + entry.length > maxChars) break;
    excerpt += entry;
    at += CONTEXT_LINES;
  }
  return excerpt;
}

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
