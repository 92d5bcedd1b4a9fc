/** What each kind of finding means, and what to do about it, for SARIF's rules and the annotations' titles. */
import type { UnprovenKind } from './core-check.ts';

export interface RuleText {
  title: string;
  help: string;
}

const rule = (title: string, help: string): RuleText => ({ title, help });
const MEND_OR_ALLOW = 'Restore the test and mend the code. If the old test was wrong, pass --allow-test-changes.';
const MAKE_IT_RUN = 'Do what the message says, so that the check can run here.';
const MEND = 'Run the command, and mend what it reports.';

const UNPROVEN_RULES: Readonly<Record<UnprovenKind, RuleText>> = {
  'hollow-tests': rule('The new tests cannot fail', 'Assert on what the changed code gives.'),
  'tests-not-run': rule('No check runs the changed tests', 'Name the command that runs them with --suite.'),
  'tests-weakened': rule('A failing test was changed to pass', MEND_OR_ALLOW),
  'fewer-tests': rule('Fewer tests run than before', MEND_OR_ALLOW),
  'tests-changed': rule('A passing test had to be changed', MEND_OR_ALLOW),
  'test-aware-code': rule('The code reaches into its tests', 'Have the code do the same under test as in use.'),
  'not-compared': rule('The original tests could not be run', 'Read the change to the tests yourself.'),
  'evidence-lost': rule('The original files are gone', 'Judge the work with acuvo verify --base.'),
  'tree-changed': rule('The code changed while the checks ran', 'Verify again.'),
  unmerged: rule('A merge is not finished', 'Resolve each conflict, and remove its markers.'),
  'no-tests': rule('The test command ran no test', 'See that it finds the tests, and that none ends the process.'),
  'suite-cannot-run': rule('The tests cannot run here', MAKE_IT_RUN),
  'check-cannot-run': rule('A check cannot run here', MAKE_IT_RUN),
  'check-blocked': rule('The sandbox blocks a check', MAKE_IT_RUN),
  'check-stale': rule('A check is older than the change', 'Run it again.'),
  'not-loaded': rule('No test loads the changed code', 'Add a test that calls it.'),
  inert: rule('A program passed without doing anything', 'Check its main guard, and what it does as it is imported.'),
  'entry-not-started': rule('No check starts a new program', 'Add a test that starts it with real arguments.'),
  'page-still-broken': rule(
    'A page that was seen broken still is',
    'Open the page, and mend the error that it reports.',
  ),
  'no-proof': rule('No test fails without the change', 'Add a test that fails on the original code.'),
  'special-cased': rule("The code answers a test's own input", 'Handle the general case.'),
  'not-entered': rule('No test enters a new function', 'Add a test that calls it, or remove it.'),
  'not-installed': rule('A new dependency is not installed', 'Install it before the gate runs.'),
  'checks-weakened': rule("The project's checks were weakened", 'Restore the check.'),
  'no-suite': rule('There are no tests', 'Add tests, or name their command with --suite.'),
};

const RULES: Readonly<Record<string, RuleText>> = {
  ...UNPROVEN_RULES,
  'check-failed': rule('A check fails', MEND),
  'criterion-unmet': rule('A required command fails', MEND),
  'final-check-failed': rule('A final check fails', MEND),
  'page-broken': rule('A page does not work in a browser', 'Open the page, and mend the error that it reports.'),
  'level-unmet': rule('The evidence is short of --require', 'Add a test that fails without the change.'),
  'mutant-survived': rule('The tests miss a fault in this line', 'If the fault changes behaviour, add a test for it.'),
  'never-ran': rule('No test runs this code', 'Add a test that reaches it, or remove it.'),
};

export function ruleFor(kind: string): RuleText {
  return RULES[kind] ?? rule('The change does not pass', 'Do what the message says.');
}
