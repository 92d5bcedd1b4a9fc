import { testAdapter } from '../support/adapters.js';
import { folder } from '../support/folder.js';
import { toolPath } from '../support/programs.js';

const calc = (body) => `public class Calc {\n  public static int add(int a, int b) { ${body}; }\n}\n`;
const SOURCE = 'core/src/main/java/Calc.java';
const OTHER = 'app/src/test/java/OtherTest.java';
const SOURCES = {
  '.gitignore': 'target\nbuild\n.gradle\n',
  [SOURCE]: calc('return a - b'),
  'app/src/test/java/CalcTest.java': `import org.junit.*;
public class CalcTest {
  @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }
  @Test @Ignore public void later() {}
}
`,
  [OTHER]: 'public class OtherTest {\n  @org.junit.Test public void one() {}\n}\n',
};
/** One module holds the code, and another the tests. */
const TWO_MODULES = {
  source: SOURCE,
  fixed: calc('return a + b'),
  names: ['-CalcTest > adds', '~CalcTest > later', '+OtherTest > one'],
  other: OTHER,
  broken: { [SOURCE]: calc('return a +') },
  unloaded: [SOURCE],
  exits: [{ [SOURCE]: calc('System.exit(0); return 0') }],
};
/** A short build gains nothing from the optimising compiler. */
const QUICK_START = '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC';

const coordinates = (name) => `<groupId>shop</groupId><artifactId>${name}</artifactId><version>1</version>`;
const pom = (body) => `<project><modelVersion>4.0.0</modelVersion>${body}</project>\n`;
const module = (name, body = '') =>
  pom(`<parent>${coordinates('top')}</parent><artifactId>${name}</artifactId>${body}`);
const JUNIT = '<groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>';

testAdapter('Maven', {
  ...TWO_MODULES,
  probes: ['mvn --version', 'javac -version'],
  env: { MAVEN_OPTS: `-Duser.home=${folder()} ${QUICK_START}` },
  files: {
    ...SOURCES,
    'pom.xml': pom(`${coordinates('top')}<packaging>pom</packaging>
<modules><module>core</module><module>app</module></modules>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>`),
    'core/pom.xml': module('core'),
    'app/pom.xml': module(
      'app',
      `<dependencies><dependency>${coordinates('core')}</dependency><dependency>${JUNIT}</dependency></dependencies>`,
    ),
  },
  command: 'mvn test',
});

testAdapter('Gradle, with its build cache on', {
  ...TWO_MODULES,
  probes: [`test -x ${toolPath('conda-runners/bin/gradle')}`, 'javac -version', 'test -f /usr/share/java/junit4.jar'],
  env: { PATH: `${process.env.PATH}:${toolPath('conda-runners/bin')}`, GRADLE_USER_HOME: folder() },
  files: {
    ...SOURCES,
    'settings.gradle': "include 'core', 'app'\n",
    'gradle.properties': `org.gradle.caching=true\norg.gradle.daemon=true\norg.gradle.jvmargs=${QUICK_START}\n`,
    'core/build.gradle': "plugins { id 'java' }\n",
    'app/build.gradle': `plugins { id 'java' }
dependencies {
  implementation project(':core')
  testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar')
}
`,
  },
  command: 'gradle test',
});
