/** Finds the failures in the part of a long output that was left out, so that reading them costs no extra round. */
import { clip } from './core-text.ts';

const FAILURE =
  /^\s*(?:not ok\b|--- FAIL|FAIL(?:ED)?\b|ERROR\b|[✖✗×●] |E {2,}\w|error\b|panic:|\w*(?:Error|Exception)\b)|\bpanicked at\b|: error\b/;
const CONTEXT_LINES = 6;

/** `omitted` starts at line `firstLine` of the whole output. */
export function failureExcerpt(omitted: string, firstLine: number, maxChars: number): string {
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
