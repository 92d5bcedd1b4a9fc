/** Where projects say which checks must pass, and the words that weaken those, in any ecosystem. */

export const CI_FILES = [
  /(?:^|\/)\.(?:github\/(?:workflows|actions)|circleci|buildkite|woodpecker|ci)\//,
  /(?:^|\/)(?:\.gitlab-ci|\.travis|\.drone|\.?appveyor|azure-pipelines|bitbucket-pipelines)\.ya?ml$/,
  /(?:^|\/)(?:Jenkinsfile|tox\.ini|noxfile\.py|[jJ]ustfile)$/,
  /(?:^|\/)(?:run[-_])?(?:tests?|ci|check)\.sh$/,
];
/** Files with settings of a runner, among much else. */
export const SETTINGS_FILES =
  /(?:^|\/)(?:pyproject\.toml|setup\.cfg|pytest\.ini|\.coveragerc|\.(?:nyc|c8|mocha)rc.*|(?:jest|vitest)\.config\.\w+)$/;
export const RUNS_CHECK = [
  /test|spec|lint|check|verify/i,
  /\b(?:clippy|vet|tsc|mypy|ruff|jest|mocha|ava|xo|tox|phpunit)\b/,
];
/** These lines name, fetch or describe something, and run no check. */
export const DESCRIBES = [
  /^(?:- )?(?:name|uses|runs-on|needs|description|image|os|path|key|with):/,
  /^[\w-]+:$|^\.PHONY/, // a heading
  /^"[^"]*": *"[\^~>=\d*]/, // a dependency and its version
  /install\b/,
  /(?:^|run: )[@-]?echo\b/,
];
/** Beside a check, each hides its failure or leaves some of it out. */
export const HIDES_FAILURE = [
  /\|\| *(?:true|:|exit 0|echo)\b|\|\| *:|; *(?:true|exit 0)\b/,
  /--(?:passWithNoTests|exit-zero|no-verify|deselect|ignore(?:-glob)?|testPathIgnorePatterns|test-skip-pattern|skip)\b/,
  /-DskipTests|-Dmaven\.test\.(?:skip|failure\.ignore)|-x test\b| -k ["']?not\b/,
];
/** Each lets a whole step or job fail, or keeps it from running. */
export const EXCUSES_STEP = [
  /^(?:- )?(?:continue-on-error|allow_failure|continueOnError|ignore_outcome|ignore_errors) *[:=] *true/i,
  /^(?:- )?(?:if: *(?:\$\{\{ *)?false|when: *(?:never|manual))\b/,
  /^set \+e\b|^exit 0$/,
];
export const TRIGGER = /\bpull_request\b|\bmerge_requests?\b/;
export const THRESHOLD = /(fail[-_]under|\b(?:lines|branches|functions|statements)\b)["']?[ =:]+(\d+)/g;
