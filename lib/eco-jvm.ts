/** The adapter for the JVM, with Maven and Gradle. */
import { join } from 'node:path';
import { COMPILER, LOOK, purposeOfTargets, TASK_RUNNER } from './eco-purposes.ts';
import { INSTALLS, refuseMatch, STARTS_OTHER_CODE } from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type { CommandSupport, Program, UserFolders } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';

const PUBLIC_TYPE_OR_METHOD =
  /^[ \t]*public (?:[a-z-]+ ){0,4}?(?:class |@?interface |enum |record |[^=(\n]{1,120} (?=\w+\())(\w+)/gm;

const scratch: ScratchSupport = {
  holdsMembers: (folder) => textOf(join(folder, 'pom.xml')).includes('<modules>'),
  // Maven would run the classes of tests that are gone.
  leftOut: ({ paths }) => paths.filter((path) => path.endsWith('/pom.xml')).map((pom) => join(pom, '../target')),
  settings: [/^pom\.xml$/],
};

const project: ProjectSupport = {
  generated: { caches: ['.gradle'], bulky: ['target'], byproducts: [/\.class$/] },
  landmark: 'pom.xml',
  outline: outlineBy(['java'], PUBLIC_TYPE_OR_METHOD),
  scratch: () => scratch,
  source: async () => (await import('./eco-jvm-source.ts')).source,
};

const MAVEN_INSTALLS = [
  /^(?:install|deploy|site-deploy)$/, // phases
  /^(?:install|deploy|release):/, // the goals of these plugins
  /^dependency:(?:get|copy)/,
];
const MAVEN_CODE_GOALS = [
  /^(?:exec:exec|antrun:|groovy:)/,
  /^[^-:][^:]*:[^:]+:/, // any plugin, by its coordinates
];
const MAVEN_CODE_PROPERTIES =
  /^(?:-D|--define=)?(?:jvm|argLine|exec\.executable|maven\.(?:ext\.|compiler\.executable))/;

const MAVEN: Program = {
  ...TASK_RUNNER,
  refuse: (args) =>
    refuseMatch(args, MAVEN_INSTALLS, INSTALLS) ??
    refuseMatch(args, MAVEN_CODE_GOALS, STARTS_OTHER_CODE) ??
    refuseMatch(args, MAVEN_CODE_PROPERTIES, STARTS_OTHER_CODE),
};

const GRADLE: Program = {
  // A task may have its project in front, as in `:app:test`.
  purpose: (args) => purposeOfTargets(args, { byDefault: LOOK, nameOf: (task) => task.replace(/.*:/, '') }),
  refuse: (args) =>
    refuseMatch(args, /(?:^|:)(?:publish\w*|upload\w*|install|wrapper)$|^--scan$/, INSTALLS) ??
    refuseMatch(args, /^-I|^--init-script|org\.gradle\.(?:jvmargs|java\.home)/, STARTS_OTHER_CODE),
};

function gradleCaches({ env, home }: UserFolders): string[] {
  const names = ['caches', 'daemon', 'native', 'notifications', 'workers', '.tmp', 'wrapper/dists'];
  return names.map((name) => join(env.GRADLE_USER_HOME || join(home, '.gradle'), name));
}

const commands: CommandSupport = {
  listOrder: 7,
  presets: [
    {
      name: 'maven',
      marker: /^pom\.xml$/,
      programs: ['mvn', './mvnw'],
      caches: ({ home }) => [join(home, '.m2/repository')],
    },
    {
      name: 'gradle',
      marker: /^(?:build|settings)\.gradle(?:\.kts)?$/,
      programs: ['gradle', './gradlew'],
      caches: gradleCaches,
    },
  ],
  programs: { mvn: MAVEN, mvnw: MAVEN, gradle: GRADLE, gradlew: GRADLE, javac: COMPILER },
  steeringVariables: [/^_?(?:JAVA|JDK|MAVEN|MVNW|GRADLE)\w*$/i],
};

const MAVEN_BUILD = { program: 'mvn', wrapper: 'mvnw', buildFiles: ['pom.xml'] };
const GRADLE_BUILD = {
  program: 'gradle',
  wrapper: 'gradlew',
  buildFiles: ['settings.gradle', 'settings.gradle.kts', 'build.gradle', 'build.gradle.kts'],
};

/** A module is built from the top of its build, where its siblings can be found. */
function findSuites(place: SuitePlace): string[] {
  const { program, wrapper, buildFiles } = place.has('pom.xml') ? MAVEN_BUILD : GRADLE_BUILD;
  const top = place.upwards.findLast((folder) => folder.path.startsWith(place.root) && folder.has(...buildFiles));
  if (top?.path !== place.path || place.filesMatching(/(?:^|\/)src\/\w*[tT]est\//).length === 0) return [];
  return [place.has(wrapper) ? `./${wrapper} test` : `${program} test`];
}

const tests: TestSupport = {
  files: {
    source: [/\.(?:java|kt|scala|groovy)$/i],
    manifest: [/^pom\.xml$/, /^build\.gradle(?:\.kts)?$/],
    test: [/Tests?\.(?:java|kt|scala|groovy)$/],
    setupFolder: [/^\.mvn$/],
  },
  suites: { find: findSuites, markers: [/^pom\.xml$/, /^(?:build|settings)\.gradle(?:\.kts)?$/] },
  async runners() {
    const { surefire } = await import('./eco-jvm-runners.ts');
    return [surefire];
  },
  mentions: { withArguments: ['mvn', 'gradle'] },
};

export const jvm: Ecosystem = { name: 'jvm', project, commands, tests };
