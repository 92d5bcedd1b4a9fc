/** The reference's tables of how work ends: exit codes, verdicts and every fixed name of a reason. */
import { SKIPS } from '../lib/checkpoint-rewind.ts';
import { EXIT_CODES } from '../lib/config-help.ts';
import { endsWithoutVerdict, exitCodeOfStop } from '../lib/core-exit.ts';
import { ruleFor } from '../lib/report-rules.ts';
import { code, subsection, table } from './doc-markdown.js';
import { choices, constant, declaration, FILES, fieldsOf, found, required } from './doc-source.js';

/** For each type that a reason's `kind` may have: where its names are listed, and the verdict that they give. */
const KINDS = {
  FailedKind: { listedIn: 'FailedKind', verdict: '`failed`' },
  UnprovenKind: { listedIn: 'UNPROVEN_KINDS', verdict: '`unproven`' },
  UnmetKind: { listedIn: 'UnmetKind', verdict: '`unproven`' },
  IdleKind: { listedIn: 'IdleKind', verdict: '`unchecked`, exit 1' },
};

/** Stop reasons are kinds too, and have their own table. */
function verdictReasons() {
  const { type } = fieldsOf('core-check', 'Reason').find(({ name }) => name === 'kind');
  return type
    .split(' | ')
    .filter((name) => name !== 'StopReason')
    .map((name) => required(KINDS[name], `a row for ${name} in scripts/doc-reasons.js`))
    .flatMap(({ listedIn, verdict }) => choices('core-check', listedIn).map((kind) => ({ ...kind, verdict })));
}

export function exitCodeTable() {
  const rows = Object.entries(EXIT_CODES).map(([exitCode, { meaning, cases }]) => [exitCode, meaning, cases]);
  return table(['Code', 'Meaning', 'When'], rows);
}

function stopRow({ name: reason, about }) {
  if (reason === 'done') return [code(reason), about, 'by the checks', 'by the verdict'];
  return [code(reason), about, code(endsWithoutVerdict({ reason }) ? 'null' : 'failed'), exitCodeOfStop({ reason })];
}

export const stopTable = () =>
  table(['`stoppedBecause`', 'Meaning', 'Verdict', 'Exit'], choices('core-event', 'StopReason').map(stopRow));

function otherKinds(reasons) {
  const ruled = found(declaration('report-rules', 'RULES').body, /'([\w-]+)': rule/g);
  const notes = ruled.filter((kind) => !reasons.some(({ name }) => name === kind));
  const refusals = FILES.get('media-engines').matchAll(/\/\/ (.*)\n.*\n *return refuse\(\s*'(\w+)'/g);
  const engineRows = Array.from(refusals, ([, about, name]) => [code(name), about]);
  const engineCodes = found(FILES.get('media-engines'), /\brefuse\(\s*'(\w+)'/g);
  required(engineRows.length === engineCodes.length, "a comment on each of an engine's refusals");
  const rowsOf = (meanings) => Object.entries(meanings).map(([kind, meaning]) => [code(kind), meaning]);
  const noteRows = notes.map((kind) => [code(kind), `${ruleFor(kind).title}.`, ruleFor(kind).help]);
  return [
    subsection('Notes in SARIF', table(['Rule', 'Meaning', 'What to do'], noteRows)),
    subsection('Defects of a page', table(['`kind`', 'Shown as'], rowsOf(constant('page-findings', 'LABELS')))),
    subsection('What a rewind skips', table(['`kind`', 'Why'], rowsOf(SKIPS))),
    subsection('Refusals of an engine', table(['Code', 'Meaning'], engineRows)),
  ];
}

export function reasonTables() {
  const reasons = verdictReasons();
  const usualHelp = ruleFor('').help;
  const advice = (kind) => (ruleFor(kind).help === usualHelp ? '' : ruleFor(kind).help);
  const rows = reasons.map(({ name, verdict, about }) => [code(name), verdict, about, advice(name)]);
  return [
    'The `kind` of each of `verification.reasons` is one of these, or a [stop reason](#stop-reasons).',
    table(['`kind`', 'Verdict', 'Meaning', 'What to do'], rows),
    ...otherKinds(reasons),
  ];
}
