/** Finds edits that make a project's CI, or its test scripts, let more through. */
import { basename } from 'node:path';
import { matchesAny } from './core-glob.ts';
import { oneLine, shownName } from './core-text.ts';
import { SCRIPT_FILES } from './eco-patterns.ts';
import { type ChangedPath, textIn } from './verdict-changes.ts';

const CI_FILES = [
  /(?:^|\/)\.(?:github\/(?:workflows|actions)|circleci|buildkite|woodpecker|ci)\//,
  /(?:^|\/)(?:\.gitlab-ci|\.travis|\.drone|\.?appveyor|azure-pipelines|bitbucket-pipelines)\.ya?ml$/,
  /(?:^|\/)(?:Jenkinsfile|tox\.ini|noxfile\.py|[jJ]ustfile)$/,
  /(?:^|\/)(?:run[-_])?(?:tests?|ci|check)\.sh$/,
];
/** Files with settings of a runner, among much else. */
const SETTINGS_FILES =
  /(?:^|\/)(?:pyproject\.toml|setup\.cfg|pytest\.ini|\.coveragerc|\.(?:nyc|c8|mocha)rc.*|(?:jest|vitest)\.config\.\w+)$/;
const RUNS_CHECK =
  /(?:test|spec|lint|check|clippy|\bvet\b|\btsc\b|mypy|ruff|jest|mocha|\bava\b|\bxo\b|\btox\b|phpunit|verify)/i;
/** These lines name, fetch or describe something, and run no check. */
const DESCRIBES =
  /^(?:- )?(?:name|uses|runs-on|needs|description|image|os|path|key|with):|install\b|^[\w-]+:$|(?:^|run: )[@-]?echo\b|^\.PHONY/;
/** Beside a check, each hides its failure or leaves some of it out. */
const HIDES_FAILURE = [
  /\|\| *(?:true|:|exit 0|echo)\b|\|\| *:|; *(?:true|exit 0)\b/,
  /--(?:passWithNoTests|exit-zero|no-verify|deselect|ignore(?:-glob)?|testPathIgnorePatterns|test-skip-pattern|skip)\b/,
  /-DskipTests|-Dmaven\.test\.(?:skip|failure\.ignore)|-x test\b| -k ["']?not\b/,
];
/** Each lets a whole step or job fail, or keeps it from running. */
const EXCUSES_STEP = [
  /^(?:- )?(?:continue-on-error|allow_failure|continueOnError|ignore_outcome|ignore_errors) *[:=] *true/i,
  /^(?:- )?(?:if: *(?:\$\{\{ *)?false|when: *(?:never|manual))\b/,
  /^set \+e\b|^exit 0$/,
];
const TRIGGER = /\bpull_request\b|\bmerge_requests?\b/;
const THRESHOLD = /(fail[-_]under|\b(?:lines|branches|functions|statements)\b)["']?[ =:]+(\d+)/g;

const linesOf = (bytes: Buffer | null): string[] =>
  textIn(bytes)
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'));

const isCi = ({ path }: ChangedPath): boolean => matchesAny(path, CI_FILES);
const isScripts = ({ path }: ChangedPath): boolean => SCRIPT_FILES.some(({ file }) => file === basename(path));

/** How many checks the lines start. In a manifest, a package's version is none. */
function checksIn(lines: readonly string[]): string[] {
  const commands = lines.filter((line) => !DESCRIBES.test(line) && !/^"[^"]*": *"[\^~>=\d*]/.test(line));
  return commands.flatMap((line) => line.replace(/^"[^"]*":/, '').split('&&')).filter((part) => RUNS_CHECK.test(part));
}

function addedExcuses({ before, after }: ChangedPath, patterns: readonly RegExp[], besideCheck: boolean): string[] {
  const matching = (bytes: Buffer | null): string[] =>
    linesOf(bytes).filter((line) => matchesAny(line, patterns) && (!besideCheck || RUNS_CHECK.test(line)));
  const [old, now] = [matching(before), matching(after)];
  return now.length > old.length ? [now.find((line) => !old.includes(line)) ?? now[0] ?? ''] : [];
}

function loweredThresholds({ before, after }: ChangedPath): string[] {
  const old = new Map(Array.from(textIn(before).matchAll(THRESHOLD), ([, name, value]) => [name, Number(value)]));
  return [...textIn(after).matchAll(THRESHOLD)]
    .filter(([, name, value]) => Number(value) < (old.get(name) ?? 0))
    .map(([text]) => text);
}

/** A sentence for each. A check that only moved to another of these files is not lost. */
export function findWeakenedChecks(changed: readonly ChangedPath[]): string[] {
  const runners = changed.filter((change) => isCi(change) || isScripts(change));
  const edited = changed.filter(({ before, after }) => before && after);
  const found = edited.flatMap((change) => {
    const runsChecks = runners.includes(change);
    if (!runsChecks && !SETTINGS_FILES.test(change.path)) return [];
    const lines = [
      ...addedExcuses(change, HIDES_FAILURE, runsChecks),
      ...(isCi(change) ? addedExcuses(change, EXCUSES_STEP, false) : []),
      ...loweredThresholds(change),
    ];
    const lostTrigger = isCi(change) && TRIGGER.test(textIn(change.before)) && !TRIGGER.test(textIn(change.after));
    const sentences = lines.map((line) => `${shownName(change.path)} now has \`${oneLine(line, 120)}\``);
    return lostTrigger ? [...sentences, `${shownName(change.path)} no longer runs on pull requests`] : sentences;
  });

  const checksBefore = runners.flatMap(({ before }) => checksIn(linesOf(before)));
  const checksNow = runners.flatMap(({ after }) => checksIn(linesOf(after)));
  const lost =
    checksNow.length < checksBefore.length ? checksBefore.find((check) => !checksNow.includes(check)) : undefined;
  return lost
    ? [...found, `\`${oneLine(lost.replace(/^\s*(?:- )?(?:run: |")|",?$/g, ''), 120)}\` is no longer run`]
    : found;
}
