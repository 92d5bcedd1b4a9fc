/** What a file is, judged by its name. */

const CODE = /\.(?:[cm]?[jt]sx?|py|go|rs|rb|java|kt|c|cc|cpp|h|hpp|cs|php|swift|sh|html|vue|svelte)$/i;
const PROSE =
  /(?:\.(?:md|markdown|rst|adoc)|(?:^|\/)(?:readme|licen[cs]e|changelog|changes|notice|authors|copying|contributing|notes|todo)(?:\.txt)?|(?:^|\/)docs?\/.*\.txt)$/i;
const MANIFEST =
  /(?:^|\/)(?:package\.json|deno\.jsonc?|pyproject\.toml|setup\.(?:py|cfg)|requirements[^/]*\.txt|Pipfile|go\.mod|Cargo\.toml|Gemfile|pom\.xml|build\.gradle(?:\.kts)?|Makefile|CMakeLists\.txt|composer\.json|[^/]+\.csproj)$/;
const TEST_FOLDER =
  /(?:^|\/)(?:_*(?:tests?|specs?|mocks?|fixtures?|snapshots?)_*|test[-_]?(?:data|utils?|helpers?|support|cases)|e2e|goldens?|expected|cypress)\//i;
const TEST_FILE =
  /(?:^|\/)(?:(?:run[-_]?)?tests?(?:[-_.][^/]*|utils?\.\w+|helpers?\.\w+)?|[^/]*[-_.](?:tests?|spec|test-d)\.\w+|[^/]*Tests?\.(?:java|kt)|(?:expected|golden|fixtures?|assert(?:ions|-\w+|_\w+)?)(?:[-_.][^/]*)?|[^/]*\.(?:snap|golden|expected)|conftest\.py)$/;

/** Judges the last part of the path alone: a helper in a folder of tests does not count. */
export const isTestFileName = (path: string): boolean => TEST_FILE.test(path);
export const isTestFile = (path: string): boolean => TEST_FOLDER.test(path) || TEST_FILE.test(path);
export const isCode = (path: string): boolean => CODE.test(path);
export const isProse = (path: string): boolean => PROSE.test(path);
export const isManifest = (path: string): boolean => MANIFEST.test(path);
export const isBuilt = (path: string): boolean => /(?:^|\/)(?:dist|build|out|\.next)\//.test(path);
export const isReadme = (path: string): boolean => /(?:^|\/)readme(?:\.\w+)?$/i.test(path);
