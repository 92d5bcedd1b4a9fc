/** The adapter for the JVM, with Maven and Gradle. */
import { existsSync } from 'node:fs';
import { userInfo } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { Env } from './core-env.ts';
import { COMPILER, LOOK, purposeOfTargets, TASK_RUNNER } from './eco-purposes.ts';
import { INSTALLS, refuseMatch, STARTS_OTHER_CODE } from './eco-refusals.ts';
import { outlineBy } from './eco-source.ts';
import type { Ecosystem } from './eco-types.ts';
import type { CommandEnvironment, CommandStart, CommandSupport, Program, UserFolders } from './eco-types-commands.ts';
import type { ProjectSupport } from './eco-types-project.ts';
import type { ScratchSupport } from './eco-types-scratch.ts';
import type { SuitePlace, TestSupport } from './eco-types-tests.ts';
import { textOf } from './sys-file.ts';

const PUBLIC_TYPE_OR_METHOD =
  /^[ \t]*public (?:[a-z-]+ ){0,4}?(?:class |@?interface |enum |record |[^=(\n]{1,120} (?=\w+\())(\w+)/gm;

const GRADLE_FILES = ['settings.gradle', 'settings.gradle.kts', 'build.gradle', 'build.gradle.kts'];

const hasGradleBuild = (folder: string): boolean => GRADLE_FILES.some((name) => existsSync(join(folder, name)));

const scratch: ScratchSupport = {
  holdsMembers: (folder) => textOf(join(folder, 'pom.xml')).includes('<modules>'),
  // Maven would run the classes of tests that are gone.
  leftOut: ({ paths }) => paths.filter((path) => basename(path) === 'pom.xml').map((pom) => join(pom, '../target')),
  placeIgnored: (_copy, path) => basename(path) === 'build' && hasGradleBuild(dirname(path)),
  settings: [/^pom\.xml$/],
};

const project: ProjectSupport = {
  generated: { caches: ['.gradle', '.kotlin'], bulky: ['target'], buildTrees: ['target'], byproducts: [/\.class$/] },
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
    refuseMatch(args, /^-I|^--init-script|org\.gradle\.(?:jvmargs|java\.home)/, STARTS_OTHER_CODE) ??
    refuseMatch(
      args,
      /^--(?:daemon|foreground|stop)$|org\.gradle\.daemon/,
      'uses a daemon, which runs outside the sandbox. Leave it out',
    ),
};

/** The value of a system property among these options. */
function propertyIn(options: string, name: string): string | undefined {
  const setting = options.split(/\s+/).findLast((option) => option.startsWith(`-D${name}=`));
  return setting?.slice(setting.indexOf('=') + 1);
}

/** Java takes the home folder from the user's account, whatever HOME says. */
function javaHome({ env, home }: UserFolders, options = ''): string {
  const chosen = propertyIn(`${env.JAVA_TOOL_OPTIONS} ${options}`, 'user.home');
  try {
    return chosen ?? userInfo().homedir;
  } catch {
    // In a container, the user may have no account.
    return home;
  }
}

function mavenCaches(user: UserFolders): string[] {
  const { MAVEN_OPTS: options = '' } = user.env;
  const repository = propertyIn(options, 'maven.repo.local') ?? join(javaHome(user, options), '.m2/repository');
  return [repository, join(user.home, '.m2/wrapper/dists')];
}

/** A daemon that is running already would do the work outside the sandbox, and one that starts here ends with the command. */
function environment({ env, folders, program }: CommandStart): CommandEnvironment {
  const mayStartGradle = /gradlew?$/.test(program) || folders.some(hasGradleBuild);
  const variables: Env = { GRADLE_OPTS: `${env.GRADLE_OPTS ?? ''} -Dorg.gradle.daemon=false`.trim() };
  return { variables: mayStartGradle ? variables : {} };
}

function gradleCaches(user: UserFolders): string[] {
  const top = user.env.GRADLE_USER_HOME || join(javaHome(user, user.env.GRADLE_OPTS), '.gradle');
  const names = ['caches', 'daemon', 'native', 'notifications', 'workers', '.tmp', 'wrapper/dists'];
  return names.map((name) => join(top, name));
}

const commands: CommandSupport = {
  listOrder: 7,
  presets: [
    {
      name: 'maven',
      marker: /^pom\.xml$/,
      programs: ['mvn', './mvnw'],
      caches: mavenCaches,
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
  environment,
};

const SOURCE = /\.(?:java|kt|scala|groovy)$/i;
const MAVEN_BUILD = { program: 'mvn', wrapper: 'mvnw', buildFiles: ['pom.xml'] };
const GRADLE_BUILD = {
  program: 'gradle',
  wrapper: 'gradlew',
  buildFiles: GRADLE_FILES,
};

/** A module is built from the top of its build, where its siblings can be found. */
function findSuites(place: SuitePlace): string[] {
  const { program, wrapper, buildFiles } = place.has('pom.xml') ? MAVEN_BUILD : GRADLE_BUILD;
  const top = place.upwards.findLast((folder) => folder.path.startsWith(place.root) && folder.has(...buildFiles));
  const hasTests = place.filesMatching(/(?:^|\/)src\/\w*[tT]est\//).length > 0;
  // With no tests the command is a build, which is worth running for the project itself and not for a side package.
  const isWorthBuilding = place.path === place.root && place.filesMatching(SOURCE).length > 0;
  if (top?.path !== place.path || !(hasTests || isWorthBuilding)) return [];
  return [place.has(wrapper) ? `./${wrapper} test` : `${program} test`];
}

const tests: TestSupport = {
  files: {
    source: [SOURCE],
    manifest: [/^pom\.xml$/, /^(?:build|settings)\.gradle(?:\.kts)?$/],
    test: [/Tests?\.(?:java|kt|scala|groovy)$/],
    setupFolder: [/^\.mvn$/],
  },
  suites: { find: findSuites, markers: [/^pom\.xml$/, /^(?:build|settings)\.gradle(?:\.kts)?$/] },
  async runners() {
    const { surefire, gradle } = await import('./eco-jvm-runners.ts');
    return [surefire, gradle];
  },
  patterns: { buildsWithoutTests: [/\b(?:mvn|gradle)w? test/] },
  mentions: { withArguments: ['mvn', 'gradle'] },
};

export const jvm: Ecosystem = { name: 'jvm', project, commands, tests };
