/** `acuvo --doctor --self-test`: tries each part of a run on this machine, and prints what can go into a bug report. */

import { mkdirSync, realpathSync } from 'node:fs';
import { machine, release, type } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import type { StepReport } from './cli-answers.ts';
import { answer, type Cli } from './cli-io.ts';
import { endEarly } from './cli-result.ts';
import type { Env } from './core-env.ts';
import { stopOf } from './core-event.ts';
import { errorMessage, fail, ok, type Result } from './core-result.ts';
import { oneLine } from './core-text.ts';
import { VERSION } from './core-version.ts';
import { findBrowser } from './page-find.ts';
import { type TestSite, withEngineAt } from './run-self-test-play.ts';
import { STEPS } from './run-self-test-steps.ts';
import { userHome } from './sys-folders.ts';
import { machineVariables } from './sys-platform.ts';
import { makeTemp, removeTemp } from './sys-temp.ts';
import { findProgram } from './sys-which.ts';

const COLOURS = { pass: 'green', fail: 'red', skipped: 'dim' } as const;
const MAX_DETAIL_CHARS = 400;
const HANDED_ON = ['LANG', 'LD_LIBRARY_PATH', 'TMPDIR', 'TEMP', 'TMP'];

/** Only what the system needs to start a program is handed on: no key, proxy or setting of the user's. */
function envWithHome(home: string, env: Env): Env {
  const path = env.PATH ?? '';
  const node = findProgram('node', { PATH: path });
  const isThisNode = node !== undefined && realpathSync.native(node) === process.execPath;
  return {
    ...machineVariables(env),
    ...Object.fromEntries(Object.entries(env).filter(([name]) => HANDED_ON.includes(name))),
    // A version manager's `node` would look for its settings in the home folder.
    PATH: isThisNode ? path : [dirname(process.execPath), path].join(delimiter),
    HOME: home,
    USERPROFILE: home,
    ACUVO_BROWSER: env.ACUVO_BROWSER || findBrowser(env),
    // Whichever language servers are installed are not under test.
    ACUVO_EDIT_CHECK_MS: '0',
  };
}

/** The text on one line, without the paths that name the user. */
function publicText(text: string, folder: string, env: Env): string {
  const homes = [userHome(env), userHome({})].filter((home) => home.length > 1);
  let shown = text;
  for (const path of [folder, ...homes]) {
    for (const spelling of [path, path.replaceAll('\\', '/'), path.replaceAll('\\', '\\\\')])
      shown = shown.replaceAll(spelling, path === folder ? 'TEMP' : '~');
  }
  return oneLine(shown, MAX_DETAIL_CHARS);
}

function trySandbox(site: TestSite): Promise<Result<string>> {
  // One that is required and missing is then a finding, and no failure to start.
  const sandbox = site.sandbox === 'off' ? 'off' : 'auto';
  return withEngineAt({ ...site, sandbox }, site.home, async (engine) => {
    const setup = await engine.setup();
    if (!setup.ok) return setup;
    const found = (await setup.value.policy.sandbox?.program()) ?? fail('off', 'it is turned off');
    return found.ok ? ok(basename(found.value)) : found;
  });
}

function stateOf(result: Result<string>): StepReport['state'] {
  if (result.ok) return 'pass';
  return result.kind === 'skipped' ? 'skipped' : 'fail';
}

async function selfTest(cli: Cli, site: TestSite): Promise<number> {
  const { screen, signal } = cli;
  const sandbox = await trySandbox(site);
  const browser = findBrowser(site.env);
  const about = {
    version: VERSION,
    node: process.versions.node,
    system: `${type()} ${release()} ${machine()}`,
    sandbox: sandbox.ok ? sandbox.value : null,
    browser: browser ? basename(browser) : null,
  };
  screen.line(`Acuvo Code ${about.version}, Node ${about.node}, ${about.system}`);
  screen.line(`Sandbox: ${about.sandbox ?? 'none'}. Browser: ${about.browser ?? 'none'}.`);
  const steps: StepReport[] = [];
  for (const [id, step] of Object.entries(STEPS)) {
    const result = await step(site, sandbox).catch((error) => fail('failed', errorMessage(error)));
    if (signal.aborted) return endEarly(cli, stopOf(signal));
    const state = stateOf(result);
    const detail = publicText(result.ok ? result.value : result.message, site.folder, cli.env);
    steps.push({ id, state, detail });
    screen.line([COLOURS[state], `  ${state.padEnd(9)}`], id.padEnd(12), detail);
  }
  const summary = { pass: 0, fail: 0, skipped: 0 };
  for (const { state } of steps) summary[state]++;
  screen.line(`${summary.pass} passed, ${summary.fail} failed, ${summary.skipped} skipped`);
  return answer(cli, summary.fail === 0 ? 0 : 1, { ...about, summary, steps });
}

export async function selfTestCommand(cli: Cli): Promise<number> {
  const folder = makeTemp('self-test');
  const home = join(folder, 'home');
  // Browsers on Windows expect this folder in a home.
  mkdirSync(join(home, 'AppData', 'Local'), { recursive: true });
  const sandbox = cli.flags.sandbox ?? 'auto';
  try {
    return await selfTest(cli, { folder, home, env: envWithHome(home, cli.env), sandbox, signal: cli.signal });
  } finally {
    removeTemp(folder);
  }
}
