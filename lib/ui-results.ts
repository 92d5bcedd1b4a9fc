/** Keeps what tools and checks gave, whole, for the end of a failure to be shown and for any of it to be opened. */
import { isGreen, stepSummary } from './check-history.ts';
import type { FileEdit, LiveEvent, RunEvent } from './core-event.ts';
import { matchesAny } from './core-glob.ts';
import { namedDiff } from './edit-diff.ts';
import { diffRows, numberedDiff } from './term-diff.ts';
import type { Page } from './term-viewer.ts';
import { TAB, wrap } from './term-width.ts';

/** The end of a failed command's output. */
export interface FailureTail {
  lines: string[];
  /** How many lines with text are not among them. */
  leftOut: number;
}

const MAX_RESULTS = 200;
const MAX_CHARS = 500_000;
const TAIL_LINES = 12;
const LINE_BREAK = /\r*\n|\r/;
/** Lines that would crowd out the cause of a failure. */
const SAYS_LITTLE = [
  /^\s+at .*(?:\d\)?|\{|<anonymous>\))$/, // stack frames
  /^\s+(?:[\w.<>][\w.<> ]* \((?:\S+:\d+|<anonymous>)\)|(?:node|file):\S+|stack: \|-)$/, // the same in TAP
  /^[\s{}[\](),.|=^~-]*$/, // punctuation, rules and underlines
  / \.\.\. ok$| PASSED +\[ *\d+%\]$|^\s*--- PASS: /, // tests that passed, in other runners' words
  /^\s*(?:ok \d+ |# Subtest: |[✔✓] |1\.\.\d+$)/, // tests that passed, and TAP's headings
  /^\s+(?:duration_ms|type|failureType|operator): /, // TAP's bookkeeping
  /^[#ℹ] (?:tests|suites|pass|fail|cancelled|skipped|todo|duration_ms) [\d.]+$/, // counts, as in the result's own line
];
const MAX_MATCHED_CHARS = 500;

export function textPage(title: string, text: string): Page {
  const lines = (): string[] => (text.trimEnd() || '(no output)').replaceAll('\t', TAB).split(LINE_BREAK);
  return {
    title,
    rows: (width, paint) => lines().flatMap((line) => (line ? wrap(paint([], line), width) : '')),
  };
}

function diffPage(title: string, diff: string): Page {
  return { title, rows: (width, paint) => diffRows(numberedDiff(diff), width, paint, MAX_CHARS) };
}

function tailOf(output: string): FailureTail {
  const all = output.split(LINE_BREAK).filter((line) => line.trim());
  const lines = all.filter((line) => !matchesAny(line.slice(0, MAX_MATCHED_CHARS), SAYS_LITTLE)).slice(-TAIL_LINES);
  return { lines, leftOut: lines.length > 0 ? all.length - lines.length : 0 };
}

export class Results {
  /** The oldest first. */
  readonly pages: Page[] = [];
  #output = '';
  #wasCut = false;
  #edits: readonly FileEdit[] = [];

  add(page: Page): void {
    this.pages.push(page);
    if (this.pages.length > MAX_RESULTS) this.pages.shift();
  }

  #takeOutput(): string {
    const output = this.#wasCut ? `[the start is left out]\n${this.#output}` : this.#output;
    this.#output = '';
    this.#wasCut = false;
    return output;
  }

  /** Takes each event of a run. Gives the end of the output if the event is a command's failure. */
  take(event: RunEvent | LiveEvent): FailureTail | undefined {
    switch (event.type) {
      case 'output':
        this.#output += event.text;
        if (this.#output.length < 2 * MAX_CHARS) return undefined;
        this.#output = this.#output.slice(-MAX_CHARS);
        this.#wasCut = true;
        return undefined;
      case 'edit':
        this.#edits = event.edits;
        return undefined;
      case 'run':
      case 'round':
      case 'trial':
      case 'tool-start':
        this.#takeOutput();
        this.#edits = [];
        return undefined;
      case 'command': {
        // The model's own commands end as tool results.
        if (event.by === 'model') return undefined;
        const output = this.#takeOutput();
        this.add(textPage(`check ${event.command}  ${stepSummary(event)}`, output));
        return isGreen(event) || event.ended === 'aborted' ? undefined : tailOf(output);
      }
      case 'tool-result': {
        const title = `${event.title}  ${event.summary}`;
        // The model is told only the start and the end of a long output.
        const output = this.#takeOutput() || event.text;
        const hasFailed = event.status === 'failed' && event.effect === 'exec' && !event.summary.startsWith('aborted');
        const diff = this.#edits.map((edit) => namedDiff(edit)).join('\n');
        this.add(diff && event.status === 'ok' ? diffPage(title, diff.slice(0, MAX_CHARS)) : textPage(title, output));
        // A result with a detail has shown its own account.
        return hasFailed && !event.detail ? tailOf(output) : undefined;
      }
      default:
        return undefined;
    }
  }
}
