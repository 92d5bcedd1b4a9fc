/** The GitHub Action of `action.yml`. The runner brings the Node that runs it, in a container job too. */
import { appendFileSync, existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { runGate, UNCHANGED, withoutVariables } from './gate.js';
import { findBase } from './github-base.js';
import { setUpSandbox } from './github-sandbox.js';

const { env } = process;
const WAIVER_LABEL = /^acuvo-waive:\s*(\S.*)$/i;
/** These run with the repository's secrets, whoever wrote the code. */
const PRIVILEGED_EVENTS = ['pull_request_target', 'workflow_run'];
/** The inputs hold the token, and the runner gives an action tokens of its own. */
const ACTION_ONLY = /^(?:INPUT|ACTIONS)_/;
const NOT_SET_UP = 2;

const input = (name) => (env[`INPUT_${name.toUpperCase()}`] ?? '').trim();

function tell(level, text) {
  console.log(`::${level}::${text.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

function setOutputs(outputs) {
  const lines = Object.entries(outputs).map(([name, value]) => `${name}=${value}\n`);
  appendFileSync(env.GITHUB_OUTPUT, lines.join(''));
}

/** Quotes hold words together. Nothing else of a shell applies. */
function splitArgs(text) {
  const quoted = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(text.replace(quoted, ''))) throw new Error('The input `args` has a quote that is not closed.');
  const words = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+/g) ?? [];
  return words.map((word) => word.replace(quoted, '$1$2'));
}

function waiverFlags(labels = []) {
  return labels.flatMap(({ name }) => {
    const kind = WAIVER_LABEL.exec(name)?.[1].toLowerCase();
    if (!kind) return [];
    tell('notice', `The label "${name}" is passed as --waive ${kind}.`);
    return `--waive=${kind}`;
  });
}

/** The gate's own advice names flags, which the author of a pull request cannot give. */
function tellOfLabels({ verdict, verification }) {
  if (verdict !== 'unproven') return;
  const kinds = new Set(verification.reasons.map(({ kind }) => kind));
  if (kinds.has('level-unmet')) return;
  const labels = [...kinds].map((kind) => `acuvo-waive:${kind}`);
  console.log(`If the change is right, a maintainer can accept it by label: ${labels.join(' and ')}`);
}

function verdictOf(exitCode, result) {
  if (exitCode === UNCHANGED) return 'unchanged';
  return (result.exitCode === exitCode && result.verdict) || 'error';
}

async function main() {
  const eventName = env.GITHUB_EVENT_NAME;
  if (PRIVILEGED_EVENTS.includes(eventName))
    throw new Error(`The gate runs the change's code, which ${eventName} would give secrets. Use on: pull_request.`);
  const event = JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, 'utf8'));
  const cwd = resolve(env.GITHUB_WORKSPACE, input('working-directory'));
  if (!existsSync(cwd)) throw new Error(`The working-directory ${cwd} does not exist. Check out the code first.`);
  const args = splitArgs(input('args'));
  const sandbox = input('sandbox') || 'on';
  const gateEnv = withoutVariables(env, ACTION_ONLY);

  const base = findBase({ cwd, env: gateEnv, event, named: input('base'), token: input('token') });
  if (sandbox !== 'off' && process.platform === 'linux') setUpSandbox(gateEnv);
  const folder = mkdtempSync(join(env.RUNNER_TEMP, 'acuvo-'));
  const json = join(folder, 'result.json');
  const sarif = join(folder, 'findings.sarif');
  const html = join(folder, 'report.html');
  const flags = [`--sandbox=${sandbox}`, ...waiverFlags(event.pull_request?.labels), ...args];
  const files = ['--report', json, '--sarif', sarif, '--html', html];
  const exitCode = await runGate(['--base', base, ...flags, ...files], { cwd, env: gateEnv });

  const result = existsSync(json) ? JSON.parse(readFileSync(json, 'utf8')) : {};
  if (event.pull_request) tellOfLabels(result);
  const written = Object.entries({ json, sarif, html }).filter(([, file]) => existsSync(file));
  setOutputs({ verdict: verdictOf(exitCode, result), 'exit-code': exitCode, base, ...Object.fromEntries(written) });
  return exitCode === UNCHANGED ? 0 : exitCode;
}

process.exitCode = await main().catch((error) => {
  tell('error', error.message);
  setOutputs({ verdict: 'error', 'exit-code': NOT_SET_UP });
  return NOT_SET_UP;
});
