/** The facts of a judged change as a Markdown table, for the step summary. */
import type { Outcome } from './core-outcome.ts';
import { oneLine } from './core-text.ts';
import { answerOf, type Fact, type FactItem, factsOf, reasonsOf } from './report-facts.ts';
import { printable } from './term-output.ts';
import type { Review } from './verdict-review.ts';

const MAX_ITEMS = 5;
const MAX_ITEM_CHARS = 400;

/** Markdown reads nothing in a code span, except that a bare pipe would end the cell. */
export function codeCell(text: string): string {
  // Parsers disagree on whether a backslash before an escaped pipe undoes the escape.
  const body = oneLine(printable(text), MAX_ITEM_CHARS).replaceAll('\\|', '\\ |').replaceAll('|', '\\|');
  const longestRun = Math.max(0, ...(body.match(/`+/g) ?? []).map((run) => run.length));
  const ticks = '`'.repeat(longestRun + 1);
  return `${ticks} ${body} ${ticks}`;
}

/** `hide` takes the secrets out of the project's text. */
export function factsTable(outcome: Outcome, review: Review | undefined, hide: (text: string) => string): string {
  const item = ({ name, remark }: FactItem): string => [name && codeCell(hide(name)), remark].filter(Boolean).join(' ');
  function row({ label, items }: Fact): string {
    const rest = items.length > MAX_ITEMS ? [`and ${items.length - MAX_ITEMS} more`] : [];
    return `| ${label} | ${[...items.slice(0, MAX_ITEMS).map(item), ...rest].join('<br>')} |`;
  }
  const reasons = reasonsOf(outcome).map((name) => ({ name }));
  const facts = [...(reasons.length > 0 ? [{ label: 'Why', items: reasons }] : []), ...factsOf(outcome, review)];
  const { word, sentence } = answerOf(outcome, review);
  return [`| ${word} | ${sentence} |`, '|---|---|', ...facts.map(row)].join('\n');
}
