/** Adds to a command what makes its test runner name every test, without changing which tests run. */
import { writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { packageFolder, scriptsFor, textOf } from './command-package.ts';
import { parseCommands, quote } from './command-parse.ts';
import { foldersAbove } from './command-paths.ts';
import { type CommandStep, planCommand } from './command-plan.ts';
import type { CommandPolicy } from './command-policy.ts';

export const REPORTS = { pytest: 'acuvo-pytest.xml', js: 'acuvo-results.json', rspec: 'acuvo-rspec.log' };

export interface Prepared {
  step: CommandStep;
  /** The words of the program that it starts, seen through a package script that holds nothing else. */
  direct: string;
  /** The command and the package scripts behind it. */
  mentions: string;
  /** The runner that is certain to report, once, if the command runs to its end. */
  expects?: string | undefined;
}

const PYTEST_CONFIGS = 'pytest.ini .pytest.ini pytest.toml pyproject.toml tox.ini setup.cfg Makefile'.split(' ');
const VITEST_CONFIGS = ['vitest', 'vite'].flatMap((name) =>
  ['js', 'ts', 'mjs', 'mts', 'cjs', 'cts'].map((ending) => `${name}.config.${ending}`),
);
const CHOOSES_OUTPUT =
  / (?:--(?:json|output-?[fF]ile|reporters?|config|root|watch\w*|list\w*|help|version)|-[crh]|--)(?:[ =.]|$)/;

// A hook, because naming a formatter would replace the project's own.
const rspecHook = (file: string): string => `RSpec.configure do |config|
  config.after(:suite) do
    rows = config.reporter.examples.map { |e| "#{e.execution_result.status} #{e.location_rerun_argument[/[^:\\[]*/]} > #{e.full_description.tr("\\n", ' ')}\\n" }
    File.write(File.join(__dir__, '${file}'), rows.join, mode: 'a') rescue nil
  end
end
`;

function lookThrough(step: CommandStep, policy: CommandPolicy): Omit<Prepared, 'step'> {
  const words = step.argv.map((word, at) => (at === 0 ? basename(word) : word)).join(' ');
  const call = /^(?:(?:npm|pnpm|yarn|bun) run|npm|pnpm|yarn) ([^-\s]\S*)( -- .*| .*)?$/s.exec(words);
  const home = call && packageFolder({ policy, cwd: step.cwd, script: false });
  if (!call || !home) return { direct: words, mentions: words };
  const scripts = scriptsFor(home, call[1] as string, []);
  const parsed = parseCommands(scripts.find(({ name }) => name === call[1])?.body ?? '');
  const [only, more] = parsed.ok ? parsed.value : [];
  const rest = call[2] ?? '';
  // Flags before npm's `--` may aim the call at other packages, and a comment would swallow what is appended.
  const whole = only?.joint === '' && !more && /^(?: -- |$)/.test(rest) && !scripts.some(({ body }) => /#/.test(body));
  const direct = whole ? `${only.words.map(({ text }) => text).join(' ')}${rest.slice(3)}` : '';
  return { direct, mentions: [words, ...scripts.map(({ body }) => body)].join('\n') };
}

function extraArguments(direct: string, folder: string, settings: (names: string[]) => string): string[] {
  if (/^python[\d.]* (?:-\w+ )*-m unittest\b/.test(direct))
    return / (?:-[a-z]*[vq]|--verbose|--quiet|--)(?: |$)/.test(direct) ? [] : ['-v'];
  const runner =
    /^(?:npx |cross-env (?:\w+=\S* )+|node (?:-\S+ )*\S*node_modules\/\S*\/)?(jest|vitest)(?:\.m?js)?(?: |$)/;
  const name = CHOOSES_OUTPUT.test(direct) ? undefined : runner.exec(direct)?.[1];
  const file = join(folder, REPORTS.js);
  if (name === 'jest') return ['--json', `--outputFile=${file}`];
  if (!name || / (?:bench|list|init)\b/.test(direct) || /reporters|outputFile/.test(settings(VITEST_CONFIGS)))
    return [];
  return ['--reporter=default', '--reporter=json', `--outputFile.json=${file}`];
}

/** The variable would hide what `go env -w` stored, so that is carried over. */
function storedGoFlags({ env }: CommandPolicy): string | undefined {
  const homes = [env.XDG_CONFIG_HOME ?? `${env.HOME}/.config`, `${env.HOME}/Library/Application Support`];
  const files = env.GOENV ? [env.GOENV] : homes.map((home) => join(home, 'go/env'));
  return /^GOFLAGS=(.*)/m.exec(files.map(textOf).join('\n'))?.[1];
}

export function prepare(planned: CommandStep, policy: CommandPolicy, folder: string): Prepared {
  // A globbed step is planned afresh when it runs, which would drop the additions, so that is done here instead.
  const fresh = planned.globbed && planCommand(planned.text, policy);
  if (fresh && !fresh.ok) return { step: planned, direct: '', mentions: '' };
  const { globbed: _, ...step } = (fresh ? fresh.value.steps[0] : undefined) ?? planned;
  const { direct, mentions } = lookThrough(step, policy);
  const folders = foldersAbove({ policy, cwd: step.cwd });
  const settings = (names: string[]): string =>
    folders.flatMap((at) => names.map((name) => textOf(join(at, name)))).join('\n');
  const env = { ...step.env };
  const add = (name: string, ours: string, theirs = env[name] ?? policy.env[name]): void => {
    env[name] = `${ours} ${theirs ?? ''}`.trim();
  };
  const pytestOptions = `${mentions} ${env.PYTEST_ADDOPTS} ${policy.env.PYTEST_ADDOPTS} ${settings(PYTEST_CONFIGS)}`;
  const writesXml = !/junit-?xml/.test(pytestOptions);
  if (writesXml) add('PYTEST_ADDOPTS', quote(`--junitxml=${join(folder, REPORTS.pytest)}`));
  // Only `go test` knows this spelling of -v, so a `go build` or `go run` inside the command prints nothing more.
  if (!/ -(?:bench|fuzz)\b/.test(mentions))
    add('GOFLAGS', '-test.v=true', env.GOFLAGS || policy.env.GOFLAGS || storedGoFlags(policy));
  if (policy.presets.includes('ruby') || /\brspec\b/.test(mentions)) {
    writeFileSync(join(folder, 'acuvo-rspec.rb'), rspecHook(REPORTS.rspec));
    add('SPEC_OPTS', `--require ${quote(join(folder, 'acuvo-rspec.rb'))}`);
  }
  const extra = extraArguments(direct, folder, settings);
  const joint = extra.length > 0 && basename(step.argv[0] ?? '') === 'npm' && !step.argv.includes('--') ? ['--'] : [];
  const runner =
    /^(?:python[\d.]* -m )?(pytest|unittest)(?: |$)/.exec(direct)?.[1] ??
    (extra.length > 0 ? /jest|vitest/.exec(direct)?.[0] : undefined);
  const expects = step.kind === 'test' && (runner !== 'pytest' || writesXml) ? runner : undefined;
  return { step: { ...step, argv: [...step.argv, ...joint, ...extra], env }, direct, mentions, expects };
}
