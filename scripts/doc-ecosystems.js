/** The reference's page of ecosystems, from their adapters and the doc comments in those. */
import { ECOSYSTEMS } from '../lib/eco-table.ts';
import { code, table } from './doc-markdown.js';
import { commented, constant, FILES, required, source } from './doc-source.js';

const INNER_GROUP = /\(\?:([^()]*)\)(\??)|\[(\w+)\]|(\w)\?/;

/** The names that a simple pattern stands for, with `*` for any text. */
export function namesMatching(pattern) {
  function expand(text) {
    const group = INNER_GROUP.exec(text);
    if (!group) return text.split('|');
    const [whole, inside, optional, letters, letter] = group;
    const options = inside?.split('|') ?? [...(letters ?? letter)];
    if (optional || letter) options.unshift('');
    return options.flatMap((option) => expand(text.replace(whole, () => option)));
  }
  const asGlob = (text) =>
    (text.startsWith('^') ? text.slice(1) : `*${text.replace(/^\./, '')}`)
      .replace(/(?<!\\)\.[+*]/g, '*')
      .replace(/\\|\$$/g, '');
  return [...new Set(expand(pattern.source).map(asGlob))];
}

const globs = (...patterns) => code(patterns.flat().flatMap((pattern) => (pattern ? namesMatching(pattern) : [])));
const yesOrNo = (value) => (value ? 'yes' : 'no');

function suiteRow({ name, tests }) {
  const own = [...FILES].filter(([file]) => file === `eco-${name}` || file.startsWith(`eco-${name}-`));
  const [finder] = own.flatMap(([, text]) => commented(text, /function (findSuites)\(/));
  const about = required(finder?.about, `a doc comment on findSuites of the ecosystem ${name}`);
  return [name, globs(tests.suites.markers ?? tests.files.manifest), about];
}

async function runnerRows({ name: ecosystem, tests }) {
  const declared = commented(source, /(?:export )?const \w+: Runner = \{\s+name: '(.+?)'/);
  return (await tests.runners()).map(({ name }) => {
    const about = declared.find((each) => each.name === name)?.about;
    return [code(name), ecosystem, required(about, `a doc comment on the runner ${name}`)];
  });
}

async function supportRows({ name, project, tests }) {
  const syntax = await project.source?.();
  if (!syntax) return [];
  const { webApps, dependencies } = project.packages ?? {};
  const features = [syntax, syntax.standIns, tests.reach, syntax.mutation, dependencies?.missing, webApps];
  return [[name, globs(syntax.extension), ...features.map(yesOrNo)]];
}

function presetRows({ commands }) {
  const always = (commands.alwaysAllowed ?? []).map(({ name }) => name);
  const withAliases = (name) => [name, ...(commands.programs[name]?.aliases ?? [])];
  const rows = commands.presets.map(({ name, marker, localMarker, programs, whenMarkedLater }) => [
    code(name),
    globs(marker) + (localMarker ? `; in the workspace's root, ${globs(localMarker)}` : ''),
    code(programs.flatMap(withAliases)) || 'those that its packages installed',
    yesOrNo(whenMarkedLater),
  ]);
  return always.length > 0 ? [['always on', '', code(always), ''], ...rows] : rows;
}

function serverRows({ project: { languageServer: server } }) {
  if (!server) return [];
  const { name, alsoReads, preset, marker, sources, install } = server;
  const needs = `the preset ${code(preset)}${marker ? `, or ${code(marker)}` : ''}`;
  return [[alsoReads ? `${name}, ${alsoReads}` : name, globs(sources), needs, install]];
}

export async function ecosystemSections() {
  const runners = await Promise.all(ECOSYSTEMS.map(runnerRows));
  const support = await Promise.all(ECOSYSTEMS.map(supportRows));
  const junitPlaces = [
    [code('$ACUVO_JUNIT_DIR'), 'first; it is new and empty for each command'],
    ...constant('eco-report-junit', 'USUAL_PLACES').map((place) => [code(place), 'if the command wrote it']),
  ];
  const features = ['Hollow tests', 'Always-true assertions', 'Reach', 'Mutants', '`not-installed`', 'Served apps'];
  return {
    Suites: table(['Ecosystem', 'Markers', 'Detected command'], ECOSYSTEMS.map(suiteRow)),
    'Test runners': [
      'Every runner is looked for in every check, whatever starts it.',
      table(['Runner', 'Ecosystem', 'Reads'], runners.flat()),
      table(['Place of JUnit XML', 'Is read'], junitPlaces),
    ],
    'What is supported': table(['Ecosystem', 'Tests are read in', ...features], support.flat()),
    Presets: table(['Preset', 'Markers', 'Programs', 'A later marker counts'], ECOSYSTEMS.flatMap(presetRows)),
    'Language servers': table(['Language', 'Files', 'Needs', 'Install'], ECOSYSTEMS.flatMap(serverRows)),
  };
}
