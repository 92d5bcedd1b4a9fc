/** Vitest kills its workers before they write coverage, so a reporter lists the modules that it served them instead. */

import { isAbsolute } from 'node:path';
import type { ProcessRecord } from './eco-types-reach.ts';

export const VITEST_LOG = 'vitest-modules.txt';
export const REPORTER_FILE = 'acuvo-modules.mjs';

/** Node loads code for these without Vitest's knowledge. */
const LOADS_NATIVELY = /\brequire\(|\bcreateRequire\b|\bWorker\(|\bfork\(/;

/**
 * It writes a line for each module: `+` if Vitest served it or else `-`, then the path. Any surprise in Vitest's internals
 * leaves no list, and so a blind trace.
 */
export const moduleListReporter = (folder: string): string => `import { appendFileSync } from 'node:fs';
export default class {
  onInit(vitest) { this.vitest = vitest; }
  onTestRunEnd() { this.onFinished(); }
  onFinished() {
    try {
      const { projects } = this.vitest;
      if (projects.some(({ config }) => config.browser?.enabled)) return;
      const modules = projects.flatMap((project) => [...(project.vite ?? project.server).moduleGraph.idToModuleMap.values()]);
      const lines = modules.map((each) => (each.ssrTransformResult || each.transformResult ? '+' : '-') + each.file + '\\n');
      appendFileSync(${JSON.stringify(`${folder}/${VITEST_LOG}`)}, lines.join(''));
    } catch {}
  }
}`;

/** A module that is listed and was not served went to Node, and so did whatever it imports. */
export function readVitestLog(log: string, sourceOf: (path: string) => string): ProcessRecord {
  const isProjectFile = (line: string): boolean =>
    isAbsolute(line.slice(1)) && !line.includes('/node_modules/') && !line.includes(`/${REPORTER_FILE}`);
  const lines = log.split('\n').filter(isProjectFile);
  const paths = [...new Set(lines.map((line) => line.slice(1)))];
  const blind = paths.some((path) => !lines.includes(`+${path}`) || LOADS_NATIVELY.test(sourceOf(path)));
  return { loads: paths.map((path) => ({ path })), mains: [], blind };
}
