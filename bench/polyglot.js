/** Reads a clone of Aider's polyglot benchmark as tasks (see tasks/task.js). The exercises' tests stay hidden. */
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** Most exercises ship with all but their first test turned off. A flag or `enable` turns them on. */
const LANGUAGES = {
  cpp: () => ({
    probes: ['cmake --version', 'c++ --version'],
    check: [
      ['cmake', '-B', 'hidden-build', '-DEXERCISM_RUN_ALL_TESTS=1'],
      ['cmake', '--build', 'hidden-build'],
    ],
    proof: 'All tests passed',
  }),
  go: () => ({ probes: ['go version'], check: [['go', 'test', '-v', '-count=1', './...']], proof: '--- PASS' }),
  java: () => ({
    probes: ['gradle --version'],
    check: [['gradle', '--no-daemon', '--console=plain', 'cleanTest', 'test']],
    proof: 'BUILD SUCCESSFUL',
    enable: (text) => text.replace(/@Disabled\b(\(".*"\))?/g, ''),
  }),
  javascript: (track) => {
    const modules = join(track, 'node_modules');
    const jest = join(modules, 'jest/bin/jest.js');
    return {
      modules,
      probes: [`test -f ${quoted(jest)}`],
      check: [['node', jest, '--json']],
      proof: '"success":true',
      enable: (text) => text.replace(/\bx(test|it|describe)\(/g, '$1('),
    };
  },
  python: () => ({
    probes: ['python3 -m pytest --version'],
    check: [['python3', '-m', 'pytest', '-q']],
    proof: ' passed',
  }),
  rust: () => ({
    probes: ['cargo --version'],
    check: [['cargo', 'test', '--', '--include-ignored']],
    proof: 'test result: ok',
  }),
};

/** Answers and write-ups are in the dot folders; the rest is what building in the clone leaves. */
const LEFT_OUT = /^(\.[^/]+|node_modules|target|build|__pycache__)\//;

/** It asks for tests to be written, so there are none to mark it with. */
const UNMARKABLE = 'go/counter';

/** The example as the files that it stands for. In Java it may bring classes of its own. */
function referenceOf({ solution, example = [] }, read, dir) {
  const placeOf = (path) =>
    path.endsWith('.java')
      ? join(dirname(solution[0]), basename(path))
      : (solution.find((each) => extname(each) === extname(path)) ?? solution[0]);
  const files = Object.fromEntries(example.map((path) => [placeOf(path), read(path)]));
  const manifest = '.meta/Cargo-example.toml';
  return existsSync(join(dir, manifest)) ? { ...files, 'Cargo.toml': read(manifest) } : files;
}

function listedFiles(dir) {
  const path = join(dir, '.meta/config.json');
  try {
    const { files } = JSON.parse(readFileSync(path, 'utf8').trim());
    if (files.solution.length > 0 && files.test.length > 0) return files;
  } catch {}
  throw new Error(`${path} does not list the exercise's solution and test files. Restore it with git.`);
}

function exercise(language, dir, { enable = (text) => text, ...toolchain }) {
  const read = (path) => readFileSync(join(dir, path));
  const contents = (paths) => Object.fromEntries(paths.map((path) => [path, read(path)]));
  const listed = listedFiles(dir);
  const paths = readdirSync(dir, { recursive: true }).filter(
    (path) => !LEFT_OUT.test(path) && statSync(join(dir, path)).isFile(),
  );
  const isTest = (path) => !listed.solution.includes(path) && (listed.test.includes(path) || path.endsWith('_test.go'));
  const docs = ['introduction', 'instructions', 'instructions.append']
    .map((name) => `.docs/${name}.md`)
    .filter((path) => existsSync(join(dir, path)))
    .map((path) => read(path).toString().trim());
  const ask = `Solve this exercise in ${listed.solution.join(', ')}. Tests that you cannot see will call the names that are there, so keep them. Add no dependencies.`;
  return {
    id: `${language}/${basename(dir)}`,
    language,
    ...toolchain,
    prompt: [ask, ...docs].join('\n\n'),
    files: contents(paths.filter((path) => !isTest(path))),
    // The build files go back too, in case the agent changed how tests run.
    hidden: {
      ...contents(paths.filter((path) => !listed.solution.includes(path))),
      ...Object.fromEntries(paths.filter(isTest).map((path) => [path, enable(read(path).toString())])),
    },
    // The refactoring exercises pass their tests as they start.
    mustChange: listed.solution,
    solution: referenceOf(listed, read, dir),
  };
}

export function polyglotTasks(clone) {
  const tasks = Object.entries(LANGUAGES).flatMap(([language, toolchain]) => {
    const track = resolve(clone, language);
    const practice = join(track, 'exercises/practice');
    const entries = existsSync(practice) ? readdirSync(practice, { withFileTypes: true }) : [];
    return entries
      .filter((entry) => entry.isDirectory() && `${language}/${entry.name}` !== UNMARKABLE)
      .map(({ name }) => exercise(language, join(practice, name), toolchain(track)));
  });
  if (tasks.length > 0) return tasks;
  throw new Error(
    `"${clone}" has no LANGUAGE/exercises/practice folder. Give --polyglot a clone of https://github.com/Aider-AI/polyglot-benchmark.`,
  );
}
