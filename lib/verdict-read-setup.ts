/** Adds to a command what makes its test runner name every test, without changing which tests run. */

import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { packageFolder, scriptsFor } from './command-package.ts';
import { quote } from './command-parse.ts';
import { foldersAbove } from './command-paths.ts';
import { type CommandStep, planCommand } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';
import { textOf } from './sys-file.ts';
import { vitestReporter } from './verdict-reach-vitest.ts';

/**
 * `direct` is the program that the step starts, seen through a package script that holds nothing else. `mentions` is
 * the command with the scripts behind it. `expects` names a runner that is certain to report, and only once.
 */
export type Prepared = { step: CommandStep; direct: string; mentions: string; expects: string };

const PYTEST_CONFIGS = 'pytest.ini .pytest.ini pytest.toml pyproject.toml tox.ini setup.cfg Makefile'.split(' ');
const VITE_CONFIGS = 'js ts mjs mts cjs cts'.split(' ').flatMap((as) => [`vite.config.${as}`, `vitest.config.${as}`]);
const RUNNER =
  /^(?:\w+=\S* |npx |cross-env |python[\d.]* -m |node (?:-\S+ )*\S*node_modules\/\S*\/)*(\w+)(?:\.m?js)?(?: |$)/;
const CHOOSES_OUTPUT = / (?:--(?:json|output\S*|reporters?|config|root|list\w*)|-[cr]|--|bench|list)(?:[ =.]|$)/;
// A hook, because naming a formatter would replace the project's own.
const RSPEC_HOOK = `RSpec.configure { |config| config.after(:suite) {
  rows = config.reporter.examples.map { |e| "#{e.execution_result.status} #{e.id[/[^\\[]*/]} > #{e.full_description}\\n" }
  File.write(File.join(__dir__, 'acuvo-rspec.log'), rows.join, mode: 'a') rescue nil } }`;

function lookThrough({ argv, cwd }: CommandStep, policy: CommandPolicy): { direct: string; mentions: string } {
  const words = [basename(argv[0] ?? ''), ...argv.slice(1)].join(' ');
  const [, name = '', rest = ''] = /^(?:(?:npm|pnpm|yarn|bun) run|npm|pnpm|yarn) ([^-\s]\S*)(.*)/s.exec(words) ?? [];
  const scripts = name ? scriptsFor(packageFolder({ policy, cwd, script: false }) ?? cwd, name, []) : [];
  const body = scripts.find((script) => script.name === name)?.body;
  // Flags before npm's `--` may aim the call at other packages.
  const whole = !/[;&|<>#`$\n]/.test(body ?? '') && /^(?: -- |$)/.test(rest);
  const direct = body === undefined ? words : whole ? body + rest.slice(3) : '';
  return { direct, mentions: [words, ...scripts.map((script) => script.body)].join('\n') };
}

export function prepare(planned: CommandStep, policy: CommandPolicy, folder: string): Prepared {
  // A globbed step is planned afresh when it runs, which would drop the additions, so that is done here instead.
  const fresh = planned.globbed && planCommand(planned.text, policy);
  const step = (fresh?.ok && fresh.value.steps.map(({ globbed: _, ...rest }) => rest)[0]) || planned;
  const { direct, mentions } = lookThrough(step, policy);
  const folders = foldersAbove({ policy, cwd: step.cwd });
  const settings = (names: string[]) => folders.flatMap((at) => names.map((name) => textOf(join(at, name)))).join('\n');
  const [env, theirs] = [{ ...step.env }, { ...policy.env, ...step.env }];
  const add = (name: string, ours: string, stored = '') => (env[name] = `${ours} ${theirs[name] || stored}`.trim());
  const xml = !/junit-?xml/.test(`${mentions} ${theirs.PYTEST_ADDOPTS} ${settings(PYTEST_CONFIGS)}`);
  // In the newer family, a test that records a property causes a warning, which a project may treat as an error.
  if (xml) add('PYTEST_ADDOPTS', `-o junit_family=xunit1 ${quote(`--junitxml=${folder}/acuvo-pytest.xml`)}`);
  // Only `go test` knows this spelling of -v. The variable would hide what `go env -w` stored, so that is carried over.
  const homes = [theirs.XDG_CONFIG_HOME ?? `${theirs.HOME}/.config`, `${theirs.HOME}/Library/Application Support`];
  const stored = homes.map((home) => textOf(theirs.GOENV ?? `${home}/go/env`)).join('\n');
  if (!/ -(?:bench|fuzz)\b/.test(mentions)) add('GOFLAGS', '-test.v=true', /^GOFLAGS=(.*)/m.exec(stored)?.[1]);
  if (policy.presets.includes('ruby') || /\brspec\b/.test(mentions)) {
    writeFileSync(`${folder}/acuvo-rspec.rb`, RSPEC_HOOK);
    add('SPEC_OPTS', `--require ${quote(`${folder}/acuvo-rspec.rb`)}`);
  }
  const [json, free] = [`${folder}/acuvo-results.json`, !CHOOSES_OUTPUT.test(direct)];
  const modules = `${folder}/acuvo-modules.mjs`;
  if (/\bvitest\b/.test(direct)) writeFileSync(modules, vitestReporter(folder));
  const vitest = ['--reporter=default', '--reporter=json', `--reporter=${modules}`, `--outputFile.json=${json}`];
  const additions = new Map<string, string[] | false>([
    ['pytest', xml && []],
    ['unittest', / (?:-[a-z]*[vq]|--verbose|--quiet|--)(?: |$)/.test(direct) ? [] : ['-v']],
    ['jest', free && ['--json', `--outputFile=${json}`]],
    ['vitest', free && !/reporters|outputFile/.test(settings(VITE_CONFIGS)) && vitest],
  ]);
  const runner = (step.kind === 'test' && !/ --(?:help|version)/.test(direct) && RUNNER.exec(direct)?.[1]) || '';
  const extra = additions.get(runner) || null;
  const joint = extra?.length && basename(step.argv[0] ?? '') === 'npm' && !step.argv.includes('--') ? ['--'] : [];
  const argv = [...step.argv, ...joint, ...(extra || [])];
  return { step: { ...step, argv, env }, direct, mentions, expects: extra ? runner : '' };
}
