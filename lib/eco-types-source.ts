/**
 * What an ecosystem tells about its source text, so that the verdict can find the tests in a file, break them to see
 * whether they notice, and make mutants. No pattern has the `g` flag unless it says so.
 */
import type { Span } from './eco-types-reach.ts';
import type { Patterns } from './eco-types-tests.ts';

export interface SourceSyntax {
  /** Matches the path of one of its files. */
  extension: RegExp;
  /** Matches every comment and string, with `g`. Its first group holds the comments. */
  tokens: RegExp;
  /** The path of a file of tests that its runners find by themselves, so that a copy can do without it. */
  testFile?: RegExp;
  /** The test files of one folder are compiled together. */
  sharesFolder?: true;
  /** For a language whose files of code may hold tests too: the parts that exist only for those. */
  testsBesideCode?(text: string): Span[];
  /** The start of a test, up to its title, which is the group `title` where it is written out. Each has `g`. */
  testStarts: readonly RegExp[];
  /** In a test: its checking is done elsewhere, as by the compiler or by a function that it only names. */
  checkedElsewhere?: Patterns;
  /** The start of a function or macro, whose name is the group `name`. It has `g`. */
  functionStart: RegExp;
  /** A line that only brings names into a file. */
  importLine: RegExp;
  /** The start of an assertion, which a passing test runs. */
  assertions: Patterns;
  /** The start of a statement that fails a test outright, which a passing test never runs. */
  failures: Patterns;
  /** A whole statement that fails the test which runs it. */
  failNow: string;
  /** For languages in which any value may stand in for any other. */
  standIns?: StandIns;
  /** In output: a test failed by an assertion, and not by a crash. */
  failedAssertion: Patterns;
  /** In output: the code lacks a name that was used. */
  missingName: Patterns;
  /** Without it, no mutants are made in this language. */
  mutation?: Mutation;
}

export interface StandIns {
  /** An assertion whose operands all follow this start of it. */
  plainAssertion: RegExp;
  /** An expression for a text that differs with `index`, and one for no value at all. */
  text(index: number): string;
  nothing: string;
  /** Words that are no operands. */
  keywords: readonly string[];
  /** The other words of the language, and the names that every file has. */
  builtIns: readonly string[];
  /** Each declares the names in its first group, and has `g`. */
  declarations: readonly RegExp[];
  /** Goes before an expression, and fails the test before it is worked out. */
  failBefore?: string;
}

export interface Mutation {
  /** Tried on each changed line, besides the rows that all languages share. */
  faults: readonly Fault[];
  /** The parts of a file that never run in the product, such as its types or its tests. */
  skipped?(text: string): Span[];
}

/** `from` is matched against one line whose strings and comments are masked, and has `g`. `to` may name its groups. */
export interface Fault {
  from: RegExp;
  to: string;
}
